"""The paper's words, tables and figures. Expected counts are by hand from the logs here."""

import io
import re
import shutil
import subprocess
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from firststrike.reports.document.latex import latex_text
from firststrike.reports.paper.document import Paper
from firststrike.reports.words.comparisons import compare
from tests.conftest import need
from tests.support.logs import analysis_of, messy_log, said
from tests.support.pages import words
from tests.support.papers import texts

WAITS = {
    "a": [110, 140, 90, 200, 170, 130],
    "b": [150, 150, 120, 260, 160, 190],
    "c": [100, 150, 95, 190, 180, 120],
}


def waits(conditions="ab", **fields):
    return [
        said(f"p{n}", condition=name, latency_ms=WAITS[name][n], **fields)
        for n in range(6)
        for name in (conditions if n % 2 else conditions[::-1])
    ]


def methods_served(study):
    return words(BeautifulSoup(study.get("report.html").text, "html.parser").main).partition("Results")[0]


@pytest.fixture(scope="module")
def paired():
    return texts(waits(), primary=["latency_mean"])


def test_a_result_is_an_apa_sentence_with_scipys_figures(paired):
    # In a crossover trial, the two orders' mean differences are averaged.
    gaps = np.subtract(WAITS["b"], WAITS["a"])
    test = stats.ttest_ind(gaps[::2] / 2, -gaps[1::2] / 2, equal_var=False)
    low, high = test.confidence_interval()
    sides = [
        f"(M = {np.mean(WAITS[name]):.0f} ms, SD = {np.std(WAITS[name], ddof=1):.1f}, n = 6)" for name in "ba"
    ]
    assert (
        f"Mean wall time was higher with b {sides[0]} than with a {sides[1]}. "
        f"The period-adjusted difference was 31.7 ms, 95% CI [{low:.2f}, {high:.1f}], "
        f"t({round(test.df, 1):g}) = {test.statistic:.2f}, "
        f"p = {test.pvalue:.3f}, d_z = {test.statistic / 6**0.5:.2f}, 95% CI [0.00, "
    ).replace("p = 0.", "p = .") in paired["results.txt"]


def test_the_table_of_results_has_the_primary_measures_with_conditions_as_columns(paired):
    _, _, caption, table, *_ = paired["tables.md"].split("\n\n")
    head, _, *rows = table.splitlines()
    assert caption.startswith("Main measures")
    assert (head, [row.split(" | ")[0] for row in rows]) == (
        "| Measure | a | b | Difference | p | Effect size |",
        ["| Mean wall time"],
    )


def test_the_methods_speak_of_nothing_that_the_study_lacks(paired):
    absent = (
        "negotiation",
        "task",
        "Holm",
        "Exclusions",
        "Correlations",
        "enrolled",
        "questionnaire",
        "Satterthwaite",
        "interim",
    )
    assert [word for word in absent if word in paired["methods.txt"]] == []
    assert "within-subject: each participant met both" in paired["methods.txt"]


def test_measures_that_are_equal_by_construction_stand_once():
    events = [
        said(f"p{n}", condition=name, candidates=[top] if top else [], oracle=["x"])
        for name, tops in (("a", ["x", "y", "", "x", "y"]), ("b", ["x", "x", "x", "", "y"]))
        for n, top in enumerate(tops)
    ]
    tables = texts(events)["tables.md"]
    values = re.findall(r"^\| ([^|]+) \| (\d[\d.]+)%? [^|]*\| (\d[\d.]+)%? (?:\\\[|\()", tables, re.M)
    assert [label for label, *_ in values] == [
        "Accuracy",
        "Coverage",
        "Precision",
        "F-score",
        "Out of scope",
    ]
    assert "Accuracy here equals top-7 recall, top-1 (perfect) recall" in tables


def test_with_three_conditions_a_lost_result_names_both_of_its_p_values():
    rows = compare(analysis_of(waits("abc")), baseline="a").rows
    row = next(row for row in rows if (row.metric, row.condition) == ("latency_mean", "b"))
    # SciPy's paired test gives p = 0.0388, which Holm doubles.
    assert row.low > 0
    assert row.sentence.startswith("Taken alone, mean wall time was 31.7 ms higher with b than with a")
    assert "; p = 0.039)" in row.sentence
    assert row.sentence.endswith("the data don't settle it (Holm p = 0.078).")


def test_events_with_no_condition_change_no_verdict(paired):
    paper = texts([*waits(), said("p0", latency_ms=5), said("p1", latency_ms=700)], primary=["latency_mean"])
    assert paper["results.txt"] == paired["results.txt"]
    assert "There were 2 conditions (“b” and “a”). Of the inputs, 2 had none." in paper["methods.txt"]


def test_the_methods_say_so_if_a_primary_measure_has_no_value():
    assert (
        "The data gave no value of first strike." in texts(waits(), primary=["first_strike"])["methods.txt"]
    )


def test_two_dropouts_leave_a_design_within(study):
    events = [*waits(), said("x", condition="a", latency_ms=90), said("y", condition="b", latency_ms=99)]
    study.post(events)
    paper, page = texts(events), study.html("compare")
    assert all("Within, 2 incomplete" in text for text in (page, paper["tables.md"]))
    assert "within-subject, with 2 incomplete: 6 of 8 participants met both" in paper["methods.txt"]
    assert not any("mixed" in text.lower() for text in (page, paper["tables.md"], paper["methods.txt"]))


def test_each_reason_for_exclusion_has_its_own_count(study):
    study.post([*waits(), said("p5", condition="a", session="late", latency_ms=1)])
    for exclusion in (
        {"participant": "p0", "reason": "pilot"},
        {"participant": "p1", "reason": "pilot"},
        {"session": "late", "reason": "crash"},
        {"participant": "p0", "reason": "counted already"},
        {"participant": "nobody", "reason": "matches nothing"},
    ):
        study.send("exclusions", exclusion, 201)
    assert (
        "2 were excluded (for “pilot”). Those counts hold for each condition too. "
        "We analyzed 8 inputs from 4 participants. "
        "Exclusions left out 4 inputs for “pilot”; 1 input for “crash”."
    ) in methods_served(study)


def test_excluding_only_a_session_excludes_no_participant(study):
    study.post([*waits(), said("p5", condition="a", session="late", latency_ms=1)])
    study.send("exclusions", {"session": "late", "reason": "crash"}, 201)
    assert "from 6 participants. Exclusions left out 1 input for “crash”." in methods_served(study)


def test_the_methods_count_those_who_enrolled_and_did_nothing(server):
    study = server.new_study(design={"kind": "between", "conditions": ["a", "b"]})
    for name in ("p", "q", "r"):
        step = study.send("enrollments", {"participant": name})["steps"][0]
        if name != "r":
            study.post(said(name, condition=step["condition"], latency_ms=5))
    methods = methods_served(study)
    assert all(part in methods for part in ("between-subject:", "3 people began", "1 gave no input"))


def test_a_filtered_anonymous_report_names_its_filter_and_calls_nothing_else_untested():
    paper = texts(
        [*waits(situation="billing"), *waits(situation="moving")],
        query={"situation": "billing", "anonymous": "true"},
        situations=["billing", "moving"],
        criteria=[{"measure": "latency_mean", "at_most": 999}],
    )
    for name in (
        "README.txt",
        "methods.txt",
        "results.tex",
        "tables.md",
        "figures/captions.txt",
        "report.html",
    ):
        assert "The selection was limited to situation “billing”." in paper[name], name
    assert "untested" not in paper["tables.md"]


@pytest.mark.slow
def test_a_chosen_baseline_reaches_the_papers_files(study, tab):
    study.post(waits("abc"))
    page = tab.open(f"{study.url}/compare?baseline=b")
    page.get_by_role("navigation", name="Study").get_by_role("link", name="Export").click()
    link = page.get_by_role("link", name="paper.zip", exact=True).get_attribute("href")
    archive = zipfile.ZipFile(io.BytesIO(study.http.get(link).content))
    assert "compared with “b”" in archive.read("methods.txt").decode()


NAMES = [
    r"$x$ 50% & \input{x}_|#",
    *(f"_vendor/a-very-long-model-name-instruct-2026-{n:02}" for n in range(6)),
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A paper of seven conditions with awkward names, as a folder."""
    folder = tmp_path_factory.mktemp("paper")
    events = [event | {"condition": NAMES[place % 7]} for place, event in enumerate(messy_log(1, 400))]
    for name, content in Paper(analysis_of(events)).files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_every_figure_is_a_gray_svg_and_pdf_one_column_wide(awkward):
    figures = list((awkward / "figures").glob("*.svg"))
    assert len(figures) > 3
    for path in figures:
        colors = re.findall(r"#([0-9a-f]{2})([0-9a-f]{2})([0-9a-f]{2})\b", path.read_text())
        pdf = path.with_suffix(".pdf").read_bytes()
        # 3.3 inches are 237.6 points.
        assert ElementTree.parse(path).getroot().get("width") == "237.6pt"
        assert b"/MediaBox [ 0 0 237.6 " in pdf
        assert all(red == green == blue for red, green, blue in colors)
        assert b"/Type3" not in pdf


@pytest.mark.slow
def test_a_users_own_matplotlib_settings_change_no_figure(install):
    def figure_drawn_with(**environment):
        # A variable of Python's own gives the command a fresh process, which imports Matplotlib anew.
        install.run("paper", "s", "-o", "paper", PYTHONSAFEPATH="1", **environment)
        return (install.folder / "paper" / "figures" / "results.svg").read_bytes()

    install.run("import", "s", install.write("log.jsonl", waits()))
    plain = figure_drawn_with()
    install.write("matplotlibrc", "text.usetex: True\nsavefig.bbox: tight\naxes.facecolor: red\n")
    assert figure_drawn_with(MPLBACKEND="module://matplotlib_inline.backend_inline") == plain


def test_a_figure_keeps_names_as_text_and_tells_long_ones_apart(awkward):
    text = "".join(ElementTree.parse(awkward / "figures" / "results.svg").getroot().itertext())
    assert all(part in text for part in ("$x$", "00", "05"))


def test_letters_that_the_pdfs_font_lacks_are_warned_of():
    events = [event | {"condition": event["condition"].replace("b", "日本語")} for event in waits()]
    assert b"font lacks some letters" in Paper(analysis_of(events)).files()["notes.txt"]


def test_latex_gets_no_command_from_a_name():
    assert latex_text("<b>50% & \\input{x}_|\n[1]*--") == (
        r"\ensuremath{<}b\ensuremath{>}50\% \& {\textbackslash}input\{x\}\_\textbar{} {[}1{]}{*}-{}-{}"
    )


@pytest.mark.parametrize("name", ["日本語", "модель", "Ελληνικά", "«prędki»"])
def test_names_in_other_scripts_are_left_for_xelatex(name):
    assert latex_text(name) == name


@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
@pytest.mark.parametrize("files", [["tables"], ["methods", "results", "appendix"]])
def test_the_latex_compiles_and_its_tables_fit(awkward, options, files):
    need(shutil.which("pdflatex"), "pdflatex is not installed")
    packages = "booktabs" if files == ["tables"] else "booktabs,graphicx"
    body = "".join(f"\\input{{{name}}}" for name in files)
    (awkward / "main.tex").write_text(
        f"\\documentclass[{options}]{{article}}\\usepackage{{{packages}}}\\begin{{document}}{body}\\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    run = subprocess.run(command, cwd=awkward, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-2000:]
    if files == ["tables"]:
        too_wide = [float(points) for points in re.findall(r"Overfull \\hbox \(([\d.]+)pt", run.stdout)]
        assert (max(too_wide, default=0) < 3, "too large" in run.stdout) == (True, False), too_wide

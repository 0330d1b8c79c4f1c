"""The Import page, in a browser. Figures are by hand."""

import pytest
from playwright.sync_api import expect

from tests.support.sheets import xlsx


def choose(tab, study, folder, **files):
    """Underscores in the names stand for dots."""
    paths = [folder / name.replace("_", ".") for name in files]
    for path, content in zip(paths, files.values(), strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    page = tab.open(f"{study.url}/import")
    page.get_by_label("Files").set_input_files(paths)
    return page


def read_as(page, heading, field):
    with page.expect_response(lambda response: response.request.method == "POST"):
        page.get_by_label(f"Read {heading} as").select_option(field)
    expect(page.locator("#upload")).to_have_attribute("aria-busy", "false")


def store(page):
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Stored")


def test_an_upload_is_previewed_mapped_and_only_then_stored(tab, study, tmp_path):
    (tmp_path / "log.csv").write_text(
        "subject;<b>said</b>;when;rt\n007;hello;03/04/2026;12,5\n008;bye;05/04/2026;slow\n"
    )
    page = tab.open(f"{study.url}/import")
    page.get_by_label("Files").set_input_files(tmp_path / "log.csv")
    expect(page.get_by_role("alert")).to_contain_text("no column for the text")
    page.get_by_label("Read <b>said</b> as").select_option("text")
    expect(page.get_by_role("alert")).to_contain_text("'03/04/2026' could be day-first or month-first")
    page.get_by_role("button", name="The day comes first").click()
    expect(page.locator("#preview")).to_contain_text("row 3: column 'rt': 'slow' is not a number")
    expect(page.locator("#preview")).to_contain_text("2026-04-03 00:00:00")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the refused rows").click()
    assert "008;bye" in download.value.path().read_text()
    expect(page.get_by_role("button", name="Import")).to_be_disabled()
    assert study.events() == []
    page.get_by_label("Skip them").check()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status")).to_contain_text("Stored 1 event")
    assert study.values(participant="007")["latency_mean"] == 12.5


def test_the_side_bar_gains_the_pages_that_an_import_fills(tab, study, tmp_path):
    page = choose(tab, study, tmp_path, log_csv="text\nhello\n")
    expect(page.locator("#side")).not_to_contain_text("Interactions")
    store(page)
    expect(page.locator("#side")).to_contain_text("Interactions")


@pytest.mark.slow
def test_a_sheet_with_its_own_headings_is_mapped_imported_and_undone(tab, study, tmp_path):
    rows = [
        ["Who", "Typed", "2nd guess", "1st guess", "Meant"],
        ["a", "x", "off", "on", "on"],
        ["b", "y", "off", "on", "off"],
    ]
    page = choose(tab, study, tmp_path, log_xlsx=xlsx(rows))
    fields = ("participant", "text", "candidates", "candidates", "oracle")
    for heading, field in zip(rows[0], fields, strict=True):
        read_as(page, heading, field)
    expect(page.locator("#headline")).to_contain_text("2 interactions, 2 participants")
    expect(page.locator("#headline")).to_contain_text("50.0%")
    store(page)
    assert [[found["id"] for found in event["candidates"]] for event in study.events()] == [["on", "off"]] * 2
    page.get_by_text("Undo", exact=True).click()
    page.get_by_role("button", name="Yes, go on").click()
    expect(page.get_by_role("status")).to_contain_text("undone")
    assert (study.events(), study.get("imports").json()) == ([], [])


@pytest.mark.parametrize(
    ("answer", "button", "accepted"),
    [("It should replace import 1", "Replace", ["b", "a"]), ("It is more data", "Import", ["a", "a", "b"])],
)
def test_a_corrected_copy_shows_what_differs_and_waits_for_a_choice(
    tab, study, tmp_path, answer, button, accepted
):
    content = "user,text,accepted\nann,hello,a\nbo,bye,a\n"
    store(choose(tab, study, tmp_path, log_csv=content))
    page = choose(tab, study, tmp_path, log_csv=content.replace("hello,a", "hello,b"))
    expect(page.get_by_role("alert")).to_contain_text("'hello' by 'ann': accepted was 'a' and is 'b'.")
    page.get_by_role("button", name=answer).click()
    page.get_by_role("button", name=button, exact=True).click()
    if button == "Replace":
        page.get_by_role("button", name="Yes, go on").click()
    expect(page.get_by_role("status")).to_contain_text("Stored")
    assert [event["accepted"] for event in study.events()] == accepted


def test_the_choices_for_one_file_are_not_kept_for_the_next(tab, study, tmp_path):
    page = choose(tab, study, tmp_path, log_csv="text,who\nhello,ann\n")
    read_as(page, "who", "participant")
    (tmp_path / "other.csv").write_text("text,who\nbye,a cat\nhi,a dog\n")
    page.get_by_label("Files").set_input_files(tmp_path / "other.csv")
    expect(page.locator("#summary")).to_contain_text("2 new")
    expect(page.get_by_label("Read who as")).to_have_value("")


def test_a_clash_is_marked_and_costs_no_choice(tab, study, tmp_path):
    page = choose(tab, study, tmp_path, log_csv="said,Scenario,Screen\nhello,t,s\n")
    read_as(page, "said", "text")
    expect(page.get_by_text("clashes with another column")).to_have_count(2)
    page.get_by_role("button", name="'Screen' is situation").click()
    store(page)
    assert (
        study.events()[0].items()
        >= {"text": "hello", "situation": "s", "metadata": {"Scenario": "t"}}.items()
    )


def test_choices_outlast_an_error_that_hides_the_columns(tab, study, tmp_path):
    page = choose(tab, study, tmp_path, log_csv="said\nhello\n")
    read_as(page, "said", "text")
    page.get_by_label("Header row").fill("9")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("row 9 is empty")
    page.get_by_label("Header row").fill("1")
    page.keyboard.press("Tab")
    expect(page.locator("#summary")).to_have_text("1 new, 0 already there, 0 refused")


def test_gold_trees_are_known_by_name_and_can_be_changed(tab, study, tmp_path):
    page = choose(tab, study, tmp_path, corenlp_txt="(S (NP (N a)) (V b)\n", gold_txt="(S (N a) (V b))\n")
    expect(page.locator("#preview")).to_contain_text("against the gold ones in gold.txt")
    expect(page.locator("#preview")).to_contain_text("corenlp.txt, line 1: this counts as a failed parse")
    page.get_by_label("Gold trees", exact=True).select_option("corenlp.txt")
    expect(page.locator("#preview")).to_contain_text("against the gold ones in corenlp.txt")


def test_the_page_names_no_flag(study):
    files = {"file": ("log.csv", "text,time,candidates\na,03/04/2026,NA\n")}
    html = study.http.post(f"{study.page}/import", files=files).text
    assert "could be day-first or month-first" in html
    assert " --" not in html.partition('id="preview"')[2]

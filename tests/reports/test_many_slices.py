"""Compare stays readable, and says what it shows. Figures are by hand."""

import pytest

from firststrike import analyze
from firststrike.reports.chapters.compare import Compare
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.drawing import Drawing
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import LISTS_DIFFER, compare
from firststrike.reports.words.summary import Summary
from tests.support.logs import analysis_of, rows_of, said
from tests.support.studies import group


@pytest.fixture(scope="module")
def canvas():
    """Eighteen conditions. The last five are the smallest, and the only ones that differ from the first."""
    alike = [event for n in range(13) for event in group(f"c{n}", [7, 8, 9])]
    return Canvas(
        analysis_of([*alike, *(e for n in range(13, 18) for e in group(f"c{n}", [1, 2], people=8))])
    )


def test_clear_findings_come_first_and_the_rest_take_one_line(canvas):
    *clear, rest = Compare(canvas).findings
    assert [sentence.partition(" than")[0][-3:] for sentence in clear] == [f"c{n}" for n in range(13, 18)]
    assert rest.startswith(
        "The data don't settle whether there is a difference in first strike (12 more comparisons)"
    )


def test_the_chart_has_every_clear_finding(canvas):
    assert {f"c{n}" for n in range(13, 18)} <= {point.x for point in Compare(canvas).charts[0].plot.points}


def test_a_note_is_said_once_with_its_slices(canvas):
    assert [note.text for note in Compare(canvas).warnings] == [
        "For c13, c14, c15, c16 and c17: Only 8 participants on one side."
    ]


def test_overview_names_every_clear_level(canvas):
    assert "clearly lower with c13, c14, c15, c16 and c17" in Summary(canvas).sentences[1]


def test_a_chart_says_what_was_subtracted_and_is_drawn_in_points():
    canvas = Canvas(analysis_of([*group("old", [4, 6]), *group("new", [7, 9])]))
    chart = Compare(canvas).charts[0]
    drawing = Drawing(chart, canvas.palette)
    assert (drawing.value_title, drawing.plot.points[0].value) == (
        "new minus old (points)",
        pytest.approx(30),
    )
    assert chart.frame()["about"].item().startswith("new minus old.")


def test_the_csv_says_what_was_subtracted(study):
    study.post([*group("old", [4, 6]), *group("new", [7, 9])])
    assert study.table("compare.csv")[0]["difference_is"] == "new minus old"


def test_a_stray_first_event_is_not_the_baseline():
    analysis = analysis_of(
        [said("me", condition="test", outcome="accept"), *group("a", [4, 6]), *group("b", [7, 9])]
    )
    assert compare(analysis).baseline == "a"
    assert "clearly higher with b" in Summary(Canvas(analysis)).sentences[1]


@pytest.mark.parametrize(("factor", "is_said"), [("condition", True), ("participant", False)])
def test_unlike_lists_are_said_only_of_parsers(factor, is_said):
    events = [said(name, condition=name, candidates=list(name), oracle=["a"]) for name in ("a", "ab")]
    assert (
        any(LISTS_DIFFER in row.notes for row in compare(analysis_of(events), factor=factor).rows) == is_said
    )


def test_a_per_person_interval_that_says_nothing_is_left_out():
    busy = [said("busy", outcome=outcome) for outcome in ["accept"] * 97 + ["reject", "accept"] * 3]
    row = rows_of([*busy, *(said("other", outcome=outcome) for outcome in ("reject", "accept", "accept"))])
    assert wording.per_person(row["path_length"], "attempts").interval == wording.TOO_FEW


@pytest.mark.parametrize(
    ("fields", "clusters"),
    [
        (lambda n: {"session": f"s{n % 10}", "negotiation": f"n{n}"}, 10),
        (lambda n: {"negotiation": f"n{n // 2}"}, 50),
        (lambda n: {"text": f"input {n % 20}"}, 20),
        (lambda n: {"text": f"input {n % 20}", "situation": f"s{n // 50}"}, 40),
        (lambda n: {"text": ""}, 100),
    ],
    ids=["sessions", "threads", "inputs", "situations", "no texts"],
)
def test_clusters_without_participants(fields, clusters):
    study = analyze([{"text": "t", "latency_ms": n} | fields(n) for n in range(100)])
    assert study.report().filter(metric="latency_mean")["clusters"].item() == clusters


def test_a_difference_that_is_only_rounding_has_no_minus_sign():
    assert wording.signed(0.3 - 0.1 - 0.2, "share") == wording.signed(0, "share") == "+0.0 pt"

"""Measures by groups, as text. Figures are by hand."""

from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.text_table import for_a_terminal
from tests.support.logs import analysis_of, said


def table_of(events, *keys):
    return Canvas(analysis_of(events)).table([BY_KEY[key] for key in keys])


def waits(condition, people):
    return [said(f"p{n}", condition=condition, latency_ms=100 + 10 * n) for n in range(people)]


def test_it_has_a_row_for_each_figure_that_was_measured():
    table = table_of([*waits("b", 3), *waits("a", 5)], "first_strike", "latency_mean")
    assert [(*row[:3], *row[4:]) for row in table.as_text(by=["condition"]).rows] == [
        ("Mean wall time", "b", "110 ms", "n = 3", "latency_mean"),
        ("Mean wall time", "a", "120 ms", "n = 5", "latency_mean"),
    ]


def test_a_note_of_only_some_groups_names_them():
    (note,) = table_of([*waits("few", 3), *waits("many", 30)], "latency_mean").footnotes()
    assert note.startswith("Mean wall time (few): Only 3 participants")


def test_a_name_does_not_steer_the_terminal():
    table = table_of([*waits("\x1b[2J[red]x", 3), *waits("b", 3)], "latency_mean")
    printed = for_a_terminal(table.as_text(by=["condition"]))
    assert ("\x1b" in printed, "[2J[red]x" in printed) == (False, True)

"""A sheet is read as Excel shows it. The workbooks are written by openpyxl."""

import io
import re
import zipfile
from datetime import timedelta

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.support.sheets import xlsx


def test_a_merged_cell_is_filled_down(read):
    rows = [["user", "text"], ["ann", "a"], [None, "b"], [None, "c"], [None, "d"]]
    events = read(xlsx(rows, lambda book: book.active.merge_cells("A2:A4")))
    assert [event.get("participant") for event in events] == ["ann", "ann", "ann", None]


@pytest.mark.parametrize(("value", "cause"), [("=A1", "formula with no saved value"), ("#REF!", "#REF! is")])
def test_a_cell_with_no_real_value_is_named(read, value, cause):
    (refusal,) = read(xlsx([["user", "text"], ["", "a"]], lambda book: book.active.cell(2, 1, value)))
    assert refusal.startswith("log, row 2, user:")
    assert cause in refusal


def test_a_formula_with_a_saved_value_gives_that_value(read):
    packed = io.BytesIO()
    content = xlsx([["text", "latency_ms"], ["a", 0]], lambda book: book.active.cell(2, 2, "=3+4"))
    with zipfile.ZipFile(io.BytesIO(content)) as unsaved, zipfile.ZipFile(packed, "w") as saved:
        for name in unsaved.namelist():
            saved.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>7</v>", unsaved.read(name)))
    assert read(packed.getvalue()) == [{"text": "a", "latency_ms": 7}]


def test_a_formulas_error_is_named_in_csv_too(read):
    assert "formula's error" in read("user,text\n#REF!,a\n")[0]


def with_a_hidden_sheet(book):
    hidden = book.create_sheet("old", 0)
    hidden.append(["user", "text", "gold"])
    hidden.append(["ann", "hidden", "x"])
    hidden.sheet_state, book.active = "hidden", 1


def test_a_hidden_sheet_is_passed_over_unless_it_is_named(read):
    content = xlsx([["text"], ["shown"]], with_a_hidden_sheet)
    assert read(content) == [{"text": "shown"}]
    assert "passed over: ['old']" in read.said()
    assert read(content, sheet="old")[0]["text"] == "hidden"


def test_a_bare_date_counts_from_its_workbooks_epoch(read):
    content = xlsx([["text", "time"], ["a", 44620]], lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    # Excel's 1900 system gives 46082 for that day, and the two differ by 1,462.
    assert read(content)[0]["time"].startswith("2026-03-01T00:00")


def test_an_escaped_line_break_is_decoded(read):
    assert read(xlsx([["text"], ["a_x000A_b"]])) == [{"text": "a\nb"}]


def test_a_duration_is_read_whatever_its_heading_says(read):
    assert read(xlsx([["text", "latency_s"], ["a", timedelta(seconds=1.5)]]))[0]["latency_ms"] == 1500


def test_a_zero_or_false_is_kept_in_the_metadata(read):
    (event,) = read(xlsx([["text", "errors", "helped", "note"], ["a", 0, False, None]]))
    assert event["metadata"] == {"errors": "0", "helped": "FALSE"}


def test_a_row_of_zeros_is_no_note(read):
    (event,) = read(xlsx([["user", "text", "errors"], ["ann", 0, 0]]))
    assert event["text"] == "0"

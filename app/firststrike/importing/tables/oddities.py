"""Warns of what is odd in a table, though it may be meant."""

import re
import statistics
from collections.abc import Sequence
from itertools import pairwise

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, read_as
from firststrike.importing.tables.headings import TIME_SPANS, Column, heading_key, unit_named_by
from firststrike.importing.tables.lists import NO_SEPARATOR
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.roles import SHARED_BY_CANDIDATES
from firststrike.model.numbers import read_number

_LOOK_EMPTY = ("NA", "NaN", "nan", "NULL", "null", "N/A", "#N/A", "<NA>")
_MEAN_NONE = (
    "none",
    "nomatch",
    "nointent",
    "oos",
    "outofscope",
    "unknown",
    "fallback",
    "nlufallback",
    "noresult",
)


def warn_of_odd_columns(ahead: Lookahead, columns: Sequence[Column]) -> None:
    """Going by the first rows."""
    for column in columns:
        if column.field in ("candidates", "oracle", "accepted"):
            _warn_of_odd_ids(ahead, column)
        elif column.field in TIME_SPANS and unit_named_by(column.heading) is None:
            _warn_of_the_unit(ahead, column)
        elif column.field == "text" and ahead.head and not ahead.sample(column):
            ahead.warn(f"{quoted(column.heading)} is read as the text, but it is empty in every row.")
    fields = {column.field for column in columns}
    if "candidates" in fields and "candidate_rank" not in fields and not ahead.options.row_per_candidate:
        _warn_of_repeated_texts(ahead)


def _warn_of_odd_ids(ahead: Lookahead, column: Column) -> None:
    for text in dict.fromkeys(
        sampled.text for sampled in ahead.sample(column) if isinstance(sampled.cell, str)
    ):
        if text in ahead.options.none:
            continue
        if text in _LOOK_EMPTY:
            ahead.warn(f"{text} is read as an id.", Answer(f"{text} means empty", "blank", text))
        elif heading_key(text[:30]) in _MEAN_NONE:
            answer = Answer(f"{text} means that there is none", "none", text)
            ahead.warn(f"{text} is read as an id like any other.", answer)
        elif (
            ahead.options.list_separator is None
            and re.search(r"\S \S[^|]* \| ", text[:1000])
            and text[0] != "["
        ):
            answer = Answer("a bar is part of an id", "list_separator", NO_SEPARATOR)
            ahead.warn(f"Bars split {quoted(text)} into several ids.", answer)
            return


def _warn_of_the_unit(ahead: Lookahead, column: Column) -> None:
    read = filter(None, (read_number(sampled.text) for sampled in ahead.sample(column)))
    numbers = [number for number, unit in read if not unit and number >= 0]
    middle = statistics.median(numbers) if numbers else None
    heading = column.heading
    if middle is not None and column.scale == 1 and middle < 10:
        text = f"{quoted(heading)} is read as milliseconds, so the median wait is only {middle:g} ms."
        ahead.warn(text, read_as("it is in seconds", heading, column.field.replace("_ms", "_s")))
    elif middle is not None and column.scale > 1 and middle > 200:
        text = f"{quoted(heading)} is read as seconds, so the median wait is {middle / 60:.0f} minutes."
        ahead.warn(text, read_as("it is in milliseconds", heading, column.field))


def _warn_of_repeated_texts(ahead: Lookahead) -> None:
    rows = [
        (ahead.cells(record, "id", "time", *SHARED_BY_CANDIDATES), ahead.ids(record, "candidates"))
        for record in ahead.head[:200]
    ]
    repeats = sum(key == next_key and ids != next_ids for (key, ids), (next_key, next_ids) in pairwise(rows))
    if repeats > 1 and 5 * repeats >= 2 * len(rows) and all(len(ids) < 2 for _, ids in rows):
        text = (
            "Many rows repeat the text above them with another candidate, and each is read as an interaction."
        )
        ahead.warn(text, Answer("the table has a row for each candidate", "row_per_candidate"))

"""Checks that a table makes sense as it is read: how it writes its ids, and what is odd though it may be meant."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question, read_as
from firststrike.importing.tables.headings import TIME_SPANS, Column, heading_key, unit_named_by
from firststrike.importing.tables.lists import NO_SEPARATOR, OR_BAR, ListStyle
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.roles import SHARED_BY_CANDIDATES
from firststrike.importing.tables.table import Record
from firststrike.model.numbers import read_number

_SEPARATORS = {",": "commas", ";": "semicolons", "newline": "line breaks", "tab": "tabs", "space": "spaces"}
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
_MAY_BE_JOINED = re.compile("[,;\n\t]")


class _Judged(NamedTuple):
    record: Record
    offered: set[str]
    right: set[str]


def _judged(ahead: Lookahead, style: ListStyle, records: Sequence[Record]) -> list[_Judged]:
    def ids(record: Record, *fields: str) -> set[str]:
        return set(ahead.ids(record, *fields, style=style))

    return [
        _Judged(record, ids(record, "candidates"), ids(record, "oracle", "accepted")) for record in records
    ]


def _hits(rows: Sequence[_Judged]) -> set[str]:
    return {name for row in rows for name in row.offered & row.right}


def list_style(ahead: Lookahead, columns: Sequence[Column]) -> ListStyle:
    """How the file writes its ids, going by the reading under which right answers turn up among the candidates."""
    style = ahead.style
    judging = [column for column in columns if column.field in ("oracle", "accepted")]
    records = [sampled.record for column in judging[:1] for sampled in ahead.sample(column)]
    records = [record for record in records if not ahead.layout(record.headings).is_exact]

    style = replace(style, ids_look_like_lists=_ids_look_like_lists(ahead, columns, records))
    rows = _judged(ahead, style, records)

    decimals = {name for row in rows for name in row.offered | row.right if re.fullmatch(r"-?\d+\.0", name)}
    if decimals and not decimals & _hits(rows):
        whole = _judged(ahead, replace(style, drops_decimals=True), records)
        if _hits(whole) - _hits(rows):
            ahead.say(f"Ids such as {min(decimals)} are read as whole numbers, as they are in other columns.")
            style, rows = replace(style, drops_decimals=True), whole

    offered = {name for row in rows for name in row.offered}
    right = {name for row in rows for name in row.right}
    rows = [row for row in rows if row.offered and row.right]
    if style.separator is None:
        ahead.known_ids = {name: name in offered and name in right for name in offered | right}
        for separator in _SEPARATORS:
            _refuse_unsplit(ahead, rows, ListStyle(separator=separator, ids_look_like_lists=True))
    if len(rows) > 1 and not _hits(rows):
        ahead.warn(
            f"No right answer is among its candidates, so every one is a miss. In {rows[0].record.place}, "
            f"{quoted(sorted(rows[0].right))} is not in {quoted(sorted(rows[0].offered))}. "
            "Are the two columns spelled alike?"
        )
    else:
        _warn_of_a_stranger(ahead, rows)
    return style


def _warn_of_a_stranger(ahead: Lookahead, rows: Sequence[_Judged]) -> None:
    """A common right answer that is never offered may be the file's word for out of scope."""
    offered = {name for row in rows for name in row.offered}
    never = Counter(name for row in rows for name in row.right - offered - set(ahead.options.none))
    for name, times in never.most_common(1):
        if times >= max(5, len(rows) / 10):
            text = (
                f"{quoted(name)} is often the right answer but never a candidate, so each of those is a miss."
            )
            ahead.warn(text, Answer(f"{name} means that there is none", "none", name))


def _ids_look_like_lists(ahead: Lookahead, columns: Sequence[Column], judged: Sequence[Record]) -> bool:
    """Whether a cell such as (1, 2) is one id. An object or a tuple may well be; R's c(1, 2) is hardly."""
    split = ahead.style
    as_written = _judged(ahead, replace(split, ids_look_like_lists=True), judged)
    if any(re.match(r"(list)?\(|\{.*:", name, re.S) for name in _hits(as_written)):
        return True
    listing = (column for column in columns if column.field in ("candidates", "oracle"))
    cells = [
        sampled.text
        for column in listing
        for sampled in ahead.sample(column)
        if isinstance(sampled.cell, str)
    ]
    tuples = [cell for cell in cells if re.fullmatch(r"""\(['"\d].*,.*\)""", cell, re.S)]
    # A tuple of one, or of an id and its score, is surely a list.
    if (
        not tuples
        or split.separator == ","
        or any(re.search(r"(,|['\"], \d\.\d+)\)$", cell) for cell in tuples)
    ):
        return False
    # So is one that holds an id which stands by itself in the other column.
    for before, after in zip(as_written, _judged(ahead, split, judged), strict=True):
        if not before.offered & before.right and (
            after.offered & before.right or before.offered & after.right
        ):
            return False
    ahead.warn(f"{quoted(tuples[0])} is read as one id.", Answer("it is a list", "list_separator", ","))
    return True


def _refuse_unsplit(ahead: Lookahead, rows: Sequence[_Judged], split: ListStyle) -> None:
    """Cells that hold this separator never match as they are, but often would if they were split."""

    def parts(names: set[str]) -> set[str]:
        return {
            part for name in names if name[0] not in "[({" and "||" not in name for part in split.items(name)
        }

    plain = [row._replace(offered=row.offered - {""}, right=row.right - {""}) for row in rows]
    joined = [row for row in plain if parts(row.offered | row.right) - row.offered - row.right]
    # Splitting both sides would match any two SQL queries on SELECT.
    mended = [row for row in joined if parts(row.offered) & row.right or row.offered & parts(row.right)]
    # "New York" for "York" is an ordinary miss, if it is rare in a file that has hits.
    is_rare = 4 * len(mended) < len(joined) or (_hits(rows) and 5 * len(mended) < len(rows))
    # Many ids have spaces, so one such row proves nothing.
    if _hits(joined) or len(mended) < (2 if split.separator == "space" else 1) or is_rare:
        return
    first = mended[0]
    cell = next(name for name in sorted(first.offered | first.right) if parts({name}) != {name})
    text = f"{quoted(cell)} is read as one id. No such id is ever right, but parts of them are."
    raise _unsplit(ahead, f"{ahead.table.name}, {first.record.place}: {text}", str(split.separator))


def refuse_joined_ids(ahead: Lookahead, items: Sequence[Any]) -> None:
    """Even one cell such as dim;warm is in doubt, if both are ids here and the whole is never matched."""
    known = ahead.known_ids
    for item in items if known else ():
        if type(item) is str and not known.get(item) and _MAY_BE_JOINED.search(item):
            for separator in [name for name in _SEPARATORS if name != "space"]:
                parts = ListStyle(separator=separator, ids_look_like_lists=True).items(item)
                if len(parts) > 1 and all(part in known for part in map(str, parts)):
                    raise _unsplit(ahead, f"{quoted(item)} could be one id, or several.", separator)


def _unsplit(ahead: Lookahead, text: str, separator: str) -> Question:
    has_bars = any("|" in str(ahead.cells(record, "candidates", "oracle")) for record in ahead.head)
    several = Answer(
        f"{_SEPARATORS[separator]} separate ids", "list_separator", separator + OR_BAR * has_bars
    )
    return Question("unsplit_list", text, several, Answer("each is one id", "list_separator", "|"))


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

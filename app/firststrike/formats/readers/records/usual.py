"""Reads a whole column at once if all its cells are of the usual kind, which is many times as quick.

It gives just what the rules in `rows.py` would give cell by cell. A property test compares the two.
"""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import chain, repeat
from operator import contains, eq
from typing import Any

from firststrike.events.fields import EVENT_TYPES, Kind, names_of
from firststrike.formats.readers.records.headings import METADATA, NUMBERS, Column

_TEXTS = names_of(Kind.ID, Kind.NAME, Kind.TEXT, Kind.TREE)
# A formula's error begins with #, a guarded cell with an apostrophe, and spaces at either end may be trimmed.
_TEXT = r"[^\s#'][^\r\n]*+(?<!\s)"
# The point in 1.234 might mark thousands.
_NUMBER = r"(?![1-9][0-9]{0,2}\.[0-9]{3}(?![0-9]))[0-9]{1,15}+(?:\.[0-9]++)?+"
# Brackets and quotes may be a printed list, and 3.0 may be the id 3.
_ID = r"[A-Za-z_][A-Za-z0-9_.:/-]*+"


def _lines_of(cell: str) -> Callable[[str], Any]:
    """Tests a column's cells, joined into lines."""
    return re.compile(rf"(?:(?:{cell})\n)*+").fullmatch


_are_numbers = _lines_of(_NUMBER)
_are_lists_of_ids = _lines_of(rf"{_ID}(?:\|{_ID})*+")
_are_lists_of_numbers = _lines_of(rf"{_NUMBER}(?:\|{_NUMBER})*+")
_AS_THEY_STAND = {
    **dict.fromkeys((*_TEXTS, METADATA), _lines_of(_TEXT)),
    "type": _lines_of("|".join(EVENT_TYPES)),
    "outcome": _lines_of("accept|reject|give_up"),
    "accepted": _lines_of(_ID),
    # It is read later, with any date that goes with it.
    "time": _lines_of(r"[0-9][^\n]*+"),
}


def read_column(
    column: Column, cells: Sequence[Any], *, is_typed: bool, blanks: Collection[str], has_bars: bool
) -> Sequence[Any] | None:
    """Each cell's value, with None for an empty one. None if any cell needs the full rules.

    `blanks` are the file's words for empty. `has_bars` says that bars separate the items of a list.
    """
    if column.path or column.number or column.scale != 1 or column.field == "accepted_index":
        return None
    types = set(map(type, cells))
    if types != {str}:
        return cells if is_typed and _needs_no_reading(column.field, cells, types - {type(None)}) else None
    texts = [cell for cell in cells if cell]
    lines = "\n".join([*texts, ""])
    # In JSON an empty text may be a value, and an unknown key is warned of.
    is_for_json = len(texts) == len(cells) and column.field != METADATA
    if lines.count("\n") > len(texts) or not set(blanks).isdisjoint(texts) or (is_typed and not is_for_json):
        return None
    values = _read_texts(column.field, texts, lines, has_bars=has_bars)
    if values is None or len(texts) == len(cells):
        return values
    remaining = iter(values)
    return [next(remaining) if cell else None for cell in cells]


def _read_texts(field: str, texts: list[str], lines: str, *, has_bars: bool) -> list[Any] | None:
    if not texts:
        return []
    if field in NUMBERS:
        return _numbers(texts) if _are_numbers(lines) else None
    if field in ("candidates", "oracle") and has_bars and _are_lists_of_ids(lines):
        return [text.split("|") for text in texts]
    if field == "scores" and has_bars and _are_lists_of_numbers(lines):
        return [_numbers(text.split("|")) for text in texts]
    are_usual = _AS_THEY_STAND.get(field)
    return texts if are_usual and are_usual(lines) else None


def _numbers(texts: list[str]) -> list[int | float]:
    return [int(value) if value.is_integer() else value for value in map(float, texts)]


def _needs_no_reading(field: str, cells: Sequence[Any], types: set[type]) -> bool:
    """Whether JSON's values are already as an app would post them."""
    given = [cell for cell in cells if cell is not None]
    if field in NUMBERS or field == "time":
        # NaN alone is unequal to itself.
        return types <= {int, float} and all(map(eq, given, given))
    if field in ("candidates", "oracle") and types <= {list}:
        items = list(chain.from_iterable(given))
        kinds = set(map(type, items))
        # 3.0 may be the id 3.
        are_ids = kinds <= {str} and not any(map(str.endswith, items, repeat(".0")))
        return are_ids or (kinds == {dict} and all(map(contains, items, repeat("id"))))
    return field in ("metadata", "oracle_slots", "accepted_slots") and types <= {dict}

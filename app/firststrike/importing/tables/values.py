"""Reads the numbers, time spans and outcomes in cells."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.tables.table import BadValue, as_text
from firststrike.model.numbers import UNITS, Decimal, read_number

MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "–", "—", "."))
_OUTCOME_WORDS = {
    "accept": "accept accepted yes y true t 1 1.0 ok success correct ja oui wahr vrai",
    "reject": "reject rejected no n false f 0 0.0 retry fail failed failure incorrect nein non falsch faux",
    "give_up": "giveup gaveup givenup abandon abandoned quit",
}
OUTCOMES = {word: outcome for outcome, words in _OUTCOME_WORDS.items() for word in words.split()}
# Most numbers are like this, and need none of the slower rules. 1.234 may have thousands.
_PLAIN = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)\d+(\.\d+)?", re.ASCII)
_DURATION = re.compile(r"(?:(\d{1,6}) days?,? )?(?:(\d{1,4}):|(?=\d+:\d\d[.,]))(\d\d?):(\d\d(?:[.,]\d+)?)")


def outcome(cell: Any) -> str:
    """accept, reject or give_up, from any of the words that people use for them."""
    word = re.sub(r"[\s_]|-(?!\d)|[.!]$", "", unicodedata.normalize("NFKC", as_text(cell)).lower())
    if word not in OUTCOMES:
        raise BadValue(f"{quoted(cell)} is not an outcome, such as accept, reject, give up, yes or no")
    return OUTCOMES[word]


def number(text: str, decimal_of: Callable[[str], Decimal], scale: float = 1) -> float | int:
    """The number times `scale`, unless the text names a unit of its own."""
    read = (float(text), "") if _PLAIN.fullmatch(text) else read_number(text, decimal_of)
    if read is None:
        raise BadValue(f"{quoted(text)} is not a number")
    value, unit = read
    return scaled(value, UNITS.get(unit, scale))


def scaled(value: float, scale: float) -> float | int:
    """A whole number loses its decimals, as it has none in a cell."""
    value = value if scale == 1 else round(value * scale, 9)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def duration(text: str) -> float | None:
    """In milliseconds, if it is written as a workbook's duration or pandas' is: 0:00:01.5, or 00:01.5."""
    parts = _DURATION.fullmatch(text.strip())
    if not parts:
        return None
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts.groups("0"))
    return round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000, 6)

"""Reads the outcomes, numbers, time spans and times in cells, as people write them."""

import email.utils
import re
import unicodedata
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from dateutil import parser

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question
from firststrike.importing.options import DateOrder
from firststrike.importing.tables.table import EXCEL_EPOCH, BadValue, as_text
from firststrike.model.numbers import UNITS, Decimal, read_number
from firststrike.model.times import zone

MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "–", "—", "."))
_OUTCOME_WORDS = {
    "accept": "accept accepted yes y true t 1 1.0 ok success correct ja oui wahr vrai",
    "reject": "reject rejected no n false f 0 0.0 retry fail failed failure incorrect nein non falsch faux",
    "give_up": "giveup gaveup givenup abandon abandoned quit",
}
OUTCOMES = {word: outcome for outcome, words in _OUTCOME_WORDS.items() for word in words.split()}
# Most numbers are like this, and need none of the slower rules. 1.234 may have thousands.
_PLAIN = re.compile(r"(?![1-9]\d{0,2}\.\d{3}$)\d+(\.\d+)?", re.ASCII)
DATE_ORDERS = (
    Answer("the day comes first", "dates", "day-first"),
    Answer("the month comes first", "dates", "month-first"),
)
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)\.?")
# dateutil would read GMT+1 as POSIX does, an hour behind. JavaScript adds the zone's name in parentheses.
_NOISE = re.compile(r"(GMT|UTC) ?(?=[+-]\d)|\(.*\)$", re.I)
# Any but a date such as 20260301.
_DATE_AS_NUMBER = re.compile(r"(?!(19|20)\d{6}$)\d+([.,]\d+)?([eE]\+?\d+)?")
_LONGEST_DATE = 100
_DURATION = re.compile(r"(?:(\d{1,6}) days?,? )?(?:(\d{1,4}):|(?=\d+:\d\d[.,]))(\d\d?):(\d\d(?:[.,]\d+)?)")


def outcome(cell: Any) -> str:
    """accept, reject or give_up, from any of the words that people use for them."""
    word = re.sub(r"[\s_]|-(?!\d)|[.!]$", "", unicodedata.normalize("NFKC", as_text(cell)).lower())
    if word not in OUTCOMES:
        raise BadValue(f"{quoted(cell)} is not an outcome, such as accept, reject, give up, yes or no")
    return OUTCOMES[word]


def number(text: str, decimal_of: Callable[[str], Decimal], scale: float = 1) -> float | int:
    """The number times `scale`, unless the text names a unit of its own."""
    if _PLAIN.fullmatch(text):
        return scaled(float(text), scale)
    read = read_number(text, decimal_of)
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


def order_shown(text: str) -> DateOrder | None:
    """The order of day and month that a date proves, if it proves one."""
    date = _NUMERIC_DATE.search(text)
    if not date or (int(date[1]) > 12) == (int(date[3]) > 12):
        return None
    return "day-first" if int(date[1]) > 12 else "month-first"


def instant(cell: str, order: Callable[[], DateOrder | None], epoch: datetime = EXCEL_EPOCH) -> str | float:
    """ISO 8601, with an offset only if the cell has one; or a Unix time. `order` is asked only if it matters."""
    text = " ".join(cell.split())[:_LONGEST_DATE]
    if _DATE_AS_NUMBER.fullmatch(text):
        return _from_number(text, epoch)
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        pass
    text = _NUMERIC_DATE.sub(lambda date: _as_iso(date, order()), _NOISE.sub("", text), 1)
    try:
        # dateutil takes what a date lacks from the default, so a whole one comes out alike under two.
        first, second = (
            parser.parse(text, default=datetime(year, month, month), tzinfos=_offset)  # noqa: DTZ001
            for year, month in ((2000, 1), (2004, 3))
        )
    except BadValue:
        raise
    except (ValueError, ArithmeticError):
        first = second = datetime.min  # noqa: DTZ901
    if first != second or first.year == 1:
        raise BadValue(f"{quoted(cell)} is not a date, such as 2026-03-01 09:30")
    return first.isoformat()


def _as_iso(date: re.Match[str], order: DateOrder | None) -> str:
    first, second, year = int(date[1]), int(date[3]), int(date[4])
    # No one writes the month first with dots.
    order = order or ("day-first" if date[2] == "." or first == second else None)
    if order is None and max(first, second) <= 12:
        raise Question(
            "ambiguous_value", f"{quoted(date.string)} could be day-first or month-first.", *DATE_ORDERS
        )
    day, month = (first, second) if order == "day-first" else (second, first)
    if month > 12:
        raise BadValue(f"{quoted(date.string)} is not a date" + (f" when read {order}" if order else ""))
    if year < 100:
        year += 2000 if year < 69 else 1900
    return f"{year}-{month:02}-{day:02}"


def _from_number(text: str, epoch: datetime) -> str | float:
    value = float(text.replace(",", "."))
    if 20_000 <= value < 100_000:
        return (epoch + timedelta(milliseconds=round(value * 86_400_000))).isoformat()
    if value < 1e8:
        raise BadValue(f"{text} is neither an Excel date nor a Unix time")
    if "e" in text.lower() and len(text) < 14:
        raise BadValue(f"{text} is a Unix time that a spreadsheet has rounded. Save it with all its digits")
    return value


def _offset(name: str | None, given: int | None) -> int | None:
    """In seconds. North America's abbreviations are as in e-mail; any other must have only one meaning."""
    if name is None or given is not None:
        return given
    as_in_mail = email.utils.parsedate_tz(f"1 Jan 2000 00:00 {name}")
    offsets = {as_in_mail[9]} if as_in_mail and as_in_mail[9] else _abbreviations().get(name, set())
    if len(offsets) != 1:
        raise BadValue(
            f"The zone {name} is unknown, or has several meanings. Write its offset, such as +05:30"
        )
    return next(iter(offsets))


@cache
def _abbreviations() -> dict[str | None, set[int]]:
    offsets: dict[str | None, set[int]] = {}
    for name in available_timezones() - {"localtime"}:
        for month in (1, 7):
            moment = datetime(2025, month, 1, tzinfo=zone(name))
            offsets.setdefault(moment.tzname(), set()).add(
                int((moment.utcoffset() or timedelta()).total_seconds())
            )
    return offsets


def clock_of_fraction(fraction: float) -> str:
    """A workbook holds a time of day as a fraction of one."""
    return (EXCEL_EPOCH + timedelta(seconds=round(fraction * 86_400, 3))).time().isoformat()

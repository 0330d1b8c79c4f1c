"""Reads times as people write them. Whether the day or the month comes first is settled here; dateutil does the rest."""

import email.utils
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import available_timezones

from dateutil import parser

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question
from firststrike.importing.options import DateOrder
from firststrike.importing.tables.table import EXCEL_EPOCH, BadValue
from firststrike.model.times import zone

ORDERS = (
    Answer("the day comes first", "dates", "day-first"),
    Answer("the month comes first", "dates", "month-first"),
)
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?!\d)\.?")
# dateutil would read GMT+1 as POSIX does, an hour behind. JavaScript adds the zone's name in parentheses.
_NOISE = re.compile(r"(GMT|UTC) ?(?=[+-]\d)|\(.*\)$", re.I)
# Any but a date such as 20260301.
_NUMBER = re.compile(r"(?!(19|20)\d{6}$)\d+([.,]\d+)?([eE]\+?\d+)?")
_LONGEST = 100


def order_shown(text: str) -> DateOrder | None:
    """The order of day and month that a date proves, if it proves one."""
    date = _NUMERIC_DATE.search(text)
    if not date or (int(date[1]) > 12) == (int(date[3]) > 12):
        return None
    return "day-first" if int(date[1]) > 12 else "month-first"


def instant(cell: str, order: Callable[[], DateOrder | None], epoch: datetime = EXCEL_EPOCH) -> str | float:
    """ISO 8601, with an offset only if the cell has one; or a Unix time. `order` is asked only if it matters."""
    text = " ".join(cell.split())[:_LONGEST]
    if _NUMBER.fullmatch(text):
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
            "ambiguous_value", f"{quoted(date.string)} could be day-first or month-first.", *ORDERS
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

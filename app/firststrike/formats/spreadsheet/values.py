"""Reads numbers, dates, outcomes and lists as people write them. What could mean two things is an error."""

import ast
import calendar
import json
import re
import unicodedata
from datetime import date, datetime, timedelta
from typing import Any

from firststrike.errors import quoted
from firststrike.formats.spreadsheet.grids import Cell, as_text
from firststrike.formats.spreadsheet.options import DateOrder, Decimal

MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "–", "—", "."))
_OUTCOME_WORDS = {
    "accept": "accept accepted yes y true t 1 1.0 ok success correct ja oui wahr vrai",
    "reject": "reject rejected no n false f 0 0.0 retry fail failed failure incorrect nein non falsch faux",
    "give_up": "giveup gaveup givenup abandon abandoned quit",
}
OUTCOMES = {word: outcome for outcome, words in _OUTCOME_WORDS.items() for word in words.split()}
_UNITS = {"ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3}
_NUMBER = re.compile(r"([+-]?[\d.,]*\d[.,]?)(e[+-]?\d+)?(%|ms|msec|s|sec)?")
_SPACERS = re.compile(r"[\s'’]")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(
    r"(?:^|[ T,]+(?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
    r" ?(?:([AP])\.?M\.?)? ?(UTC|GMT|Z)? ?([+-]\d\d?(?::?\d\d)?)?(?= \d{4}$|$)",
    re.I,
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_MONTHS = {
    name.lower(): n
    for names in (calendar.month_name, calendar.month_abbr)
    for n, name in enumerate(names)
    if n
}
_EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")


class BadValue(ValueError):
    pass


class Ambiguous(BadValue):
    """The whole file needs an option; skipping the row would not be a fix."""


def outcome(cell: Cell) -> str:
    try:
        return OUTCOMES[re.sub(r"[\s_-]", "", as_text(cell).lower())]
    except KeyError:
        raise BadValue(
            f"{quoted(cell)} is not an outcome, such as accept, reject, give up, yes or no"
        ) from None


def _split_number(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(_SPACERS.sub("", unicodedata.normalize("NFKC", text).lower()).replace("−", "-"))


def decimal_shown(text: str) -> Decimal | None:
    """The decimal mark that a value proves, if it proves one."""
    found = _split_number(text)
    marks = re.findall("[.,]", found[1]) if found else []
    if not found or not marks or (_THOUSANDS_OR_DECIMALS.fullmatch(found[1]) and not found[2]):
        return None
    groups_only = len(marks) > 1 and len(set(marks)) == 1
    return "comma" if (marks[-1] == ",") != groups_only else "point"


def number(cell: Cell, decimal: Decimal | None, scale: float = 1) -> float | int:
    if isinstance(cell, str):
        found = _split_number(cell)
        if not found:
            raise BadValue(f"{quoted(cell)} is not a number")
        digits, mark = found[1], decimal_shown(cell) or decimal
        if mark is None and _THOUSANDS_OR_DECIMALS.fullmatch(digits):
            raise Ambiguous(
                f"{quoted(cell)} could have decimals or thousands. Say --decimal comma or --decimal point"
            )
        group, point = (".", ",") if mark == "comma" else (",", ".")
        if not re.fullmatch(
            rf"[+-]?(\d*|\d{{1,3}}(\{group}\d{{2,3}})*\{group}\d{{3}})(\{point}\d*)?", digits
        ):
            raise BadValue(f"{quoted(cell)} is not a number")
        cell = float(digits.replace(group, "").replace(point, ".") + (found[2] or ""))
        scale = 0.01 if found[3] == "%" else _UNITS.get(found[3], scale)
    value = cell if scale == 1 else round(cell * scale, 9)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _numeric_date(text: str) -> re.Match[str] | None:
    return _NUMERIC_DATE.fullmatch(_CLOCK.sub("", text.strip(), 1))


def date_order_shown(text: str) -> DateOrder | None:
    found = _numeric_date(text)
    if not found or len(found[1]) > 2 or (int(found[1]) > 12) == (int(found[3]) > 12):
        return None
    return "day-first" if int(found[1]) > 12 else "month-first"


def instant(cell: Cell, order: DateOrder | None) -> str | float:
    """ISO 8601, with an offset only if the cell has one; or a Unix time."""
    text = " ".join(as_text(cell).split())
    if re.fullmatch(r"\d+([.,]\d+)?([eE]\+?\d+)?", text) and not re.fullmatch(r"(19|20)\d{6}", text):
        return _from_number(float(text.replace(",", ".")), text)
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        pass
    clock = _CLOCK.search(text)
    try:
        day = _day(_CLOCK.sub("", text, 1).strip(), order)
        return datetime.fromisoformat(f"{day}T{_clock(clock) if clock else '00:00'}").isoformat()
    except Ambiguous:
        message = (
            f"{quoted(cell)} could be day-first or month-first. Say --dates day-first or --dates month-first"
        )
        raise Ambiguous(message) from None
    except (ValueError, KeyError):
        reading = f" when read {order}" if order and _numeric_date(text) else ", such as 2026-03-01 09:30"
        raise BadValue(f"{quoted(cell)} is not a date{reading}") from None


def _from_number(value: float, text: str) -> str | float:
    if 20_000 <= value < 100_000:
        return (_EXCEL_EPOCH + timedelta(milliseconds=round(value * 86_400_000))).isoformat()
    if value < 1e8:
        raise BadValue(f"{text} is neither an Excel date nor a Unix time")
    if "e" in text.lower() and len(text) < 14:
        raise BadValue(f"{text} is a Unix time that a spreadsheet has rounded. Save it with all its digits")
    return value


def _clock(found: re.Match[str]) -> str:
    hour, minute, second, fraction, half, utc, offset = found.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half and int(hour) <= 12 else int(hour)
    zone = re.sub(r"^([+-])(\d)(?=:|$)", r"\g<1>0\2", offset) if offset else "Z" if utc else ""
    return f"{hours:02}:{minute}:{second or '00'}.{fraction or 0}{zone}"


def _day(text: str, order: DateOrder | None) -> date:
    if found := _NUMERIC_DATE.fullmatch(text):
        first, second, last = int(found[1]), int(found[3]), int(found[4])
        if len(found[1]) == 4:
            return date(first, second, last)
        # No one writes the month first with dots.
        order = order or ("day-first" if found[2] == "." or first == second else None)
        if order is None:
            raise Ambiguous if max(first, second) <= 12 else ValueError
        return date(_year(last), *((second, first) if order == "day-first" else (first, second)))
    words = re.findall(
        r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text.lower()).replace("sept ", "sep ")
    )
    (month,) = (_MONTHS[word] for word in words if word in _MONTHS)
    day, year = (word for word in words if word.isdigit())
    if any(
        word.isalpha() and word not in _MONTHS and word[:3] not in "mon tue wed thu fri sat sun of"
        for word in words
    ):
        raise ValueError
    day, year = (year, day) if len(day) == 4 else (day, year)
    return date(_year(int(year)), month, int(day))


def _year(written: int) -> int:
    return written if written >= 100 else written + (2000 if written < 69 else 1900)


def listed(cell: Cell) -> list[Any]:
    """From a|b|c, a JSON list, or a list as Python prints it."""
    text = as_text(cell).strip()
    if not (text.startswith("[") and text.endswith("]")):
        return [item.strip() for item in text.split("|") if item.strip()]
    items = structured(text)
    if not isinstance(items, list):
        raise BadValue(f"{quoted(text)} is not a list")
    return [dict(zip(("id", "score"), item, strict=True)) if _is_pair(item) else item for item in items]


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2


def structured(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        return json.loads(json.dumps(ast.literal_eval(text[:200_000])))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise BadValue(f"{quoted(text)} is not valid JSON") from None


def clock_of_fraction(fraction: float) -> str:
    """A workbook holds a time of day as a fraction of one."""
    return (_EXCEL_EPOCH + timedelta(seconds=round(fraction * 86_400, 3))).time().isoformat()

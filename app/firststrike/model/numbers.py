"""Reads a number as people write it: in a cell, a form, an answer or an option."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

Decimal = Literal["point", "comma"]
# In milliseconds, or as a share.
UNITS = {"ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3, "secs": 1e3, "%": 0.01}
_NUMBER = re.compile(rf"([+-]?[\d.,]*\d[.,]?)(e[+-]?\d+)?({'|'.join(UNITS)})?")
_SPACERS = re.compile(r"[\s'’]")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def _parts(text: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(_SPACERS.sub("", unicodedata.normalize("NFKC", text).lower()).replace("−", "-"))


def _is_ambiguous(parts: re.Match[str]) -> bool:
    return not parts[2] and _THOUSANDS_OR_DECIMALS.fullmatch(parts[1]) is not None


def _mark_of(parts: re.Match[str]) -> Decimal | None:
    marks = re.findall("[.,]", parts[1])
    if not marks or _is_ambiguous(parts):
        return None
    are_all_groups = len(marks) > 1 and len(set(marks)) == 1
    return "comma" if (marks[-1] == ",") != are_all_groups else "point"


def decimal_shown(text: str) -> Decimal | None:
    """The decimal mark that a text proves, if it proves one."""
    parts = _parts(text)
    return _mark_of(parts) if parts else None


def read_number(
    text: str, decimal_of: Callable[[str], Decimal] = lambda _: "point"
) -> tuple[float, str] | None:
    """The number and the unit that follows it, or None if it is no number.

    Either mark may be the decimal one. `decimal_of` is asked only about a text like 1,234, which could be both.
    """
    parts = _parts(text)
    if not parts:
        return None
    mark = decimal_of(text) if _is_ambiguous(parts) else _mark_of(parts)
    group, point = (".", ",") if mark == "comma" else (",", ".")
    if not re.fullmatch(rf"[+-]?(\d*|\d{{1,3}}(\{group}\d{{2,3}})*\{group}\d{{3}})(\{point}\d*)?", parts[1]):
        return None
    return float(parts[1].replace(group, "").replace(point, ".") + (parts[2] or "")), parts[3] or ""

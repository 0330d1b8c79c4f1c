"""Reading and writing instants."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

import msgspec

from firststrike.errors import quoted
from firststrike.model.events.problems import Rejected

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_YEAR, _LAST_YEAR = 1900, 2999
_UNIX_DIGITS = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")
_MILLISECONDS_ABOVE = 1e11


@cache
def zone(name: str) -> ZoneInfo:
    """The only source of zone rules. The system and Polars each have their own, which may be older."""
    with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as file:
        return ZoneInfo.from_file(file, name)


def read_time(value: object, timezone: str, field: str = "time") -> datetime:
    """ISO 8601 or a Unix time, as UTC. A time with no offset is read in `timezone`."""
    if isinstance(value, bool) or not isinstance(value, (str, int, float)):
        raise Rejected("wrong_type", field, f"{field} must be a string or a number, not {quoted(value)}.")
    try:
        if isinstance(value, str) and not _UNIX_DIGITS.fullmatch(value):
            instant = _from_iso(value, timezone, field)
        else:
            number = float(value)
            is_in_seconds = number <= _MILLISECONDS_ABOVE
            instant = _EPOCH + (timedelta(0, number) if is_in_seconds else timedelta(milliseconds=number))
        if _FIRST_YEAR <= instant.year <= _LAST_YEAR:
            return instant
    except (OverflowError, ValueError):
        pass
    raise Rejected(
        "out_of_range", field, f"{field} {quoted(value)} is outside the years {_FIRST_YEAR} to {_LAST_YEAR}."
    )


def _from_iso(text: str, timezone: str, field: str) -> datetime:
    try:
        instant = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise Rejected(
            "invalid_value",
            field,
            f"{field} {quoted(text)} is neither ISO 8601, such as 2026-03-01T09:30:00Z, nor a Unix time.",
        ) from None
    if instant.tzinfo is None:
        instant = instant.replace(tzinfo=zone(timezone))
    return instant.astimezone(UTC)


def write_time(instant: datetime) -> str:
    """The stored form of a UTC instant. Its fixed width makes text order time order."""
    # msgspec is three times as quick as `isoformat`, but leaves out a fraction of 0.
    written: str = msgspec.to_builtins(instant)
    return written if instant.microsecond else f"{written[:19]}.000000Z"


def now() -> str:
    """The present, in the stored form."""
    return write_time(datetime.now(UTC))

"""The anonymous form's clock: every time moves by one offset, so that order and gaps are kept."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import cast

import polars as pl

from firststrike.model.times import write_time, zone

# Long before any real log, so that a date tells which clock it is on.
_START = datetime(1901, 1, 1, tzinfo=UTC)
_EARLIEST_READABLE = datetime(1900, 1, 1, tzinfo=UTC)
# For when the server did something. That is often known otherwise, and would give the offset away.
NO_TIME = write_time(_START)
_MOMENT = timedelta(microseconds=1)


class Clock:
    """It starts the study at midnight in its own zone. `times` are the real ones of its events."""

    def __init__(self, times: Sequence[pl.Series], timezone: str) -> None:
        self._times = pl.concat(times).drop_nulls()
        self._first = cast(datetime, self._times.min() or datetime.now(UTC))
        self._last = cast(datetime, self._times.max() or self._first)
        self.offset = self._first - _START.replace(tzinfo=zone(timezone))

    def is_real(self, instant: datetime) -> bool:
        """Whether it is too late to be meant on this clock."""
        return instant > self._last - self.offset + timedelta(days=366)

    def shifted(self, real: datetime) -> str:
        """In the stored form."""
        return write_time(max(real - self.offset, _EARLIEST_READABLE).astimezone(UTC))

    def start(self, real: datetime | None) -> str | None:
        """A span's start. A midnight would give the hour away, so it moves back to just after the event before."""
        if real is None:
            return None
        before = self._times.filter(self._times < real).max()
        return self.shifted(before + _MOMENT if isinstance(before, datetime) else self._first - _MOMENT)

    def end(self, real: datetime | None) -> str | None:
        """A span's end, which moves on to the next event, or else to past every start."""
        if real is None:
            return None
        after = self._times.filter(self._times >= real).min()
        return self.shifted(after if isinstance(after, datetime) else self._last + 2 * _MOMENT)

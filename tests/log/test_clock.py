"""Expected values are those of Python's zoneinfo, on the tzdata package's rules."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from firststrike.log.building import with_wall_clock
from firststrike.model.times import read_time, zone
from firststrike.reports.exports.table import ISO_TIME
from firststrike.reports.words.wording import local_time
from tests.support.logs import analysis_of, said

HALF_HOURS = [
    datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * n, seconds=-(n % 2)) for n in range(20_000)
]


@pytest.mark.parametrize(
    "name", ["UTC", "America/Vancouver", "America/St_Johns", "Australia/Lord_Howe", "Africa/Casablanca"]
)
def test_every_time_of_a_year_is_written_as_zoneinfo_writes_it(name):
    written = with_wall_clock(pl.DataFrame({"time": HALF_HOURS}), name).select(ISO_TIME).to_series()
    assert written.to_list() == [
        time.astimezone(zone(name)).isoformat(timespec="microseconds") for time in HALF_HOURS
    ]


@pytest.mark.parametrize("typed", ["2026-12-15 00:30:00", "2026-12-15 23:30:00"])
def test_a_local_time_in_vancouver_stays_what_was_typed_everywhere(typed):
    name = "America/Vancouver"
    assert local_time(read_time(typed, name), name) == typed
    analysis = analysis_of([said(time=typed)], {"day": "2026-12-15"}, timezone=name)
    assert str(analysis.sample.interactions["wall_clock"].item()) == typed

import gc
import weakref

import pytest

from firststrike.reports.exports import stored_chunks, table
from firststrike.reports.exports.catalog import EXPORTS
from tests.support.logs import analysis_of, messy_log, said

EVENTS = [*messy_log(1), said(id="s", time=1e9, candidates=[{"id": "a", "slots": {"n": 1}}], accepted="a")]


@pytest.fixture
def by_way_of_disk(monkeypatch):
    def begin():
        monkeypatch.setattr(stored_chunks, "_MOST_ROWS_HELD", 0)
        monkeypatch.setattr(table, "ROWS_PER_CHUNK", 10)

    return begin


@pytest.mark.parametrize("name", ["interactions.csv", "candidates.csv"])
def test_rows_that_waited_on_disk_give_the_same_file_after_their_log_is_gone(name, by_way_of_disk):
    expected = b"".join(EXPORTS[name].content(analysis_of(EVENTS)))
    by_way_of_disk()
    analysis = analysis_of(EVENTS)
    log, content = weakref.ref(analysis.log), EXPORTS[name].content(analysis)
    first = next(content)
    del analysis
    gc.collect()
    assert log() is None
    assert first + b"".join(content) == expected

"""Reads the log as columns. Decoding JSON is the slow part, so each whole segment is decoded once and kept as Parquet."""

import io
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

import polars as pl
import sqlalchemy as sa

from firststrike.errors import NotFound, Unavailable
from firststrike.log import decoding, metadata
from firststrike.store.database import Database
from firststrike.store.rows import event_log, studies
from firststrike.store.rows.event_log import SEGMENT_SIZE
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import segments

# A saved segment is read only under the format that wrote it.
_FORMAT = f"{decoding.DECODING_VERSION} {' '.join(decoding.COLUMNS)}"


class EventReader:
    """Reads the decoded events of one state of a study."""

    def __init__(self, database: Database, study: StoredStudy) -> None:
        self._database, self._study = database, study
        self._can_save = True
        # The metadata of the stretches that it had to decode, by the `seq` that each begins after.
        self._metadata: dict[int, pl.DataFrame] = {}

    def read(self, after: int, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        """These columns of the events past `after`, a stretch at a time, in order of arrival."""
        while after < self._study.revision:
            number = after // SEGMENT_SIZE
            end = min((number + 1) * SEGMENT_SIZE, self._study.revision)
            if end - after == SEGMENT_SIZE:
                yield self._segment(number, list(wanted))
            elif after in self._metadata and set(wanted) <= set(metadata.COLUMNS):
                yield self._metadata[after][wanted]
            else:
                events = _decoded(self._database, self._study, after, end)
                self._metadata[after] = events[metadata.COLUMNS]
                yield events[wanted]
            after = end

    def _segment(self, number: int, wanted: list[str]) -> pl.DataFrame:
        """One that is missing or damaged is made anew."""
        saved = sa.select(segments.c.content).filter_by(study_id=self._study.id, format=_FORMAT)
        with self._database.read() as connection:
            content = connection.scalar(saved.filter_by(number=number))
        if content:
            with suppress(pl.exceptions.PolarsError, OSError):
                return pl.read_parquet(content, columns=wanted)
        content = _made(self._database, self._study, number)
        self._can_save = self._can_save and _save(self._database, self._study, number, content)
        return pl.read_parquet(content, columns=wanted)


def prepare(database: Database, slug: str) -> Iterator[int]:
    """Saves the segments that are missing, one at each step. It stops quietly if the database is unavailable."""
    with suppress(Unavailable):
        for study, number in _missing(database, slug):
            if not _save(database, study, number, _made(database, study, number)):
                return
            yield number


@contextmanager
def preparing(database: Database, slug: str) -> Iterator[Callable[[], None]]:
    """As `prepare`, for a caller that is adding events. Gives a function to call after each transaction.

    Another thread makes the segments, but the next call saves them: that thread would idle until it got the write lock.
    """
    unsaved: list[tuple[StoredStudy, int, Future[bytes]]] = []

    def save() -> None:
        with suppress(Unavailable):
            for study, number, content in unsaved:
                _save(database, study, number, content.result())

    def advance() -> None:
        save()
        missing = _missing(database, slug)
        unsaved[:] = [
            (study, number, thread.submit(_made, database, study, number)) for study, number in missing
        ]

    thread = ThreadPoolExecutor(1, "preparer")
    try:
        yield advance
        save()
    finally:
        thread.shutdown(cancel_futures=True)


def _missing(database: Database, slug: str) -> list[tuple[StoredStudy, int]]:
    """The number of each whole segment that isn't saved, with the study as it is now."""
    with suppress(Unavailable, NotFound), database.read() as connection:
        study = studies.get(connection, slug)
        numbers = sa.select(segments.c.number).filter_by(study_id=study.id, format=_FORMAT)
        saved = set(connection.scalars(numbers))
        return [(study, number) for number in range(study.revision // SEGMENT_SIZE) if number not in saved]
    return []


def _made(database: Database, study: StoredStudy, number: int) -> bytes:
    content, after = io.BytesIO(), number * SEGMENT_SIZE
    _decoded(database, study, after, after + SEGMENT_SIZE).write_parquet(content, statistics=False)
    return content.getvalue()


def _decoded(database: Database, study: StoredStudy, after: int, through: int) -> pl.DataFrame:
    with database.read() as connection:
        return decoding.decode(event_log.read_lines(connection, study, after, through))


def _save(database: Database, study: StoredStudy, number: int, content: bytes) -> bool:
    """False if it can't be written. A locked, full or read-only database still gives its reports."""
    place = {"study_id": study.id, "number": number}
    with suppress(Unavailable, NotFound):
        with database.write() as connection:
            # `study` is as it was before the events were read: after an erasure they must not be kept.
            if studies.lock(connection, study).erasures == study.erasures:
                connection.execute(segments.delete().filter_by(**place))
                connection.execute(segments.insert(), place | {"format": _FORMAT, "content": content})
        return True
    return False

"""Reads the log as columns. Parsing JSON is the slow part, so each whole segment is parsed once and kept as Parquet."""

import io
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache

import polars as pl

from firststrike.errors import NotFound, Unavailable
from firststrike.evaluation.log import columns, metadata
from firststrike.store import event_log, segments, studies
from firststrike.store.database import Database
from firststrike.store.studies import StoredStudy

_CHARACTERS_AT_ONCE = 4_000_000


@cache
def _saved_columns() -> list[str]:
    return metadata.flattened(columns.decode([])).columns


def _format() -> str:
    """A saved segment is read only under the format that wrote it."""
    return f"{columns.DECODING_VERSION} {' '.join(_saved_columns())}"


def read(
    database: Database, study: StoredStudy, after: int, wanted: Sequence[str] = ()
) -> Iterator[pl.DataFrame]:
    """These columns of the decoded events past `after`, in order of arrival. By default, all but the metadata."""
    wanted = wanted or [name for name in _saved_columns() if name not in (metadata.NAMES, metadata.VALUES)]
    can_save = True
    while after < study.revision:
        number, within = divmod(after, segments.SIZE)
        end = (number + 1) * segments.SIZE
        if within or end > study.revision:
            decoded = _decoded(database, study, after, min(end, study.revision))
            yield (metadata.flattened(decoded) if metadata.NAMES in wanted else decoded).select(wanted)
        elif (frame := _saved(database, study, number, wanted)) is not None:
            yield frame
        else:
            frame = _to_save(database, study, number)
            can_save = can_save and _save(database, study, number, _as_parquet(frame))
            yield frame.select(wanted)
        after = end


class MetadataReader:
    """Reads one study's metadata. It keeps that of the events past the last whole segment, as no file has it."""

    def __init__(self) -> None:
        self._start = self._end = 0
        self._newest: list[pl.DataFrame] = []

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return sum(int(frame.estimated_size()) for frame in self._newest)

    def read(
        self, database: Database, study: StoredStudy, after: int, wanted: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        """As `read`, for the columns of the metadata. One thread at a time may call it."""
        start = study.revision // segments.SIZE * segments.SIZE
        yield from read(database, replace(study, revision=start), after, wanted)
        if start != self._start:
            self._start, self._end, self._newest = start, start, []
        if self._end < study.revision:
            new = read(database, study, self._end, metadata.FLAT_COLUMNS)
            self._newest, self._end = [pl.concat([*self._newest, *new], rechunk=True)], study.revision
        for frame in self._newest:
            yield frame.filter(pl.col("seq").is_between(after, study.revision, closed="right")).select(wanted)


def prepare(database: Database, slug: str) -> Iterator[int]:
    """Saves the segments that are missing, one at each step. It stops quietly if the database is unavailable."""
    with suppress(Unavailable, NotFound):
        study, missing = _missing(database, slug)
        for number in sorted(missing):
            if not _save(database, study, number, _made(database, study, number)):
                return
            yield number


@contextmanager
def preparing(database: Database, slug: str) -> Iterator[Callable[[], None]]:
    """As `prepare`, for a caller that is adding events. Gives a function to call after each transaction.

    Other threads make the segments, but that function saves them: a thread would idle until it got the write lock.
    """
    begun: set[int] = set()
    unsaved: deque[tuple[StoredStudy, int, Future[bytes]]] = deque()

    def save_the_oldest() -> None:
        study, number, content = unsaved.popleft()
        with suppress(Unavailable):
            _save(database, study, number, content.result())

    def advance() -> None:
        with suppress(Unavailable, NotFound):
            study, missing = _missing(database, slug)
            for number in sorted(missing - begun):
                begun.add(number)
                unsaved.append((study, number, threads.submit(_made, database, study, number)))
        while unsaved and unsaved[0][-1].done():
            save_the_oldest()

    threads = ThreadPoolExecutor(2, "preparer")
    try:
        yield advance
        while unsaved:
            save_the_oldest()
    finally:
        threads.shutdown(cancel_futures=True)


def _missing(database: Database, slug: str) -> tuple[StoredStudy, set[int]]:
    with database.read() as connection:
        study = studies.get(connection, slug)
        saved = segments.numbers(connection, study, _format())
    return study, set(range(study.revision // segments.SIZE)) - saved


def _made(database: Database, study: StoredStudy, number: int) -> bytes:
    return _as_parquet(_to_save(database, study, number))


def _as_parquet(frame: pl.DataFrame) -> bytes:
    content = io.BytesIO()
    frame.write_parquet(content, statistics=False)
    return content.getvalue()


def _to_save(database: Database, study: StoredStudy, number: int) -> pl.DataFrame:
    after = number * segments.SIZE
    return metadata.flattened(_decoded(database, study, after, after + segments.SIZE))


def _decoded(database: Database, study: StoredStudy, after: int, through: int) -> pl.DataFrame:
    frames, held, size = [], [], 0
    with database.read() as connection:
        for lines in event_log.read_lines(connection, study, after, through):
            held.append(lines)
            size += len(lines)
            if size > _CHARACTERS_AT_ONCE:
                frames.append(columns.decode(held))
                held, size = [], 0
    return pl.concat([*frames, columns.decode(held)])


def _saved(database: Database, study: StoredStudy, number: int, wanted: Sequence[str]) -> pl.DataFrame | None:
    with database.read() as connection:
        content = segments.read(connection, study, number, _format())
    try:
        return None if content is None else pl.read_parquet(content, columns=list(wanted))
    except (pl.exceptions.PolarsError, OSError):
        return None


def _save(database: Database, study: StoredStudy, number: int, content: bytes) -> bool:
    """A locked, full or read-only database still gives its reports."""
    try:
        with database.write() as connection:
            segments.save(connection, study, number, _format(), content)
    except (Unavailable, NotFound):
        return False
    return True

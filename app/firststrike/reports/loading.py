"""Reads the log as columns. Parsing JSON is the slow part, so each whole segment is parsed once and kept as Parquet."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import polars as pl

from firststrike.errors import NotFound, Unavailable
from firststrike.evaluation import columns
from firststrike.store import event_log, segments, studies
from firststrike.store.database import Database
from firststrike.store.studies import Study

_CHARACTERS_AT_ONCE = 4_000_000


@cache
def _format() -> str:
    """Changes with the code that decodes events, so that no release reads what another one worked out."""
    decoder = Path(columns.__file__)
    sources = [
        decoder,
        decoder.with_name("tree_columns.py"),
        *sorted(decoder.with_name("parseval").glob("*.py")),
    ]
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + pl.__version__.encode()).hexdigest()


def read(database: Database, study: Study, after: int) -> Iterator[pl.DataFrame]:
    """The decoded events past `after`, in order of arrival."""
    can_save = True
    while after < study.revision:
        number, within = divmod(after, segments.SIZE)
        end = (number + 1) * segments.SIZE
        if within or end > study.revision:
            yield _decoded(database, study, after, min(end, study.revision))
        elif (frame := _saved(database, study, number)) is not None:
            yield frame
        else:
            frame = _decoded(database, study, after, end)
            can_save = can_save and _save(database, study, number, frame)
            yield frame
        after = end


def prepare(database: Database, slug: str) -> Iterator[int]:
    """Saves the segments that are missing, one at each step. It stops quietly if the database is unavailable."""
    with suppress(Unavailable, NotFound):
        with database.read() as connection:
            study = studies.get(connection, slug)
            missing = set(range(study.revision // segments.SIZE)) - segments.numbers(
                connection, study, _format()
            )
        for number in sorted(missing):
            after = number * segments.SIZE
            if not _save(database, study, number, _decoded(database, study, after, after + segments.SIZE)):
                return
            yield number


def _decoded(database: Database, study: Study, after: int, through: int) -> pl.DataFrame:
    frames, held, size = [], [], 0
    with database.read() as connection:
        for lines in event_log.read_lines(connection, study, after, through):
            held.append(lines)
            size += len(lines)
            if size > _CHARACTERS_AT_ONCE:
                frames.append(columns.decode(held))
                held, size = [], 0
    return pl.concat([*frames, columns.decode(held)])


def _saved(database: Database, study: Study, number: int) -> pl.DataFrame | None:
    with database.read() as connection:
        content = segments.read(connection, study, number, _format())
    try:
        return None if content is None else pl.read_parquet(content)
    except (pl.exceptions.PolarsError, OSError):
        return None


def _save(database: Database, study: Study, number: int, frame: pl.DataFrame) -> bool:
    """A locked, full or read-only database still gives its reports."""
    content = io.BytesIO()
    frame.write_parquet(content, statistics=False)
    try:
        with database.write() as connection:
            segments.save(connection, study, number, _format(), content.getvalue())
    except (Unavailable, NotFound):
        return False
    return True

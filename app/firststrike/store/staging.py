"""A throwaway SQLite file in which an import's checked events wait, so that memory stays flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from firststrike.errors import Unavailable
from firststrike.model.events.batch import Batch
from firststrike.model.events.check import Event

_FIELDS = ", ".join(Event._fields)
# Random ids touch pages all over their index, which the cache holds for over half a million events.
_SCHEMA = f"""
    PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA page_size=16384; PRAGMA cache_size=-32000;
    CREATE TABLE staged ({_FIELDS}, warnings, UNIQUE (id));
    CREATE TABLE seen (digest PRIMARY KEY, count) WITHOUT ROWID;
"""


class Staging:
    """The events that an import has checked, but not yet stored."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(_SCHEMA)

    def start_file(self) -> None:
        """Equal rows are counted within each file."""
        self._connection.execute("DELETE FROM seen")

    def count(self, digests: Sequence[str]) -> list[int]:
        """For each digest, how often it has come in this file, itself included."""
        query = f"SELECT digest, count FROM seen WHERE digest IN ({_marks(len(digests))})"
        seen = Counter(dict(self._connection.execute(query, digests)))
        counts = []
        for digest in digests:
            seen[digest] += 1
            counts.append(seen[digest])
        self._connection.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?)", seen.items())
        return counts

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        """The staged events among these ids."""
        query = f"SELECT {_FIELDS} FROM staged WHERE id IN ({_marks(len(ids))})"
        return {row[0]: Event._make(row) for row in self._connection.execute(query, list(ids))}

    def add(self, batch: Batch, indexes: Sequence[int]) -> None:
        """Sets these events of the batch aside, with their warnings."""
        values: list[object] = []
        for index in indexes:
            values += batch.events[index]
            values.append(pickle.dumps(batch.warnings[index]) if index in batch.warnings else 0)
        if indexes:
            rows = ",".join([f"({_marks(len(Event._fields) + 1)})"] * len(indexes))
            self._connection.execute(f"INSERT INTO staged VALUES {rows}", values)

    def batches(self, *, most_events: int, most_characters: int) -> Iterator[Batch]:
        """All of them, in order. A batch ends when it reaches either limit."""
        batch, size = Batch([]), 0
        for *fields, warnings in self._connection.execute("SELECT * FROM staged ORDER BY rowid"):
            if warnings:
                batch.warnings[len(batch.events)] = pickle.loads(warnings)
            event = batch.events[len(batch.events)] = Event._make(fields)
            size += len(event.body)
            if len(batch.events) == most_events or size >= most_characters:
                yield batch
                batch, size = Batch([]), 0
        if batch.events:
            yield batch


def _marks(count: int) -> str:
    return ",".join("?" * count)


@contextmanager
def open_staging() -> Iterator[Staging]:
    """The file is gone when the block ends."""
    # An empty name makes a private temporary file, which is deleted however the process ends.
    with closing(sqlite3.connect("")) as connection:
        try:
            yield Staging(connection)
        except sqlite3.OperationalError as error:
            message = f"The temporary file for this import failed: {error}. TMPDIR says where it goes."
            raise Unavailable("no_scratch_space", message) from None

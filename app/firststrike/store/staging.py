"""A throwaway SQLite file in which an import's checked events wait, so that memory stays flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from firststrike.errors import Unavailable
from firststrike.model.events.batch import Batch
from firststrike.model.events.check import Event
from firststrike.model.events.problems import Problem

# A row for each event would be slower, and a larger lot slower to find one event in.
_EVENTS_IN_A_LOT = 50
# Random ids touch pages all over their index, which the cache holds for over half a million events.
_SCHEMA = """
    PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA page_size=16384; PRAGMA cache_size=-32000;
    CREATE TABLE lots (number INTEGER PRIMARY KEY, events);
    CREATE TABLE ids (id PRIMARY KEY, lot) WITHOUT ROWID;
    CREATE TABLE seen (digest PRIMARY KEY, count) WITHOUT ROWID;
    BEGIN;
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
        holding = f"WHERE number IN (SELECT lot FROM ids WHERE id IN ({_marks(len(ids))}))"
        return {event.id: event for event, _ in self._read(holding, list(ids)) if event.id in ids}

    def add(self, batch: Batch, indexes: Sequence[int]) -> None:
        """Sets these events of the batch aside, with their warnings."""
        for start in range(0, len(indexes), _EVENTS_IN_A_LOT):
            some = indexes[start : start + _EVENTS_IN_A_LOT]
            lot = pickle.dumps([(batch.warnings.get(index), *batch.events[index]) for index in some])
            number = self._connection.execute("INSERT INTO lots (events) VALUES (?)", [lot]).lastrowid
            ids = [batch.events[index].id for index in some]
            rows = ",".join(["(?)"] * len(ids))
            self._connection.execute(
                f"INSERT INTO ids SELECT column1, ? FROM (VALUES {rows})", [number, *ids]
            )

    def batches(self, *, most_events: int, most_characters: int) -> Iterator[Batch]:
        """All of them, in order. A batch ends when it reaches either limit."""
        batch, size = Batch([]), 0
        for event, warnings in self._read("ORDER BY number"):
            if warnings:
                batch.warnings[len(batch.events)] = warnings
            batch.events[len(batch.events)] = event
            size += len(event.body)
            if len(batch.events) == most_events or size >= most_characters:
                yield batch
                batch, size = Batch([]), 0
        if batch.events:
            yield batch

    def _read(self, which: str, values: Sequence[str] = ()) -> Iterator[tuple[Event, list[Problem] | None]]:
        for (lot,) in self._connection.execute(f"SELECT events FROM lots {which}", values):
            for row in pickle.loads(lot):
                yield Event._make(row[1:]), row[0]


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

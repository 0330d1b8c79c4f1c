"""A throwaway SQLite file in which an import's checked events wait, so that memory stays flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from pyroaring import BitMap

from firststrike.errors import Unavailable
from firststrike.model.events.check import Event
from firststrike.model.events.problems import Problem

# A row for each event would be slower, and a larger lot slower to find one event in.
_EVENTS_IN_A_LOT = 50
# Random ids touch pages all over their index, which the cache holds for over half a million events.
_SCHEMA = """
    PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA page_size=16384; PRAGMA cache_size=-32000;
    CREATE TABLE lots (first INTEGER PRIMARY KEY, events);
    CREATE TABLE ids (id PRIMARY KEY, place) WITHOUT ROWID;
    CREATE TABLE seen (digest PRIMARY KEY, count) WITHOUT ROWID;
    BEGIN;
"""


# An event, its warnings, and how many of its file's rows or lines it took.
Staged = tuple[Event, list[Problem] | None, int]


class Staging:
    """The events that an import has checked, but not yet stored. Each has a place, counted on from `after`."""

    def __init__(self, connection: sqlite3.Connection, after: int) -> None:
        self._connection, self._next = connection, after + 1
        connection.executescript(_SCHEMA)

    def start_file(self) -> None:
        """`count` and `find` go by one file."""
        self._connection.execute("DELETE FROM seen")
        self._connection.execute("DELETE FROM ids")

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
        places = self._connection.execute(
            f"SELECT place FROM ids WHERE id IN ({_marks(len(ids))})", list(ids)
        )
        return {event.id: event for _, event in self.events(BitMap(place for (place,) in places))}

    def add(self, staged: Sequence[Staged]) -> BitMap:
        """Sets them aside, and returns their places."""
        first = self._next
        for start in range(0, len(staged), _EVENTS_IN_A_LOT):
            some = staged[start : start + _EVENTS_IN_A_LOT]
            lot = pickle.dumps([(warnings, size, *event) for event, warnings, size in some])
            self._connection.execute("INSERT INTO lots VALUES (?, ?)", [self._next, lot])
            rows = ",".join(f"(?, {offset})" for offset in range(len(some)))
            self._connection.execute(
                f"INSERT INTO ids SELECT column1, column2 + ? FROM (VALUES {rows})",
                [self._next, *(event.id for event, _, _ in some)],
            )
            self._next += len(some)
        return BitMap(range(first, self._next))

    def read(self, places: BitMap) -> Iterator[tuple[int, Staged]]:
        """In order, each with its place."""
        first, lot = 0, list[tuple[Any, ...]]()
        for place in places:
            if place >= first + len(lot):
                query = "SELECT first, events FROM lots WHERE first <= ? ORDER BY first DESC LIMIT 1"
                first, pickled = self._connection.execute(query, [place]).fetchone()
                lot = pickle.loads(pickled)
            row = lot[place - first]
            yield place, (Event._make(row[2:]), row[0], row[1])

    def events(self, places: BitMap) -> Iterator[tuple[int, Event]]:
        """As `read`, but only the events."""
        return ((place, event) for place, (event, _, _) in self.read(places))


def _marks(count: int) -> str:
    return ",".join("?" * count)


@contextmanager
def open_staging(*, after: int) -> Iterator[Staging]:
    """The file is gone when the block ends."""
    # An empty name makes a private temporary file, which is deleted however the process ends.
    with closing(sqlite3.connect("")) as connection:
        try:
            yield Staging(connection, after)
        except sqlite3.OperationalError as error:
            message = f"The temporary file for this import failed: {error}. TMPDIR says where it goes."
            raise Unavailable("no_scratch_space", message) from None

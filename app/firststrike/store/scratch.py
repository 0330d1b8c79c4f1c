"""A throwaway SQLite file that holds an import's working state, so that memory stays flat."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from firststrike.errors import Unavailable
from firststrike.events.check import Event
from firststrike.events.problems import Problem

Staged = tuple[Event, list[Problem] | None]
_EVENT = ", ".join(Event._fields)


class Scratch:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(
            f"""
            PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-32000;
            CREATE TABLE staged ({_EVENT}, warnings);
            CREATE UNIQUE INDEX staged_by_id ON staged (id);
            CREATE TABLE seen (digest PRIMARY KEY, count) WITHOUT ROWID;
            """
        )

    def start_file(self) -> None:
        self._connection.execute("DELETE FROM seen")

    def occurrences(self, digests: Sequence[str]) -> list[int]:
        """For each digest, how often it came before in this file."""
        query = f"SELECT digest, count FROM seen WHERE digest IN ({_marks(len(digests))})"
        counts = Counter(dict(self._connection.execute(query, digests)))
        before = []
        for digest in digests:
            before.append(counts[digest])
            counts[digest] += 1
        self._connection.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?)", counts.items())
        return before

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        rows = self._connection.execute(
            f"SELECT {_EVENT} FROM staged WHERE id IN ({_marks(len(ids))})", [*ids]
        )
        return {row[0]: Event(*row) for row in rows}

    def stage(self, events: Sequence[Staged]) -> None:
        self._connection.executemany(
            f"INSERT INTO staged VALUES ({_marks(len(Event._fields) + 1)})",
            [(*event, json.dumps(warnings) if warnings else None) for event, warnings in events],
        )

    def staged(self, size: int) -> Iterator[list[Staged]]:
        cursor = self._connection.execute("SELECT * FROM staged ORDER BY rowid")
        while rows := cursor.fetchmany(size):
            yield [
                (Event(*row[:-1]), row[-1] and [Problem(*item) for item in json.loads(row[-1])])
                for row in rows
            ]


def _marks(count: int) -> str:
    return ",".join("?" * count)


@contextmanager
def _temporary_file() -> Iterator[sqlite3.Connection]:
    # An empty name makes a private temporary file, which is gone however the process ends.
    with closing(sqlite3.connect("")) as connection:
        try:
            yield connection
        except sqlite3.OperationalError as error:
            message = f"The temporary file for this import failed: {error}. TMPDIR says where it goes."
            raise Unavailable("no_scratch_space", message) from None


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    with _temporary_file() as connection:
        yield Scratch(connection)


class Sorter:
    """Sorts rows of five values by their first two, on disk."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE rows (first, second, third, fourth, fifth)")

    def add(self, rows: Iterable[tuple[Any, ...]]) -> None:
        self._connection.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", rows)

    def sorted(self) -> Iterator[tuple[Any, ...]]:
        return self._connection.execute("SELECT * FROM rows ORDER BY first, second")


@contextmanager
def open_sorter() -> Iterator[Sorter]:
    with _temporary_file() as connection:
        yield Sorter(connection)

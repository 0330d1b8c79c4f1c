"""A throwaway SQLite file that holds an import's working state, so that memory stays flat."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager

from firststrike.errors import Unavailable
from firststrike.events.batch import Staged, count_earlier
from firststrike.events.check import Event

# A row for each event would be slow to write and read. A large pack would be slow to search for one repeat.
_EVENTS_PER_PACK = 25


class Scratch:
    """The events that an import has checked but not yet stored. They are in packs, found by their ids' hashes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.executescript(
            """
            PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-32000;
            CREATE TABLE packs (number INTEGER PRIMARY KEY, content);
            CREATE TABLE places (hash, pack, PRIMARY KEY (hash, pack)) WITHOUT ROWID;
            CREATE TABLE seen (digest PRIMARY KEY, count) WITHOUT ROWID;
            """
        )

    def start_file(self) -> None:
        """Equal rows are counted within each file."""
        self._connection.execute("DELETE FROM seen")

    def count_earlier(self, digests: Sequence[str]) -> list[int]:
        """For each digest, how often it came before in this file."""
        query = f"SELECT digest, count FROM seen WHERE digest IN ({_marks(len(digests))})"
        seen = Counter(dict(self._connection.execute(query, digests)))
        earlier = count_earlier(digests, seen)
        self._connection.executemany("INSERT OR REPLACE INTO seen VALUES (?, ?)", seen.items())
        return earlier

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        """The staged events among these ids."""
        holding = f"SELECT pack FROM places WHERE hash IN ({_marks(len(ids))})"
        near = self._unpacked(f"SELECT content FROM packs WHERE number IN ({holding})", [*map(hash, ids)])
        return {event.id: event for event, _ in near if event.id in ids}

    def stage(self, events: Sequence[Staged]) -> None:
        """Sets events aside, with their warnings."""
        places: list[object] = []
        for start in range(0, len(events), _EVENTS_PER_PACK):
            pack = events[start : start + _EVENTS_PER_PACK]
            content = pickle.dumps([(tuple(event), warnings) for event, warnings in pack])
            number = self._connection.execute("INSERT INTO packs (content) VALUES (?)", [content]).lastrowid
            for event, _ in pack:
                places += hash(event.id), number
        if events:
            rows = ",".join(["(?,?)"] * len(events))
            self._connection.execute(f"INSERT OR IGNORE INTO places VALUES {rows}", places)

    def staged(self, *, most_events: int, most_characters: int) -> Iterator[list[Staged]]:
        """All of them, in order. A list ends when it reaches either limit."""
        some: list[Staged] = []
        size = 0
        for staged in self._unpacked("SELECT content FROM packs ORDER BY number"):
            some.append(staged)
            size += len(staged[0].body)
            if len(some) == most_events or size >= most_characters:
                yield some
                some, size = [], 0
        if some:
            yield some

    def _unpacked(self, query: str, parameters: Sequence[int] = ()) -> Iterator[Staged]:
        for (content,) in self._connection.execute(query, parameters):
            yield from [(Event._make(row), warnings) for row, warnings in pickle.loads(content)]


def _marks(count: int) -> str:
    return ",".join("?" * count)


@contextmanager
def open_scratch() -> Iterator[Scratch]:
    """The file is gone when the block ends."""
    # An empty name makes a private temporary file, which is deleted however the process ends.
    with closing(sqlite3.connect("")) as connection:
        try:
            yield Scratch(connection)
        except sqlite3.OperationalError as error:
            message = f"The temporary file for this import failed: {error}. TMPDIR says where it goes."
            raise Unavailable("no_scratch_space", message) from None

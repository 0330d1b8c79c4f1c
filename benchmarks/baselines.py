"""The least that a program could do instead: the plain loop, and the plain query. `floor.py` is the third."""

import json
import random
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from benchmarks.workload import PARTICIPANTS

_QUERY = (
    "SELECT participant, condition, count(*), sum(accepted), avg(latency_ms) FROM interactions GROUP BY 1, 2"
)


def plain_loop(lines: Path) -> float:
    """The seconds to decode each line and insert it under its id, in one transaction on a new SQLite file."""
    file = lines.with_suffix(".db")
    started = time.perf_counter()
    with closing(sqlite3.connect(file)) as connection, lines.open() as stream:
        connection.execute("CREATE TABLE events (id TEXT PRIMARY KEY, body TEXT)")
        for line in stream:
            connection.execute("INSERT INTO events VALUES (?, ?)", (json.loads(line)["id"], line))
        connection.commit()
    seconds = time.perf_counter() - started
    file.unlink()
    return seconds


class PlainQuery:
    """One SQLite GROUP BY participant and condition, with three aggregates, over this many rows."""

    def __init__(self, rows: int, folder: Path) -> None:
        self._file = folder / f"plain-{rows}.db"
        if self._file.exists():
            return
        rng = random.Random(1)
        made = (
            (
                f"p{rng.randrange(PARTICIPANTS)}",
                "ab"[n % 2],
                "what do the specks look like",
                n % 3 > 0,
                n % 900.5,
            )
            for n in range(rows)
        )
        with closing(sqlite3.connect(self._file)) as connection:
            connection.execute(
                "CREATE TABLE interactions (participant, condition, text, accepted, latency_ms)"
            )
            connection.executemany("INSERT INTO interactions VALUES (?, ?, ?, ?, ?)", made)
            connection.commit()

    def __call__(self) -> float:
        """Its seconds."""
        with closing(sqlite3.connect(self._file)) as connection:
            started = time.perf_counter()
            connection.execute(_QUERY).fetchall()
            return time.perf_counter() - started

"""The append-only log of a study's events. `seq` is an event's place in order of arrival.

Statements here move many rows in one step: SQLite's driver gives up Python's lock at every row, and a busy
process is slow to hand it back.

They name the study through a subquery. Shown an id that its statistics don't know yet, PostgreSQL expects no rows,
and scans the whole study instead of using an index.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from pyroaring import BitMap

from firststrike.model.events.check import Event
from firststrike.store import tables
from firststrike.store.database import in_parts
from firststrike.store.rows import annotations, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import events, of_the_study, segments

# Segment n of `loading.py` begins after seq n × this. Changing it needs a migration that empties their table.
SEGMENT_SIZE = 20_000
_FIELDS = ", ".join(Event._fields)
_ROWS_PER_STATEMENT = 2_000
# Neither database makes a string of more than 1 GB.
_BODIES_PER_READ = 250
_ADVANCE = tables.studies.update().filter_by(id=sa.bindparam("study"))


def _marks(connection: sa.Connection, count: int) -> str:
    return ",".join(["?" if connection.dialect.name == "sqlite" else "%s"] * count)


def find(connection: sa.Connection, study: StoredStudy, ids: Collection[str]) -> dict[str, Event]:
    """The stored events among these ids."""
    return {row.id: Event(*row) for row in _rows(connection, study, _FIELDS, "id", ids)}


def beginning_with(connection: sa.Connection, study: StoredStudy, starts: Collection[str]) -> Iterator[Event]:
    """The events whose ids begin with one of these texts, and go on in hexadecimal digits and hyphens."""
    listed = sa.select(*(events.c[name] for name in Event._fields)).where(_OF_THE_STUDY)
    statement = listed.where(events.c.id.between(sa.bindparam("first"), sa.bindparam("last")))
    for start in starts:
        rows = connection.execute(statement, {"study": study.id, "first": start, "last": f"{start}z"})
        yield from (Event(*row) for row in rows if row.id.startswith(start))


def seqs_of(connection: sa.Connection, study: StoredStudy, ids: Collection[str]) -> dict[str, int]:
    """The `seq` of each of these ids that is stored."""
    return {row.id: row.seq for row in _rows(connection, study, "id, seq", "id", ids)}


def at(connection: sa.Connection, study: StoredStudy, seqs: Collection[int]) -> list[tuple[int, Event]]:
    """The stored events among these in order, each with its `seq`."""
    rows = _rows(connection, study, f"seq, {_FIELDS}", "seq", seqs)
    return sorted((row[0], Event._make(row[1:])) for row in rows)


def _rows(
    connection: sa.Connection, study: StoredStudy, columns: str, key: str, values: Collection[Any]
) -> Iterator[Any]:
    for some in in_parts(values):
        marks = _marks(connection, len(some))
        query = f"SELECT {columns} FROM events WHERE study_id = (SELECT {study.id:d}) AND {key} IN ({marks})"
        yield from connection.exec_driver_sql(query, tuple(some)).all()


def delete(connection: sa.Connection, locked: StoredStudy, seqs: BitMap) -> int:
    """Returns how many went. Every process then finds that what it has cached of the log is stale."""
    count = annotations.remove_among(connection, locked, events.c.seq, seqs)
    holding = {(seq - 1) // SEGMENT_SIZE for seq in seqs}
    annotations.remove_among(connection, locked, segments.c.number, holding)
    now = tables.studies.c
    studies.update(connection, locked, erasures=now.erasures + 1, erased_events=now.erased_events + count)
    return count


def _insert_rows(connection: sa.Connection, study: int, after: int, new: Sequence[Event]) -> None:
    row = f"({study:d},{_marks(connection, 1 + len(Event._fields))})"
    values: list[object] = []
    for seq, event in enumerate(new, after + 1):
        values += seq, *event
    statement = f"INSERT INTO events (study_id, seq, {_FIELDS}) VALUES {','.join([row] * len(new))}"
    connection.exec_driver_sql(statement, tuple(values))


def _insert_columns(connection: sa.Connection, study: int, after: int, new: Sequence[Event]) -> None:
    """An array for each field, since psycopg is slow to parse a statement with thousands of parameters."""
    arrays = ", ".join(["%b::text[]"] * len(Event._fields))
    statement = (
        f"INSERT INTO events (study_id, seq, {_FIELDS}) SELECT %s, %s + place, {_FIELDS} "
        f"FROM unnest({arrays}) WITH ORDINALITY AS new ({_FIELDS}, place)"
    )
    connection.exec_driver_sql(statement, (study, after, *map(list, zip(*new, strict=True))))


def append(connection: sa.Connection, locked: StoredStudy, new: Sequence[Event], arrival: str) -> None:
    """`locked` must come from `studies.lock` in this transaction."""
    if not new:
        return
    insert = _insert_rows if connection.dialect.name == "sqlite" else _insert_columns
    for start in range(0, len(new), _ROWS_PER_STATEMENT):
        insert(connection, locked.id, locked.revision + start, new[start : start + _ROWS_PER_STATEMENT])
    connection.execute(
        _ADVANCE, {"study": locked.id, "revision": locked.revision + len(new), "last_arrival": arrival}
    )


_OF_THE_STUDY = of_the_study(events)
_LINE = '{"seq":' + sa.cast(events.c.seq, sa.Text) + "," + sa.func.substr(events.c.body, 2, type_=sa.Text)
_RANGE = sa.select(sa.func.aggregate_strings(_LINE, "\n")).where(
    _OF_THE_STUDY, events.c.seq.between(sa.bindparam("first"), sa.bindparam("last"))
)


def read_lines(connection: sa.Connection, study: StoredStudy, after: int, through: int) -> Iterator[str]:
    """Pieces of JSON Lines: the events with their `seq` added, in any order within a piece."""
    for start in range(after, through, _BODIES_PER_READ):
        span = {"study": study.id, "first": start + 1, "last": min(start + _BODIES_PER_READ, through)}
        if lines := connection.scalar(_RANGE, span):
            yield lines


def read_bodies(connection: sa.Connection, study: StoredStudy, seqs: Sequence[int]) -> dict[int, str]:
    """The JSON of the stored events among these, by `seq`."""
    bodies: dict[int, str] = {}
    joined = "group_concat" if connection.dialect.name == "sqlite" else "string_agg"
    # Both lists are in the order in which the rows were read.
    columns = f"{joined}(CAST(seq AS text), ','), {joined}(body, '\n')"
    for start in range(0, len(seqs), _BODIES_PER_READ):
        ((numbers, lines),) = _rows(connection, study, columns, "seq", seqs[start : start + _BODIES_PER_READ])
        if numbers:
            bodies.update(zip(map(int, numbers.split(",")), lines.split("\n"), strict=True))
    return bodies

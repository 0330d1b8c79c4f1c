"""The append-only log of a study's events. `seq` is an event's place in order of arrival.

Statements here move many rows in one step: SQLite's driver gives up Python's lock at every row, and a busy
process is slow to hand it back.
"""

from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from firststrike.events.check import Event
from firststrike.store.studies import Study
from firststrike.store.tables import events, studies

_FIELDS = ", ".join(Event._fields)
_ROWS_PER_STATEMENT = 2_000
# Neither database makes a string of more than 1 GB.
_BODIES_PER_READ = 250
_ADVANCE = studies.update().where(studies.c.id == sa.bindparam("study"))


def _marks(connection: sa.Connection, count: int) -> str:
    return ",".join(["?" if connection.dialect.name == "sqlite" else "%s"] * count)


def find(connection: sa.Connection, study: Study, ids: Collection[str]) -> dict[str, Event]:
    wanted = tuple(ids)
    found = {}
    for start in range(0, len(wanted), _ROWS_PER_STATEMENT):
        some = wanted[start : start + _ROWS_PER_STATEMENT]
        query = f"SELECT {_FIELDS} FROM events WHERE study_id = {study.id:d} AND id IN ({_marks(connection, len(some))})"
        for row in connection.exec_driver_sql(query, some):
            found[row.id] = Event(*row)
    return found


def append(connection: sa.Connection, locked: Study, new: Sequence[Event], arrival: str) -> None:
    """`locked` must come from `studies.lock` in this transaction."""
    if not new:
        return
    row = f"({locked.id:d},{_marks(connection, 1 + len(Event._fields))})"
    for start in range(0, len(new), _ROWS_PER_STATEMENT):
        some = new[start : start + _ROWS_PER_STATEMENT]
        values: list[object] = []
        for seq, event in enumerate(some, locked.revision + start + 1):
            values += seq, *event
        statement = f"INSERT INTO events (study_id, seq, {_FIELDS}) VALUES {','.join([row] * len(some))}"
        connection.exec_driver_sql(statement, tuple(values))
    connection.execute(
        _ADVANCE, {"study": locked.id, "revision": locked.revision + len(new), "last_arrival": arrival}
    )


def _joined(which: sa.ColumnElement[bool]) -> sa.Select[str]:
    line = '{"seq":' + sa.cast(events.c.seq, sa.Text) + "," + sa.func.substr(events.c.body, 2, type_=sa.Text)
    lines = sa.func.aggregate_strings(line, "\n")
    return sa.select(lines).where(events.c.study_id == sa.bindparam("study"), which)


_RANGE = _joined(events.c.seq.between(sa.bindparam("first"), sa.bindparam("last")))
_CHOSEN = _joined(events.c.seq.in_(sa.bindparam("seqs", expanding=True)))


def read_lines(connection: sa.Connection, study: Study, after: int, through: int) -> Iterator[str]:
    """Pieces of JSON Lines: the events with their `seq` added, in any order within a piece."""
    for start in range(after, through, _BODIES_PER_READ):
        span = {"study": study.id, "first": start + 1, "last": min(start + _BODIES_PER_READ, through)}
        if lines := connection.scalar(_RANGE, span):
            yield lines


def read_bodies(connection: sa.Connection, study: Study, seqs: Sequence[int]) -> dict[int, str]:
    found = {}
    for start in range(0, len(seqs), _BODIES_PER_READ):
        lines = connection.scalar(
            _CHOSEN, {"study": study.id, "seqs": seqs[start : start + _BODIES_PER_READ]}
        )
        for line in lines.split("\n") if lines else ():
            seq, _, rest = line.removeprefix('{"seq":').partition(",")
            found[int(seq)] = "{" + rest
    return found

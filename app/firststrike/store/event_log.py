"""The append-only log of a study's events. `seq` is an event's place in order of arrival."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from firststrike.events.check import Event
from firststrike.store.studies import Study
from firststrike.store.tables import events, studies

_EVENT_COLUMNS = [events.c[name] for name in Event._fields]
_IDS_PER_QUERY = 10_000


def find(connection: sa.Connection, study: Study, ids: Collection[str]) -> dict[str, Event]:
    wanted = list(ids)
    found = {}
    for start in range(0, len(wanted), _IDS_PER_QUERY):
        among = events.c.id.in_(wanted[start : start + _IDS_PER_QUERY])
        for row in connection.execute(sa.select(*_EVENT_COLUMNS).where(events.c.study_id == study.id, among)):
            found[row.id] = Event(*row)
    return found


def append(connection: sa.Connection, locked: Study, new: Sequence[Event], arrival: str) -> None:
    """`locked` must come from `studies.lock` in this transaction."""
    if not new:
        return
    rows = [
        {"study_id": locked.id, "seq": seq, **event._asdict()}
        for seq, event in enumerate(new, locked.revision + 1)
    ]
    connection.execute(events.insert(), rows)
    connection.execute(
        studies.update()
        .where(studies.c.id == locked.id)
        .values(revision=locked.revision + len(new), last_arrival=arrival)
    )


def read_range(
    connection: sa.Connection, study: Study, after: int, through: int
) -> Sequence[sa.Row[int, str]]:
    statement = (
        sa.select(events.c.seq, events.c.body)
        .where(events.c.study_id == study.id, events.c.seq > after, events.c.seq <= through)
        .order_by(events.c.seq)
    )
    return connection.execute(statement).all()


def read_bodies(connection: sa.Connection, study: Study, seqs: Collection[int]) -> dict[int, str]:
    statement = sa.select(events.c.seq, events.c.body).where(
        events.c.study_id == study.id, events.c.seq.in_(seqs)
    )
    return dict(connection.execute(statement).all())

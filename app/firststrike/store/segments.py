"""Copies of whole stretches of the log in a form that loads quickly. Segment n begins after seq n × `SIZE`."""

import sqlalchemy as sa

from firststrike.store import studies
from firststrike.store.studies import Study
from firststrike.store.tables import events, segments

# Erasure finds segments by this, so changing it needs a migration that empties their table.
SIZE = 20_000


def numbers(connection: sa.Connection, study: Study, form: str) -> set[int]:
    return set(connection.scalars(sa.select(segments.c.number).filter_by(study_id=study.id, format=form)))


def read(connection: sa.Connection, study: Study, number: int, form: str) -> bytes | None:
    statement = sa.select(segments.c.content).filter_by(study_id=study.id, number=number, format=form)
    content: bytes | None = connection.scalar(statement)
    return content


def save(connection: sa.Connection, study: Study, number: int, form: str, content: bytes) -> None:
    """`study` is as it was before the events were read: after an erasure they must not be kept."""
    if studies.lock(connection, study).erasures == study.erasures:
        place = {"study_id": study.id, "number": number}
        connection.execute(segments.delete().filter_by(**place))
        connection.execute(segments.insert(), place | {"format": form, "content": content})


def delete_holding(connection: sa.Connection, locked: Study, which: sa.ColumnElement[bool]) -> None:
    holding = sa.select((events.c.seq - 1) // SIZE).where(events.c.study_id == locked.id, which)
    connection.execute(segments.delete().filter_by(study_id=locked.id).where(segments.c.number.in_(holding)))

"""Copies of whole stretches of the log in a form that loads quickly. Segment n begins after seq n × `SIZE`."""

from collections.abc import Iterable

import sqlalchemy as sa

from firststrike.store.rows import studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import segments

# Erasure finds segments by this, so changing it needs a migration that empties their table.
SIZE = 20_000


def numbers(connection: sa.Connection, study: StoredStudy, form: str) -> set[int]:
    """Those that are saved in this format."""
    return set(connection.scalars(sa.select(segments.c.number).filter_by(study_id=study.id, format=form)))


def read(connection: sa.Connection, study: StoredStudy, number: int, form: str) -> bytes | None:
    """None unless it is saved in this format."""
    statement = sa.select(segments.c.content).filter_by(study_id=study.id, number=number, format=form)
    content: bytes | None = connection.scalar(statement)
    return content


def save(connection: sa.Connection, study: StoredStudy, number: int, form: str, content: bytes) -> None:
    """`study` is as it was before the events were read: after an erasure they must not be kept."""
    if studies.lock(connection, study).erasures == study.erasures:
        place = {"study_id": study.id, "number": number}
        connection.execute(segments.delete().filter_by(**place))
        connection.execute(segments.insert(), place | {"format": form, "content": content})


def delete_holding(connection: sa.Connection, locked: StoredStudy, seqs: Iterable[int]) -> None:
    """Deletes the segments that hold any of these events."""
    holding = {(seq - 1) // SIZE for seq in seqs}
    connection.execute(segments.delete().filter_by(study_id=locked.id).where(segments.c.number.in_(holding)))

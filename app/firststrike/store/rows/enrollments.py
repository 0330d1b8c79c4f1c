"""Who is enrolled in a study, and in what."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from firststrike.model.annotations import Assigned, Enrollment
from firststrike.store.database import in_parts
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import enrollments, owned_by

_COLUMNS = [field.name for field in fields(Enrollment)]


def _enrollment(row: sa.Row[Any]) -> Enrollment:
    return Enrollment(**dict(zip(_COLUMNS, row, strict=True), steps=_steps(row.steps)))


@lru_cache(maxsize=256)
def _steps(stored: str) -> Any:
    """Many people share each plan."""
    return tuple(
        Assigned(condition=step["condition"], tasks=tuple(step["tasks"])) for step in json.loads(stored)
    )


def every(connection: sa.Connection, study: StoredStudy) -> list[Enrollment]:
    """In the order in which they came."""
    return list(map(_enrollment, annotations.rows(connection, study, enrollments, _COLUMNS)))


def find(connection: sa.Connection, study: StoredStudy, participant: str) -> Enrollment | None:
    """None unless they are enrolled."""
    theirs = sa.select(*enrollments.c[*_COLUMNS]).filter_by(study_id=study.id, participant=participant)
    row = connection.execute(theirs).one_or_none()
    return None if row is None else _enrollment(row)


def add(connection: sa.Connection, locked: StoredStudy, new: Iterable[Enrollment]) -> None:
    """None of them may be enrolled already."""
    rows = (row | {"steps": json.dumps(row["steps"], ensure_ascii=False)} for row in map(asdict, new))
    annotations.add(connection, locked, enrollments, rows)


def update(connection: sa.Connection, locked: StoredStudy, participant: str, **times: str) -> None:
    """Sets when they were `seen`, or `finished`."""
    annotations.touch(connection, locked)
    connection.execute(
        enrollments.update().filter_by(study_id=locked.id, participant=participant).values(times)
    )


def note_events(connection: sa.Connection, locked: StoredStudy, of: Collection[str], arrival: str) -> None:
    """These participants were just heard from. An event's own time won't do, since their clock may be wrong."""
    heard_from = enrollments.update().where(owned_by(enrollments, locked.id)).values(seen=arrival)
    for names in in_parts(of):
        connection.execute(heard_from.where(enrollments.c.participant.in_(names)))

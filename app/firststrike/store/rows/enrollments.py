"""Who is enrolled in a study, and in what."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, fields
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from firststrike.model.annotations import Assigned, Enrollment
from firststrike.store.database import in_parts
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import enrollments, of_the_study

_COLUMNS = [field.name for field in fields(Enrollment)]
# Every request of a participant runs these, and building a statement takes longer than running it.
_OF_THE_STUDY = of_the_study(enrollments)
_FIND = sa.select(*enrollments.c[*_COLUMNS]).where(_OF_THE_STUDY).filter_by(participant=sa.bindparam("name"))
_HEARD_FROM = enrollments.update().where(_OF_THE_STUDY, enrollments.c.participant.in_(sa.bindparam("names")))


def _enrollment(row: Sequence[Any]) -> Enrollment:
    stored = dict(zip(_COLUMNS, row, strict=False))
    stored.update(steps=_steps(stored["steps"]), questionnaires=tuple(json.loads(stored["questionnaires"])))
    return Enrollment(**stored)


@lru_cache(maxsize=256)
def _steps(stored: str) -> Any:
    """Many people share each plan."""
    return tuple(
        Assigned(condition=step["condition"], tasks=tuple(step["tasks"])) for step in json.loads(stored)
    )


def every(connection: sa.Connection, study: StoredStudy) -> list[Enrollment]:
    """In the order in which they came."""
    return list(map(_enrollment, annotations.rows(connection, study, enrollments, _COLUMNS)))


def by_plan(connection: sa.Connection, study: StoredStudy) -> list[tuple[Enrollment, int]]:
    """For each plan that was given out, one who has it, and how many do."""
    plans = sa.select(sa.func.min(enrollments.c.id).label("first"), sa.func.count().label("people"))
    counted = (
        plans.filter_by(study_id=study.id).group_by(enrollments.c.steps, enrollments.c.rotation).subquery()
    )
    firsts = sa.select(*enrollments.c[*_COLUMNS], counted.c.people).join(
        counted, counted.c.first == enrollments.c.id
    )
    return [(_enrollment(row), row.people) for row in connection.execute(firsts)]


def in_doubt(
    connection: sa.Connection, study: StoredStudy, *, seen_before: str, named: Collection[str]
) -> list[Enrollment]:
    """All who may have lost their place: those named, and the unfinished who are silent or were freed."""
    column, theirs = enrollments.c, sa.select(*enrollments.c[*_COLUMNS]).filter_by(study_id=study.id)
    tests: list[sa.ColumnElement[bool]] = [
        column.finished.is_(None) & ((column.seen < seen_before) | column.freed.is_not(None))
    ]
    tests += map(column.participant.in_, in_parts(named))
    rows = {row.participant: row for test in tests for row in connection.execute(theirs.where(test))}
    return list(map(_enrollment, rows.values()))


def find(connection: sa.Connection, study: StoredStudy, participant: str) -> Enrollment | None:
    """None unless they are enrolled."""
    row = connection.execute(_FIND, {"study": study.id, "name": participant}).one_or_none()
    return None if row is None else _enrollment(row)


def add(connection: sa.Connection, locked: StoredStudy, new: Iterable[Enrollment]) -> None:
    """None of them may be enrolled already."""
    rows = (
        row | {name: json.dumps(row[name], ensure_ascii=False) for name in ("steps", "questionnaires")}
        for row in map(asdict, new)
    )
    annotations.add(connection, locked, enrollments, rows)


def update(connection: sa.Connection, locked: StoredStudy, participant: str, **times: str) -> None:
    """Sets when they were `seen`, `finished` or `freed`."""
    annotations.touch(connection, locked)
    connection.execute(
        enrollments.update().filter_by(study_id=locked.id, participant=participant).values(times)
    )


def note_events(connection: sa.Connection, locked: StoredStudy, of: Collection[str], arrival: str) -> None:
    """These participants were just heard from. An event's own time won't do, since their clock may be wrong."""
    for names in in_parts(of):
        connection.execute(_HEARD_FROM, {"study": locked.id, "names": names, "seen": arrival})

"""The record of each import, from which it can be listed, recognized and undone."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import PurePath
from typing import Any, Literal

import sqlalchemy as sa

from firststrike.errors import Conflict, NotFound
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.check import Event
from firststrike.model.settings.study import Settings
from firststrike.model.times import now
from firststrike.store import segments, tables
from firststrike.store.rows import annotations, problems, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import events, import_files, import_spans, imports, owned_by

# What a bundle may add beside its events.
ANNOTATIONS = (
    tables.labels,
    tables.tags,
    tables.repertoire,
    tables.exclusions,
    tables.enrollments,
    tables.costs,
    tables.runs,
)
# Twenty digits of a hash, and a number.
_MADE_ID = "_" * 20 + "-%"
_AS_JSON = ("options", "account")


@dataclass(frozen=True, kw_only=True)
class Import:
    """It has stored `events` of the `expected`. One that is still running is listed as interrupted, too.

    `rows` has an entry for each of the `files`: how many of its rows were header, empty, stored and so on.
    """

    number: int
    files: list[str]
    events: int
    time: str
    status: Literal["finished", "interrupted"]
    expected: int
    rows: list[Mapping[str, int]]


def files(connection: sa.Connection, study: StoredStudy) -> list[ImportedFile]:
    """Those of every import, oldest first."""
    rows = annotations.rows(connection, study, import_files, [field.name for field in fields(ImportedFile)])
    return [
        ImportedFile(**row._asdict() | {name: json.loads(getattr(row, name)) for name in _AS_JSON})
        for row in rows
    ]


def every(connection: sa.Connection, study: StoredStudy, *, anonymous: bool = False) -> list[Import]:
    """Oldest first. With `anonymous`, the files' names are hidden, since they are often people's."""
    by_number: dict[int, list[ImportedFile]] = {}
    for file in files(connection, study):
        by_number.setdefault(file.number, []).append(file)
    return [
        Import(
            number=row.number,
            files=[
                "a file" if anonymous else PurePath(file.name).name for file in by_number.get(row.number, ())
            ],
            events=row.events,
            time=row.time,
            status="finished" if row.is_finished else "interrupted",
            expected=row.expected,
            rows=[file.account for file in by_number.get(row.number, ())],
        )
        for row in connection.execute(
            imports.select().filter_by(study_id=study.id).order_by(imports.c.number)
        )
    ]


def unrecorded(connection: sa.Connection, study: StoredStudy) -> Iterator[Event]:
    """The events whose ids look made from their content, but that no import's record holds. Schema 0007 kept none."""
    spans = sa.select(import_spans).filter_by(study_id=study.id, table_name=events.name)
    is_recorded = spans.where(events.c.seq.between(import_spans.c.first, import_spans.c.last)).exists()
    chosen = sa.select(*events.c[Event._fields]).where(
        owned_by(events, study.id), events.c.id.like(_MADE_ID), ~is_recorded
    )
    return map(Event._make, connection.execute(chosen.execution_options(yield_per=1000)))


def unfinished(connection: sa.Connection, study: StoredStudy, given: Sequence[ImportedFile]) -> int | None:
    """The number of an interrupted import of the same files under the same options, which this one continues."""
    interrupted = sa.select(imports.c.number).filter_by(study_id=study.id, is_finished=False)
    numbers = connection.scalars(interrupted.order_by(imports.c.number)).all()
    known = files(connection, study) if numbers else []
    wanted = [(file.fingerprint, file.options) for file in given]
    for number in numbers:
        if [(file.fingerprint, file.options) for file in known if file.number == number] == wanted:
            return int(number)
    return None


def begin(
    connection: sa.Connection, locked: StoredStudy, given: Sequence[ImportedFile], *, expected: int
) -> int:
    """Returns the import's number, which no other import of the study ever has."""
    if number := unfinished(connection, locked, given):
        return number
    number = studies.update(connection, locked, last_import=locked.last_import + 1).last_import
    key = {"study_id": locked.id, "number": number}
    connection.execute(
        imports.insert(), key | {"time": now(), "events": 0, "expected": expected, "is_finished": False}
    )
    rows = [
        asdict(file) | key | {name: json.dumps(getattr(file, name)) for name in _AS_JSON} for file in given
    ]
    connection.execute(import_files.insert(), rows)
    return number


def _update(connection: sa.Connection, study: StoredStudy, number: int, **values: Any) -> None:
    if not connection.execute(
        imports.update().filter_by(study_id=study.id, number=number).values(**values)
    ).rowcount:
        raise Conflict(
            "import_undone", f"Import {number} was undone while it ran, so nothing of it is stored."
        )


def add_events(
    connection: sa.Connection,
    locked: StoredStudy,
    number: int,
    count: int,
    *,
    arrival: str,
    warned: Counter[str],
) -> None:
    """Notes the events that were appended since `locked` was read, and their warnings by code."""
    _update(connection, locked, number, events=imports.c.events + count)
    span = {"table_name": events.name, "first": locked.revision + 1, "last": locked.revision + count}
    details = {"arrival": arrival, "warnings": json.dumps(warned)}
    connection.execute(import_spans.insert(), {"study_id": locked.id, "number": number} | span | details)


@contextmanager
def adding_annotations(connection: sa.Connection, locked: StoredStudy, number: int) -> Iterator[None]:
    """Notes the annotations and the settings that the block stores."""

    def last_id(table: sa.Table) -> int:
        return connection.scalar(sa.select(sa.func.max(table.c.id)).filter_by(study_id=locked.id)) or 0

    before = {table: last_id(table) for table in ANNOTATIONS}
    yield
    for table, last in before.items():
        span = {"table_name": table.name, "first": last + 1, "last": last_id(table)}
        connection.execute(import_spans.insert(), {"study_id": locked.id, "number": number} | span)
    _update(
        connection,
        locked,
        number,
        settings_before=locked.settings.model_dump_json(),
        origin_before=locked.origin,
    )


def finish(connection: sa.Connection, study: StoredStudy, number: int) -> None:
    """It is no longer listed as interrupted."""
    _update(connection, study, number, is_finished=True)


def undo(connection: sa.Connection, study: StoredStudy, number: int) -> int:
    """Removes what the import added, and its record. Returns how many events went.

    Labels and the like that were added later stay, and count again if the same events come back.
    """
    locked = studies.lock(connection, study)
    key = {"study_id": locked.id, "number": number}
    record = connection.execute(imports.select().filter_by(**key)).one_or_none()
    if record is None:
        raise NotFound("no_such_import", f"This study has no import number {number}.")
    removed = 0
    for span in connection.execute(import_spans.select().filter_by(**key)).all():
        table = tables.metadata.tables[span.table_name]
        within = table.c["seq" if table is events else "id"].between(span.first, span.last)
        deleted = connection.execute(table.delete().where(owned_by(table, locked.id), within)).rowcount
        if table is events:
            removed += deleted
            segments.delete_holding(connection, locked, (span.first, span.last))
            problems.take_back_warnings(connection, locked, json.loads(span.warnings), arrival=span.arrival)
    for table in (import_spans, import_files, imports):
        annotations.remove(connection, locked, table, number=number)
    if record.settings_before is not None and removed == locked.events:
        studies.replace_settings(connection, locked, Settings.model_validate_json(record.settings_before))
        studies.update(connection, locked, origin=record.origin_before)
    studies.note_removal(connection, locked, events=removed)
    return removed

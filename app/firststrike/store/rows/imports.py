"""The record of each import, from which it can be listed, recognized, replaced and undone.

A file *holds* the imported events that it has, whether it stored them or found them there. An event that was posted
is held by no file, and so no import can remove it.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import PurePath
from typing import Any, Literal

import sqlalchemy as sa
from pyroaring import BitMap

from firststrike.errors import Conflict, NotFound
from firststrike.log.clock import NO_TIME
from firststrike.model.annotations import ImportedFile, held_by
from firststrike.model.settings.study import Settings
from firststrike.model.times import now
from firststrike.store import tables
from firststrike.store.rows import annotations, event_log, problems, studies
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


@dataclass(frozen=True, kw_only=True)
class Import:
    """`events` counts those that it holds and no earlier import does. One that is still running is interrupted, too.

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
        ImportedFile(
            **row._asdict() | {"account": json.loads(row.account), "events": BitMap.deserialize(row.events)}
        )
        for row in rows
    ]


def every(connection: sa.Connection, study: StoredStudy, *, anonymous: bool = False) -> list[Import]:
    """Oldest first. With `anonymous`, the files' names are hidden, since they are often people's."""
    listed, counted, all_files = [], BitMap(), files(connection, study)
    for row in connection.execute(imports.select().filter_by(study_id=study.id).order_by(imports.c.number)):
        its_files = [file for file in all_files if file.number == row.number]
        added = held_by(its_files) - counted
        counted |= added
        listed.append(
            Import(
                number=row.number,
                files=["a file" if anonymous else PurePath(file.name).name for file in its_files],
                events=len(added),
                time=NO_TIME if anonymous else row.time,
                status="finished" if row.is_finished else "interrupted",
                expected=row.expected,
                rows=[file.account for file in its_files],
            )
        )
    return listed


def _unfinished(connection: sa.Connection, study: StoredStudy) -> Sequence[int]:
    numbers = sa.select(imports.c.number).filter_by(study_id=study.id, is_finished=False)
    return connection.scalars(numbers.order_by(imports.c.number)).all()


def unfinished(connection: sa.Connection, study: StoredStudy, given: Sequence[ImportedFile]) -> int | None:
    """The number of an interrupted import of the same files under the same options, which this one continues."""
    known, wanted = files(connection, study), [file.as_read for file in given]
    for number in _unfinished(connection, study):
        if [file.as_read for file in known if file.number == number] == wanted:
            return number
    return None


def begin(
    connection: sa.Connection, locked: StoredStudy, given: Sequence[ImportedFile], *, expected: int
) -> int:
    """Returns the import's number, which no other import of the study ever has."""
    if number := unfinished(connection, locked, given):
        return number
    number = studies.update(connection, locked, last_import=locked.last_import + 1).last_import
    key = {"study_id": locked.id, "number": number}
    connection.execute(imports.insert(), key | {"time": now(), "expected": expected, "is_finished": False})
    for file in given:
        row = vars(file) | key | {"account": json.dumps(file.account), "events": file.events.serialize()}
        del row["id"]
        connection.execute(import_files.insert(), row)
    return number


def hold(connection: sa.Connection, locked: StoredStudy, number: int, more: Sequence[BitMap]) -> None:
    """Adds to the events of each of the import's files in turn. They are hidden until it is finished."""
    its_files = [file for file in files(connection, locked) if file.number == number]
    _update(connection, locked, number, is_finished=False)
    for file, seqs in zip(its_files, more, strict=True):
        _set_events(connection, file, file.events | seqs)
    _hide_the_unfinished(connection, locked)


def release(connection: sa.Connection, locked: StoredStudy, seqs: Iterable[int]) -> None:
    """No file holds these events any more, since they were erased, or posted too."""
    released = BitMap(seqs)
    for file in files(connection, locked):
        _set_events(connection, file, file.events - released)
    _hide_the_unfinished(connection, locked)


def hand_over(
    connection: sa.Connection,
    locked: StoredStudy,
    replaced: Mapping[int, BitMap],
    *,
    removed: BitMap,
    successors: Mapping[int, int],
) -> None:
    """After a replace. `replaced` has the events that each file gave up, by its id.

    Any other file that held a removed event now holds its successor, if it has one.
    """
    known, succeeded = files(connection, locked), BitMap(successors)
    for file in known:
        kept = file.events - replaced.get(file.id, BitMap())
        _set_events(connection, file, (kept - removed) | BitMap(successors[seq] for seq in kept & succeeded))
        if file.id in replaced and not kept:
            annotations.remove(connection, locked, import_files, id=file.id)
    for number in {file.number for file in known} - {file.number for file in files(connection, locked)}:
        _forget(connection, locked, number)


def _set_events(connection: sa.Connection, file: ImportedFile, seqs: BitMap) -> None:
    if seqs != file.events:
        seqs.run_optimize()
        connection.execute(import_files.update().filter_by(id=file.id).values(events=seqs.serialize()))


def _hide_the_unfinished(connection: sa.Connection, locked: StoredStudy) -> None:
    numbers, known = _unfinished(connection, locked), files(connection, locked)
    hidden = held_by(file for file in known if file.number in numbers)
    hidden -= held_by(file for file in known if file.number not in numbers)
    if hidden != studies.lock(connection, locked).hidden:
        studies.update(connection, locked, hidden=hidden.serialize() if hidden else None)
        annotations.touch(connection, locked)


def note_warnings(
    connection: sa.Connection, locked: StoredStudy, number: int, warned: Counter[str], *, arrival: str
) -> None:
    """Counts the warnings of one transaction's events by code, so that an undo can take them back."""
    span = {
        "table_name": events.name,
        "first": 0,
        "last": 0,
        "arrival": arrival,
        "warnings": json.dumps(warned),
    }
    connection.execute(import_spans.insert(), {"study_id": locked.id, "number": number} | span)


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


def _update(connection: sa.Connection, study: StoredStudy, number: int, **values: Any) -> None:
    update = imports.update().filter_by(study_id=study.id, number=number).values(**values)
    if not connection.execute(update).rowcount:
        raise Conflict(
            "import_undone", f"Import {number} was undone while it ran, so nothing of it is stored."
        )


def finish(connection: sa.Connection, locked: StoredStudy, number: int) -> None:
    """From now on its events count."""
    _update(connection, locked, number, is_finished=True)
    _hide_the_unfinished(connection, locked)


def undo(connection: sa.Connection, locked: StoredStudy, number: int) -> int:
    """Removes its record, the annotations that it added, and the events that only it holds. Returns their count.

    Labels and the like that were added later stay, and count again if the same events come back.
    """
    record = connection.execute(imports.select().filter_by(study_id=locked.id, number=number)).one_or_none()
    if record is None:
        raise NotFound("no_such_import", f"This study has no import number {number}.")
    its_events = held_by(file for file in files(connection, locked) if file.number == number)
    for span in connection.execute(import_spans.select().filter_by(study_id=locked.id, number=number)).all():
        if (table := tables.metadata.tables[span.table_name]) in ANNOTATIONS:
            within = table.c.id.between(span.first, span.last)
            connection.execute(table.delete().where(owned_by(table, locked.id), within))
    _forget(connection, locked, number)
    removed = event_log.delete(connection, locked, its_events - held_by(files(connection, locked)))
    _hide_the_unfinished(connection, locked)
    if record.settings_before is not None and removed == locked.events + len(locked.hidden):
        studies.replace_settings(connection, locked, Settings.model_validate_json(record.settings_before))
        studies.update(connection, locked, origin=record.origin_before)
    return removed


def _forget(connection: sa.Connection, locked: StoredStudy, number: int) -> None:
    """Its record goes, and the warnings about its events."""
    spans = import_spans.select().filter_by(study_id=locked.id, number=number, table_name=events.name)
    for span in connection.execute(spans).all():
        problems.take_back_warnings(connection, locked, json.loads(span.warnings), arrival=span.arrival)
    for table in (import_spans, import_files, imports):
        annotations.remove(connection, locked, table, number=number)

"""What people add beside the log: labels, descriptions of representations, and failure tags."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import sqlalchemy as sa

from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.model.annotations import Label, Tag
from firststrike.store import tables
from firststrike.store.database import in_parts
from firststrike.store.rows.studies import StoredStudy


def touch(connection: sa.Connection, study: StoredStudy) -> None:
    """Tells every process that what it has cached of the study's annotations is stale."""
    studies = tables.studies
    connection.execute(studies.update().filter_by(id=study.id).values(annotations=studies.c.annotations + 1))


def add(
    connection: sa.Connection, study: StoredStudy, table: sa.Table, rows: Iterable[Mapping[str, Any]]
) -> None:
    """Inserts rows of the study's own into any table of annotations."""
    if owned := [{"study_id": study.id, **row} for row in rows]:
        touch(connection, study)
        connection.execute(table.insert(), owned)


def rows(
    connection: sa.Connection, study: StoredStudy, table: sa.Table, names: Iterable[str]
) -> Sequence[Any]:
    """These columns of the study's rows, in the order in which they were added."""
    columns = [table.c[name] for name in names]
    return connection.execute(sa.select(*columns).filter_by(study_id=study.id).order_by(table.c.id)).all()


def records(connection: sa.Connection, study: StoredStudy, table: sa.Table) -> list[dict[str, Any]]:
    """As `rows`, with every column by name, but for the study's id."""
    names = [column.name for column in table.c if column.name != "study_id"]
    return [row._asdict() for row in rows(connection, study, table, names)]


def has_any(connection: sa.Connection, study: StoredStudy, among: Iterable[sa.Table]) -> bool:
    """Whether the study has a row in any of these tables."""
    return any(
        connection.scalar(sa.select(table.c.id).filter_by(study_id=study.id).limit(1)) for table in among
    )


def remove(connection: sa.Connection, study: StoredStudy, table: sa.Table, **where: Any) -> int:
    """Returns how many rows went."""
    touch(connection, study)
    return connection.execute(table.delete().filter_by(study_id=study.id, **where)).rowcount


def remove_among(
    connection: sa.Connection, study: StoredStudy, column: sa.Column[Any], values: Iterable[Any]
) -> int:
    """Those of the study's rows with any of these values. Returns how many went, and `touch`es nothing."""
    deletion = column.table.delete().where(tables.owned_by(column.table, study.id))
    return sum(connection.execute(deletion.where(column.in_(part))).rowcount for part in in_parts(values))


def _rewrite(
    connection: sa.Connection, study: StoredStudy, column: sa.Column[str], new: Mapping[str, str], *, by: str
) -> None:
    """Sets the column to what `new` has for each row's `by`. Rows keep their ids, by which an import knows its own."""
    stored = rows(connection, study, column.table, ("id", by))
    if changes := [{"number": number, column.name: new[key]} for number, key in stored if key in new]:
        connection.execute(column.table.update().filter_by(id=sa.bindparam("number")), changes)


def add_labels(connection: sa.Connection, study: StoredStudy, new: Iterable[Label]) -> None:
    """Labels are only ever added: a change of mind is a further label."""
    add(connection, study, tables.labels, map(_as_row, new))


def _as_row(label: Label) -> dict[str, Any]:
    slots = None if label.oracle_slots is None else json.dumps(label.oracle_slots, ensure_ascii=False)
    return asdict(label) | {"oracle": json.dumps(label.oracle), "oracle_slots": slots}


def _label(row: Sequence[Any]) -> Label:
    _, interaction, labeler, oracle, status, role, time, slots, *draw = row
    oracle, slots = tuple(json.loads(oracle)), slots and json.loads(slots)
    return Label(interaction, labeler, oracle, status, role, time, slots, *draw)


def labels(connection: sa.Connection, study: StoredStudy, known: Labels) -> Labels:
    """The known ones, and those stored since. Writers take turns, so a study's numbers rise in order of commit."""
    table = tables.labels
    columns = (table.c[field.name] for field in fields(Label))
    newer = sa.select(table.c.id, *columns).filter_by(study_id=study.id).where(table.c.id > known.last_number)
    stored = connection.execute(newer.order_by(table.c.id)).all()
    return known.extended(list(map(_label, stored)), last_number=stored[-1].id) if stored else known


def move(connection: sa.Connection, study: StoredStudy, new_ids: Mapping[str, str]) -> None:
    """The labels and tags of each interaction follow it to its new id."""
    for table in (tables.labels, tables.tags):
        _rewrite(connection, study, table.c.interaction, new_ids, by="interaction")


def descriptions(connection: sa.Connection, study: StoredStudy) -> dict[str, str]:
    """By representation."""
    return dict(rows(connection, study, tables.repertoire, ("representation", "description")))


def describe(connection: sa.Connection, study: StoredStudy, new: Mapping[str, str]) -> None:
    """Adds descriptions, and replaces those of the same representations."""
    touch(connection, study)
    _rewrite(connection, study, tables.repertoire.c.description, new, by="representation")
    known = descriptions(connection, study)
    fresh = ({"representation": name, "description": new[name]} for name in new if name not in known)
    add(connection, study, tables.repertoire, fresh)


def forget_descriptions(connection: sa.Connection, study: StoredStudy, names: Iterable[str] | None) -> None:
    """Removes those of these representations, or else of all."""
    touch(connection, study)
    gone = descriptions(connection, study) if names is None else names
    remove_among(connection, study, tables.repertoire.c.representation, gone)


def tags(connection: sa.Connection, study: StoredStudy) -> list[Tag]:
    """In order of arrival."""
    return [Tag._make(row) for row in rows(connection, study, tables.tags, Tag._fields)]


def add_tags(connection: sa.Connection, study: StoredStudy, new: Iterable[Tag]) -> None:
    """Keeps the tags that are there."""
    add(connection, study, tables.tags, (tag._asdict() for tag in new))


def set_tags(connection: sa.Connection, study: StoredStudy, interaction: str, names: Iterable[str]) -> None:
    """Replaces one interaction's tags."""
    remove(connection, study, tables.tags, interaction=interaction)
    add_tags(connection, study, (Tag(interaction, name) for name in dict.fromkeys(names)))

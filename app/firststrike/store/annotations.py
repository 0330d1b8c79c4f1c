"""What people add beside the log: labels, descriptions of representations, and failure tags."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from firststrike.evaluation.labels import Label
from firststrike.store import tables
from firststrike.store.studies import Study


def touch(connection: sa.Connection, study: Study) -> None:
    """Tells every process that what it has cached of the study's annotations is stale."""
    studies = tables.studies
    connection.execute(studies.update().filter_by(id=study.id).values(annotations=studies.c.annotations + 1))


def add(connection: sa.Connection, study: Study, table: sa.Table, rows: Iterable[Mapping[str, Any]]) -> None:
    if owned := [{"study_id": study.id, **row} for row in rows]:
        touch(connection, study)
        connection.execute(table.insert(), owned)


def rows(connection: sa.Connection, study: Study, table: sa.Table, names: Iterable[str]) -> Sequence[Any]:
    columns = [table.c[name] for name in names]
    return connection.execute(sa.select(*columns).filter_by(study_id=study.id).order_by(table.c.id)).all()


def remove(connection: sa.Connection, study: Study, table: sa.Table, **where: Any) -> int:
    touch(connection, study)
    return connection.execute(table.delete().filter_by(study_id=study.id, **where)).rowcount


def add_labels(connection: sa.Connection, study: Study, labels: Iterable[Label]) -> None:
    add(
        connection,
        study,
        tables.labels,
        (label._asdict() | {"oracle": json.dumps(label.oracle)} for label in labels),
    )


def labels(connection: sa.Connection, study: Study) -> list[Label]:
    found = rows(connection, study, tables.labels, Label._fields)
    return [Label(row[0], row[1], tuple(json.loads(row[2])), *row[3:]) for row in found]


def descriptions(connection: sa.Connection, study: Study) -> dict[str, str]:
    return dict(rows(connection, study, tables.repertoire, ("representation", "description")))


def describe(connection: sa.Connection, study: Study, new: Mapping[str, str]) -> None:
    touch(connection, study)
    merged = descriptions(connection, study) | dict(new)
    remove(connection, study, tables.repertoire)
    add(
        connection,
        study,
        tables.repertoire,
        ({"representation": k, "description": v} for k, v in merged.items()),
    )


def tags(connection: sa.Connection, study: Study) -> list[tuple[str, str]]:
    return [
        (interaction, tag)
        for interaction, tag in rows(connection, study, tables.tags, ("interaction", "tag"))
    ]


def add_tags(connection: sa.Connection, study: Study, pairs: Iterable[Sequence[str]]) -> None:
    add(
        connection,
        study,
        tables.tags,
        ({"interaction": interaction, "tag": tag} for interaction, tag in pairs),
    )


def set_tags(connection: sa.Connection, study: Study, interaction: str, names: Iterable[str]) -> None:
    remove(connection, study, tables.tags, interaction=interaction)
    add_tags(connection, study, ((interaction, name) for name in dict.fromkeys(names)))

"""A study's exclusions."""

import json
from dataclasses import asdict, fields

import sqlalchemy as sa

from firststrike.errors import NotFound
from firststrike.model.annotations import Exclusion, NewExclusion
from firststrike.model.times import now
from firststrike.store import tables
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy


def every(connection: sa.Connection, study: StoredStudy) -> list[Exclusion]:
    """In the order in which they were made."""
    names = [field.name for field in fields(Exclusion)]
    rows = annotations.rows(connection, study, tables.exclusions, names)
    return [Exclusion.from_row(row._asdict()) for row in rows]


def add(
    connection: sa.Connection, study: StoredStudy, new: NewExclusion, *, created: str | None = None
) -> Exclusion:
    """Returns the exclusion with its number."""
    row = asdict(new.settled(timezone=study.settings.timezone, created=created or now()))
    del row["id"]
    row["where"] = json.dumps(row["where"], ensure_ascii=False) if row["where"] else None
    annotations.add(connection, study, tables.exclusions, [row])
    return every(connection, study)[-1]


def lift(connection: sa.Connection, study: StoredStudy, number: int, *, missing_ok: bool = False) -> None:
    """What it matched counts again."""
    if not annotations.remove(connection, study, tables.exclusions, id=number) and not missing_ok:
        raise NotFound("not_found", f"This study has no exclusion number {number}.")

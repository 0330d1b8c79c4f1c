"""A study's exclusions."""

import json
from dataclasses import asdict

import sqlalchemy as sa

from firststrike.errors import NotFound
from firststrike.model.annotations import Exclusion, NewExclusion
from firststrike.model.times import now
from firststrike.store import tables
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy


def every(connection: sa.Connection, study: StoredStudy) -> list[Exclusion]:
    """In the order in which they were made."""
    return list(map(Exclusion.from_row, annotations.records(connection, study, tables.exclusions)))


def add(
    connection: sa.Connection, study: StoredStudy, new: NewExclusion, *, created: str | None = None
) -> Exclusion:
    """Returns the exclusion with its number."""
    row = asdict(new.settled(timezone=study.settings.timezone, created=created or now()))
    del row["id"]
    row["where"] = json.dumps(row["where"], ensure_ascii=False) if row["where"] else None
    annotations.add(connection, study, tables.exclusions, [row])
    return every(connection, study)[-1]


def lift(connection: sa.Connection, study: StoredStudy, number: int) -> None:
    """What it matched counts again."""
    if not annotations.remove(connection, study, tables.exclusions, id=number):
        raise NotFound("not_found", f"This study has no exclusion number {number}.")

"""A study's development log."""

from dataclasses import fields

import sqlalchemy as sa

from firststrike.errors import NotFound
from firststrike.model.annotations import Cost, NewCost
from firststrike.store import tables
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy


def every(connection: sa.Connection, study: StoredStudy) -> list[Cost]:
    """In the order in which they were entered."""
    names = [field.name for field in fields(Cost)]
    return [Cost(**row._asdict()) for row in annotations.rows(connection, study, tables.costs, names)]


def add(connection: sa.Connection, study: StoredStudy, new: NewCost) -> Cost:
    """Returns the entry with its number."""
    annotations.add(connection, study, tables.costs, [new.model_dump(mode="json")])
    return every(connection, study)[-1]


def remove(connection: sa.Connection, study: StoredStudy, number: int, *, missing_ok: bool = False) -> None:
    """Raises `NotFound` if there is no such entry."""
    if not annotations.remove(connection, study, tables.costs, id=number) and not missing_ok:
        raise NotFound("not_found", f"This study has no cost number {number}.")

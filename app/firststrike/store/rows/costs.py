"""A study's development log."""

import sqlalchemy as sa

from firststrike.errors import NotFound
from firststrike.model.annotations import Cost, NewCost
from firststrike.store import tables
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy


def every(connection: sa.Connection, study: StoredStudy) -> list[Cost]:
    """In the order in which they were entered."""
    return [Cost(**row) for row in annotations.records(connection, study, tables.costs)]


def add(connection: sa.Connection, study: StoredStudy, new: NewCost) -> Cost:
    """Returns the entry with its number."""
    annotations.add(connection, study, tables.costs, [new.model_dump(mode="json")])
    return every(connection, study)[-1]


def remove(connection: sa.Connection, study: StoredStudy, number: int) -> None:
    """Raises `NotFound` if there is no such entry."""
    if not annotations.remove(connection, study, tables.costs, id=number):
        raise NotFound("not_found", f"This study has no cost number {number}.")

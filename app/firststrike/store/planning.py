"""A study's exclusions and development costs."""

import datetime
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, model_validator

from firststrike.errors import BadInput, NotFound
from firststrike.evaluation.exclusions import Exclusion
from firststrike.evaluation.scale_up import Cost
from firststrike.events.problems import Rejected
from firststrike.events.times import now, read_time, write_time
from firststrike.settings import Name, Storable
from firststrike.store import annotations, tables
from firststrike.store.studies import Study

_Sentence = Annotated[str, Field(max_length=1000), Storable]


class NewExclusion(BaseModel):
    """Leaves out the events that match every field given."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, validate_by_name=True)

    participant: Name | None = None
    session: Name | None = None
    start: str | None = Field(None, alias="from", description="Inclusive.")
    end: str | None = Field(None, alias="to", description="Exclusive.")
    reason: _Sentence = Field(min_length=1)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.participant or self.session or self.start or self.end):
            raise ValueError("An exclusion needs a participant, a session, or a time span")
        return self


class NewCost(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    date: datetime.date
    condition: Name | None = Field(None, description="Absent for work that serves every condition.")
    hours: float = Field(ge=0, le=1e6)
    representations: int = Field(0, ge=0, lt=2**31, description="How many were added.")
    note: _Sentence = ""


def exclusions(connection: sa.Connection, study: Study) -> list[Exclusion]:
    return [
        Exclusion._make(row)
        for row in annotations.rows(connection, study, tables.exclusions, Exclusion._fields)
    ]


def exclude(
    connection: sa.Connection, study: Study, new: NewExclusion, created: str | None = None
) -> Exclusion:
    try:
        start, end = (
            write_time(read_time(text, study.settings.timezone, name)) if text else None
            for name, text in (("from", new.start), ("to", new.end))
        )
    except Rejected as rejection:
        raise BadInput("bad_input", rejection.problem.message) from None
    if start and end and start >= end:
        raise BadInput("bad_input", f"from ({new.start}) is not before to ({new.end}).")
    row = new.model_dump() | {"start": start, "end": end, "created": created or now()}
    annotations.add(connection, study, tables.exclusions, [row])
    return exclusions(connection, study)[-1]


def costs(connection: sa.Connection, study: Study) -> list[Cost]:
    return [Cost._make(row) for row in annotations.rows(connection, study, tables.costs, Cost._fields)]


def add_cost(connection: sa.Connection, study: Study, new: NewCost) -> Cost:
    annotations.add(connection, study, tables.costs, [new.model_dump(mode="json")])
    return costs(connection, study)[-1]


def remove(connection: sa.Connection, study: Study, kind: str, number: int) -> None:
    if not annotations.remove(
        connection, study, {"exclusion": tables.exclusions, "cost": tables.costs}[kind], id=number
    ):
        raise NotFound("not_found", f"This study has no {kind} number {number}.")

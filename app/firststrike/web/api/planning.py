"""Comparisons, the scorecard, exclusions and costs."""

from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Request, Response
from pydantic import Field

from firststrike.evaluation.scale_up import scorecard, spending, untested
from firststrike.formats.csv_out import csv_chunks
from firststrike.reports.comparisons import compared
from firststrike.reports.query import Query
from firststrike.settings import parsed
from firststrike.store import planning
from firststrike.web.access import Role, open_to
from firststrike.web.api.reports import CSV, Filtered, StrictQuery, json_reply, view_of
from firststrike.web.api.shapes import ERRORS, PREFIX, json_body, reference
from firststrike.web.bodies import JsonObject
from firststrike.web.rendering import download
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix=PREFIX, tags=["Comparing and publishing"], responses=ERRORS)
Number = Annotated[int, fastapi.Path(ge=0, lt=2**31)]


class CompareQuery(StrictQuery):
    baseline: str | None = Field(None, description="By default, the first condition that arrived.")


WithBaseline = Annotated[CompareQuery, fastapi.Query()]


@router.get("/{study}/compare")
@open_to(Role.viewer)
def compare(request: Request, found: NamedStudy, query: WithBaseline) -> Response:
    """Each condition less the baseline, on every ratio measure, with p and Holm's p."""
    return json_reply(compared(view_of(request, found, query), query.baseline).as_json())


@router.get("/{study}/compare.csv", response_class=Response, responses=CSV)
@open_to(Role.viewer)
def compare_csv(request: Request, found: NamedStudy, query: WithBaseline) -> Response:
    frame = compared(view_of(request, found, query), query.baseline).frame()
    return download(csv_chunks([frame]), f"{found.slug}-compare.csv")


@router.get("/{study}/scorecard")
@open_to(Role.viewer)
def get_scorecard(request: Request, found: NamedStudy, query: Filtered) -> Response:
    """Each acceptance criterion as met, not_met, too_few_data or untested: overall, by situation and by size."""
    view = view_of(request, found, query)
    rows = [
        {"group": score.group, **score.criterion.model_dump(), "verdict": score.verdict}
        | {name: getattr(score.row, name, None) for name in ("value", "low", "high")}
        for score in scorecard(view.selection)
    ]
    return json_reply(
        {"oracle": view.oracle, "notes": view.notes, "untested": untested(view.selection), "rows": rows}
    )


@router.get("/{study}/exclusions")
@open_to(Role.viewer)
def get_exclusions(request: Request, found: NamedStudy) -> dict[str, Any]:
    """The exclusions, and how many were recruited, excluded and analyzed."""
    view = view_of(request, found, Query())
    return {"exclusions": view.described_exclusions(), **view.flow()}


@router.post(
    "/{study}/exclusions",
    status_code=201,
    openapi_extra=json_body(reference("NewExclusion"), a_pilot={"participant": "p01", "reason": "pilot"}),
)
def add_exclusion(request: Request, found: NamedStudy, body: JsonObject) -> dict[str, Any]:
    with services(request).database.write() as connection:
        return planning.exclude(connection, found, parsed(planning.NewExclusion, body)).described()


@router.delete("/{study}/exclusions/{number}", status_code=204)
def lift_exclusion(request: Request, found: NamedStudy, number: Number) -> None:
    with services(request).database.write() as connection:
        planning.remove(connection, found, "exclusion", number)


@router.get("/{study}/costs")
@open_to(Role.viewer)
def get_costs(request: Request, found: NamedStudy) -> dict[str, Any]:
    """The development log, with hours per representation and the total against the budget."""
    with services(request).database.read() as connection:
        costs = planning.costs(connection, found)
    return {"costs": [cost._asdict() for cost in costs], **spending(costs, found.settings.budget_hours)}


@router.post(
    "/{study}/costs",
    status_code=201,
    openapi_extra=json_body(
        reference("NewCost"), a_day={"date": "2026-03-01", "hours": 6, "representations": 12}
    ),
)
def add_cost(request: Request, found: NamedStudy, body: JsonObject) -> dict[str, Any]:
    with services(request).database.write() as connection:
        return planning.add_cost(connection, found, parsed(planning.NewCost, body))._asdict()


@router.delete("/{study}/costs/{number}", status_code=204)
def remove_cost(request: Request, found: NamedStudy, number: Number) -> None:
    with services(request).database.write() as connection:
        planning.remove(connection, found, "cost", number)

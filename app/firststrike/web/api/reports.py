from typing import Annotated

import fastapi
from fastapi import APIRouter, Request, Response
from pydantic import ConfigDict, Field
from pydantic_core import to_json

from firststrike.reports import exports
from firststrike.reports.query import Grouping, Query
from firststrike.reports.view import View, open_view
from firststrike.store.studies import Study
from firststrike.web.access import Role, open_to
from firststrike.web.api.shapes import ERRORS, PREFIX, Report, file_reply
from firststrike.web.rendering import download
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix=PREFIX, tags=["Reports"], responses=ERRORS)
CSV = file_reply("text/csv")


class StrictQuery(Query):
    """A misspelt filter must not quietly give the whole study's figures."""

    model_config = ConfigDict(extra="forbid")


class ReportQuery(StrictQuery):
    by: list[Grouping] = Field([], description="Group by these.")


Filtered = Annotated[StrictQuery, fastapi.Query()]
Grouped = Annotated[ReportQuery, fastapi.Query()]


def view_of(request: Request, study: Study, query: Query) -> View:
    return open_view(services(request).cache, study, query)


def json_reply(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


@router.get("/{study}/report", responses={200: {"model": Report}})
@open_to(Role.viewer)
def report(request: Request, found: NamedStudy, query: Grouped) -> Response:
    """Every measure for every group, with 95% intervals clustered by participant. Shares are 0 to 1."""
    return json_reply(view_of(request, found, query).report(query.by))


@router.get("/{study}/report.csv", response_class=Response, responses=CSV)
@open_to(Role.viewer)
def report_csv(request: Request, found: NamedStudy, query: Grouped) -> Response:
    """The report's rows."""
    return download(exports.report_csv(view_of(request, found, query), query.by), f"{found.slug}-report.csv")


def _add_export_route(export: exports.Export) -> None:
    @open_to(Role.viewer)
    def send(request: Request, found: NamedStudy, query: Filtered) -> Response:
        return download(
            export.content(view_of(request, found, query)), f"{found.slug}-{export.name}", export.media_type
        )

    router.get(
        f"/{{study}}/{export.name}",
        name=export.name.replace(".", "_"),
        description=export.meaning,
        response_class=Response,
        responses=file_reply(export.media_type.partition(";")[0]),
    )(send)


for _export in exports.EXPORTS.values():
    if _export.name != "report.csv":
        _add_export_route(_export)

"""Labels, tags, thresholds and replayed runs."""

from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, Field

from firststrike.errors import BadInput, Forbidden, NotFound, quoted
from firststrike.evaluation import diagnosis
from firststrike.formats.json_events import read_body
from firststrike.ingest.labels import Name, store_labels
from firststrike.reports.labeling import agreement_report
from firststrike.reports.query import Query
from firststrike.reports.replays import every_replay
from firststrike.settings import parsed
from firststrike.store import annotations, event_log, studies
from firststrike.store.database import Database
from firststrike.store.studies import Study
from firststrike.web.access import Role, caller, open_to
from firststrike.web.api.reports import Filtered, ReportQuery, json_reply, view_of
from firststrike.web.api.shapes import ERRORS, PREFIX, json_body, reference
from firststrike.web.bodies import JsonObject, read_bytes
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix=PREFIX, tags=["Labels and diagnosis"], responses=ERRORS)


class ThresholdQuery(ReportQuery):
    at: list[float] = Field(
        [], max_length=200, description="The thresholds; by default, eleven across the scores."
    )


class Tags(BaseModel):
    interaction: Name
    tags: list[Name] = Field(max_length=50)


@router.post(
    "/{study}/labels",
    openapi_extra=json_body(
        {"type": "array", "items": reference("SentLabel")},
        one_label=[{"interaction": "i-17", "labeler": "first", "oracle": ["describe-bits"]}],
    ),
)
@open_to(Role.labeler)
def post_labels(request: Request, found: NamedStudy, body: Annotated[bytes, Depends(read_bytes)]) -> Response:
    """Gives `{stored, duplicates, rejected}`, with status 422 if every label was rejected."""
    if not body.strip():
        raise BadInput("empty_body", "The body is empty. Send a list of labels.")
    items = read_body(body)
    if (who := caller(request)).role == Role.labeler:
        own = {"labeler": who.name, "role": "labeler"}
        if any(
            item.get(key) not in (None, own[key]) for item in items if isinstance(item, dict) for key in own
        ):
            raise Forbidden("forbidden", f"This key labels only as {quoted(who.name)}, and can't adjudicate.")
        items = [item | own if isinstance(item, dict) else item for item in items]
    reply = store_labels(view_of(request, found, Query()), items)
    return json_reply(reply, 422 if items and len(reply["rejected"]) == len(items) else 200)


@router.get("/{study}/labels")
@open_to(Role.viewer)
def get_labels(request: Request, found: NamedStudy, query: Filtered) -> Response:
    """Every label ever given to the selected interactions, with who and when, in order of arrival."""
    return json_reply(view_of(request, found, query).labels())


@router.get("/{study}/agreement")
@open_to(Role.viewer)
def get_agreement(request: Request, found: NamedStudy, query: Filtered) -> Response:
    """Cohen's kappa for each pair of labelers, and Krippendorff's alpha over all."""
    return json_reply(agreement_report(view_of(request, found, query)))


def save_tags(database: Database, study: Study, given: dict[str, Any]) -> Tags:
    sent = parsed(Tags, given)
    with database.write() as connection:
        if not event_log.find(connection, studies.lock(connection, study), [sent.interaction]):
            raise NotFound("no_such_interaction", f"No interaction has the id {quoted(sent.interaction)}.")
        annotations.set_tags(connection, study, sent.interaction, sent.tags)
    return sent


@router.put(
    "/{study}/tags",
    openapi_extra=json_body(reference("Tags"), a_typo={"interaction": "i-17", "tags": ["typo"]}),
)
def put_tags(request: Request, found: NamedStudy, body: JsonObject) -> Tags:
    """Replaces one interaction's failure tags."""
    return save_tags(services(request).database, found, body)


@router.get("/{study}/thresholds")
@open_to(Role.viewer)
def thresholds(
    request: Request, found: NamedStudy, query: Annotated[ThresholdQuery, fastapi.Query()]
) -> Response:
    """Accuracy, perfect recall and coverage if a top score under the threshold gave no candidates."""
    view = view_of(request, found, query)
    levels = query.at or diagnosis.threshold_levels(view.selection)
    rows = [
        {
            "threshold": level,
            **{row.metric: row.value for row in own},
            **({"group": own[0].group} if query.by else {}),
        }
        for level, own in diagnosis.thresholds(view.selection, levels, list(dict.fromkeys(query.by)))
    ]
    return json_reply({"oracle": view.oracle, "rows": rows})


@router.get("/{study}/replays")
@open_to(Role.viewer)
def replays(request: Request, found: NamedStudy, query: Filtered) -> Response:
    """Each replayed run beside the live parser. Only `firststrike replay` starts one."""
    return json_reply([replay.summary() for replay in every_replay(view_of(request, found, query))])

"""Posting events and OpenTelemetry traces: the key, the limits, and the wait until they are on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import Field, TypeAdapter
from starlette.routing import Route

from firststrike.errors import BadInput, TooLarge, Undecodable
from firststrike.importing.sources.json_stream import read_body
from firststrike.model.events.batch import Batch, Receipt, check_batch
from firststrike.model.events.problems import IndexedProblem, Problem, Unreadable
from firststrike.model.events.schema import EXAMPLE
from firststrike.model.settings.study import Settings
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.api.openapi import ANY_EVENT, STUDY_PARAMETER, json_body, study_router
from firststrike.web.http import otlp
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import read_bytes
from firststrike.web.http.posting import Posted, let_in, record
from firststrike.web.services import services

router = study_router("Events")
_TRACES = {"application/json": {"schema": {"type": "object"}}, otlp.PROTOBUF: {}}


@dataclass(kw_only=True, slots=True)
class IngestReply:
    """`ids` is in the request's order, with null for a rejected event. Only an empty list is given `study`."""

    stored: int
    duplicates: int
    ids: list[str | None]
    warnings: list[IndexedProblem]
    rejected: list[IndexedProblem]
    study: Annotated[dict[str, Any] | None, Field(exclude_if=lambda value: value is None)] = None


_as_json = TypeAdapter(IngestReply).dump_json


@router.post(
    "/events",
    summary="Post events",
    responses={
        200: {"model": IngestReply},
        422: {"model": IngestReply, "description": "Every event was rejected."},
    },
    openapi_extra=json_body(
        {"anyOf": [ANY_EVENT, {"type": "array", "items": ANY_EVENT}]},
        one_interaction={"id": "i-17", "condition": "indexed", **EXAMPLE, "participant": "p03"},
        an_interaction_then_its_feedback=[
            {"id": "i-18", "participant": "p03", "text": "is it safe", "candidates": ["safety", "taste"]},
            {"type": "feedback", "interaction": "i-18", "accepted_rank": 1, "speed_rating": 4},
        ],
        an_overall_rating={"type": "rating", "participant": "p03", "speed_rating": 4},
        a_questionnaire={
            "type": "answers",
            "participant": "p03",
            "questionnaire": "sus",
            "answers": {"q1": 4, "q2": 2},
        },
    )
    | STUDY_PARAMETER,
)
@open_to(Role.ingest)
async def post_events(request: Request) -> Response:
    """Takes one JSON object, an array or JSON Lines, under any content type, gzipped or not.

    The reply is sent once the events are on disk. Sending an event again under the same id is harmless.
    """
    study, batch, receipt = await _take(request, _check)
    status = 422 if receipt.rejected and not (receipt.stored or receipt.duplicates) else 200
    return Response(_as_json(_reply(study, batch, receipt)), status, media_type="application/json")


def _check(body: bytes, settings: Settings) -> Batch:
    if not body or body.isspace():
        raise BadInput("empty_body", "The body is empty. Send a JSON object, an array or JSON Lines.")
    return check_batch(read_body(body), settings)


def _reply(study: StoredStudy, batch: Batch, receipt: Receipt) -> IngestReply:
    rejected = receipt.rejected
    reply = IngestReply(
        stored=len(receipt.stored),
        duplicates=len(receipt.duplicates),
        ids=[None if index in rejected else batch.events[index].id for index in range(len(batch.sent))],
        warnings=[
            problem.at(index)
            for index, problems in batch.warnings.items()
            if index not in rejected
            for problem in problems
        ],
        rejected=[problem.at(index) for index, problem in sorted(rejected.items())],
    )
    if not batch.sent:
        # All that the widgets, which hold only an ingest key, may know of the settings.
        reply.study = study.settings.model_dump(include={"speed_scale", "speed_question"})
        if study.settings.questionnaires:
            reply.study["questionnaires"] = [form.as_asked() for form in study.settings.questionnaires]
    return reply


@router.post(
    otlp.TRACES,
    summary="Post OpenTelemetry traces",
    responses={200: {"content": _TRACES}, "4XX": {"description": "A google.rpc.Status.", "content": _TRACES}},
    openapi_extra={"requestBody": {"required": True, "content": _TRACES}} | STUDY_PARAMETER,
)
@open_to(Role.ingest)
async def post_traces(request: Request) -> Response:
    """Takes OTLP/HTTP in protobuf or JSON, gzipped or not. Model calls and retrievals become interactions.

    The reply is sent once they are on disk. Sending a span again is harmless.
    """
    _, batch, receipt = await _take(request, partial(otlp.check, as_protobuf=otlp.is_protobuf(request)))
    return otlp.success(request, batch, receipt)


# These go before all other routes, since FastAPI's routing and dependencies cost more than storing an event does.
# So `router` only documents the two, and `let_in` calls the guard.
DIRECT_ROUTES = [
    Route(router.prefix + "/events", post_events, methods=["POST"]),
    Route(router.prefix + otlp.TRACES, post_traces, methods=["POST"]),
]


async def _take(request: Request, check: Callable[[bytes, Settings], Batch]) -> Posted:
    """Returns once the events that `check` finds in the body are on disk."""
    study, limit = await let_in(request), services(request).events
    limit.admit(study.id)
    try:
        body = await read_bytes(request)
        study, batch, receipt = await record(request, study, partial(check, body), len(body))
    except (TooLarge, Undecodable) as refusal:
        # A beacon's sender never sees the reply, and an exporter's seldom does, so the data-health page must.
        refused = Unreadable("", Problem(refusal.code, None, refusal.message))
        await record(request, study, partial(check_batch, [refused]), 0)
        raise
    if len(batch.sent) > 1:
        limit.spend(study.id, len(batch.sent) - 1)
    return study, batch, receipt

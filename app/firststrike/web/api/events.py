"""Posting events."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Request, Response
from pydantic import Field, TypeAdapter

from firststrike.errors import BadInput
from firststrike.events.batch import Batch, Receipt, check_batch
from firststrike.events.problems import IndexedProblem
from firststrike.events.schema import EXAMPLE
from firststrike.formats.readers.json_stream import read_body
from firststrike.settings import Settings, parsed
from firststrike.store.studies import StoredStudy
from firststrike.web.api.openapi import json_body, reference, study_router
from firststrike.web.api.posting import direct_route, take
from firststrike.web.http.access import Role, open_to

router = study_router("Events")
_EVENT = {"anyOf": [reference(name) for name in ("Interaction", "Feedback", "Rating", "Answers")]}


@dataclass(frozen=True, kw_only=True)
class Question:
    """An item, without what would give an attention check away."""

    key: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Questions:
    """A questionnaire, as a participant sees it."""

    key: str
    title: str
    low: float
    high: float
    low_label: str
    high_label: str
    items: list[Question]


@dataclass(frozen=True, kw_only=True)
class SpeedQuestion:
    """All that the widgets, which hold only an ingest key, may know of the study."""

    speed_scale: int
    speed_question: str
    questionnaires: Annotated[list[Questions], Field(exclude_if=lambda value: not value)]


@dataclass(kw_only=True, slots=True)
class IngestReply:
    """`ids` is in the request's order, with null for a rejected event. Only an empty list is given `study`."""

    stored: int
    duplicates: int
    ids: list[str | None]
    warnings: list[IndexedProblem]
    rejected: list[IndexedProblem]
    study: Annotated[SpeedQuestion | None, Field(exclude_if=lambda value: value is None)] = None


_as_json = TypeAdapter(IngestReply).dump_json


@router.post(
    "/events",
    summary="Post events",
    responses={
        200: {"model": IngestReply},
        422: {"model": IngestReply, "description": "Every event was rejected."},
    },
    openapi_extra=json_body(
        {"anyOf": [_EVENT, {"type": "array", "items": _EVENT}]},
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
    ),
)
@open_to(Role.ingest)
async def post_events(request: Request, study: str) -> Response:
    """Takes one JSON object, an array or JSON Lines, under any content type, gzipped or not.

    The reply is sent once the events are on disk. Sending an event again under the same id is harmless.
    """
    target, batch, receipt = await take(request, study, _check)
    status = 422 if receipt.rejected and not (receipt.stored or receipt.duplicates) else 200
    return Response(_as_json(_reply(target, batch, receipt)), status, media_type="application/json")


DIRECT_ROUTE = direct_route(f"{router.prefix}/events", post_events)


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
            for index, found in batch.warnings.items()
            if index not in rejected
            for problem in found
        ],
        rejected=[problem.at(index) for index, problem in sorted(rejected.items())],
    )
    if not batch.sent:
        # Whatever the class doesn't name is left out.
        reply.study = parsed(SpeedQuestion, study.settings.model_dump())
    return reply

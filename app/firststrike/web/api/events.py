from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic_core import to_json
from starlette.concurrency import run_in_threadpool

from firststrike.errors import BadInput, NotFound, TooLarge
from firststrike.events.problems import Problem, Unreadable
from firststrike.formats.json_events import read_body
from firststrike.ingest.batch import Batch, Outdated, Receipt, check_batch, reply
from firststrike.settings import Settings
from firststrike.store import studies
from firststrike.store.studies import Study
from firststrike.web.access import Role, caller, guard, open_to
from firststrike.web.api.shapes import ERRORS, PREFIX, IngestReply, json_body, reference
from firststrike.web.bodies import read_bytes
from firststrike.web.services import services

router = APIRouter(prefix=PREFIX, tags=["Events"], responses=ERRORS)
# Checking a body this small takes less time than handing it to a thread.
_CHECK_INLINE_UP_TO = 16_384
_EVENT = {"anyOf": [reference(name) for name in ("Interaction", "Feedback", "Rating")]}
EXAMPLE: dict[str, Any] = {
    "participant": "p03",
    "text": "what do the specks look like",
    "candidates": [{"id": "describe-bits", "score": 0.91}, {"id": "describe-colour", "score": 0.44}],
    "accepted": "describe-bits",
    "latency_ms": 140,
    "speed_rating": 5,
}


@router.post(
    "/{study}/events",
    summary="Post events",
    responses={
        200: {"model": IngestReply},
        422: {"model": IngestReply, "description": "Every event was rejected."},
    },
    openapi_extra=json_body(
        {"anyOf": [_EVENT, {"type": "array", "items": _EVENT}]},
        one_interaction={"id": "i-17", "condition": "indexed", **EXAMPLE},
        an_interaction_then_its_feedback=[
            {"id": "i-18", "participant": "p03", "text": "is it safe", "candidates": ["safety", "taste"]},
            {"type": "feedback", "interaction": "i-18", "accepted_rank": 1, "speed_rating": 4},
        ],
        an_overall_rating={"type": "rating", "participant": "p03", "speed_rating": 4},
    ),
)
@open_to(Role.ingest)
async def post_events(request: Request, study: str) -> Response:
    """Takes one JSON object, an array or JSON Lines, under any content type, gzipped or not.

    The reply is sent once the events are on disk. Sending an event again under the same id is harmless.
    """
    limit = services(request).events
    target = await _target(request, study)
    limit.check(target.id)
    limit.spend(target.id)
    try:
        body = await read_bytes(request)
        target, batch, receipt = await _record(request, target, partial(_check, body), len(body))
    except TooLarge as refusal:
        # A beacon's sender never sees the reply, so the data-health page must.
        refused = Unreadable("", Problem(refusal.code, None, refusal.message))
        await _record(request, target, partial(check_batch, [refused]), 0)
        raise
    if not batch.sent:
        # The rating widget holds only an ingest key, and this is all that it may know of the study.
        question = target.settings.model_dump(include={"speed_question", "speed_scale"})
        return JSONResponse(reply(batch, receipt) | {"study": question})
    limit.spend(target.id, len(batch.sent) - 1)
    status = 422 if receipt.rejected and not (receipt.stored or receipt.duplicates) else 200
    return Response(to_json(reply(batch, receipt)), status, media_type="application/json")


async def _target(request: Request, slug: str) -> Study:
    def find() -> Study:
        with services(request).database.read() as connection:
            return studies.get(connection, slug)

    last_seen = services(request).writer.last_seen
    last_seen[slug] = caller(request).study or last_seen.get(slug) or await run_in_threadpool(find)
    return last_seen[slug]


def _check(body: bytes, settings: Settings) -> Batch:
    if not body or body.isspace():
        raise BadInput("empty_body", "The body is empty. Send a JSON object, an array or JSON Lines.")
    return check_batch(read_body(body), settings)


async def _record(
    request: Request, target: Study, check: Callable[[Settings], Batch], size: int
) -> tuple[Study, Batch, Receipt]:
    writer = services(request).writer
    while True:
        if size <= _CHECK_INLINE_UP_TO:
            batch = check(target.settings)
        else:
            batch = await run_in_threadpool(check, target.settings)
        try:
            return target, batch, await writer.store(target, batch)
        except (Outdated, NotFound):
            writer.last_seen.pop(target.slug, None)
            await guard(request)
            target = await _target(request, target.slug)

"""Runs the parser of a participant's condition on what they typed, and stores the interaction."""

import json
import time
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Annotated, Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.routing import Route

from firststrike.changes.enrollment import check_is_open
from firststrike.errors import BadInput, Conflict, quoted
from firststrike.model.calls.replies import Json
from firststrike.model.events.batch import check_batch
from firststrike.model.events.schema import MAX_LIST
from firststrike.model.settings.study import parsed
from firststrike.model.settings.texts import Name
from firststrike.model.times import now
from firststrike.web.api.openapi import STUDY_PARAMETER, json_body, study_router
from firststrike.web.hosting.visit import Visit, Visitor, store, visit_of
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import json_object
from firststrike.web.http.posting import let_in
from firststrike.web.services import services

router = study_router("Participants")
MAX_TYPED = 2000


class Typed(Visitor):
    """What a participant typed for one of their tasks."""

    task: Name
    text: Annotated[str, Field(max_length=MAX_TYPED, pattern=r"\S")]
    started: float | str | None = Field(None, description="When they were given the goal.")
    attempt: int | None = Field(
        None,
        ge=1,
        description="Its number in the task. It makes the request safe to repeat, and rejects the last.",
    )


@router.post(
    "/parses",
    summary="Parse a text",
    openapi_extra=json_body(Typed, a_text={"participant": "p03", "task": "alarm", "text": "wake me at seven"})
    | STUDY_PARAMETER,
)
@open_to(Role.ingest)
async def parse(request: Request) -> Response:
    """Gives `{id, candidates}` once the interaction is on disk. If the parser fails, there are no candidates."""
    came, clock = now(), time.perf_counter()
    server, study = services(request), await let_in(request)
    typed = parsed(Typed, await json_object(request))
    turn: AbstractAsyncContextManager[Any] = nullcontext()
    if typed.attempt:
        turn = server.turn_of(study, typed.participant, typed.session)
    async with turn:
        visit = await visit_of(request, typed, task=typed.task)
        if typed.task not in visit.sitting.tasks:
            raise BadInput("no_such_task", f"{quoted(typed.task)} is not one of this participant's tasks.")
        interaction = _if_repeated(visit, typed) or await _parse(
            request, visit, typed, came=came, clock=clock
        )
    return JSONResponse({"id": interaction["id"], "candidates": visit.offered_in(interaction)})


# It goes before all other routes, as those of events do, since the participant is waiting.
DIRECT_ROUTE = Route(router.prefix + "/parses", parse, methods=["POST"])


def _if_repeated(visit: Visit, typed: Typed) -> Json | None:
    """The stored interaction, if this request was answered before. Raises `Conflict` if they have moved on."""
    if typed.attempt is None:
        return None
    stop, made = visit.sitting.current, len(visit.sitting.attempts(typed.task))
    is_at_the_task = stop is not None and (stop.kind, stop.name) == ("task", typed.task)
    if is_at_the_task and typed.attempt == made + 1:
        return None
    if is_at_the_task and typed.attempt == made and visit.earlier[-1]["text"] == typed.text:
        return visit.earlier[-1]
    raise Conflict("moved_on", "This participant is no longer at that attempt.")


async def _parse(request: Request, visit: Visit, typed: Typed, *, came: str, clock: float) -> Json:
    server, sitting, study = services(request), visit.sitting, visit.sitting.study
    if sitting.plan.finished:
        raise Conflict("finished", "This participant has finished.")
    if sitting.is_a_preview:
        check_is_open(study)
    task = sitting.tasks[typed.task]
    event: Json = sitting.interaction(task) | {"text": typed.text, "time": came, "started": typed.started}
    if typed.attempt:
        event["id"] = sitting.attempt_id(task.id, typed.attempt)
    # What is wrong with the request must not be paid for, nor held against the parser.
    checked = check_batch([event], study.settings)
    if checked.rejected:
        raise BadInput(checked.rejected[0].code, checked.rejected[0].message)
    event["id"] = checked.events[0].id
    server.parses.admit((study.id, typed.participant))
    given = {
        "text": typed.text,
        "situation": task.situation,
        "history": [one["text"] for one in visit.earlier],
    }
    result = await server.parsers.of(study)[event["condition"]].parse(given)
    # The browser sends the whole wait as feedback. This part of it stands if that never comes.
    event |= {"latency_ms": round((time.perf_counter() - clock) * 1000, 3), "parse_error": result.error}
    event["parse_ms"] = result.parse_ms and round(result.parse_ms, 3)
    checked = check_batch([event | {"candidates": result.candidates[:MAX_LIST]}], study.settings)
    if checked.rejected:
        event["parse_error"] = f"Its answer can't be stored: {checked.rejected[0].message}"
    else:
        event["candidates"] = json.loads(checked.events[0].body)["candidates"]
    stop = sitting.current if typed.attempt and visit.earlier else None
    await store(request, [sitting.feedback(stop, outcome="reject"), event] if stop else [event])
    return event

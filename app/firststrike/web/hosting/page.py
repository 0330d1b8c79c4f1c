"""The participants' page. Its script sends each action here, and draws the screen that it gets back."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from firststrike.changes import enrollment
from firststrike.changes.sitting import Sitting, Stop
from firststrike.errors import BadInput, NotFound
from firststrike.model.calls.replies import Json
from firststrike.model.settings.study import parsed
from firststrike.model.times import now
from firststrike.store.database import Connection
from firststrike.store.rows import annotations, studies
from firststrike.web.hosting.parses import MAX_TYPED
from firststrike.web.hosting.visit import Visitor, parsers_of, shown, sitting_of, store, stored
from firststrike.web.http import origins
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import JsonObject
from firststrike.web.http.limits import ahead_of_pages
from firststrike.web.http.responses import render
from firststrike.web.services import services

router = APIRouter(prefix="/take/{study}")


class Action(Visitor):
    """What they did on the screen `at`, after that many `attempts`. With nothing, they ask where they stand."""

    agrees: bool = False
    at: str | None = None
    attempts: int | None = None
    choice: int | None = Field(None, ge=1)
    gives_up: bool = False
    answers: dict[str, Any] | None = None


@router.get("")
@open_to(Role.ingest)
async def take_part(request: Request, study: str) -> Response:
    """The same for everyone, and it stores nothing."""
    hosted = await services(request).read_ahead(studies.get, study)
    parsers_of(services(request), hosted)
    settings = hosted.settings
    return render(
        request, "take.html", slug=study, title=settings.title, design=settings.design, longest=MAX_TYPED
    )


@router.post("/next")
@open_to(Role.ingest)
async def next_screen(request: Request, study: str, body: JsonObject) -> Json:
    """An action from a screen that they have left is passed over, so any request is safe to send again."""
    server, action = services(request), parsed(Action, body)
    hosted = await server.read_ahead(studies.get, study)
    parsers_of(server, hosted)
    if action.agrees:
        server.enrollments.admit((study, origins.address(request, server.config.behind_proxy)))
        await ahead_of_pages(enrollment.enroll, server.cache, hosted, action.participant)
    async with server.turn_of(hosted, action.participant, action.session):
        try:
            sitting = await server.read_ahead(sitting_of, server, study, action)
        except NotFound:
            enrollment.check_is_open(hosted)
            return {"kind": "consent"}
        stop = sitting.current()
        if (
            stop
            and action.at == sitting.place_of(stop)
            and action.attempts in (None, len(sitting.attempts(stop.name)))
        ):
            server.events.admit(hosted.id)
            await store(
                request,
                [_event(sitting, stop, action, await server.read_ahead(_last_attempt, sitting, stop))],
            )
            sitting = await server.read_ahead(sitting_of, server, study, action)
    if stop := sitting.current():
        return await server.read_ahead(_screen, sitting, stop)
    done = await ahead_of_pages(enrollment.finish, server.cache, hosted, action.participant)
    return {"kind": "finished", "link": done.completion_url}


def _last_attempt(connection: Connection, sitting: Sitting, stop: Stop) -> Json:
    """Empty if there is none."""
    ids = sitting.attempts(stop.name)[-1:] if stop.kind == "task" else []
    return next(iter(stored(connection, sitting.study, ids)), {})


def _event(sitting: Sitting, stop: Stop, action: Action, attempt: Json) -> Json:
    offered = attempt.get("candidates", [])[: sitting.study.settings.top_n]
    if stop.kind == "questions" and action.answers is not None:
        return sitting.response(stop, action.answers)
    if stop.kind == "rating" and action.answers:
        return sitting.feedback(stop, speed_rating=action.answers.get("speed"))
    if attempt and action.gives_up:
        return sitting.feedback(stop, outcome="give_up")
    if action.choice and action.choice <= len(offered):
        return sitting.feedback(stop, accepted=offered[action.choice - 1]["id"], accepted_rank=action.choice)
    raise BadInput("bad_action", "That can't be done on this screen.")


def _screen(connection: Connection, sitting: Sitting, stop: Stop) -> Json:
    """It names no condition and no right answer."""
    settings, stops = sitting.study.settings, list(sitting.stops())
    screen = {
        "kind": stop.kind,
        "at": sitting.place_of(stop),
        "progress": stops.index(stop) / len(stops),
        "part": stop.part,
        "parts": len(sitting.steps),
        "has_begun": sitting.trail.has_logged,
    }
    if stop.kind == "questions":
        return screen | {"form": sitting.form_of(stop).as_asked()}
    if stop.kind == "rating":
        ends = {"low": 1, "high": settings.speed_scale, "low_label": "Slowest", "high_label": "Fastest"}
        return screen | {"form": ends | {"items": [{"key": "speed", "text": settings.speed_question}]}}
    task, attempt = sitting.tasks[stop.name], _last_attempt(connection, sitting, stop)
    counted = [each for each in sitting.steps[(stop.part or 1) - 1].tasks if not each.practice]
    return screen | {
        "task": task.id,
        "goal": task.goal,
        "number": None if task.practice else counted.index(task) + 1,
        "tasks": len(counted),
        "started": attempt.get("started") or now(),
        "attempts": len(sitting.attempts(task.id)),
        "text": attempt.get("text"),
        "candidates": shown(attempt, sitting.study, annotations.descriptions(connection, sitting.study)),
    }

"""The participants' page. Its script sends each action here, and draws the screen that it gets back."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.routing import Route

from firststrike.changes import enrollment
from firststrike.changes.sitting import Stop
from firststrike.errors import BadInput, NotFound
from firststrike.model.calls.replies import Json
from firststrike.model.settings.study import parsed
from firststrike.model.times import now
from firststrike.store.rows import studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.hosting.parses import MAX_TYPED
from firststrike.web.hosting.visit import Visit, Visitor, check_is_hosted, store, visit_of
from firststrike.web.http import origins
from firststrike.web.http.access import Role, guard, open_to
from firststrike.web.http.bodies import json_object
from firststrike.web.http.limits import ahead_of_pages
from firststrike.web.http.posting import let_in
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
    settings = (await _as_it_is(request)).settings
    return render(request, "take.html", slug=study, design=settings.design, longest=MAX_TYPED)


@router.post("/next")
@open_to(Role.ingest)
async def next_screen(request: Request) -> Response:
    """An action from a screen that they have left is passed over, so any request is safe to send again."""
    server, study = services(request), await let_in(request)
    action = parsed(Action, await json_object(request))
    if action.agrees:
        server.enrollments.admit((study.slug, origins.address(request, server.config.behind_proxy)))
        await ahead_of_pages(enrollment.enroll, server.cache, await _as_it_is(request), action.participant)
    async with server.turn_of(study, action.participant, action.session):
        try:
            visit = await visit_of(request, action)
        except NotFound:
            enrollment.check_is_open(await _as_it_is(request))
            return JSONResponse({"kind": "consent"})
        if event := _event(visit, action):
            server.events.admit(study.id)
            await store(request, [event])
            visit = await visit_of(request, action)
    if stop := visit.sitting.current:
        return JSONResponse(_screen(visit, stop))
    done = await ahead_of_pages(enrollment.finish, server.cache, visit.sitting.study, action.participant)
    return JSONResponse({"kind": "finished", "link": done.completion_url})


DIRECT_ROUTE = Route(router.prefix + "/next", next_screen, methods=["POST"])


async def _as_it_is(request: Request) -> StoredStudy:
    """The study, if it is hosted. `let_in` trusts the key that it last saw, and this looks again."""
    await guard(request)
    study = await services(request).read_ahead(studies.get, request.path_params["study"])
    check_is_hosted(services(request), study)
    return study


def _event(visit: Visit, action: Action) -> Json | None:
    sitting, stop = visit.sitting, visit.sitting.current
    if not (
        stop
        and action.at == sitting.place_of(stop)
        and action.attempts in (None, len(sitting.attempts(stop.name)))
    ):
        return None
    offered = visit.offered_in(visit.earlier[-1]) if visit.earlier else []
    if stop.kind == "questions" and action.answers is not None:
        return sitting.response(stop, action.answers)
    if stop.kind == "rating" and action.answers:
        return sitting.feedback(stop, speed_rating=action.answers.get("speed"))
    if visit.earlier and action.gives_up:
        return sitting.feedback(stop, outcome="give_up")
    if action.choice and action.choice <= len(offered):
        return sitting.feedback(stop, accepted=offered[action.choice - 1]["id"], accepted_rank=action.choice)
    raise BadInput("bad_action", "That can't be done on this screen.")


def _screen(visit: Visit, stop: Stop) -> Json:
    """It names no condition and no right answer."""
    sitting = visit.sitting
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
    task, attempt = sitting.tasks[stop.name], visit.earlier[-1] if visit.earlier else {}
    counted = [each for each in sitting.steps[(stop.part or 1) - 1].tasks if not each.practice]
    return screen | {
        "task": task.id,
        "goal": task.goal,
        "number": None if task.practice else counted.index(task) + 1,
        "tasks": len(counted),
        "started": attempt.get("started") or now(),
        "attempts": len(sitting.attempts(task.id)),
        "text": attempt.get("text"),
        "candidates": visit.offered_in(attempt),
    }

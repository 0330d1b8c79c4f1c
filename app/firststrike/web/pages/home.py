"""The pages outside any study: the list of studies, a new study, signing in, and the demo's playground."""

import logging
import random
import re
import time
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import count
from firststrike.demo.parsers import PARSERS, parser
from firststrike.demo.seed import is_the_demos, playground_study
from firststrike.demo.tutor import repertoire
from firststrike.errors import BadInput, Conflict, Refusal, Unauthorized, quoted
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.templating import templates
from firststrike.reports.words.attention import at_ingest, in_the_log, too_few
from firststrike.reports.words.summary import Summary
from firststrike.store.cache import Cache, Loaded
from firststrike.store.rows import problems, studies, submissions
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import COOKIE, NO_KEY, OWNER, Role, caller, holder_of, open_to, start_session
from firststrike.web.http.bodies import Form, form_digest, new_token
from firststrike.web.http.origins import root
from firststrike.web.http.responses import redirect, render
from firststrike.web.plain_errors import Plain, plain
from firststrike.web.services import services

router = APIRouter()
# Only `firststrike demo` serves these routes.
playground = APIRouter(prefix="/playground")
_LOCAL_PATH = re.compile(r"/(?![/\\])[ -~]*")
# The list must open at once, even beside a study that is too large to load.
_MOST_STUDIES, _MOST_EVENTS = 24, 300_000


@router.get("/")
@open_to(Role.viewer, Role.labeler, Role.guest)
def studies_page(request: Request) -> Response:
    """A key for one study goes straight to that study."""
    who = caller(request)
    if who.role == Role.guest and not services(request).parsers.are_the_demos:
        raise Unauthorized("no_key", NO_KEY)
    if who.study is None:
        return _show(request, {})
    home = "/label" if who.role == Role.labeler else ""
    return redirect(request, f"/studies/{who.study.slug}{home}")


def _show(request: Request, typed: Mapping[str, str], error: Plain | None = None) -> Response:
    is_owner = caller(request).role == Role.owner
    with services(request).database.read() as connection:
        every = [study for study in studies.every(connection) if is_owner or is_the_demos(study)]
        concerns = {study.id: list(at_ingest(problems.totals(connection, study))) for study in every}
    newest_first = sorted(every, key=lambda study: study.last_arrival or study.created, reverse=True)
    return render(
        request,
        "studies.html",
        status=422 if error else 200,
        studies=newest_first,
        summaries=_summaries(services(request).cache, newest_first),
        concerns=concerns,
        typed=typed,
        error=error,
        token=new_token(),
    )


def _summaries(cache: Cache, newest_first: Sequence[StoredStudy]) -> dict[int, Markup]:
    """By the study's id. A study past the limits has one only if it is in memory, as it was when it was last read."""
    cards, room = {}, _MOST_EVENTS
    for study in [study for study in newest_first if study.events][:_MOST_STUDIES]:
        try:
            loaded = cache.load(study) if study.events <= room else cache.held(study)
            if loaded:
                cards[study.id] = loaded.page("card", partial(_card, loaded))
        except Exception:
            # One damaged study must not hide the way to the others, nor to its own Settings page.
            logging.getLogger(__name__).exception("The study %s can't be summed up.", study.slug)
        room -= study.events if study.events <= room else 0
    return cards


def _card(loaded: Loaded) -> Markup:
    canvas = Canvas(Analysis(loaded.log))
    summary = Summary(canvas)
    card = templates.get_template("parts/study_card.html").render(
        canvas=canvas,
        summary=summary,
        counts=count(canvas.analysis.sample),
        concerns=[*in_the_log(loaded.log), *too_few(summary)],
    )
    return Markup(card)


def _slug_from(title: str, *, digest: str) -> str:
    """A title in another script gives no letters, so the form's own digest stands in, which a repeat has too."""
    letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
    slug = re.sub(r"[^a-z0-9]+", "-", letters).strip("-")[:64]
    return slug if re.search("[a-z]", slug) or (slug and title.isascii()) else f"study-{digest[:6]}"


@router.post("/studies")
@open_to(Role.guest)
def create(request: Request, form: Form) -> Response:
    """With no slug typed, one is made from the title."""
    title = form.get("title", "").strip()
    database, digest = services(request).database, form_digest(request, form)
    slug = form.get("slug", "").strip() or (title and _slug_from(title, digest=digest))
    if not slug:
        return _show(request, form, Plain("Give the study a title."))
    try:
        with database.write() as connection:
            submissions.record(connection, studies.create(connection, slug, {"title": title or None}), digest)
    except (BadInput, Conflict) as refusal:
        with database.read() as connection:
            existing = studies.find(connection, slug)
            is_a_repeat = existing and submissions.is_known(connection, existing, digest)
        if not is_a_repeat:
            taken = Plain(f"Another study has the short name {quoted(slug)}. Give this one another.")
            return _show(request, form, taken if existing else plain(refusal))
    return redirect(request, f"/studies/{slug}")


@router.get("/sign-in")
@open_to(Role.anyone)
async def sign_in_page(request: Request, next: str = "/", key: str = "") -> Response:
    """With `key`, it is the link that the server printed. That always moves on, to get the key out of the address bar."""
    if not key:
        return render(request, "sign_in.html", next=next, code=None)
    response = redirect(request, "/")
    with suppress(Refusal):
        if await holder_of(request, key, services(request).failed_sign_ins) == OWNER:
            start_session(request, response, OWNER)
    return response


@router.post("/sign-in")
@open_to(Role.anyone)
async def sign_in(request: Request, form: Form) -> Response:
    """Goes on to `next`, if that is a path of this server."""
    key, target = form.get("key", "").strip().rpartition("/sign-in?key=")[2], form.get("next", "/")
    try:
        who = await holder_of(request, key, services(request).failed_sign_ins)
    except Unauthorized:
        who = None
    if who is None or who.role == Role.ingest:
        return render(request, "sign_in.html", status=401, next=target, code="wrong_key")
    if who.role == Role.labeler and who.study and not target.startswith(f"/studies/{who.study.slug}/label"):
        # Whatever link they followed, their queue is all that they may see.
        target = "/"
    response = redirect(request, target if _LOCAL_PATH.fullmatch(target) else "/")
    start_session(request, response, who)
    return response


@router.post("/sign-out")
@open_to(Role.anyone)
def sign_out(request: Request) -> Response:
    """Clears the cookie."""
    response = redirect(request, "/sign-in")
    response.delete_cookie(COOKIE, path=root(request) or "/")
    return response


@playground.get("")
@open_to(Role.guest)
def playground_page(request: Request) -> Response:
    """Free typing, with the goals in a new order each time."""
    goals = [
        {"goal": item.goal, "customer": item.customer, "situation": item.situation, "oracle": [item.id]}
        for item in repertoire()
    ]
    random.shuffle(goals)
    study = playground_study(services(request).database)
    return render(request, "playground.html", goals=goals, parsers=PARSERS, study=study)


@playground.get("/parse")
@open_to(Role.guest)
def parse(condition: str, text: Annotated[str, Query(max_length=300)], situation: str = "") -> dict[str, Any]:
    """For the page's script."""
    if condition not in PARSERS:
        raise BadInput("bad_parameter", f"condition must be one of {', '.join(PARSERS)}.")
    started = time.perf_counter()
    candidates = parser(condition).parse(text, situation)
    return {"candidates": candidates, "parse_ms": round((time.perf_counter() - started) * 1000, 2)}

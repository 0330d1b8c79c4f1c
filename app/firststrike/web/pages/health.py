"""Data health: what is wrong with what has arrived, the rejected events to mend, and dismissing the rest."""

import math
from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel

from firststrike.model.annotations import Case, CaseKind
from firststrike.model.settings.texts import Storable
from firststrike.model.times import now
from firststrike.reports.browsing.health import KINDS, ORPHANS_DISMISSED, health
from firststrike.store.database import Connection
from firststrike.store.rows import problems
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import Form, json_field
from firststrike.web.http.downloads import Download
from firststrike.web.pages.page import Page, PageNumber, StudyPage

router = APIRouter(prefix="/studies/{study}/health")
_CASES_ON_A_PAGE = 25


@router.get("")
@open_to(Role.viewer)
def health_page(page: StudyPage, cause: str = "", number: PageNumber = 1) -> Response:
    """What is wrong now, by cause. With `cause`, it lists a page of that one's cases too."""
    seen = {"time": now(), "revision": page.study.revision}
    state = health(page.analysis)
    chosen = state.cause(cause)
    cases = chosen.cases if chosen else []
    return page.respond(
        "health.html",
        tab="health",
        health=state,
        chosen=chosen,
        cases=cases[(number - 1) * _CASES_ON_A_PAGE : number * _CASES_ON_A_PAGE],
        number=number,
        pages=math.ceil(len(cases) / _CASES_ON_A_PAGE),
        cases_kept=problems.CASES_KEPT,
        set_aside=len(_to_mend(page, set_aside=True)),
        seen=seen,
    )


class _Dismissal(BaseModel):
    """`what` is a kind of case, "orphans" or "all". The page was drawn at that `time` and `revision`."""

    what: Literal[CaseKind, "orphans", "all"]
    cause: dict[Literal["code", "field"], Annotated[str, Storable] | None] = {}
    time: Annotated[str, Storable]
    revision: int


@router.post("/dismiss")
def dismiss(page: StudyPage, form: Form) -> Response:
    """Only what had come when the page was drawn goes."""
    page.apply(form, _dismiss, json_field(form, "dismissal", _Dismissal))
    return page.redirect("health", notice="Dismissed. If it happens again, it shows again.")


def _dismiss(connection: Connection, locked: StoredStudy, asked: _Dismissal) -> None:
    for kind in KINDS:
        if asked.what in (kind, "all"):
            problems.dismiss(connection, locked, kind, asked.time, asked.cause)
    if asked.what in ("orphans", "all"):
        since = min(asked.revision, locked.revision) - problems.totals(connection, locked)[ORPHANS_DISMISSED]
        problems.record(connection, locked, +Counter({ORPHANS_DISMISSED: since}), [])


@router.get("/rejected.jsonl")
@open_to(Role.viewer)
def rejected_events(page: StudyPage, set_aside: bool = False) -> Response:
    """The events as they were sent, oldest first, so that they can be mended and sent again in order."""
    # A broken event may have been spread over lines.
    lines = (
        case.payload.replace("\n", " ").replace("\r", " ").encode() + b"\n"
        for case in reversed(_to_mend(page, set_aside=set_aside))
    )
    return Download(lines, page.analysis.file_name("rejected.jsonl"), "application/x-ndjson")


def _to_mend(page: Page, *, set_aside: bool) -> list[Case]:
    """The anonymous form has no payloads, and a request that was too large left none."""
    if page.query.anonymous:
        return []
    cases = page.server.read(problems.recent, page.study, "rejected", set_aside=set_aside)
    return [case for case in cases if case.payload]

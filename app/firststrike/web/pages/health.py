"""Is the data arriving as it should?"""

import math

from fastapi import APIRouter, Response

from firststrike.reports.health import health
from firststrike.store.problems import CASES_KEPT
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.downloads import Download
from firststrike.web.pages.page import PageNumber, StudyPage

router = APIRouter(prefix="/studies/{study}/health")
_CASES_ON_A_PAGE = 25


@router.get("")
@open_to(Role.viewer)
def health_page(page: StudyPage, cause: str = "", number: PageNumber = 1) -> Response:
    """What went wrong at ingest, by cause. With `cause`, it lists a page of that one's cases too."""
    found = health(page.analysis)
    chosen = found.cause(cause)
    cases = chosen.cases if chosen else []
    return page.respond(
        "health.html",
        tab="health",
        health=found,
        chosen=chosen,
        cases=cases[(number - 1) * _CASES_ON_A_PAGE : number * _CASES_ON_A_PAGE],
        number=number,
        pages=math.ceil(len(cases) / _CASES_ON_A_PAGE),
        cases_kept=CASES_KEPT,
    )


@router.get("/rejected.jsonl")
@open_to(Role.viewer)
def rejected_events(page: StudyPage) -> Response:
    """The events as they were sent, oldest first, so that they can be mended and sent again in order."""
    cases = reversed(page.analysis.log.archive.cases("rejected"))
    # A broken event may have been spread over lines. A request that was too large left nothing to mend.
    lines = (
        case.payload.replace("\n", " ").replace("\r", " ").encode() + b"\n" for case in cases if case.payload
    )
    return Download(lines, f"{page.study.slug}-rejected.jsonl", "application/x-ndjson")

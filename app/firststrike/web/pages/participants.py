"""Who is doing what, live."""

import json
import math
from datetime import UTC, datetime
from functools import partial

from fastapi import APIRouter, Response

from firststrike.errors import BadInput
from firststrike.evaluation.flags import RULES
from firststrike.evaluation.query import Query
from firststrike.evaluation.roster import roster
from firststrike.evaluation.selection import Selection
from firststrike.events.annotations import NewExclusion
from firststrike.reports import design_doubts
from firststrike.settings import parsed
from firststrike.store.studies import StoredStudy
from firststrike.studies.excluding import add_once
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import Form, read_number
from firststrike.web.pages.page import StudyPage
from firststrike.web.services import NamedStudy

router = APIRouter(prefix="/studies/{study}/participants")
_PEOPLE_ON_A_PAGE = 100


def _stamp(study: StoredStudy) -> str:
    """Someone drops out by doing nothing, so with a design it also moves each minute."""
    return f"{study.stamp} {datetime.now(UTC):%H:%M}" if study.settings.design else study.stamp


@router.get("")
@open_to(Role.viewer)
def participants_page(page: StudyPage) -> Response:
    """The flagged come first."""
    found = roster(page.analysis.log, now=datetime.now(UTC))
    pages = max(math.ceil(len(found.participants) / _PEOPLE_ON_A_PAGE), 1)
    number = min(max(read_number(page.request.query_params.get("page", "1")), 1), pages)
    return page.respond(
        "participants.html",
        tab="participants",
        roster=found,
        people=found.participants[(number - 1) * _PEOPLE_ON_A_PAGE : number * _PEOPLE_ON_A_PAGE],
        flagged=sum(bool(person.flags) and person.status != "excluded" for person in found.participants),
        doubts=list(design_doubts.of_the_events(page.analysis.log)),
        rules=RULES,
        whole_study=Selection(Query(anonymous=page.query.anonymous)),
        number=number,
        pages=pages,
        stamp=_stamp(page.study),
        watch="participants/revision",
    )


@router.get("/revision")
@open_to(Role.viewer)
def revision(study: NamedStudy) -> dict[str, str]:
    """The page polls this."""
    return {"revision": _stamp(study)}


@router.post("/exclude")
def exclude(page: StudyPage, form: Form) -> Response:
    """The name comes as JSON, since a form would change any line break in it."""
    try:
        participant = json.loads(form.get("who", ""))
    except (ValueError, RecursionError):
        raise BadInput("bad_form", "That form names nobody. Reload the page.") from None
    new = parsed(NewExclusion, {"participant": participant, "reason": form.get("reason", "")})
    page.apply(form, partial(add_once, new=new))
    return page.redirect("participants")

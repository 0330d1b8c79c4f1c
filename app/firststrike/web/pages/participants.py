"""Who is doing what, live; and leaving people, sessions and time spans out of the analysis."""

import math
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Response

from firststrike.analysis.attrition import flow, matched
from firststrike.analysis.people.flags import RULES
from firststrike.analysis.people.roster import roster
from firststrike.analysis.query.query import Query
from firststrike.analysis.query.selection import Selection
from firststrike.changes.applying import excluding
from firststrike.changes.enrollment import free_the_place
from firststrike.errors import BadInput
from firststrike.model.dimensions import dimension
from firststrike.reports.words import design_doubts
from firststrike.store.rows import exclusions
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import Form, json_field
from firststrike.web.pages.page import PageNumber, StudyPage
from firststrike.web.services import NamedStudy, Number

router = APIRouter(prefix="/studies/{study}")
_PEOPLE_ON_A_PAGE = 100


def _stamp(study: StoredStudy) -> str:
    """Someone drops out by doing nothing, so with a design it also moves each minute."""
    return f"{study.stamp} {datetime.now(UTC):%H:%M}" if study.settings.design else study.stamp


@router.get("/participants")
@open_to(Role.viewer)
def participants_page(page: StudyPage, number: PageNumber = 1) -> Response:
    """The flagged come first."""
    everyone = roster(page.analysis.log, now=datetime.now(UTC))
    pages = max(math.ceil(len(everyone.participants) / _PEOPLE_ON_A_PAGE), 1)
    number = min(number, pages)
    return page.respond(
        "participants.html",
        tab="participants",
        roster=everyone,
        people=everyone.participants[(number - 1) * _PEOPLE_ON_A_PAGE : number * _PEOPLE_ON_A_PAGE],
        flagged=sum(bool(person.flags) and person.status != "excluded" for person in everyone.participants),
        doubts=list(design_doubts.of_the_events(page.analysis.log)),
        rules=RULES,
        unfinished={one.participant for one in page.analysis.log.annotations.enrollments if not one.finished},
        whole_study=Selection(Query(anonymous=page.query.anonymous)),
        number=number,
        pages=pages,
        stamp=_stamp(page.study),
        watch="participants/revision",
    )


@router.get("/participants/revision")
@open_to(Role.viewer)
def revision(study: NamedStudy) -> dict[str, str]:
    """The page polls this."""
    return {"revision": _stamp(study)}


@router.post("/participants/exclude")
def exclude_a_participant(page: StudyPage, form: Form) -> Response:
    """By the button beside their name."""
    fields = {"participant": json_field(form, "who", str), "reason": form.get("reason", "")}
    page.apply(form, excluding(page.server.cache, page.study, fields))
    return page.redirect("participants", "Excluded.")


@router.post("/participants/free")
def free_a_place(page: StudyPage, form: Form) -> Response:
    """By the button beside their name."""
    page.apply(form, free_the_place, json_field(form, "who", str))
    return page.redirect("participants", "Their place is free.")


@router.get("/exclusions")
@open_to(Role.viewer)
def exclusions_page(page: StudyPage) -> Response:
    """Each exclusion, and what they leave."""
    analysis = page.analysis
    return page.respond("exclusions.html", tab="exclusions", flow=flow(analysis), matched=matched(analysis))


@router.post("/exclusions")
def exclude(page: StudyPage, form: Form) -> Response:
    """From the fields that were filled in."""
    given: dict[str, Any] = {name: value for name, value in form.items() if value}
    try:
        name, value = given.pop("dimension", None), given.pop("value", None)
        if (name is None) != (value is None):
            raise BadInput("bad_form", "To exclude by something else, choose what and also give its value.")
        for field in given.keys() & {"participant", "session"}:
            given[field] = page.as_logged(field, given[field])
        if name:
            given["where"] = {name: page.as_logged(dimension(name).name, value)}
        page.apply(form, excluding(page.server.cache, page.study, given))
    except BadInput as refusal:
        return exclusions_page(page.refusing(refusal, form))
    return page.redirect("exclusions", "Excluded.")


@router.post("/exclusions/{number}/lift")
def lift(page: StudyPage, number: Number) -> Response:
    """What it matched counts again."""
    page.remove(exclusions.lift, number)
    return page.redirect("exclusions", "Lifted.")

"""Leaving people, sessions and time spans out of the analysis."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from firststrike.errors import BadInput
from firststrike.evaluation.flow import flow, matched
from firststrike.events.annotations import NewExclusion
from firststrike.settings import parsed
from firststrike.store import exclusions
from firststrike.studies.excluding import add_once, check_keys
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import Form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.plain_errors import Plain, plain
from firststrike.web.services import Number, services

router = APIRouter(prefix="/studies/{study}/exclusions")


@router.get("")
@open_to(Role.viewer)
def exclusions_page(page: StudyPage) -> Response:
    """Each exclusion, and what they leave."""
    return _show(page, typed={})


def _show(page: Page, *, typed: dict[str, str], error: Plain | None = None) -> Response:
    return page.respond(
        "exclusions.html",
        tab="exclusions",
        status=422 if error else 200,
        flow=flow(page.analysis),
        matched=matched(page.analysis),
        error=error,
        typed=typed,
    )


@router.post("")
def add(page: StudyPage, form: Form) -> Response:
    """From the fields that were filled in."""
    given: dict[str, Any] = {name: value for name, value in form.items() if value}
    try:
        name, value = given.pop("dimension", None), given.pop("value", None)
        if (name is None) != (value is None):
            raise BadInput("bad_form", "To exclude by something else, choose what and also give its value.")
        new = parsed(NewExclusion, given | {"where": {name: value}} if name else given)
        check_keys(services(page.request).cache, page.study, new)
        page.apply(form, partial(add_once, new=new))
    except BadInput as refusal:
        return _show(page, typed=dict(form), error=plain(refusal))
    return page.redirect("exclusions")


@router.post("/{number}/lift")
def lift(page: StudyPage, number: Number) -> Response:
    """What it matched counts again."""
    page.apply(number, partial(exclusions.lift, number=number, missing_ok=True))
    return page.redirect("exclusions")

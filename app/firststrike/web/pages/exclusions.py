"""Leaving people, sessions and time spans out of the analysis."""

from fastapi import APIRouter, Response

from firststrike.errors import BadInput
from firststrike.web.access import Role, open_to
from firststrike.web.api import planning
from firststrike.web.bodies import Form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import redirect

router = APIRouter(prefix="/studies/{study}/exclusions")


@router.get("")
@open_to(Role.viewer)
def exclusions_page(page: StudyPage) -> Response:
    return _respond(page, None, {})


def _respond(page: Page, error: str | None, typed: dict[str, str]) -> Response:
    everything = page.view.log.interactions
    rows = [
        (exclusion, everything.select(exclusion.matches.sum()).item()) for exclusion in page.view.exclusions
    ]
    return page.respond(
        "exclusions.html", "exclusions", status=422 if error else 200, rows=rows, error=error, typed=typed
    )


@router.post("")
def add(page: StudyPage, form: Form) -> Response:
    try:
        planning.add_exclusion(
            page.request, page.view.study, {name: value for name, value in form.items() if value}
        )
    except BadInput as refusal:
        return _respond(page, refusal.message, dict(form))
    return redirect(page.request, f"/studies/{page.view.study.slug}/exclusions")


@router.post("/{number}/lift")
def lift(page: StudyPage, number: planning.Number) -> Response:
    planning.lift_exclusion(page.request, page.view.study, number)
    return redirect(page.request, f"/studies/{page.view.study.slug}/exclusions")

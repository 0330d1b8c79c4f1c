"""The routes of the pages that are made of measures and charts."""

from fastapi import APIRouter, Response

from firststrike.web.access import Role, caller, open_to
from firststrike.web.pages import accuracy, negotiation, overview, speed
from firststrike.web.pages.page import Page, StudyPage, remembered
from firststrike.web.pages.snippets import curl_snippet
from firststrike.web.services import NamedStudy

router = APIRouter(prefix="/studies/{study}")


@router.get("")
@open_to(Role.viewer)
def overview_page(page: StudyPage) -> Response:
    # That page shows the ingest key.
    if page.view.log.interactions.is_empty() and caller(page.request).role == Role.owner:
        return page.respond("first_event.html", "", curl=curl_snippet(page))
    return _overview(page)


@remembered
def _overview(page: Page) -> Response:
    return page.respond("overview.html", "", overview.sections(page), tiles=overview.tiles(page))


@router.get("/accuracy")
@open_to(Role.viewer)
@remembered
def accuracy_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "accuracy", accuracy.sections(page), lead=accuracy.LEAD)


@router.get("/negotiation")
@open_to(Role.viewer)
@remembered
def negotiation_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "negotiation", negotiation.sections(page), lead=negotiation.LEAD)


@router.get("/speed")
@open_to(Role.viewer)
@remembered
def speed_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "speed", speed.sections(page), lead=speed.LEAD)


@router.get("/revision")
@open_to(Role.viewer)
def revision(study: NamedStudy) -> dict[str, str]:
    """Live pages poll this, and reload only when it moves."""
    return {"revision": study.stamp}

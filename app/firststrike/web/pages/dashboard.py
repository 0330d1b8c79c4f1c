"""The routes of the pages that are made of measures and charts."""

from fastapi import APIRouter, Response

from firststrike.web.pages import accuracy, negotiation, overview, speed
from firststrike.web.pages.page import StudyPage
from firststrike.web.pages.snippets import curl_snippet
from firststrike.web.services import NamedStudy

router = APIRouter(prefix="/studies/{study}")


@router.get("")
def overview_page(page: StudyPage) -> Response:
    if page.view.log.interactions.is_empty():
        return page.respond("first_event.html", "", curl=curl_snippet(page))
    return page.respond("overview.html", "", overview.sections(page), tiles=overview.tiles(page))


@router.get("/accuracy")
def accuracy_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "accuracy", accuracy.sections(page), lead=accuracy.LEAD)


@router.get("/negotiation")
def negotiation_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "negotiation", negotiation.sections(page), lead=negotiation.LEAD)


@router.get("/speed")
def speed_page(page: StudyPage) -> Response:
    return page.respond("sections.html", "speed", speed.sections(page), lead=speed.LEAD)


@router.get("/revision")
def revision(study: NamedStudy) -> dict[str, int]:
    """Live pages poll this, and reload only when it moves."""
    return {"revision": study.revision}

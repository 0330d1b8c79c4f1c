"""A route for each chapter."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from firststrike.errors import NotFound, quoted
from firststrike.formats.writers.csv_file import csv_chunks
from firststrike.reports.attention import at_ingest
from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.chapters.chapter import Chapter
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.listing import Listing
from firststrike.reports.exports.result_files import comparison_csv
from firststrike.reports.exports.table import provenance
from firststrike.web.http import sessions
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.downloads import Download
from firststrike.web.pages.navigation import path_of
from firststrike.web.pages.page import Page, StudyPage, live_stamp
from firststrike.web.pages.snippets import curl_snippet
from firststrike.web.services import NamedStudy

router = APIRouter(prefix="/studies/{study}")


def show(page: Page, chapter: Chapter, *, status: int = 200, **context: Any) -> Response:
    """In the template that is named after the chapter or, if there is none, as plain sections."""
    templates = [f"chapters/{chapter.slug}.html", "chapters/sections.html"]
    content = chapter.content(page.canvas)
    return page.respond(
        templates, tab=path_of(chapter), status=status, chapter=chapter, content=content, **context
    )


def _serve(page: Page, chapter: Chapter) -> Response:
    request = page.request
    if key := request.query_params.get("csv"):
        return _csv(page, chapter, key)
    if not chapter.is_remembered:
        return show(page, chapter)
    shown_as = (
        str(request.url),
        repr(page.study),
        page.stamp,
        caller(request).role,
        sessions.COOKIE in request.cookies,
    )
    return HTMLResponse(page.loaded.page(shown_as, lambda: bytes(show(page, chapter).body)))


def _csv(page: Page, chapter: Chapter, key: str) -> Response:
    if key == "comparison":
        return Download(comparison_csv(page.canvas.comparison), f"{page.study.slug}-compare.csv")
    content = chapter.content(page.canvas)
    items: list[Chart | Listing] = [*content.charts, *content.listings]
    for item in items:
        if item.key == key:
            frame = item.frame().with_columns(**provenance(page.analysis))
            return Download(csv_chunks([frame]), f"{page.study.slug}-{item.key}.csv")
    raise NotFound("no_such_chart", f"This page has no chart {quoted(key)}.")


@router.get("")
@open_to(Role.viewer, Role.labeler)
def first_page(page: StudyPage) -> Response:
    """The first chapter or, until there is an interaction, how to send one. A labeler goes on to their queue."""
    if caller(page.request).role == Role.labeler:
        return page.redirect("label")
    # Those instructions show the ingest key.
    if page.loaded.log.interactions.is_empty() and caller(page.request).role == Role.owner:
        concerns = list(at_ingest(page.loaded.log.archive.case_counts()))
        return page.respond("first_event.html", tab="", curl=curl_snippet(page), concerns=concerns)
    return _serve(page, CHAPTERS[0])


def _add_route(chapter: Chapter) -> None:
    @router.get(f"/{chapter.slug}")
    @open_to(Role.viewer)
    def chapter_page(page: StudyPage) -> Response:
        return _serve(page, chapter)


for _chapter in CHAPTERS[1:]:
    _add_route(_chapter)


@router.get("/revision")
@open_to(Role.viewer)
def revision(request: Request, study: NamedStudy) -> dict[str, str]:
    """Live pages poll this, and reload only when it moves."""
    return {"revision": live_stamp(request, study)}

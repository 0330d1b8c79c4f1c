"""The files of a paper."""

from fastapi import APIRouter, Request, Response

from firststrike.formats.archives import zip_chunks
from firststrike.web.access import Role, open_to
from firststrike.web.api.planning import WithBaseline
from firststrike.web.api.reports import view_of
from firststrike.web.api.shapes import ERRORS, PREFIX, file_reply
from firststrike.web.paper import Paper
from firststrike.web.rendering import download
from firststrike.web.services import NamedStudy

router = APIRouter(prefix=PREFIX, tags=["Comparing and publishing"], responses=ERRORS)


@router.get("/{study}/report.html", response_class=Response, responses=file_reply("text/html"))
@open_to(Role.viewer)
def report_html(request: Request, found: NamedStudy, query: WithBaseline) -> Response:
    """A self-contained report that works offline and prints well."""
    content = Paper(view_of(request, found, query), query.baseline).html()
    return download([content], f"{found.slug}-report.html", "text/html; charset=utf-8")


@router.get("/{study}/paper.zip", response_class=Response, responses=file_reply("application/zip"))
@open_to(Role.viewer)
def paper_zip(request: Request, found: NamedStudy, query: WithBaseline) -> Response:
    """That report, the tables as CSV, Markdown and LaTeX, and the methods paragraph."""
    files = Paper(view_of(request, found, query), query.baseline).files()
    return download(
        zip_chunks((name, [content]) for name, content in files.items()),
        f"{found.slug}-paper.zip",
        "application/zip",
    )

"""How to instrument an app for one study."""

from fastapi import APIRouter, Response

from firststrike import paths
from firststrike.web.http.access import Role, open_to
from firststrike.web.pages.page import StudyPage
from firststrike.web.pages.snippets import (
    curl_snippet,
    enrollment_snippet,
    javascript_snippet,
    opentelemetry_snippet,
    python_snippet,
)

router = APIRouter()


@router.get("/studies/{study}/connect")
def connect_page(page: StudyPage) -> Response:
    """A snippet for each client."""
    snippets = {
        "python": python_snippet(page),
        "javascript": javascript_snippet(page),
        "enrollment": enrollment_snippet(page),
        "opentelemetry": opentelemetry_snippet(page),
        "curl": curl_snippet(page),
    }
    return page.respond("connect.html", tab="connect", snippets=snippets)


@router.get("/static/client/firststrike_client.py")
@open_to(Role.anyone)
def python_client() -> Response:
    """The client as one file, for an app that would rather not install us."""
    return Response((paths.PACKAGE / "client.py").read_bytes(), media_type="text/x-python")

"""Health, and the API's own documentation."""

from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from firststrike.events.schema import Feedback, Interaction, Rating
from firststrike.ingest.labels import SentLabel
from firststrike.settings import Settings
from firststrike.store import studies
from firststrike.store.keys import NewKey
from firststrike.store.planning import NewCost, NewExclusion
from firststrike.web.access import Role, open_to
from firststrike.web.api.shapes import ERRORS, NewStudy
from firststrike.web.rendering import render, root
from firststrike.web.services import services

router = APIRouter()


@router.get("/healthz", tags=["Health"], responses=ERRORS)
@open_to(Role.anyone)
def health(request: Request) -> dict[str, str]:
    """200 while the database answers."""
    with services(request).database.read() as connection:
        studies.find(connection, "any")
    return {"status": "ok"}


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    bodies = TypeAdapter[Any](
        Interaction | Feedback | Rating | NewStudy | Settings | SentLabel | NewExclusion | NewCost | NewKey
    )
    read_by_hand = bodies.json_schema(ref_template="#/components/schemas/{model}")["$defs"]
    components = {
        "schemas": read_by_hand | document["components"]["schemas"],
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    return document | {
        "components": components,
        "security": [{"key": []}, {}],
        "servers": [{"url": root(request) or "/"}],
    }


@router.get("/docs", include_in_schema=False)
def docs(request: Request) -> Response:
    return render(request, "api_docs.html")

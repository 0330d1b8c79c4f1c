"""The API's own documentation, what its routes share in that, and the health check."""

from dataclasses import dataclass
from typing import Any, Union

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from firststrike.analysis.query.query import PARAMETERS, Parameter
from firststrike.model.events.schema import SHAPES
from firststrike.store.rows import studies
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.origins import root
from firststrike.web.http.responses import render
from firststrike.web.services import services

router = APIRouter()
PREFIX = "/api/v1/studies"
Json = dict[str, Any]
_REFERENCE = "#/components/schemas/{name}"
# The models of the bodies that routes read for themselves.
_REFERRED_TO: list[type] = []
ANY_EVENT = {"anyOf": [{"$ref": _REFERENCE.format(name=shape.__name__)} for shape in SHAPES.values()]}
# For a route that reads it from the request itself.
STUDY_PARAMETER = {
    "parameters": [{"name": "study", "in": "path", "required": True, "schema": {"type": "string"}}]
}


@dataclass(frozen=True)
class Error:
    """Every refusal: a code for programs, and a message for people."""

    code: str
    message: str


ERRORS: dict[int | str, Json] = {
    "4XX": {"model": Error, "description": "Refused; the message names the cause."},
    503: {"model": Error, "description": "The database is unavailable. Try again after Retry-After seconds."},
}


def study_router(heading: str) -> APIRouter:
    """For the routes of one of a study's resources, listed under this heading."""
    return APIRouter(prefix=f"{PREFIX}/{{study}}", tags=[heading], responses=ERRORS)


def _described(parameter: Parameter) -> Json:
    schema = parameter.adapter.json_schema()
    if parameter.is_repeatable:
        schema = {"type": "array", "items": schema}
    return {"name": parameter.name, "in": "query", "description": parameter.meaning, "schema": schema}


# For `openapi_extra`, on each route that takes a `Filtered` analysis.
FILTERS = {"parameters": [_described(parameter) for parameter in PARAMETERS.values()]}


def json_body(shape: type | Json, **examples: Any) -> Json:
    """Documents a body that the route reads for itself, which it does only once access is settled."""
    schema = reference(shape) if isinstance(shape, type) else shape
    shown = {name: {"summary": name.replace("_", " "), "value": value} for name, value in examples.items()}
    content = {"application/json": {"schema": schema, "examples": shown}}
    return {"requestBody": {"required": True, "content": content}}


def reference(model: type) -> Json:
    """Points at the schema of a model, which the document will then hold."""
    _REFERRED_TO.append(model)
    return {"$ref": _REFERENCE.format(name=model.__name__)}


def _event_components() -> Json:
    _, schemas = msgspec.json.schema_components(list(SHAPES.values()), ref_template=_REFERENCE)
    # An event that names no type is an interaction.
    schemas["Interaction"]["required"].remove("type")
    # These are stored as the fields that they stand for.
    schemas["Interaction"]["properties"] |= {
        "tool_calls": {
            "description": "A model's reply or the list of its calls, in the place of candidates."
        },
        "oracle_calls": {"description": "The right calls, in the place of oracle and oracle_slots."},
    }
    return schemas


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> Json:
    """FastAPI's document, with what that can't know."""
    document: Json = request.app.openapi()
    models: Any = Union[*_REFERRED_TO]
    bodies = TypeAdapter[Any](models).json_schema(ref_template=_REFERENCE.format(name="{model}"))
    components = {
        "schemas": bodies["$defs"] | _event_components() | document["components"]["schemas"],
        "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
    }
    return document | {
        "components": components,
        "security": [{"key": []}, {}],
        "servers": [{"url": root(request) or "/"}],
    }


@router.get("/docs", include_in_schema=False)
def docs(request: Request) -> Response:
    """The document as a page."""
    return render(request, "api_docs.html")


@router.get("/healthz", tags=["Health"], responses=ERRORS)
@open_to(Role.anyone)
async def health(request: Request) -> dict[str, str]:
    """200 while the database answers."""
    await services(request).read_ahead(studies.find, "any")
    return {"status": "ok"}

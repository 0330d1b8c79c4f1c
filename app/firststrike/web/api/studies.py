from typing import Any

from fastapi import APIRouter, Request

from firststrike.errors import BadInput
from firststrike.store import studies
from firststrike.store.studies import Study
from firststrike.web.api.shapes import ERRORS, PREFIX, StudyReply, json_body, reference
from firststrike.web.bodies import JsonObject
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix=PREFIX, tags=["Studies"], responses=ERRORS)


def _described(study: Study) -> dict[str, Any]:
    return {
        "slug": study.slug,
        **study.settings.model_dump(),
        "ingest_key": study.ingest_key,
        "created": study.created,
        "events": study.events,
        "simulated": study.simulated,
    }


@router.post(
    "",
    status_code=201,
    response_model=StudyReply,
    openapi_extra=json_body(reference("NewStudy"), a_pilot={"slug": "pilot", "timezone": "Europe/Berlin"}),
)
def create_study(request: Request, body: JsonObject) -> dict[str, Any]:
    """Only `slug` is required. The reply holds the key with which apps post events."""
    with services(request).database.write() as connection:
        return _described(studies.create(connection, body.pop("slug", None), body))


@router.get("", response_model=list[StudyReply])
def list_studies(request: Request) -> list[dict[str, Any]]:
    with services(request).database.read() as connection:
        return [_described(study) for study in studies.every(connection)]


@router.get("/{study}", response_model=StudyReply)
def get_study(found: NamedStudy) -> dict[str, Any]:
    return _described(found)


@router.patch(
    "/{study}",
    response_model=StudyReply,
    openapi_extra=json_body(reference("Settings"), top_five={"top_n": 5}),
)
def change_settings(request: Request, found: NamedStudy, body: JsonObject) -> dict[str, Any]:
    """Changes the settings given. No stored event changes."""
    if body.pop("slug", found.slug) != found.slug:
        raise BadInput("bad_setting", "A study's slug can't change, since apps post to it. Change its title.")
    # What a GET gave may be sent back whole.
    changes = {name: value for name, value in body.items() if name not in ("created", "events", "simulated")}
    if changes.get("ingest_key") == found.ingest_key:
        del changes["ingest_key"]
    with services(request).database.write() as connection:
        return _described(studies.change_settings(connection, found, changes))


@router.delete("/{study}", status_code=204)
def delete_study(request: Request, found: NamedStudy) -> None:
    """Deletes the study and all its events, for good."""
    with services(request).database.write() as connection:
        studies.delete(connection, found)
    services(request).cache.forget(found)

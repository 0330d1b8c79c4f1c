"""Keys, and erasure."""

from typing import Any

from fastapi import APIRouter, Request

from firststrike.settings import parsed
from firststrike.store import erasure, keys, studies, upkeep
from firststrike.web.api.planning import Number
from firststrike.web.api.shapes import ERRORS, PREFIX, json_body, reference
from firststrike.web.bodies import JsonObject
from firststrike.web.services import NamedStudy, services

router = APIRouter(prefix=PREFIX, tags=["Keys and erasure"], responses=ERRORS)


@router.get("/{study}/keys")
def list_keys(request: Request, found: NamedStudy) -> list[dict[str, Any]]:
    with services(request).database.read() as connection:
        return [key._asdict() for key in keys.every(connection, found)]


@router.post(
    "/{study}/keys",
    status_code=201,
    openapi_extra=json_body(reference("NewKey"), a_labeler={"name": "second", "role": "labeler"}),
)
def issue_key(request: Request, found: NamedStudy, body: JsonObject) -> dict[str, Any]:
    """The reply's `key` is shown only this once."""
    with services(request).database.write() as connection:
        key, secret = keys.issue(connection, found, parsed(keys.NewKey, body))
    return key._asdict() | {"key": secret}


@router.delete("/{study}/keys/{number}", status_code=204)
def revoke_key(request: Request, found: NamedStudy, number: Number) -> None:
    """It also ends the browser sessions that signed in with the key."""
    with services(request).database.write() as connection:
        keys.revoke(connection, found, number)


@router.post("/{study}/ingest-key")
def rotate_ingest_key(request: Request, found: NamedStudy) -> dict[str, str]:
    """The old key stops working at once. Our clients keep their events until they are given the new one."""
    with services(request).database.write() as connection:
        rotated = studies.update(
            connection, studies.lock(connection, found), ingest_key=studies.new_ingest_key()
        )
    return {"ingest_key": rotated.ingest_key}


@router.delete("/{study}/participants/{participant:path}")
def erase_participant(request: Request, found: NamedStudy, participant: str) -> dict[str, dict[str, int]]:
    """Removes their events, feedback, labels, replay results and rejected payloads for good, and refuses resends."""
    with services(request).database.write() as connection:
        counts = erasure.erase(connection, found, participant)
    services(request).cache.forget(found)
    upkeep.purge(services(request).database)
    return {"erased": counts}

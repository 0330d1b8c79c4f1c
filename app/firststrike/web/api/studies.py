"""Studies, and what the owner keeps beside each: its keys, its imports and its development log."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fastapi import APIRouter, Request
from pydantic import Field

from firststrike.analysis.improve.spending import Spending, spending
from firststrike.changes import removal
from firststrike.changes.applying import apply
from firststrike.errors import BadInput, quoted
from firststrike.log.clock import NO_TIME
from firststrike.model.annotations import Cost, NewCost
from firststrike.model.settings.study import Settings, parsed
from firststrike.reports.words.wording import plural
from firststrike.store.cache import Cache
from firststrike.store.rows import costs, imports, keys, studies
from firststrike.store.rows.imports import Import
from firststrike.store.rows.keys import IssuedKey, Key, NewKey
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.api.openapi import ERRORS, FILTERS, PREFIX, Error, json_body
from firststrike.web.api.parameters import Filtered
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.bodies import JsonObject
from firststrike.web.services import NamedStudy, Number, services

router = APIRouter(prefix=PREFIX, tags=["Studies"], responses=ERRORS)
_ONLY_IN_REPLIES = ("created", "events", "simulated", "warnings")


class NewStudy(Settings):
    """A study's slug, with any of its settings."""

    slug: str = Field(description="The study's name in URLs.", examples=["pilot"])


class StudyReply(NewStudy):
    """A study's settings and state."""

    ingest_key: str
    created: str
    simulated: bool
    events: int = Field(description="How many events have been stored.")


class ChangedStudy(StudyReply):
    """A study after a change to its settings."""

    warnings: list[Error] = Field([], exclude_if=lambda warnings: not warnings)


@dataclass(frozen=True)
class IngestKey:
    """The key with which apps post events."""

    ingest_key: str


def _reply(study: StoredStudy) -> StudyReply:
    return StudyReply(
        **study.settings.model_dump(),
        slug=study.slug,
        ingest_key=study.ingest_key,
        created=study.created,
        simulated=study.simulated,
        events=study.events,
    )


@router.post(
    "",
    status_code=201,
    openapi_extra=json_body(NewStudy, a_pilot={"slug": "pilot", "timezone": "Europe/Berlin"}),
)
@open_to(Role.guest)
def create_study(request: Request, body: JsonObject) -> StudyReply:
    """Only `slug` is required. The reply holds the key with which apps post events."""
    with services(request).database.write() as connection:
        return _reply(studies.create(connection, body.pop("slug", None), body))


@router.get("")
def list_studies(request: Request) -> list[StudyReply]:
    """Every study on this server."""
    return [_reply(study) for study in services(request).read(studies.every)]


@router.get("/{study}")
def get_study(study: NamedStudy, anonymous: bool = False) -> StudyReply:
    """Its settings, its ingest key and its size. `anonymous` only leaves out when it was made."""
    return _reply(replace(study, created=NO_TIME) if anonymous else study)


@router.patch("/{study}", openapi_extra=json_body(Settings, top_five={"top_n": 5}))
def change_settings(request: Request, study: NamedStudy, body: JsonObject) -> ChangedStudy:
    """Changes the settings given. No stored event changes, but `warnings` says if questionnaires' scores did."""
    if body.pop("slug", study.slug) != study.slug:
        raise BadInput("bad_setting", "A study's slug can't change, since apps post to it. Change its title.")
    # What a reply gave may be sent back whole.
    changes = {name: value for name, value in body.items() if name not in _ONLY_IN_REPLIES}
    if changes.get("ingest_key") == study.ingest_key:
        del changes["ingest_key"]
    changed = apply(services(request).database, study, studies.change_settings, changes)
    warnings = list(_rescorings(services(request).cache, study, changed.settings))
    return ChangedStudy(**dict(_reply(changed)), warnings=warnings)


def _rescorings(cache: Cache, old: StoredStudy, settings: Settings) -> Iterator[Error]:
    """The log is loaded only if a questionnaire has changed."""
    if all(form in settings.questionnaires for form in old.settings.questionnaires):
        return
    before, after = (
        cache.load(study).log.answers.select("seq", "questionnaire", "score")
        for study in (old, replace(old, settings=settings))
    )
    rescored = before.drop_nulls("score").join(after, on=["seq", "score"], how="anti")
    for key, count in sorted(Counter(rescored["questionnaire"]).items()):
        message = (
            f"This changed or took away the score of {plural(count, 'response')} to {quoted(key)}. "
            "No answer is lost, so the earlier settings bring the scores back."
        )
        yield Error("rescored", message)


@router.delete("/{study}", status_code=204)
def delete_study(request: Request, study: NamedStudy) -> None:
    """Deletes the study and all its events, for good."""
    removal.delete_study(services(request).cache, study)


@router.get("/{study}/keys")
def list_keys(request: Request, study: NamedStudy, anonymous: bool = False) -> list[Key]:
    """Without their secrets, which are not stored."""
    return services(request).read(keys.every, study, anonymous=anonymous)


@router.post(
    "/{study}/keys",
    status_code=201,
    openapi_extra=json_body(NewKey, a_labeler={"name": "second", "role": "labeler"}),
)
def issue_key(request: Request, study: NamedStudy, body: JsonObject) -> IssuedKey:
    """The reply's `key` is shown only this once."""
    return apply(services(request).database, study, keys.issue, parsed(NewKey, body))


@router.delete("/{study}/keys/{number}", status_code=204)
def revoke_key(request: Request, study: NamedStudy, number: Number) -> None:
    """It also ends the browser sessions that signed in with the key."""
    apply(services(request).database, study, keys.revoke, number)


@router.post("/{study}/ingest-key")
def rotate_ingest_key(request: Request, study: NamedStudy) -> IngestKey:
    """The old key stops working at once. Our clients keep their events until they are given the new one."""
    return IngestKey(apply(services(request).database, study, studies.rotate_ingest_key).ingest_key)


@router.get("/{study}/imports")
def list_imports(request: Request, study: NamedStudy, anonymous: bool = False) -> list[Import]:
    """Oldest first. An import that stored nothing is not listed."""
    return services(request).read(imports.every, study, anonymous=anonymous)


@router.delete("/{study}/imports/{number}", status_code=204)
def undo_import(request: Request, study: NamedStudy, number: Number) -> None:
    """Removes the events that no other import holds, and that were not posted too."""
    removal.undo_import(services(request).cache, study, number)


@router.get("/{study}/costs", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_costs(analysis: Filtered) -> Spending:
    """The log, with hours per representation and the total against the budget. Only `condition` narrows it."""
    return spending(analysis)


@router.post(
    "/{study}/costs",
    status_code=201,
    openapi_extra=json_body(NewCost, a_day={"date": "2026-03-01", "hours": 6, "representations": 12}),
)
def add_cost(request: Request, study: NamedStudy, body: JsonObject) -> Cost:
    """Records hours of work on the parser."""
    return apply(services(request).database, study, costs.add, parsed(NewCost, body))


@router.delete("/{study}/costs/{number}", status_code=204)
def remove_cost(request: Request, study: NamedStudy, number: Number) -> None:
    """Removes one entry."""
    apply(services(request).database, study, costs.remove, number)

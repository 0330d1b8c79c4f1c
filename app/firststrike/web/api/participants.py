"""A study's participants: enrolling and finishing, the list of them, exclusions and erasure."""

from datetime import UTC, datetime

from fastapi import Request
from starlette.convertors import PathConvertor, register_url_convertor

from firststrike.analysis import attrition
from firststrike.analysis.people.roster import Roster, roster
from firststrike.changes import enrollment, removal
from firststrike.changes.applying import apply, excluding
from firststrike.changes.enrollment import Assignment, Completion, Who
from firststrike.model.annotations import Exclusion, NewExclusion
from firststrike.model.settings.study import parsed
from firststrike.store.erasure import Erasure
from firststrike.store.rows import exclusions, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.api.openapi import FILTERS, json_body, study_router
from firststrike.web.api.parameters import Filtered
from firststrike.web.http import origins
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.bodies import JsonObject
from firststrike.web.http.limits import ahead_of_pages
from firststrike.web.services import NamedStudy, Number, services


class _AnyText(PathConvertor):
    """A name may hold a line break, at which a plain path would end."""

    regex = r"[\s\S]*"


register_url_convertor("any_text", _AnyText())
router = study_router("Participants")
_WHO = json_body(Who, a_participant={"participant": "p03"})


@router.post("/enrollments", openapi_extra=_WHO)
@open_to(Role.ingest)
async def enroll(request: Request, study: str, body: JsonObject) -> Assignment:
    """A newcomer gets the least-filled arm, and keeps it. With no design or no free place it is 409."""
    stored, participant = await _let_in(request, study), parsed(Who, body).participant
    return await ahead_of_pages(enrollment.enroll, services(request).cache, stored, participant)


@router.post("/completions", openapi_extra=_WHO)
@open_to(Role.ingest)
async def finish(request: Request, study: str, body: JsonObject) -> Completion:
    """Says that a participant has finished, and gives the link to send them to. If they logged nothing it is 409."""
    stored, participant = await _let_in(request, study), parsed(Who, body).participant
    return await ahead_of_pages(enrollment.finish, services(request).cache, stored, participant)


async def _let_in(request: Request, slug: str) -> StoredStudy:
    """The study as it is now, if the caller is within the rate limit."""
    server = services(request)
    server.enrollments.admit((slug, origins.address(request, server.config.behind_proxy)))
    return caller(request).study or await server.read_ahead(studies.get, slug)


@router.delete("/places/{participant:any_text}", status_code=204)
def free_a_place(request: Request, study: NamedStudy, participant: str) -> None:
    """Makes a dropout of someone who hasn't finished, so that the next person gets their place at once."""
    apply(services(request).database, study, enrollment.free_the_place, participant)


@router.get("/participants", openapi_extra=FILTERS)
@open_to(Role.viewer)
def list_participants(analysis: Filtered) -> Roster:
    """Each one's arm, progress and flags, and how full each arm is. Always the whole study, whatever the filters."""
    return roster(analysis.log, now=datetime.now(UTC))


@router.delete("/participants/{participant:any_text}")
def erase_participant(request: Request, study: NamedStudy, participant: str) -> Erasure:
    """Removes their events, enrollment, labels, replay results and rejected payloads for good, and refuses resends."""
    return removal.erase_participant(services(request).cache, study, participant)


@router.get("/exclusions", openapi_extra=FILTERS)
@open_to(Role.viewer)
def get_exclusions(analysis: Filtered) -> attrition.Exclusions:
    """Every exclusion, and how many were recruited, excluded and analyzed within the filters."""
    return attrition.exclusions(analysis)


@router.post(
    "/exclusions",
    status_code=201,
    openapi_extra=json_body(NewExclusion, a_pilot={"participant": "p01", "reason": "pilot"}),
)
def add_exclusion(request: Request, study: NamedStudy, body: JsonObject) -> Exclusion:
    """Nothing is deleted. An exclusion that the study already has is not added again."""
    return apply(services(request).database, study, excluding(services(request).cache, study, body))


@router.delete("/exclusions/{number}", status_code=204)
def lift_exclusion(request: Request, study: NamedStudy, number: Number) -> None:
    """What it matched counts again."""
    apply(services(request).database, study, exclusions.lift, number)

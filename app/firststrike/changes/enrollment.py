"""Gives a participant their place in a study, and takes their word that they have finished."""

import random
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, model_validator

from firststrike.analysis.people.assignment import next_place, of_this_design, steps_of
from firststrike.analysis.people.places import HOLDING, Progress, Work, work_in
from firststrike.errors import Conflict, NotFound, quoted
from firststrike.model.annotations import Enrollment
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.settings.design import MAX_PARTICIPANTS, Design
from firststrike.model.settings.study import Settings
from firststrike.model.settings.texts import Name
from firststrike.model.times import now
from firststrike.store import erasure
from firststrike.store.cache import Cache
from firststrike.store.database import Connection, Database
from firststrike.store.rows import enrollments, exclusions, studies
from firststrike.store.rows.studies import StoredStudy

# With those who dropped out. Anyone who has the ingest key can enroll, so there must be an end.
MAX_ENROLLMENTS = 2 * MAX_PARTICIPANTS
_IF_SET = Field(exclude_if=lambda value: not value)


class Who(BaseModel):
    """The participant, by the name that their events will carry."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    participant: Name

    @model_validator(mode="before")
    @classmethod
    def _names_someone(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("participant") in (None, ""):
            raise ValueError("No participant is named. If their id comes from the link, the link lacks it")
        return given


@dataclass(frozen=True, kw_only=True)
class GivenTask:
    """A task, without its right answer."""

    id: str
    goal: str
    situation: Annotated[str | None, _IF_SET] = None
    practice: Annotated[bool, _IF_SET] = False


@dataclass(frozen=True, kw_only=True)
class GivenStep:
    """One condition, and the tasks to do in it, in order."""

    condition: str
    tasks: list[GivenTask]


@dataclass(frozen=True, kw_only=True)
class Assignment:
    """All that one participant is to do."""

    participant: str
    steps: list[GivenStep]


@dataclass(frozen=True, kw_only=True)
class Completion:
    """Where to send the participant; null if the design names no place."""

    participant: str
    completion_url: str | None


def enroll(cache: Cache, study: StoredStudy, participant: str) -> Assignment:
    """The same every time for one participant. Raises `Conflict` if there is no design or free place, or it is closed."""
    _design(study)
    with cache.database.read() as connection:
        is_back = enrollments.find(connection, study, participant) is not None
    # Worked out before the lock is taken. Whoever sends events meanwhile is active, and holds their place anyway.
    work = Work(done={}, left_out=set()) if is_back else work_in(cache.load(study).log)
    with cache.database.write() as connection:
        locked = studies.lock(connection, study)
        if enrollment := enrollments.find(connection, locked, participant):
            if not of_this_design(locked.settings, [enrollment]):
                raise Conflict(
                    "earlier_design",
                    f"{quoted(participant)} enrolled under an earlier design. Use a new name.",
                )
            enrollments.update(connection, locked, participant, seen=now())
        elif participant == TRIAL_PARTICIPANT:
            enrollment = _placed(locked, participant, holders=[], rng=random.Random(0))
        else:
            enrollment = _admit(connection, locked, participant, work)
    return _assignment(enrollment, locked.settings)


def finish(database: Database, study: StoredStudy, participant: str) -> Completion:
    """They keep their place from now on. Raises `NotFound` for someone who never enrolled."""
    with database.write() as connection:
        locked = studies.lock(connection, study)
        url = _design(locked).completion_url
        if participant == TRIAL_PARTICIPANT:
            # Anyone can use that name and leave no trace, so it doesn't get a link that pays.
            return Completion(participant=participant, completion_url=None)
        enrollment = enrollments.find(connection, locked, participant)
        if enrollment is None:
            raise NotFound("not_enrolled", f"{quoted(participant)} is not enrolled, and so can't finish.")
        if not enrollment.finished:
            enrollments.update(connection, locked, participant, seen=now(), finished=now())
    link = url and url.replace("{participant}", quote(participant, safe=""))
    return Completion(participant=participant, completion_url=link)


def _design(study: StoredStudy) -> Design:
    if study.settings.design is None:
        raise Conflict("no_design", "This study has no design to enroll in. Give it one on its Design page.")
    return study.settings.design


def _admit(connection: Connection, locked: StoredStudy, participant: str, work: Work) -> Enrollment:
    if locked.settings.closed:
        raise Conflict("study_closed", "This study is closed, and takes no more participants.")
    if erasure.erased(connection, locked, [("participant", participant)]):
        raise Conflict("erased", "This participant was erased from the study, and can't enroll.")
    progress = Progress(
        work,
        settings=locked.settings,
        exclusions=exclusions.every(connection, locked),
        now=datetime.fromisoformat(now()),
    )
    everyone = enrollments.every(connection, locked)
    holders = [each for each in of_this_design(locked.settings, everyone) if progress.status(each) in HOLDING]
    if len(holders) >= (_design(locked).participants or MAX_PARTICIPANTS) or len(everyone) >= MAX_ENROLLMENTS:
        raise Conflict("study_full", "Every place in this study is taken.")
    enrollment = _placed(locked, participant, holders=holders, rng=random.SystemRandom())
    enrollments.add(connection, locked, [enrollment])
    return enrollment


def _placed(
    study: StoredStudy, participant: str, *, holders: list[Enrollment], rng: random.Random
) -> Enrollment:
    design, time = _design(study), now()
    arm, rotation = next_place(design, holders, rng)
    steps = steps_of(design, study.settings.tasks, arm=arm, rotation=rotation)
    return Enrollment(participant=participant, steps=steps, rotation=rotation, enrolled=time, seen=time)


def _assignment(enrollment: Enrollment, settings: Settings) -> Assignment:
    given = {
        task.id: GivenTask(id=task.id, goal=task.goal, situation=task.situation, practice=task.practice)
        for task in settings.tasks
    }
    steps = [
        GivenStep(condition=step.condition, tasks=[given[name] for name in step.tasks])
        for step in enrollment.steps
    ]
    return Assignment(participant=enrollment.participant, steps=steps)

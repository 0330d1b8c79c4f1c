"""Gives a participant their place in a study, and takes their word that they have finished."""

import random
import re
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from firststrike.analysis.people.assignment import Place, in_their_order, next_place, of_this_design, steps_of
from firststrike.analysis.people.places import HOLDING, Asked, Progress, Work, work_in
from firststrike.analysis.people.trails import Trails
from firststrike.errors import Conflict, NotFound, quoted
from firststrike.model.annotations import Enrollment
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.settings.design import MAX_PARTICIPANTS, Design
from firststrike.model.settings.study import Settings
from firststrike.model.settings.texts import Name
from firststrike.model.times import now, write_time
from firststrike.store import erasure
from firststrike.store.cache import Cache
from firststrike.store.database import Connection
from firststrike.store.rows import enrollments, exclusions, studies
from firststrike.store.rows.studies import StoredStudy

# With those who dropped out. Anyone who has the ingest key can enroll, so there must be an end.
MAX_ENROLLMENTS = 2 * MAX_PARTICIPANTS
# What Prolific, Qualtrics and Sona leave in a link that they haven't filled in.
_PLACEHOLDER = re.compile(r"\$?\{.*\}|%\w+%")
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

    @field_validator("participant")
    @classmethod
    def _a_placeholder_is_a_preview(cls, name: str) -> str:
        return TRIAL_PARTICIPANT if _PLACEHOLDER.fullmatch(name) else name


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
    """All that one participant is to do. If they come back, it also has the tasks `done` and what they `answered`."""

    participant: str
    steps: list[GivenStep]
    done: Annotated[list[str], _IF_SET]
    answered: Annotated[list[Asked], _IF_SET]


@dataclass(frozen=True, kw_only=True)
class Completion:
    """Where to send the participant; null if the design names no place."""

    participant: str
    completion_url: str | None


def enroll(cache: Cache, study: StoredStudy, participant: str) -> Assignment:
    """A person always gets the same steps. Raises `Conflict` with no design or free place, or if it is closed."""
    _design(study)
    # Worked out before the lock is taken. Whoever sends events meanwhile is active, and holds their place anyway.
    with cache.database.read() as connection:
        trails = cache.trails(connection, study)
        are_all_by_name = all(made.people for made in exclusions.every(connection, study))
        needs_the_log = not (are_all_by_name or enrollments.find(connection, study, participant))
    left_out = work_in(cache.load(study).log).left_out if needs_the_log else set()
    with cache.database.write() as connection:
        locked = studies.lock(connection, study)
        try:
            enrollment = plan_of(connection, locked, participant)
            if participant != TRIAL_PARTICIPANT:
                enrollments.update(connection, locked, participant, seen=now())
        except NotFound:
            enrollment = _admit(connection, locked, participant, trails=trails, left_out=left_out)
    # Each trial begins afresh.
    progress = Trails(trails.no_outcome) if participant == TRIAL_PARTICIPANT else trails
    return Assignment(
        participant=participant,
        steps=steps_given(enrollment, locked.settings),
        done=sorted(progress.done_by(participant)),
        answered=sorted(progress.of(participant).answered, key=str),
    )


def plan_of(
    connection: Connection, study: StoredStudy, participant: str, session: str | None = None
) -> Enrollment:
    """Raises `NotFound` unless they are enrolled. A trial has a plan that is never stored, and goes by its session."""
    if participant == TRIAL_PARTICIPANT:
        return _placed(study, participant, held=Counter(), rng=random.Random(session or 0))
    enrollment = _enrolled(connection, study, participant)
    if not of_this_design(study.settings, [enrollment]):
        raise Conflict(
            "earlier_design", f"{quoted(participant)} enrolled under an earlier design. Use a new name."
        )
    return enrollment


def finish(cache: Cache, study: StoredStudy, participant: str) -> Completion:
    """They keep their place from now on. Raises `NotFound` if they never enrolled, or `Conflict` if they did nothing."""
    # Before the lock is taken, since after a restart this reads every event.
    with cache.database.read() as connection:
        has_logged = cache.trails(connection, study).of(participant).has_logged
    with cache.database.write() as connection:
        locked = studies.lock(connection, study)
        url = _design(locked).completion_url
        if participant == TRIAL_PARTICIPANT:
            # Anyone can use that name and leave no trace, so it doesn't get a link that pays.
            return Completion(participant=participant, completion_url=None)
        if not _enrolled(connection, locked, participant).finished:
            if not has_logged:
                raise Conflict(
                    "nothing_logged", f"{quoted(participant)} has logged nothing, and so can't finish."
                )
            enrollments.update(connection, locked, participant, seen=now(), finished=now())
    link = url and url.replace("{participant}", quote(participant, safe=""))
    return Completion(participant=participant, completion_url=link)


def free_the_place(connection: Connection, locked: StoredStudy, participant: str) -> None:
    """They count as a dropout from now on, unless they come back and finish. Raises `NotFound` or `Conflict`."""
    if _enrolled(connection, locked, participant).finished:
        raise Conflict(
            "finished", f"{quoted(participant)} has finished. To give their place away, exclude them."
        )
    enrollments.update(connection, locked, participant, freed=now())


def _enrolled(connection: Connection, study: StoredStudy, participant: str) -> Enrollment:
    if enrollment := enrollments.find(connection, study, participant):
        return enrollment
    raise NotFound("not_enrolled", f"{quoted(participant)} is not enrolled in this study.")


def _design(study: StoredStudy) -> Design:
    """Raises `Conflict` if it has none."""
    if study.settings.design is None:
        raise Conflict("no_design", "This study has no design to enroll in. Give it one on its Design page.")
    return study.settings.design


def check_is_open(study: StoredStudy) -> None:
    """Raises `Conflict` if it takes no newcomer."""
    if study.settings.closed:
        raise Conflict("study_closed", "This study is closed, and takes no more participants.")


def _admit(
    connection: Connection, locked: StoredStudy, participant: str, *, trails: Trails, left_out: Set[str]
) -> Enrollment:
    check_is_open(locked)
    if erasure.erased(connection, locked, [("participant", participant)]):
        raise Conflict("erased", "This participant was erased from the study, and can't enroll.")
    plans = enrollments.by_plan(connection, locked)
    held = Counter[Place]()
    for one, people in plans:
        held[one.arm, one.rotation] += people if of_this_design(locked.settings, [one]) else 0
    held.subtract((one.arm, one.rotation) for one in _without_a_place(connection, locked, trails, left_out))
    everyone = sum(people for _, people in plans)
    if held.total() >= (_design(locked).participants or MAX_PARTICIPANTS) or everyone >= MAX_ENROLLMENTS:
        raise Conflict("study_full", "Every place in this study is taken.")
    enrollment = _placed(locked, participant, held=held, rng=random.SystemRandom())
    enrollments.add(connection, locked, [enrollment])
    return enrollment


def _without_a_place(
    connection: Connection, study: StoredStudy, trails: Trails, left_out: Set[str]
) -> list[Enrollment]:
    """The database picks out the few to look at, so that enrolling doesn't slow as the study fills."""
    made, time = exclusions.every(connection, study), datetime.fromisoformat(now())
    doubtful = enrollments.in_doubt(
        connection,
        study,
        seen_before=write_time(time - timedelta(minutes=_design(study).hold_minutes)),
        named={*left_out, *(name for exclusion in made for name in exclusion.people)},
    )
    work = Work(
        done={one.participant: trails.done_by(one.participant) for one in doubtful}, left_out=left_out
    )
    progress = Progress(work, settings=study.settings, exclusions=made, now=time)
    return [one for one in of_this_design(study.settings, doubtful) if progress.status(one) not in HOLDING]


def _placed(study: StoredStudy, participant: str, *, held: Counter[Place], rng: random.Random) -> Enrollment:
    design, time = _design(study), now()
    arm, rotation = next_place(design, held, rng)
    steps = steps_of(design, study.settings.tasks, arm=arm, rotation=rotation)
    seed = rng.getrandbits(31) if design.shuffle else None
    return Enrollment(
        participant=participant,
        steps=steps,
        rotation=rotation,
        enrolled=time,
        seen=time,
        seed=seed,
        questionnaires=tuple(form.key for form in study.settings.questionnaires),
    )


def steps_given(enrollment: Enrollment, settings: Settings) -> list[GivenStep]:
    """With the tasks in the person's own order."""
    tasks = {task.id: task for task in settings.tasks}
    return [
        GivenStep(
            condition=step.condition,
            tasks=[
                GivenTask(id=task.id, goal=task.goal, situation=task.situation, practice=task.practice)
                for task in in_their_order([tasks[name] for name in step.tasks], enrollment.seed)
            ],
        )
        for step in enrollment.steps
    ]

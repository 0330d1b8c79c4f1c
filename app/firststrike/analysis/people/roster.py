"""Who is doing what: a row for each person, and how full each arm is. It covers the whole study, whatever the filters."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

import polars as pl
from polars import col

from firststrike.analysis.measures.bases import TASKS
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.people.assignment import arms_of, of_this_design
from firststrike.analysis.people.flags import RULES, Flag, Rule, flags_in, task_times
from firststrike.analysis.people.places import Asked, Progress, Status, asked_of, work_in
from firststrike.log.study_log import Log
from firststrike.model.annotations import Enrollment
from firststrike.model.settings.study import Settings


@dataclass(kw_only=True)
class Person:
    """One participant, with their excluded events too. One who never enrolled has no status unless they are excluded.

    Attributes:
        arm: The conditions that they were assigned or, if they never enrolled, that they met, in order.
        tasks_done, tasks: Of those assigned, less practice.
        pace_ms: Their median time for a task.
        successes, judged: The numerator and the denominator of their task success.
    """

    participant: str
    status: Status | None = None
    arm: list[str] = field(default_factory=list)
    tasks_done: int = 0
    tasks: int = 0
    interactions: int = 0
    responses: int = 0
    pace_ms: float | None = None
    successes: int = 0
    judged: int = 0
    last_activity: datetime
    flags: list[Flag] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ArmCount:
    """Those who are active or have finished hold a place."""

    conditions: list[str]
    active: int
    finished: int
    dropped_out: int
    excluded: int


@dataclass(frozen=True, kw_only=True)
class Roster:
    """Those who are flagged and not excluded come first, then the most recently active. `places` is the target."""

    places: int | None
    arms: list[ArmCount]
    rules: list[Rule]
    participants: list[Person]


def roster(log: Log, *, now: datetime) -> Roster:
    """As things stand at `now`."""
    if log.hider:
        now -= log.hider.clock.offset
    progress = Progress(work_in(log), settings=log.settings, exclusions=log.annotations.exclusions, now=now)
    enrolled, times = log.annotations.enrollments, task_times(log)
    people = {person.participant: person for person in _logged(log, times)}
    for name, person in people.items():
        person.status = "excluded" if progress.is_excluded(name) else None
    answered = defaultdict[str, set[Asked]](set)
    for name, *asked in log.answers.select("participant", "questionnaire", "condition").unique().iter_rows():
        answered[name].add(Asked(*asked))
    for enrollment in enrolled:
        name, seen = enrollment.participant, datetime.fromisoformat(enrollment.seen)
        person = people.setdefault(name, Person(participant=name, last_activity=seen))
        person.last_activity = seen
        _add_progress(person, enrollment, progress, owed=_owed(enrollment, answered[name], log.settings))
    for name, flag in flags_in(log, times):
        if name in people:
            people[name].flags.append(flag)
    design = log.settings.design
    placed = (people[enrollment.participant] for enrollment in of_this_design(log.settings, enrolled))
    counts = Counter((tuple(person.arm), person.status) for person in placed)
    return Roster(
        places=design.participants if design else None,
        arms=[
            ArmCount(conditions=list(arm), **{status: counts[arm, status] for status in get_args(Status)})
            for arm in (arms_of(design) if design else [])
        ],
        rules=list(RULES.values()),
        participants=sorted((people[name] for name in sorted(people)), key=_urgency, reverse=True),
    )


def _urgency(person: Person) -> tuple[bool, datetime]:
    return bool(person.flags) and person.status != "excluded", person.last_activity


def _logged(log: Log, times: pl.DataFrame) -> Iterator[Person]:
    """What the events say of each person."""
    is_judged = TASKS.rows.fill_null(False)
    worked = (
        pl.concat([log.interactions, log.skipped])
        .group_by("participant")
        .agg(
            arm=col("condition").drop_nulls().unique(maintain_order=True),
            interactions=col("id").count(),
            judged=is_judged.sum(),
            successes=(is_judged & ratio("task_success").numerator).sum(),
        )
    )
    answered = log.answers.group_by("participant").agg(responses=col("counts").sum())
    paces = times.group_by("participant").agg(pace_ms=col("ms").median())
    feedback = log.feedback.join(
        log.interactions.select("participant", interaction_seq="seq"), on="interaction_seq"
    )
    events = pl.concat(
        part.select("participant", "time") for part in (log.interactions, feedback, log.ratings, log.answers)
    )
    people = events.drop_nulls().group_by("participant").agg(last_activity=col("time").max())
    for part in (worked, answered, paces):
        people = people.join(part, on="participant", how="left")
    for row in people.iter_rows(named=True):
        yield Person(**{name: value for name, value in row.items() if value is not None})


def _owed(enrollment: Enrollment, answered: set[Asked], settings: Settings) -> list[str]:
    """Those of the questionnaires that they were given which lack an answer."""
    unanswered = {
        each.questionnaire for each in asked_of(enrollment, settings) if not each.is_among(answered)
    }
    return sorted(unanswered.intersection(enrollment.questionnaires))


def _add_progress(person: Person, enrollment: Enrollment, progress: Progress, *, owed: list[str]) -> None:
    person.status, person.arm = progress.status(enrollment), list(enrollment.arm)
    person.tasks_done, person.tasks = progress.tasks(enrollment)
    evidence = f"Did {person.tasks_done} of {person.tasks} tasks." if person.tasks else ""
    if person.status == "dropped_out":
        person.flags.append(Flag("dropped_out", evidence))
    if person.status != "finished":
        return
    if person.tasks_done < person.tasks:
        person.flags.append(Flag("skipped_tasks", evidence))
    if owed and (enrollment.finished or progress.is_silent(enrollment)):
        person.flags.append(Flag("skipped_questionnaires", f"No answer to {', '.join(owed)}."))
    elif owed:
        person.status = "active"

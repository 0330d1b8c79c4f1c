"""Who is doing what: a row for each person, and how full each arm is. It covers the whole study, whatever the filters."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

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


@dataclass(frozen=True, kw_only=True)
class Person:
    """One participant, with their excluded events too. One who never enrolled has no status unless they are excluded.

    Attributes:
        arm: The conditions that they were assigned or, if they never enrolled, that they met, in order.
        tasks_done, tasks: Of those assigned, less practice.
        pace_ms: Their median time for a task.
        successes, judged: The numerator and the denominator of their task success.
    """

    participant: str
    status: Status | None
    arm: list[str]
    tasks_done: int
    tasks: int
    interactions: int
    responses: int
    pace_ms: float | None
    successes: int
    judged: int
    last_activity: datetime
    flags: list[Flag]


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
    enrolled = {enrollment.participant: enrollment for enrollment in log.annotations.enrollments}
    times = task_times(log)
    flags = defaultdict[str, list[Flag]](list)
    for participant, flag in flags_in(log, times):
        flags[participant].append(flag)
    logged = {row["participant"]: row for row in _logged(log, times).iter_rows(named=True)}
    people = [
        _person(
            name,
            logged.get(name, {}),
            enrolled.get(name),
            progress=progress,
            flags=flags[name],
            settings=log.settings,
        )
        for name in sorted(logged.keys() | enrolled.keys())
    ]
    people.sort(key=_urgency, reverse=True)
    design = log.settings.design
    placed = {enrollment.participant for enrollment in of_this_design(log.settings, enrolled.values())}
    counts = Counter((tuple(person.arm), person.status) for person in people if person.participant in placed)
    return Roster(
        places=design.participants if design else None,
        arms=[
            ArmCount(conditions=list(arm), **{status: counts[arm, status] for status in get_args(Status)})
            for arm in (arms_of(design) if design else [])
        ],
        rules=list(RULES.values()),
        participants=people,
    )


def _urgency(person: Person) -> tuple[bool, datetime]:
    return bool(person.flags) and person.status != "excluded", person.last_activity


def _logged(log: Log, times: pl.DataFrame) -> pl.DataFrame:
    """What the events say of each person."""
    is_judged = TASKS.rows.fill_null(False)
    worked = (
        pl.concat([log.interactions, log.skipped])
        .group_by("participant")
        .agg(
            met=col("condition").drop_nulls().unique(maintain_order=True),
            interactions=col("id").count(),
            judged=is_judged.sum(),
            successes=(is_judged & ratio("task_success").numerator).sum(),
        )
    )
    answered = log.answers.group_by("participant").agg(
        responses=col("counts").sum(), answered=pl.struct("questionnaire", "condition").unique()
    )
    paces = times.group_by("participant").agg(pace_ms=col("ms").median())
    feedback = log.feedback.join(
        log.interactions.select("participant", interaction_seq="seq"), on="interaction_seq"
    )
    events = pl.concat(
        part.select("participant", "time") for part in (log.interactions, feedback, log.ratings, log.answers)
    )
    people = events.drop_nulls().group_by("participant").agg(last=col("time").max())
    for part in (worked, answered, paces):
        people = people.join(part, on="participant", how="left")
    return people


def _person(
    name: str,
    logged: dict[str, Any],
    enrollment: Enrollment | None,
    *,
    progress: Progress,
    flags: list[Flag],
    settings: Settings,
) -> Person:
    status: Status | None = "excluded" if progress.is_excluded(name) else None
    arm, (done, assigned), last = logged.get("met") or [], (0, 0), logged.get("last")
    if enrollment:
        status, arm = progress.status(enrollment), list(enrollment.arm)
        (done, assigned), last = progress.tasks(enrollment), datetime.fromisoformat(enrollment.seen)
    if enrollment and status == "finished":
        answered = {Asked(**each) for each in logged.get("answered") or ()}
        owed = {each.questionnaire for each in asked_of(enrollment, settings) if not each.is_among(answered)}
        owed &= set(enrollment.questionnaires)
        if owed and (enrollment.finished or progress.is_silent(enrollment)):
            flags = [
                Flag(code="skipped_questionnaires", evidence=f"No answer to {', '.join(sorted(owed))}."),
                *flags,
            ]
        elif owed:
            status = "active"
    evidence = f"Did {done} of {assigned} tasks." if assigned else ""
    if status == "dropped_out" or (status == "finished" and done < assigned):
        code = "dropped_out" if status == "dropped_out" else "skipped_tasks"
        flags = [Flag(code=code, evidence=evidence), *flags]
    assert last is not None
    counts = {key: logged.get(key) or 0 for key in ("interactions", "responses", "successes", "judged")}
    return Person(
        participant=name,
        status=status,
        arm=arm,
        tasks_done=done,
        tasks=assigned,
        pace_ms=logged.get("pace_ms"),
        last_activity=last,
        flags=flags,
        **counts,
    )

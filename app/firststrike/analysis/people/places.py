"""How far each enrolled participant has come, and whether they still hold their place."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Literal

from polars import col

from firststrike.log.study_log import Log
from firststrike.model.annotations import Assigned, Enrollment, Exclusion
from firststrike.model.settings.study import Settings

Status = Literal["active", "finished", "dropped_out", "excluded"]
HOLDING: tuple[Status, ...] = ("active", "finished")


@dataclass(frozen=True)
class Work:
    """The tasks that each person ended by an accept or a give-up, and the people of whom nothing counts."""

    done: Mapping[str, Set[str]]
    left_out: Set[str]


@dataclass(frozen=True)
class Asked:
    """A questionnaire, and the condition that it is about if it follows one."""

    questionnaire: str
    condition: str | None = None

    def is_among(self, answered: Set["Asked"]) -> bool:
        """An answer that names no condition is about all of them, and a question about none is answered in any."""
        its = {
            each.condition for each in answered if each.questionnaire.lower() == self.questionnaire.lower()
        }
        return bool(its) if self.condition is None else not its.isdisjoint((None, self.condition))


def asked_of(enrollment: Enrollment, settings: Settings) -> list[Asked]:
    """Every questionnaire that they are to answer. With one condition there is no preference to ask."""
    return [
        Asked(form.key, condition)
        for form in settings.questionnaires
        if len(enrollment.steps) > 1 or any(item.choices != "conditions" for item in form.items)
        for condition in (enrollment.arm if form.when == "condition" else [None])
    ]


def work_in(log: Log) -> Work:
    """This is the slow part of telling a person's status."""
    has_ended = col("opens_negotiation") & col("negotiation_result").is_in(["accepted", "gave_up"])
    people = log.interactions.group_by("participant").agg(
        done=col("task").filter(has_ended).drop_nulls().unique(), is_left_out=col("excluded").all()
    )
    return Work(
        done={name: set(tasks) for name, tasks in people.select("participant", "done").iter_rows()},
        left_out=set(people.filter("is_left_out")["participant"]),
    )


class Progress:
    """The standing of a study's participants at one moment. The settings and exclusions may be newer than the work."""

    def __init__(
        self, work: Work, *, settings: Settings, exclusions: Iterable[Exclusion], now: datetime
    ) -> None:
        self._work, self._now = work, now
        self._hold = timedelta(minutes=settings.design.hold_minutes) if settings.design else timedelta.max
        self._practice = {task.id for task in settings.tasks if task.practice}
        self._excluded_by_name = {name for exclusion in exclusions for name in exclusion.people}
        # Many people share each plan.
        self._counted = cache(self._counted_tasks)

    def _counted_tasks(self, steps: tuple[Assigned, ...]) -> set[str]:
        return {task for step in steps for task in step.tasks} - self._practice

    def tasks(self, enrollment: Enrollment) -> tuple[int, int]:
        """How many of their tasks they have done, and how many they have, less practice."""
        assigned = self._counted(enrollment.steps)
        return len(assigned.intersection(self._work.done.get(enrollment.participant, ()))), len(assigned)

    def is_excluded(self, participant: str) -> bool:
        """By name, or because nothing that they did counts."""
        return participant in self._excluded_by_name or participant in self._work.left_out

    def status(self, enrollment: Enrollment) -> Status:
        """Where they stand."""
        if self.has_finished(enrollment):
            return "excluded" if self.is_excluded(enrollment.participant) else "finished"
        # An exclusion of a first round, say, matches all that a newcomer has done so far.
        if enrollment.participant in self._excluded_by_name:
            return "excluded"
        return "dropped_out" if enrollment.freed or self.is_silent(enrollment) else "active"

    def is_silent(self, enrollment: Enrollment) -> bool:
        """For longer than a place is held."""
        return self._now - datetime.fromisoformat(enrollment.seen) > self._hold

    def has_finished(self, enrollment: Enrollment) -> bool:
        """Someone who did every task has, even if their app never said so, unless the owner freed their place."""
        done, assigned = self.tasks(enrollment)
        return bool(enrollment.finished) or (done == assigned > 0 and not enrollment.freed)

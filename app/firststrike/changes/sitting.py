"""Takes one participant through a hosted study: where they stand, and the events that their actions make.

It all follows from their stored events, so any browser and any server goes on from the same place.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from firststrike.analysis.people.places import Asked, asked_of
from firststrike.analysis.people.trails import Trails
from firststrike.changes.enrollment import GivenTask, steps_given
from firststrike.errors import BadInput, quoted
from firststrike.lazy import cached_property
from firststrike.model.annotations import Enrollment
from firststrike.model.calls.replies import Json
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.settings.design import Questionnaire
from firststrike.store.rows.studies import StoredStudy

# The speed is rated after the first task with each parser, and then after every third.
_RATED_EVERY = 3


class Stop(NamedTuple):
    """One thing to do. `name` is its task's id or its questionnaire's key, and `part` its step's number from 1."""

    kind: Literal["task", "rating", "questions"]
    name: str
    part: int | None = None
    condition: str | None = None


class Sitting:
    """One participant in a study. `session` tells previews apart."""

    def __init__(self, study: StoredStudy, plan: Enrollment, trails: Trails, session: str | None) -> None:
        self.study, self.plan, self._trails = study, plan, trails
        self.steps = steps_given(plan, study.settings)
        self.tasks = {task.id: task for step in self.steps for task in step.tasks}
        self.trail = trails.of(plan.participant, session)
        self._who = {"participant": plan.participant, "session": session if self.is_a_preview else None}

    @property
    def is_a_preview(self) -> bool:
        """Then nothing that it logs counts."""
        return self.plan.participant == TRIAL_PARTICIPANT

    def attempts(self, task: str) -> list[str]:
        """The ids of their interactions in a task."""
        return self.trail.attempts.get(task, [])

    def stops(self) -> Iterator[Stop]:
        """All that they are to do, in order."""
        yield from self._questions("start")
        for part, step in enumerate(self.steps, 1):
            rated = set([task.id for task in step.tasks if not task.practice][::_RATED_EVERY])
            for task in step.tasks:
                yield Stop("task", task.id, part, step.condition)
                if task.id in rated:
                    yield Stop("rating", task.id, part, step.condition)
            yield from self._questions("condition", part, step.condition)
        yield from self._questions("end")

    def _questions(self, when: str, part: int | None = None, condition: str | None = None) -> list[Stop]:
        asked = {each.questionnaire for each in asked_of(self.plan, self.study.settings)}
        forms = (
            form for form in self.study.settings.questionnaires if form.when == when and form.key in asked
        )
        return [Stop("questions", form.key, part, condition) for form in forms]

    def is_done(self, stop: Stop) -> bool:
        """Whether their events show that they are past it."""
        if stop.kind == "questions":
            return Asked(stop.name, stop.condition).is_among(self.trail.answered)
        has_passed = self._trails.have_ended if stop.kind == "task" else self._trails.is_rated
        return has_passed(self.attempts(stop.name))

    @cached_property
    def current(self) -> Stop | None:
        """None once they have done it all."""
        return (
            None
            if self.plan.finished
            else next((stop for stop in self.stops() if not self.is_done(stop)), None)
        )

    def place_of(self, stop: Stop) -> str:
        """It names a screen, so that an action from one that they have left is known."""
        return self._digest(stop.kind, stop.name, stop.part)

    def attempt_id(self, task: str, number: int) -> str:
        """The same for a request that is sent again."""
        return self._digest("attempt", task, number)

    def _digest(self, *what: object) -> str:
        text = json.dumps([self._who, *what]).encode()
        return hashlib.blake2b(text, key=self.study.salt.encode(), digest_size=12).hexdigest()

    def form_of(self, stop: Stop) -> Questionnaire:
        """The questionnaire of a stop that is one."""
        return next(form for form in self.study.settings.questionnaires if form.key == stop.name)

    def interaction(self, task: GivenTask) -> Json:
        """The fields that every attempt at a task has. Silence is no accept here, whatever the study's setting."""
        condition = next(step.condition for step in self.steps if task in step.tasks)
        return {**self._who, "condition": condition, "task": task.id, "no_outcome": "reject"}

    def feedback(self, stop: Stop, **said: Any) -> Json:
        """On the last attempt at the stop's task."""
        last = self.attempts(stop.name)[-1]
        return {"type": "feedback", "id": self._digest(stop.kind, last), "interaction": last, **said}

    def response(self, stop: Stop, answers: Mapping[str, Any]) -> Json:
        """A preference comes as the number of a part, and is stored as its condition. Raises `BadInput`."""
        given = {}
        for item in self.form_of(stop).items:
            given[item.key] = answer = answers.get(item.key)
            if item.choices == "conditions":
                parts = {str(part): condition for part, condition in enumerate(self.plan.arm, 1)}
                given[item.key] = parts.get(str(answer))
            elif answer is None and item.type != "text":
                raise BadInput("unanswered", f"Please answer {quoted(item.text or item.key, 200)}.")
        about = {"condition": stop.condition, "questionnaire": stop.name}
        return {"type": "answers", "id": self.place_of(stop), **self._who, **about, "answers": given}

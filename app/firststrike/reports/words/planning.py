"""How many people a study needs to find a difference, as a number, a curve and a sentence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import find_baseline
from firststrike.analysis.compare.pilot import MOST_PEOPLE, Kind, Pilot, PlannedTest, pilot
from firststrike.analysis.compare.verdict import ALPHA
from firststrike.analysis.measures.definition import Measure
from firststrike.analysis.query.slicing import slicing
from firststrike.analysis.results import Note, Notes
from firststrike.errors import BadInput, unknown
from firststrike.model.settings.study import Settings
from firststrike.reports.words import wording

POWER = 0.8
_CURVE_POINTS = 30
# Where no number of people is enough, the curve is drawn this far.
_CURVE_END = 200
_SHORTEST_MEANT_MS = 100
_TASKS_IN_DOUBT = Note(
    "tasks_in_doubt",
    "The pilot hints that the difference varies with the task, but that could be chance, so this number leaves it "
    "out. If it is real, you need far more people, or more tasks.",
)


@dataclass(frozen=True)
class PowerAt:
    """The chance that a study of this many people in all finds the difference."""

    participants: int
    power: float


@dataclass(frozen=True, kw_only=True)
class SizePlan:
    """`participants` is the number of people in all, or None if no number is enough.

    Attributes:
        participants_low, participants_high: The number, were the spread at either end of its 95% interval.
        sd: That of one person's value or, within subjects, of one person's difference.
        unit: What is counted: participants or, in a log that has none, sessions, negotiations or inputs.
    """

    participants: int | None
    per_condition: int | None
    participants_low: int | None
    participants_high: int | None
    measure: str
    difference: float
    power: float
    alpha: float
    design: Kind
    conditions: int
    sd: float
    unit: str
    pilot_participants: int
    curve: list[PowerAt]
    sentence: str
    notes: Notes


def plan(
    analysis: Analysis,
    *,
    measure: str,
    difference: float,
    power: float = POWER,
    alpha: float = ALPHA,
    design: Kind | None = None,
    baseline: str | None = None,
) -> SizePlan:
    """From this study's spread. `difference` is in the measure's own unit. Raises `BadInput`."""
    if measure not in analysis.measures:
        raise BadInput("bad_parameter", unknown(measure, "a measure", analysis.measures))
    if design not in (None, "within", "between"):
        raise BadInput("bad_parameter", "The design must be within or between.")
    wanted = analysis.measures[measure]
    if faults := list(_faults(wanted, analysis.settings, difference=difference, power=power, alpha=alpha)):
        raise BadInput("bad_parameter", faults[0])
    base = find_baseline(analysis.sample, slicing(analysis.log, "condition"), baseline)
    spread = pilot(analysis.sample, wanted, baseline=None if base is None else str(base), design=design)
    planner = _Planner(spread, difference=abs(difference), power=power, alpha=alpha)
    doubts = []
    if wanted.unit == "duration" and abs(difference) < _SHORTEST_MEANT_MS:
        doubts.append(Note("in_ms", "The difference is read as milliseconds. For 2 seconds, give 2000."))
    if trusting := planner.without_doubtful_tasks():
        planner, doubts = trusting, [*doubts, _TASKS_IN_DOUBT]
    needed = planner.people(planner.pilot.test)
    low, high = (planner.people(test) for test in spread.ends)
    doubts += planner.notes(needed, low, high, primary_count=len(analysis.settings.primary))
    label = wording.lowered(wanted.label_for(analysis.settings))
    goal = f"a difference of {wording.size(difference, wanted.unit)} in {label}"
    return SizePlan(
        participants=needed,
        per_condition=needed and needed // planner.groups,
        participants_low=low,
        participants_high=high,
        measure=measure,
        difference=difference,
        power=power,
        alpha=alpha,
        design=spread.design,
        conditions=spread.conditions,
        sd=math.sqrt(spread.test.variance / spread.test.arms),
        unit=spread.noun,
        pilot_participants=spread.clusters,
        curve=planner.curve(needed),
        sentence=planner.sentence(needed, goal=goal),
        notes=[*doubts, *analysis.notes],
    )


def _faults(
    measure: Measure, settings: Settings, *, difference: float, power: float, alpha: float
) -> Iterator[str]:
    lowest, highest = measure.limits_for(settings)
    if not (math.isfinite(difference) and difference != 0):
        yield "The difference must be a number other than 0."
    if abs(difference) >= highest - lowest:
        span = f"{measure.label_for(settings)} runs from {lowest:g} to {highest:g}"
        hint = " It is a share, so 8 points are 0.08." if measure.unit == "share" else ""
        yield f"{span}, so the difference must be under {highest - lowest:g}.{hint}"
    if not 1e-6 <= alpha < 0.5:
        yield f"alpha must be from 0.000001 to under 0.5, such as 0.05, not {alpha:g}."
    if not alpha < power < 1:
        yield f"The power must be above alpha and under 1, such as 0.8, not {power:g}."


@dataclass(frozen=True)
class _Planner:
    pilot: Pilot
    difference: float
    power: float
    alpha: float

    @property
    def groups(self) -> int:
        """How many separate groups of people there are."""
        return self.pilot.conditions if self.pilot.design == "between" else 1

    def people(self, test: PlannedTest) -> int | None:
        each = test.people_needed(difference=self.difference, power=self.power, alpha=self.alpha)
        return each and each * self.groups

    def without_doubtful_tasks(self) -> "_Planner | None":
        """A few tasks tell their variance poorly. If it may be none, yet would double the plan, it is left out."""
        test = self.pilot.test
        if not test.task_variance or self.pilot.ends[0].task_variance:
            return None
        trusting = replace(test, task_variance=0)
        with_it, without = self.people(test), self.people(trusting)
        if without is None or (with_it and with_it <= 2 * without):
            return None
        return replace(self, pilot=replace(self.pilot, test=trusting))

    def _count(self, people: int) -> str:
        return f"{people:,} {self.pilot.noun}"

    def curve(self, needed: int | None) -> list[PowerAt]:
        each = (needed or _CURVE_END) // self.groups
        steps = np.linspace(2, max(2 * each, 10), _CURVE_POINTS).round().astype(int).tolist()
        power = partial(self.pilot.test.power, difference=self.difference, alpha=self.alpha)
        return [PowerAt(count * self.groups, power(count)) for count in sorted({max(each, 2), *steps})]

    def sentence(self, needed: int | None, *, goal: str) -> str:
        aim = f"{goal} with {self.power * 100:g}% power at p < {self.alpha:g}"
        if needed is None and self.pilot.test.task_variance:
            return (
                f"No number of {self.pilot.noun} can find {aim}, since the tasks differ too much. Add tasks."
            )
        if needed is None:
            return f"It would take over {self._count(MOST_PEOPLE)} to find {aim}."
        who = "each in every condition"
        if self.pilot.design == "between":
            who = f"{needed // self.groups:,} in each of {self.groups} conditions"
        return f"To find {aim}, you need {self._count(needed)}, {who}."

    def notes(
        self, needed: int | None, low: int | None, high: int | None, *, primary_count: int
    ) -> Iterator[Note]:
        test, orders = self.pilot.test, self.pilot.conditions * (2 if self.pilot.conditions % 2 else 1)
        if needed and needed % orders and (self.pilot.design, self.pilot.noun) == ("within", "participants"):
            balanced = math.ceil(needed / orders) * orders
            yield Note("balance", f"{balanced:,} would fill each of the {orders} orders equally.")
        if low:
            span = f"from {low:,} to {high:,}" if high else f"{low:,} or any number above"
            source = f"The spread comes from {self._count(self.pilot.clusters)}."
            yield Note("uncertain_spread", f"{source} Allowing for chance in it, you may need {span}.")
        if self.pilot.assumes_no_pairing:
            text = "Too few have met two conditions, so the plan gains nothing from pairing. You may well need fewer."
            yield Note("no_pairing", text)
        if self.pilot.ignores_tasks:
            text = "One condition can't show how far the difference varies with the task. If it does, you need more."
            yield Note("tasks_unknown", text)
        if math.isfinite(test.task_degrees):
            fixed = self.people(replace(test, task_variance=0, task_degrees=math.inf))
            otherwise = f" A claim about these very tasks alone needs {fixed:,}." if fixed else ""
            yield Note(
                "over_tasks", f"The plan allows for chance in the tasks, and keeps their number.{otherwise}"
            )
        tests = (self.pilot.conditions - 1) * max(primary_count, 1)
        if tests > 1 and (strict := replace(self, alpha=self.alpha / tests).people(test)):
            yield Note(
                "corrected",
                f"That is for one test. To pass Holm's correction for {tests}, plan for {strict:,}.",
            )

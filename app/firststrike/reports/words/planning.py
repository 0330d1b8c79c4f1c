"""How many people a study needs to find a difference, as a number, a curve and a sentence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import find_baseline
from firststrike.analysis.compare.pilot import MOST_PEOPLE, Kind, Pilot, PlannedTest, assumed, pilot
from firststrike.analysis.compare.verdict import ALPHA
from firststrike.analysis.query.slicing import slicing
from firststrike.analysis.results import Note, Notes
from firststrike.analysis.stats.effect_sizes import POWER
from firststrike.errors import BadInput, unknown
from firststrike.reports.words import wording

_CURVE_POINTS = 30
# Where no number of people is enough, the curve is drawn this far.
_CURVE_END = 200
_SHORTEST_MEANT_MS = 100
LARGEST_EFFECT = 10
_EFFECT_SIZES = {
    "between": (
        "d",
        "the difference between two conditions' means, over the standard deviation among people",
    ),
    "within": (
        "d_z",
        "the mean of each person's difference, over the standard deviation of those differences",
    ),
}
_IN_MS = Note("in_ms", "The difference is read as milliseconds. For 2 seconds, give 2000.")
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
        participants_low, participants_high: The number, were the pilot's spread at either end of its 95% interval.
        effect_size: Cohen's d or, within subjects, d_z: the one assumed, or else `difference` over `sd`.
        sd: That of one person's value or, within subjects, of one person's difference.
        unit: What is counted: participants or, in a log that has none, sessions, negotiations or inputs.
    """

    participants: int | None
    per_condition: int | None
    participants_low: int | None
    participants_high: int | None
    measure: str | None
    difference: float | None
    effect_size: float
    power: float
    alpha: float
    design: Kind
    conditions: int
    sd: float | None
    unit: str
    pilot_participants: int
    curve: list[PowerAt]
    sentence: str
    notes: Notes


def plan(
    analysis: Analysis,
    *,
    measure: str | None = None,
    difference: float | None = None,
    effect_size: float | None = None,
    power: float = POWER,
    alpha: float = ALPHA,
    design: Kind | None = None,
    baseline: str | None = None,
) -> SizePlan:
    """For a difference in a measure's own unit, from this study's spread; or for an effect size. Raises `BadInput`."""
    if design not in (None, "within", "between"):
        raise _bad("The design must be within or between.")
    if not 1e-6 <= alpha < 0.5:
        raise _bad(f"alpha must be from 0.000001 to under 0.5, such as 0.05, not {alpha:g}.")
    if not alpha < power < 1:
        raise _bad(f"The power must be above alpha and under 1, such as 0.8, not {power:g}.")
    if effect_size is not None and measure is None and difference is None:
        size = abs(effect_size)
        spread, goal, doubts = _assuming(analysis, size, design)
    elif effect_size is None and measure is not None and difference is not None:
        size = abs(difference)
        spread, goal, doubts = _from_a_pilot(analysis, str(measure), size, design, baseline)
    else:
        raise _bad("Give a measure and a difference to plan from a pilot, or else an effect size alone.")
    planner = _Planner(spread, difference=size, power=power, alpha=alpha)
    if trusting := planner.without_doubtful_tasks():
        planner, doubts = trusting, [_TASKS_IN_DOUBT, *doubts]
    needed = planner.people(planner.pilot.test)
    low, high = map(planner.people, spread.ends) if spread.ends else (None, None)
    sd = math.sqrt(spread.test.variance / spread.test.arms)
    return SizePlan(
        participants=needed,
        per_condition=needed and needed // planner.groups,
        participants_low=low,
        participants_high=high,
        measure=measure,
        difference=difference,
        effect_size=size / sd,
        power=power,
        alpha=alpha,
        design=spread.design,
        conditions=spread.conditions,
        sd=sd if measure else None,
        unit=spread.noun,
        pilot_participants=spread.clusters,
        curve=planner.curve(needed),
        sentence=planner.sentence(needed, goal=goal),
        notes=[
            *doubts,
            *planner.notes(needed, low, high, primary_count=len(analysis.settings.primary)),
            *(analysis.notes if measure else ()),
        ],
    )


def _bad(message: str) -> BadInput:
    return BadInput("bad_parameter", message)


def _assuming(analysis: Analysis, effect_size: float, design: Kind | None) -> tuple[Pilot, str, list[Note]]:
    """The spread, what is to be found in words, and what the reader should know of that."""
    if not 0 < effect_size < LARGEST_EFFECT:
        raise _bad(f"The effect size must be above 0 and under {LARGEST_EFFECT}, such as 0.5.")
    spread = assumed(analysis.sample, design=design)
    name, meaning = _EFFECT_SIZES[spread.design]
    text = f"{name} is {meaning}. This takes everyone to do the same amount, and the tasks to add no chance."
    return spread, f"an effect of {name} = {effect_size:g}", [Note("assumed", text)]


def _from_a_pilot(
    analysis: Analysis, key: str, size: float, design: Kind | None, baseline: str | None
) -> tuple[Pilot, str, list[Note]]:
    if key not in analysis.measures:
        raise _bad(unknown(key, "a measure", analysis.measures))
    measure = analysis.measures[key]
    label, (lowest, highest) = measure.label_for(analysis.settings), measure.limits_for(analysis.settings)
    if not 0 < size < math.inf:
        raise _bad("The difference must be a number other than 0.")
    if size >= highest - lowest:
        span = f"{label} runs from {lowest:g} to {highest:g}"
        hint = " It is a share, so 8 points are 0.08." if measure.unit == "share" else ""
        raise _bad(f"{span}, so the difference must be under {highest - lowest:g}.{hint}")
    base = find_baseline(analysis.sample, slicing(analysis.log, "condition"), baseline)
    spread = pilot(analysis.sample, measure, baseline=None if base is None else str(base), design=design)
    words = f"a difference of {wording.size(size, measure.unit)} in {wording.lowered(label)}"
    return spread, words, [_IN_MS] if measure.unit == "duration" and size < _SHORTEST_MEANT_MS else []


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
        test, ends = self.pilot.test, self.pilot.ends
        if not (test.task_variance and ends) or ends[0].task_variance:
            return None
        trusting = replace(test, task_variance=0)
        with_it, without = self.people(test), self.people(trusting)
        if without is None or (with_it and with_it <= 2 * without):
            return None
        return replace(self, pilot=replace(self.pilot, test=trusting))

    def curve(self, needed: int | None) -> list[PowerAt]:
        each = (needed or _CURVE_END) // self.groups
        steps = np.linspace(2, max(2 * each, 10), _CURVE_POINTS).round().astype(int).tolist()
        power = partial(self.pilot.test.power, difference=self.difference, alpha=self.alpha)
        return [PowerAt(count * self.groups, power(count)) for count in sorted({max(each, 2), *steps})]

    def sentence(self, needed: int | None, *, goal: str) -> str:
        aim, noun = f"{goal} with {self.power * 100:g}% power at p < {self.alpha:g}", self.pilot.noun
        if needed is None and self.pilot.test.task_variance:
            return f"No number of {noun} can find {aim}, since the tasks differ too much. Add tasks."
        if needed is None:
            return f"It would take over {MOST_PEOPLE:,} {noun} to find {aim}."
        who = "each in every condition"
        if self.pilot.design == "between":
            who = f"{needed // self.groups:,} in each of {self.groups} conditions"
        return f"To find {aim}, you need {needed:,} {noun}, {who}."

    def notes(
        self, needed: int | None, low: int | None, high: int | None, *, primary_count: int
    ) -> Iterator[Note]:
        test, orders = self.pilot.test, self.pilot.conditions * (2 if self.pilot.conditions % 2 else 1)
        if needed and needed % orders and (self.pilot.design, self.pilot.noun) == ("within", "participants"):
            balanced = math.ceil(needed / orders) * orders
            yield Note("balance", f"{balanced:,} would fill each of the {orders} orders equally.")
        if low:
            span = f"from {low:,} to {high:,}" if high else f"{low:,} or any number above"
            source = f"The spread comes from {self.pilot.clusters:,} {self.pilot.noun}."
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
            text = f"The plan allows for chance in the tasks, and keeps their number.{otherwise}"
            yield Note("over_tasks", text)
        tests = (self.pilot.conditions - 1) * max(primary_count, 1)
        if tests > 1 and (strict := replace(self, alpha=self.alpha / tests).people(test)):
            text = f"That is for one test. To pass Holm's correction for {tests}, plan for {strict:,}."
            yield Note("corrected", text)

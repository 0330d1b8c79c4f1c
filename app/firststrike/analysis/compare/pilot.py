"""What a pilot says of the test that a full study will make, and of its power. docs/intervals.md gives the method."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.stats.arms import Arm, Side, by_task
from firststrike.analysis.stats.contrasts import gap_between
from firststrike.analysis.stats.differences import spread_of_difference
from firststrike.analysis.stats.intervals import Spread, degrees_of
from firststrike.errors import BadInput

Kind = Literal["within", "between"]
MOST_PEOPLE = 1_000_000
_FEWEST_CLUSTERS = 3
# A variance this far below the squared value is only rounding.
_ROUNDING = 1e-20


@dataclass(frozen=True, kw_only=True)
class PlannedTest:
    """A comparison of two conditions, with some number of people in each.

    Attributes:
        variance: That of the difference, were there one person in each condition.
        arms: 1 if the same people are in both conditions, and 2 if not.
        evenness: The share of the people who in effect carry the variance; 1 if all do the same amount.
        task_variance, task_degrees: What the tasks add, which more people don't lessen.
    """

    variance: float
    arms: int
    evenness: float = 1
    task_variance: float = 0
    task_degrees: float = math.inf

    def power(self, people: int, *, difference: float, alpha: float) -> float:
        """The chance that the two-sided test finds a true difference of this size."""
        from scipy.stats import nct, t

        each = float(degrees_of(np.array([self.evenness * people]), np.array([float(people)]))[0])
        degrees = min(self.arms * each, self.task_degrees)
        # Far beyond this the power is 1, and SciPy's series stops converging.
        shift = min(abs(difference) / math.sqrt(self.variance / people + self.task_variance), 1000)
        critical = t.isf(alpha / 2, degrees)
        return float(np.nansum(nct.sf(critical, degrees, [shift, -shift])))

    def people_needed(self, *, difference: float, power: float, alpha: float) -> int | None:
        """The fewest in each condition. None if no number is enough."""
        counts = range(2, MOST_PEOPLE + 1)
        place = bisect_left(
            counts, power, key=lambda count: self.power(count, difference=difference, alpha=alpha)
        )
        return counts[place] if place < len(counts) else None


@dataclass(frozen=True, kw_only=True)
class Pilot:
    """The spread of one measure, as the planned test will meet it.

    Attributes:
        ends: The test, were the variances at the lower and at the upper end of their 95% intervals.
        noun: What the clusters are. `clusters` of them gave the spread.
        conditions: How many the study will have.
        assumes_no_pairing: The design is within, but too few of the pilot met two conditions.
        ignores_tasks: The test will allow for tasks, but one condition can't show what they add.
    """

    test: PlannedTest
    ends: tuple[PlannedTest, PlannedTest]
    design: Kind
    conditions: int
    noun: str
    clusters: int
    assumes_no_pairing: bool
    ignores_tasks: bool


def pilot(sample: Sample, measure: Ratio | Quantile, *, baseline: str | None, design: Kind | None) -> Pilot:
    """The design is the one given, or else the study's, or else the one that its data show. Raises `BadInput`."""
    groups = groups_of(sample, ["condition"], [measure.basis.population])
    measured = Measured(groups, measure, per_person=sample.is_per_person)
    noun = caveats.cluster_noun(measured.cells.frame)
    label = measure.label_for(sample.settings)
    if not measured.rows.count:
        raise BadInput(
            "not_measured", f"{label} is not measured here, so it gives no plan. {measure.basis.needs}"
        )
    sides = _usable_sides(measured, baseline)
    if not sides:
        message = f"{label} has too few data for a plan: it takes {_FEWEST_CLUSTERS} {noun} in one condition."
        raise BadInput("too_few_data", message)

    base, *others = sides
    paired = [pair for side in others if (pair := _those_in_both(side.people, base.people))]
    declared = sample.settings.design
    kind = design or (declared.kind if declared else "within" if paired else "between")
    if kind == "within" and paired:
        variances = [
            spread_of_difference(arm.ratio, other.ratio).variance[0] * len(arm.clusters)
            for arm, other in paired
        ]
        arms = [arm for pair in paired for arm in pair]
        degrees = min(arm.ratio.spread.degrees[0] for arm in arms)
    else:
        arms = [side.people for side in sides]
        variances = [2 * arm.ratio.variance[0] * len(arm.clusters) for arm in arms]
        degrees = min(sum(arm.ratio.spread.degrees[0] for arm in arms), _distinct(arms) - 1)
    variance = float(np.mean(variances))
    if not variance > _ROUNDING * max(base.people.ratio.value[0] ** 2, 1):
        raise BadInput("no_variation", f"{label} doesn't vary among the {noun} here, so it gives no plan.")

    crossed = [spreads for side in others if (spreads := gap_between(side, base).by_task())]
    task_degrees = min((float(tasks.degrees[0]) for tasks, _ in crossed), default=np.inf)

    def planned(tail: float | None) -> PlannedTest:
        return PlannedTest(
            variance=variance * _stretch(degrees, tail),
            arms=1 if kind == "within" else 2,
            evenness=float(np.mean([arm.ratio.carriers[0] / len(arm.clusters) for arm in arms])),
            task_variance=_of_the_tasks(crossed, tail),
            task_degrees=task_degrees,
        )

    return Pilot(
        test=planned(None),
        ends=(planned(0.025), planned(0.975)),
        design=kind,
        conditions=max(len(declared.conditions) if declared else len(sides), 2),
        noun=noun,
        clusters=_distinct(arms),
        assumes_no_pairing=kind == "within" and not paired,
        ignores_tasks=not others and by_task([base]) is not None,
    )


def _usable_sides(measured: Measured, baseline: str | None) -> list[Side]:
    """The baseline's comes first. Events with no condition count only if all are so."""
    conditions = [group["condition"] for group in measured.groups.labels]
    places = [place for place, name in enumerate(conditions) if name is not None] or [0]
    places.sort(key=lambda place: conditions[place] != baseline)
    sides = (measured.side(place) for place in places if not measured.has_few_values[place])
    return [side for side in sides if np.count_nonzero(side.people.denominators) >= _FEWEST_CLUSTERS]


def _those_in_both(first: Arm, second: Arm) -> tuple[Arm, Arm] | None:
    """Each arm, without the clusters that the other lacks. None if that leaves too few."""
    _, here, there = np.intersect1d(first.clusters, second.clusters, return_indices=True)
    arms = first.only(here), second.only(there)
    return arms if all(np.count_nonzero(arm.denominators) >= _FEWEST_CLUSTERS for arm in arms) else None


def _distinct(arms: Sequence[Arm]) -> int:
    return len(np.unique(np.concatenate([arm.clusters for arm in arms])))


def _stretch(degrees: float, tail: float | None) -> float:
    """Takes a variance to that point of its chi-squared interval. None leaves it as it is."""
    from scipy.special import chdtri

    return 1 if tail is None else float(degrees / chdtri(degrees, tail))


def _of_the_tasks(crossed: Sequence[tuple[Spread, Spread]], tail: float | None) -> float:
    """The variance of a difference that comes from the tasks alone."""
    variances = [
        max(tasks.variance[0] * _stretch(tasks.degrees[0], tail) - pairs.variance[0], 0)
        for tasks, pairs in crossed
    ]
    return float(np.mean(variances)) if variances else 0

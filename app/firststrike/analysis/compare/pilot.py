"""What a pilot says of the test that a full study will make, and of its power. docs/intervals.md gives the method."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firststrike.analysis.compare.periods import orders_in, periods_met
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.stats.arms import Arm, Side, by_task
from firststrike.analysis.stats.contrasts import gap_between
from firststrike.analysis.stats.intervals import Floats, Spread, degrees_of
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
    design: Kind
    conditions: int
    ends: tuple[PlannedTest, PlannedTest] | None = None
    noun: str = "participants"
    clusters: int = 0
    assumes_no_pairing: bool = False
    ignores_tasks: bool = False


class _Condition(NamedTuple):
    """A condition's sums for each person. `periods` has a column for each, which marks those who met it then."""

    side: Side
    periods: NDArray[np.bool_]


def assumed(sample: Sample, *, design: Kind | None) -> Pilot:
    """In place of a pilot: a standard deviation of 1, so that a difference is Cohen's d or, within subjects, d_z."""
    met = sample.interactions.select("participant", "condition").drop_nulls().unique()
    repeaters = met.filter(met["participant"].is_duplicated())["participant"].n_unique()
    kind, conditions = _design(sample, design, met["condition"].n_unique(), repeaters >= _FEWEST_CLUSTERS)
    arms = 1 if kind == "within" else 2
    return Pilot(test=PlannedTest(variance=arms, arms=arms), design=kind, conditions=conditions)


def _design(sample: Sample, asked: Kind | None, conditions: int, is_paired: bool) -> tuple[Kind, int]:
    """The kind that was asked for, or else the study's, or else the one that its data show; and its conditions."""
    if declared := sample.settings.design:
        return asked or declared.kind, max(len(declared.conditions), 2)
    return asked or ("within" if is_paired else "between"), max(conditions, 2)


def pilot(sample: Sample, measure: Ratio | Quantile, *, baseline: str | None, design: Kind | None) -> Pilot:
    """Raises `BadInput` if the sample can't tell the measure's spread."""
    groups = groups_of(sample, ["condition"], [measure.basis.population])
    measured = Measured(groups, measure, per_person=sample.is_per_person)
    noun, label = caveats.cluster_noun(measured.cells.frame), measure.label_for(sample.settings)

    def refusal(code: str, why: str) -> BadInput:
        return BadInput(code, f"{label} {why} You can also plan from an assumed effect size.")

    if not measured.rows.count:
        raise refusal("not_measured", f"is not measured here, so it gives no plan. {measure.basis.needs}")
    if measured.has_few_values.all():
        raise refusal("too_few_data", "has too few data for a plan: hardly any values lie beyond it.")
    if not (usable := _usable(measured, baseline, by_period=len(orders_in(periods_met(sample))) > 1)):
        why = f"has too few data for a plan: it takes {_FEWEST_CLUSTERS} {noun} in one condition."
        raise refusal("too_few_data", why)

    base, *others = usable
    paired = [pair for other in others if (pair := _those_in_both(other, base))]
    kind, conditions = _design(sample, design, len(usable), bool(paired))
    if kind == "within" and paired:
        arms = [each.side.people for pair in paired for each in pair]
        variances, spent = zip(
            *(_spread(_shifts(one) - _shifts(other)) for one, other in paired), strict=True
        )
        variance, degrees = float(np.mean(variances)), min(arm.ratio.spread.degrees[0] for arm in arms)
    else:
        arms = [each.side.people for each in usable]
        variances, spent = zip(*(_spread(_shifts(each)) for each in usable), strict=True)
        variance = 2 * float(np.mean(variances))
        degrees = min(sum(arm.ratio.spread.degrees[0] for arm in arms), _distinct(arms) - 1)
    if not variance > _ROUNDING * max(base.side.people.ratio.value[0] ** 2, 1):
        raise refusal("no_variation", f"doesn't vary among the {noun} here, so it gives no plan.")

    crossed = [spreads for other in others if (spreads := gap_between(other.side, base.side).by_task())]

    def planned(tail: float | None) -> PlannedTest:
        return PlannedTest(
            variance=variance * _stretch(max(degrees - max(spent), 1), tail),
            arms=1 if kind == "within" else 2,
            evenness=float(np.mean([arm.ratio.carriers[0] / len(arm.clusters) for arm in arms])),
            task_variance=_of_the_tasks(crossed, tail),
            task_degrees=min((float(tasks.degrees[0]) for tasks, _ in crossed), default=np.inf),
        )

    return Pilot(
        test=planned(None),
        ends=(planned(0.025), planned(0.975)),
        design=kind,
        conditions=conditions,
        noun=noun,
        clusters=_distinct(arms),
        assumes_no_pairing=kind == "within" and not paired,
        ignores_tasks=not others and by_task([base.side]) is not None,
    )


def _usable(measured: Measured, baseline: str | None, *, by_period: bool) -> list[_Condition]:
    """The baseline comes first. Events with no condition count only if all are so."""
    names = [group["condition"] for group in measured.groups.labels]
    places = [place for place, name in enumerate(names) if name is not None] or [0]
    usable = []
    for place in sorted(places, key=lambda place: names[place] != baseline):
        side = measured.side(place)
        if measured.has_few_values[place] or np.count_nonzero(side.people.denominators) < _FEWEST_CLUSTERS:
            continue
        periods = np.zeros((len(side.people.clusters), 0), bool)
        if by_period:
            periods = _periods_of(measured.cells.frame, names[place])[side.people.clusters]
        usable.append(_Condition(side, periods))
    return usable


def _periods_of(rows: pl.DataFrame, condition: str) -> NDArray[np.bool_]:
    """With a row for each cluster and a column for each period: whether it met the condition then."""
    period = pl.col("period").filter(pl.col("condition").eq_missing(condition)).min()
    met = rows.group_by("cluster").agg(period).sort("cluster")["period"].fill_null(0).to_numpy()
    return np.asarray(met[:, np.newaxis] == rows["period"].drop_nulls().unique().sort().to_numpy())


def _those_in_both(first: _Condition, second: _Condition) -> list[_Condition]:
    """Each, without the people that the other lacks. It is empty if that leaves too few."""
    _, *places = np.intersect1d(first.side.people.clusters, second.side.people.clusters, return_indices=True)
    pair = [
        _Condition(Side(each.side.people.only(kept)), each.periods[kept])
        for each, kept in zip((first, second), places, strict=True)
    ]
    are_enough = all(np.count_nonzero(each.side.people.denominators) >= _FEWEST_CLUSTERS for each in pair)
    return pair if are_enough else []


def _shifts(condition: _Condition) -> Floats:
    """How far leaving out each person moves the value; and then how far it would, were there only one period's effect."""
    arm = condition.side.people
    effects = [replace(arm, numerators=arm.denominators * met) for met in condition.periods.T]
    return np.column_stack([each.ratio.shifts for each in (arm, *effects)])


def _spread(shifts: Floats) -> tuple[float, int]:
    """One person's jackknife variance, less what the periods explain; and the degrees of freedom spent on those."""
    own, periods, count = shifts[:, 0], shifts[:, 1:], len(shifts)
    explaining = np.column_stack([np.ones(count), periods])
    fit, _, rank, _ = np.linalg.lstsq(explaining, own, rcond=1e-10)
    if count - rank < 2 and periods.size:
        return _spread(shifts[:, :1])
    return float(np.sum((own - explaining @ fit) ** 2) * (count - 1) ** 2 / (count - rank)), int(rank) - 1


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

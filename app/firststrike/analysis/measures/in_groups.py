"""One measure in every group: its value, its interval, and the sums that a comparison needs.

docs/intervals.md gives the method.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firststrike.analysis.measures.bases import IS_INPUT
from firststrike.analysis.measures.correction import Correction
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.evidence import Grounds, grounds
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.stats.anytime import FINAL, Watch
from firststrike.analysis.stats.arms import NO_CLUSTERS, Arm, Side, arm_of
from firststrike.analysis.stats.cells import Cells, SortedGroups
from firststrike.analysis.stats.crossing import FEWEST_TASKS, Crossed, two_way
from firststrike.analysis.stats.intervals import (
    ClusteredRatio,
    Floats,
    Indexes,
    Spread,
    divide,
    finite,
    log_interval,
    plain_interval,
    share_interval,
)
from firststrike.lazy import cached_property

# The measures in these units have a long upper tail, and a floor that they can't go under.
LOG_FLOORS = {"attempts": 1, "rank": 1, "ms": 0, "duration": 0}
# A percentile with fewer values than this beyond it is little more than the largest value.
_FEWEST_BEYOND = 3
# With fewer than this beyond it, its test raised too many false alarms in simulations.
_FEWEST_BEYOND_TO_TEST = 6
# Beyond these, a corrected value has only the noise of its sums, which would keep it from being just 0 or 1.
_DIGITS = 12


class Measured:
    """Its arrays have an item for each group. Of a quantile, the sums are of the share at or below it."""

    def __init__(
        self, groups: Groups, measure: Ratio | Quantile, *, per_person: bool, watch: Watch = FINAL
    ) -> None:
        self.groups, self.measure, self._watch = groups, measure, watch
        self.cells = groups.cells(measure.basis.population)
        self.rows = self.cells.over(measure.basis.rows)
        self.limits = measure.limits_for(groups.settings)
        self.is_per_person = per_person

    @cached_property
    def sizes(self) -> Floats:
        """How many logged rows each group's value is taken over."""
        return self.rows.totals(IS_INPUT if self.groups.has_skipped else None)

    @cached_property
    def correction(self) -> Correction | None:
        """None unless a sample of labels corrects some group."""
        measure = self.measure
        labeled = None if measure.basis.judgeable is None else self.groups.labeled
        if not (labeled and labeled.can_correct.any() and isinstance(measure, Ratio)):
            return None
        return Correction(labeled, measure, self.cells, limits=self.limits)

    @cached_property
    def is_corrected(self) -> NDArray[np.bool_]:
        """Whether the value is an estimate from a sample of labels."""
        return self.correction.applies if self.correction else np.zeros(self.groups.count, bool)

    @cached_property
    def grounds(self) -> list[Grounds] | None:
        """What the right answers rest on, if the measure takes any."""
        if self.measure.basis.judgeable is None:
            return None
        reach = self.groups.labeled.reach if self.groups.labeled else np.ones(self.groups.count)
        return grounds(self.cells, self.measure.basis, is_corrected=self.is_corrected, reach=reach)

    @cached_property
    def is_withheld(self) -> NDArray[np.bool_]:
        """Whether too much is in doubt for a value to be given."""
        doubt = self.measure.doubt
        if doubt is None:
            return np.zeros(self.groups.count, bool)
        parts, wholes = self.cells.over(doubt.part).totals(), self.cells.over(doubt.whole).totals()
        # Labels make up for what clicks don't say, but a right answer can't tell what was accepted.
        is_made_up_for = self.is_corrected & (not self.measure.basis.needs_labels)
        return (parts > doubt.allowed * wholes) & ~is_made_up_for

    @cached_property
    def _values_beyond(self) -> Floats:
        if isinstance(self.measure, Ratio):
            return np.full(self.groups.count, np.inf)
        return np.round(self.rows.totals() * (1 - self.measure.share), 9)

    @cached_property
    def has_few_values(self) -> NDArray[np.bool_]:
        """Whether it is a percentile that too few values lie beyond to place it well."""
        return self._values_beyond < _FEWEST_BEYOND

    @cached_property
    def value(self) -> Floats:
        """NaN where there is none."""
        if isinstance(self.measure, Quantile):
            return self._sorted.at(np.full(self.groups.count, self.measure.share))
        value = self.ratio.value
        return np.where(self.is_corrected, value.round(_DIGITS).clip(*self.limits), value)

    @property
    def _sorted(self) -> SortedGroups:
        assert isinstance(self.measure, Quantile)
        return self.rows.sorted(self.measure.column, per_cluster=self.is_per_person)

    def figure(self, group: int | None) -> float | None:
        """One group's value, if it has one that may be given."""
        if group is None or not self.rows.count or self.is_withheld[group]:
            return None
        return finite(self.value[group])

    def selection(self, group: int | None) -> Selection | None:
        """The interactions behind one group's value. Overall ratings and answers are none."""
        if group is None or self.measure.basis.population != "interactions":
            return None
        return self.groups.selections[group].behind(self.measure.key)

    def _sums(self, cells: Cells) -> tuple[Floats, Floats]:
        rows = cells.over(self.measure.basis.rows)
        if isinstance(self.measure, Quantile):
            return rows.at_or_below(self.measure.column, self.value), rows.sums()
        sums = rows.sums(self.measure.numerator), rows.sums(self.measure.denominator)
        return self.correction.applied(cells, cells.cell_groups, *sums) if self.correction else sums

    @cached_property
    def _people(self) -> ClusteredRatio:
        pooled = self.rows.clustered(*self._sums(self.cells))
        return pooled.per_cluster() if self.is_per_person else pooled

    @cached_property
    def ratio(self) -> ClusteredRatio:
        """The sums of each cluster."""
        return self._people.merged()

    @cached_property
    def _crossed(self) -> Crossed:
        crossing = self.groups.crossing(self.measure.basis.population)
        return Crossed(crossing, *self._sums(crossing.pairs), per_cluster=self.is_per_person)

    @cached_property
    def is_over_tasks(self) -> NDArray[np.bool_]:
        """Whether the interval allows for the tasks too."""
        if self.groups.task_count(self.measure.basis.population) < FEWEST_TASKS:
            return np.zeros(self.groups.count, bool)
        return self._crossed.has_enough_tasks()

    @cached_property
    def spread(self) -> Spread:
        """The variance of the ratio, and its degrees of freedom."""
        spread = people = self.ratio.spread
        if self.is_over_tasks.any():
            both = two_way(people=people, tasks=self._crossed.tasks.spread, pairs=self._crossed.pairs.spread)
            spread = Spread(*np.where(self.is_over_tasks, both, people))
        return (
            spread._replace(variance=spread.variance + self.correction.padding) if self.correction else spread
        )

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """A quantile's is Woodruff's (JASA, 1952): the quantiles at the ends of the interval for the share."""
        measure = self.measure
        if isinstance(measure, Quantile):
            low, high = map(self._sorted.at, share_interval(self.ratio, self.spread.variance, self._reach))
            return np.minimum(low, self.value), np.maximum(high, self.value)
        plain = self._interval_of(self.ratio)
        if self.correction is None:
            return plain
        low, high = np.where(self.is_corrected, self._corrected_interval(self.correction), plain)
        return low, high

    @property
    def _reach(self) -> Floats:
        return self._watch.reach(self.spread, self.ratio.clusters)

    def _interval_of(self, ratio: ClusteredRatio) -> tuple[Floats, Floats]:
        if self.measure.unit == "share":
            return share_interval(ratio, self.spread.variance, self._reach)
        if self.measure.unit in LOG_FLOORS:
            return log_interval(ratio, self.spread.variance, self._reach, floor=LOG_FLOORS[self.measure.unit])
        return plain_interval(ratio, self.spread.variance, self._reach, limits=self.limits)

    def _corrected_interval(self, correction: Correction) -> tuple[Floats, Floats]:
        """It is never wider than the sample's alone. A share of all or none is only as sure as the sample is large."""
        value, basis = self.value, self.measure.basis
        size = np.where(np.isin(value, self.limits), correction.sample_size, np.inf)
        low, high = self._interval_of(replace(self.ratio, size=size))
        low, high = np.minimum(low, value), np.maximum(high, value)
        # The sample alone is no bound if it would be biased: toward those who did much, or the inputs that came early.
        if self.is_per_person or correction.has_waves:
            return low, high
        sampled = replace(basis, rows=basis.rows & pl.col("is_sampled"), judgeable=None)
        lowest, highest = Measured(
            self.groups, replace(self.measure, basis=sampled), per_person=False, watch=self._watch
        ).interval
        narrowing = np.where(highest > lowest, np.fmin(divide(highest - lowest, high - low), 1), 1)
        return value - narrowing * (value - low), value + narrowing * (high - value)

    def arm(self, group: int) -> Arm:
        """One group's sums for each person."""
        return arm_of(self._people, self.cells.cell_clusters, group)

    def side(self, group: int | None) -> Side:
        """One group, to be compared. None, or a group whose value is withheld, gives a side with no clusters."""
        if group is None or not self.rows.count or self.is_withheld[group]:
            return Side(NO_CLUSTERS)
        people = self.arm(group)
        has_tasks = self.groups.task_count(self.measure.basis.population) > 1
        by_task = self._crossed.by_task(group) if has_tasks else None
        if isinstance(self.measure, Ratio):
            return Side(people, by_task, self.correction.padding[group] if self.correction else 0)
        if by_task:
            tasks, pairs = (self._in_its_own_unit(arm, group) for arm in (by_task.tasks, by_task.pairs))
            by_task = by_task._replace(tasks=tasks, pairs=pairs)
        # At worst, it is a toss-up between two neighboring values.
        rounding = self._sorted.step(group, self.value[group]) ** 2 / 4
        has_few_values = self._values_beyond[group] < _FEWEST_BEYOND_TO_TEST
        return Side(self._in_its_own_unit(people, group), by_task, rounding, has_few_values)

    def _in_its_own_unit(self, arm: Arm, group: int) -> Arm:
        """The jackknife fails on a quantile. So each cluster gets a value that moves a mean as it moves that."""
        surplus = arm.numerators - self.ratio.value[group] * arm.denominators
        numerators = self.value[group] * arm.denominators - self._slopes[group] * surplus
        return replace(arm, numerators=numerators)

    @cached_property
    def _slopes(self) -> Floats:
        """How far a quantile moves for each unit of the share at or below it, over an even span to either side."""
        assert isinstance(self.measure, Quantile)
        share, values = self.measure.share, self._sorted
        share_low, share_high = share_interval(self.ratio, self.spread.variance, self.spread.t)
        half = np.minimum((share_high - share_low) / 2, min(share, 1 - share))
        return divide(values.at(share + half) - values.at(share - half), 2 * half, otherwise=0)


class Parts(Measured):
    """Parts of a measure's groups, such as their periods. Each is judged as its whole is, by the same labels."""

    def __init__(self, whole: Measured, parts: Groups, wholes: Indexes) -> None:
        """`wholes` has each part's place among the whole groups."""
        super().__init__(parts, whole.measure, per_person=whole.is_per_person)
        self._whole, self._wholes = whole, wholes
        self.correction, self.is_withheld = None, whole.is_withheld[wholes]

    def _sums(self, cells: Cells) -> tuple[Floats, Floats]:
        sums, correction = super()._sums(cells), self._whole.correction
        return correction.applied(cells, self._wholes[cells.cell_groups], *sums) if correction else sums

    def side(self, group: int | None) -> Side:
        """A percentile's parts are averaged, so each needs fewer values than the whole."""
        assert group is not None
        side, whole = super().side(group), self._wholes[group]
        if correction := self._whole.correction:
            inputs, of_the_whole = (each.cells.over(IS_INPUT).totals() for each in (self, self._whole))
            return side._replace(
                padding=correction.padding[whole] * of_the_whole[whole] / max(inputs[group], 1)
            )
        return side._replace(has_few_values=bool(self.has_few_values[group]))


def is_too_wide(unit: str, value: float | None, high: float | None) -> bool:
    """On a log scale, two or three people can put the upper end of a ratio's interval in the thousands."""
    return unit in LOG_FLOORS and (high or 0) > 10 * (value or 0)

"""Each level of a factor against a baseline, within slices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from firststrike.analysis.compare.verdict import Effect, Verdict, holm
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.caveats import FEW_CLUSTERS
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Group, Groups, Split, as_split, groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.results import Internal, Note, Notes
from firststrike.analysis.stats.arms import Side, by_task, side_by_side
from firststrike.analysis.stats.contrasts import equal_differences
from firststrike.analysis.stats.crossing import two_way
from firststrike.analysis.stats.differences import (
    Design,
    design_of,
    effect_size,
    spread_of_difference,
    spreads_by_task,
    t_test,
)
from firststrike.analysis.stats.intervals import ClusteredRatio, finite
from firststrike.errors import BadInput
from firststrike.model.dimensions import Value

MAX_SLICES, MAX_GROUPS_COMPARED = 100, 2000
_SAME_INPUT = ("text", "situation")


@dataclass(kw_only=True)
class LevelDifference(Effect):
    """One measure at one level of the factor, which `condition` holds, less its value at the baseline.

    Attributes:
        p_holm: Corrected across the rows of its measure.
        p_primary: Corrected across the rows of all the primary measures; None for another measure.
        design: Whether all, none or some of the `clusters` are on both sides. `paired` of them are.
        effect_size: Cohen's d_z if `is_paired`, or else his d.
        group: The slice that both sides are in.
    """

    condition: Value
    group: Group
    value: float | None
    baseline_value: float | None
    p_holm: float | None = None
    p_primary: float | None = None
    design: Design | None = None
    clusters: int = 0
    paired: int = 0
    effect_size: float | None = None
    # The interactions behind `value` and `baseline_value`, and how many they are. Overall ratings are none.
    selection: Internal[Selection | None]
    baseline_selection: Internal[Selection | None]
    sizes: Internal[tuple[int, int]]

    @property
    def is_paired(self) -> bool:
        """Whether at least half of the clusters are on both sides."""
        return 2 * self.paired >= self.clusters

    @property
    def deciding_p(self) -> float | None:
        """The corrected p, which its verdict goes by."""
        return self.p_holm if self.p_primary is None else self.p_primary


@dataclass(kw_only=True)
class SliceTest:
    """Whether one measure's difference from the baseline is the same in every slice: the interaction's F test."""

    metric: str
    condition: Value
    slices: int
    f: float | None = None
    df1: int | None = None
    df2: float | None = None
    p: float | None = None
    p_holm: float | None = None
    notes: Notes
    label: Internal[str]

    @property
    def verdict(self) -> Verdict:
        """It has no direction: the difference clearly depends on the slice, or not."""
        return Verdict(p=self.p_holm, p_alone=self.p)


def paired_by_input(sample: Sample, factor: pl.Expr) -> Sample | None:
    """With no participants, inputs that were given to several levels or conditions are the clusters."""
    frame = sample.frame(using=[factor])
    if frame.is_empty() or frame["participant"].count():
        return None
    is_shared = (factor.n_unique().over(_SAME_INPUT) > 1) | (
        pl.col("condition").n_unique().over(_SAME_INPUT) > 1
    )
    if frame.select(is_shared.mean()).item() < 0.5:
        return None
    return replace(
        sample, interactions=sample.interactions.with_columns(pl.col("cluster").first().over(_SAME_INPUT))
    )


def differences(
    sample: Sample,
    *,
    baseline: Value,
    measures: Sequence[Ratio | Quantile],
    factor: str | Split = "condition",
    by: Sequence[str | Split] = (),
    noun: str | None = None,
) -> tuple[list[LevelDifference], list[SliceTest]]:
    """For each measure and slice, every other level against the baseline. `noun` names clusters that are not people.

    Holm's correction runs across all the rows of a measure, and apart from that across its tests.
    """
    populations = sorted({"interactions", *(measure.basis.population for measure in measures)})
    factor = as_split(factor)
    groups = groups_of(sample, [*by, factor], populations)
    pairs = _pairs(groups, factor.name, baseline)
    rows: list[LevelDifference] = []
    tests: list[SliceTest] = []
    for measure in measures:
        arms = _Arms(groups, Measured(groups, measure, per_person=sample.is_per_person), noun=noun)
        compared = [arms.row(pair) for pair in pairs]
        # Events that lack the factor are no level of it, and must not weaken the tests of those that are.
        _correct([row for row in compared if row.condition is not None])
        _correct([row for row in compared if row.condition is None])
        rows += compared
        if by:
            across = [arms.test(level, pairs) for level in dict.fromkeys(pair.level for pair in pairs)]
            _correct(across)
            tests += across
    return rows, tests


def correct_across(rows: Sequence[LevelDifference], *, primary: Sequence[str]) -> None:
    """Fills in `p_primary`: Holm's correction across the rows of all the primary measures."""
    family = [row for row in rows if row.metric in primary and row.condition is not None]
    for row, corrected in zip(family, holm([row.p for row in family]), strict=True):
        row.p_primary = corrected


def _correct(rows: Sequence[LevelDifference | SliceTest]) -> None:
    for row, corrected in zip(rows, holm([row.p for row in rows]), strict=True):
        row.p_holm = corrected


class _TwoGroups(NamedTuple):
    """A level and the baseline in one slice, by their places among the groups. The slice may lack the baseline."""

    level: Value
    slice: Group
    place: int
    base_place: int | None


def _pairs(groups: Groups, factor: str, baseline: Value) -> list[_TwoGroups]:
    """Each level but the baseline, in each slice. The factor must be the last thing that is grouped by."""
    places = {tuple(group.values()): place for place, group in enumerate(groups.labels)}
    slice_count = len({names[:-1] for names in places})
    if slice_count > MAX_SLICES or groups.count > MAX_GROUPS_COMPARED:
        message = (
            f"That makes {groups.count:,} groups in {slice_count:,} slices; a comparison takes "
            f"{MAX_GROUPS_COMPARED:,} in {MAX_SLICES}. Filter, or slice by less."
        )
        raise BadInput("too_many_groups", message)
    pairs = []
    for place, group in enumerate(groups.labels):
        names = {name: value for name, value in group.items() if name != factor}
        if group[factor] != baseline:
            pairs.append(_TwoGroups(group[factor], names, place, places.get((*names.values(), baseline))))
    return pairs


class _Arms:
    """One measure's sums, taken out for a group at a time."""

    def __init__(self, groups: Groups, measured: Measured, *, noun: str | None) -> None:
        self._groups, self._measured, self._measure = groups, measured, measured.measure
        self._label = measured.measure.label_for(groups.settings)
        self._sizes = measured.rows.totals()
        self._noun = noun or caveats.cluster_noun(measured.cells.frame)

    def _sides(self, pair: _TwoGroups) -> tuple[Side, Side]:
        return self._measured.side(pair.place), self._measured.side(pair.base_place)

    def _value(self, place: int | None) -> float | None:
        if place is None or not self._measured.rows.count or self._measured.is_withheld[place]:
            return None
        return finite(self._measured.value[place])

    def _selection(self, place: int | None) -> Selection | None:
        if place is None or self._measure.basis.population != "interactions":
            return None
        return self._groups.selections[place].behind(self._measure.key)

    def _has_few_values(self, pair: _TwoGroups) -> bool:
        places = [place for place in (pair.place, pair.base_place) if place is not None]
        return not self._measured.can_be_tested[places].all()

    def row(self, pair: _TwoGroups) -> LevelDifference:
        measure, (_, _, place, base_place) = self._measure, pair
        row = LevelDifference(
            metric=measure.key,
            label=self._label,
            unit=measure.unit,
            condition=pair.level,
            group=pair.slice,
            value=self._value(place),
            baseline_value=self._value(base_place),
            notes=[],
            selection=self._selection(place),
            baseline_selection=self._selection(base_place),
            sizes=(int(self._sizes[place]), 0 if base_place is None else int(self._sizes[base_place])),
        )
        if self._measured.rows.count:
            self._compare(row, pair)
        if row.difference is None:
            lack = measure.doubt if isinstance(measure, Ratio) and measure.doubt else measure.basis
            row.notes.append(Note("not_logged", f"Not measured on both sides. {lack.needs}"))
        return row

    def _compare(self, row: LevelDifference, pair: _TwoGroups) -> None:
        """Fills in the row's difference and its test."""
        side, base = self._sides(pair)
        arms = side_by_side(side.people, base.people)
        row.clusters, row.paired = len(arms[0].cell_groups), int((arms[0].active & arms[1].active).sum())
        if row.value is None or row.baseline_value is None:
            return
        gap, (lowest, highest) = row.value - row.baseline_value, self._measured.limits
        row.difference, row.design = gap, design_of(*arms)
        spread = spread_of_difference(*arms)
        if over_tasks := spreads_by_task(side, base):
            spread = two_way(people=spread, tasks=over_tasks[0], pairs=over_tasks[1])
        spread = spread._replace(variance=spread.variance + side.rounding + base.rounding)
        if not (has_few_values := self._has_few_values(pair)):
            scale = max(abs(row.value), abs(row.baseline_value))
            _, row.low, row.high, row.p, row.t, row.df = t_test(
                gap, spread, scale=scale, span=highest - lowest
            )
        row.notes += _notes(row, arms, self._noun, has_few_values=has_few_values)
        # Where a few people supply the gap, it is not on the scale of everyone's own values.
        if row.t is not None and not any(note.code == caveats.UNEVEN for note in row.notes):
            row.effect_size = effect_size(gap, side.people, base.people, is_paired=row.is_paired)
        if row.t is not None and over_tasks:
            row.notes.append(caveats.over_tasks(self._noun))

    def test(self, level: Value, pairs: Sequence[_TwoGroups]) -> SliceTest:
        slices = [pair for pair in pairs if pair.level == level]
        placed = [
            self._sides(pair)
            for pair in slices
            if self._measured.rows.count and not self._has_few_values(pair)
        ]
        usable = [sides for sides in placed if all(side.people.has_a_variance for side in sides)]
        test = SliceTest(
            metric=self._measure.key, label=self._label, condition=level, slices=len(usable), notes=[]
        )
        figures, notes, noun = equal_differences(usable), test.notes, self._noun
        if len(usable) < 2:
            notes.append(Note("no_test", f"No test: it takes two slices with two {noun} on each side."))
        elif figures is None:
            notes.append(Note("no_test", f"No test: the {noun} are too few, or vary too little."))
        else:
            test.f, test.df1, test.df2, test.p = figures
            if left_out := len(slices) - len(usable):
                notes.append(
                    Note("slices_left_out", f"{left_out} of {len(slices)} slices have too few data to count.")
                )
            every_side = [side for sides in usable for side in sides]
            if (fewest := min(len(side.people.clusters) for side in every_side)) < FEW_CLUSTERS:
                notes.append(Note("few_clusters", f"Only {fewest} {noun} on one side of a slice."))
            if by_task(every_side):
                notes.append(caveats.over_tasks(noun))
        return test


def _notes(row: Effect, arms: Sequence[ClusteredRatio], noun: str, *, has_few_values: bool) -> Iterator[Note]:
    fewest = int(min(arm.clusters[0] for arm in arms))
    if has_few_values:
        yield Note("no_test", "No test: one side has too few values beyond this percentile.")
    elif row.p is None:
        cause = f"it takes two {noun} on each side" if fewest < 2 else f"the {noun} show no variation to test"
        yield Note("no_test", f"No test: {cause}.")
    if 2 <= fewest < FEW_CLUSTERS:
        yield Note("few_clusters", f"Only {fewest} {noun} on one side.")
    if dominated := [arm for arm in arms if caveats.dominates(int(arm.clusters[0]), arm.largest_share[0])]:
        share = max(arm.largest_share[0] for arm in dominated)
        yield Note("dominated", f"One of the {noun} supplies {share:.0%} of one side's data.")
    least_even = min(arms, key=lambda arm: arm.worth[0] / arm.clusters[0])
    count, worth = int(least_even.clusters[0]), least_even.worth[0]
    if noun == "participants" and caveats.is_uneven(count, worth, least_even.largest_share[0]):
        yield caveats.uneven(count, worth)

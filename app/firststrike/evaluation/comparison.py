"""Each level of a factor against a baseline, within slices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from firststrike.errors import BadInput
from firststrike.evaluation import caveats
from firststrike.evaluation.caveats import FEW_CLUSTERS
from firststrike.evaluation.groups import Group, Groups, Split, as_split, groups_of
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.measured import Measured
from firststrike.evaluation.results import Internal, Note, Notes
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.selection import Selection
from firststrike.evaluation.stats.arms import Side, by_task, side_by_side
from firststrike.evaluation.stats.contrasts import equal_differences
from firststrike.evaluation.stats.crossing import two_way
from firststrike.evaluation.stats.differences import (
    Contrast,
    Design,
    design_of,
    effect_size,
    holm,
    spread_of_difference,
    spreads_by_task,
    t_test,
)
from firststrike.evaluation.stats.intervals import ClusteredRatio, finite
from firststrike.events.dimensions import Value

MAX_SLICES, MAX_GROUPS_COMPARED = 100, 2000
_SAME_INPUT = ("text", "situation")


@dataclass(kw_only=True)
class Difference:
    """One measure at one level of the factor, which `condition` holds, less its value at the baseline.

    Attributes:
        p_holm: Corrected across the rows of its measure.
        p_primary: Corrected across the rows of all the primary measures; None for another measure.
        design: Whether all, none or some of the `clusters` are on both sides. `paired` of them are.
        effect_size: Cohen's d_z if `is_paired`, or else his d.
        group: The slice that both sides are in.
    """

    metric: str
    condition: Value
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_holm: float | None = None
    design: Design | None = None
    value: float | None
    baseline_value: float | None
    clusters: int
    notes: Notes
    group: Group
    t: float | None = None
    df: float | None = None
    effect_size: float | None = None
    p_primary: float | None = None
    paired: int = 0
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
        """The p that its verdict goes by."""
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


def lone_candidates(sample: Sample, factor: pl.Expr) -> set[Value]:
    """The levels in which no interaction has a second candidate."""
    longest = sample.frame(using=[factor]).group_by(level=factor).agg(pl.col("candidate_count").max())
    return set(longest.filter(pl.col("candidate_count") <= 1)["level"])


def differences(
    sample: Sample,
    *,
    baseline: Value,
    measures: Sequence[Ratio | Quantile],
    factor: str | Split = "condition",
    by: Sequence[str | Split] = (),
    noun: str | None = None,
) -> tuple[list[Difference], list[SliceTest]]:
    """For each measure and slice, every other level against the baseline. `noun` names clusters that are not people.

    Holm's correction runs across all the rows of a measure, and apart from that across its tests.
    """
    populations = sorted({"interactions", *(measure.basis.population for measure in measures)})
    factor = as_split(factor)
    groups = groups_of(sample, [*by, factor], populations)
    slices = _slices(groups, factor.name)
    rows: list[Difference] = []
    tests: list[SliceTest] = []
    for measure in measures:
        arms = _Arms(groups, Measured(groups, measure, per_person=sample.is_per_person), noun=noun)
        compared = [
            _Pair(level=level, slice=names, place=place, base_place=places.get(baseline))
            for names, places in slices
            for level, place in places.items()
            if level != baseline
        ]
        own = [arms.row(pair) for pair in compared]
        rows += own
        # Events that lack the factor are no level of it, and must not weaken the tests of those that are.
        _corrected([row for row in own if row.condition is not None])
        _corrected([row for row in own if row.condition is None])
        if by:
            levels = dict.fromkeys(pair.level for pair in compared)
            tests += _corrected([arms.test(level, compared) for level in levels])
    return rows, tests


def correct_across(rows: Sequence[Difference], *, primary: Sequence[str]) -> None:
    """Fills in `p_primary`: Holm's correction across the rows of all the primary measures."""
    own = [row for row in rows if row.metric in primary and row.condition is not None]
    for row, corrected in zip(own, holm([row.p for row in own]), strict=True):
        row.p_primary = corrected


def _slices(groups: Groups, factor: str) -> list[tuple[Group, dict[Value, int]]]:
    """Each slice, with the place among the groups of each level that it has."""
    found: dict[tuple[Value, ...], tuple[Group, dict[Value, int]]] = {}
    for place, labels in enumerate(groups.labels):
        names = {name: value for name, value in labels.items() if name != factor}
        found.setdefault(tuple(names.values()), (names, {}))[1][labels[factor]] = place
    if len(found) > MAX_SLICES or groups.count > MAX_GROUPS_COMPARED:
        message = (
            f"That makes {groups.count:,} groups in {len(found):,} slices; a comparison takes "
            f"{MAX_GROUPS_COMPARED:,} in {MAX_SLICES}. Filter, or slice by less."
        )
        raise BadInput("too_many_groups", message)
    return list(found.values())


def _corrected(rows: list[Any]) -> list[Any]:
    for row, corrected in zip(rows, holm([row.p for row in rows]), strict=True):
        row.p_holm = corrected
    return rows


@dataclass(frozen=True, kw_only=True)
class _Pair:
    level: Value
    slice: Group
    place: int
    base_place: int | None


class _Arms:
    """One measure's sums, taken out for a group at a time."""

    def __init__(self, groups: Groups, found: Measured, *, noun: str | None) -> None:
        self._groups, self._found, self._measure = groups, found, found.measure
        self._sizes = found.rows.totals()
        self._noun = noun or caveats.cluster_noun(found.cells.frame)

    def _sides(self, pair: _Pair) -> tuple[Side, Side]:
        return self._found.side(pair.place), self._found.side(pair.base_place)

    def _value(self, place: int | None) -> float | None:
        if place is None or not self._found.rows.count or self._found.is_withheld[place]:
            return None
        return finite(self._found.value[place])

    def _selection(self, place: int | None) -> Selection | None:
        if place is None or self._measure.basis.population != "interactions":
            return None
        return self._groups.selections[place].behind(self._measure.key)

    def _size(self, place: int | None) -> int:
        return 0 if place is None else int(self._sizes[place])

    def _has_few_values(self, pair: _Pair) -> bool:
        places = [place for place in (pair.place, pair.base_place) if place is not None]
        return not self._found.can_be_tested[places].all()

    def row(self, pair: _Pair) -> Difference:
        measure = self._measure
        row = Difference(
            metric=measure.key,
            condition=pair.level,
            value=self._value(pair.place),
            baseline_value=self._value(pair.base_place),
            clusters=0,
            notes=[],
            group=pair.slice,
            selection=self._selection(pair.place),
            baseline_selection=self._selection(pair.base_place),
            sizes=(self._size(pair.place), self._size(pair.base_place)),
        )
        if self._found.rows.count:
            self._compare(row, pair)
        if row.difference is None:
            needs = (
                measure.doubt.needs if isinstance(measure, Ratio) and measure.doubt else measure.basis.needs
            )
            row.notes.append(Note("not_logged", f"Not measured on both sides. {needs}"))
        return row

    def _compare(self, row: Difference, pair: _Pair) -> None:
        """Fills in the row's difference and its test."""
        side, base = self._sides(pair)
        arms = side_by_side(side.people, base.people)
        row.clusters, row.paired = len(arms[0].cell_groups), int((arms[0].active & arms[1].active).sum())
        if row.value is None or row.baseline_value is None:
            return
        gap, (lowest, highest) = row.value - row.baseline_value, self._found.limits
        spread = spread_of_difference(*arms)
        if over_tasks := spreads_by_task(side, base):
            spread = two_way(people=spread, tasks=over_tasks[0], pairs=over_tasks[1])
        spread = spread._replace(variance=spread.variance + side.rounding + base.rounding)
        scale = max(abs(row.value), abs(row.baseline_value))
        found = t_test(gap, spread, scale=scale, span=highest - lowest)
        if has_few_values := self._has_few_values(pair):
            found = Contrast(gap)
        row.design = design_of(*arms)
        row.difference, row.low, row.high, row.p, row.t, row.df = found
        row.notes += _notes(found, arms, self._noun, has_few_values=has_few_values)
        # Where a few people supply the gap, it is not on the scale of everyone's own values.
        if found.t is not None and not any(note.code == caveats.UNEVEN for note in row.notes):
            row.effect_size = effect_size(gap, side.people, base.people, is_paired=row.is_paired)
        if found.t is not None and over_tasks:
            row.notes.append(caveats.over_tasks(self._noun))

    def test(self, level: Value, compared: Sequence[_Pair]) -> SliceTest:
        own = [pair for pair in compared if pair.level == level]
        placed = [
            self._sides(pair) for pair in own if self._found.rows.count and not self._has_few_values(pair)
        ]
        usable = [sides for sides in placed if all(side.people.has_a_variance for side in sides)]
        found = equal_differences(usable)
        notes = []
        if len(usable) < 2:
            notes.append(Note("no_test", f"No test: it takes two slices with two {self._noun} on each side."))
        elif found is None:
            notes.append(Note("no_test", f"No test: the {self._noun} are too few, or vary too little."))
        else:
            if left_out := len(own) - len(usable):
                notes.append(
                    Note("slices_left_out", f"{left_out} of {len(own)} slices have too few data to count.")
                )
            every_side = [side for sides in usable for side in sides]
            if (fewest := min(len(side.people.clusters) for side in every_side)) < FEW_CLUSTERS:
                notes.append(Note("few_clusters", f"Only {fewest} {self._noun} on one side of a slice."))
            if by_task(every_side):
                notes.append(caveats.over_tasks(self._noun))
        figures = found._asdict() if found else {}
        return SliceTest(
            metric=self._measure.key, condition=level, slices=len(usable), notes=notes, **figures
        )


def _notes(found: Contrast, arms: Sequence[ClusteredRatio], noun: str, *, has_few_values: bool) -> list[Note]:
    notes = []
    fewest = int(min(arm.clusters[0] for arm in arms))
    if has_few_values:
        notes.append(Note("no_test", "No test: one side has too few values beyond this percentile."))
    elif found.p is None:
        cause = f"it takes two {noun} on each side" if fewest < 2 else f"the {noun} show no variation to test"
        notes.append(Note("no_test", f"No test: {cause}."))
    if 2 <= fewest < FEW_CLUSTERS:
        notes.append(Note("few_clusters", f"Only {fewest} {noun} on one side."))
    shares = [arm.largest_share[0] for arm in arms]
    counts = [int(arm.clusters[0]) for arm in arms]
    if large := [
        share for count, share in zip(counts, shares, strict=True) if caveats.dominates(count, share)
    ]:
        notes.append(Note("dominated", f"One of the {noun} supplies {max(large):.0%} of one side's data."))
    least_even = min(arms, key=lambda arm: arm.worth[0] / arm.clusters[0])
    count, worth = int(least_even.clusters[0]), least_even.worth[0]
    if noun == "participants" and caveats.is_uneven(count, worth, least_even.largest_share[0]):
        notes.append(caveats.uneven(count, worth))
    return notes

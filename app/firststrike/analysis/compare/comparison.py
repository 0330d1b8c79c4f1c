"""Each level of a factor against a baseline, within slices."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import polars as pl

from firststrike.analysis.compare.verdict import Effect, Verdict, holm
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.caveats import FEW_CLUSTERS
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.evidence import Evidence, together
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Group, Groups, Split, as_split, groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.results import Internal, Note, Notes
from firststrike.analysis.stats.arms import by_task, side_by_side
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
from firststrike.analysis.stats.intervals import ClusteredRatio
from firststrike.errors import BadInput
from firststrike.model.dimensions import Value

MAX_SLICES, MAX_GROUPS_COMPARED = 100, 2000
_SAME_INPUT = ("text", "situation")
UNLIKE_EVIDENCE = Note(
    "unlike_evidence",
    "The two sides rest on unlike evidence, so a test can use only the kind that both have.",
)


@dataclass(kw_only=True)
class LevelDifference(Effect):
    """One measure at one level of the factor, which `condition` holds, less its value at the baseline.

    Attributes:
        p_holm: Corrected across the rows of its measure.
        p_primary: Corrected across the rows of all the primary measures; None for another measure.
        design: Whether all, none or some of the `clusters` are on both sides. `paired` of them are.
        effect_size: Cohen's d_z if `is_paired`, or else his d.
        group: The slice that both sides are in.
        evidence: What the right answers rest on, if the measure takes any.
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
    evidence: Evidence | None = None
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
    by_only = cache(lambda oracle: Groups(sample.by_only(oracle), [*by, factor], populations))
    rows: list[LevelDifference] = []
    tests: list[SliceTest] = []
    for measure in measures:
        best = Measured(groups, measure, per_person=sample.is_per_person)
        cluster_noun = noun or caveats.cluster_noun(best.cells.frame)
        judged = _on_like_evidence(best, pairs, by_only)
        compared = [_row(measured, pair, cluster_noun) for measured, pair in judged]
        for row, (measured, _) in zip(compared, judged, strict=True):
            row.notes += [] if measured is best else [UNLIKE_EVIDENCE]
        # Events that lack the factor are no level of it, and must not weaken the tests of those that are.
        _correct([row for row in compared if row.condition is not None])
        _correct([row for row in compared if row.condition is None])
        rows += compared
        if by:
            levels = dict.fromkeys(pair.level for pair in pairs)
            across = [_slice_test(level, judged, cluster_noun) for level in levels]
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


def _on_like_evidence(
    best: Measured, pairs: Sequence[_TwoGroups], by_only: Callable[[str], Groups]
) -> list[tuple[Measured, _TwoGroups]]:
    """Each pair, with what to compare it by. Clicks flatter, so a side with more labels would seem the worse."""
    by_one_kind = cache(lambda oracle: Measured(by_only(oracle), best.measure, per_person=best.is_per_person))

    def measured(place: int, other: int | None) -> Measured:
        if not best.grounds or other is None or not (best.sizes[place] and best.sizes[other]):
            return best
        first, second = best.grounds[place], best.grounds[other]
        is_alike = math.isclose(1 - first.click_share, 1 - second.click_share, rel_tol=0.1, abs_tol=0.01)
        if is_alike and (first.click_share or first.has_fair_labels == second.has_fair_labels):
            return best
        return by_one_kind("labels" if first.has_fair_labels and second.has_fair_labels else "accepted")

    return [(measured(pair.place, pair.base_place), pair) for pair in pairs]


def _row(measured: Measured, pair: _TwoGroups, noun: str) -> LevelDifference:
    measure, sizes = measured.measure, measured.sizes
    row = LevelDifference(
        metric=measure.key,
        label=measure.label_for(measured.groups.settings),
        unit=measure.unit,
        condition=pair.level,
        group=pair.slice,
        value=measured.figure(pair.place),
        baseline_value=measured.figure(pair.base_place),
        notes=[],
        selection=measured.selection(pair.place),
        baseline_selection=measured.selection(pair.base_place),
        sizes=(int(sizes[pair.place]), 0 if pair.base_place is None else int(sizes[pair.base_place])),
    )
    if measured.rows.count:
        _compare(row, measured, pair, noun)
    if row.difference is None:
        lack = measure.doubt or measure.basis
        row.notes.append(Note("not_logged", f"Not measured on both sides. {lack.needs}"))
    return row


def _compare(row: LevelDifference, measured: Measured, pair: _TwoGroups, noun: str) -> None:
    """Fills in the row's difference and its test."""
    side, base = measured.side(pair.place), measured.side(pair.base_place)
    arms = side_by_side(side.people, base.people)
    row.clusters, row.paired = len(arms[0].cell_groups), int((arms[0].active & arms[1].active).sum())
    if row.value is None or row.baseline_value is None:
        return
    gap, (lowest, highest) = row.value - row.baseline_value, measured.limits
    row.difference, row.design = gap, design_of(*arms)
    spread = spread_of_difference(*arms)
    if over_tasks := spreads_by_task(side, base):
        spread = two_way(people=spread, tasks=over_tasks[0], pairs=over_tasks[1])
    spread = spread._replace(variance=spread.variance + side.padding + base.padding)
    has_few_values = side.has_few_values or base.has_few_values
    if not has_few_values:
        scale = max(abs(row.value), abs(row.baseline_value))
        _, row.low, row.high, row.p, row.t, row.df = t_test(gap, spread, scale=scale, span=highest - lowest)
    if measured.grounds and pair.base_place is not None:
        both = together(measured.grounds[pair.place], measured.grounds[pair.base_place])
        row.evidence = both.evidence
        row.notes += both.notes
    row.notes += _notes(row, arms, noun, has_few_values=has_few_values)
    # Where a few people supply the gap, it is not on the scale of everyone's own values. A sample tells nobody's own.
    is_uneven = any(note.code == caveats.UNEVEN for note in row.notes)
    if row.t is not None and not is_uneven and row.evidence != "sample":
        row.effect_size = effect_size(gap, *arms, is_paired=row.is_paired)
    if row.t is not None and over_tasks:
        row.notes.append(caveats.over_tasks(noun))


def _slice_test(level: Value, judged: Sequence[tuple[Measured, _TwoGroups]], noun: str) -> SliceTest:
    slices = [
        (each.side(pair.place), each.side(pair.base_place)) for each, pair in judged if pair.level == level
    ]
    measured, _ = judged[0]
    usable = [sides for sides in slices if all(side.can_be_tested for side in sides)]
    label = measured.measure.label_for(measured.groups.settings)
    test = SliceTest(metric=measured.measure.key, label=label, condition=level, slices=len(usable), notes=[])
    if len(usable) < 2:
        test.notes.append(Note("no_test", f"No test: it takes two slices with two {noun} on each side."))
    elif (figures := equal_differences(usable)) is None:
        test.notes.append(Note("no_test", f"No test: the {noun} are too few, or vary too little."))
    else:
        test.f, test.df1, test.df2, test.p = figures
        if left_out := len(slices) - len(usable):
            text = f"{left_out} of {len(slices)} slices have too few data to count."
            test.notes.append(Note("slices_left_out", text))
        every_side = [side for sides in usable for side in sides]
        if (fewest := min(len(side.people.clusters) for side in every_side)) < FEW_CLUSTERS:
            test.notes.append(Note("few_clusters", f"Only {fewest} {noun} on one side of a slice."))
        if by_task(every_side):
            test.notes.append(caveats.over_tasks(noun))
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
    yield from caveats.uneven_notes(count, worth, least_even.largest_share[0], noun=noun)

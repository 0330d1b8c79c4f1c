"""One level against the baseline, on one measure: its difference, and whether that is the same in every slice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from firststrike.analysis.compare.periods import ByPeriod
from firststrike.analysis.compare.verdict import UNTESTED, Effect, Judgment, Verdict, verdict_of
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.caveats import FEW_CLUSTERS
from firststrike.analysis.measures.definition import Better
from firststrike.analysis.measures.evidence import Evidence, together
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Group
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.results import Internal, Note, Notes
from firststrike.analysis.stats.anytime import Watch
from firststrike.analysis.stats.arms import by_task, side_by_side
from firststrike.analysis.stats.contrasts import Sum, Tests, equal_sums, gap_between
from firststrike.analysis.stats.differences import Contrast, Design, design_of
from firststrike.analysis.stats.effect_sizes import error_in_deviations, true_t_interval
from firststrike.analysis.stats.intervals import ClusteredRatio
from firststrike.lazy import cached_property
from firststrike.model.dimensions import Value

ADJUSTED = Note(
    "adjusted", "People met the conditions in different orders, so differences are adjusted for period."
)
ONE_ORDER = Note(
    "one_order",
    "People met these conditions in the same order, so their differences can't be told from practice or fatigue.",
)


@dataclass(kw_only=True)
class LevelDifference(Effect):
    """One measure at one level of the factor, which `condition` holds, less its value at the baseline.

    Attributes:
        p_holm: Corrected across the rows of its measure.
        p_primary: Corrected across the rows of all the primary measures; None for another measure.
        design: Whether all, none or some of the `clusters` are on both sides. `paired` of them are.
        effect_size: Cohen's d_z if `is_paired`, or else his d. Its interval goes with the verdict's test.
        people: How many clusters are on the level's side, and on the baseline's.
        group: The slice that both sides are in.
        evidence: What the right answers rest on, if the measure takes any.
        on_these_tasks: Its verdict, were the tasks held fixed.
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
    effect_size_low: float | None = None
    effect_size_high: float | None = None
    evidence: Evidence | None = None
    better: Internal[Better]
    people: Internal[tuple[int, int]] = (0, 0)
    on_these_tasks: Internal[Verdict] = UNTESTED
    # The interactions behind `value` and `baseline_value`, and how many they are. Overall ratings are none.
    selection: Internal[Selection | None]
    baseline_selection: Internal[Selection | None]
    sizes: Internal[tuple[int, int]]

    @property
    def is_paired(self) -> bool:
        """Whether at least half of the clusters are on both sides."""
        return 2 * self.paired >= self.clusters

    @property
    def is_adjusted(self) -> bool:
        """Whether it allows for period, and so need not be `value` less `baseline_value`."""
        return ADJUSTED in self.notes

    @property
    def is_clear_only_on_these_tasks(self) -> bool:
        """Whether it takes holding the tasks fixed to decide it."""
        return self.on_these_tasks.is_clear and not self.verdict.is_clear

    @property
    def is_worse_only_on_these_tasks(self) -> bool:
        """Likewise, where that goes against the level."""
        return self.is_clear_only_on_these_tasks and self.on_these_tasks.judgment(self.better) == "worse"

    @property
    def was_compared(self) -> bool:
        """Whether it was tested, or came out just equal for everyone."""
        return self.p is not None or self.verdict.is_tested

    @property
    def judgment(self) -> Judgment | None:
        """Whether the level is clearly better or worse than the baseline."""
        return self.verdict.judgment(self.better)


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
    p_anytime: float | None = None
    notes: Notes
    label: Internal[str]
    # It has no direction: the difference clearly depends on the slice, or not.
    verdict: Internal[Verdict] = UNTESTED


@dataclass
class Pair:
    """A level and the baseline in one slice, by their places among the measure's groups. There may be no baseline."""

    measured: Measured
    level: Value
    slice: Group
    place: int
    base_place: int | None
    periods: ByPeriod | None
    notes: list[Note]

    @cached_property
    def plain(self) -> Sum:
        """The one less the other."""
        return gap_between(self.measured.side(self.place), self.measured.side(self.base_place))

    @cached_property
    def adjusted(self) -> Sum | None:
        """The same, allowing for period. None if there are no periods, or they can't be told from the conditions."""
        if self.periods is None or self.base_place is None:
            return None
        return self.periods.difference(self.place, self.base_place)


def difference_of(pair: Pair, noun: str, watch: Watch) -> LevelDifference:
    """Its verdict doesn't yet allow for other tests. `noun` says what the clusters are."""
    measured = pair.measured
    measure, sizes = measured.measure, measured.sizes
    row = LevelDifference(
        metric=measure.key,
        label=measure.label_for(measured.groups.settings),
        unit=measure.unit,
        better=measure.better,
        condition=pair.level,
        group=pair.slice,
        value=measured.figure(pair.place),
        baseline_value=measured.figure(pair.base_place),
        verdict=Verdict(is_interim=watch.is_open),
        notes=[],
        selection=measured.selection(pair.place),
        baseline_selection=measured.selection(pair.base_place),
        sizes=(int(sizes[pair.place]), 0 if pair.base_place is None else int(sizes[pair.base_place])),
    )
    if measured.rows.count:
        _compare(row, pair, noun, watch)
    if row.difference is None:
        lack = measure.doubt or measure.basis
        row.notes.append(Note("not_logged", f"Not measured on both sides. {lack.needs}"))
    row.notes += pair.notes
    return row


def _compare(row: LevelDifference, pair: Pair, noun: str, watch: Watch) -> None:
    """Fills in the row's difference and its test."""
    measured, (side, base) = pair.measured, pair.plain.sides
    arms = side_by_side(side.people, base.people)
    row.clusters, row.paired = len(arms[0].cell_groups), int((arms[0].active & arms[1].active).sum())
    row.people = len(side.people.clusters), len(base.people.clusters)
    if row.value is None or row.baseline_value is None:
        return
    tests, is_adjusted = _tests(pair, row.value - row.baseline_value)
    row.take(tests.main, verdict_of(tests.main, watch, clusters=row.clusters))
    row.design, row.on_these_tasks = design_of(*arms), verdict_of(tests.fixed, watch, clusters=row.clusters)
    if measured.grounds and pair.base_place is not None:
        both = together(measured.grounds[pair.place], measured.grounds[pair.base_place])
        row.evidence = both.evidence
        row.notes += both.notes
    has_few_values = any(each.has_few_values for each in (side, base, *(pair.adjusted or pair.plain).sides))
    row.notes += _notes(row, arms, noun, has_few_values=has_few_values)
    # Where a few people supply the gap, it is not on the scale of everyone's own values. A sample tells nobody's own.
    is_uneven = any(note.code == caveats.UNEVEN for note in row.notes)
    if row.t is not None and not is_uneven and row.evidence != "sample":
        _standardize(row, error_in_deviations(tests, *arms, is_paired=row.is_paired))
    if row.t is not None and tests.over_tasks:
        row.notes.append(caveats.over_tasks(noun))
    if is_adjusted:
        row.notes.append(ADJUSTED)
    elif pair.periods and not pair.adjusted and row.paired and row.condition is not None:
        row.notes.append(ONE_ORDER)


def _tests(pair: Pair, gap: float) -> tuple[Tests, bool]:
    """Also says whether they allow for period. `gap` is the difference that doesn't."""
    lowest, highest = pair.measured.limits
    if pair.adjusted is None:
        return pair.plain.tests(span=highest - lowest, value=gap), False
    tests = pair.adjusted.tests(span=highest - lowest, like=pair.plain)
    if tests.main.p is None and not tests.main.unanimous:
        # One person alone in an order weighs half. With no interval to show that, the adjustment would only mislead.
        return Tests(Contrast(difference=gap)), False
    return tests, True


def _standardize(row: LevelDifference, error: float | None) -> None:
    """Fills in the effect size, given the standard error in its unit."""
    if error is None or row.t is None or row.df is None:
        return
    row.effect_size, verdict = row.t * error, row.verdict
    if not verdict.is_interim:
        row.effect_size_low, row.effect_size_high = (end * error for end in true_t_interval(row.t, row.df))
    elif verdict.low is not None and verdict.high is not None:
        row.effect_size_low, row.effect_size_high = (
            end / row.error * error for end in (verdict.low, verdict.high)
        )


def slice_test(pairs: Sequence[Pair], noun: str, watch: Watch) -> SliceTest:
    """From one level's pair in each slice."""
    sums = (pair.adjusted or pair.plain for pair in pairs)
    usable = [each for each in sums if all(side.can_be_tested for side in each.sides)]
    measured = pairs[0].measured
    test = SliceTest(
        metric=measured.measure.key,
        label=measured.measure.label_for(measured.groups.settings),
        condition=pairs[0].level,
        slices=len(usable),
        notes=[],
    )
    if len(usable) < 2:
        test.notes.append(Note("no_test", f"No test: it takes two slices with two {noun} on each side."))
    elif (figures := equal_sums(usable)) is None:
        test.notes.append(Note("no_test", f"No test: the {noun} are too few, or vary too little."))
    else:
        test.f, test.df1, test.df2, test.p, clusters = figures
        p = watch.p(test.p, f=test.f, df1=test.df1, df2=test.df2, clusters=clusters)
        test.verdict = Verdict(p=p, p_alone=p, is_interim=watch.is_open)
        if left_out := len(pairs) - len(usable):
            text = f"{left_out} of {len(pairs)} slices have too few data to count."
            test.notes.append(Note("slices_left_out", text))
        every_side = [side for each in usable for side in each.sides]
        if (fewest := min(len(side.people.clusters) for side in every_side)) < FEW_CLUSTERS:
            test.notes.append(Note("few_clusters", f"Only {fewest} {noun} on one side of a slice."))
        if by_task(every_side):
            test.notes.append(caveats.over_tasks(noun))
    return test


def _notes(row: Effect, arms: Sequence[ClusteredRatio], noun: str, *, has_few_values: bool) -> Iterator[Note]:
    fewest = int(min(arm.clusters[0] for arm in arms))
    if has_few_values:
        yield Note("no_test", "No test: one side has too few values beyond this percentile.")
    elif row.p is None and row.verdict.is_tested:
        yield Note(
            "by_signs", f"All the {noun} differ by the same amount, so the verdict goes by a sign test."
        )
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

"""A factor's levels against a baseline, with what a reader must know of the results, and their tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import MAX_LEVELS, VERSION, find_baseline, versions
from firststrike.analysis.compare.comparison import differences
from firststrike.analysis.compare.missing import imbalances
from firststrike.analysis.compare.order import order_effects
from firststrike.analysis.compare.pairs import ADJUSTED, ONE_ORDER, LevelDifference, SliceTest
from firststrike.analysis.compare.periods import Orders, orders_in, periods_met
from firststrike.analysis.compare.verdict import Effect
from firststrike.analysis.measures.caveats import OVER_TASKS, cluster_noun
from firststrike.analysis.measures.evidence import BY_CLICKS
from firststrike.analysis.query.query import Weight, read_dimensions
from firststrike.analysis.query.slicing import Slicing, slicing
from firststrike.analysis.results import Internal, Note, Notes
from firststrike.errors import BadInput
from firststrike.lazy import cached_property
from firststrike.log.derived.judging import UsedOracle
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import Measures
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.words import wording
from firststrike.reports.words.plain_voice import PlainVoice

MISSING = "missing"
_MOST_NAMED = 6
# The factors whose levels are parsers.
_PARSERS = ("condition", VERSION)
_WHAT_IS_MISSING = {
    "dropouts": ("Dropouts", "people"),
    "exclusions": ("Exclusions", "inputs"),
    "unjudged": ("Unjudged inputs", "inputs"),
    "unlabeled": ("Unjudged inputs", "inputs"),
}
# Some kinds touch only the rows with certain evidence. A sample of labels stands for the inputs that lack one.
_TOUCHES = {"unjudged": BY_CLICKS, "unlabeled": ("labels", "some_labels")}
_Result = TypeVar("_Result", bound=Effect | SliceTest)
_OF_LISTS = ("top_n_recall", "n_best_accuracy", "recall", "recall_at_n", "mrr", "frame_n_best_accuracy")
LISTS_DIFFER = Note(
    "lists_differ",
    "One parser logged a single candidate and another a whole list, so measures such as top-n recall favor the second.",
)


@dataclass(kw_only=True)
class Finding(LevelDifference):
    """One measure at one level, less its value at the baseline, and what that shows in a sentence.

    The last four fields repeat its measure's effect of order, since rows travel alone.
    """

    sentence: str
    order_difference: float | None = None
    order_low: float | None = None
    order_high: float | None = None
    order_p: float | None = None


@dataclass(kw_only=True)
class SliceFinding(SliceTest):
    """Whether a difference is the same in every slice, and what that shows in a sentence."""

    sentence: str


@dataclass(kw_only=True)
class OrderFinding(Effect):
    """Whether the period mattered to a measure, and what that shows in a sentence."""

    sentence: str


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Each level of the factor against the baseline, on every measure, within each slice.

    Attributes:
        over: What the tests take as sources of chance.
        interim: The study is open, so its verdicts come from tests that hold however often it is read.
        notes: What holds of all the rows.
        noun: What the clusters are.
    """

    factor: str
    baseline: Value
    by: list[str]
    paired_by: Literal["participant", "text and situation"]
    oracle: UsedOracle
    weight: Weight
    rows: list[Finding]
    slice_tests: list[SliceFinding]
    order_effects: list[OrderFinding]
    primary: list[str]
    over: Literal["participants", "participants and tasks"]
    interim: bool
    notes: Notes
    noun: Internal[str]
    orders: Internal[Orders]
    voice: Internal[PlainVoice]

    @property
    def measured(self) -> list[Finding]:
        """The rows that have a difference."""
        return [row for row in self.rows if row.difference is not None]

    @cached_property
    def named(self) -> list[Finding]:
        """Those of them that a reader is told of: events that lack the factor are no level of it."""
        return [row for row in self.measured if row.condition is not None]

    @property
    def tested(self) -> list[SliceFinding]:
        """The tests of the measures that have a difference."""
        keys = {row.metric for row in self.measured}
        return [test for test in self.slice_tests if test.metric in keys]

    def findings(self, keys: Sequence[str]) -> list[str]:
        """On these measures: who is missing, what is clear, and then the rest in a line."""
        rows, tests = of_measures(self.named, keys), of_measures(self.tested, keys)
        depending = [test.sentence for test in tests if test.verdict.is_clear]
        findings = [*who_is_missing(rows), *depending, *self.voice.findings(rows)]
        if not depending and any(test.verdict.is_tested for test in tests):
            findings.append(
                f"There is no clear sign that a difference depends on {wording.dimensions(self.by)}."
            )
        return findings

    def cautions(self, keys: Iterable[str]) -> list[Note]:
        """The other notes of those measures' rows, each once, with the slices that it is of unless that is all."""
        rows = of_measures(self.named, keys)
        places = defaultdict[Note, dict[str, None]](dict)
        for row in rows:
            for note in row.notes:
                if note not in self.notes and note.code != MISSING:
                    places[note][self.voice.place(row)] = None
        count = len(set(map(self.voice.place, rows)))
        cautions = []
        for note, its in places.items():
            is_general = len(its) == count or note.code in (OVER_TASKS, ADJUSTED.code)
            where = "" if is_general else f"For {wording.listing(its, most=_MOST_NAMED)}: "
            cautions.append(Note(note.code, where + note.text))
        return cautions


def who_is_missing(rows: Iterable[LevelDifference]) -> list[str]:
    """What must be said before any finding from these rows."""
    return list(dict.fromkeys(note.text for row in rows for note in row.notes if note.code == MISSING))


def of_measures(results: Sequence[_Result], keys: Iterable[str]) -> list[_Result]:
    """Those that are of these measures, in the measures' order."""
    return [result for key in keys for result in results if result.metric == key]


def compare(
    analysis: Analysis, *, factor: str = "condition", baseline: str | None = None, by: Sequence[str] = ()
) -> Comparison:
    """By the names of dimensions. With one level there are no rows."""
    slices = [slicing(analysis.log, name) for name in read_dimensions(by)]
    return compare_slices(
        analysis, slicing(analysis.log, factor or "condition"), baseline=baseline, by=slices
    )


def compare_slices(
    analysis: Analysis,
    factor: Slicing,
    *,
    baseline: str | None,
    by: Sequence[Slicing] = (),
    only: Measures = (),
) -> Comparison:
    """As `compare`, where numbers may be in bins. With `only`, it takes just those measures."""
    name, names = factor.field.name, [within.field.name for within in by]
    if name in names:
        raise BadInput("bad_parameter", f"{factor.field.label} can't be compared within slices of itself.")
    sample, watch = analysis.sample, analysis.standing.watch
    base, count = find_baseline(sample, factor, baseline), len(factor.present(sample))
    if count > MAX_LEVELS:
        message = f"{factor.field.label} has {count:,} values. Filter them to {MAX_LEVELS} or fewer to compare them."
        raise BadInput("too_many_groups", message)
    met = periods_met(sample if name == "condition" and count > 1 else sample.of(sample.interactions.clear()))
    orders = orders_in(met)
    measures = {measure.key: measure for measure in only} or analysis.measures
    rows: list[LevelDifference] = []
    tests: list[SliceTest] = []
    if count > 1:
        rows, tests = differences(
            sample,
            factor=factor.split(name),
            baseline=base,
            by=[within.split(within.field.name) for within in by],
            measures=list(measures.values()),
            watch=watch,
            by_period=len(orders) > 1 and "period" not in names,
            newest=versions(sample)[0] if name == VERSION else None,
        )
    voice = PlainVoice(partial(wording.level, name), base)
    if rows and name in _PARSERS:
        _note_unlike_lists(rows, analysis, factor, baseline=base)
        _note_who_is_missing(rows, analysis, name, voice)
    repeated = dict.fromkeys(row.metric for row in rows if row.paired and row.difference is not None)
    effects = order_effects(sample, [measures[key] for key in repeated], met, watch)
    notes = [
        *analysis.standing.notes,
        *([ONE_ORDER] if effects and len(orders) == 1 else []),
        *analysis.notes,
    ]
    findings = [
        Finding(**vars(row), sentence=" ".join([*who_is_missing([row]), voice.of_row(row)])) for row in rows
    ]
    order_of = {order.metric: order for order in effects}
    for row in findings:
        row.notes += notes
        if order := order_of.get(row.metric):
            row.order_difference, row.order_p = order.difference, order.p
            row.order_low, row.order_high = order.low, order.high
    is_over_tasks = any(note.code == OVER_TASKS for row in rows for note in row.notes)
    noun = cluster_noun(sample.interactions)
    return Comparison(
        factor=name,
        baseline=base,
        by=names,
        paired_by="text and situation" if noun == "inputs" and repeated else "participant",
        oracle=analysis.oracle,
        weight=analysis.query.weight,
        rows=findings,
        slice_tests=[SliceFinding(**vars(test), sentence=voice.of_slices(test, names)) for test in tests],
        order_effects=[OrderFinding(**vars(effect), sentence=voice.of_order(effect)) for effect in effects],
        primary=analysis.settings.primary,
        over="participants and tasks" if is_over_tasks else "participants",
        interim=watch.is_open,
        notes=notes,
        noun=noun,
        orders=orders,
        voice=voice,
    )


def _note_who_is_missing(
    rows: Sequence[LevelDifference], analysis: Analysis, factor: str, voice: PlainVoice
) -> None:
    for kind, level, *shares in imbalances(analysis, factor, voice.baseline):
        what, whom = _WHAT_IS_MISSING[kind]
        share, usual = (wording.number(each, "share") for each in shares)
        note = Note(
            MISSING,
            f"{what} differ by more than chance: {share} of {whom} with {voice.name(level)} and {usual} with "
            f"{voice.name(voice.baseline)}. A difference may be due to who is missing.",
        )
        for row in rows:
            is_touched = kind not in _TOUCHES or row.evidence in _TOUCHES[kind]
            if row.condition == level and row.difference is not None and is_touched:
                row.notes.insert(0, note)


def _note_unlike_lists(
    rows: Sequence[LevelDifference], analysis: Analysis, factor: Slicing, *, baseline: Value
) -> None:
    """Where only one of the two sides ever has a second candidate."""
    frame = analysis.sample.frame(using=[factor.values])
    longest = frame.group_by(level=factor.values).agg(pl.col("candidate_count").max())
    lone = set(longest.filter(pl.col("candidate_count") <= 1)["level"])
    for row in rows:
        if (
            row.metric in _OF_LISTS
            and row.difference is not None
            and (row.condition in lone) != (baseline in lone)
        ):
            row.notes.append(LISTS_DIFFER)


# How a difference is written under each heading.
Columns = dict[str, Callable[[LevelDifference], str]]
_COLUMNS: Columns = {
    "Difference": lambda row: wording.signed(row.difference, row.unit),
    "95% interval": lambda row: wording.signed_interval(row.verdict.low, row.verdict.high, row.unit),
    "p": lambda row: wording.p_value(row.verdict.p_alone),
    "Holm p": lambda row: wording.p_value(row.verdict.p),
    "Verdict": lambda row: row.verdict.direction,
    "Test": wording.t_test,
    "Effect size": wording.effect,
}


def comparison_tables(comparison: Comparison) -> list[TextTable]:
    """Every difference that could be taken and, within slices, whether they depend on the slice."""
    columns: Columns = {"Design": wording.design, **_COLUMNS}
    each = f"Each {wording.in_a_sentence(comparison.factor)} minus {wording.name(comparison.baseline)}"
    each += ", with the anytime-valid intervals and p values of an open study" if comparison.interim else ""
    table = differences_table(comparison, comparison.measured, columns)
    table = table._replace(
        caption=f"{each}. {wording.judged_by(row.evidence for row in comparison.measured)}".strip()
    )
    return [table, slice_tests_table(comparison, comparison.tested)] if comparison.by else [table]


def differences_table(
    comparison: Comparison, rows: Sequence[LevelDifference], columns: Columns, *, names_levels: bool = True
) -> TextTable:
    """Each row's measure, slice and level, and then the columns. It has no caption yet."""
    names = [*comparison.by, comparison.factor] if names_levels else comparison.by
    lines = []
    for row in rows:
        values = row.group | {comparison.factor: row.condition}
        place = [wording.name(values[name]) for name in names]
        lines.append((row.label, *place, *(written(row) for written in columns.values())))
    headings = ("Measure", *map(wording.heading, names), *columns)
    return TextTable("comparison", "", headings, lines, text_columns=1 + len(names))


def slice_tests_table(comparison: Comparison, tests: Sequence[SliceTest]) -> TextTable:
    """Whether each of those differences depends on the slice."""
    lines = []
    for test in tests:
        figures = (
            str(test.slices),
            wording.f_test(test),
            wording.p_value(test.verdict.p_alone),
            wording.p_value(test.verdict.p),
        )
        lines.append((test.label, wording.name(test.condition), *figures))
    caption = f"Whether those differences depend on {wording.dimensions(comparison.by)}."
    headings = ("Measure", wording.heading(comparison.factor), "Slices", "Test", "p", "Holm p")
    return TextTable("slice-tests", caption, headings, lines, text_columns=2)

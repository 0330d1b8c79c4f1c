"""A factor's levels against a baseline, with what a reader must know of the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.caveats import OVER_TASKS
from firststrike.evaluation.comparison import (
    Difference,
    SliceTest,
    correct_across,
    differences,
    lone_candidates,
    paired_by_input,
)
from firststrike.evaluation.log.judging import UsedOracle
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.order import OrderEffect, order_effects, order_notes
from firststrike.evaluation.query import Weight, read_dimensions
from firststrike.evaluation.recruiting import shortfall
from firststrike.evaluation.results import Internal, Note, Notes
from firststrike.evaluation.slicing import Slicing, slicing
from firststrike.events.dimensions import Value
from firststrike.lazy import cached_property
from firststrike.reports.sentences import Sentences

MAX_LEVELS = 200
_OF_LISTS = ("top_n_recall", "n_best_accuracy", "recall", "recall_at_n", "mrr", "frame_n_best_accuracy")
_LISTS_DIFFER = Note(
    "lists_differ",
    "One parser logged a single candidate and another a whole list, so measures such as top-n recall favor the second.",
)


@dataclass(kw_only=True)
class Finding(Difference):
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
class OrderFinding(OrderEffect):
    """Whether the period mattered to a measure, and what that shows in a sentence."""

    sentence: str


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Each level of the factor against the baseline, on every measure, within each slice.

    Attributes:
        over: What the tests take as sources of chance.
        interim: The study has fewer people than it planned for.
        notes: What holds of all the rows.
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
    is_paired_by_input: Internal[bool]
    # The dimensions whose numbers were put in bins.
    binned: Internal[list[str]]

    @property
    def measured(self) -> list[Finding]:
        """The rows that have a difference."""
        return [row for row in self.rows if row.difference is not None]

    @cached_property
    def named(self) -> list[Finding]:
        """Those of them that a reader is told of: events that lack the factor are no level of it."""
        return [row for row in self.measured if row.condition is not None]

    def is_corrected(self, row: Difference) -> bool:
        """Whether the row's deciding p allows for other tests."""
        family = self.primary if row.metric in self.primary else [row.metric]
        return sum(own.p is not None for own in self.named if own.metric in family) > 1

    @property
    def tested(self) -> list[SliceFinding]:
        """The tests of the measures that have a difference."""
        keys = {row.metric for row in self.measured}
        return [test for test in self.slice_tests if test.metric in keys]


def compare(
    analysis: Analysis, *, factor: str = "condition", baseline: str | None = None, by: Sequence[str] = ()
) -> Comparison:
    """By the names of dimensions. With one level there are no rows."""
    slices = [slicing(analysis.log, name) for name in read_dimensions(by)]
    return compare_slices(
        analysis, slicing(analysis.log, factor or "condition"), baseline=baseline, by=slices
    )


def find_baseline(analysis: Analysis, factor: Slicing, baseline: str | None) -> Value:
    """The level that is written so or, with none given, the first. Raises `BadInput`."""
    levels = factor.present(analysis.sample).drop_nulls()
    found = levels.filter(levels.cast(str) == baseline) if baseline else levels
    if baseline and found.is_empty():
        known = quoted(levels.head(MAX_LEVELS).cast(str).to_list(), 300)
        message = f"The baseline {quoted(baseline)} is not among the values of {factor.field.name}, {known}."
        raise BadInput("no_such_condition", message)
    level: Value = found[0] if len(found) else None
    return level


def compare_slices(
    analysis: Analysis,
    factor: Slicing,
    *,
    baseline: str | None,
    by: Sequence[Slicing] = (),
    only: Sequence[Ratio | Quantile] = (),
) -> Comparison:
    """As `compare`, where numbers may be in bins. With `only`, it takes just those measures."""
    name, names = factor.field.name, [own.field.name for own in by]
    if name in names:
        raise BadInput("bad_parameter", f"{factor.field.label} can't be compared within slices of itself.")
    base, count = find_baseline(analysis, factor, baseline), len(factor.present(analysis.sample))
    if count > MAX_LEVELS:
        message = f"{factor.field.label} has {count:,} values. Filter them to {MAX_LEVELS} or fewer to compare them."
        raise BadInput("too_many_groups", message)
    paired = paired_by_input(analysis.sample, factor.values)
    rows: list[Difference] = []
    tests: list[SliceTest] = []
    if count > 1:
        rows, tests = differences(
            paired or analysis.sample,
            factor=factor.split(name),
            baseline=base,
            by=[own.split(own.field.name) for own in by],
            measures=only or list(analysis.measures.values()),
            noun="inputs" if paired else None,
        )
    primary, measures = analysis.settings.primary, analysis.measures
    correct_across(rows, primary=primary)
    orders = []
    if name == "condition":
        repeated = dict.fromkeys(row.metric for row in rows if row.paired and row.difference is not None)
        orders = order_effects(analysis.sample, [measures[key] for key in repeated])
    short = shortfall(analysis.log)
    notes = [short.note] if short else []
    notes += order_notes(analysis.sample) if orders else []
    notes += analysis.notes
    lone = lone_candidates(analysis.sample, factor.values)
    for row in rows:
        if (
            row.metric in _OF_LISTS
            and row.difference is not None
            and (row.condition in lone) != (base in lone)
        ):
            row.notes.append(_LISTS_DIFFER)
        row.notes += notes
    write = Sentences(factor=name, baseline=base, by=names, analysis=analysis)
    of_order: dict[str, dict[str, Any]] = {
        own.metric: {
            "order_difference": own.difference,
            "order_low": own.low,
            "order_high": own.high,
            "order_p": own.p,
        }
        for own in orders
    }
    is_over_tasks = any(note.code == OVER_TASKS for row in rows for note in row.notes)
    return Comparison(
        factor=name,
        baseline=base,
        by=names,
        paired_by="text and situation" if paired else "participant",
        oracle=analysis.oracle,
        weight=analysis.query.weight,
        rows=[
            Finding(**vars(row), sentence=write.of_row(row), **of_order.get(row.metric, {})) for row in rows
        ],
        slice_tests=[SliceFinding(**vars(test), sentence=write.of_test(test)) for test in tests],
        order_effects=[OrderFinding(**vars(effect), sentence=write.of_order(effect)) for effect in orders],
        primary=primary,
        over="participants and tasks" if is_over_tasks else "participants",
        interim=short is not None,
        notes=notes,
        is_paired_by_input=paired is not None,
        binned=[own.field.name for own in (factor, *by) if own.is_binned],
    )

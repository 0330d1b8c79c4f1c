"""Splits a sample into groups."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from firststrike.analysis.measures.correction import LabeledRows
from firststrike.analysis.measures.definition import Population
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.stats.cells import Cells
from firststrike.analysis.stats.crossing import Crossing
from firststrike.analysis.stats.intervals import Indexes
from firststrike.errors import BadInput
from firststrike.lazy import cached_property
from firststrike.log.derived.judging import judge_again
from firststrike.log.dimension_values import can_compute, dimension_numbers, dimension_values
from firststrike.model.dimensions import is_key

MAX_GROUPS = 20_000
Group = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Split:
    """A way to group: each row's value, and how a selection is narrowed to the rows of one group."""

    name: str
    values: pl.Expr
    narrow: Callable[[Selection, Group], Selection]


def sort_keys(name: str) -> list[pl.Expr]:
    """The metadata is text, but 2 belongs before 10."""
    return [dimension_numbers(name), pl.col(name)] if is_key(name) else [pl.col(name)]


def as_split(by: str | Split) -> Split:
    """A dimension's name stands for a split by its values."""
    if isinstance(by, Split):
        return by
    return Split(by, dimension_values(by), lambda selection, group: selection.only(by, group[by]))


class Groups:
    """The distinct values of some splits in a sample, in sorted order with absent values last.

    Attributes:
        labels: Each group's value of each split.
        ungroupable: The populations that lack a field that is grouped by. Their cells hold no rows.
    """

    def __init__(self, sample: Sample, by: Sequence[str | Split], populations: Sequence[Population]) -> None:
        self._splits = [as_split(item) for item in by]
        self._selection, self.settings = sample.selection, sample.settings
        self.has_skipped = not sample.skipped.is_empty()
        self._judge = partial(judge_again, settings=sample.settings, oracle=sample.oracle)
        self._corrects = sample.corrects
        values = [split.values.alias(split.name) for split in self._splits]
        frames = {
            population: sample.with_skipped.frame(population, using=values) for population in populations
        }
        for population in frames.keys() - {"interactions"}:
            frames[population] = frames[population].filter("counts")
        if "answers" in frames:
            # Opening questions and the like give no figure, and so must make no group.
            scored = [form.key for form in self.settings.questionnaires if form.scored]
            frames["answers"] = frames["answers"].filter(pl.col("questionnaire").is_in(scored))
        self.ungroupable = {
            population
            for population, frame in frames.items()
            if not all(can_compute(value, frame.columns) for value in values)
        }
        keys = {
            name: frame.select(values)
            for name, frame in frames.items()
            if by and name not in self.ungroupable
        }
        distinct = _in_order(keys.values())
        self.labels: list[Group] = distinct.to_dicts() if by else [{}]
        self.count = len(self.labels)
        self._cells: dict[Population, Cells] = {}
        self._crossings: dict[Population, Crossing] = {}
        self._task_counts: dict[Population, int] = {}
        for population, frame in frames.items():
            rows = frame.clear() if population in self.ungroupable else frame
            row_groups = _places(keys[population], distinct) if by and len(rows) else np.zeros(1, np.intp)
            clusters = rows["cluster"].to_numpy().astype(np.intp)
            self._cells[population] = Cells(rows, row_groups, self.count, names=clusters)

    @cached_property
    def selections(self) -> list[Selection]:
        """Each group's interactions."""
        selections = [self._selection] * self.count
        for split in self._splits:
            selections = list(map(split.narrow, selections, self.labels))
        return selections

    def cells(self, population: Population) -> Cells:
        """The population's rows in their cells."""
        return self._cells[population]

    @cached_property
    def labeled(self) -> LabeledRows | None:
        """The interactions that labels have touched, if any are a sample that is to correct the rest."""
        return LabeledRows(self.cells("interactions"), self._judge) if self._corrects else None

    def task_count(self, population: Population) -> int:
        """How many tasks are a source of chance in the population's rows."""
        if population not in self._task_counts:
            frame = self.cells(population).frame
            are_random = self._selection.query.over == "auto" and "task" in frame.columns
            self._task_counts[population] = (
                frame["task"].unique(maintain_order=True).count() if are_random else 0
            )
        return self._task_counts[population]

    def crossing(self, population: Population) -> Crossing:
        """The same rows, placed by task too."""
        if population not in self._crossings:
            self._crossings[population] = Crossing(self.cells(population))
        return self._crossings[population]


def groups_of(sample: Sample, by: Sequence[str | Split], populations: Sequence[Population]) -> Groups:
    """Made once for each sample and way of grouping."""
    key = (tuple(by), tuple(populations))
    if key not in sample.groupings:
        sample.groupings[key] = Groups(sample, by, populations)
    groups: Groups = sample.groupings[key]
    return groups


def _in_order(keys: Collection[pl.DataFrame]) -> pl.DataFrame:
    """The distinct rows of all the frames."""
    if not keys:
        return pl.DataFrame()
    distinct = pl.concat(frame.unique() for frame in keys).unique()
    if (count := len(distinct)) > MAX_GROUPS:
        message = f"That makes {count:,} groups; the limit is {MAX_GROUPS:,}. Filter, or group by less."
        raise BadInput("too_many_groups", message)
    return distinct.sort([order for name in distinct.columns for order in sort_keys(name)], nulls_last=True)


def _places(keys: pl.DataFrame, distinct: pl.DataFrame) -> Indexes:
    """Where each row is among the distinct ones."""
    numbered = distinct.with_row_index("group_number")
    matched = keys.join(numbered, on=keys.columns, nulls_equal=True, maintain_order="left")
    return matched["group_number"].to_numpy().astype(np.intp)

"""Splits a sample into groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from firststrike.errors import BadInput
from firststrike.evaluation.filtering import can_compute, dimension_numbers, dimension_values
from firststrike.evaluation.measure import Population
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.selection import Selection
from firststrike.evaluation.stats.arms import renumber
from firststrike.evaluation.stats.cells import Cells
from firststrike.evaluation.stats.crossing import Crossing, has_enough_tasks
from firststrike.evaluation.stats.intervals import Indexes
from firststrike.events.dimensions import is_key
from firststrike.lazy import cached_property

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
    """The distinct values of some splits in a sample, in sorted order with absent values last."""

    def __init__(self, sample: Sample, by: Sequence[str | Split], populations: Sequence[Population]) -> None:
        self._splits = [as_split(item) for item in by]
        self._selection = sample.selection
        self.settings = sample.settings
        self._frames = {
            population: sample.frame(population, using=[split.values for split in self._splits])
            for population in populations
        }
        for population in self._frames.keys() - {"interactions"}:
            self._frames[population] = self._frames[population].filter("is_latest")
        self._cells: dict[Population, Cells] = {}
        self._crossings: dict[Population, Crossing | None] = {}
        self._distinct = {
            population: _distinct(frame.select(split.values.alias(split.name) for split in self._splits))
            for population, frame in self._frames.items()
            if by and self.can_group(population)
        }
        self._keys = self._all_keys(self._distinct)
        self.count = len(self._keys) if by else 1
        if self.count > MAX_GROUPS:
            message = (
                f"That makes {self.count:,} groups; the limit is {MAX_GROUPS:,}. Filter, or group by less."
            )
            raise BadInput("too_many_groups", message)

    def _all_keys(self, distinct: Mapping[Population, tuple[Indexes, pl.DataFrame]]) -> pl.DataFrame:
        if not distinct:
            return pl.DataFrame()
        keys = pl.concat(keys for _, keys in distinct.values()).unique()
        return keys.sort([order for name in keys.columns for order in sort_keys(name)], nulls_last=True)

    def can_group(self, population: Population) -> bool:
        """Whether that population has the fields that are grouped by."""
        return all(can_compute(split.values, self._frames[population].columns) for split in self._splits)

    @cached_property
    def labels(self) -> list[Group]:
        """Each group's value of each split."""
        return self._keys.to_dicts() if self._splits else [{}]

    @cached_property
    def selections(self) -> list[Selection]:
        """Each group's interactions."""
        found = []
        for group in self.labels:
            selection = self._selection
            for split in self._splits:
                selection = split.narrow(selection, group)
            found.append(selection)
        return found

    def cells(self, population: Population) -> Cells:
        """The population's rows in their cells; none, if it can't be grouped this way."""
        if population not in self._cells:
            frame = self._frames[population]
            if not self.can_group(population):
                frame = frame.clear()
            row_groups = np.zeros(len(frame), np.intp)
            if self._splits and len(frame):
                places, keys = self._distinct.pop(population)
                numbered = self._keys.with_row_index("group_number")
                matched = keys.join(numbered, on=keys.columns, nulls_equal=True, maintain_order="left")
                row_groups = matched["group_number"].to_numpy().astype(np.intp)[places]
            clusters = frame["cluster"].to_numpy().astype(np.intp)
            self._cells[population] = Cells(frame, row_groups, self.count, names=clusters)
        return self._cells[population]

    def crossing(self, population: Population) -> Crossing | None:
        """The same rows placed by task too, if tasks are a source of chance."""
        if population not in self._crossings:
            cells = self.cells(population)
            is_wanted = self._selection.query.over == "auto" and has_enough_tasks(cells.frame)
            self._crossings[population] = Crossing(cells) if is_wanted else None
        return self._crossings[population]


def groups_of(sample: Sample, by: Sequence[str | Split], populations: Sequence[Population]) -> Groups:
    """Made once for each sample and way of grouping."""
    key = (tuple(by), tuple(populations))
    if key not in sample.groupings:
        sample.groupings[key] = Groups(sample, by, populations)
    groups: Groups = sample.groupings[key]
    return groups


def _distinct(frame: pl.DataFrame) -> tuple[Indexes, pl.DataFrame]:
    """Where each row is among the distinct rows, and those rows. Counting on integer codes beats hashing."""
    places, count = np.zeros(len(frame), np.intp), 1
    for column in frame:
        codes = _codes(column)
        width = int(codes.max(initial=0)) + 1
        found, places = renumber(codes if count == 1 else places * width + codes, count * width)
        count = len(found)
    examples = np.zeros(count if len(frame) else 0, np.intp)
    examples[places] = np.arange(len(frame))
    return places, frame[examples]


def _codes(column: pl.Series) -> Indexes:
    """Equal where the values are equal; 0 for none."""
    values = column.to_physical()
    if column.dtype != pl.Categorical:
        known = values.drop_nulls().unique().sort()
        values = pl.select(pl.when(values.is_not_null()).then(known.search_sorted(values))).to_series()
    return (values + 1).fill_null(0).to_numpy().astype(np.intp)

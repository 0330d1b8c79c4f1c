"""Splits a selection into groups."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from firststrike.errors import BadInput
from firststrike.evaluation.cells import Cells, renumber
from firststrike.evaluation.intervals import Indexes
from firststrike.evaluation.selection import Population, Selection

MAX_GROUPS = 20_000


class Groups:
    """The distinct values of `by` in a selection, in sorted order with absent values last."""

    def __init__(self, selection: Selection, by: Sequence[str], populations: Sequence[Population]) -> None:
        self.by, self._per_cluster = list(by), selection.weight == "participant"
        self._frames = {population: self._frame(selection, population) for population in populations}
        self._cells: dict[Population, Cells] = {}
        self._distinct = {
            population: _distinct(frame.select(by))
            for population, frame in self._frames.items()
            if by and self.can_group(population)
        }
        self.keys = self._keys() if by else pl.DataFrame()
        self.count = len(self.keys) if by else 1
        if self.count > MAX_GROUPS:
            message = (
                f"That makes {self.count:,} groups; the limit is {MAX_GROUPS:,}. Filter, or group by less."
            )
            raise BadInput("too_many_groups", message)

    def _frame(self, selection: Selection, population: Population) -> pl.DataFrame:
        frame = selection.frame(population)
        if population == "ratings":
            frame = frame.filter("latest")
        return frame.with_columns(day=selection.local_time.dt.date()) if "day" in self.by else frame

    def can_group(self, population: Population) -> bool:
        return set(self.by) <= set(self._frames[population].columns)

    def _keys(self) -> pl.DataFrame:
        found = [distinct for _, distinct in self._distinct.values()]
        if not found:
            return pl.DataFrame(schema=dict.fromkeys(self.by, pl.String))
        return pl.concat(found).unique().sort(self.by, nulls_last=True)

    def labels(self) -> list[dict[str, object]]:
        if not self.by:
            return [{}]
        return self.keys.with_columns(pl.selectors.date().cast(pl.String)).to_dicts()

    def cells(self, population: Population) -> "Cells":
        if population not in self._cells:
            frame = (
                self._frames[population] if self.can_group(population) else self._frames[population].clear()
            )
            groups = np.zeros(len(frame), np.intp)
            if self.by and len(frame):
                places, distinct = self._distinct.pop(population)
                numbered = self.keys.with_row_index("group_number")
                matched = distinct.join(numbered, on=self.by, nulls_equal=True, maintain_order="left")
                groups = matched["group_number"].to_numpy().astype(np.intp)[places]
            self._cells[population] = Cells(frame, groups, self.count, per_cluster=self._per_cluster)
        return self._cells[population]


def groups_of(selection: Selection, by: Sequence[str], populations: Sequence[Population]) -> Groups:
    """A page's charts mostly group alike, and so share the grouping and the sums already taken."""
    key = (tuple(by), tuple(populations))
    if key not in selection.groupings:
        selection.groupings[key] = Groups(selection, by, populations)
    return cast(Groups, selection.groupings[key])


def _distinct(frame: pl.DataFrame) -> tuple[Indexes, pl.DataFrame]:
    """The distinct rows, and where each row is among them. Counting on integer codes beats hashing."""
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

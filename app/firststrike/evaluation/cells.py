"""Splits a selection into groups, and each group into clusters, so that sums are one pass each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firststrike.errors import BadInput
from firststrike.evaluation.intervals import ClusteredRatio, Floats, Indexes, divide
from firststrike.evaluation.measures import Basis, Ratio
from firststrike.evaluation.selection import Population, Selection

MAX_GROUPS = 20_000
_MOST_CELLS_KEPT = 100_000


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
        found, places = _renumber(codes if count == 1 else places * width + codes, count * width)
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


def _floats(sums: NDArray[Any]) -> Floats:
    return sums.astype(np.float64, copy=False)


def _renumber(keys: Indexes, span: int) -> tuple[Indexes, Indexes]:
    """As `np.unique` with the inverse, but without a sort where the keys are dense enough."""
    if span > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(span, bool)
    present[keys] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


class Cells:
    def __init__(
        self, frame: pl.DataFrame, row_groups: Indexes, group_count: int, *, per_cluster: bool
    ) -> None:
        self.per_cluster = per_cluster
        self.frame, self.row_groups, self.group_count = frame, row_groups, group_count
        names = frame["cluster"].to_numpy().astype(np.intp)
        clusters, row_clusters = _renumber(names, int(names.max(initial=0)) + 1)
        width = max(len(clusters), 1)
        keys, self.row_cells = _renumber(row_groups * width + row_clusters, group_count * width)
        self.cell_groups, self.cell_clusters = np.divmod(keys, width)
        self._tallies: dict[int, _Tally] = {}

    @cached_property
    def sizes(self) -> Floats:
        return _floats(np.bincount(self.row_cells, None, len(self.cell_groups)))

    def over(self, basis: Basis) -> "Rows":
        if id(basis) not in self._tallies:
            mask = self.frame.select(basis.rows.fill_null(False)).to_series()
            self._tallies[id(basis)] = _Tally(basis, mask, {})
        return Rows(self, self._tallies[id(basis)])


class _Tally(NamedTuple):
    """What is worth keeping of a basis's rows. A link back to the cells would keep them from being freed at once."""

    basis: Basis
    mask: pl.Series
    sums: dict[bytes, Floats]


class Rows:
    """The rows of one basis."""

    def __init__(self, cells: Cells, tally: _Tally) -> None:
        self.cells, self._mask, self._sums = cells, tally.mask, tally.sums
        self.count = int(self._mask.sum())
        self._every = self.count == len(self._mask)

    def values(self, expression: pl.Expr) -> pl.Series:
        values = self.cells.frame.select(expression).to_series()
        return values if self._every else values.filter(self._mask)

    def of_rows(self, per_row: Indexes) -> Indexes:
        return per_row if self._every else per_row[self._mask.to_numpy()]

    def sums(self, expression: pl.Expr) -> Floats:
        key = expression.meta.serialize()
        if key in self._sums:
            return self._sums[key]
        values = self.cells.frame.select(expression).to_series() if self.count else self._mask
        sums = self._per_cell(values)
        if len(sums) <= _MOST_CELLS_KEPT:
            self._sums[key] = sums
        return sums

    def _per_cell(self, values: pl.Series) -> Floats:
        places, size = self.cells.row_cells, len(self.cells.cell_groups)
        if values.dtype != pl.Boolean:
            weights = values.fill_null(strategy="zero").to_numpy()
            return _floats(
                np.bincount(places, weights if self._every else weights * self._mask.to_numpy(), size)
            )
        counted = values.fill_null(False) & self._mask
        if counted.sum() * 8 < len(counted):
            return _floats(np.bincount(places[counted.arg_true().to_numpy()], None, size))
        return _floats(np.bincount(places, counted.to_numpy(), size))

    @property
    def sizes(self) -> Floats:
        if self._every:
            return self.cells.sizes
        if b"" not in self._sums:
            self._sums[b""] = self._per_cell(self._mask)
        return self._sums[b""]

    def totals(self, expression: pl.Expr | None = None) -> Floats:
        sums = self.sizes if expression is None else self.sums(expression)
        return np.bincount(self.cells.cell_groups, sums, self.cells.group_count).astype(np.float64)

    def ratio(self, measure: Ratio) -> ClusteredRatio:
        denominators = self.sizes if measure.denominator is None else self.sums(measure.denominator)
        numerators = self.sums(measure.numerator)
        if self.cells.per_cluster:
            # Each person counts once, with their own ratio. One with nothing to divide by has none.
            own = self.clustered(
                np.nan_to_num(divide(numerators, denominators)), (denominators > 0).astype(float)
            )
            return replace(own, size=self.clustered(numerators, denominators).denominator)
        return self.clustered(numerators, denominators)

    def clustered(self, numerators: Floats, denominators: Floats) -> ClusteredRatio:
        return ClusteredRatio(numerators, denominators, self.cells.cell_groups, self.cells.group_count)

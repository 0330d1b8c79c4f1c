"""Splits a selection into groups, and each group into clusters, so that sums are one pass each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from firststrike.errors import BadInput
from firststrike.evaluation.intervals import ClusteredRatio, Floats, Indexes, divide
from firststrike.evaluation.measures import Basis, Ratio
from firststrike.evaluation.selection import Population, Selection

MAX_GROUPS = 20_000


class Groups:
    """The distinct values of `by` in a selection, in sorted order with absent values last."""

    def __init__(self, selection: Selection, by: Sequence[str], populations: Sequence[Population]) -> None:
        self.selection, self.by = selection, list(by)
        self._frames = {population: self._frame(population) for population in populations}
        self._cells: dict[Population, Cells] = {}
        self.keys = self._keys() if by else pl.DataFrame()
        self.count = len(self.keys) if by else 1
        if self.count > MAX_GROUPS:
            message = (
                f"That makes {self.count:,} groups; the limit is {MAX_GROUPS:,}. Filter, or group by less."
            )
            raise BadInput("too_many_groups", message)

    def _frame(self, population: Population) -> pl.DataFrame:
        frame = self.selection.frame(population)
        if population == "ratings":
            frame = frame.filter("latest")
        return frame.with_columns(day=self.selection.local_time.dt.date()) if "day" in self.by else frame

    def can_group(self, population: Population) -> bool:
        return set(self.by) <= set(self._frames[population].columns)

    def _keys(self) -> pl.DataFrame:
        found = [
            frame.select(self.by).unique() for name, frame in self._frames.items() if self.can_group(name)
        ]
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
                numbered = self.keys.with_row_index("group_number")
                matched = frame.select(self.by).join(
                    numbered, on=self.by, nulls_equal=True, maintain_order="left"
                )
                groups = matched["group_number"].to_numpy().astype(np.intp)
            self._cells[population] = Cells(
                frame, groups, self.count, per_cluster=self.selection.weight == "participant"
            )
        return self._cells[population]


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
        self._rows: dict[int, Rows] = {}

    def over(self, basis: Basis) -> "Rows":
        if id(basis) not in self._rows:
            self._rows[id(basis)] = Rows(self, basis)
        return self._rows[id(basis)]


class Rows:
    """The rows of one basis."""

    def __init__(self, cells: Cells, basis: Basis) -> None:
        self.cells, self.basis = cells, basis
        self._mask = cells.frame.select(basis.rows.fill_null(False)).to_series()
        self.count = int(self._mask.sum())

    def values(self, expression: pl.Expr) -> pl.Series:
        values = self.cells.frame.select(expression).to_series()
        return values if self.count == len(values) else values.filter(self._mask)

    def of_rows(self, per_row: Indexes) -> Indexes:
        return per_row if self.count == len(per_row) else per_row[self._mask.to_numpy()]

    def sum_per_cell(self, values: Floats | None) -> Floats:
        sums = np.bincount(self.of_rows(self.cells.row_cells), values, len(self.cells.cell_groups))
        return sums.astype(np.float64)

    def sums(self, expression: pl.Expr) -> Floats:
        if self.count:
            values = self.cells.frame.select(expression).to_series().fill_null(strategy="zero")
            if values.dtype != pl.Boolean:
                weights = values.to_numpy() * self._mask.to_numpy()
                return np.bincount(self.cells.row_cells, weights, len(self.cells.cell_groups)).astype(float)
            if (values := values & self._mask).any():
                rows = values.arg_true().to_numpy()
                return np.bincount(self.cells.row_cells[rows], None, len(self.cells.cell_groups)).astype(
                    float
                )
        return np.zeros(len(self.cells.cell_groups))

    @cached_property
    def sizes(self) -> Floats:
        return self.sum_per_cell(None)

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

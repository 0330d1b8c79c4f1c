"""Sums over cells. A cell is one cluster within one group."""

from dataclasses import replace

import numpy as np
import polars as pl

from firststrike.evaluation.stats.arms import renumber
from firststrike.evaluation.stats.intervals import ClusteredRatio, Floats, Indexes, divide
from firststrike.evaluation.stats.quantiles import SortedGroups

# A log with no participants has a cell for each interaction, and keeping its sums would take too much memory.
_MOST_CELLS_KEPT = 50_000


class Cells:
    """Places each row of a frame in its cell, by its group and the number that names its cluster."""

    def __init__(self, frame: pl.DataFrame, row_groups: Indexes, group_count: int, *, names: Indexes) -> None:
        self.frame = frame
        self.group_count = group_count
        clusters, row_clusters = renumber(names, int(names.max(initial=0)) + 1)
        width = max(len(clusters), 1)
        keys, row_cells = renumber(row_groups * width + row_clusters, group_count * width)
        # A page keeps several groupings of a million rows.
        self.row_cells = row_cells.astype(np.uint32)
        self.cell_groups, self.cell_clusters = np.divmod(keys, width)
        self._subsets: dict[bytes, Subset] = {}

    def over(self, rows: pl.Expr) -> "Subset":
        """The rows for which the expression is true."""
        key = rows.meta.serialize()
        if key not in self._subsets:
            self._subsets[key] = Subset(self, self.frame.select(rows.fill_null(False)).to_series())
        return self._subsets[key]


class Subset:
    """Some of a frame's rows, and the sums taken over them so far."""

    def __init__(self, cells: Cells, mask: pl.Series) -> None:
        # Not `cells` itself: a cycle would keep a million rows in memory until the next garbage collection.
        self._frame, self._row_cells = cells.frame, pl.Series(cells.row_cells)
        self._cell_groups, self.group_count = cells.cell_groups, cells.group_count
        self._mask = mask
        self.count = int(mask.sum())
        self._sums: dict[bytes, Floats] = {}
        self._sorted: dict[str, SortedGroups] = {}
        self.sizes = self._counted(mask)

    def values(self, expression: pl.Expr) -> pl.Series:
        """The expression's value in each of these rows."""
        values = self._frame.select(expression).to_series()
        return values if self.count == len(values) else values.filter(self._mask)

    def places(self) -> tuple[Indexes, Indexes]:
        """The group and the cell of each of these rows."""
        cells = self._cells_of(self._mask)
        return self._cell_groups[cells] if self.group_count > 1 else np.zeros(len(cells), np.intp), cells

    def sums(self, expression: pl.Expr | None = None) -> Floats:
        """The sum in each cell, where null counts 0. With no expression, the number of rows."""
        if expression is None or self.count == 0:
            return self.sizes
        key = expression.meta.serialize()
        if key in self._sums:
            return self._sums[key]
        values = self._frame.select(expression.fill_null(strategy="zero")).to_series()
        sums = self._summed(values)
        if len(sums) <= _MOST_CELLS_KEPT:
            self._sums[key] = sums
        return sums

    def _counted(self, rows: pl.Series) -> Floats:
        return np.bincount(self._cells_of(rows), minlength=len(self._cell_groups)).astype(np.float64)

    def _summed(self, values: pl.Series) -> Floats:
        if values.dtype == pl.Boolean:
            return self._counted(values & self._mask)
        # NumPy adds in row order. Polars adds in any order, which would make fractions vary from run to run.
        own = values.filter(self._mask).to_numpy()
        return np.bincount(self._cells_of(self._mask), own, len(self._cell_groups)).astype(
            np.float64, copy=False
        )

    def _cells_of(self, rows: pl.Series) -> Indexes:
        """Polars picks rows several times as fast as NumPy."""
        return self._row_cells.filter(rows).to_numpy().astype(np.intp)

    def sorted(self, column: str) -> SortedGroups:
        """A column's values in these rows, sorted within each group."""
        if column not in self._sorted:
            values = self.values(pl.col(column)).to_numpy()
            self._sorted[column] = SortedGroups(values, groups=self.places()[0], group_count=self.group_count)
        return self._sorted[column]

    def at_or_below(self, column: str, limits: Floats) -> Floats:
        """How many of each cell's values are no more than its group's limit."""
        groups, cells = self.places()
        are_within = self.values(pl.col(column)).to_numpy() <= (limits[groups] if len(limits) > 1 else limits)
        return np.bincount(cells, are_within, len(self.sizes)).astype(np.float64)

    def totals(self, expression: pl.Expr | None = None) -> Floats:
        """As `sums`, for each group."""
        return np.bincount(self._cell_groups, self.sums(expression), self.group_count).astype(np.float64)

    def ratio(self, numerators: Floats, denominators: Floats, *, per_cluster: bool) -> ClusteredRatio:
        """The ratio of the sums in each group or, with `per_cluster`, the mean of each cluster's own ratio."""
        pooled = self.clustered(numerators, denominators)
        if not per_cluster:
            return pooled
        # A cluster with nothing to divide by has no ratio of its own, and doesn't count.
        own = self.clustered(
            np.nan_to_num(divide(numerators, denominators)), (denominators > 0).astype(float)
        )
        return replace(own, size=pooled.denominator)

    def clustered(self, numerators: Floats, denominators: Floats) -> ClusteredRatio:
        """The ratio of two sets of sums over these cells."""
        return ClusteredRatio(numerators, denominators, self._cell_groups, self.group_count)

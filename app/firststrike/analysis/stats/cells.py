"""Sums and quantiles over cells. A cell is one cluster within one group."""

from collections.abc import Container, Hashable, Iterable

import numpy as np
import polars as pl

from firststrike.analysis.stats.intervals import ClusteredRatio, Floats, Indexes, renumber, sum_by
from firststrike.lazy import cached_property

# A log with no participants has a cell for each interaction, and keeping its sums would take too much memory.
_MOST_CELLS_KEPT = 50_000


def _evaluated(
    frame: pl.DataFrame, wanted: Iterable[pl.Expr], known: Container[Hashable]
) -> dict[Hashable, pl.Series]:
    """The values of the expressions that are not known yet, under each one's `meta`."""
    new = {values.meta: values for values in wanted if values.meta not in known}
    named = [values.alias(str(place)) for place, values in enumerate(new.values())]
    return dict(zip(new, frame.select(named), strict=True)) if new else {}


class Cells:
    """Places each row of a frame in its cell, by its group and the number that names its cluster."""

    def __init__(self, frame: pl.DataFrame, row_groups: Indexes, group_count: int, *, names: Indexes) -> None:
        self.frame = frame
        self.group_count = group_count
        clusters, row_clusters = renumber(names)
        keys, row_cells = renumber(row_groups * len(clusters) + row_clusters)
        # A page keeps several groupings of a million rows.
        self.row_cells = pl.Series(row_cells.astype(np.uint32))
        self.cell_groups, self.cell_clusters = np.divmod(keys, len(clusters))
        self._subsets: dict[Hashable, Subset] = {}

    def prepare(self, tests: Iterable[pl.Expr]) -> None:
        """Finds the rows that pass each test. Polars is far quicker with many expressions than with each in turn."""
        for key, mask in _evaluated(self.frame, tests, self._subsets).items():
            # Many tests pick the same rows, such as all or none, and can then share their sums.
            count = int(mask.sum())
            alike = (old for old in self._subsets.values() if old.count == count == (old.mask & mask).sum())
            self._subsets[key] = next(alike, None) or Subset(self, mask)

    def over(self, rows: pl.Expr) -> "Subset":
        """The rows for which the expression is true."""
        self.prepare([rows])
        return self._subsets[rows.meta]


class Subset:
    """Some of a frame's rows, and the sums taken over them so far."""

    def __init__(self, cells: Cells, mask: pl.Series) -> None:
        # Not `cells` itself: a cycle would keep a million rows in memory until the next garbage collection.
        self._frame, self._row_cells = cells.frame, cells.row_cells
        self._cell_groups, self.group_count = cells.cell_groups, cells.group_count
        self.mask = mask
        self.count = int(mask.sum())
        self._sums: dict[Hashable, Floats] = {}
        self._sorted: dict[tuple[str, bool], SortedGroups] = {}

    def values(self, expression: pl.Expr) -> pl.Series:
        """The expression's value in each of these rows."""
        return self._frame.select(expression).to_series().filter(self.mask)

    def prepare(self, expressions: Iterable[pl.Expr]) -> None:
        """Takes several sums at once, and keeps them for `sums`."""
        if len(self._cell_groups) <= _MOST_CELLS_KEPT:
            for key, values in _evaluated(self._frame, expressions, self._sums).items():
                self._sums[key] = self._summed(values)

    def sums(self, expression: pl.Expr | None = None) -> Floats:
        """The sum in each cell, where null counts 0. With no expression, the number of rows."""
        if expression is None:
            return self._sizes
        self.prepare([expression])
        if expression.meta in self._sums:
            return self._sums[expression.meta]
        return self._summed(self._frame.select(expression).to_series())

    def totals(self, expression: pl.Expr | None = None) -> Floats:
        """As `sums`, for each group."""
        if expression is None:
            return self._group_sizes
        return sum_by(self._cell_groups, self.sums(expression), self.group_count)

    @cached_property
    def _sizes(self) -> Floats:
        return self._summed(self.mask)

    @cached_property
    def _group_sizes(self) -> Floats:
        return sum_by(self._cell_groups, self._sizes, self.group_count)

    def _summed(self, values: pl.Series) -> Floats:
        is_a_count = values.dtype == pl.Boolean
        adding = self.mask & (values if is_a_count else values.is_not_null())
        addends = 1 if is_a_count else values.filter(adding).to_numpy()
        return sum_by(self._cells_of(adding), addends, len(self._cell_groups))

    def _cells_of(self, rows: pl.Series) -> Indexes:
        """Polars picks rows several times as fast as NumPy."""
        return self._row_cells.filter(rows).to_numpy()

    def sorted(self, column: str, *, per_cluster: bool) -> "SortedGroups":
        """A column's values in these rows, sorted within each group. With `per_cluster`, each cluster weighs 1."""
        if (column, per_cluster) not in self._sorted:
            cells = self._cells_of(self.mask)
            # Group numbers fit 16 bits, for which NumPy's stable sort is a radix sort.
            order = np.argsort(self._cell_groups.astype(np.uint16).take(cells), kind="stable")
            values = self.values(pl.col(column)).to_numpy()[order]
            weights = 1 / self._sizes[cells[order]] if per_cluster else None
            self._sorted[column, per_cluster] = SortedGroups(values, self.totals().astype(np.intp), weights)
        return self._sorted[column, per_cluster]

    def at_or_below(self, column: str, limits: Floats) -> Floats:
        """How many of each cell's values are no more than its group's limit."""
        row_limits = pl.Series(limits[self._cell_groups])[self._row_cells] if len(limits) > 1 else limits[0]
        return self._summed(self._frame[column] <= row_limits)

    def clustered(self, numerators: Floats, denominators: Floats) -> ClusteredRatio:
        """The ratio of two sets of sums over these cells."""
        return ClusteredRatio(numerators, denominators, self._cell_groups, self.group_count)


class SortedGroups:
    """Takes values in order of group, with each group's size, and sorts each group's in place."""

    def __init__(self, values: Floats, sizes: Indexes, weights: Floats | None) -> None:
        self._values, self._sizes, self._starts = values, sizes, np.cumsum(sizes) - sizes
        # Where each sorted value's weight has its middle, among those of all the groups.
        self._middles = None
        if weights is not None:
            weights = weights[np.lexsort((weights, values, np.repeat(np.arange(len(sizes)), sizes)))]
            self._middles = np.cumsum(weights) - weights / 2
        for group in range(len(sizes)):
            self._of(group).sort()

    def _of(self, group: int) -> Floats:
        return self._values[self._starts[group] :][: self._sizes[group]]

    def at(self, shares: Floats) -> Floats:
        """Each group's quantile at its share, interpolated linearly between order statistics."""
        known = (self._sizes > 0) & ~np.isnan(shares)
        position = (self._sizes[known] - 1) * shares[known]
        if (middles := self._middles) is not None and known.any():
            starts, lasts = self._starts[known], self._sizes[known] - 1
            wanted = middles[starts] + (middles[starts + lasts] - middles[starts]) * shares[known]
            position = np.clip(np.interp(wanted, middles, np.arange(len(middles))) - starts, 0, lasts).round(
                9
            )
        below = self._values[self._starts[known] + np.floor(position).astype(np.intp)]
        above = self._values[self._starts[known] + np.ceil(position).astype(np.intp)]
        quantiles = np.full(len(shares), np.nan)
        quantiles[known] = below + (above - below) * (position % 1)
        return quantiles

    def step(self, group: int, value: float) -> float:
        """If several of a group's values equal this one, as rounded ones do, how far off its further neighbor is."""
        values = self._of(group)
        first, after = int(values.searchsorted(value, "left")), int(values.searchsorted(value, "right"))
        if after - first < 2:
            return 0
        return float(max(value - values[max(first - 1, 0)], values[min(after, len(values) - 1)] - value))

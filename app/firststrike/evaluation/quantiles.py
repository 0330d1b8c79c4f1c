"""Exact quantiles in each group, with Woodruff's interval."""

import numpy as np
import polars as pl

from firststrike.evaluation.cells import Rows
from firststrike.evaluation.intervals import ClusteredRatio, Floats, share_interval


class SortedGroups:
    def __init__(self, rows: Rows, column: str) -> None:
        self.rows = rows
        self.values = rows.values(pl.col(column)).to_numpy()
        self.groups = rows.of_rows(rows.cells.row_groups)
        self.cells = rows.of_rows(rows.cells.row_cells)
        self.sizes = rows.totals().astype(np.intp)
        self.starts = np.cumsum(self.sizes) - self.sizes
        # Group numbers fit 16 bits, for which NumPy's stable sort is a radix sort.
        self.sorted = self.values[np.argsort(self.groups.astype(np.uint16), kind="stable")]
        for start, size in zip(self.starts.tolist(), self.sizes.tolist(), strict=True):
            self.sorted[start : start + size].sort()

    def at(self, shares: Floats) -> Floats:
        """Each group's quantile, interpolated linearly between order statistics."""
        known = (self.sizes > 0) & ~np.isnan(shares)
        position = (self.sizes[known] - 1) * shares[known]
        below = self.sorted[self.starts[known] + np.floor(position).astype(np.intp)]
        above = self.sorted[self.starts[known] + np.ceil(position).astype(np.intp)]
        quantiles = np.full(len(shares), np.nan)
        quantiles[known] = below + (above - below) * (position % 1)
        return quantiles

    def estimate(self, share: float) -> tuple[Floats, Floats, Floats, ClusteredRatio]:
        """The quantile, its interval, and the share of values at or below it."""
        value = self.at(np.full(len(self.sizes), share))
        limits = value[self.groups] if len(value) > 1 else value
        sizes = self.rows.sizes
        at_or_below = np.bincount(self.cells, self.values <= limits, len(sizes)).astype(np.float64)
        ratio = self.rows.clustered(at_or_below, sizes).merged()
        low, high = share_interval(ratio)
        return value, np.minimum(self.at(low), value), np.maximum(self.at(high), value), ratio

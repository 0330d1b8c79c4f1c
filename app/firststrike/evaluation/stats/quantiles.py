"""Exact quantiles in each group."""

import numpy as np

from firststrike.evaluation.stats.intervals import Floats, Indexes


class SortedGroups:
    """Some values, sorted within each group."""

    def __init__(self, values: Floats, *, groups: Indexes, group_count: int) -> None:
        self._sizes = np.bincount(groups, minlength=group_count)
        self._starts = np.cumsum(self._sizes) - self._sizes
        # Group numbers fit 16 bits, for which NumPy's stable sort is a radix sort.
        self._sorted = (
            values[np.argsort(groups.astype(np.uint16), kind="stable")] if group_count > 1 else values.copy()
        )
        for start, size in zip(self._starts.tolist(), self._sizes.tolist(), strict=True):
            self._sorted[start : start + size].sort()

    def at(self, shares: Floats) -> Floats:
        """Each group's quantile at its share, interpolated linearly between order statistics."""
        known = (self._sizes > 0) & ~np.isnan(shares)
        position = (self._sizes[known] - 1) * shares[known]
        below = self._sorted[self._starts[known] + np.floor(position).astype(np.intp)]
        above = self._sorted[self._starts[known] + np.ceil(position).astype(np.intp)]
        quantiles = np.full(len(shares), np.nan)
        quantiles[known] = below + (above - below) * (position % 1)
        return quantiles

    def step(self, group: int, value: float) -> float:
        """If several of a group's values equal this one, as rounded ones do, how far off its further neighbor is."""
        own = self._sorted[self._starts[group] : self._starts[group] + self._sizes[group]]
        first, after = int(own.searchsorted(value, "left")), int(own.searchsorted(value, "right"))
        if after - first < 2:
            return 0
        return float(max(value - own[max(first - 1, 0)], own[min(after, len(own) - 1)] - value))

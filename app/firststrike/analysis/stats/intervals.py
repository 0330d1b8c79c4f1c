"""95% intervals that respect clustering, for many groups at once. docs/intervals.md explains the method.

A cell holds one cluster's sums within one group. NaN stands for "undefined" throughout.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firststrike.lazy import cached_property

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
CONFIDENCE = 0.95
# The Cornish–Fisher term (2z² + 1) / 6: how far a unit of skew moves the critical t (Johnson, JASA, 1978).
_SKEW_TO_T = (2 * 1.96**2 + 1) / 6


class Spread(NamedTuple):
    """The variance of each group's value, and its degrees of freedom."""

    variance: Floats
    degrees: Floats

    @property
    def t(self) -> Floats:
        """Student's two-sided 95% point for each group."""
        from scipy.special import stdtrit  # Slow to import, and not needed to start or to ingest.

        return np.asarray(stdtrit(self.degrees, (1 + CONFIDENCE) / 2))


def finite(value: float) -> float | None:
    """The value, or None for NaN and infinities."""
    return float(value) if math.isfinite(value) else None


def divide(top: Floats, bottom: Floats | Indexes, *, otherwise: float = math.nan) -> Floats:
    """Gives `otherwise` where there is nothing to divide by."""
    quotient = np.full(np.shape(top), otherwise, float)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient


def sum_by(places: Indexes, values: ArrayLike, count: int) -> Floats:
    """The sum of the values in each of `count` places.

    It adds in order. Polars adds in any order, which would make fractions vary from run to run.
    """
    sums = np.zeros(count)
    np.add.at(sums, places, np.asarray(values, float))
    return sums


def renumber(keys: Indexes) -> tuple[Indexes, Indexes]:
    """As `np.unique` with the inverse, but many times as fast where the keys are dense enough to need no sort."""
    span = keys.max(initial=0) + 1
    if span > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.zeros(span, bool)
    present[keys] = True
    distinct = np.flatnonzero(present)
    numbers = np.empty(span, np.intp)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers[keys]


def degrees_of(carriers: Floats, clusters: Floats) -> Floats:
    """G − 1 where all G clusters carry the variance alike, and down to 1 where only a few of them carry it."""
    degrees = np.minimum(np.maximum(carriers - 1 + divide(carriers, clusters), 1), clusters - 1)
    return np.where(clusters >= 2, degrees, np.nan)


def _are_counts(sums: Floats) -> bool:
    return bool(((np.floor(sums) == sums) & (sums >= 0)).all())


@dataclass(frozen=True)
class ClusteredRatio:
    """A ratio of sums in each group, with its delete-one-cluster jackknife variance."""

    cell_numerators: Floats
    cell_denominators: Floats
    cell_groups: Indexes
    group_count: int
    # How many identical clusters each cell stands for, where that is not one.
    cell_repeats: Floats | None = None
    # How many observations lie behind each group, where that is not its denominator.
    size: Floats | None = None

    def _by_group(self, values: Floats | NDArray[np.bool_]) -> Floats:
        weights = values if self.cell_repeats is None else values * self.cell_repeats
        return sum_by(self.cell_groups, weights, self.group_count)

    def per_cluster(self) -> "ClusteredRatio":
        """The mean of each cluster's own ratio. One with nothing to divide by has none, and doesn't count."""
        return replace(
            self,
            cell_numerators=divide(self.cell_numerators, self.cell_denominators, otherwise=0),
            cell_denominators=(self.cell_denominators > 0).astype(float),
            size=self.denominator,
        )

    def merged(self) -> "ClusteredRatio":
        """The same, with equal cells as one. A log with no participants has a cell for each interaction."""
        tops, bottoms = self.cell_numerators, self.cell_denominators
        shape = (self.group_count, int(tops.max(initial=0)) + 1, int(bottoms.max(initial=0)) + 1)
        if math.prod(shape) >= len(tops) or not (_are_counts(tops) and _are_counts(bottoms)):
            return self
        # Numbers each cell by its group, numerator and denominator.
        keys = tops * shape[2]
        keys += bottoms
        if self.group_count > 1:
            keys += self.cell_groups * (shape[1] * shape[2])
        repeats = np.bincount(keys.astype(np.intp), self.cell_repeats)
        kinds = np.flatnonzero(repeats)
        groups, top_kinds, bottom_kinds = np.unravel_index(kinds, shape)
        return replace(
            self,
            cell_numerators=top_kinds.astype(np.float64),
            cell_denominators=bottom_kinds.astype(np.float64),
            cell_groups=groups,
            cell_repeats=repeats[kinds].astype(np.float64),
        )

    @cached_property
    def numerator(self) -> Floats:
        """Each group's sum of numerators."""
        return self._by_group(self.cell_numerators)

    @cached_property
    def denominator(self) -> Floats:
        """Each group's sum of denominators."""
        return self._by_group(self.cell_denominators)

    @cached_property
    def value(self) -> Floats:
        """Each group's ratio, θ."""
        return divide(self.numerator, self.denominator)

    @cached_property
    def active(self) -> NDArray[np.bool_]:
        """For each cell, whether it adds to either sum."""
        return np.asarray((self.cell_numerators != 0) | (self.cell_denominators != 0))

    @cached_property
    def clusters(self) -> Floats:
        """How many clusters add to each group, G."""
        return self._by_group(self.active)

    @cached_property
    def weights(self) -> Floats:
        """Each cell's share of its group's denominator, w."""
        return divide(self.cell_denominators, self.denominator[self.cell_groups], otherwise=0)

    @cached_property
    def largest_share(self) -> Floats:
        """How much of each group's denominator its largest cluster holds."""
        largest = np.zeros(self.group_count)
        np.maximum.at(largest, self.cell_groups, self.weights)
        return largest

    @cached_property
    def worth(self) -> Floats:
        """Kish's 1 / Σw²: how many clusters of equal size would give as steady a value."""
        return divide(np.ones(self.group_count), self._by_group(self.weights**2))

    @cached_property
    def carriers(self) -> Floats:
        """(Σw²)² / Σw⁴: how many clusters the variance in effect comes from."""
        squares = self.weights**2
        return divide(self._by_group(squares) ** 2, self._by_group(squares**2))

    @cached_property
    def shifts(self) -> Floats:
        """For each cell, how far its group's value moves when that cluster is left out."""
        groups = self.cell_groups
        rest = self.denominator[groups] - self.cell_denominators
        return divide(self.numerator[groups] - self.cell_numerators, rest) - self.value[groups]

    @cached_property
    def _deviations(self) -> Floats:
        mean = divide(self._by_group(self.shifts), self.clusters)
        return (self.shifts - mean[self.cell_groups]) * self.active

    @cached_property
    def variance(self) -> Floats:
        """Each group's jackknife variance, V."""
        squares = self._by_group(self._deviations**2)
        return np.where(self.clusters >= 2, divide(squares * (self.clusters - 1), self.clusters), np.nan)

    @cached_property
    def skew(self) -> Floats:
        """The skewness of each group's value. It is positive where a few clusters lie far above the rest."""
        squares = self._deviations**2
        return divide(
            -self._by_group(squares * self._deviations), self._by_group(squares) ** 1.5, otherwise=0
        )

    @cached_property
    def spread(self) -> Spread:
        """V, with its degrees of freedom."""
        return Spread(self.variance, degrees_of(self.carriers, self.clusters))


def share_interval(ratio: ClusteredRatio, variance: Floats, t: Floats) -> tuple[Floats, Floats]:
    """Wilson's interval with t, on the effective size."""
    # A corrected share can stray out of range.
    share = np.clip(ratio.value, 0, 1)
    size = ratio.denominator if ratio.size is None else ratio.size
    binomial = share * (1 - share)
    effective = np.where((variance > 0) & (binomial > 0), np.fmin(size, divide(binomial, variance)), size)
    pull = np.where(np.isnan(variance), np.nan, divide(t**2, effective))
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * binomial + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def log_interval(
    ratio: ClusteredRatio, variance: Floats, t: Floats, *, floor: float
) -> tuple[Floats, Floats]:
    """On log(θ − floor), for a measure with a long upper tail. Skew among the clusters raises the upper end."""
    excess = ratio.value - floor
    error = divide(np.sqrt(variance), excess)
    upper_t = t + _SKEW_TO_T * np.maximum(ratio.skew, 0)
    with np.errstate(over="ignore"):
        return floor + excess * np.exp(-t * error), floor + excess * np.exp(upper_t * error)


def plain_interval(
    ratio: ClusteredRatio, variance: Floats, t: Floats, *, limits: tuple[float, float]
) -> tuple[Floats, Floats]:
    """θ ± t√V, kept in range."""
    lowest, highest = limits
    half = t * np.sqrt(variance)
    low = np.maximum(ratio.value - half, lowest)
    return low, np.minimum(ratio.value + half, np.maximum(highest, ratio.value))

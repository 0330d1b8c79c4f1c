"""The difference between two ratios over the same clusters: its interval and its p."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from firststrike.analysis.stats.intervals import ClusteredRatio, Spread, degrees_of, finite

Design = Literal["within", "between", "mixed"]
# Leave-one-out values that are equal but for rounding leave a variance far below this.
_ROUNDING = 1e-12


@dataclass(kw_only=True)
class Contrast:
    """A difference with its 95% interval, its two-sided p, and the t behind both. What can't be told is None.

    Attributes:
        error, span: Its standard error, and the largest that it could be.
        unanimous: Where there is no t because all differ by the very same amount, how many do.
    """

    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    t: float | None = None
    df: float | None = None
    error: float = 0
    span: float = math.inf
    unanimous: int = 0

    def interval(self, reach: float) -> tuple[float, float]:
        """So many standard errors to either side, kept in range."""
        value, half = self.difference or 0, reach * self.error
        return max(value - half, min(-self.span, value)), min(value + half, max(self.span, value))


def t_test(value: float, spread: Spread, *, scale: float, span: float = math.inf) -> Contrast:
    """Of one difference against nothing. `scale` is the size of what differs; no difference can exceed `span`."""
    from scipy.special import stdtr

    variance, degrees = float(spread.variance[0]), float(spread.degrees[0])
    if not (degrees > 0 and 0 <= variance < math.inf):
        return Contrast(difference=finite(value))
    error, nothing = math.sqrt(variance), _ROUNDING * max(scale, 1)
    if error <= nothing and abs(value) <= nothing:
        return Contrast(difference=value, p=1.0)
    if error <= nothing:
        return Contrast(difference=value, unanimous=round(degrees) + 1)
    t = value / error
    test = Contrast(
        difference=value, p=float(2 * stdtr(degrees, -abs(t))), t=t, df=degrees, error=error, span=span
    )
    test.low, test.high = test.interval(float(spread.t[0]))
    return test


def difference(first: ClusteredRatio, second: ClusteredRatio, *, span: float = math.inf) -> Contrast:
    """`first` less `second`. Each is one group, with a cell for every cluster of either, in the same order."""
    value = float(first.value[0] - second.value[0])
    if not math.isfinite(value):
        return Contrast()
    scale = float(max(abs(first.value[0]), abs(second.value[0])))
    return t_test(value, spread_of_difference(first, second), scale=scale, span=span)


def spread_of_difference(first: ClusteredRatio, second: ClusteredRatio) -> Spread:
    """By the jackknife that docs/intervals.md describes. The two are as for `difference`."""
    design = design_of(first, second)
    if design == "between":
        return Spread(first.variance + second.variance, np.array([_satterthwaite(first, second)]))
    paired = _paired(first, second)
    if design == "within":
        return paired
    # One small arm may carry most of the variance, and then the paired degrees promise too much.
    return Spread(paired.variance, np.minimum(paired.degrees, _satterthwaite(first, second)))


def design_of(first: ClusteredRatio, second: ClusteredRatio) -> Design:
    """Whether all, none or some of the clusters are on both sides."""
    if not (first.active & second.active).any():
        return "between"
    return "within" if (first.active == second.active).all() else "mixed"


def _paired(first: ClusteredRatio, second: ClusteredRatio) -> Spread:
    """Leaves each cluster out of both sides at once."""
    shifts = first.shifts - second.shifts
    either = first.active | second.active
    repeats = either * (1 if first.cell_repeats is None else first.cell_repeats)
    count = repeats.sum()
    squares = repeats * (shifts - np.average(shifts[either], weights=repeats[either])) ** 2
    shares = first.weights**2 + second.weights**2
    carriers = (repeats @ shares) ** 2 / (repeats @ shares**2)
    degrees = degrees_of(np.array([carriers]), np.array([count], np.float64))
    return Spread(np.array([squares.sum() * (count - 1) / count]), degrees)


def _satterthwaite(*arms: ClusteredRatio) -> float:
    variances = np.array([arm.variance[0] for arm in arms])
    degrees = np.array([arm.spread.degrees[0] for arm in arms])
    if not variances.sum() > 0:
        return float(degrees.sum())
    return float(variances.sum() ** 2 / (variances**2 / degrees).sum())

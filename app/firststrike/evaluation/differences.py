"""The difference between two ratios over the same clusters: its interval, its p, and Holm's correction."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from firststrike.evaluation.intervals import ClusteredRatio, Floats, critical_t, finite

Design = Literal["within", "between", "mixed"]
# Leave-one-out values that are equal but for rounding leave a variance far below this.
_ROUNDING = 1e-12


class Contrast(NamedTuple):
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    design: Design | None


def difference(first: ClusteredRatio, second: ClusteredRatio) -> Contrast:
    """`first` less `second`. Each is one group, with a cell for every cluster of either, in the same order."""
    from scipy.special import stdtr

    value = finite(first.value[0] - second.value[0])
    if value is None:
        return Contrast(None, None, None, None, None)
    both = first.active & second.active
    strata = [cells for cells in (both, first.active & ~both, second.active & ~both) if cells.any()]
    design: Design = "between" if not both.any() else "within" if len(strata) == 1 else "mixed"
    shifts, either = first.shifts - second.shifts, first.active | second.active
    repeats = np.ones(len(shifts)) if first.cell_repeats is None else first.cell_repeats
    if design == "between":
        variances = np.array([first.variance[0], second.variance[0]])
        variance, degrees = (
            variances.sum(),
            _satterthwaite(variances, np.array([first.clusters[0], second.clusters[0]])),
        )
    else:
        count = repeats[either].sum()
        squares = repeats * either * (shifts - np.average(shifts[either], weights=repeats[either])) ** 2
        variance, degrees = squares.sum() * (count - 1) / count, count - 1
        if design == "mixed":
            # One small arm may carry most of the variance, and then G − 1 promises too much.
            arms = np.array([first.variance[0], second.variance[0]])
            degrees = min(degrees, _satterthwaite(arms, np.array([first.clusters[0], second.clusters[0]])))
    error = math.sqrt(variance) if variance >= 0 else math.nan
    if not (degrees > 0 and math.isfinite(error)):
        return Contrast(value, None, None, None, design)
    scale = _ROUNDING * max(abs(first.value[0]), abs(second.value[0]), 1)
    if error <= scale:
        # Everyone differs by the very same amount, so t is undefined unless that amount is nothing.
        return Contrast(value, None, None, 1.0 if abs(value) <= scale else None, design)
    half = float(critical_t(np.array([degrees]))[0]) * error
    return Contrast(value, value - half, value + half, float(2 * stdtr(degrees, -abs(value) / error)), design)


def _satterthwaite(variances: Floats, clusters: Floats) -> float:
    if not variances.sum() > 0:
        return float(clusters.sum() - 2)
    return float(variances.sum() ** 2 / (variances**2 / (clusters - 1)).sum())


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, index) in enumerate(tested):
        corrected[index] = floor = max(floor, min(1.0, p * (len(tested) - rank)))
    return corrected

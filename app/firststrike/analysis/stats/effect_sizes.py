"""Differences in standard deviations: the one that a test found, and the smallest that it could."""

import math

import numpy as np

from firststrike.analysis.stats.contrasts import Tests
from firststrike.analysis.stats.intervals import CONFIDENCE, ClusteredRatio, divide

POWER = 0.8
_TAIL = (1 - CONFIDENCE) / 2
_ROUNDING = 1e-12
# SciPy's search gets slow beyond this, where the interval only grows in proportion to t.
_LARGEST_SEARCHED = 1000


def error_in_deviations(
    tests: Tests, first: ClusteredRatio, second: ClusteredRatio, *, is_paired: bool
) -> float | None:
    """What t is multiplied by to give Cohen's d_z or d. So these allow for all that the test allows for."""
    if is_paired:
        return 1 / math.sqrt((first.active & second.active).sum())
    means = (divide(arm.cell_numerators, arm.cell_denominators) for arm in (first, second))
    samples = [values[np.isfinite(values)] for values in means]
    squares = sum(((values - values.mean()) ** 2).sum() for values in samples)
    pooled = math.sqrt(squares / sum(len(values) - 1 for values in samples))
    has_spread = min(pooled, tests.fixed.error) > _ROUNDING * max(tests.main.error, 1)
    return tests.fixed.error / pooled if has_spread else None


def true_t_interval(t: float, df: float) -> tuple[float, float]:
    """The 95% interval of the noncentral t's parameter. It leaves out 0 just when the test's p is under 0.05."""
    from scipy.special import nctdtrinc

    scale = max(abs(t) / _LARGEST_SEARCHED, 1)
    low, high = nctdtrinc(df, [1 - _TAIL, _TAIL], t / scale) * scale
    return float(low), float(high)


def smallest_found(df: float) -> float:
    """The true difference, in standard errors, that a two-sided t test finds with a chance of `POWER`."""
    from scipy.special import nctdtrinc, stdtrit

    return float(nctdtrinc(df, 1 - POWER, stdtrit(df, 1 - _TAIL)))

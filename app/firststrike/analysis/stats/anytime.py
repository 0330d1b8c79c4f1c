"""Tests that stay valid however often a growing study is read. docs/intervals.md gives the method.

The e-value is that of the safe t-test (Grünwald, de Heide and Koolen, 2024), and of its F test for several contrasts.
"""

from typing import NamedTuple

import numpy as np

from firststrike.analysis.stats.intervals import CONFIDENCE, Floats, Spread, divide

# The variance of the effect sizes that the test expects, in SDs of one person's value.
_PRIOR = 0.25


class Watch(NamedTuple):
    """How a study is read. `share` is the part of the allowed false alarms that looks at it may use up."""

    share: float

    @property
    def is_open(self) -> bool:
        """If not, it is tested once, in the ordinary way."""
        return self.share > 0

    def p(self, ordinary: float, *, f: float, df1: int = 1, df2: float, clusters: float) -> float:
        """Of a test whose ordinary p is given. For a t test, `f` is t²."""
        if not self.is_open:
            return ordinary
        growth, size = np.log1p(clusters * _PRIOR), df1 * f / df2
        gain = np.log1p(size) - np.log1p(size / np.exp(growth))
        return self._of_log_e((df1 + df2) / 2 * gain - df1 / 2 * growth)

    def p_of_signs(self, count: int) -> float:
        """Of the sign test, when so many clusters all differ the same way. The e-value has a uniform prior."""
        if not self.is_open:
            return 2.0 ** (1 - count)
        return self._of_log_e(count * np.log(2) - np.log1p(count))

    def _of_log_e(self, log_e: float) -> float:
        return float(np.exp(min(-log_e - np.log(self.share), 0)))

    def reach(self, spread: Spread, clusters: Floats) -> Floats:
        """How many standard errors the 95% interval spans to either side. It is NaN where it has no end."""
        if not self.is_open:
            return spread.t
        scale = 1 + clusters * _PRIOR
        needed = (np.sqrt(scale) / (self.share * (1 - CONFIDENCE))) ** (2 / (spread.degrees + 1))
        return np.sqrt(divide(spread.degrees * (needed - 1), 1 - needed / scale))


FINAL = Watch(0)
OPEN_ENDED = Watch(1)
# A final test will follow, and it must keep nearly all of its power.
BEFORE_THE_PLANNED_SIZE = Watch(0.2)

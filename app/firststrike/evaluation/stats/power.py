"""The power of a planned t test, and the number of people that gives enough of it."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from firststrike.evaluation.stats.intervals import degrees_of

MOST_PEOPLE = 1_000_000


@dataclass(frozen=True, kw_only=True)
class PlannedTest:
    """A comparison of two conditions, with some number of people in each.

    Attributes:
        variance: That of the difference, were there one person in each condition.
        arms: 1 if the same people are in both conditions, and 2 if not.
        evenness: The share of the people who in effect carry the variance; 1 if all do the same amount.
        task_variance, task_degrees: What the tasks add, which more people don't lessen.
    """

    variance: float
    arms: int
    evenness: float = 1
    task_variance: float = 0
    task_degrees: float = math.inf

    def power(self, people: int, *, difference: float, alpha: float) -> float:
        """The chance that the two-sided test finds a true difference of this size."""
        from scipy.stats import nct, t

        own = float(degrees_of(np.array([self.evenness * people]), np.array([float(people)]))[0])
        degrees = min(self.arms * own, self.task_degrees)
        # Far beyond this the power is 1, and SciPy's series stops converging.
        shift = min(abs(difference) / math.sqrt(self.variance / people + self.task_variance), 1000)
        critical = t.isf(alpha / 2, degrees)
        return float(np.nansum(nct.sf(critical, degrees, [shift, -shift])))

    def people_needed(self, *, difference: float, power: float, alpha: float) -> int | None:
        """The fewest in each condition. None if no number is enough."""
        counts = range(2, MOST_PEOPLE + 1)
        place = bisect_left(
            counts, power, key=lambda count: self.power(count, difference=difference, alpha=alpha)
        )
        return counts[place] if place < len(counts) else None

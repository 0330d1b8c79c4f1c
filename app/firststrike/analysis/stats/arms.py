"""One group's sums in each of its clusters, and two such groups side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firststrike.analysis.stats.intervals import ClusteredRatio, Floats, Indexes, renumber
from firststrike.lazy import cached_property


@dataclass(frozen=True)
class Arm:
    """The clusters that add to one group, rising, with their sums."""

    clusters: Indexes
    numerators: Floats
    denominators: Floats

    @cached_property
    def ratio(self) -> ClusteredRatio:
        """The group by itself."""
        return one_group(self.numerators, self.denominators)

    def only(self, places: Indexes) -> "Arm":
        """The clusters at these places."""
        return Arm(self.clusters[places], self.numerators[places], self.denominators[places])

    @property
    def has_a_variance(self) -> bool:
        """Whether any one cluster can be left out, and something remains to divide by."""
        return bool(np.count_nonzero(self.denominators) >= 2)


NO_CLUSTERS = Arm(np.zeros(0, np.intp), np.zeros(0), np.zeros(0))


class ByTask(NamedTuple):
    """A group's sums for each task, and for each pair of a person and a task. `real` are the tasks with a name."""

    tasks: Arm
    pairs: Arm
    real: Indexes


class Side(NamedTuple):
    """One group of a comparison, summed for each person and, if tasks are a source of chance, by task.

    Attributes:
        padding: Variance that the jackknife can't see, as when a percentile of rounded values moves in whole steps.
        has_few_values: It is a percentile that too few values lie beyond to test it.
    """

    people: Arm
    by_task: ByTask | None = None
    padding: float = 0
    has_few_values: bool = False

    @property
    def can_be_tested(self) -> bool:
        """Whether it has enough people, and enough values."""
        return self.people.has_a_variance and not self.has_few_values


def by_task(sides: Sequence[Side]) -> list[ByTask] | None:
    """Each side's sums by task, if the sides have two tasks among them, and each has a variance by task."""
    crossed = [side.by_task for side in sides if side.by_task and side.by_task.tasks.has_a_variance]
    if len(crossed) < len(sides):
        return None
    return crossed if len(np.unique(np.concatenate([side.real for side in crossed]))) > 1 else None


def one_group(numerators: Floats, denominators: Floats, repeats: Floats | None = None) -> ClusteredRatio:
    """A ratio in which all cells are of the same group."""
    return ClusteredRatio(numerators, denominators, np.zeros(len(numerators), np.intp), 1, repeats)


def arm_of(ratio: ClusteredRatio, cell_clusters: Indexes, group: int) -> Arm:
    """Takes one group out of a ratio whose cells are in order of group."""
    start, end = np.searchsorted(ratio.cell_groups, [group, group + 1])
    places = start + np.flatnonzero(ratio.active[start:end])
    return Arm(cell_clusters[places], ratio.cell_numerators[places], ratio.cell_denominators[places])


def side_by_side(first: Arm, second: Arm) -> tuple[ClusteredRatio, ClusteredRatio]:
    """Each with a cell for every cluster of either, in the same order."""
    clusters, places = renumber(np.concatenate([first.clusters, second.clusters]))

    def widened(arm: Arm, at: Indexes) -> ClusteredRatio:
        numerators, denominators = np.zeros((2, len(clusters)))
        numerators[at], denominators[at] = arm.numerators, arm.denominators
        return one_group(numerators, denominators)

    return widened(first, places[: len(first.clusters)]), widened(second, places[len(first.clusters) :])

"""Tasks as a second source of chance: everyone does the same few, and other tasks would give other figures.

The variance is clustered two ways (Cameron, Gelbach and Miller, 2011). docs/intervals.md gives the method.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firststrike.analysis.stats.arms import ByTask, arm_of
from firststrike.analysis.stats.cells import Cells
from firststrike.analysis.stats.intervals import (
    ClusteredRatio,
    Floats,
    Indexes,
    Spread,
    divide,
    renumber,
    sum_by,
)

# A test allows for two tasks or more. With fewer than this, a single figure's interval holds them fixed.
FEWEST_TASKS = 6


def two_way(*, people: Spread, tasks: Spread, pairs: Spread) -> Spread:
    """By people plus by tasks, less what both count, and at least either. With no variance by tasks, by people."""
    larger = np.maximum(people.variance, tasks.variance)
    variance = np.maximum(people.variance + tasks.variance - pairs.variance, larger)
    is_known = np.isfinite(variance)
    return Spread(
        np.where(is_known, variance, people.variance),
        np.where(is_known, np.minimum(people.degrees, tasks.degrees), people.degrees),
    )


class Crossing:
    """The rows of some cells, placed by their task too.

    Attributes:
        task_count: The clusters of `tasks` below this are real tasks. Each of the others holds one person's rows
            that have no task.
    """

    def __init__(self, people: Cells) -> None:
        frame, count, row_cells = people.frame, people.group_count, people.row_cells.to_numpy()
        groups, row_people = people.cell_groups[row_cells], people.cell_clusters[row_cells]
        # Row numbers, unlike category codes, are the same in every process.
        numbered = frame.select("task").with_row_index("row")
        first_rows = numbered.select(pl.col("row").first().over("task")).to_series().to_numpy()
        names = np.where(frame["task"].is_null().to_numpy(), len(frame) + row_people, first_rows)
        tasks, row_tasks = renumber(names.astype(np.intp))
        self.task_count = int((tasks < len(frame)).sum())
        self.tasks = Cells(frame, groups, count, names=row_tasks)
        self.pairs = Cells(frame, groups, count, names=row_people * len(tasks) + row_tasks)
        self.pair_people, self.pair_tasks = self._holding(people), self._holding(self.tasks)

    def _holding(self, cells: Cells) -> Indexes:
        """For each pair, the one of these larger cells that it lies in."""
        places = np.zeros(len(self.pairs.cell_groups), np.intp)
        places[self.pairs.row_cells.to_numpy()] = cells.row_cells.to_numpy()
        return places


class Crossed:
    """A ratio's sums for each task, and for each pair of a person and a task."""

    def __init__(self, crossing: Crossing, tops: Floats, bottoms: Floats, *, per_cluster: bool) -> None:
        """From the sums of each pair. With `per_cluster`, each person's pairs are scaled to weigh 1 in all."""
        self._crossing, tasks = crossing, crossing.tasks
        if per_cluster:
            totals = np.bincount(crossing.pair_people, bottoms)[crossing.pair_people]
            scale = divide(np.ones(len(totals)), totals, otherwise=0)
            tops, bottoms = tops * scale, bottoms * scale
        self.pairs = ClusteredRatio(tops, bottoms, crossing.pairs.cell_groups, tasks.group_count)
        tops, bottoms = (
            sum_by(crossing.pair_tasks, sums, len(tasks.cell_groups)) for sums in (tops, bottoms)
        )
        self.tasks = ClusteredRatio(tops, bottoms, tasks.cell_groups, tasks.group_count)

    def has_enough_tasks(self) -> NDArray[np.bool_]:
        """For each group, whether enough real tasks add to it, and give it a variance."""
        cells = self._crossing.tasks
        is_real = self.tasks.active & (cells.cell_clusters < self._crossing.task_count)
        are_enough = sum_by(cells.cell_groups, is_real, cells.group_count) >= FEWEST_TASKS
        return are_enough & np.isfinite(self.tasks.variance)

    def by_task(self, group: int) -> ByTask:
        """One group's sums, to be compared."""
        tasks = arm_of(self.tasks, self._crossing.tasks.cell_clusters, group)
        pairs = arm_of(self.pairs, self._crossing.pairs.cell_clusters, group)
        return ByTask(tasks, pairs, tasks.clusters[tasks.clusters < self._crossing.task_count])

"""Tasks as a second source of chance: everyone does the same few, and other tasks would give other figures.

The variance is clustered two ways (Cameron, Gelbach and Miller, 2011). docs/intervals.md gives the method.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from firststrike.evaluation.stats.arms import FEWEST_TASKS, renumber
from firststrike.evaluation.stats.cells import Cells
from firststrike.evaluation.stats.intervals import ClusteredRatio, Floats, Indexes, Spread


class Crossed(NamedTuple):
    """A ratio's sums for each task, and for each pair of a person and a task."""

    tasks: ClusteredRatio
    pairs: ClusteredRatio


def two_way(*, people: Spread, tasks: Spread, pairs: Spread) -> Spread:
    """By people plus by tasks, less what both count, and at least either. With no variance by tasks, by people."""
    larger = np.maximum(people.variance, tasks.variance)
    variance = np.maximum(people.variance + tasks.variance - pairs.variance, larger)
    is_known = np.isfinite(variance)
    return Spread(
        np.where(is_known, variance, people.variance),
        np.where(is_known, np.minimum(people.degrees, tasks.degrees), people.degrees),
    )


def has_enough_tasks(frame: pl.DataFrame) -> bool:
    """Whether the rows' tasks count as a source of chance."""
    return "task" in frame.columns and frame["task"].drop_nulls().n_unique() >= FEWEST_TASKS


class Crossing:
    """The rows of some cells, placed by their task too.

    Attributes:
        task_count: The clusters of `tasks` below this are real tasks. Each of the others holds one person's rows
            that have no task.
    """

    def __init__(self, people: Cells) -> None:
        frame, groups, count = people.frame, people.cell_groups[people.row_cells], people.group_count
        row_people = people.cell_clusters[people.row_cells]
        # Row numbers, unlike category codes, are the same in every process.
        numbered = frame.select("task").with_row_index("row")
        first_rows = numbered.select(pl.col("row").first().over("task")).to_series().to_numpy()
        names = np.where(frame["task"].is_null().to_numpy(), len(frame) + row_people, first_rows)
        found, row_tasks = renumber(names.astype(np.intp), 2 * len(frame))
        self.task_count = int((found < len(frame)).sum())
        self.tasks = Cells(frame, groups, count, names=row_tasks)
        self.pairs = Cells(frame, groups, count, names=row_people * len(found) + row_tasks)
        self._pair_people, self._pair_tasks = self._holding(people), self._holding(self.tasks)

    def _holding(self, cells: Cells) -> Indexes:
        """For each pair, the one of these larger cells that it lies in."""
        places = np.zeros(len(self.pairs.cell_groups), np.intp)
        places[self.pairs.row_cells] = cells.row_cells
        return places

    def crossed(self, numerators: Floats, denominators: Floats, *, per_cluster: bool) -> Crossed:
        """From the sums of each pair. With `per_cluster`, each person's pairs are scaled to weigh 1 in all."""
        if per_cluster:
            totals = np.bincount(self._pair_people, denominators)[self._pair_people]
            scale = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
            numerators, denominators = numerators * scale, denominators * scale
        size, count = len(self.tasks.cell_groups), self.tasks.group_count
        tops = np.bincount(self._pair_tasks, numerators, size).astype(np.float64)
        bottoms = np.bincount(self._pair_tasks, denominators, size).astype(np.float64)
        return Crossed(
            tasks=ClusteredRatio(tops, bottoms, self.tasks.cell_groups, count),
            pairs=ClusteredRatio(numerators, denominators, self.pairs.cell_groups, count),
        )

    def counts(self, crossed: Crossed) -> Floats:
        """How many real tasks add to each group."""
        is_real = crossed.tasks.active & (self.tasks.cell_clusters < self.task_count)
        return np.bincount(self.tasks.cell_groups, is_real, self.tasks.group_count).astype(np.float64)

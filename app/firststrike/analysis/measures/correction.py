"""Corrects a measure by a random sample of labels, to what labeling every input would give.

This is prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023). docs/intervals.md gives the method.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from polars import col

from firststrike.analysis.measures.bases import EVERY
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.stats.cells import Cells
from firststrike.analysis.stats.intervals import Floats, divide, sum_by
from firststrike.log.derived.labels_as_oracle import BEFORE_LABELS

FEWEST_SAMPLED = 20
DRAWN_AND_JUDGED = col("is_sampled") & col("is_labeled")
# With this share of a group labeled, the rest can move its figure less than a sample's luck would.
_ALL_BUT_A_FEW = 0.99
# Fitting an offset and a slope uses up as much as two labels.
_FITTED = 2
_ROUNDING = 1e-12


class LabeledRows:
    """The rows of some cells that labels have touched: `now`, and as they were judged `before`.

    Attributes:
        sampled: How many labels each group has that were drawn at random.
        can_correct: For each group, whether those are enough, and leave anything to correct.
    """

    def __init__(self, cells: Cells, judge: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self.places = cells.over(col("is_labeled") | col("is_sampled") | col("disputed")).mask.arg_true()
        self.now = cells.frame[self.places]
        self.before = judge(self.now.with_columns(**BEFORE_LABELS))
        self.sampled = cells.over(DRAWN_AND_JUDGED).totals()
        has_gaps = cells.over(col("is_labeled")).totals() < _ALL_BUT_A_FEW * cells.over(EVERY).totals()
        self.can_correct = (self.sampled >= FEWEST_SAMPLED) & has_gaps


class Correction:
    """One measure's correction in each group. Its pairs of arrays hold a numerator and a denominator.

    A *guess* is what a row counts without labels. Hand-picked labels play no part, so they can't bias the result.

    Attributes:
        applies: For each group, whether it is corrected.
        sample_size: The sample's own denominator.
        sample_variance: The part of the variance that comes from labeling only a sample.
        padding: What to add to the jackknife's variance.
    """

    def __init__(
        self, labeled: LabeledRows, measure: Ratio, cells: Cells, *, limits: tuple[float, float]
    ) -> None:
        self._labeled, self._measure, self._count = labeled, measure, cells.group_count
        self._guessed = measure.basis.rows if measure.basis.guessed is None else measure.basis.guessed
        guesses = self._values(labeled.before, self._guessed)
        self._unlabeling = guesses - self._values(labeled.now, self._guessed)
        self._is_drawn = labeled.now["is_sampled"].to_numpy()
        self._groups = groups = cells.cell_groups[cells.row_cells[labeled.places].to_numpy()][self._is_drawn]
        guesses, truths = (
            guesses[:, self._is_drawn],
            self._values(labeled.now, measure.basis.rows)[:, self._is_drawn],
        )

        drawn, inputs = self._total(np.ones(len(groups))), cells.over(EVERY).totals()
        self.sample_size = self._total(truths[1])
        self._trust = self._best_trust(truths, guesses)
        # A skipped task can't be drawn, and counts in full only if guesses do.
        self._trust[cells.over(measure.basis.rows & ~EVERY).totals() > 0] = 1
        misses = truths - self._trust[groups] * guesses
        self._offsets = np.stack([self._mean(part) for part in misses])
        surprises = misses - self._offsets[:, groups]
        self._surprises = surprises * divide(inputs, drawn)[groups]

        top, bottom = (sum_by(cells.cell_groups, part, self._count) for part in self._estimates(cells))
        self.applies = labeled.can_correct & (self._total(truths[1] > 0) >= 2) & (bottom > 0)
        self._value, self._per_input = divide(top, bottom), divide(bottom, inputs)
        self._in_range = np.clip(self._value, *limits)
        scale = divide(1 - divide(drawn, inputs), (drawn * self._per_input) ** 2, otherwise=0) * self.applies
        errors = surprises[0] - np.nan_to_num(self._value)[groups] * surprises[1]
        self.sample_variance = scale * self._total(errors**2)
        # A sample in which few labels disagree would seem surer than it is, so one more is taken to.
        step = divide(self._total(truths[0] ** 2), self._total(truths[0]), otherwise=1)
        self.padding = scale * (self._trust * step) ** 2
        self.padding += divide(self.sample_variance * _FITTED, drawn, otherwise=0)

    def _values(self, rows: pl.DataFrame, counted: pl.Expr) -> Floats:
        bottom = 1 if self._measure.denominator is None else self._measure.denominator
        parts = rows.select(
            top=pl.when(counted).then(self._measure.numerator), bottom=pl.when(counted).then(bottom)
        )
        return parts.cast(pl.Float64).fill_null(0).to_numpy().T

    def _total(self, values: np.ndarray) -> Floats:
        return sum_by(self._groups, values, self._count)

    def _mean(self, values: Floats) -> Floats:
        return divide(self._total(values), self._total(np.ones(len(values))), otherwise=0)

    def _best_trust(self, truths: Floats, guesses: Floats) -> Floats:
        """λ: how well the guesses foretell the labels, from 0 for noise to 1. It is the least-squares slope."""
        value = divide(self._total(truths[0]), self.sample_size, otherwise=0)[self._groups]
        foretold = guesses[0] - value * guesses[1]
        foretold -= self._mean(foretold)[self._groups]
        squares = self._total(foretold**2)
        products = self._total(foretold * (truths[0] - value * truths[1]))
        return np.clip(divide(products, squares * (squares > _ROUNDING), otherwise=1), 0, 1)

    def _estimates(self, cells: Cells) -> list[Floats]:
        """For each cell: what its guesses foretell, plus its sampled surprises, scaled up to the whole group."""
        guessed, inputs, groups = cells.over(self._guessed), cells.over(EVERY).sums(), cells.cell_groups
        places = cells.row_cells[self._labeled.places].to_numpy()
        estimates = []
        for part, values in enumerate((self._measure.numerator, self._measure.denominator)):
            guesses = guessed.sums(values) + sum_by(places, self._unlabeling[part], len(groups))
            surprises = sum_by(places[self._is_drawn], self._surprises[part], len(groups))
            estimates.append(self._offsets[part][groups] * inputs + self._trust[groups] * guesses + surprises)
        return estimates

    def applied(self, cells: Cells, tops: Floats, bottoms: Floats) -> tuple[Floats, Floats]:
        """Those sums of each cell, corrected. The noise is moved to the numerator, lest a denominator be negative."""
        (top, bottom), groups = self._estimates(cells), cells.cell_groups
        even = self._per_input[groups] * cells.over(EVERY).sums()
        moved = self._in_range[groups] * even + top - self._value[groups] * bottom
        return np.where(self.applies[groups], moved, tops), np.where(self.applies[groups], even, bottoms)

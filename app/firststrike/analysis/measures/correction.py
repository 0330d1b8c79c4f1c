"""Corrects a measure by a random sample of labels, to what labeling every input would give.

This is prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023). docs/intervals.md gives the method.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
from polars import col

from firststrike.analysis.measures.bases import IS_INPUT
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.stats.cells import Cells
from firststrike.analysis.stats.intervals import Floats, Indexes, divide, sum_by
from firststrike.log.derived.labels_as_oracle import BEFORE_LABELS

FEWEST_SAMPLED = 20
DRAWN_AND_JUDGED = col("is_sampled") & col("is_labeled")
# With this share of a group labeled, the rest can move its figure less than a sample's luck would.
_ALL_BUT_A_FEW = 0.99
# Fewer labels than this stand for only a part of the inputs that came between two draws.
_FEWEST_IN_A_WAVE = 10
_LEAST_REACH = 0.5
_ROUNDING = 1e-12


class LabeledRows:
    """The rows of some cells that labels have touched: `now`, and as they were judged `before`.

    Attributes:
        is_drawn: Which of them are the sample.
        groups, weights: Each sampled row's group, and how many of its inputs the row stands for.
        inputs, sampled: How many inputs each group has, and how many are in the sample.
        reach: The share of each group that its sample stands for. It falls as the log grows.
        can_correct: For each group, whether its sample is enough, and leaves anything to correct.
    """

    def __init__(self, cells: Cells, judge: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self.places = cells.over(col("is_labeled") | col("disputed")).mask.arg_true()
        self.now = cells.frame[self.places]
        self.before = judge(self.now.with_columns(**BEFORE_LABELS))
        self.is_drawn = self.now.select(DRAWN_AND_JUDGED).to_series().to_numpy()
        self.groups = cells.cell_groups[cells.row_cells[self.places].to_numpy()][self.is_drawn]
        self.inputs, self.sampled = cells.over(IS_INPUT).totals(), cells.over(DRAWN_AND_JUDGED).totals()
        weights = self._weights(cells)
        self.reach = divide(self.total(weights), self.inputs, otherwise=0)
        self.weights = weights / self.reach[self.groups]
        has_gaps = cells.over(col("is_labeled")).totals() < _ALL_BUT_A_FEW * self.inputs
        self.can_correct = (self.sampled >= FEWEST_SAMPLED) & (self.reach >= _LEAST_REACH) & has_gaps

    def _weights(self, cells: Cells) -> Floats:
        """An early input has had more chances of being drawn, so each wave is weighted by itself."""
        waves, weights = self.now["wave"].to_numpy()[self.is_drawn], np.zeros(len(self.groups))
        for wave in np.unique(waves):
            inputs, drawn = cells.over(col("wave") == int(wave)).totals(), self.total(waves == wave)
            enough = np.minimum(_FEWEST_IN_A_WAVE, divide(self.sampled * inputs, self.inputs))
            weights[waves == wave] = divide(inputs, np.maximum(drawn, enough))[self.groups[waves == wave]]
        return weights

    def total(self, values: np.ndarray) -> Floats:
        """Each group's sum of a value of its sampled rows."""
        return sum_by(self.groups, values, len(self.inputs))

    def mean(self, values: Floats) -> Floats:
        """The weighted mean, likewise."""
        return divide(self.total(self.weights * values), self.inputs, otherwise=0)


class Correction:
    """One measure's correction in each group. Its pairs of arrays hold a numerator and a denominator.

    A row's *guess* is what it counts without labels. Hand-picked labels play no part, so they can't bias the result.

    Attributes:
        applies: For each group, whether it is corrected.
        sample_size: The sample's own denominator.
        has_waves: Whether any group's sampled rows differ in weight.
        sample_variance: The part of the variance that comes from labeling only a sample.
        padding: What to add to the jackknife's variance.
    """

    def __init__(
        self, labeled: LabeledRows, measure: Ratio, cells: Cells, *, limits: tuple[float, float]
    ) -> None:
        self._labeled, self._measure = labeled, measure
        self._guessed = measure.basis.rows if measure.basis.guessed is None else measure.basis.guessed
        guesses = self._values(labeled.before, self._guessed)
        self._back_to_guesses = guesses - self._values(labeled.now, self._guessed)
        guesses = guesses[:, labeled.is_drawn]
        truths = self._values(labeled.now, measure.basis.rows)[:, labeled.is_drawn]

        self._slope = self._fitted_slope(truths, guesses)
        # A skipped task can't be drawn, and counts in full only if guesses do.
        self._slope[cells.over(measure.basis.rows & ~IS_INPUT).totals() > 0] = 1
        unexplained = truths - self._slope[labeled.groups] * guesses
        self._offsets = np.stack([labeled.mean(part) for part in unexplained])
        self._residuals = (unexplained - self._offsets[:, labeled.groups]) * labeled.weights

        estimates = self._estimates(cells, cells.cell_groups)
        top, bottom = (sum_by(cells.cell_groups, part, cells.group_count) for part in estimates)
        self.applies = labeled.can_correct & (labeled.total(truths[1] > 0) >= 2) & (bottom > 0)
        self._value, self._per_input = divide(top, bottom, otherwise=0), divide(bottom, labeled.inputs)
        self._in_range = np.clip(self._value, *limits)
        self.sample_size = labeled.total(truths[1])
        self.has_waves = not np.allclose(labeled.weights, labeled.mean(labeled.weights)[labeled.groups])
        self.sample_variance, self.padding = self._variances(truths[0], bottom)

    def _values(self, rows: pl.DataFrame, counted: pl.Expr) -> Floats:
        bottom = 1 if self._measure.denominator is None else self._measure.denominator
        parts = rows.select(
            top=pl.when(counted).then(self._measure.numerator), bottom=pl.when(counted).then(bottom)
        )
        return parts.cast(pl.Float64).fill_null(0).to_numpy().T

    def _fitted_slope(self, truths: Floats, guesses: Floats) -> Floats:
        """λ: how well the guesses foretell the labels, from 0 for noise to 1."""
        mean, groups = self._labeled.mean, self._labeled.groups
        value = divide(mean(truths[0]), mean(truths[1]), otherwise=0)[groups]
        guessed = guesses[0] - value * guesses[1]
        guessed -= mean(guessed)[groups]
        variance, covariance = mean(guessed**2), mean(guessed * (truths[0] - value * truths[1]))
        return np.clip(divide(covariance, variance * (variance > _ROUNDING), otherwise=1), 0, 1)

    def _variances(self, tops: Floats, bottom: Floats) -> tuple[Floats, Floats]:
        labeled = self._labeled
        scale = divide(1 - divide(labeled.sampled, labeled.inputs), bottom**2, otherwise=0) * self.applies
        errors = self._residuals[0] - self._value[labeled.groups] * self._residuals[1]
        variance = scale * labeled.total(errors**2)
        # A sample in which few labels disagree would seem surer than it is, so one more is taken to.
        one_hit = divide(labeled.total(tops**2), labeled.total(tops), otherwise=1)
        unseen = scale * (self._slope * one_hit * labeled.mean(labeled.weights)) ** 2
        # Fitting the offset and the slope uses up two labels.
        return variance, unseen + divide(2 * variance, labeled.sampled, otherwise=0)

    def _estimates(self, cells: Cells, groups: Indexes) -> list[Floats]:
        """For each cell: what its guesses foretell, plus the weighted residuals of its sampled rows."""
        guessed, inputs = cells.over(self._guessed), cells.over(IS_INPUT).sums()
        places = cells.row_cells[self._labeled.places].to_numpy()
        estimates = []
        for part, values in enumerate((self._measure.numerator, self._measure.denominator)):
            guesses = guessed.sums(values) + sum_by(places, self._back_to_guesses[part], len(groups))
            residuals = sum_by(places[self._labeled.is_drawn], self._residuals[part], len(groups))
            estimates.append(self._offsets[part][groups] * inputs + self._slope[groups] * guesses + residuals)
        return estimates

    def applied(self, cells: Cells, groups: Indexes, tops: Floats, bottoms: Floats) -> tuple[Floats, Floats]:
        """Those sums of each cell, corrected as the group that it lies in is."""
        top, bottom = self._estimates(cells, groups)
        # The noise is moved to the numerator, lest a denominator be negative.
        even = self._per_input[groups] * cells.over(IS_INPUT).sums()
        moved = self._in_range[groups] * even + top - self._value[groups] * bottom
        return np.where(self.applies[groups], moved, tops), np.where(self.applies[groups], even, bottoms)

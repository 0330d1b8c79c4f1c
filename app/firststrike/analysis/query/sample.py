"""The rows on which measures are taken."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.custom import custom_measures, questionnaire_measures
from firststrike.analysis.measures.definition import Population, Quantile, Ratio
from firststrike.analysis.query.selection import Selection
from firststrike.lazy import cached_property
from firststrike.log.derived.judging import UsedOracle, judge_again
from firststrike.log.derived.tasks import SKIPPED
from firststrike.log.study_log import Log
from firststrike.model.dimensions import is_key
from firststrike.model.settings.study import Settings


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The interactions, overall ratings and answers that a query leaves, less those that are excluded.

    Attributes:
        skipped: The assigned tasks that were skipped, which count as negotiations too.
        log: Where the rows are from, and where their metadata is looked up.
        settings: With the query's overrides.
        oracle: The one that the rows are judged under.
        corrects: Whether sampled labels correct its figures.
        selection: What the rows are, for the figures taken over them to carry.
    """

    interactions: pl.DataFrame
    skipped: pl.DataFrame
    ratings: pl.DataFrame
    answers: pl.DataFrame
    log: Log = field(repr=False)
    settings: Settings
    oracle: UsedOracle
    corrects: bool
    selection: Selection
    # A page's charts mostly group alike, and so share the grouping and the sums already taken.
    groupings: dict[object, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def is_per_person(self) -> bool:
        """Whether a ratio is the mean of each person's own value, and not of pooled sums."""
        return self.selection.query.weight == "participant"

    @cached_property
    def measures(self) -> dict[str, Ratio | Quantile]:
        """Every measure by its key, with the study's own last."""
        declared = (*custom_measures(self.log), *questionnaire_measures(self.settings))
        return BY_KEY | {measure.key: measure for measure in declared}

    def frame(
        self, population: Population = "interactions", *, using: Iterable[pl.Expr] = ()
    ) -> pl.DataFrame:
        """The rows, with the settings as constant columns so that a measure can be a plain expression.

        They have a column for each key that is named in `using`, unless they are ratings or answers without it.
        """
        names = [name for values in using for name in values.meta.root_names()]
        if population == "interactions":
            rows = self.log.with_metadata(self.interactions, names)
        else:
            rows = self.log.with_metadata(self.ratings if population == "ratings" else self.answers, names)
            rows = rows.drop(name for name in set(filter(is_key, names)) if not rows[name].count())
        return rows.with_columns(
            top_n=self.settings.top_n,
            beta_squared=float(self.settings.f_beta) ** 2,
            latency_limit_ms=float(self.settings.latency_limit_ms),
            fast_enough_from=self.settings.fast_enough_from,
        )

    @property
    def with_skipped(self) -> "Sample":
        """The same, with the skipped tasks among the interactions."""
        # Were it to cache itself, the cycle would keep a million rows in memory until the next garbage collection.
        return self if self.skipped.is_empty() else self._joined

    @cached_property
    def _joined(self) -> "Sample":
        return self.of(pl.concat([self.interactions, self.skipped], how="diagonal"))

    def of(self, interactions: pl.DataFrame) -> "Sample":
        """With these in the place of its interactions and skipped tasks."""
        return replace(self, interactions=interactions, skipped=self.skipped.clear())

    def by_only(self, oracle: Literal["labels", "accepted"]) -> "Sample":
        """The same rows, by one kind of evidence alone."""
        rows = judge_again(self.interactions, self.settings, oracle=oracle)
        selection = replace(self.selection, query=replace(self.selection.query, oracle=oracle))
        return replace(self, interactions=rows, oracle=oracle, corrects=False, selection=selection)

    def where(self, test: pl.Expr) -> "Sample":
        """Only some interactions. It must drop whole groups, or their figures' selections would say too much."""
        rows = self.with_skipped.interactions.filter(self.with_skipped.values(test))
        if self.skipped.is_empty():
            return self.of(rows)
        return replace(self, interactions=rows.remove(SKIPPED), skipped=rows.filter(SKIPPED))

    def only(self, selection: Selection) -> "Sample":
        """Just a selection's interactions."""
        return replace(self.where(selection.test(self.settings)), selection=selection)

    def values(self, values: pl.Expr) -> pl.Series:
        """An expression's value in each interaction."""
        return self.frame(using=[values]).with_columns(values.alias("value"))["value"]

    def largest(self, values: pl.Expr, most: int) -> "Sample":
        """Only the interactions with one of the `most` commonest values, to be grouped by those values."""
        column = self.values(values)
        if column.n_unique() <= most:
            return self
        kept = column.value_counts().sort("count", "value", descending=[True, False])["value"].head(most)
        return self.where(values.is_in(kept.implode(), nulls_equal=True))

"""Filters, and the selected rows on which measures are taken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import polars as pl

from firststrike.settings import Settings

Population = Literal["interactions", "ratings"]
Weight = Literal["pooled", "participant"]


@dataclass(frozen=True)
class Filters:
    """`values` gives the values allowed in a field; None among them allows the field to be absent."""

    values: Mapping[str, Sequence[str | int | None]] = field(default_factory=dict)
    start: datetime | None = None
    end: datetime | None = None
    drop_excluded: bool = False

    def __bool__(self) -> bool:
        return bool(self.values or self.start or self.end)

    def apply(self, frame: pl.DataFrame) -> pl.DataFrame:
        tests = [one_of(frame, name, allowed) for name, allowed in self.values.items()]
        if self.drop_excluded:
            tests.append(~pl.col("excluded"))
        if self.start:
            tests.append(pl.col("time") >= self.start)
        if self.end:
            tests.append(pl.col("time") < self.end)
        return frame.filter(tests) if tests else frame


def one_of(frame: pl.DataFrame, name: str, allowed: Sequence[str | int | None]) -> pl.Expr:
    if name not in frame.columns:
        return pl.lit(None in allowed)
    test = pl.col(name).is_in([value for value in allowed if value is not None])
    return test.fill_null(None in allowed)


@dataclass(frozen=True)
class Selection:
    """`settings.oracle` is the oracle in use, never auto."""

    interactions: pl.DataFrame
    ratings: pl.DataFrame
    settings: Settings
    weight: Weight = "pooled"
    groupings: dict[object, object] = field(default_factory=dict, init=False, repr=False, compare=False)

    def frame(self, population: Population) -> pl.DataFrame:
        """The rows, with the settings as constant columns so that a measure can be a plain expression."""
        rows = self.interactions if population == "interactions" else self.ratings
        return rows.with_columns(
            top_n=self.settings.top_n,
            beta_squared=float(self.settings.f_beta) ** 2,
            latency_limit_ms=float(self.settings.latency_limit_ms),
            fast_enough_from=self.settings.fast_enough_from,
            by_labels=self.settings.oracle == "labels",
            no_outcome=pl.lit(self.settings.no_outcome),
        )

    @property
    def local_time(self) -> pl.Expr:
        return pl.col("time").dt.convert_time_zone(self.settings.timezone)

    def with_columns(self, **columns: pl.Expr) -> "Selection":
        return replace(self, interactions=self.interactions.with_columns(**columns))

    def where(self, test: pl.Expr) -> "Selection":
        return replace(self, interactions=self.interactions.filter(test))

    def largest(self, name: str, most: int) -> "Selection":
        """Only the interactions with one of a field's `most` commonest values."""
        if self.interactions[name].n_unique() <= most:
            return self
        counts = self.interactions[name].value_counts().sort("count", name, descending=[True, False])
        return self.where(one_of(self.interactions, name, counts[name].head(most).to_list()))

    def counts(self) -> dict[str, int]:
        return {
            "interactions": len(self.interactions),
            "negotiations": int(self.interactions["opens"].sum()),
            "participants": self.interactions["participant"].drop_nulls().n_unique(),
        }

"""What a measure is made of. `catalog.py` holds the measures themselves."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal, NamedTuple

import polars as pl

from firststrike.model.settings.study import Settings, WithRightSlots

IDS_ONLY = " (ids only)"
Population = Literal["interactions", "ratings", "answers"]
# A duration is in ms too, but is shown in seconds. The last two are for a study's own measures: an amount is never
# negative, and a number may be.
Unit = Literal["share", "attempts", "rank", "ms", "duration", "rating", "score", "amount", "number"]
Better = Literal["higher", "lower", "neither"]
_FLOORS = {"attempts": 1, "rank": 1, "ms": 0, "duration": 0, "amount": 0, "number": -math.inf}


@dataclass(frozen=True, eq=False, kw_only=True)
class Doubt:
    """Withholds a value when the rows that are `part` are more than `allowed` of those that are `whole`."""

    part: pl.Expr
    whole: pl.Expr
    note: str
    needs: str
    allowed: float = 0.05


@dataclass(frozen=True, eq=False, kw_only=True)
class Basis:
    """What a measure is taken over. `needs` tells the user what to log when there is none of it.

    Attributes:
        judgeable: If it takes right answers, the rows that it could hold if all had one. Labels then correct it.
        guessed: The rows in which clicks foretell what a label would count, where those are more than `rows`.
    """

    family: str
    noun: str
    rows: pl.Expr
    needs: str
    population: Population = "interactions"
    needs_labels: bool = False
    judgeable: pl.Expr | None = None
    guessed: pl.Expr | None = None
    doubt: Doubt | None = None


@dataclass(frozen=True, eq=False)
class Measure:
    """What every measure has. `{n}` in its label stands for the top n. `limits` narrow those of its unit."""

    key: str
    label: str
    definition: str
    basis: Basis
    _: KW_ONLY
    unit: Unit
    better: Better
    limits: tuple[float, float] | None = None
    own_doubt: Doubt | None = None

    @property
    def doubt(self) -> Doubt | None:
        """Its own, or else its basis's."""
        return self.own_doubt or self.basis.doubt

    def label_for(self, settings: Settings) -> str:
        """The label, with the study's top n. Beside right slots, it says if it judges only the ids."""
        label = self.label.replace("{n}", str(settings.top_n))
        judges_ids = self.basis.family == "accuracy" and self.basis.judgeable is not None
        is_by_ids = judges_ids and self.key not in ("exact_match", "out_of_scope")
        return label + IDS_ONLY if is_by_ids and isinstance(settings, WithRightSlots) else label

    def limits_for(self, settings: Settings) -> tuple[float, float]:
        """The range that its value, and its interval, can take."""
        if self.limits:
            return self.limits
        if self.unit in ("share", "score"):
            return 0, 1
        return (1, settings.speed_scale) if self.unit == "rating" else (_FLOORS[self.unit], math.inf)


@dataclass(frozen=True, eq=False)
class Ratio(Measure):
    """Σ numerator / Σ denominator over the basis's rows. With no denominator, each row counts once."""

    numerator: pl.Expr
    denominator: pl.Expr | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Share(Ratio):
    """A ratio from 0 to 1. More is better, unless it says otherwise."""

    unit: Unit = "share"
    better: Better = "higher"


@dataclass(frozen=True, eq=False)
class Quantile(Measure):
    """The value that `share` of a column's values are at or below."""

    column: str
    share: float


class Matching(NamedTuple):
    """In each row of a basis, how many items were `offered`, how many are `right`, and how many are both."""

    basis: Basis
    matched: pl.Expr
    offered: pl.Expr
    right: pl.Expr

    def precision(self, key: str, label: str, definition: str) -> Share:
        """The share of what was offered that is right."""
        return Share(key, label, definition, self.basis, self.matched, self.offered)

    def recall(self, key: str, label: str, definition: str) -> Share:
        """The share of what is right that was offered."""
        return Share(key, label, definition, self.basis, self.matched, self.right)

    def f_score(self, key: str, label: str, definition: str) -> Share:
        """Their weighted harmonic mean, as one ratio of sums."""
        weight = pl.col("beta_squared")
        top, bottom = (1 + weight) * self.matched, weight * self.right + self.offered
        return Share(key, label, definition, self.basis, top, bottom)


class Timing(NamedTuple):
    """A column of times. Shorter is better."""

    basis: Basis
    column: str
    unit: Unit

    def mean(self, key: str, label: str, definition: str) -> Ratio:
        """Over the rows that have one."""
        return Ratio(key, label, definition, self.basis, pl.col(self.column), unit=self.unit, better="lower")

    def quantile(self, share: float, key: str, label: str, definition: str) -> Quantile:
        """The time that this share of them are at or below."""
        return Quantile(
            key, label, definition, self.basis, self.column, share, unit=self.unit, better="lower"
        )

"""A study's log after everything that is derived before any filter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from firststrike.evaluation import labels, negotiations, outcomes
from firststrike.evaluation.columns import Columns
from firststrike.evaluation.exclusions import Exclusion, excluded
from firststrike.evaluation.labels import Label
from firststrike.evaluation.ranks import hits
from firststrike.settings import Oracle, Settings

UsedOracle = Literal["labels", "accepted"]


@dataclass(frozen=True)
class Log:
    """`interactions` and `ratings` are in order of time, then arrival."""

    interactions: pl.DataFrame
    ratings: pl.DataFrame
    feedback: pl.DataFrame
    orphans: pl.DataFrame
    events_carry_oracle: bool
    labels: Sequence[Label] = ()
    standing: Mapping[str, list[Label]] = field(default_factory=dict)
    exclusions: Sequence[Exclusion] = ()

    def annotated(self, given: Sequence[Label], exclusions: Sequence[Exclusion]) -> "Log":
        """Needed once, even with no labels or exclusions."""
        current = labels.standing(given)
        interactions = labels.apply_verdicts(self.interactions, labels.verdicts(current))
        marked, ratings = (
            frame.with_columns(excluded=excluded(exclusions)) for frame in (interactions, self.ratings)
        )
        return replace(
            self, interactions=marked, ratings=ratings, labels=given, standing=current, exclusions=exclusions
        )

    def has(self, oracle: UsedOracle) -> bool:
        return self.interactions["oracle" if oracle == "labels" else "intended"].count() > 0

    def choose_oracle(self, wanted: Oracle) -> UsedOracle:
        if wanted != "auto":
            return wanted
        return (
            "labels" if self.events_carry_oracle or not self.interactions["accepted"].count() else "accepted"
        )


def derive(columns: Columns, settings: Settings) -> Log:
    """`columns` must come from `joined`, which puts them in order."""
    interactions, orphans = outcomes.join_feedback(columns.interactions, columns.feedback)
    interactions = negotiations.cut(outcomes.settle(interactions, settings), settings)
    ratings = (
        columns.ratings.sort("time", "seq")
        .with_row_index("cluster")
        .with_columns(
            pl.col("cluster").first().over("participant"),
            latest=pl.struct("participant", "session", "condition").is_last_distinct(),
        )
    )
    return Log(interactions, ratings, columns.feedback, orphans, interactions["oracle"].count() > 0)


def judge(interactions: pl.DataFrame, oracle: UsedOracle, top_n: int) -> pl.DataFrame:
    """Sets `right` to the oracle in use, and adds what the accuracy measures count."""
    intended, accepted = pl.col("intended"), pl.col("accepted")
    right = (
        pl.col("oracle")
        if oracle == "labels"
        else pl.when(intended.is_not_null()).then(pl.concat_list(intended))
    )
    # Only a replayed parse can fail; a live one that did has no candidates.
    frame = judge_against(interactions.with_columns(right=right, failed=False), top_n)
    if oracle == "accepted":
        # That oracle is right by construction, so it can't tell a false accept.
        return frame.with_columns(accepted_right=pl.lit(None, pl.Boolean))
    is_right = pl.col("right").list.contains(accepted)
    return frame.with_columns(
        accepted_right=pl.when(pl.col("judged") & accepted.is_not_null()).then(is_right)
    )


def judge_against(frame: pl.DataFrame, top_n: int) -> pl.DataFrame:
    candidates, offered = pl.col("candidates"), pl.col("offered")
    offered_at_n = offered.clip(upper_bound=top_n)
    if frame.select((offered < candidates.list.len()).any()).item():
        offered_at_n = candidates.list.head(top_n).list.n_unique().cast(pl.Int16)
    judged = candidates.is_not_null() & pl.col("right").is_not_null()
    return frame.with_columns(
        *hits(frame["candidates"], frame["right"], top_n),
        judged=judged,
        oracle_size=pl.when(judged).then(pl.col("right").list.len().cast(pl.Int16)),
        offered_at_n=offered_at_n,
    )

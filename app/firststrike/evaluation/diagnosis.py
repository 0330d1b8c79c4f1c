"""Where the parser fails, and what that costs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from polars import col

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measures import ANSWERABLE, COMPLETED, ratio, right_within
from firststrike.evaluation.selection import Selection

TOP = col("candidates").list.first()
THRESHOLD_MEASURES = ("accuracy", "perfect_recall", "coverage")


def confusions(interactions: pl.DataFrame) -> pl.DataFrame:
    """How often each wrong id, or nothing, came first in place of each right one."""
    missed = interactions.lazy().filter(ANSWERABLE.rows & ~right_within(1)).select("right", offered_first=TOP)
    counted = missed.explode("right").group_by("right", "offered_first").len("times").collect()
    return counted.sort("times", "right", "offered_first", descending=[True, False, False])


def representations(interactions: pl.DataFrame, top_n: int) -> pl.DataFrame:
    """For each id: recall where it is right, and precision where it comes first. Most missed first."""
    judged = (
        interactions.lazy()
        .filter("judged")
        .select("right", "candidates", "first_right", "oracle_size", top=TOP)
    )
    right = col("right")
    sole = judged.filter(col("oracle_size") == 1).select(
        right.list.first(), "top", offered=right_within(top_n)
    )
    several = judged.filter(col("oracle_size") > 1).explode("right")
    several = several.select("right", "top", offered=col("candidates").list.head(top_n).list.contains(right))
    wanted = (
        pl.concat([sole, several])
        .group_by(representation="right")
        .agg(
            times_right=pl.len(),
            missed=right.ne_missing(col("top")).sum(),
            top_n_recall=col("offered").mean(),
        )
    )
    first = (
        judged.drop_nulls("top")
        .group_by(representation="top")
        .agg(times_first=pl.len(), precision=right_within(1).mean())
    )
    return (
        wanted.join(first, on="representation", how="full", coalesce=True)
        .with_columns(
            col("times_right", "missed", "times_first").fill_null(0),
            recall=1 - col("missed") / col("times_right"),
        )
        .select(
            "representation", "times_right", "missed", "recall", "top_n_recall", "times_first", "precision"
        )
        .collect()
        .sort("missed", "representation", descending=[True, False])
    )


# A give-up names no intention, but a label on its first attempt does.
MEANT = pl.coalesce("intended", col("oracle").list.first())


def costs(interactions: pl.DataFrame, name: str, key: pl.Expr) -> pl.DataFrame:
    """Negotiations by `key`, dearest first: each attempt after the first costs one, and so does a give-up."""
    return (
        interactions.lazy()
        .filter("opens")
        .group_by(key.alias(name))
        .agg(
            negotiations=pl.len(),
            extra_attempts=(col("attempts") - 1).sum(),
            give_ups=(col("result") == "gave_up").sum(),
        )
        .with_columns(cost=col("extra_attempts") + col("give_ups"))
        .filter(col("cost") > 0, col(name).is_not_null())
        .collect()
        .sort("cost", name, descending=[True, False])
    )


REPHRASED = col("opens") & COMPLETED & (col("attempts") > 1)


def thresholds(
    selection: Selection, levels: Sequence[float], by: Sequence[str] = ()
) -> list[tuple[float, list[Row]]]:
    """For each group and level, the measures if a top score under the level gave no candidates."""
    measures = []
    for level in levels:
        cut = (col("top_score") < level).fill_null(False)
        # What each measure counts when there are no candidates.
        silent: dict[str, Any] = {
            "accuracy": col("oracle_size") == 0,
            "perfect_recall": False,
            "coverage": False,
        }
        for key in THRESHOLD_MEASURES:
            numerator = (cut & silent[key]) | (~cut & ratio(key).numerator)
            measures.append(replace(ratio(key), numerator=numerator))
    rows, width = estimate(selection, by, measures), len(THRESHOLD_MEASURES)
    return [
        (levels[start // width % len(levels)], rows[start : start + width])
        for start in range(0, len(rows), width)
    ]


def threshold_levels(selection: Selection, count: int = 10) -> list[float]:
    """Tenths for scores that are probabilities; otherwise steps through the scores seen."""
    scores = selection.interactions["top_score"].drop_nulls()
    if scores.is_empty() or scores.is_between(0, 1).all():
        return [step / count for step in range(count + 1)]
    return sorted({float(f"{scores.quantile(step / count):.3g}") for step in range(count + 1)})

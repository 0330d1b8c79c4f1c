"""Where the parser fails, and what that costs. Each function counts, and gives a frame with the worst first."""

import polars as pl
from polars import col

from firststrike.analysis.measures.bases import ANSWERABLE, COMPLETED
from firststrike.analysis.measures.catalog import right_within
from firststrike.analysis.query.matches import CAME_FIRST
from firststrike.log.dimension_values import one_of
from firststrike.log.study_log import Log
from firststrike.model.dimensions import Value

REPHRASED = col("opens_negotiation") & COMPLETED & (col("attempts") > 1)


def ever_offered(log: Log, condition: Value) -> pl.Series:
    """Every id that a condition's parser has offered, at any rank and whatever the filters."""
    lists = log.interactions.select(col("candidates").filter(one_of(col("condition"), [condition])))
    return lists.to_series().explode(empty_as_null=False, keep_nulls=False).unique()


def confusions(interactions: pl.DataFrame) -> pl.DataFrame:
    """How often each wrong id, or nothing, came first in place of each right one."""
    return (
        interactions.lazy()
        .filter(ANSWERABLE.rows, ~right_within(1), col("right_ids").is_not_null())
        .select(right="right_ids", offered_first=CAME_FIRST)
        .explode("right")
        .group_by("right", "offered_first")
        .len("times")
        .collect()
        .sort("times", "right", "offered_first", descending=[True, False, False])
    )


def representations(interactions: pl.DataFrame, *, top_n: int) -> pl.DataFrame:
    """For each id: recall where it is right, and precision where it comes first."""
    judged = interactions.lazy().filter("judged")

    def times(name: str, rows: pl.LazyFrame, ids: pl.Expr) -> pl.LazyFrame:
        return rows.select(representation=ids).drop_nulls().group_by("representation").len(name)

    right, has_one = col("right_ids"), col("right_count") == 1
    shown = right.list.set_intersection(col("candidates").list.head(top_n))
    counts = [
        times("times_right", judged, right.explode()),
        times("times_first", judged, CAME_FIRST),
        times("right_first", judged, CAME_FIRST.filter(right_within(1))),
        # With one right id its rank is known already, which spares a search of the list.
        times("times_shown", judged, right.list.first().filter(has_one & right_within(top_n))),
        times("times_shown", judged.remove(has_one), shown.explode()),
    ]
    times_right, times_first, right_first = col("times_right"), col("times_first"), col("right_first")
    return (
        pl.concat(counts, how="diagonal")
        .group_by("representation")
        .sum()
        .with_columns(
            missed=times_right - right_first,
            recall=right_first / times_right,
            top_n_recall=col("times_shown") / times_right,
            precision=right_first / times_first,
        )
        .fill_nan(None)
        .collect()
        .sort("missed", "representation", descending=[True, False])
    )


def tag_counts(interactions: pl.DataFrame) -> pl.DataFrame:
    """How many interactions have each failure tag."""
    tags = interactions.select(tag="tags").drop_nulls().explode("tag")
    return tags.group_by("tag").len("interactions").sort("interactions", "tag", descending=[True, False])


def bracket_errors(interactions: pl.DataFrame, *, kind: str, series: pl.Expr) -> pl.DataFrame:
    """For each label and series, how many brackets were "missing" or "extra", and in how many sentences."""
    errors = interactions.select("seq", series=series, label=f"tree_{kind}")
    errors = errors.explode("label", empty_as_null=False, keep_nulls=False)
    counts = errors.group_by("series", "label").agg(brackets=pl.len(), sentences=col("seq").n_unique())
    return counts.sort(
        col("brackets").sum().over("label"), "label", "series", descending=[True, False, False]
    )


def with_endings(log: Log, openings: pl.DataFrame) -> pl.DataFrame:
    """First attempts, each with the text, time and rank of its negotiation's last."""
    last = log.interactions[log.last_rows.gather(openings["first_row"])]
    return openings.hstack(last.select(last_text="text", last_time="time", final_rank="accepted_rank"))

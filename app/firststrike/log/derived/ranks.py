"""Where ids stand in lists of candidates. A repeated id keeps its first rank."""

from collections.abc import Iterator

import polars as pl
from polars import col

# A row for each candidate of a large study would take more memory than the study does.
_ROWS_AT_ONCE = 20_000


def rank_of(wanted: str) -> pl.Expr:
    """The rank from 1 of the id in that column; null where it wasn't offered."""
    place = col("candidates").list.agg((pl.element() == col(wanted)).arg_max())
    return pl.when(col("candidates").list.contains(col(wanted))).then(place + 1).cast(pl.Int32)


def right_offered(frame: pl.DataFrame, top_n: int) -> pl.DataFrame:
    """Row by row: the first right rank, and how many right ids are anywhere and in the first `top_n`."""
    rank = col("first_right_rank")
    rows = frame.select("candidates", "right_ids", first_right=col("right_ids").list.first())
    # Most interactions have one right id, for which this is far quicker than a join.
    counts = rows.select(first_right_rank=rank_of("first_right")).with_columns(
        right_offered=rank.is_not_null().cast(pl.Int16),
        right_offered_at_n=(rank <= top_n).fill_null(False).cast(pl.Int16),
    )
    several = rows.with_row_index("row").filter(col("right_ids").list.len() > 1)
    for offers in right_offers(several):
        ranks = offers.group_by("row", "candidates").agg(first_right_rank=col("rank").min())
        counted = ranks.group_by("row").agg(
            rank.min(), right_offered=pl.len(), right_offered_at_n=(rank <= top_n).sum()
        )
        counts = pl.DataFrame([column.scatter(counted["row"], counted[column.name]) for column in counts])
    return counts


def right_offers(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """In parts, the `row`, id and `rank` of each candidate that is among its row's `right_ids`."""
    for part in rows.iter_slices(_ROWS_AT_ONCE):
        right = part.select("row", candidates="right_ids").explode("candidates", empty_as_null=False)
        ranks = pl.int_ranges(1, col("candidates").list.len() + 1, dtype=pl.Int32)
        offers = part.drop_nulls("candidates").select("row", "candidates", rank=ranks)
        yield offers.explode("candidates", "rank", empty_as_null=False).join(
            right, on=["row", "candidates"], how="semi"
        )

"""Sets each interaction's candidates against its right answers."""

from typing import Literal

import polars as pl
from polars import col

from firststrike.log.derived.ranks import frame_rank, right_offered
from firststrike.log.derived.slot_columns import TOP_SLOTS, pair_lists
from firststrike.log.redoing import Redoer

UsedOracle = Literal["labels", "accepted"]
_OF_SLOTS = ("slots_offered", "slots_right", "slots_matched", "first_frame_rank")


def judge(interactions: pl.DataFrame, redoer: Redoer, *, oracle: UsedOracle, top_n: int) -> pl.DataFrame:
    """Adds the columns of `schema.JUDGED`."""
    accepted_is_right: pl.Expr
    if oracle == "labels":
        ids, slots = "oracle", "oracle_slots"
        right_ids = col(ids)
        can_tell = col("judged") & col("accepted").is_not_null()
        accepted_is_right = pl.when(can_tell).then(col("right_ids").list.contains(col("accepted")))
    else:
        ids, slots = "finally_accepted", "final_slots"
        right_ids = pl.when(col(ids).is_not_null()).then(pl.concat_list(ids))
        # This oracle makes every accept right, so it can't tell a false one.
        accepted_is_right = pl.lit(None, pl.Boolean)
    # Only a replayed parse can fail; a live one that did has no candidates.
    frame = interactions.with_columns(right_ids=right_ids, right_slots=slots, parse_failed=False)

    def counts(rows: pl.DataFrame) -> pl.DataFrame:
        counted = count_right(rows, top_n=top_n).with_columns(accepted_is_right=accepted_is_right)
        return counted.drop(rows.columns)

    return frame.hstack(
        redoer.results(counts, frame, key=(oracle, top_n), may_change=[ids, slots, "accepted"])
    )


def count_right(frame: pl.DataFrame, *, top_n: int) -> pl.DataFrame:
    """Adds what the accuracy measures count, from the candidates and the right ids and slots."""
    candidates, count = col("candidates"), col("candidate_count")
    has_repeats = frame.select((count < candidates.list.len()).any()).item()
    if has_repeats:
        count_at_n = candidates.list.head(top_n).list.n_unique().cast(pl.Int16)
    else:
        count_at_n = count.clip(upper_bound=top_n)
    judged = candidates.is_not_null() & col("right_ids").is_not_null()
    counted = frame.with_columns(
        *right_offered(frame, top_n),
        judged=judged,
        right_count=pl.when(judged).then(col("right_ids").list.len().cast(pl.Int16)),
        candidate_count_at_n=count_at_n,
    )
    if not frame["right_slots"].count():
        return counted.with_columns(pl.lit(None, pl.Int32).alias(name) for name in _OF_SLOTS)
    return counted.with_columns(*_pair_counts(counted), first_frame_rank=frame_rank(frame))


def _pair_counts(counted: pl.DataFrame) -> pl.DataFrame:
    """Row by row, how many pairs rank 1 has, how many are right, and how many of those it has."""
    frames = counted.select(top=TOP_SLOTS, right=pl.when("judged").then("right_slots"))
    offered, right = col("offered_pairs"), col("right_pairs")
    counts = (
        frames.drop_nulls("right")
        .unique()
        .with_columns(offered_pairs=pair_lists(col("top")), right_pairs=pair_lists(col("right")))
        .select(
            "top",
            "right",
            slots_offered=offered.list.len(),
            slots_right=right.list.len(),
            slots_matched=offered.list.set_intersection(right).list.len(),
        )
    )
    placed = frames.join(counts, on=["top", "right"], how="left", nulls_equal=True, maintain_order="left")
    return placed.drop("top", "right").cast(pl.Int32)

"""Sets each interaction's candidates against its right answers."""

from typing import Literal

import polars as pl
from polars import col

from firststrike.log.derived.ranks import frame_rank, right_offered
from firststrike.log.derived.slot_columns import TOP_SLOTS, pair_lists
from firststrike.log.redoing import Redoer

UsedOracle = Literal["labels", "accepted", "combined"]
FAILED = col("negotiation_result").is_in(["gave_up", "unfinished"]).fill_null(False)
# Labelers who dispute a logged answer leave it unknown. Clicks can't settle that.
HAS_ONLY_CLICKS = pl.all_horizontal(col("oracle", "logged_oracle", "task_oracle").is_null())
_SOURCES = {
    "labels": ["oracle"],
    "accepted": ["finally_accepted"],
    "combined": ["oracle", "finally_accepted"],
}
_OF_SLOTS = ("slots_offered", "slots_right", "slots_matched", "first_frame_rank")


def judge(interactions: pl.DataFrame, redoer: Redoer, *, oracle: UsedOracle, top_n: int) -> pl.DataFrame:
    """Adds the columns of `schema.JUDGED`."""
    # Only a replayed parse can fail; a live one that did has no candidates.
    frame = _with_right_answers(interactions.with_columns(parse_failed=False), oracle)
    counts = redoer.results(
        lambda rows: _count_right(rows, top_n=top_n).drop(rows.columns),
        frame,
        key=(oracle, top_n),
        may_change=["right_slots", "by_clicks", "accepted", *_SOURCES[oracle]],
    )
    return frame.hstack(counts)


def judge_again(judged: pl.DataFrame, *, oracle: UsedOracle, top_n: int) -> pl.DataFrame:
    """Some judged rows, under another oracle or with other candidates."""
    return _count_right(_with_right_answers(judged, oracle), top_n=top_n)


def _with_right_answers(rows: pl.DataFrame, oracle: UsedOracle) -> pl.DataFrame:
    """Each row's best evidence. Nobody knows what a failed negotiation wanted, only that it wasn't offered."""
    if oracle == "labels":
        return rows.with_columns(right_ids="oracle", right_slots="oracle_slots", by_clicks=False)
    was_accepted = col("finally_accepted").is_not_null()
    ids, slots = pl.when(was_accepted).then(pl.concat_list("finally_accepted")), col("final_slots")
    if rows["candidate_slots"].count():
        could_have_slots = col("candidate_slots").is_not_null() | (col("candidate_count") == 0)
        slots = (
            pl.when(FAILED & could_have_slots).then(pl.lit("", rows["final_slots"].dtype)).otherwise(slots)
        )
    if oracle == "accepted":
        return rows.with_columns(right_ids=ids, right_slots=slots, by_clicks=was_accepted | FAILED)
    return rows.with_columns(
        right_ids=pl.when(HAS_ONLY_CLICKS).then(ids).otherwise("oracle"),
        right_slots=pl.when(HAS_ONLY_CLICKS).then(slots).otherwise("oracle_slots"),
        by_clicks=HAS_ONLY_CLICKS & (was_accepted | FAILED),
    )


def _count_right(frame: pl.DataFrame, *, top_n: int) -> pl.DataFrame:
    """Adds what the accuracy measures count, from the candidates and the right ids and slots."""
    candidates, count = col("candidates"), col("candidate_count")
    has_repeats = frame.select((count < candidates.list.len()).any()).item()
    if has_repeats:
        count_at_n = candidates.list.head(top_n).list.n_unique().cast(pl.Int16)
    else:
        count_at_n = count.clip(upper_bound=top_n)
    judged = candidates.is_not_null() & (col("right_ids").is_not_null() | col("by_clicks"))
    # Clicks make every accept right, so they can't tell a false one.
    can_tell = judged & ~col("by_clicks") & col("accepted").is_not_null()
    counted = frame.with_columns(
        *right_offered(frame, top_n),
        judged=judged,
        right_count=pl.when(judged).then(col("right_ids").list.len().fill_null(1).cast(pl.Int16)),
        accepted_is_right=pl.when(can_tell).then(col("right_ids").list.contains(col("accepted"))),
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

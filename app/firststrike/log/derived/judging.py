"""Sets each interaction's candidates against its right answers."""

from functools import partial
from typing import Literal

import polars as pl
from polars import col

from firststrike.log.derived.ranks import right_offered
from firststrike.log.derived.slot_judging import of_rank_one
from firststrike.log.redoing import Redoer
from firststrike.log.schema import SLOTS_JUDGED
from firststrike.model.settings.study import Settings

UsedOracle = Literal["labels", "accepted", "combined"]
FAILED = col("negotiation_result").is_in(["gave_up", "unfinished"]).fill_null(False)
# Labelers who dispute a logged answer leave it unknown. Clicks can't settle that.
HAS_ONLY_CLICKS = pl.all_horizontal(col("oracle", "logged_oracle", "task_oracle").is_null())
_SOURCES = {
    "labels": ["oracle"],
    "accepted": ["finally_accepted"],
    "combined": ["oracle", "finally_accepted"],
}
_NO_SLOTS = [pl.lit(None, column.dtype).alias(column.name) for column in SLOTS_JUDGED]


def judge(
    interactions: pl.DataFrame, redoer: Redoer, settings: Settings, *, oracle: UsedOracle, top_n: int
) -> pl.DataFrame:
    """Gives the columns of `schema.JUDGED` and `schema.SLOTS_JUDGED`, but for `parse_failed`."""
    frame = _with_right_answers(interactions, oracle)
    evidence = ["right_slots", "by_clicks", *_SOURCES[oracle]]
    step = partial(_counts, top_n=top_n)
    frame = frame.with_columns(
        redoer.results(step, frame, key=(oracle, top_n), may_change=["accepted", *evidence])
    )
    if not (frame["right_slots"].count() or frame["study_has_slots"].any()):
        return frame.with_columns(_NO_SLOTS)
    # A step of its own, so that another top n doesn't match the calls again.
    step = partial(of_rank_one, settings=settings)
    return frame.with_columns(redoer.results(step, frame, key=("slots", oracle), may_change=evidence))


def judge_again(judged: pl.DataFrame, settings: Settings, *, oracle: UsedOracle) -> pl.DataFrame:
    """Some judged rows, under another oracle or with other candidates."""
    return judge(judged, Redoer(), settings, oracle=oracle, top_n=settings.top_n)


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


def _counts(frame: pl.DataFrame, *, top_n: int) -> pl.DataFrame:
    """What the accuracy measures count, from the candidates and the right ids."""
    candidates, count = col("candidates"), col("candidate_count")
    has_repeats = frame.select((count < candidates.list.len()).any()).item()
    if has_repeats:
        count_at_n = candidates.list.head(top_n).list.n_unique().cast(pl.Int16)
    else:
        count_at_n = count.clip(upper_bound=top_n)
    judged = candidates.is_not_null() & (col("right_ids").is_not_null() | col("by_clicks"))
    # Clicks make every accept right, so they can't tell a false one.
    can_tell = judged & ~col("by_clicks") & col("accepted").is_not_null()
    return frame.select(
        *right_offered(frame, top_n),
        judged=judged,
        right_count=pl.when(judged).then(col("right_ids").list.len().fill_null(1).cast(pl.Int16)),
        accepted_is_right=pl.when(can_tell).then(col("right_ids").list.contains(col("accepted"))),
        candidate_count_at_n=count_at_n,
    )

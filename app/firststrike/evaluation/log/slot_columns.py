"""Slots as columns of frames (see `events.slots`), and what is counted of them."""

from collections.abc import Callable
from functools import partial

import polars as pl
from polars import col
from pydantic_core import to_json

from firststrike.events.fields import SLOT_FIELDS
from firststrike.events.slots import BETWEEN_PAIRS, frame_compared_as
from firststrike.settings import SlotMatch

TOP_SLOTS = col("candidate_slots").list.first()
FRAME_COLUMNS = ("candidate_slots", *SLOT_FIELDS)
_OFFERED = pl.List(pl.String)
_ROWS_AT_ONCE = 20_000


def as_lists(frames: list[list[str | None] | None]) -> pl.Series:
    """Polars reads lists from JSON many times as fast as from Python."""
    return pl.Series(
        [None if own is None else to_json(own).decode() for own in frames], dtype=pl.String
    ).str.json_decode(_OFFERED)


def changed_frames(column: pl.Series, change: Callable[[str], str]) -> pl.Series:
    """A column of frames, or of lists of them, with each frame changed."""
    if not column.count():
        return column
    is_list = isinstance(column.dtype, pl.List)
    texts = column.cast(_OFFERED if is_list else pl.String)
    old = (texts.explode() if is_list else texts).unique().drop_nulls()
    new = pl.Series([change(frame) for frame in old.to_list()], dtype=pl.String)
    changed = texts.list.eval(pl.element().replace(old, new)) if is_list else texts.replace(old, new)
    return changed.cast(column.dtype)


def compared_as(column: pl.Series, match: SlotMatch) -> pl.Series:
    """The frames in the form in which they are matched."""
    return column if match == "exact" else changed_frames(column, partial(frame_compared_as, match=match))


def slots_at(rank: pl.Expr) -> pl.Expr:
    """The frame of the candidate at this rank. Beside others that have slots, one without has the empty frame."""
    offered = col("candidate_slots")
    return pl.when(rank <= offered.list.len()).then(
        offered.list.get(rank - 1, null_on_oob=True).fill_null("")
    )


def pair_lists(frames: pl.Expr) -> pl.Expr:
    """Each frame's pairs. With no frame there are none."""
    return frames.cast(pl.String).fill_null("").str.extract_all(f"[^{BETWEEN_PAIRS}]+")


def count_slots(frame: pl.DataFrame) -> pl.DataFrame:
    """Adds what the slot measures count, from `candidate_slots` and `right_slots`."""
    counted = ("slots_offered", "slots_right", "slots_matched", "first_frame_rank")
    if not frame["right_slots"].count():
        return frame.with_columns(pl.lit(None, pl.Int32).alias(name) for name in counted)
    rows = frame.select("judged", "candidates", "candidate_slots", "right_ids", "right_slots").with_row_index(
        "row"
    )
    scored = rows.filter("judged", col("right_slots").is_not_null())
    found = _pair_counts(scored).join(_frame_ranks(scored), on="row", how="left")
    placed = rows.select("row").join(found, on="row", how="left", maintain_order="left")
    return frame.with_columns(placed.select(col(counted).cast(pl.Int32)))


def _pair_counts(scored: pl.DataFrame) -> pl.DataFrame:
    frames = scored.select("row", top=TOP_SLOTS, right="right_slots")
    offered, right = col("offered_pairs"), col("right_pairs")
    counts = (
        frames.select("top", "right")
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
    return frames.join(counts, on=["top", "right"], nulls_equal=True)


def rank_of_accepted_frame(frame: pl.DataFrame) -> pl.Series:
    """Row by row, the first rank with the accepted id and `accepted_slots`, where those were given."""
    rows = frame.select(
        "candidates", "candidate_slots", right_ids=pl.concat_list("accepted"), right_slots="accepted_slots"
    ).with_row_index("row")
    found = _frame_ranks(rows.drop_nulls("right_slots"))
    placed = rows.select("row").join(found, on="row", how="left", maintain_order="left")
    return placed["first_frame_rank"].cast(pl.Int32)


def _frame_ranks(scored: pl.DataFrame) -> pl.DataFrame:
    """The rank of the first candidate with a right id and just the right slots."""
    # In parts, since a row for each candidate of a large study takes more memory than the study does.
    starts = range(0, max(len(scored), 1), _ROWS_AT_ONCE)
    return pl.concat(_frame_ranks_in(scored.slice(start, _ROWS_AT_ONCE)) for start in starts)


def _frame_ranks_in(scored: pl.DataFrame) -> pl.DataFrame:
    def ranked(name: str) -> pl.DataFrame:
        ranks = pl.int_ranges(1, col(name).list.len().fill_null(0) + 1)
        lists = scored.select("row", name, rank=ranks).drop_nulls()
        return lists.explode(name, "rank", empty_as_null=False).drop_nulls()

    right_ids = scored.select("row", candidates="right_ids").explode("candidates", empty_as_null=False)
    offered, right = col("candidate_slots"), col("right_slots")
    return (
        ranked("candidates")
        .join(right_ids, on=["row", "candidates"], how="semi")
        .join(ranked("candidate_slots"), on=["row", "rank"], how="left")
        .join(scored.select("row", "right_slots"), on="row")
        .filter(pl.when(offered.is_null()).then(right.cast(pl.String) == "").otherwise(offered == right))
        .group_by("row")
        .agg(first_frame_rank=col("rank").min())
    )

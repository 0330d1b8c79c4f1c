"""Slots as columns of frames (see `model.slots`)."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import polars as pl
from polars import col
from pydantic_core import to_json

from firststrike.model.slots import AFTER_NAME, BEFORE_JSON, BETWEEN_PAIRS, SlotMatch, frame_compared_as

TOP_SLOTS = col("candidate_slots").list.first()


def as_lists(rows: Iterable[Sequence[object] | None], of: type[pl.DataType] = pl.String) -> pl.Series:
    """Polars reads lists from JSON many times as fast as from Python."""
    return pl.Series([to_json(row).decode() for row in rows], dtype=pl.String).str.json_decode(pl.List(of))


def changed_texts(column: pl.Series, change: Callable[[str], str]) -> pl.Series:
    """A column of texts, or of lists of them, with each text changed. Equal texts are changed only once."""
    if not column.count():
        return column
    is_list = isinstance(column.dtype, pl.List)
    old = (column.explode() if is_list else column).unique().drop_nulls().cast(pl.String)
    new = pl.Series([change(text) for text in old.to_list()], dtype=pl.String)
    if new.equals(old):
        return column
    texts = column.cast(pl.List(pl.String) if is_list else pl.String)
    changed = texts.list.eval(pl.element().replace(old, new)) if is_list else texts.replace(old, new)
    return changed.cast(column.dtype)


def compared_as(column: pl.Series, match: SlotMatch) -> pl.Series:
    """The frames in the form in which they are matched."""
    return column if match == "exact" else changed_texts(column, partial(frame_compared_as, match=match))


def slots_at(rank: pl.Expr) -> pl.Expr:
    """The frame of the candidate at this rank. Beside others that have slots, one without has the empty frame."""
    offered = col("candidate_slots")
    return pl.when(rank <= offered.list.len()).then(
        offered.list.get(rank - 1, null_on_oob=True).fill_null("")
    )


def pair_lists(frames: pl.Expr) -> pl.Expr:
    """The pairs of each frame, which must have no JSON. With no frame there are none."""
    return frames.fill_null("").str.extract_all(f"[^{BETWEEN_PAIRS}]+")


def without_json(frames: pl.Expr) -> pl.Expr:
    """Only the pairs of each frame."""
    return frames.str.splitn(BEFORE_JSON, 2).struct[0]


def without_values(frames: pl.Expr, *, leaving: str = "") -> pl.Expr:
    """Frames that have no JSON, with `leaving` in the place of all that follows each name."""
    return frames.str.replace_all(f"{AFTER_NAME}[^{BETWEEN_PAIRS}]*", leaving)

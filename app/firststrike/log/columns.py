"""A study's events as columns, in one frame for each event type."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from firststrike.log import schema
from firststrike.log.decoding import COLUMNS, decode
from firststrike.log.derived.slot_columns import compared_as
from firststrike.model.events.fields import EVENT_TYPES, Kind, fields_of
from firststrike.model.slots import SlotMatch

_OF_INTERACTIONS = [name for name in COLUMNS if name in schema.INTERACTIONS]
_CODED = [
    name for name in _OF_INTERACTIONS if schema.INTERACTIONS[name] in (schema.CODED, pl.List(schema.CODED))
]


class Columns(NamedTuple):
    """A study's events, as they were sent. The interactions are in order of time, and the others of arrival."""

    interactions: pl.DataFrame
    feedback: pl.DataFrame
    ratings: pl.DataFrame
    answers: pl.DataFrame


def no_events(coding: pl.Categorical) -> Columns:
    """Those of a study that has none yet."""
    events = _coded(decode([]), coding, "exact")
    return Columns(*(_of_type(events, event_type) for event_type in EVENT_TYPES))


def extended(old: Columns, decoded: Iterable[pl.DataFrame], slot_match: SlotMatch) -> Columns:
    """With the events that arrived next."""
    parts = {event_type: [frame] for event_type, frame in zip(EVENT_TYPES, old, strict=True)}
    for part in decoded:
        events = _coded(part, old.interactions["participant"].dtype, slot_match)
        for event_type in events["type"].unique():
            parts[event_type].append(_of_type(events, event_type))
    interactions = _in_time_order(parts.pop("interaction"))
    feedback, ratings, answers = (pl.concat(frames, rechunk=True) for frames in parts.values())
    return Columns(interactions, _linked(feedback, interactions), ratings, answers)


def _coded(decoded: pl.DataFrame, coding: pl.DataType, slot_match: SlotMatch) -> pl.DataFrame:
    """Gives each column the type that it is held as."""
    frames = (compared_as(decoded[column.name], slot_match) for column in schema.FRAMES)
    types = {name: schema.with_coding(schema.INTERACTIONS[name], coding) for name in _CODED}
    return decoded.with_columns(frames).cast(pl.Schema(types))


def _of_type(events: pl.DataFrame, event_type: str) -> pl.DataFrame:
    is_one = events["type"] == event_type
    if event_type == "interaction":
        rows = events[_OF_INTERACTIONS]
        # A field that is never logged becomes one constant, which takes no room and no time to filter.
        unused = [column.name for column in rows if column.null_count() == len(rows)]
        return rows.with_columns(pl.col(unused).first()).filter(is_one)
    names = [field.name for field in fields_of(event_type) if field.kind != Kind.OBJECT]
    rows = events.select("seq", "stored_bytes", *names).filter(is_one)
    if event_type == "feedback":
        return rows.drop("id").with_columns(interaction_seq=pl.lit(None, pl.Int64))
    return rows


def _in_time_order(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The first frame is in order already. Late events move only the rows after them, which are usually few."""
    old, whole = frames[0], pl.concat(frames)
    earliest = whole["time"][len(old) :].min()
    settled = (old["time"] <= earliest).sum() if earliest else len(old)
    order = whole["time"][settled:].to_frame().select(pl.arg_sort_by("time", maintain_order=True)).to_series()

    def in_order(column: pl.Series) -> pl.Series | pl.Expr:
        if column.null_count() == len(column):
            return pl.lit(None, column.dtype).alias(column.name)
        return pl.concat([column[:settled], column[settled:].rechunk().gather(order)], rechunk=True)

    # A column at a time, since sorting the frame would hold one more copy of it.
    return whole.with_columns([in_order(column) for column in whole])


def _linked(feedback: pl.DataFrame, interactions: pl.DataFrame) -> pl.DataFrame:
    """Fills in `interaction_seq`. Matching ids is slow, so each piece of feedback is matched only once."""
    links = feedback["interaction_seq"]
    if not links.has_nulls():
        return feedback
    waiting = feedback.select("interaction").with_row_index("row").filter(links.is_null())
    matched = waiting.join(interactions.select("seq", interaction="id"), on="interaction").sort("row")
    return feedback.with_columns(links.scatter(matched["row"], matched["seq"]))

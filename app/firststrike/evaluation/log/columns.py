"""Turns stored events into columns, one frame for each event type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from firststrike.evaluation.log import answers, metadata, schema
from firststrike.evaluation.log.schema import HELD_AS, HELD_FIELDS, with_coding
from firststrike.evaluation.log.slot_columns import FRAME_COLUMNS, compared_as
from firststrike.evaluation.log.stored_slots import with_frames
from firststrike.evaluation.log.tree_columns import tree_columns
from firststrike.events.fields import SLOT_FIELDS, Field, Kind, fields_of
from firststrike.settings import SlotMatch

# Decoded events are kept in the database. Raise this whenever the same event would decode to other values.
DECODING_VERSION = 4


@dataclass(frozen=True)
class Columns:
    """A study's events, as they were sent."""

    interactions: pl.DataFrame
    feedback: pl.DataFrame
    ratings: pl.DataFrame
    answers: pl.DataFrame

    @property
    def frames(self) -> tuple[pl.DataFrame, ...]:
        """All four."""
        return self.interactions, self.feedback, self.ratings, self.answers


def new_coding() -> pl.Categorical:
    """Names and representation ids are held as integers. Each study has its own, freed with it."""
    return pl.Categorical(pl.Categories.random())


def _as_json(field: Field) -> pl.DataType:
    if field.kind == Kind.CANDIDATES:
        return pl.List(pl.Struct({"id": pl.String, "score": pl.Float64, "slots": pl.String}))
    if field.kind in (Kind.TIME, Kind.OUTCOME):
        return pl.String()
    return with_coding(HELD_AS[field.kind], pl.String())


_STORED = pl.Struct(
    {"seq": pl.Int64, "type": pl.String}
    | {field.name: _as_json(field) for field in HELD_FIELDS}
    | dict.fromkeys(SLOT_FIELDS, pl.String)
)


def decode(pieces: Sequence[str]) -> pl.DataFrame:
    """A row for each stored event in pieces of JSON Lines that give `seq` too. Names are still text."""
    lines = pl.Series(pieces, dtype=pl.String).str.split("\n").explode(empty_as_null=False)
    sizes = lines.str.len_bytes().cast(pl.Int32).alias("stored_bytes")
    lines, given = answers.take_answers_out(lines)
    lines = with_frames(lines)
    # Metadata is stored last, and may hold JSON that Polars can't read, such as a huge integer.
    before, after = lines.str.strip_suffix("}").str.splitn(',"metadata":', 2).struct.unnest()
    lines, metadata_texts = before + "}", after.alias(metadata.AS_JSON)
    # On lists of objects this is four times as fast as `read_ndjson`.
    events = lines.str.json_decode(_STORED).struct.unnest()
    times = pl.col(field.name for field in HELD_FIELDS if field.kind == Kind.TIME)
    candidates = pl.col("candidates")
    offered = candidates.list.eval(pl.element().struct.field("slots"))
    has_slots = offered.list.drop_nulls().list.len() > 0
    slots = events.select(pl.when(has_slots).then(offered).alias("candidate_slots"), *SLOT_FIELDS)
    events = events.drop(SLOT_FIELDS).with_columns(
        times.str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC"),
        pl.col("oracle").list.unique(maintain_order=True),
        candidates.list.eval(pl.element().struct.field("id")),
        top_score=candidates.list.first().struct.field("score"),
    )
    events = events.with_columns(candidate_count=candidates.list.n_unique().cast(pl.Int16))
    return events.with_columns(sizes, given, *slots, *tree_columns(lines), metadata_texts).sort("seq")


def coded(decoded: pl.DataFrame, coding: pl.Categorical, slot_match: SlotMatch) -> Columns:
    """Splits decoded events by type, and gives each column the type that it is held as."""
    held = [name for name in decoded.columns if name in schema.INTERACTIONS]
    frames = (compared_as(decoded[name], slot_match) for name in FRAME_COLUMNS)
    events = decoded.with_columns(frames).with_columns(
        pl.col(name).cast(with_coding(schema.INTERACTIONS[name], coding)) for name in held
    )

    def of_type(event_type: str) -> pl.DataFrame:
        names = [field.name for field in fields_of(event_type) if field.name in events.columns]
        return events.filter(type=event_type).select("seq", "stored_bytes", *names)

    return Columns(
        interactions=_lean(events.select(held)).filter(events["type"] == "interaction"),
        feedback=of_type("feedback").drop("id").with_columns(interaction_seq=pl.lit(None, pl.Int64)),
        ratings=of_type("rating"),
        answers=of_type("answers"),
    )


def _lean(frame: pl.DataFrame) -> pl.DataFrame:
    """A field that is never logged becomes one constant, which takes no room and no time to filter."""
    unused = (column for column in frame if column.null_count() == len(frame))
    return frame.with_columns(pl.lit(None, column.dtype).alias(column.name) for column in unused)


def joined(parts: Sequence[Columns]) -> Columns:
    """`parts` are in order of arrival. The interactions come out in order of time, then arrival."""
    interactions = _in_time_order([part.interactions for part in parts])
    feedback = pl.concat([part.feedback for part in parts], rechunk=True)
    ratings = pl.concat([part.ratings for part in parts], rechunk=True)
    responses = pl.concat([part.answers for part in parts], rechunk=True)
    return Columns(interactions, _linked(feedback, interactions), ratings, responses)


def _linked(feedback: pl.DataFrame, interactions: pl.DataFrame) -> pl.DataFrame:
    """Fills in `interaction_seq`. Matching ids is slow, so each piece of feedback is matched only once."""
    links = feedback["interaction_seq"]
    waiting = feedback.select("interaction").with_row_index("row").filter(links.is_null())
    if waiting.is_empty():
        return feedback
    found = waiting.join(interactions.select("seq", interaction="id"), on="interaction").sort("row")
    return feedback.with_columns(links.scatter(found["row"], found["seq"]))


def _in_time_order(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    times = pl.concat([frame["time"] for frame in frames], rechunk=True)
    order = np.argsort(times.to_physical().to_numpy(), kind="stable")
    # Late events move only the rows after them, which are usually few.
    moved = np.flatnonzero(order != np.arange(len(order)))
    settled = int(moved[0]) if len(moved) else len(order)
    rest = pl.Series(order[settled:] - settled, dtype=pl.UInt32)
    whole: list[pl.Series | pl.Expr] = []
    # A column at a time, since sorting the frame would hold two more copies of it.
    for name, dtype in frames[0].schema.items():
        if all(frame[name].null_count() == len(frame) for frame in frames):
            whole.append(pl.lit(None, dtype).alias(name))
        else:
            column = pl.concat([frame[name] for frame in frames], rechunk=not len(moved))
            if len(moved):
                column = pl.concat([column[:settled], column[settled:].rechunk().gather(rest)], rechunk=True)
            whole.append(column)
    return times.to_frame().with_columns(whole)

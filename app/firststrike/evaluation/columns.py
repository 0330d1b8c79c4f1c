"""A study's events as columns, one frame for each event type."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from firststrike.evaluation.tree_columns import tree_columns

_CODED = ("participant", "session", "condition", "situation", "parser_version", "accepted")
OUTCOME = pl.Enum(["accept", "reject", "give_up"])
_STORED = pl.Schema(
    {
        **dict.fromkeys(("type", "id", "time", "interaction", "negotiation", "text", "outcome"), pl.String()),
        **dict.fromkeys(_CODED, pl.String()),
        **dict.fromkeys(("accepted_rank", "speed_rating", "repertoire_size"), pl.Int32()),
        "seq": pl.Int64(),
        "latency_ms": pl.Float64(),
        "parse_ms": pl.Float64(),
        "candidates": pl.List(pl.Struct({"id": pl.String, "score": pl.Float64})),
        "oracle": pl.List(pl.String),
    }
)
_FEEDBACK = ("seq", "time", "interaction", "outcome", "accepted", "accepted_rank", "speed_rating")
_RATINGS = ("seq", "id", "time", "participant", "session", "condition", "speed_rating")


@dataclass(frozen=True)
class Columns:
    interactions: pl.DataFrame
    feedback: pl.DataFrame
    ratings: pl.DataFrame

    @property
    def frames(self) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        return self.interactions, self.feedback, self.ratings


def new_coding() -> pl.Categorical:
    """Names and representation ids are held as integers. Each study has its own, freed with it."""
    return pl.Categorical(pl.Categories.random())


def decode(pieces: Sequence[str]) -> pl.DataFrame:
    """A row for each stored event in pieces of JSON Lines that give `seq` too. Names are still text."""
    lines = pl.Series(pieces, dtype=pl.String).str.split("\n").explode(empty_as_null=False)
    # Metadata is stored last, and may hold JSON that Polars can't read, such as a huge integer.
    lines = lines.str.replace(',"metadata":.*', "}")
    # On lists of objects this is four times as fast as `read_ndjson`.
    raw = lines.str.json_decode(pl.Struct(_STORED)).struct.unnest()
    candidates = pl.col("candidates")
    events = raw.with_columns(
        pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC"),
        pl.col("oracle").list.unique(maintain_order=True),
        candidates.list.eval(pl.element().struct.field("id")),
        top_score=candidates.list.first().struct.field("score"),
    ).with_columns(offered=candidates.list.n_unique().cast(pl.Int16))
    return events.hstack(tree_columns(lines)).sort("seq")


def coded(decoded: pl.DataFrame, coding: pl.Categorical) -> Columns:
    events = decoded.with_columns(
        pl.col(_CODED).cast(coding),
        pl.col("outcome").cast(OUTCOME),
        pl.selectors.list().cast(pl.List(coding)),
    )
    kind = pl.col("type")
    return Columns(
        _lean(events.drop("type", "interaction")).filter(events["type"] == "interaction"),
        events.filter(kind == "feedback").select(*_FEEDBACK, target=pl.lit(None, pl.Int64)),
        events.filter(kind == "rating").select(_RATINGS),
    )


def _lean(frame: pl.DataFrame) -> pl.DataFrame:
    """A field that is never logged becomes one constant, which takes no room and no time to filter."""
    unused = (column for column in frame if column.null_count() == len(frame))
    return frame.with_columns(pl.lit(None, column.dtype).alias(column.name) for column in unused)


def joined(parts: Sequence[Columns]) -> Columns:
    """`parts` are in order of arrival. The interactions come out in order of time, then arrival."""
    interactions, feedback, ratings = zip(*(part.frames for part in parts), strict=True)
    ordered = _in_time_order(interactions)
    linked = _linked(pl.concat(feedback, rechunk=True), ordered)
    return Columns(ordered, linked, pl.concat(ratings, rechunk=True))


def _linked(feedback: pl.DataFrame, interactions: pl.DataFrame) -> pl.DataFrame:
    """`target` is the seq of the feedback's interaction. Matching ids is slow, so each is matched only once."""
    waiting = feedback.select("interaction").with_row_index("row").filter(feedback["target"].is_null())
    if waiting.is_empty():
        return feedback
    found = waiting.join(interactions.select("seq", interaction="id"), on="interaction").sort("row")
    return feedback.with_columns(feedback["target"].scatter(found["row"], found["seq"]))


def _in_time_order(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    times = pl.concat([frame["time"] for frame in frames], rechunk=True)
    order = np.argsort(times.to_physical().to_numpy(), kind="stable")
    # Late events move only the rows after them, which are usually few.
    moved = np.flatnonzero(order != np.arange(len(order)))
    settled = int(moved[0]) if len(moved) else len(order)
    rest = pl.Series(order[settled:] - settled, dtype=pl.UInt32)
    whole: list[pl.Series | pl.Expr] = []
    # A column at a time, since sorting the frame would hold two more copies of it.
    for name, kind in frames[0].schema.items():
        if all(frame[name].null_count() == len(frame) for frame in frames):
            whole.append(pl.lit(None, kind).alias(name))
        else:
            column = pl.concat([frame[name] for frame in frames], rechunk=False)
            whole.append(pl.concat([column[:settled], column[settled:].rechunk().gather(rest)], rechunk=True))
    return times.to_frame().with_columns(whole)

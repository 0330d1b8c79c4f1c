"""A study's events as columns, one frame for each event type, in order of arrival."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from firststrike.evaluation.tree_columns import tree_columns

_CODED = ("participant", "session", "condition", "situation", "parser_version", "accepted")
OUTCOME = pl.Enum(["accept", "reject", "give_up"])
_STORED = pl.Schema(
    {
        **dict.fromkeys(("type", "id", "time", "interaction", "negotiation", "text", "outcome"), pl.String()),
        **dict.fromkeys(_CODED, pl.String()),
        **dict.fromkeys(("accepted_rank", "speed_rating", "repertoire_size"), pl.Int32()),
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


def _without_metadata(body: str) -> str:
    """Metadata is stored last, and may hold JSON that Polars can't read, such as a huge integer."""
    head, found, _ = body.partition(',"metadata":')
    return head + "}" if found else body


def decode(seqs: Sequence[int], bodies: Sequence[str], coding: pl.Categorical) -> Columns:
    lines = "\n".join(map(_without_metadata, bodies)).encode()
    raw = pl.read_ndjson(lines, schema=_STORED) if bodies else _STORED.to_frame()
    candidates = pl.col("candidates")
    events = raw.with_columns(
        pl.Series("seq", seqs, pl.Int64),
        pl.col(_CODED).cast(coding),
        pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%S%.fZ", time_unit="us", time_zone="UTC"),
        pl.col("outcome").cast(OUTCOME),
        pl.col("oracle").list.unique(maintain_order=True).cast(pl.List(coding)),
        candidates.list.eval(pl.element().struct.field("id")).cast(pl.List(coding)),
        top_score=candidates.list.first().struct.field("score"),
    ).with_columns(offered=candidates.list.n_unique().cast(pl.Int16))
    events = events.hstack(tree_columns(lines, len(events), coding))
    kind = pl.col("type")
    return Columns(
        events.filter(kind == "interaction").drop("type", "interaction"),
        events.filter(kind == "feedback").select(_FEEDBACK),
        events.filter(kind == "rating").select(_RATINGS),
    )


def joined(parts: Sequence[Columns]) -> Columns:
    return Columns(
        *(pl.concat(frames, rechunk=True) for frames in zip(*(p.frames for p in parts), strict=True))
    )

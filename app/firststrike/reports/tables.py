"""A study as tidy tables, streamed in chunks. Each table's columns are described once, for the codebook."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col

from firststrike.evaluation.estimate import Row
from firststrike.reports.view import ROWS_PER_CHUNK, View


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    source: pl.Expr | None = None

    @property
    def expression(self) -> pl.Expr:
        return col(self.name) if self.source is None else self.source.alias(self.name)


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    columns: tuple[Column, ...]
    rows: Callable[[View], Iterator[pl.DataFrame]]

    def frames(self, view: View) -> Iterator[pl.DataFrame]:
        for chunk in self.rows(view):
            yield chunk.with_columns(oracle_used=pl.lit(view.oracle), top_n=view.top_n).select(
                column.expression for column in self.columns
            )


def _chunks(view: View, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """At least one chunk, so that an empty table still has its header."""
    for start in range(0, max(len(frame), 1), ROWS_PER_CHUNK):
        chunk = frame.slice(start, ROWS_PER_CHUNK)
        yield chunk.with_columns(view.selection.local_time, day=view.selection.local_time.dt.date())


def compact_json(value: Any) -> str | None:
    return None if value is None else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _json_lists(lists: pl.Series) -> pl.Series:
    encoded = pl.struct(list=lists.cast(pl.List(pl.String))).struct.json_encode()
    return pl.select(pl.when(lists.is_not_null()).then(encoded.str.slice(8).str.head(-1))).to_series()


def _interactions(view: View) -> Iterator[pl.DataFrame]:
    ids = view.log.interactions["id"]
    for chunk in _chunks(view, view.selection.interactions):
        events = view.events(chunk["seq"].to_list())
        chunk = chunk.filter(col("seq").is_in(list(events)))
        stored = list(events.values())
        yield chunk.with_columns(
            candidates=pl.Series(
                [compact_json(event.get("candidates")) for event in stored], dtype=pl.String
            ),
            metadata=pl.Series([compact_json(event.get("metadata")) for event in stored], dtype=pl.String),
            oracle_tree=pl.Series([event.get("oracle_tree") for event in stored], dtype=pl.String),
            oracle=_json_lists(chunk["oracle"]),
            right=_json_lists(chunk["right"]),
            first_attempt=ids.gather(chunk["piece"]),
        )


def _negotiations(view: View) -> Iterator[pl.DataFrame]:
    everything = view.log.interactions
    lasts = everything.select(
        "piece", "attempt", "attempts", last_text="text", last_time="time", final_rank="accepted_rank"
    ).filter(col("attempt") == col("attempts"))
    lasts = lasts.drop("attempt", "attempts").sort("piece")
    for chunk in _chunks(view, view.selection.interactions.filter("opens")):
        yield chunk.hstack(lasts.drop("piece")[lasts["piece"].search_sorted(chunk["piece"])])


_WHO = (
    Column("participant", "Who typed it."),
    Column("session", "The participant's sitting."),
    Column("condition", "The experimental condition."),
    Column("situation", "Where in the app it was typed."),
    Column("parser_version", "The parser's version."),
    Column("repertoire_size", "How many representations the parser was choosing among."),
    Column("time", "When, in ISO 8601 with the offset of the study's time zone."),
    Column("day", "The date in the study's time zone."),
)
_ORACLE_USED = Column("oracle_used", "The oracle behind the accuracy figures: labels or accepted.")
_TOP_N = Column("top_n", "The n of the top-n measures.")
_COUNTED = col("result").is_not_null()

INTERACTIONS = Table(
    "interactions",
    "A row for each interaction, after feedback, in order of time.",
    (
        Column("id", "The interaction's id."),
        *_WHO,
        Column("negotiation", "The negotiation id that the app sent, if any."),
        Column("text", "What was entered."),
        Column("candidates", "A JSON list, best first. [] is no candidates; empty is not logged."),
        Column(
            "outcome",
            "accept, reject or give_up; empty if none was logged.",
            pl.when(~col("silent")).then("outcome"),
        ),
        Column(
            "accepted",
            "The id accepted, if logged or implied by a rank.",
            pl.when(~col("silent")).then("accepted"),
        ),
        Column("accepted_rank", "Its rank from 1, if known.", pl.when(~col("silent")).then("accepted_rank")),
        Column("latency_ms", "The wall time that the participant waited."),
        Column("parse_ms", "The parser's own part of it."),
        Column("speed_rating", "From 1 (slowest) to the top of the study's scale."),
        Column("oracle", "The labeled right ids as a JSON list. [] is out of scope; empty is unlabeled."),
        Column("oracle_tree", "The gold tree."),
        Column("metadata", "A JSON object."),
        Column(
            "first_attempt", "The id of its row in negotiations.csv.", pl.when(_COUNTED).then("first_attempt")
        ),
        Column("attempt", "Its number in its negotiation, from 1.", pl.when(_COUNTED).then("attempt")),
        Column("negotiation_result", "accepted, gave_up or unfinished.", col("result")),
        _ORACLE_USED,
        Column("right_ids", "The right ids under that oracle, as a JSON list.", col("right")),
        Column("first_right_rank", "The rank of the first right candidate.", col("first_right")),
    ),
    _interactions,
)

NEGOTIATIONS = Table(
    "negotiations",
    "A row for each negotiation. Its names and time are those of its first attempt.",
    (
        Column("id", "The id of the first attempt."),
        *_WHO,
        Column("negotiation", "The negotiation id that the app sent, if any."),
        Column("ordinal", "Its number among the participant's negotiations in this condition."),
        Column("result", "accepted, gave_up or unfinished."),
        Column("attempts", "How many attempts it took."),
        Column(
            "first_strike",
            "1 if it was accepted on the first attempt, else 0.",
            col("outcome").eq_missing("accept").cast(pl.Int8),
        ),
        Column("accepted", "The id finally accepted, if known.", col("intended")),
        Column("accepted_rank", "Its rank in the last attempt, if known.", col("final_rank")),
        Column(
            "duration_s",
            "Seconds from the first attempt to the last.",
            (col("last_time").dt.epoch("us") - col("time").dt.epoch("us")) / 1e6,
        ),
        Column("first_text", "What was entered first.", col("text")),
        Column("last_text", "What was entered last."),
        _ORACLE_USED,
    ),
    _negotiations,
)

TABLES = {table.name: table for table in (INTERACTIONS, NEGOTIATIONS)}


def rows_frame(rows: Sequence[Row], by: Sequence[str]) -> pl.DataFrame:
    """Report rows with each group spread over columns."""
    groups = {
        name: pl.Series([row.group[name] for row in rows], dtype=None if rows else pl.String) for name in by
    }
    figures = {
        name: pl.Series([getattr(row, name) for row in rows], dtype=pl.Float64)
        for name in ("value", "numerator", "denominator", "low", "high")
    }
    return pl.DataFrame(
        {
            **groups,
            "metric": pl.Series([row.metric for row in rows], dtype=pl.String),
            **figures,
            "clusters": pl.Series([row.clusters for row in rows], dtype=pl.Int64),
            "notes": pl.Series([" ".join(row.notes) or None for row in rows], dtype=pl.String),
        }
    )


def report_frame(view: View, by: Sequence[str]) -> pl.DataFrame:
    by = list(dict.fromkeys(by))
    frame = rows_frame(view.rows(by), by)
    return frame.with_columns(oracle_used=pl.lit(view.oracle), top_n=view.top_n)


def event_lines(view: View) -> Iterator[bytes]:
    """JSON Lines in order of arrival. With filters: the selected interactions, their feedback, and ratings."""
    interactions, feedback = view.selection.interactions, view.log.feedback
    if view.filters:
        feedback = feedback.join(interactions.select(interaction="id"), on="interaction", how="semi")
    seqs = pl.concat([interactions["seq"], feedback["seq"], view.selection.ratings["seq"]]).sort()
    for part in seqs.to_frame().iter_slices(ROWS_PER_CHUNK):
        for bodies in view.bodies(part["seq"].to_list()):
            yield "".join(f"{body}\n" for body in bodies.values()).encode()

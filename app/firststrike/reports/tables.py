"""A study as tidy tables."""

from collections.abc import Iterator
from itertools import groupby

import polars as pl
from polars import col

from firststrike.evaluation import measures
from firststrike.evaluation.diagnosis import REPHRASED
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.labels import Label
from firststrike.evaluation.measures import MEASURES
from firststrike.evaluation.selection import Filters, Selection
from firststrike.reports.anonymity import without_texts
from firststrike.reports.table import Column, Table, chunks, compact_json, json_lists
from firststrike.reports.view import View

_PARTICIPANTS_AT_ONCE = 1000


def _interactions(view: View) -> Iterator[pl.DataFrame]:
    ids = view.log.interactions["id"]
    for chunk in chunks(view, view.selection.interactions):
        events = view.events(chunk["seq"].to_list())
        chunk = chunk.filter(col("seq").is_in(list(events)))
        stored = [without_texts(event) if view.query.anonymous else event for event in events.values()]
        yield chunk.with_columns(
            candidates=pl.Series(
                [compact_json(event.get("candidates")) for event in stored], dtype=pl.String
            ),
            metadata=pl.Series([compact_json(event.get("metadata")) for event in stored], dtype=pl.String),
            oracle_tree=pl.Series([event.get("oracle_tree") for event in stored], dtype=pl.String),
            # Labels in this column would switch a re-imported study to the labels oracle.
            oracle=json_lists(chunk["oracle" if view.oracle == "labels" else "own_oracle"]),
            right=json_lists(chunk["right"]),
            first_attempt=ids.gather(chunk["piece"]),
        )


def with_endings(view: View, openings: pl.DataFrame) -> pl.DataFrame:
    """First attempts, each with the text, time and rank of its negotiation's last."""
    last = view.log.interactions[view.loaded.last_rows.gather(openings["piece"])]
    return openings.hstack(last.select(last_text="text", last_time="time", final_rank="accepted_rank"))


def _negotiations(view: View, which: pl.Expr = measures.NEGOTIATIONS.rows) -> Iterator[pl.DataFrame]:
    return (with_endings(view, chunk.filter(which)) for chunk in chunks(view, view.selection.interactions))


def _labels(view: View) -> Iterator[pl.DataFrame]:
    given = view.through(view.query.model_copy(update={"anonymous": False})).labels()
    rows = [
        label | {"oracle": compact_json(label["oracle"]) if label["status"] == "labeled" else None}
        for label in given
    ]
    yield pl.DataFrame(rows, dict.fromkeys(Label._fields, pl.String))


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
_PROVENANCE = (
    Column("oracle_used", "The oracle behind the accuracy figures: labels or accepted."),
    Column("exclusions_applied", "How many exclusions were in force; what they match is left out."),
)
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
        Column(
            "misfit_rank", "A rank that feedback gave but that fits no candidate, so the rank is unknown."
        ),
        Column("latency_ms", "The wall time that the participant waited."),
        Column("parse_ms", "The parser's own part of it."),
        Column("speed_rating", "From 1 (slowest) to the top of the study's scale."),
        Column(
            "oracle",
            "The event's oracle as a JSON list, with labels applied if they are the oracle used. [] is out of scope.",
        ),
        Column("oracle_tree", "The gold tree."),
        Column("metadata", "A JSON object."),
        Column(
            "first_attempt", "The id of its row in negotiations.csv.", pl.when(_COUNTED).then("first_attempt")
        ),
        Column("attempt", "Its number in its negotiation, from 1.", pl.when(_COUNTED).then("attempt")),
        Column("negotiation_result", "accepted, gave_up or unfinished.", col("result")),
        *_PROVENANCE,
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
        *_PROVENANCE,
    ),
    _negotiations,
)


def _candidates(view: View) -> Iterator[pl.DataFrame]:
    kind = pl.List(pl.Struct({"id": pl.String, "label": pl.String, "score": pl.Float64}))
    for chunk in chunks(view, view.selection.interactions.filter(col("offered").is_not_null())):
        events = view.events(chunk["seq"].to_list())
        lists = [
            [{name: found.get(name) for name in ("id", "label", "score")} for found in event["candidates"]]
            for event in events.values()
        ]
        rows = chunk.filter(col("seq").is_in(list(events))).with_columns(offer=pl.Series(lists, dtype=kind))
        yield (
            rows.select(
                "id",
                "participant",
                "condition",
                "situation",
                "accepted_rank",
                "offer",
                right=col("right").cast(pl.List(pl.String)),
            )
            .explode("offer", empty_as_null=True)
            .with_columns(
                rank=pl.when(col("offer").is_not_null()).then(pl.int_range(1, pl.len() + 1).over("id"))
            )
            .with_columns(
                col("offer").struct.field("label", "score"), candidate=col("offer").struct.field("id")
            )
        )


def _participants(view: View) -> Iterator[pl.DataFrame]:
    selection = view.selection
    names = (
        pl.concat([selection.interactions["participant"], selection.ratings["participant"]])
        .unique()
        .sort()
        .to_list()
    )
    schema = pl.Schema(
        {
            "participant": pl.String(),
            "condition": pl.String(),
            "interactions": pl.Int64(),
            "negotiations": pl.Int64(),
        }
        | {measure.key: pl.Float64() for measure in MEASURES}
    )
    for start in range(0, max(len(names), 1), _PARTICIPANTS_AT_ONCE):
        some = Filters({"participant": names[start : start + _PARTICIPANTS_AT_ONCE]})
        part = Selection(
            some.apply(selection.interactions), some.apply(selection.ratings), selection.settings
        )
        counted = part.interactions.group_by("participant", "condition").agg(pl.len(), col("opens").sum())
        counts = {row[:2]: row[2:] for row in counted.iter_rows()}
        found = groupby(estimate(part, ["participant", "condition"]), lambda row: tuple(row.group.values()))
        rows = [(*who, *counts.get(who, (0, 0)), *(row.value for row in own)) for who, own in found]
        yield pl.DataFrame(rows, schema, orient="row")


CANDIDATES = Table(
    "candidates",
    "A row for each candidate offered. An interaction that got none has one row with no rank.",
    (
        Column("interaction", "The interaction's id.", col("id")),
        *(column for column in _WHO if column.name in ("participant", "condition", "situation")),
        Column("rank", "Its place in the list, from 1."),
        Column("candidate", "The representation's id."),
        Column("label", "What the participant was shown."),
        Column("score", "The parser's score."),
        Column(
            "accepted",
            "1 if it was accepted, else 0.",
            (col("rank") == col("accepted_rank").fill_null(0)).cast(pl.Int8),
        ),
        Column(
            "right",
            "1 if the oracle holds it, 0 if not; empty without an oracle.",
            col("right").list.contains(col("candidate")).cast(pl.Int8),
        ),
        *_PROVENANCE,
    ),
    _candidates,
)

PARTICIPANTS = Table(
    "participants",
    "A row for each participant in each condition, with their own value of every measure.",
    (
        *(column for column in _WHO if column.name in ("participant", "condition")),
        Column("interactions", "How many texts they entered."),
        Column("negotiations", "How many negotiations they began."),
        *(Column(measure.key, f"{measure.definition} Unit: {measure.unit}.") for measure in MEASURES),
        *_PROVENANCE,
        _TOP_N,
    ),
    _participants,
)

RATINGS = Table(
    "ratings",
    "A row for each overall speed rating.",
    (
        Column("type", "Always rating, so that the file can be imported.", pl.lit("rating")),
        Column("id", "The event's id."),
        *(column for column in _WHO if column.name in ("participant", "session", "condition", "time")),
        Column("speed_rating", "From 1 (slowest) to the top of the study's scale."),
        Column(
            "counts",
            "1 for the latest in its participant, session and condition.",
            col("latest").cast(pl.Int8),
        ),
        *_PROVENANCE,
    ),
    lambda view: chunks(view, view.selection.ratings),
)

REPHRASINGS = Table(
    "rephrasings",
    "Training data: a row for each negotiation that was accepted only after rephrasing.",
    tuple(
        column
        for column in NEGOTIATIONS.columns
        if column.name
        in (
            "id",
            "condition",
            "situation",
            "attempts",
            "accepted",
            "first_text",
            "last_text",
            "oracle_used",
            "exclusions_applied",
        )
    ),
    lambda view: _negotiations(view, REPHRASED),
)

LABELS = Table(
    "labels",
    "A row for each label ever given, in order of arrival.",
    (
        Column("interaction", "The interaction's id."),
        Column("labeler", "Who gave it."),
        Column("oracle", "The right ids, as a JSON list."),
        Column("status", "labeled, cannot_judge or withdrawn."),
        Column("role", "labeler or adjudicator."),
        Column("time", "When, in UTC."),
        *_PROVENANCE,
    ),
    _labels,
)

TABLES = (INTERACTIONS, NEGOTIATIONS, CANDIDATES, PARTICIPANTS, RATINGS, REPHRASINGS, LABELS)

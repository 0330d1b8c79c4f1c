"""The tidy tables about interactions, and the list of all tables."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from functools import partial
from itertools import starmap

import polars as pl
from polars import col
from pydantic_core import to_json

from firststrike.evaluation import bases, measures
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.diagnosis import REPHRASED, with_endings
from firststrike.evaluation.filtering import dimension_values
from firststrike.evaluation.labeling import labels
from firststrike.evaluation.log import stored_json
from firststrike.evaluation.log.slot_columns import changed_frames, slots_at
from firststrike.events.annotations import Label
from firststrike.events.fields import DIMENSIONS
from firststrike.events.slots import slots_of
from firststrike.reports.exports.people import ANSWERS, PARTICIPANTS, RATINGS
from firststrike.reports.exports.stored_chunks import chunks_with_json
from firststrike.reports.exports.table import (
    PROVENANCE,
    TIME,
    Column,
    Table,
    as_json,
    chunks,
    field_column,
    json_lists,
)

_IN_UTC = "%Y-%m-%dT%H:%M:%S%.6f+00:00"
_OFFERED = pl.List(pl.Struct({"id": pl.String, "label": pl.String, "score": pl.Float64}))
_NAMES = ("participant", "session", "condition", "situation", "parser_version", "repertoire_size")
_WHO = (
    *map(field_column, _NAMES),
    TIME,
    field_column("day", dimension_values("day")),
    field_column("negotiation"),
)


def _with_every_dimension(*columns: Column, but: Iterable[str] = ()) -> tuple[Column, ...]:
    named = {*but, *(column.name for column in columns)}
    return (*columns, *(field_column(name) for name in DIMENSIONS if name not in named))


def _if_logged(name: str) -> Column:
    """An outcome that only a setting implies is not exported as if it had been logged."""
    return field_column(name, pl.when(~col("lacks_outcome")).then(name))


def _if_negotiated(name: str) -> pl.Expr:
    return pl.when(col("negotiation_result").is_not_null()).then(name)


def _as_objects(chunk: pl.DataFrame, frames: pl.Expr) -> pl.Series:
    """Each frame as the JSON of slots."""
    texts = chunk.select(frames.cast(pl.String)).to_series()
    return changed_frames(texts, lambda frame: to_json(slots_of(frame)).decode())


def _oracle_slots(chunk: pl.DataFrame, logged: pl.Series, *, by_labels: bool) -> pl.Expr:
    """As they were logged, unless labels have changed them."""
    is_changed = col("oracle_slots").ne_missing(col("logged_slots")) & by_labels
    return (
        pl.when(is_changed)
        .then(_as_objects(chunk, pl.when(is_changed).then("oracle_slots")))
        .otherwise(logged)
    )


def _interactions(analysis: Analysis) -> Iterator[pl.DataFrame]:
    rows, log = analysis.sample.interactions, analysis.log
    rows = rows.with_columns(first_attempt=log.interactions["id"].gather(rows["first_row"]))
    return starmap(
        partial(_with_stored, by_labels=analysis.oracle == "labels"), chunks_with_json(log.archive, rows)
    )


def _with_stored(chunk: pl.DataFrame, stored: pl.DataFrame, *, by_labels: bool) -> pl.DataFrame:
    slots_were_changed = col("accepted_slots").ne_missing(slots_at(col("accepted_rank")))
    return chunk.with_columns(
        stored["candidates"],
        stored["metadata"],
        stored["oracle_tree"].str.json_decode(pl.String),
        oracle_slots=_oracle_slots(chunk, stored["oracle_slots"], by_labels=by_labels),
        accepted_slots=_as_objects(chunk, pl.when(slots_were_changed).then("accepted_slots")),
        # Labels in this column would switch a re-imported study to the labels oracle.
        oracle=json_lists(chunk["oracle" if by_labels else "logged_oracle"]),
        right_ids=json_lists(chunk["right_ids"]),
    )


INTERACTIONS = Table(
    name="interactions",
    meaning="A row for each interaction, after feedback, in order of time.",
    columns=_with_every_dimension(
        Column("id", "The interaction's id."),
        *_WHO,
        field_column("text"),
        field_column("candidates"),
        *map(_if_logged, ("outcome", "accepted", "accepted_rank")),
        Column(
            "misfit_rank", "A rank that feedback gave but that fits no candidate, so the rank is unknown."
        ),
        *map(field_column, ("latency_ms", "parse_ms", "speed_rating")),
        Column(
            "oracle",
            "The event's oracle as a JSON list, with labels applied if they are the oracle used. [] is out of scope.",
        ),
        field_column("oracle_tree"),
        field_column("metadata"),
        Column("first_attempt", "The id of its row in negotiations.csv.", _if_negotiated("first_attempt")),
        Column("attempt", "Its number in its negotiation, from 1.", _if_negotiated("attempt")),
        Column("negotiation_result", "accepted, gave_up or unfinished."),
        *PROVENANCE,
        Column("right_ids", "The right ids under that oracle, as a JSON list."),
        Column("first_right_rank", "The rank of the first right candidate."),
        Column("oracle_slots", "The right slots as a JSON object, with labels applied likewise. {} is none."),
        field_column("accepted_slots"),
        Column(
            "started",
            "When the participant was given the goal, in UTC.",
            col("started").dt.to_string(_IN_UTC),
        ),
    ),
    rows=_interactions,
)


def _negotiations(analysis: Analysis, which: pl.Expr = bases.NEGOTIATIONS.rows) -> Iterator[pl.DataFrame]:
    for chunk in chunks(analysis.sample.interactions):
        yield with_endings(analysis.log, chunk.filter(which))


NEGOTIATIONS = Table(
    name="negotiations",
    meaning="A row for each negotiation. Its names and time are those of its first attempt.",
    columns=_with_every_dimension(
        Column("id", "The id of the first attempt."),
        *_WHO,
        Column("ordinal", "Its number among the participant's negotiations in this condition.", col("trial")),
        Column("result", "accepted, gave_up or unfinished.", col("negotiation_result")),
        Column("attempts", "How many attempts it took."),
        Column(
            "first_strike",
            "1 if it was accepted on the first attempt, else 0.",
            measures.ratio("first_strike").numerator.cast(pl.Int8),
        ),
        Column("accepted", "The id finally accepted, if known.", col("finally_accepted")),
        Column("accepted_rank", "Its rank in the last attempt, if known.", col("final_rank")),
        Column(
            "duration_s",
            "Seconds from the first attempt to the last.",
            (col("last_time").dt.epoch("us") - col("time").dt.epoch("us")) / 1e6,
        ),
        Column("first_text", "What was entered first.", col("text")),
        Column("last_text", "What was entered last."),
        *PROVENANCE,
        Column(
            "task_success",
            "1 if it ended by accepting a right answer, else 0; empty if that can't be told.",
            pl.when(bases.TASKS.rows).then(measures.ratio("task_success").numerator.cast(pl.Int8)),
        ),
        Column(
            "time_on_task_ms",
            "From being given the goal to the accept.",
            pl.when(bases.TIMED_TASKS.rows).then("time_on_task"),
        ),
        but=["attempt"],
    ),
    rows=_negotiations,
)


def _of_negotiations(*names: str) -> list[Column]:
    return [column for column in NEGOTIATIONS.columns if column.name in names]


REPHRASINGS = Table(
    name="rephrasings",
    meaning="Training data: a row for each negotiation that was accepted only after rephrasing.",
    columns=(
        *_of_negotiations("id", "condition", "situation", "attempts", "accepted", "first_text", "last_text"),
        *PROVENANCE,
    ),
    rows=lambda analysis: _negotiations(analysis, REPHRASED),
)


def _candidates(analysis: Analysis) -> Iterator[pl.DataFrame]:
    rows = analysis.sample.interactions
    needed = rows.select(
        *("seq", "stored_bytes", "id", "participant", "condition", "situation", "accepted_rank", "right_ids")
    )
    logged = needed.filter(rows.select(bases.LOGGED.rows).to_series())
    return starmap(_each_candidate, chunks_with_json(analysis.log.archive, logged))


def _each_candidate(chunk: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    right = chunk.select("right_ids").with_row_index("row").explode("right_ids", empty_as_null=False)
    right = right.select("row", candidate=col("right_ids").cast(pl.String), right=pl.lit(1, pl.Int8))
    offers = _offers(stored["candidates"])
    marked = offers.join(right.unique(), on=["row", "candidate"], how="left", maintain_order="left")
    interactions = chunk.with_columns(has_oracle=col("right_ids").is_not_null()).drop("right_ids")
    return marked.hstack(interactions[marked["row"]])


def _offers(lists: pl.Series) -> pl.DataFrame:
    """A row for each candidate in these lists of JSON, and one for an empty list. `row` is the list's place."""
    texts = col(lists.name)
    # Slots may hold JSON that Polars can't read.
    offered = stored_json.without(texts, "slots").str.json_decode(_OFFERED)
    rows = (
        lists.to_frame()
        .select(offer=offered)
        .with_row_index("row")
        .with_columns(rank=pl.int_ranges(1, col("offer").list.len() + 1))
        .explode("offer", "rank", empty_as_null=True)
        .unnest("offer")
        .rename({"id": "candidate"})
    )
    if not lists.str.contains(',"slots":', literal=True).any():
        return rows.with_columns(slots=pl.lit(None, pl.String))
    each = lists.to_frame().select(stored_json.objects_in(texts)).to_series().explode(empty_as_null=True)
    return rows.hstack(stored_json.members(each, ["slots"]))


CANDIDATES = Table(
    name="candidates",
    meaning="A row for each candidate offered. An interaction that got none has one row with no rank.",
    columns=(
        field_column("interaction", col("id")),
        *map(field_column, ("participant", "condition", "situation")),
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
            pl.when("has_oracle").then(col("right").fill_null(0)),
        ),
        *PROVENANCE,
        Column("slots", "Its slots, as a JSON object."),
    ),
    rows=_candidates,
)


def _labels(analysis: Analysis) -> Iterator[pl.DataFrame]:
    rows = [
        asdict(label)
        | {
            "oracle": as_json(label.oracle) if label.status == "labeled" else None,
            "oracle_slots": as_json(label.oracle_slots),
        }
        for label in labels(analysis)
    ]
    yield pl.DataFrame(rows, {field.name: pl.String for field in fields(Label)})


LABELS = Table(
    name="labels",
    meaning="A row for each label ever given, in order of arrival.",
    columns=(
        field_column("interaction"),
        Column("labeler", "Who gave it."),
        Column("oracle", "The right ids, as a JSON list."),
        Column("status", "labeled, cannot_judge or withdrawn."),
        Column("role", "labeler or adjudicator."),
        Column("time", "When, in UTC."),
        *PROVENANCE,
        field_column("oracle_slots"),
    ),
    rows=_labels,
)

TABLES = (INTERACTIONS, NEGOTIATIONS, CANDIDATES, PARTICIPANTS, RATINGS, ANSWERS, REPHRASINGS, LABELS)

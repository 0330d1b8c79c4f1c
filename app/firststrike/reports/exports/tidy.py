"""The tidy tables about interactions, and the list of all tables."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from functools import partial
from itertools import starmap

import msgspec
import polars as pl
from polars import col
from pydantic_core import to_json

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.improve.diagnosis import REPHRASED, with_endings
from firststrike.analysis.improve.label_queue import drawn
from firststrike.analysis.improve.labeling import labels
from firststrike.analysis.measures import bases, catalog
from firststrike.log.derived.slot_columns import changed_texts, slots_at
from firststrike.log.dimension_values import dimension_values
from firststrike.model.annotations import Label
from firststrike.model.events.fields import DIMENSIONS
from firststrike.model.slots import slots_of
from firststrike.reports.exports.people import ANSWERS, PARTICIPANTS, RATINGS
from firststrike.reports.exports.stored_chunks import with_stored
from firststrike.reports.exports.table import TIME, TidyColumn, TidyTable, chunks, field_column

_IN_UTC = "%Y-%m-%dT%H:%M:%S%.6f+00:00"
_ABSENT = msgspec.Raw()


class _StoredFields(msgspec.Struct, gc=False):
    """The fields of a stored interaction that no column of the log holds whole."""

    candidates: msgspec.Raw = _ABSENT
    oracle_slots: msgspec.Raw = _ABSENT
    oracle_tree: str | None = None
    metadata: msgspec.Raw = _ABSENT


class Offer(msgspec.Struct, gc=False):
    """A stored candidate."""

    id: str | None = None
    label: str | None = None
    score: float | None = None
    slots: msgspec.Raw = _ABSENT


class _StoredOffers(msgspec.Struct, gc=False):
    candidates: list[Offer]


def _texts(parts: list[msgspec.Raw]) -> pl.Series:
    """The JSON of each; null where the event has none."""
    return pl.Series([None if part is _ABSENT else str(part, "utf-8") for part in parts], dtype=pl.String)


def _dimensions(*, but: Iterable[str]) -> list[TidyColumn]:
    return [field_column(name, dimension_values(name)) for name in DIMENSIONS if name not in but]


def _if_logged(name: str) -> TidyColumn:
    """An outcome that only a setting implies is not exported as if it had been logged."""
    return field_column(name, pl.when(~col("lacks_outcome")).then(name))


def _if_negotiated(name: str) -> pl.Expr:
    return pl.when(col("negotiation_result").is_not_null()).then(name)


def _as_objects(chunk: pl.DataFrame, frames: pl.Expr) -> pl.Series:
    """Each frame as the JSON of slots."""
    texts = chunk.select(frames).to_series().cast(pl.String)
    return changed_texts(texts, lambda frame: to_json(slots_of(frame)).decode())


def _as_json(lists: str) -> pl.Expr:
    """Polars writes only structs as JSON, so each list is wrapped in one and then unwrapped as text."""
    wrapped = pl.struct(ids=col(lists).cast(pl.List(pl.String))).struct.json_encode()
    return pl.when(col(lists).is_not_null()).then(wrapped.str.strip_prefix('{"ids":').str.strip_suffix("}"))


def _interactions(analysis: Analysis) -> Iterator[pl.DataFrame]:
    rows, log = analysis.sample.interactions, analysis.log
    rows = rows.with_columns(first_attempt=log.interactions["id"].gather(rows["first_row"]))
    # Imported again, labels in the column oracle would pass for logged answers, and leave a sample nothing to correct.
    by_labels = analysis.oracle != "accepted" and not log.annotations.labels.sampled
    filled_in = partial(_with_stored_fields, by_labels=by_labels)
    return starmap(filled_in, with_stored(log.archive, rows, _StoredFields))


def _with_stored_fields(chunk: pl.DataFrame, stored: list[_StoredFields], *, by_labels: bool) -> pl.DataFrame:
    was_relabeled = col("oracle_slots").ne_missing(col("logged_slots")) & by_labels
    was_changed = col("accepted_slots").ne_missing(slots_at(col("accepted_rank")))
    by_labelers = _as_objects(chunk, pl.when(was_relabeled).then("oracle_slots"))
    as_logged = _texts([event.oracle_slots for event in stored])
    return chunk.with_columns(
        candidates=_texts([event.candidates for event in stored]),
        metadata=_texts([event.metadata for event in stored]),
        oracle_tree=pl.Series([event.oracle_tree for event in stored], dtype=pl.String),
        oracle_slots=pl.when(was_relabeled).then(by_labelers).otherwise(as_logged),
        accepted_slots=_as_objects(chunk, pl.when(was_changed).then("accepted_slots")),
        oracle=_as_json("oracle" if by_labels else "logged_oracle"),
    )


INTERACTIONS = TidyTable(
    name="interactions",
    meaning="A row for each interaction, after feedback, in order of time.",
    columns=(
        TidyColumn("id", "The interaction's id."),
        TIME,
        *_dimensions(but=["attempt"]),
        field_column("negotiation"),
        TidyColumn(
            "started",
            "When the participant was given the goal, in UTC.",
            col("started").dt.to_string(_IN_UTC),
        ),
        *map(field_column, ("text", "candidates")),
        *map(_if_logged, ("outcome", "accepted", "accepted_rank")),
        *map(field_column, ("no_outcome", "accepted_slots")),
        TidyColumn(
            "misfit_rank", "A rank that feedback gave but that fits no candidate, so the rank is unknown."
        ),
        *map(field_column, ("latency_ms", "parse_ms", "parse_error", "speed_rating")),
        TidyColumn(
            "oracle",
            "The event's oracle as a JSON list, with labels applied unless some are a sample. [] is out of scope.",
        ),
        TidyColumn(
            "oracle_slots", "The right slots as a JSON object, with labels applied likewise. {} is none."
        ),
        *map(field_column, ("oracle_tree", "metadata")),
        TidyColumn(
            "first_attempt", "The id of its row in negotiations.csv.", _if_negotiated("first_attempt")
        ),
        TidyColumn("attempt", "Its number in its negotiation, from 1.", _if_negotiated("attempt")),
        TidyColumn("negotiation_result", "accepted, gave_up or unfinished."),
        TidyColumn(
            "right_ids", "The right ids under the oracle used, as a JSON list.", _as_json("right_ids")
        ),
        TidyColumn(
            "judged_by",
            "label, oracle (its own or its task's), or clicks. By clicks, one with no right ids is a miss.",
            pl.when("by_clicks")
            .then(pl.lit("clicks"))
            .when(col("right_ids").is_not_null())
            .then(pl.when("is_labeled").then(pl.lit("label")).otherwise(pl.lit("oracle"))),
        ),
        TidyColumn("first_right_rank", "The rank of the first right candidate."),
    ),
    rows=_interactions,
)


def _negotiations(analysis: Analysis, which: pl.Expr = bases.NEGOTIATIONS.rows) -> Iterator[pl.DataFrame]:
    for chunk in chunks(analysis.sample.interactions):
        yield with_endings(analysis.log, chunk.filter(which))
    if len(skipped := analysis.sample.skipped.filter(which)):
        yield with_endings(analysis.log, skipped)


NEGOTIATIONS = TidyTable(
    name="negotiations",
    meaning="A row for each negotiation. Its names and time are those of its first attempt.",
    columns=(
        TidyColumn("id", "The id of the first attempt; empty for a skipped task, which is a give-up."),
        TIME,
        *_dimensions(but=["attempt"]),
        field_column("negotiation"),
        TidyColumn(
            "ordinal", "Its number among the participant's negotiations in this condition.", col("trial")
        ),
        TidyColumn("result", "accepted, gave_up or unfinished.", col("negotiation_result")),
        TidyColumn("attempts", "How many attempts it took."),
        TidyColumn(
            "first_strike",
            "1 if it was accepted on the first attempt, else 0.",
            catalog.ratio("first_strike").numerator.cast(pl.Int8),
        ),
        TidyColumn("accepted", "The id finally accepted, if known.", col("finally_accepted")),
        TidyColumn("accepted_rank", "Its rank in the last attempt, if known.", col("final_rank")),
        TidyColumn(
            "duration_s",
            "Seconds from the first attempt to the last.",
            (col("last_time").dt.epoch("us") - col("time").dt.epoch("us")) / 1e6,
        ),
        TidyColumn("first_text", "What was entered first.", col("text")),
        TidyColumn("last_text", "What was entered last."),
        TidyColumn(
            "task_success",
            "1 if it ended by accepting a right answer, else 0; empty if that can't be told.",
            pl.when(bases.TASKS.rows).then(catalog.ratio("task_success").numerator.cast(pl.Int8)),
        ),
        TidyColumn(
            "time_on_task_ms",
            "From being given the goal to the accept.",
            pl.when(bases.TIMED_TASKS.rows).then("time_on_task"),
        ),
    ),
    rows=_negotiations,
)


_OF_A_REPHRASING = ("id", "condition", "situation", "attempts", "accepted", "first_text", "last_text")
REPHRASINGS = TidyTable(
    name="rephrasings",
    meaning="Training data: a row for each negotiation that was accepted only after rephrasing.",
    columns=tuple(column for column in NEGOTIATIONS.columns if column.name in _OF_A_REPHRASING),
    rows=lambda analysis: _negotiations(analysis, REPHRASED),
)


def _candidates(analysis: Analysis) -> Iterator[pl.DataFrame]:
    logged = analysis.sample.interactions.filter(bases.LOGGED.rows)
    return starmap(_one_for_each_offer, with_stored(analysis.log.archive, logged, _StoredOffers))


def _one_for_each_offer(chunk: pl.DataFrame, stored: list[_StoredOffers]) -> pl.DataFrame:
    offers = [offer for event in stored for offer in event.candidates or [Offer()]]
    rows = chunk.with_row_index("row")
    right = rows["row", "right_ids"].drop_nulls().explode("right_ids", empty_as_null=False)
    right = right.select("row", candidates="right_ids", is_right=True).unique()
    each = rows.select(
        *("row", "id", "participant", "condition", "situation", "accepted_rank", "candidates"),
        rank=pl.int_ranges(1, col("candidates").list.len() + 1, dtype=pl.Int32),
        has_oracle="judged",
    ).explode("candidates", "rank", empty_as_null=True)
    return each.join(right, on=["row", "candidates"], how="left", maintain_order="left").with_columns(
        label=pl.Series([offer.label for offer in offers], dtype=pl.String),
        score=pl.Series([offer.score for offer in offers], dtype=pl.Float64),
        slots=_texts([offer.slots for offer in offers]),
    )


CANDIDATES = TidyTable(
    name="candidates",
    meaning="A row for each candidate offered. An interaction that got none has one row with no rank.",
    columns=(
        field_column("interaction", col("id")),
        *map(field_column, ("participant", "condition", "situation")),
        TidyColumn("rank", "Its place in the list, from 1."),
        TidyColumn("candidate", "The representation's id.", col("candidates")),
        TidyColumn("label", "What the participant was shown."),
        TidyColumn("score", "The parser's score."),
        TidyColumn("slots", "Its slots, as a JSON object."),
        TidyColumn(
            "accepted",
            "1 if it was accepted, else 0.",
            (col("rank") == col("accepted_rank").fill_null(0)).cast(pl.Int8),
        ),
        TidyColumn(
            "right",
            "1 if the oracle holds it, 0 if not; empty without an oracle.",
            pl.when("has_oracle").then(col("is_right").is_not_null().cast(pl.Int8)),
        ),
    ),
    rows=_candidates,
)


def _labels(analysis: Analysis) -> Iterator[pl.DataFrame]:
    rows = [
        asdict(label)
        | {
            "oracle": to_json(label.oracle).decode() if label.status == "labeled" else None,
            "sampled": str(label.sampled).lower(),
            "oracle_slots": None if label.oracle_slots is None else to_json(label.oracle_slots).decode(),
        }
        for label in labels(analysis)
    ]
    yield pl.DataFrame(rows, {field.name: pl.String for field in fields(Label)})


LABELS = TidyTable(
    name="labels",
    meaning="A row for each label ever given, in order of arrival.",
    columns=(
        field_column("interaction"),
        TidyColumn("labeler", "Who gave it."),
        TidyColumn("oracle", "The right ids, as a JSON list."),
        field_column("oracle_slots"),
        TidyColumn("status", "labeled, cannot_judge or withdrawn."),
        TidyColumn("role", "labeler or adjudicator."),
        TidyColumn("time", "When, in UTC."),
        TidyColumn("sampled", "true if the input was drawn at random from the whole study."),
        TidyColumn("drawn_from", "If so, how many interactions the study had then."),
    ),
    rows=_labels,
)


def to_label(analysis: Analysis, *, size: int, seed: int) -> pl.DataFrame:
    """A sheet of inputs to label, drawn at random from those that no draw has had yet. It hides the parser's order."""
    rows = analysis.sample.interactions.filter(~col("is_sampled"))
    to_fill_in = ["oracle", "oracle_slots"] if analysis.log.has_any("candidate_slots") else ["oracle"]
    return drawn(rows, size=size, seed=seed).select(
        col("id").alias("interaction"),
        "text",
        "situation",
        ids_offered=col("candidates").cast(pl.List(pl.String)).list.unique().list.sort().list.join(" | "),
        **dict.fromkeys(to_fill_in, pl.lit(None, pl.String)),
        sampled=pl.lit("false" if analysis.query.filter_pairs() else "true"),
        drawn_from=len(analysis.log.interactions),
    )


TABLES = (INTERACTIONS, NEGOTIATIONS, CANDIDATES, PARTICIPANTS, RATINGS, ANSWERS, REPHRASINGS, LABELS)

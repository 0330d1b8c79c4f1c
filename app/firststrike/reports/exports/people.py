"""The tidy tables about people: their own figures, their ratings and their answers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import estimate
from firststrike.log.dimension_values import one_of
from firststrike.reports.exports.table import TIME, TOP_N, TidyColumn, TidyTable, chunks, field_column

_PARTICIPANTS_AT_ONCE = 1000
_OF_A_PARTICIPANT = {
    "participant": pl.String(),
    "condition": pl.String(),
    "interactions": pl.Int64(),
    "negotiations": pl.Int64(),
}


def _measure_columns(analysis: Analysis) -> list[TidyColumn]:
    measures = analysis.measures.values()
    return [TidyColumn(measure.key, f"{measure.definition} Unit: {measure.unit}.") for measure in measures]


def _participants(analysis: Analysis) -> Iterator[pl.DataFrame]:
    # A person's own value is the pooled one, and so is that of the events that name nobody.
    sample = analysis.changed(weight="pooled").sample
    names = (
        pl.concat(frame["participant"] for frame in (sample.interactions, sample.ratings, sample.answers))
        .unique()
        .sort()
        .to_list()
    )
    for start in range(0, max(len(names), 1), _PARTICIPANTS_AT_ONCE):
        is_theirs = one_of(col("participant"), names[start : start + _PARTICIPANTS_AT_ONCE])
        part = replace(
            sample.where(is_theirs),
            ratings=sample.ratings.filter(is_theirs),
            answers=sample.answers.filter(is_theirs),
        )
        counted = part.with_skipped.interactions.group_by("participant", "condition").agg(
            col("id").count(), col("opens_negotiation").sum()
        )
        counts = {(participant, condition): pair for participant, condition, *pair in counted.iter_rows()}
        rows = estimate(part, by=["participant", "condition"])
        lines = [
            (*who, *counts.get(who, (0, 0)), *(row.value for row in theirs))
            for who, theirs in groupby(rows, lambda row: (row.group["participant"], row.group["condition"]))
        ]
        schema = _OF_A_PARTICIPANT | dict.fromkeys(sample.measures, pl.Float64())
        yield _with_general_answers(pl.DataFrame(lines, schema, orient="row"), analysis)


def _with_general_answers(rows: pl.DataFrame, analysis: Analysis) -> pl.DataFrame:
    """A score that someone has only with no condition, such as an opening questionnaire's, moves to their other rows."""
    scores = col(key for key, measure in analysis.measures.items() if measure.basis.population == "answers")
    has_condition = col("condition").is_not_null()
    is_general = col("participant").is_not_null() & (scores.filter(has_condition).count() == 0)
    moved = pl.when(is_general & has_condition.any()).then(pl.when(has_condition).then(scores.max()))
    rows = rows.with_columns(moved.otherwise(scores).over("participant"))
    has_figures = pl.any_horizontal(col(analysis.measures).is_not_null(), col("interactions") > 0)
    return rows.filter(has_condition | has_figures | col("participant").is_unique())


PARTICIPANTS = TidyTable(
    name="participants",
    meaning="A row for each participant in each condition, with their own value of every measure.",
    columns=(
        *map(field_column, ("participant", "condition")),
        TidyColumn("interactions", "How many texts they entered."),
        TidyColumn("negotiations", "How many negotiations they began."),
        TOP_N,
    ),
    further_columns=_measure_columns,
    rows=_participants,
)

RATINGS = TidyTable(
    name="ratings",
    meaning="A row for each overall speed rating.",
    columns=(
        TidyColumn("type", "Always rating, so that the file can be imported.", pl.lit("rating")),
        *map(field_column, ("id", "participant", "session", "condition")),
        TIME,
        field_column("speed_rating"),
        TidyColumn(
            "counts",
            "1 for the latest in its participant, session and condition.",
            col("counts").cast(pl.Int8),
        ),
    ),
    rows=lambda analysis: chunks(analysis.sample.ratings),
)


def _answers(analysis: Analysis) -> Iterator[pl.DataFrame]:
    items = analysis.log.items.select("seq", "item", "value", "points", failed="fails_check")
    for chunk in chunks(analysis.sample.answers):
        yield chunk.join(items, on="seq", maintain_order="left_right")


ANSWERS = TidyTable(
    name="answers",
    meaning="A row for each answer to an item of a questionnaire. participants.csv has a column for each score.",
    columns=(
        TidyColumn("response", "The id of the event that it came in.", col("id")),
        *map(field_column, ("participant", "session", "condition")),
        TIME,
        field_column("questionnaire"),
        TidyColumn("item", "The item's key."),
        TidyColumn("answer", "What was answered.", col("value")),
        TidyColumn("points", "What it adds to the score, after any reversal; empty if it is not scored."),
        TidyColumn(
            "failed_check", "1 for a wrong answer to an attention check.", col("failed").cast(pl.Int8)
        ),
        TidyColumn("score", "The whole response's score; empty if an item is missing or off the scale."),
        TidyColumn(
            "counts",
            "1 for the response that counts, of those that one person gave to a questionnaire in a condition.",
            col("counts").cast(pl.Int8),
        ),
    ),
    rows=_answers,
)

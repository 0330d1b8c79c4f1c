"""Questionnaires as columns: each response's score, and each item as a dimension."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from polars import col

from firststrike.lazy import cached_property
from firststrike.log.metadata import HeldMetadata, ReadMetadata
from firststrike.log.schema import new_coding
from firststrike.model.dimensions import ANSWERS, is_answer
from firststrike.model.events.fields import WHO
from firststrike.model.questionnaires import AnswerRules, score_of
from firststrike.model.settings.design import Questionnaire

# An `Answer`, as columns.
_AS_READ = pl.Schema(
    {
        "item": pl.String(),
        "value": pl.String(),
        "points": pl.Float64(),
        "fails_check": pl.Boolean(),
        "is_free_text": pl.Boolean(),
    }
)


def scored(
    events: pl.DataFrame, questionnaires: Sequence[Questionnaire]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The responses, each with its `score` and whether it `fails_check`, and a row for each of their items."""
    if events.is_empty():
        totals = pl.DataFrame(schema={"fails_check": pl.Boolean, "score": pl.Float64})
        return events.drop("answers").hstack(totals), events["seq", "questionnaire"].hstack(
            _AS_READ.to_frame()
        )
    rules = AnswerRules(questionnaires)
    names = events["questionnaire"].unique()
    keys = pl.Series([rules.key_of(name) for name in names], dtype=pl.String)
    responses = events.with_columns(col("questionnaire").replace(names, keys))
    items = _items(responses, rules)
    totals = items.group_by("seq").agg(
        col("fails_check").any(), total=col("points").sum(), answered=col("points").count()
    )
    scores = (
        pl.when(col("questionnaire") == questionnaire.key, col("answered") == len(questionnaire.scored)).then(
            score_of(questionnaire, col("total"))
        )
        for questionnaire in questionnaires
        if questionnaire.scored
    )
    responses = responses.join(totals, on="seq", how="left", maintain_order="left").with_columns(
        col("fails_check").fill_null(False), score=pl.coalesce(*scores, pl.lit(None, pl.Float64))
    )
    return responses.drop("answers", "total", "answered"), items


def _items(responses: pl.DataFrame, rules: AnswerRules) -> pl.DataFrame:
    sent = (
        responses["seq", "questionnaire", "answers"].explode("answers", empty_as_null=False).unnest("answers")
    )
    # Most people give the same few answers, so each is read once.
    distinct = sent.drop("seq").unique()
    read = pl.DataFrame([rules.read(*row) for row in distinct.iter_rows()], _AS_READ, orient="row")
    return (
        sent.join(distinct.hstack(read), on=distinct.columns, maintain_order="left")
        .unique(["seq", "item"], keep="last", maintain_order=True)
        .select("seq", "questionnaire", *_AS_READ)
    )


def by_dimension(items: pl.DataFrame) -> pl.DataFrame:
    """Each answer under its `dimension`. An item that two questionnaires share is also answers.KEY.ITEM."""
    shared = items.filter(col("questionnaire").n_unique().over("item") > 1)
    return pl.concat(
        [
            items.with_columns(dimension=ANSWERS + col("item")),
            shared.with_columns(dimension=ANSWERS + col("questionnaire").cast(pl.String) + "." + col("item")),
        ]
    )


def with_sole_conditions(responses: pl.DataFrame, interactions: pl.DataFrame) -> pl.DataFrame:
    """Between subjects, a response that names no condition is about the one that its participant met."""
    met = (
        interactions.select("participant", met="condition")
        .drop_nulls()
        .unique()
        .unique("participant", keep="none")
    )
    placed = responses.join(met, on="participant", how="left", maintain_order="left")
    return placed.with_columns(col("condition").fill_null(col("met"))).drop("met")


@dataclass(frozen=True, kw_only=True)
class MetadataAndAnswers:
    """The `MetadataSource` of the events up to `last_seq`. It also gives each event its participant's answers."""

    held: HeldMetadata
    read: ReadMetadata
    last_seq: int
    items: pl.DataFrame
    responses: pl.DataFrame
    others: Sequence[pl.DataFrame]
    # Two columns can be compared only if they share it.
    coding: pl.Categorical = field(default_factory=new_coding)

    @cached_property
    def _by_dimension(self) -> pl.DataFrame:
        return by_dimension(self.items)

    @cached_property
    def _counted(self) -> pl.DataFrame:
        """The items of the responses that count, oldest first."""
        latest = self.responses.filter("is_latest").select("seq", *WHO)
        return latest.join(self._by_dimension, on="seq", maintain_order="left_right")

    @cached_property
    def _answered(self) -> list[str]:
        return self._by_dimension["dimension"].unique(maintain_order=True).to_list()

    def names(self) -> Sequence[str]:
        """See `MetadataSource`. The items come last."""
        return [*self.held.names(self.read, self.last_seq), *self._answered]

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """See `MetadataSource`."""
        answers = {name: self._column(name) for name in names if is_answer(name)}
        keys = [name for name in names if name not in answers]
        return self.held.columns(self.read, self.last_seq, keys) | answers

    def _column(self, name: str) -> pl.Series:
        events = pl.concat(frame.select("seq", *WHO) for frame in (*self.others, self.responses))
        given = self._counted.filter(dimension=name).select(*WHO, "value").with_row_index("order")
        # An answer that names no session or condition holds in all of them.
        fits = (col(f"{who}_given").is_null() | (col(f"{who}_given") == col(who)) for who in WHO[1:])
        latest = (
            events.select(WHO)
            .unique()
            .join(given, on="participant", suffix="_given")
            .filter(*fits)
            .group_by(WHO)
            .agg(col("value").get(col("order").arg_max()).cast(self.coding))
        )
        placed = events.join(latest, on=WHO, nulls_equal=True)
        return placed["value"].clear(self.last_seq + 1).scatter(placed["seq"], placed["value"])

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
    """The responses, and a row for each of their items.

    A response has its `score`, a column for each score by its metric, and whether it `fails_check` and `is_whole`.
    """
    scores = {
        score.metric: pl.when(col("questionnaire").first() == form.key).then(score_of(score))
        for form in questionnaires
        for score in form.scores
    }
    if events.is_empty():
        totals = dict.fromkeys(("fails_check", "is_whole"), pl.Boolean) | dict.fromkeys(
            ("score", *scores), pl.Float64
        )
        no_items = events["seq", "questionnaire"].hstack(_AS_READ.to_frame())
        return events.drop("answers").hstack(pl.DataFrame(schema=totals)), no_items
    rules = AnswerRules(questionnaires)
    names = events["questionnaire"].unique()
    keys = pl.Series([rules.key_of(name) for name in names], dtype=pl.String)
    responses = events.with_columns(col("questionnaire").replace(names, keys))
    items = _items(responses, rules)
    is_whole = pl.any_horizontal(False, *map(_is_whole, questionnaires))
    totalled = items.group_by("seq").agg(col("fails_check").any(), is_whole=is_whole, **scores)
    wholes = (col(score.metric) for form in questionnaires for score in form.scores[:1])
    responses = responses.join(totalled, on="seq", how="left", maintain_order="left").with_columns(
        col("fails_check", "is_whole").fill_null(False), score=pl.coalesce(*wholes, pl.lit(None, pl.Float64))
    )
    return responses.drop("answers"), items


def _is_whole(form: Questionnaire) -> pl.Expr:
    """Whether a response is to this questionnaire, and answers all that it must. A text may be left blank."""
    needed = [item.key for item in form.items if item.type != "text" and item.expected is None]
    return (col("questionnaire").first() == form.key) & (col("item").is_in(needed).sum() == len(needed))


def with_first_answers_standing(responses: pl.DataFrame, enrolled: pl.Series) -> pl.DataFrame:
    """Someone who enrolled is asked once, so their first whole response counts, in whatever session another comes."""
    stands = col("is_whole") & col("participant").cast(pl.String).is_in(enrolled.implode())
    asked = ("participant", "condition", "questionnaire")
    is_the_first = stands & (stands.cum_sum().over(asked) == 1)
    return responses.with_columns(
        counts=pl.when(stands.any().over(asked)).then(is_the_first).otherwise("counts")
    )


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
        latest = self.responses.filter("counts").select("seq", *WHO)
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

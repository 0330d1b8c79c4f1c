"""Questionnaires as columns: each response's score, and each item as a dimension."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl
from polars import col
from pydantic_core import from_json, to_json

from firststrike.evaluation.log.metadata import MetadataSource
from firststrike.evaluation.scoring import AnswerRules, score_of
from firststrike.events.dimensions import ANSWERS, as_text, is_answer
from firststrike.lazy import cached_property
from firststrike.settings.design import Questionnaire

_AS_SENT = pl.List(pl.Struct({"sent_item": pl.String, "sent_value": pl.String}))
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
_WHO = ("participant", "session", "condition")


def take_answers_out(lines: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The events' JSON without answers, whose items may be called anything, and each event's answers as text."""
    places = lines.str.contains(r'^\{"seq":\d+,"type":"answers"').arg_true()
    taken = pl.Series("answers", dtype=pl.String).clear(len(lines))
    if len(places):
        events = [from_json(line) for line in lines.gather(places).to_list()]
        given = (
            [
                {"sent_item": item, "sent_value": as_text(answer)}
                for item, answer in event.pop("answers").items()
            ]
            for event in events
        )
        taken.scatter(places, [to_json(own).decode() for own in given])
        lines = lines.clone().scatter(places, [to_json(event).decode() for event in events])
    return lines, taken


def scored(
    events: pl.DataFrame, questionnaires: Sequence[Questionnaire]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The responses, each with its `score` and whether it `fails_check`, and a row for each of their items."""
    rules = AnswerRules(questionnaires)
    names = events["questionnaire"].unique()
    keys = pl.Series([rules.key_of(name) for name in names], dtype=pl.String)
    responses = events.with_columns(col("questionnaire").replace(names, keys))
    items = _items(responses, rules)
    totals = items.group_by("seq").agg(
        col("fails_check").any(), total=col("points").sum(), answered=col("points").count()
    )
    scores = (
        pl.when(col("questionnaire") == own.key, col("answered") == len(own.scored)).then(
            score_of(own, col("total"))
        )
        for own in questionnaires
        if own.scored
    )
    responses = responses.join(totals, on="seq", how="left", maintain_order="left").with_columns(
        col("fails_check").fill_null(False), score=pl.coalesce(*scores, pl.lit(None, pl.Float64))
    )
    return responses.drop("answers", "total", "answered"), items


def _items(responses: pl.DataFrame, rules: AnswerRules) -> pl.DataFrame:
    sent = (
        responses.select("seq", "questionnaire", col("answers").str.json_decode(_AS_SENT))
        .explode("answers", empty_as_null=False)
        .unnest("answers")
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
    if responses.is_empty():
        return responses
    met = (
        interactions.select("participant", met="condition")
        .drop_nulls()
        .unique()
        .unique("participant", keep="none")
    )
    placed = responses.join(met, on="participant", how="left", maintain_order="left")
    return placed.with_columns(col("condition").fill_null(col("met"))).drop("met")


class WithAnswers:
    """A `MetadataSource` that also gives each event its participant's answers."""

    def __init__(
        self,
        metadata: MetadataSource,
        *,
        items: pl.DataFrame,
        responses: pl.DataFrame,
        others: Sequence[pl.DataFrame],
    ) -> None:
        self._metadata, self._items, self._responses, self._others = (
            metadata,
            by_dimension(items),
            responses,
            others,
        )
        self._coding = pl.Categorical(pl.Categories.random())

    @cached_property
    def _counted(self) -> pl.DataFrame:
        """The items of the responses that count, oldest first."""
        latest = self._responses.filter("is_latest").select("seq", *_WHO)
        return latest.join(self._items, on="seq", maintain_order="left_right")

    @cached_property
    def _answered(self) -> list[str]:
        return self._items["dimension"].unique(maintain_order=True).to_list()

    def names(self) -> Sequence[str]:
        """See `MetadataSource`. The items come last."""
        return [*self._metadata.names(), *self._answered]

    def columns(self, names: Collection[str]) -> Mapping[str, pl.Series]:
        """See `MetadataSource`."""
        answers = {name: self._column(name) for name in names if is_answer(name)}
        return {**self._metadata.columns([name for name in names if name not in answers]), **answers}

    def _column(self, name: str) -> pl.Series:
        events = pl.concat(frame.select("seq", *_WHO) for frame in (*self._others, self._responses))
        given = self._counted.filter(dimension=name).select(*_WHO, "value").with_row_index("order")
        # An answer that names no session or condition holds in all of them.
        fits = (col(f"{field}_given").is_null() | (col(f"{field}_given") == col(field)) for field in _WHO[1:])
        latest = (
            events.select(_WHO)
            .unique()
            .join(given, on="participant", suffix="_given")
            .filter(*fits)
            .group_by(_WHO)
            .agg(col("value").get(col("order").arg_max()))
        )
        placed = events.join(latest, on=_WHO, nulls_equal=True).select("seq", "value")
        seqs = pl.int_range(events.select(col("seq").max().fill_null(0)).item() + 1, eager=True).to_frame(
            "seq"
        )
        values = seqs.join(placed, on="seq", how="left", maintain_order="left")["value"]
        return values.cast(self._coding)

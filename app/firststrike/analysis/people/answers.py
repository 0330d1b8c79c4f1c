"""What people answered apart from the scores: who they are, what they preferred, and how well a scale's items agree."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.query.sample import Sample
from firststrike.log.known_safe import FEWEST_WHO_SHARE
from firststrike.model.numbers import read_number
from firststrike.model.settings.design import Item, Score

# These describe people, even in a survey that the study never defined.
_PERSONAL = {
    "age": Item(key="age", type="number"),
    "gender": Item(key="gender", choices=["woman", "female", "man", "male", "non-binary"]),
}
_FEWEST_RESPONSES = 3
_OLDEST = 120


class Tally(NamedTuple):
    """The answers to one unscored item, about one `condition` or none.

    Attributes:
        is_opening: It describes the people, and is no result.
        counts: Of each choice. The `others` are participants' own words, and so are only counted.
    """

    item: Item
    condition: str | None
    is_opening: bool
    numbers: list[float]
    counts: dict[str, int]
    others: int


def tallies(sample: Sample) -> Iterator[Tally]:
    """Among the people who are analyzed. It leaves out texts, and answers so few that they could tell who gave them."""
    log = sample.log
    # An opening answer has no condition or situation, so the filters would leave none.
    people = (sample.interactions if len(sample.interactions) else sample.answers)["participant"].unique()
    responses = log.answers.filter("counts", ~col("excluded"), col("participant").is_in(people.implode()))
    given = responses.select("seq", "participant", "condition").join(log.items, on="seq").sort("seq")
    conditions = sample.settings.design.conditions if sample.settings.design else []
    conditions = conditions or log.interactions["condition"].unique().drop_nulls().sort().to_list()
    for item, when, answers in _unscored(sample, given):
        offered = conditions if item.choices == "conditions" else item.choices or []
        if when != "condition":
            answers = answers.with_columns(condition=None)
        answers = answers.unique(["participant", "condition"], keep="last").sort("condition")
        for (condition,), its in answers.group_by("condition", maintain_order=True):
            tally = _tally(
                item, its["value"].to_list(), offered, condition=condition, is_opening=when == "start"
            )
            fewest = FEWEST_WHO_SHARE if tally.is_opening or tally.numbers else 1
            if len(tally.numbers) + sum(tally.counts.values()) >= fewest:
                yield tally


def _unscored(sample: Sample, given: pl.DataFrame) -> Iterator[tuple[Item, str, pl.DataFrame]]:
    """Each item, when it is asked, and its answers."""
    declared = {item.key.lower() for form in sample.settings.questionnaires for item in form.items}
    for key in sorted(_PERSONAL.keys() - declared):
        yield _PERSONAL[key], "start", given.filter(col("item").str.to_lowercase() == key)
    for form in sample.settings.questionnaires:
        for item in form.items:
            if (item.choices or item.type == "number") and item.expected is None:
                when = "start" if item.key.lower() in _PERSONAL else form.when
                yield item, when, given.filter(questionnaire=form.key, item=item.key)


def _tally(
    item: Item, values: Sequence[str], offered: Sequence[str], *, condition: str | None, is_opening: bool
) -> Tally:
    given = Counter(value.casefold() for value in values)
    counts = {choice: given[choice.casefold()] for choice in offered}
    numbers = [read[0] for read in map(read_number, values) if read and item.type == "number"]
    if item.key.lower() == "age":
        # People give their year of birth too, and survey tools write -99 for no answer.
        numbers = [age for age in numbers if 0 < age < _OLDEST]
    others = len(values) - len(numbers) - sum(counts.values())
    return Tally(item, condition, is_opening, numbers, counts, others)


def cronbachs_alpha(sample: Sample, score: Score, among: pl.Expr) -> float | None:
    """Over the scored responses `among` some. None with one item, few responses, or totals that don't vary."""
    responses = sample.answers.filter("counts", col(score.metric).is_not_null(), among)
    is_its = col("item").is_in([item.key for item in score.items])
    points = sample.log.items.filter(is_its).join(responses.select("seq"), on="seq")
    count = len(score.items)
    if count < 2 or len(responses) < _FEWEST_RESPONSES:
        return None
    of_totals = points.group_by("seq").agg(col("points").sum()).select(col("points").var()).item()
    of_items = points.group_by("item").agg(col("points").var()).select(col("points").sum()).item()
    return float(count / (count - 1) * (1 - of_items / of_totals)) if of_totals > 1e-12 else None

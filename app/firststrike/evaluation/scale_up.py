"""Was the parser cheap enough to build, and does it stay acceptable as the application grows?"""

from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

import polars as pl
from polars import col

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.groups import MAX_GROUPS
from firststrike.evaluation.measures import BY_KEY
from firststrike.evaluation.selection import Selection
from firststrike.settings import Criterion

Verdict = Literal["met", "not_met", "too_few_data", "untested"]


class Cost(NamedTuple):
    id: int
    date: str
    condition: str | None
    hours: float
    representations: int
    note: str


class Score(NamedTuple):
    group: dict[str, Any]
    criterion: Criterion
    verdict: Verdict
    row: Row | None


def _verdict(criterion: Criterion, row: Row) -> Verdict:
    """Met or not only when the whole interval says so."""
    if row.low is None or row.high is None:
        return "too_few_data"
    floor = -float("inf") if criterion.at_least is None else criterion.at_least
    ceiling = float("inf") if criterion.at_most is None else criterion.at_most
    if row.high < floor or row.low > ceiling:
        return "not_met"
    # A percentile's interval can't reach past the largest value seen, so with few values it proves nothing.
    too_few = any("too few to place" in note for note in row.notes)
    return "met" if row.low >= floor and row.high <= ceiling and not too_few else "too_few_data"


def scorecard(selection: Selection) -> list[Score]:
    """Each criterion overall, in each situation and at each repertoire size."""
    criteria = selection.settings.criteria
    scores: list[Score] = []
    for by in ([], ["situation"], ["repertoire_size"]) if criteria else ():
        part = selection.largest(by[0], MAX_GROUPS) if by else selection
        rows = estimate(part, by, [BY_KEY[criterion.measure] for criterion in criteria])
        rows = [row for row in rows if None not in row.group.values()]
        for place, row in enumerate(rows):
            criterion = criteria[place % len(criteria)]
            scores.append(Score(row.group, criterion, _verdict(criterion, row), row))
        if by == ["situation"]:
            scores += [
                Score({"situation": name}, c, "untested", None)
                for name in untested(selection)
                for c in criteria
            ]
    return scores


def untested(selection: Selection) -> list[str]:
    reached = set(selection.interactions["situation"].unique().to_list())
    return [name for name in dict.fromkeys(selection.settings.situations) if name not in reached]


def spending(costs: Sequence[Cost], budget: float) -> dict[str, Any]:
    def total(entries: Sequence[Cost]) -> dict[str, Any]:
        hours, added = sum(cost.hours for cost in entries), sum(cost.representations for cost in entries)
        return {
            "hours": hours,
            "representations": added,
            "hours_per_representation": hours / added if added else None,
        }

    whole = total(costs)
    names = dict.fromkeys(cost.condition for cost in costs)
    return whole | {
        "budget_hours": budget or None,
        "share_of_budget": whole["hours"] / budget if budget else None,
        "by_condition": [
            {"condition": name, **total([c for c in costs if c.condition == name])} for name in names
        ],
    }


def hours_spent(selection: Selection, costs: Sequence[Cost]) -> pl.Expr:
    """For each interaction, the hours that had gone into its condition by its day."""
    day, hours = selection.local_time.dt.date(), pl.lit(0.0)
    for name in dict.fromkeys(cost.condition for cost in costs):
        own = sorted((date.fromisoformat(cost.date), cost.hours) for cost in costs if cost.condition == name)
        reached = pl.lit(pl.Series([when for when, _ in own])).search_sorted(day, "right")
        running = pl.lit(pl.Series([0.0, *(spent for _, spent in own)]).cum_sum()).gather(reached)
        hours += (
            running if name is None else pl.when(col("condition").is_in([name])).then(running).otherwise(0)
        )
    return hours.round(6)

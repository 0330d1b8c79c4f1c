"""Was the parser cheap enough to build?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.groups import Group, Split
from firststrike.analysis.query.matches import during
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.log.dimension_values import dimension_values
from firststrike.model.annotations import Cost


@dataclass(frozen=True, kw_only=True)
class Total:
    """The sum of some entries of the development log."""

    hours: float
    representations: int
    hours_per_representation: float | None


@dataclass(frozen=True, kw_only=True)
class ConditionTotal(Total):
    """For one condition; None is the work that serves them all."""

    condition: str | None


@dataclass(frozen=True, kw_only=True)
class Spending(Total):
    """The development log. `share_of_budget` is that of all the work, whatever the filters."""

    costs: list[Cost]
    budget_hours: float | None
    share_of_budget: float | None
    by_condition: list[ConditionTotal]


def _total(costs: Sequence[Cost]) -> Total:
    hours = sum(cost.hours for cost in costs)
    added = sum(cost.representations for cost in costs)
    return Total(
        hours=hours, representations=added, hours_per_representation=hours / added if added else None
    )


def spending(analysis: Analysis) -> Spending:
    """Work is no event, so of the filters only the condition narrows it. Work for every condition always stays."""
    allowed = analysis.query.where.get("condition")
    costs = [
        cost
        for cost in analysis.log.annotations.costs
        if allowed is None or cost.condition is None or cost.condition in allowed
    ]
    total, budget = _total(costs), analysis.settings.budget_hours
    return Spending(
        **vars(total),
        costs=costs,
        budget_hours=budget or None,
        share_of_budget=_total(analysis.log.annotations.costs).hours / budget if budget else None,
        by_condition=[
            ConditionTotal(condition=name, **vars(_total([cost for cost in costs if cost.condition == name])))
            for name in dict.fromkeys(cost.condition for cost in costs)
        ],
    )


def by_hours_spent(sample: Sample, costs: Sequence[Cost]) -> Split:
    """Splits a condition's interactions by the hours that had gone into it by their day."""
    day = dimension_values("day")
    hours = pl.lit(0.0)
    for name in dict.fromkeys(cost.condition for cost in costs):
        entries = sorted(
            (date.fromisoformat(cost.date), cost.hours) for cost in costs if cost.condition == name
        )
        entries_so_far = pl.lit(pl.Series([when for when, _ in entries])).search_sorted(day, side="right")
        running = pl.lit(pl.Series([0.0, *(spent for _, spent in entries)]).cum_sum()).gather(entries_so_far)
        hours += (
            running if name is None else pl.when(pl.col("condition").is_in([name])).then(running).otherwise(0)
        )
    hours = hours.round(6)

    # Hours only ever rise, so each group is one unbroken span of days.
    days = sample.interactions.select("condition", hours=hours, day=day)
    spans = days.group_by("condition", "hours").agg(first=pl.col("day").min(), last=pl.col("day").max())
    span_of = {(condition, spent): (first, last) for condition, spent, first, last in spans.iter_rows()}

    def narrow(selection: Selection, group: Group) -> Selection:
        first, last = (datetime.combine(when, time()) for when in span_of[group["condition"], group["hours"]])
        return selection.matching(during(first, last + timedelta(days=1)))

    return Split("hours", hours, narrow)

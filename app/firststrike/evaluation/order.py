"""Did it matter in which order people met the conditions? docs/intervals.md gives the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from firststrike.evaluation.groups import Groups
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.measured import Measured
from firststrike.evaluation.results import Note, Notes
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.stats.arms import Side
from firststrike.evaluation.stats.contrasts import weighted_sum

# As many as a design may have. The work grows with their square.
_MOST_CONDITIONS = 20
ONE_ORDER = Note(
    "one_order",
    "Everyone met the conditions in the same order, so their differences can't be told from practice or fatigue.",
)
_TOO_FEW = Note("no_test", "No test: it takes a condition that two people met early, and two met later.")
_NO_VARIATION = Note("no_test", "No test: the participants show no variation to test.")


@dataclass(kw_only=True)
class OrderEffect:
    """How much a measure changes from one period to the next, in the same condition."""

    metric: str
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    t: float | None = None
    df: float | None = None
    notes: Notes


def order_effects(sample: Sample, measures: Sequence[Ratio | Quantile]) -> list[OrderEffect]:
    """Over the people who met more than one condition. With none, or with conditions interleaved, there is no test."""
    steps = sample.interactions.select("participant", "condition", "period").drop_nulls()
    met = steps.unique().filter(pl.len().over("participant") > 1)
    if met.is_empty() or not measures or met["condition"].n_unique() > _MOST_CONDITIONS:
        return []
    if _are_interleaved(steps):
        return []
    if met.select("condition", "period").n_unique() == met["condition"].n_unique():
        return [OrderEffect(metric=measure.key, notes=[ONE_ORDER]) for measure in measures]
    counts = (
        pl.col("participant").is_in(met["participant"].unique().implode()) & pl.col("period").is_not_null()
    )
    repeaters = replace(
        sample,
        interactions=sample.interactions.filter(counts),
        ratings=sample.ratings.filter(counts),
        answers=sample.answers.filter(counts),
    )
    groups = Groups(repeaters, ["condition", "period"], sorted({own.basis.population for own in measures}))
    return [_effect(groups, Measured(groups, own, per_person=sample.is_per_person)) for own in measures]


def _are_interleaved(steps: pl.DataFrame) -> bool:
    """Whether most people went back to a condition that they had left. Then there are no periods."""
    period = pl.col("period")
    people = steps.group_by("participant").agg(periods=period.n_unique(), went_back=(period.diff() < 0).any())
    return bool(people.filter(pl.col("periods") > 1).select(pl.col("went_back").mean() > 0.5).item())


def _effect(groups: Groups, found: Measured) -> OrderEffect:
    """The slope over the periods in each condition, averaged over the conditions."""
    conditions: dict[str, dict[int, Side]] = {}
    for place, group in enumerate(groups.labels if found.rows.count else ()):
        side = found.side(place)
        if side.people.has_a_variance and found.can_be_tested[place]:
            conditions.setdefault(group["condition"], {})[group["period"]] = side
    usable = [periods for periods in conditions.values() if len(periods) > 1]
    if not usable:
        return OrderEffect(metric=found.measure.key, notes=[_TOO_FEW])
    centred = [np.array(list(periods)) - np.mean(list(periods)) for periods in usable]
    weights = np.concatenate([own / (own @ own) for own in centred]) / len(usable)
    contrast = weighted_sum([side for periods in usable for side in periods.values()], weights)
    notes = [_NO_VARIATION] if contrast.p is None else []
    return OrderEffect(metric=found.measure.key, **contrast._asdict(), notes=notes)

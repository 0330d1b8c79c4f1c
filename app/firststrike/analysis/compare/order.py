"""Did it matter in which order people met the conditions? docs/intervals.md gives the method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from firststrike.analysis.compare.verdict import Effect
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Note
from firststrike.analysis.stats.arms import Side
from firststrike.analysis.stats.contrasts import weighted_sum

# As many as a design may have. The work grows with their square.
_MOST_CONDITIONS = 20
ONE_ORDER = Note(
    "one_order",
    "Everyone met the conditions in the same order, so their differences can't be told from practice or fatigue.",
)
UNEVEN_ORDERS = Note(
    "uneven_orders",
    "The orders are unbalanced: some condition mostly came later than another. Any effect of practice or fatigue "
    "is then part of their difference.",
)
# With two conditions, this is passed when over 62% of the people have the same order.
_MOST_LATENESS = 0.25
_TOO_FEW = Note("no_test", "No test: it takes a condition that two people met early, and two met later.")
_NO_VARIATION = Note("no_test", "No test: the participants show no variation to test.")


def order_effects(sample: Sample, measures: Sequence[Ratio | Quantile]) -> list[Effect]:
    """How much each measure changes from one period to the next, in the same condition.

    It is over the people who met more than one. With none, or with conditions interleaved, there is no test.
    """
    met = _periods(sample)
    if met.is_empty() or not measures:
        return []
    effects = [
        Effect(metric=measure.key, label=measure.label_for(sample.settings), unit=measure.unit, notes=[])
        for measure in measures
    ]
    if ONE_ORDER in order_notes(sample):
        return [replace(effect, notes=[ONE_ORDER]) for effect in effects]
    counts = (
        pl.col("participant").is_in(met["participant"].unique().implode()) & pl.col("period").is_not_null()
    )
    repeaters = replace(
        sample.where(counts),
        ratings=sample.ratings.filter(counts),
        answers=sample.answers.filter(counts),
    )
    populations = sorted({measure.basis.population for measure in measures})
    groups = Groups(repeaters, ["condition", "period"], populations)
    for effect, measure in zip(effects, measures, strict=True):
        _fill_in(effect, Measured(groups, measure, per_person=sample.is_per_person))
    return effects


def _periods(sample: Sample) -> pl.DataFrame:
    """The period of each person in each condition, for those who met several, one after another."""
    period = pl.col("period")
    steps = sample.interactions.select("participant", "condition", "period").drop_nulls()
    people = steps.group_by("participant").agg(periods=period.n_unique(), went_back=(period.diff() < 0).any())
    repeaters = people.filter(pl.col("periods") > 1)
    is_interleaved = 2 * repeaters["went_back"].sum() > len(repeaters)
    if is_interleaved or steps["condition"].n_unique() > _MOST_CONDITIONS:
        return steps.clear()
    return steps.unique().join(repeaters, on="participant", how="semi")


def orders_met(sample: Sample) -> Counter[tuple[str, ...]]:
    """How many people met the conditions in each order."""
    met = _periods(sample).sort("period").group_by("participant").agg("condition")
    return Counter(sorted(map(tuple, met["condition"].to_list())))


def order_notes(sample: Sample) -> list[Note]:
    """Whether some condition tended to come late, so that practice or fatigue would pass for its effect."""
    periods = (
        _periods(sample)
        .group_by("condition")
        .agg(mean=pl.col("period").mean(), count=pl.col("period").n_unique())
    )
    if periods.is_empty():
        return []
    if (periods["count"] == 1).all():
        return [ONE_ORDER]
    means = periods["mean"].to_numpy()
    return [UNEVEN_ORDERS] if np.ptp(means) > _MOST_LATENESS * (len(means) - 1) else []


def _fill_in(effect: Effect, measured: Measured) -> None:
    """The slope over the periods in each condition, averaged over the conditions."""
    conditions: dict[str, dict[int, Side]] = {}
    for place, group in enumerate(measured.groups.labels):
        side = measured.side(place)
        if side.can_be_tested:
            conditions.setdefault(group["condition"], {})[group["period"]] = side
    usable = [periods for periods in conditions.values() if len(periods) > 1]
    if not usable:
        effect.notes.append(_TOO_FEW)
        return
    centred = [np.array(list(periods)) - np.mean(list(periods)) for periods in usable]
    weights = np.concatenate([times / (times @ times) for times in centred]) / len(usable)
    sides, (lowest, highest) = [side for periods in usable for side in periods.values()], measured.limits
    contrast = weighted_sum(sides, weights, span=highest - lowest)
    effect.difference, effect.low, effect.high, effect.p, effect.t, effect.df = contrast
    if contrast.p is None:
        effect.notes.append(_NO_VARIATION)

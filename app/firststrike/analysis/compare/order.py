"""Did it matter in which order people met the conditions? docs/intervals.md gives the method."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
import polars as pl

from firststrike.analysis.compare.pairs import ONE_ORDER
from firststrike.analysis.compare.periods import orders_in
from firststrike.analysis.compare.verdict import Effect, verdict_of
from firststrike.analysis.measures.definition import Measure, Quantile, Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Note
from firststrike.analysis.stats.anytime import Watch
from firststrike.analysis.stats.arms import Side
from firststrike.analysis.stats.contrasts import Sum

_TIMES = ("ms", "duration")
_TOO_FEW = Note("no_test", "No test: it takes a condition that two people met early, and two met later.")
_NO_VARIATION = Note("no_test", "No test: the participants show no variation to test.")


def order_effects(
    sample: Sample, measures: Sequence[Ratio | Quantile], met: pl.DataFrame, watch: Watch
) -> list[Effect]:
    """How much each measure changes from one period to the next, in the same condition.

    It is over the people in `met`, which is what `periods_met` gives.
    """
    if met.is_empty() or not measures:
        return []
    effects = [
        Effect(metric=measure.key, label=measure.label_for(sample.settings), unit=measure.unit, notes=[])
        for measure in measures
    ]
    if len(orders_in(met)) == 1:
        return [replace(effect, notes=[ONE_ORDER]) for effect in effects]
    people = met["participant"].unique()
    counts = pl.col("participant").is_in(people.implode()) & pl.col("period").is_not_null()
    repeaters = replace(
        sample.where(counts),
        ratings=sample.ratings.filter(counts),
        answers=sample.answers.filter(counts),
    )
    populations = sorted({measure.basis.population for measure in measures})
    groups = Groups(repeaters, ["condition", "period"], populations)
    for effect, measure in zip(effects, measures, strict=True):
        measured = Measured(groups, measure, per_person=sample.is_per_person)
        _fill_in(effect, measured, watch, people=len(people))
    return effects


def _fill_in(effect: Effect, measured: Measured, watch: Watch, *, people: int) -> None:
    is_a_time, (lowest, highest) = measured.measure.unit in _TIMES, measured.limits
    slope = _slope(_of_logs(measured) if is_a_time else measured)
    if slope is None:
        effect.notes.append(_TOO_FEW)
        return
    contrast = slope.tests(span=highest - lowest).main
    verdict = verdict_of(contrast, watch, clusters=people)
    if is_a_time:
        typical = float(np.nanmean(measured.value))
        contrast = replace(contrast, **_in_time(vars(contrast), typical))
        verdict = replace(verdict, **_in_time(vars(verdict), typical))
    effect.take(contrast, verdict)
    if contrast.p is None and not verdict.is_tested:
        effect.notes.append(_NO_VARIATION)


def _of_logs(measured: Measured) -> Measured:
    """Practice shortens times by a factor, and on their own scale the slowest few would hide it."""
    measure = measured.measure
    times = pl.col(measure.column) if isinstance(measure, Quantile) else measure.numerator
    # A time of nothing has no log, and counts as the shortest of the others.
    logs = times.clip(times.filter(times > 0).min().fill_null(1)).log()
    shared = {field.name: getattr(measure, field.name) for field in fields(Measure)}
    return Measured(measured.groups, Ratio(**shared, numerator=logs), per_person=measured.is_per_person)


def _in_time(figures: dict[str, Any], typical: float) -> dict[str, Any]:
    """A change in the log, as the gap between two times that have that ratio and lie around the typical one."""
    changes = {name: figures[name] for name in ("difference", "low", "high")}
    return {name: change and 2 * typical * math.tanh(change / 2) for name, change in changes.items()}


def _slope(measured: Measured) -> Sum | None:
    """Over the periods in each condition, averaged over the conditions."""
    conditions: dict[str, dict[int, Side]] = {}
    for place, group in enumerate(measured.groups.labels):
        side = measured.side(place)
        if side.can_be_tested:
            conditions.setdefault(group["condition"], {})[group["period"]] = side
    usable = [periods for periods in conditions.values() if len(periods) > 1]
    if not usable:
        return None
    centred = [np.array(list(periods)) - np.mean(list(periods)) for periods in usable]
    weights = np.concatenate([times / (times @ times) for times in centred]) / len(usable)
    return Sum([side for periods in usable for side in periods.values()], weights)

"""Distributions, curves and trends, for each series. All are taken by `estimate`, so all honor the weighting."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firststrike.analysis.measures.bases import IS_INPUT
from firststrike.analysis.measures.definition import Basis, Quantile, Ratio, Share
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.bins import Bins
from firststrike.analysis.query.groups import MAX_GROUPS, Group, Split, groups_of
from firststrike.analysis.query.matches import Match, during
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.log.dimension_values import dimension_values


class Step(NamedTuple):
    """One series' figure at one place along a curve."""

    x: Any
    row: Row


class Period(NamedTuple):
    """A length of time, as Polars and as people name it, for logs that span up to `longest_log`."""

    every: str
    name: str
    longest_log: timedelta


_PERIODS = (
    Period("1m", "minute", timedelta(minutes=30)),
    Period("10m", "span of 10 minutes", timedelta(hours=5)),
    Period("1h", "hour", timedelta(days=2)),
    Period("1d", "day", timedelta(days=60)),
    Period("1w", "week", timedelta(days=400)),
    Period("1mo", "month", timedelta(days=2000)),
    Period("1y", "year", timedelta.max),
)


def shares(
    sample: Sample, series: Split | None, basis: Basis, steps: Mapping[Any, Sequence[Match]]
) -> list[Step]:
    """For each step, the share of the basis's rows that pass its matches, which only rows of the basis may pass.

    The matches are both what is counted and what the row's selection is, so the two can't differ.
    """
    measures = [
        Share(
            key="share",
            label="Share",
            better="neither",
            basis=basis,
            definition="The share of the rows that pass some matches.",
            numerator=pl.all_horizontal(match.test() for match in matches),
        )
        for matches in steps.values()
    ]
    by = [series] if series else []
    rows = estimate(sample, by=by, measures=measures)
    subset = groups_of(sample, by, ["interactions"]).cells("interactions").over(basis.rows)
    passing = [subset.totals(measure.numerator & IS_INPUT) for measure in measures]
    curve = [Step(x, row) for row, x in zip(rows, cycle(steps))]
    for (x, row), size in zip(curve, np.ravel(passing, order="F"), strict=True):
        selection = series.narrow(sample.selection, row.group) if series else sample.selection
        row.selection, row.size = selection.matching(*steps[x]), int(size)
    return curve


def by_bin(sample: Sample, series: Split, bins: Bins, measure: Ratio | Quantile) -> list[Step]:
    """A measure in each bin of a numeric column."""
    rows = estimate(sample, by=[series, bins.split()], measures=[measure])
    return [Step(bins.labels[row.group["bin"]], row) for row in rows if row.group["bin"] is not None]


def by_value(
    sample: Sample, series: Split, dimension: str, measures: Sequence[Ratio | Quantile], *, most: int
) -> list[Step]:
    """Measures at each of a dimension's `most` commonest values, without the rows in which it is absent."""
    rows = estimate(
        sample.largest(dimension_values(dimension), most), by=[series, dimension], measures=measures
    )
    return [Step(row.group[dimension], row) for row in rows if row.group[dimension] is not None]


def hardest_first(
    sample: Sample, series: Split, dimension: str, measure: Ratio
) -> tuple[list[Any], list[Step]]:
    """A dimension's values, from the one where a ratio is lowest over all series, and the ratio at each."""
    series_count = max(sample.values(series.values).n_unique(), 1)
    steps = by_value(sample, series, dimension, [measure], most=MAX_GROUPS // series_count)
    sums: dict[Any, tuple[float, float]] = {}
    for value, row in steps:
        if row.value is not None:
            numerator, denominator = sums.get(value, (0, 0))
            sums[value] = numerator + (row.numerator or 0), denominator + row.denominator
    return sorted(sums, key=lambda value: sums[value][0] / sums[value][1]), steps


def over_time(
    sample: Sample, series: Split, measures: Sequence[Ratio | Quantile]
) -> tuple[Period, list[Step]]:
    """Measures in periods that suit the length of the log. Each step's x is its period's start by the wall clock."""
    times = sample.interactions["time"]
    length = times[-1] - times[0] if len(times) else timedelta()
    period = next(period for period in _PERIODS if length <= period.longest_log)

    def narrow(selection: Selection, group: Group) -> Selection:
        start = group["start"]
        return selection.matching(during(start, pl.Series([start]).dt.offset_by(period.every).item()))

    split = Split("start", pl.col("wall_clock").dt.truncate(period.every), narrow)
    rows = estimate(sample, by=[series, split], measures=measures)
    return period, [Step(row.group["start"], row) for row in rows]

"""The orders in which people met the conditions, and differences that allow for them.

docs/intervals.md gives the method.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from firststrike.analysis.measures.in_groups import Measured, Parts
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.stats.arms import Side
from firststrike.analysis.stats.contrasts import Sum
from firststrike.model.dimensions import Value

# As many as a design may have. The work grows with their square.
_MOST_CONDITIONS = 20
_ROUNDING = 1e-9
Orders = Counter[tuple[str, ...]]


def periods_met(sample: Sample) -> pl.DataFrame:
    """The period of each person in each condition, for those who met several, one after another."""
    period = pl.col("period")
    steps = sample.with_skipped.interactions.select("participant", "condition", "period").drop_nulls()
    people = steps.group_by("participant").agg(periods=period.n_unique(), went_back=(period.diff() < 0).any())
    repeaters = people.filter(pl.col("periods") > 1)
    is_interleaved = 2 * repeaters["went_back"].sum() > len(repeaters)
    if is_interleaved or steps["condition"].n_unique() > _MOST_CONDITIONS:
        return steps.clear()
    return steps.unique().join(repeaters, on="participant", how="semi")


def orders_in(met: pl.DataFrame) -> Orders:
    """How many people met the conditions in each order."""
    orders = met.sort("period").group_by("participant").agg("condition")
    return Counter(sorted(map(tuple, orders["condition"].to_list())))


class ByPeriod:
    """One measure's groups, each cut into its periods. The condition must be the last thing that they are by."""

    def __init__(self, measured: Measured, parts: Groups) -> None:
        """`parts` are the same groups, by period too."""
        self._names = [tuple(group.values()) for group in measured.groups.labels]
        places = {names: place for place, names in enumerate(self._names)}
        wholes = [places[tuple(group.values())[:-1]] for group in parts.labels]
        self._parts = Parts(measured, parts, np.array(wholes, np.intp))
        # For each slice: each part's whole, its period, and its sums.
        self._slices = defaultdict[tuple[Value, ...], list[tuple[int, Value, Side]]](list)
        for place, (whole, group) in enumerate(zip(wholes, parts.labels, strict=True)):
            if group["condition"] is not None and self._parts.figure(place) is not None:
                self._slices[self._names[whole][:-1]].append(
                    (whole, group["period"], self._parts.side(place))
                )

    def difference(self, place: int, base_place: int) -> Sum | None:
        """One group less another, as if both had the same periods. None if condition and period can't be told apart."""
        parts = self._slices[self._names[place][:-1]]
        if not {place, base_place} <= {whole for whole, _, _ in parts}:
            return None
        wholes, periods, sides = zip(*parts, strict=True)
        weights = _weights(
            wholes, periods, [len(side.people.clusters) for side in sides], (place, base_place)
        )
        if weights is None:
            return None
        used = np.flatnonzero(np.abs(weights) > _ROUNDING)
        return Sum([sides[index] for index in used], weights[used])


def _weights(
    conditions: Sequence[int], periods: Sequence[Value], people: Sequence[int], pair: tuple[int, int]
) -> np.ndarray | None:
    """Each part's weight in the least-squares estimate of a difference, where a value is condition plus period.

    If everyone met every condition, each person's weights add up to nothing, so their own level drops out.
    """
    names = list(dict.fromkeys(conditions))
    columns = [[condition == name for condition in conditions] for name in names]
    columns += [[period == name for period in periods] for name in dict.fromkeys(periods)]
    wanted = np.zeros(len(columns))
    wanted[[names.index(condition) for condition in pair]] = 1, -1
    design = np.array(columns, float) * np.sqrt(people)
    scaled = np.linalg.lstsq(design, wanted)[0]
    return scaled * np.sqrt(people) if np.allclose(design @ scaled, wanted) else None

"""The orders in which people met the conditions, and differences that allow for them.

docs/intervals.md gives the method.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from firststrike.analysis.measures.caveats import FEW_CLUSTERS
from firststrike.analysis.measures.in_groups import Measured, Parts
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.stats.arms import Side
from firststrike.analysis.stats.contrasts import Sum
from firststrike.model.dimensions import Value

# As many as a design may have. The work grows with their square.
_MOST_CONDITIONS = 20
# Fewer people than this are often alike by chance.
_FEWEST_TO_SHOW_A_SPREAD = 4
_ROUNDING = 1e-9
Orders = Counter[tuple[str, ...]]


def periods_met(sample: Sample) -> pl.DataFrame:
    """The period of each person in each condition, for those who met several, one after another."""
    period = pl.col("period")
    steps = sample.interactions.select("participant", "condition", "period").drop_nulls()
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


class _Part(NamedTuple):
    """One period of the group at the place `whole`. It has `size` rows."""

    whole: int
    period: Value
    side: Side
    size: float

    @property
    def people(self) -> int:
        return len(self.side.people.clusters)


class ByPeriod:
    """One measure's groups, each cut into its periods. The condition must be the last thing that they are by."""

    def __init__(self, measured: Measured, groups: Groups) -> None:
        """`groups` are the same ones, by period too."""
        self._names = [tuple(group.values()) for group in measured.groups.labels]
        places = {names: place for place, names in enumerate(self._names)}
        wholes = [places[tuple(group.values())[:-1]] for group in groups.labels]
        parts = Parts(measured, groups, np.array(wholes, np.intp))
        slices = defaultdict[tuple[Value, ...], list[_Part]](list)
        for place, (whole, group) in enumerate(zip(wholes, groups.labels, strict=True)):
            if group["condition"] is not None and parts.figure(place) is not None:
                part = _Part(whole, group["period"], parts.side(place), parts.rows.totals()[place])
                slices[self._names[whole][:-1]].append(part)
        self._slices = {names: _fit_to_weigh(its) for names, its in slices.items()}

    def difference(self, place: int, base_place: int) -> Sum | None:
        """One group less another, as if both had the same periods. None if condition and period can't be told apart."""
        parts = self._slices.get(self._names[place][:-1], [])
        # A part with too few values for a percentile stops the test, so it is used only if it is needed.
        solid = [part for part in parts if not part.side.has_few_values]
        return _fitted(solid, place, base_place) or _fitted(parts, place, base_place)


def _fit_to_weigh(parts: Sequence[_Part]) -> list[_Part]:
    """A rare order weighs as much as a common one. So a stray input must not count as one, nor a thin one seem sure."""
    usual_size = sum(part.size for part in parts) / sum(part.people for part in parts)
    arms = [part.side.people for part in parts if part.side.people.has_a_variance]
    if not arms:
        return list(parts)
    of_one_person = max(arm.ratio.variance[0] * len(arm.clusters) for arm in arms)
    most_people, fit = max(part.people for part in parts), []
    for part in parts:
        if part.size < usual_size / 2:
            continue
        thinness = usual_size * part.people / max(part.size, 1)
        is_rare = part.people < _FEWEST_TO_SHOW_A_SPREAD and 3 * part.people <= most_people
        if is_rare or not part.side.people.has_a_variance or (thinness > 2 and part.people < FEW_CLUSTERS):
            padding = part.side.padding + of_one_person * max(thinness, 1) / part.people
            part = part._replace(side=part.side._replace(padding=padding))
        fit.append(part)
    return fit


def _fitted(parts: Sequence[_Part], place: int, base_place: int) -> Sum | None:
    """The least-squares estimate of a difference, where each part's value is its condition's plus its period's.

    If everyone met every condition, each person's weights add up to nothing, so their own level drops out.
    """
    wholes = list(dict.fromkeys(part.whole for part in parts))
    if place not in wholes or base_place not in wholes:
        return None
    columns = [[part.whole == whole for part in parts] for whole in wholes]
    columns += [
        [part.period == period for part in parts] for period in dict.fromkeys(part.period for part in parts)
    ]
    wanted = np.zeros(len(columns))
    wanted[[wholes.index(place), wholes.index(base_place)]] = 1, -1
    scale = np.sqrt([part.people for part in parts])
    design = np.array(columns, float) * scale
    solution = np.linalg.lstsq(design, wanted)[0]
    if not np.allclose(design @ solution, wanted):
        return None
    used = np.flatnonzero(np.abs(solution) > _ROUNDING)
    return Sum([parts[index].side for index in used.tolist()], (solution * scale)[used])

"""Round-numbered bins. Each holds the values above its lower edge, up to and including its upper one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from firststrike.analysis.query.groups import Group, Split
from firststrike.analysis.query.matches import Match, within
from firststrike.analysis.query.selection import Selection

_MOST_BINS = 15


@dataclass(frozen=True)
class Bins:
    """The bins of one numeric column: their upper edges, rising, and their labels."""

    column: str
    uppers: list[float]
    labels: list[str]

    def match(self, place: int) -> Match:
        """The interactions in one bin."""
        return within(self.column, over=self.uppers[place - 1] if place else None, up_to=self.uppers[place])

    def split(self) -> Split:
        """Groups by the place of a row's bin, under the name "bin"."""
        values = pl.col(self.column)
        place = pl.lit(pl.Series(self.uppers, dtype=pl.Float64)).search_sorted(
            values.cast(pl.Float64), "left"
        )

        def narrow(selection: Selection, group: Group) -> Selection:
            return selection if group["bin"] is None else selection.matching(self.match(group["bin"]))

        return Split("bin", pl.when(values.is_not_null()).then(place), narrow)


def _ladder(steps: Sequence[float]) -> list[float]:
    """The steps times each power of ten, such as 1, 2, 5, 10, 20, 50."""
    return [round(step * 10**power, 6) for power in range(-1, 13) for step in steps]


def count_bins(column: str, *, highest: int, edges: Sequence[int] = ()) -> Bins:
    """For whole numbers from 1: a bin for each if they are few, else wider and wider, or at `edges`."""
    uppers = list(range(1, highest + 1))
    if edges or highest > _MOST_BINS:
        ladder = edges or [1, 2, 3, *(int(edge) for edge in _ladder((1, 2, 5)) if edge >= 5)]
        uppers = [*ladder[: bisect_left(ladder, highest)], highest]
    labels = [f"{low + 1}–{high}" if high > low + 1 else f"{high}" for low, high in pairwise([0, *uppers])]
    return Bins(column, [float(edge) for edge in uppers], labels)


def span_bins(column: str, *, lowest: float, highest: float, edge: float) -> Bins:
    """For time spans: bins that widen as the spans grow, with a boundary at `edge`."""
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ladder = sorted({*_ladder(steps), edge})
        first, last = bisect_left(ladder, min(lowest, edge)), bisect_left(ladder, max(highest, edge))
        uppers = ladder[first : last + 1]
        if len(uppers) <= _MOST_BINS:
            break
    labels = [f"{upper / 1000:.12g}k" if upper >= 1000 else f"{upper:.12g}" for upper in uppers]
    return Bins(column, uppers, labels)

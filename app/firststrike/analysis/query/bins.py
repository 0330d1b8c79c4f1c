"""Round-numbered bins. Each holds the values above its lower edge, up to and including its upper one."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from firststrike.analysis.query.groups import Group, Split
from firststrike.analysis.query.matches import Match, within
from firststrike.analysis.query.selection import Selection
from firststrike.log.dimension_values import dimension_numbers
from firststrike.model.dimensions import as_text

_MOST_BINS, _EVEN_BINS = 15, 5


@dataclass(frozen=True)
class Bins:
    """The bins of one numeric column: their upper edges, rising, and their labels."""

    column: str
    uppers: list[float]
    labels: list[str]

    def match(self, place: int) -> Match:
        """The interactions in one bin."""
        over, up_to = self.uppers[place - 1] if place else None, self.uppers[place]
        return within(self.column, over=over, up_to=None if up_to == math.inf else up_to)

    @property
    def places(self) -> pl.Expr:
        """The place of each row's bin."""
        values = dimension_numbers(self.column).cast(pl.Float64)
        uppers = pl.lit(pl.Series(self.uppers, dtype=pl.Float64))
        return pl.when(values.is_not_null()).then(uppers.search_sorted(values, "left"))

    def split(self) -> Split:
        """Groups by the place of a row's bin, under the name "bin"."""

        def narrow(selection: Selection, group: Group) -> Selection:
            return selection if group["bin"] is None else selection.matching(self.match(group["bin"]))

        return Split("bin", self.places, narrow)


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


def even_bins(column: pl.Series) -> Bins:
    """Bins that each hold about as many of these numbers. The last has no upper limit."""
    seen = column.cast(pl.Float64).drop_nulls().sort()
    are_whole = bool((seen == seen.round()).all())
    cuts = (seen[len(seen) * step // _EVEN_BINS] for step in range(1, _EVEN_BINS))
    inner = {_rounded(cut, seen[-1] - seen[0], are_whole) for cut in cuts}
    edges = sorted(edge for edge in inner if seen[0] <= edge < seen[-1]) or [seen[0]]
    return Bins(column.name, [*edges, math.inf], _labels(edges, are_whole))


def _rounded(edge: float, span: float, are_whole: bool) -> float:
    """To two figures, or to more where the values lie close together."""
    size = min(abs(edge), span)
    digits = 1 - math.floor(math.log10(size)) if size else 0
    try:
        return float(round(edge, min(digits, 0) if are_whole else digits))
    except OverflowError:
        return edge


def _labels(edges: list[float], are_whole: bool) -> list[str]:
    def between(low: float, high: float) -> str:
        if not are_whole:
            return f"over {as_text(low)} to {as_text(high)}"
        return as_text(high) if low + 1 == high else f"{as_text(low + 1)} to {as_text(high)}"

    inner = (between(low, high) for low, high in pairwise(edges))
    return [f"up to {as_text(edges[0])}", *inner, f"over {as_text(edges[-1])}"]

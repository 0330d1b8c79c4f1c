"""Round-numbered bins. Each holds the values above its lower edge, up to and including its upper one."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

_MOST_BINS = 15


def _ladder(steps: Sequence[float]) -> list[float]:
    return [round(step * 10**power, 6) for power in range(-1, 13) for step in steps]


def _short(edge: float) -> str:
    return f"{edge / 1000:.12g}k" if edge >= 1000 else f"{edge:.12g}"


@dataclass(frozen=True)
class Bins:
    uppers: list[float]
    labels: list[str]

    @staticmethod
    def for_counts(highest: int, edges: Sequence[int] | None = None) -> "Bins":
        if highest <= _MOST_BINS and not edges:
            uppers = list(range(1, highest + 1))
        else:
            ladder = edges or [1, 2, 3, *(int(edge) for edge in _ladder((1, 2, 5)) if edge >= 5)]
            uppers = [*ladder[: bisect_left(ladder, highest)], highest]
        labels = [
            f"{low + 1}–{high}" if high > low + 1 else f"{high}" for low, high in pairwise([0, *uppers])
        ]
        return Bins([float(edge) for edge in uppers], labels)

    @staticmethod
    def for_spans(lowest: float, highest: float, edge: float) -> "Bins":
        """Bins that widen as the spans grow, with a boundary at `edge`."""
        for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
            ladder = sorted({*_ladder(steps), edge})
            uppers = ladder[
                bisect_left(ladder, min(lowest, edge)) : bisect_left(ladder, max(highest, edge)) + 1
            ]
            if len(uppers) <= _MOST_BINS:
                break
        return Bins(uppers, [_short(upper) for upper in uppers])

    def place(self, values: pl.Expr) -> pl.Expr:
        found = pl.lit(pl.Series(self.uppers, dtype=pl.Float64)).search_sorted(
            values.cast(pl.Float64), "left"
        )
        return pl.when(values.is_not_null()).then(found.clip(upper_bound=len(self.uppers) - 1))

    def within(self, column: str, place: int) -> str:
        """The `within` parameter that lists a bin's interactions."""
        return f"{column}:{f'{self.uppers[place - 1]:.12g}' if place else ''}:{self.uppers[place]:.12g}"

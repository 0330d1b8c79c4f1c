"""Adds up sentences in flat memory: the jackknife needs only how many had each numerator and denominator."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firststrike.evaluation.parseval.formulas import FOR_FILES, Formula
from firststrike.evaluation.parseval.sentences import Counts
from firststrike.evaluation.stats.differences import difference
from firststrike.evaluation.stats.intervals import (
    ClusteredRatio,
    Floats,
    finite,
    plain_interval,
    share_interval,
)

_SENTENCES_AT_ONCE = 8192
_NOT_A_SHARE = "average_crossing"


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Shares are 0 to 1; a value over nothing is None."""

    value: float | None
    low: float | None
    high: float | None
    numerator: float
    denominator: float


@dataclass(frozen=True)
class Difference:
    """One parser's value less the other's, with its 95% interval and the two-sided p of a paired test."""

    difference: float | None
    low: float | None
    high: float | None
    p: float | None


class Tally:
    """Takes one `Counts` a sentence or, for a paired test, two."""

    def __init__(self, beta: float) -> None:
        self._constants = {"beta_squared": beta * beta, "top_n": np.inf}
        self._waiting: list[Sequence[Counts]] = []
        self._seen: dict[str, Counter[tuple[float, ...]]] = {key: Counter() for key in FOR_FILES}

    def add(self, *sides: Counts) -> None:
        """Counts one sentence, as each parser did on it."""
        self._waiting.append(sides)
        if len(self._waiting) >= _SENTENCES_AT_ONCE:
            self._absorb()

    def _absorb(self) -> None:
        if not self._waiting:
            return
        distinct = Counter(self._waiting)
        table, repeats = np.array(list(distinct), np.float64), np.array(list(distinct.values()))
        self._waiting = []
        for key, (_, formula) in FOR_FILES.items():
            parts = np.stack(
                [part for side in table.swapaxes(0, 1) for part in self._parts(formula, side)], 1
            )
            order = np.lexsort(parts.T)
            starts = np.flatnonzero(np.diff(parts[order], axis=0, prepend=-1).any(axis=1))
            counts = np.add.reduceat(repeats[order], starts).tolist()
            self._seen[key].update(dict(zip(map(tuple, parts[order][starts].tolist()), counts, strict=True)))

    def _parts(self, formula: Formula, side: Floats) -> list[Floats]:
        columns = dict(zip(Counts._fields, side.T, strict=True)) | self._constants
        return [np.zeros(len(side)) + part for part in formula(columns.__getitem__)]

    def _ratio(self, key: str, side: int) -> ClusteredRatio:
        self._absorb()
        seen = self._seen[key]
        parts = np.array([found[2 * side : 2 * side + 2] for found in seen]).reshape(-1, 2)
        repeats = np.array(list(seen.values()), np.float64)
        return ClusteredRatio(parts[:, 0], parts[:, 1], np.zeros(len(seen), np.intp), 1, repeats)

    def estimates(self) -> dict[str, Estimate]:
        """Every measure of the first parser, with its interval."""
        found = {}
        for key in FOR_FILES:
            ratio = self._ratio(key, 0)
            if key == _NOT_A_SHARE:
                low, high = plain_interval(ratio, ratio.spread, limits=(0, np.inf))
            else:
                low, high = share_interval(ratio, ratio.spread)
            sums = float(ratio.numerator[0]), float(ratio.denominator[0])
            found[key] = Estimate(finite(ratio.value[0]), finite(low[0]), finite(high[0]), *sums)
        return found

    def differences(self) -> dict[str, Difference]:
        """The first parser minus the second, paired by sentence."""
        found = {}
        for key in FOR_FILES:
            span = np.inf if key == _NOT_A_SHARE else 1
            own = difference(self._ratio(key, 0), self._ratio(key, 1), span=span)
            found[key] = Difference(own.difference, own.low, own.high, own.p)
        return found

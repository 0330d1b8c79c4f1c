"""Spares a growing study the work that it has had done: only new and changed rows are worked out again."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

_STEPS_KEPT = 3


class _Done(NamedTuple):
    given: pl.DataFrame
    results: pl.DataFrame


class Redoer:
    """Remembers what some steps last gave. It outlives a log, and a new one that remembers nothing does all rows."""

    def __init__(self) -> None:
        self._done: dict[Hashable, _Done] = {}

    def results(
        self,
        step: Callable[[pl.DataFrame], pl.DataFrame],
        interactions: pl.DataFrame,
        *,
        key: Hashable,
        may_change: Sequence[str],
    ) -> pl.DataFrame:
        """What `step(interactions)` gives: some columns, in which each row depends only on its own interaction.

        `key` names the step and its options. `may_change` are the columns that it reads and that are not fixed
        when an event is stored.
        """
        given = interactions.select("seq", *may_change)
        before = self._done.get(key)
        results = _redone(step, interactions, given, before) if before else step(interactions)
        others = [item for item in self._done.items() if item[0] != key]
        self._done = dict([*others, (key, _Done(given, results))][-_STEPS_KEPT:])
        return results


def _redone(
    step: Callable[[pl.DataFrame], pl.DataFrame],
    interactions: pl.DataFrame,
    given: pl.DataFrame,
    before: _Done,
) -> pl.DataFrame:
    """Rows are matched by their place. A late event moves those after it, which then count as changed."""
    shared = min(len(given), len(before.given))
    is_stale = np.ones(len(given), bool)
    differences = [
        now[:shared].ne_missing(then[:shared]) for now, then in zip(given, before.given, strict=True)
    ]
    is_stale[:shared] = pl.select(pl.any_horizontal(differences)).to_series().to_numpy()
    stale = np.flatnonzero(is_stale)
    if not len(stale):
        return before.results[:shared]
    if 2 * len(stale) > len(given):
        return step(interactions)
    stacked = pl.concat([before.results[:shared], step(interactions[stale])], rechunk=True)
    if stale[0] == shared:
        return stacked
    source = np.arange(len(given), dtype=np.uint32)
    source[stale] = shared + np.arange(len(stale))
    return stacked[source]

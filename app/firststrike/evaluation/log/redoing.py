"""Spares a growing study the work that it has had done: only new and changed rows are worked out again."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

_STEPS_KEPT = 4


class _Done(NamedTuple):
    given: pl.DataFrame
    results: pl.DataFrame


class Redoer:
    """Remembers what some steps last gave. It outlives a log, for as long as the settings stay and no event goes."""

    def __init__(self) -> None:
        self._done: dict[Hashable, _Done] = {}

    def results(
        self,
        step: Callable[[pl.DataFrame], pl.DataFrame],
        interactions: pl.DataFrame,
        *,
        key: Hashable,
        may_change: Sequence[str],
        within: str | None = None,
    ) -> pl.DataFrame:
        """What `step(interactions)` gives: some columns, with a row for each interaction.

        A row may depend only on its own interaction, or on those that share its value in the column `within`.
        `key` names the step and its options. `may_change` are the columns that it reads and that are not fixed
        when an event is stored.
        """
        given = interactions.select("seq", *may_change)
        before = self._done.get(key)
        is_stale = _is_new_or_changed(given, before.given if before else given.clear())
        if within:
            values = interactions[within]
            is_stale = values.is_in(values.filter(is_stale).unique().implode(), nulls_equal=True)
        if before is None or 2 * is_stale.sum() >= len(given):
            results = step(interactions)
        else:
            stale = is_stale.arg_true()
            results = (
                _replaced(before.results, stale, step(interactions[stale])) if len(stale) else before.results
            )
        others = [item for item in self._done.items() if item[0] != key]
        done = _Done(given, results[: len(given)])
        self._done = dict([*others, (key, done)][-_STEPS_KEPT:])
        return done.results


def _is_new_or_changed(now: pl.DataFrame, before: pl.DataFrame) -> pl.Series:
    """Rows are matched by their place. A late event moves those after it, which then count as changed."""
    shared = min(len(now), len(before))
    differences = (pl.col(old.name).ne_missing(old) for old in before.head(shared))
    is_changed = now.head(shared).select(pl.any_horizontal(differences)).to_series()
    return is_changed.extend_constant(True, len(now) - shared)


def _replaced(old: pl.DataFrame, places: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
    """`old` with the rows of `new` at these places, which rise and may go on past its end."""
    stacked = pl.concat([old, new], rechunk=True)
    if places[0] == len(old):
        return stacked
    source = np.arange(max(len(old), places[-1] + 1), dtype=np.uint32)
    source[places.to_numpy()] = len(old) + np.arange(len(new))
    return stacked[source]

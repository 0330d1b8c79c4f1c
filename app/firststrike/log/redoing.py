"""Spares a growing study the work that it has had done: only new and changed rows are worked out again."""

from collections.abc import Callable, Hashable, Sequence
from threading import Lock

import numpy as np
import polars as pl
from cachetools import LRUCache

_STEPS_KEPT = 7


class Redoer:
    """Remembers what some steps last gave. It outlives a log, for as long as the settings stay and no event goes."""

    def __init__(self) -> None:
        # For each step, what it was given and what it gave.
        self._done = LRUCache[Hashable, tuple[pl.DataFrame, pl.DataFrame]](_STEPS_KEPT)
        self._lock = Lock()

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
        given = interactions[["seq", *may_change]]
        with self._lock:
            given_before, results = self._done.get(key) or (given.clear(), pl.DataFrame())
        stale = _new_or_changed(given, given_before)
        if within:
            theirs = interactions[within].gather(stale)
            if within in may_change:
                # A row that has left a group changes that group too.
                theirs = theirs.append(given_before[within].gather(stale.filter(stale < len(given_before))))
            theirs = theirs.unique().implode()
            stale = interactions[within].is_in(theirs, nulls_equal=True).arg_true()
        if 2 * len(stale) >= len(given):
            results = step(interactions)
        elif len(stale):
            results = _replaced(results, stale, step(interactions[stale]))
        # An older log may be read after a newer one, and has fewer rows.
        results = results.head(len(given))
        with self._lock:
            self._done[key] = given, results
        return results


def _new_or_changed(now: pl.DataFrame, before: pl.DataFrame) -> pl.Series:
    """Their places. Rows are matched by place, so those that a late event has moved count as changed."""
    shared = min(len(now), len(before))
    differences = (pl.col(old.name).ne_missing(old) for old in before.head(shared))
    changed = now.head(shared).select(pl.arg_where(pl.any_horizontal(differences))).to_series()
    return changed.extend(pl.Series(np.arange(shared, len(now), dtype=np.uint32)))


def _replaced(old: pl.DataFrame, places: pl.Series, new: pl.DataFrame) -> pl.DataFrame:
    """`old` with the rows of `new` at these places, which rise and may go on past its end."""
    inside = places.filter(places < len(old))
    grown = pl.concat([old, new[len(inside) :]], rechunk=True)
    # Most columns come out as they were.
    pairs = zip(new.head(len(inside)), old[inside], strict=True)
    changed = (now for now, before in pairs if not now.equals(before))
    return grown.with_columns(grown[column.name].scatter(inside, column) for column in changed)

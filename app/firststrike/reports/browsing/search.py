"""Lists the interactions of a selection, a page at a time."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.matches import CAME_FIRST
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.errors import BadInput

PAGE_SIZE = 50


class Order(NamedTuple):
    """A way to sort: by `key`, rising. The log's own order needs none."""

    label: str
    key: pl.Expr | None = None


ORDERS = {
    "newest": Order("Newest first"),
    "oldest": Order("Oldest first"),
    "slowest": Order("Slowest first", -col("latency_ms")),
    "longest": Order(
        "Longest negotiations first", pl.when(col("negotiation_result").is_not_null()).then(-col("attempts"))
    ),
    "rank": Order("Lowest accepted rank first", -col("accepted_rank")),
    "score": Order("Lowest top score first", col("top_score")),
    "rating": Order("Worst rated first", col("speed_rating")),
    "text": Order("By text", col("text")),
    "participant": Order("By participant", col("participant")),
}


@dataclass(frozen=True)
class Hits:
    """One page of interactions, and how many there are in all."""

    rows: list[dict[str, Any]]
    total: int

    @property
    def pages(self) -> int:
        """At least one."""
        return max(1, math.ceil(self.total / PAGE_SIZE))

    def has(self, column: str) -> bool:
        """Whether any row of this page has a value there."""
        return any(row[column] is not None for row in self.rows)


def search(sample: Sample, selection: Selection, *, sort: str = "newest", page: int = 1) -> Hits:
    """The sample's interactions that the selection picks out."""
    if sort not in ORDERS:
        raise BadInput("bad_parameter", f"sort must be one of {', '.join(ORDERS)}.")
    is_selected, key = selection.test(sample.settings), ORDERS[sort].key
    frame = sample.frame(using=[is_selected])
    # Only row numbers are filtered and sorted, since the table is wide.
    rows = frame.select(
        row=pl.int_range(pl.len(), dtype=pl.UInt32),
        key=0 if key is None else key,
        is_selected=is_selected,
    ).filter("is_selected")
    total = len(rows)
    start = min((page - 1) * PAGE_SIZE, total)
    if key is not None:
        rows = rows.lazy().sort("key", "row", nulls_last=True).head(start + PAGE_SIZE).collect()
    elif sort == "newest":
        rows = rows.reverse()
    shown = frame[rows["row"].slice(start, PAGE_SIZE)]
    return Hits(shown.with_columns(came_first=CAME_FIRST).drop("candidates").to_dicts(), total)


def figure_of(analysis: Analysis, selection: Selection) -> Row | None:
    """The measure over a selection's interactions, if the selection is all that the measure is taken over there."""
    is_whole = selection.gives_figure and not selection.part
    if (
        selection.measure is None
        or not is_whole
        or any(match.name != "during" for match in selection.matches)
    ):
        return None
    (row,) = estimate(
        analysis.only(replace(selection, measure=None)).sample,
        measures=[analysis.measures[selection.measure]],
    )
    return None if row.value is None else row

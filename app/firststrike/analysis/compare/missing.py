"""Whether more is missing from one side of a comparison than from the other, which could pass for a difference."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.verdict import holm_verdicts, verdict_of
from firststrike.analysis.people.recruiting import completeness
from firststrike.analysis.stats.anytime import FINAL
from firststrike.analysis.stats.arms import Arm, Side
from firststrike.analysis.stats.contrasts import gap_between
from firststrike.model.dimensions import Value

Kind = Literal["dropouts", "exclusions", "unjudged", "unlabeled"]
# What is missing, at which level, and its share there and at the baseline.
Imbalance = tuple[Kind, Value, float, float]
# In a large log, a gap can be more than chance and still too small to matter.
_SMALLEST_GAP = 0.02


def imbalances(analysis: Analysis, factor: str, baseline: Value) -> Iterator[Imbalance]:
    """Those that are more than chance. It is a warning, and so uses the ordinary test even in an open study."""
    log, rows = analysis.log, analysis.sample.interactions
    if factor == "condition":
        yield from _unlike("dropouts", _dropouts(analysis), baseline)
    if log.annotations.exclusions:
        logged = analysis.filtered(log.interactions)
        yield from _unlike("exclusions", logged.select("cluster", level=factor, missing="excluded"), baseline)
    yield from _unlike("unjudged", rows.select("cluster", level=factor, missing=~col("judged")), baseline)
    lacks_a_label = ~col("judged") | col("by_clicks")
    yield from _unlike("unlabeled", rows.select("cluster", level=factor, missing=lacks_a_label), baseline)


def _dropouts(analysis: Analysis) -> pl.DataFrame:
    """A row for each condition that each person reached. Someone who didn't finish is missing from their last."""
    people = completeness(analysis.log).filter(~col("is_excluded"))
    if analysis.query.filter_pairs():
        selected = analysis.sample.interactions["participant"].unique().cast(pl.String)
        people = people.filter(col("participant").is_in(selected.implode()))
    steps = people.with_row_index("cluster").with_columns(last=col("reached").list.last())
    return steps.explode("reached", empty_as_null=False).select(
        "cluster", level="reached", missing=~col("is_complete") & (col("reached") == col("last"))
    )


def _unlike(kind: Kind, rows: pl.DataFrame, baseline: Value) -> Iterator[Imbalance]:
    shares = dict(rows.group_by("level").agg(col("missing").mean()).drop_nulls().iter_rows())
    if baseline not in shares or max(shares.values()) - min(shares.values()) < _SMALLEST_GAP:
        return
    sums = rows.group_by("level", "cluster").agg(col("missing").sum(), pl.len()).sort("cluster")
    sides = {level: _side(part) for (level,), part in sums.partition_by("level", as_dict=True).items()}
    levels = sorted(shares.keys() - {baseline})
    tests = (gap_between(sides[level], sides[baseline]).tests().fixed for level in levels)
    verdicts = holm_verdicts([verdict_of(test, FINAL, clusters=0) for test in tests])
    for level, verdict in zip(levels, verdicts, strict=True):
        if verdict.is_clear and abs(verdict.difference) >= _SMALLEST_GAP:
            yield kind, level, shares[level], shares[baseline]


def _side(sums: pl.DataFrame) -> Side:
    tops, bottoms = (sums[name].to_numpy().astype(float) for name in ("missing", "len"))
    return Side(Arm(sums["cluster"].to_numpy().astype(np.intp), tops, bottoms))

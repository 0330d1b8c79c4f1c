"""What the accuracy measures would be if a low top score gave no candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Annotated

import polars as pl
from pydantic import Field

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.estimate import Row, estimate
from firststrike.analysis.query.groups import Group, Split
from firststrike.analysis.query.query import read_dimensions
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.results import Internal
from firststrike.log.derived.judging import UsedOracle

# What each measure counts for an interaction that is given no candidates.
_WITH_NO_CANDIDATES = {
    "accuracy": pl.col("right_count") == 0,
    "perfect_recall": pl.lit(False),
    "coverage": pl.lit(False),
}
THRESHOLD_MEASURES = tuple(_WITH_NO_CANDIDATES)
_STEPS = 10


@dataclass(frozen=True, kw_only=True)
class AtThreshold:
    """Three measures at one threshold, in one group."""

    threshold: float
    accuracy: float | None
    perfect_recall: float | None
    coverage: float | None
    group: Annotated[Group, Field(exclude_if=lambda group: not group)]
    rows: Internal[dict[str, Row]]


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The measures at each threshold."""

    oracle: UsedOracle
    rows: list[AtThreshold]


def thresholds(analysis: Analysis, *, at: Sequence[float] = (), by: Sequence[str] = ()) -> Thresholds:
    """At the thresholds given or, with none, at eleven across the scores."""
    return Thresholds(
        oracle=analysis.oracle, rows=at_thresholds(analysis.sample, at=at, by=read_dimensions(by))
    )


def at_thresholds(
    sample: Sample, *, at: Sequence[float] = (), by: Sequence[str | Split] = ()
) -> list[AtThreshold]:
    """For each group, each threshold. A candidate with no score always stays."""
    levels = at or _usual_levels(sample)
    measures = []
    for level in levels:
        falls_back = (pl.col("top_score") < level).fill_null(False)
        for key, counted in _WITH_NO_CANDIDATES.items():
            numerator = (falls_back & counted) | (~falls_back & ratio(key).numerator)
            measures.append(replace(ratio(key), numerator=numerator))
    rows, width = estimate(sample, by=by, measures=measures), len(THRESHOLD_MEASURES)
    results = []
    for start, level in zip(range(0, len(rows), width), cycle(levels)):
        by_key = {row.metric: row for row in rows[start : start + width]}
        values = {key: row.value for key, row in by_key.items()}
        results.append(AtThreshold(threshold=level, **values, group=rows[start].group, rows=by_key))
    return results


def _usual_levels(sample: Sample) -> list[float]:
    """Tenths for scores that are probabilities; otherwise steps through the scores seen."""
    scores = sample.interactions["top_score"].drop_nulls()
    tenths = [step / _STEPS for step in range(_STEPS + 1)]
    if scores.is_between(0, 1).all():
        return tenths
    return sorted({float(f"{scores.quantile(share):.3g}") for share in tenths})

"""Takes measures over a selection: one row for each group and measure."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from firststrike.evaluation.caveats import CAVEATS, EVERY, PER_PARTICIPANT, Caveat, cluster_notes
from firststrike.evaluation.cells import Rows, Term, terms_of
from firststrike.evaluation.groups import Groups, groups_of
from firststrike.evaluation.intervals import (
    ClusteredRatio,
    Floats,
    finite,
    floor_interval,
    plain_interval,
    share_interval,
)
from firststrike.evaluation.measures import MEASURES, Measure, Quantile, Ratio, bounds
from firststrike.evaluation.quantiles import SortedGroups
from firststrike.evaluation.selection import Selection
from firststrike.settings import Settings


class Row(NamedTuple):
    group: dict[str, Any]
    metric: str
    value: float | None
    numerator: float | None
    denominator: float
    low: float | None
    high: float | None
    clusters: int
    notes: list[str]


def estimate(
    selection: Selection, by: Sequence[str] = (), measures: Sequence[Ratio | Quantile] = MEASURES
) -> list[Row]:
    populations = sorted({measure.basis.population for measure in measures})
    groups = groups_of(selection, by, populations)
    if "interactions" in populations:
        groups.cells("interactions").sum_ahead(_terms(measures))
    estimator = _Estimator(groups, selection.settings)
    per_measure = [estimator.rows(measure) for measure in measures]
    return [row for in_group in zip(*per_measure, strict=True) for row in in_group]


def _caveats(measure: Measure) -> list[Caveat]:
    return [caveat for caveat in CAVEATS if any(measure.basis is basis for basis in caveat.bases)]


def _terms(measures: Sequence[Ratio | Quantile]) -> list[Term]:
    own = [measure for measure in measures if measure.basis.population == "interactions"]
    caveats = dict.fromkeys(caveat for measure in own for caveat in _caveats(measure))
    return [
        *(term for measure in own for term in terms_of(measure)),
        *((EVERY, value) for caveat in caveats for value in (caveat.part, caveat.whole)),
    ]


def numbers(values: Floats) -> list[float | None]:
    return [finite(value) for value in values.tolist()]


def _count(value: float) -> float:
    return int(value) if value.is_integer() else value


def cluster_noun(frame: pl.DataFrame) -> str:
    anonymous = frame["participant"].null_count()
    if not anonymous:
        return "participants"
    return "threads" if anonymous == len(frame) else "participants or threads"


class _Estimator:
    def __init__(self, groups: Groups, settings: Settings) -> None:
        self.groups, self.settings, self.labels = groups, settings, groups.labels()
        self._sorted: dict[str, SortedGroups] = {}
        self._caveats: dict[Caveat, list[str | None]] = {}

    def rows(self, measure: Ratio | Quantile) -> list[Row]:
        rows = self.groups.cells(measure.basis.population).over(measure.basis)
        if not rows.count:
            numerator = 0 if isinstance(measure, Ratio) else None
            note = self._why_empty(measure)
            return [
                Row(label, measure.key, None, numerator, 0, None, None, 0, [note]) for label in self.labels
            ]
        if isinstance(measure, Ratio):
            ratio = rows.ratio(measure).merged()
            value, (low, high) = ratio.value, self._interval(measure, ratio)
        else:
            if measure.column not in self._sorted:
                self._sorted[measure.column] = SortedGroups(rows, measure.column)
            value, low, high, ratio = self._sorted[measure.column].estimate(measure.share)
        return self._annotated(measure, rows, ratio, numbers(value), numbers(low), numbers(high))

    def _interval(self, measure: Ratio, ratio: ClusteredRatio) -> tuple[Floats, Floats]:
        if measure.unit == "share":
            return share_interval(ratio)
        if measure.unit in ("attempts", "rank"):
            return floor_interval(ratio)
        return plain_interval(ratio, *bounds(measure.unit, self.settings))

    def _annotated(
        self,
        measure: Ratio | Quantile,
        rows: Rows,
        ratio: ClusteredRatio,
        values: list[float | None],
        lows: list[float | None],
        highs: list[float | None],
    ) -> list[Row]:
        caveats = [self._caveat_notes(caveat) for caveat in _caveats(measure)]
        doubts, withheld = self._doubts(measure, rows)
        noun, sizes = cluster_noun(rows.cells.frame), rows.totals()
        result = []
        for index, label in enumerate(self.labels):
            value, low, high = values[index], lows[index], highs[index]
            clusters, denominator = int(ratio.clusters[index]), _count(float(ratio.denominator[index]))
            notes = [doubt] if (doubt := doubts[index]) else []
            if value is None:
                notes = [self._why_empty(measure, has_rows=sizes[index] > 0)]
            elif withheld[index]:
                value = low = high = None
            else:
                notes += [note for per_group in caveats if (note := per_group[index])]
                if rows.cells.per_cluster:
                    notes.append(
                        PER_PARTICIPANT if isinstance(measure, Ratio) else "Quantiles are always pooled."
                    )
                notes += cluster_notes(clusters, ratio.largest_share[index], low is not None, noun)
                if isinstance(measure, Quantile) and denominator * (1 - measure.share) < 3:
                    notes.append(f"{denominator} values are too few to place this percentile well.")
            numerator = _count(float(ratio.numerator[index])) if isinstance(measure, Ratio) else None
            result.append(Row(label, measure.key, value, numerator, denominator, low, high, clusters, notes))
        return result

    def _why_empty(self, measure: Measure, has_rows: bool = False) -> str:
        if not self.groups.can_group(measure.basis.population):
            return "Overall ratings can be grouped only by condition, participant and day."
        if has_rows:
            return f"There are {measure.basis.noun}, but none adds to this measure's denominator."
        return f"No {measure.basis.noun}. {measure.basis.needs}"

    def _doubts(self, measure: Measure, rows: Rows) -> tuple[list[str | None], list[bool]]:
        if not isinstance(measure, Ratio) or measure.doubt is None:
            return [None] * self.groups.count, [False] * self.groups.count
        part, whole = rows.totals(measure.doubt.part), rows.totals(measure.doubt.whole)
        return _notes(f"{measure.doubt.note} {measure.doubt.needs}", part, whole), (
            part > measure.doubt.allowed * whole
        ).tolist()

    def _caveat_notes(self, caveat: Caveat) -> list[str | None]:
        if caveat not in self._caveats:
            rows = self.groups.cells("interactions").over(EVERY)
            part = rows.totals(caveat.part)
            whole = rows.totals(caveat.whole) if part.any() else part
            self._caveats[caveat] = _notes(caveat.note, part, whole)
        return self._caveats[caveat]


def _notes(template: str, parts: Floats, wholes: Floats) -> list[str | None]:
    pairs = zip(parts.astype(np.int64).tolist(), wholes.astype(np.int64).tolist(), strict=True)
    return [template.format(part=part, whole=whole) if part else None for part, whole in pairs]

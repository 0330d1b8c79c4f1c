"""Where does the parser do worst? Each slice of each dimension against the rest of the study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from firststrike.analysis.compare.verdict import Verdict, holm_verdicts, verdict_of
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import Groups
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.query.slicing import Slicing, dimensions_of, slicing_to_draw
from firststrike.analysis.stats.anytime import Watch
from firststrike.analysis.stats.arms import Arm, one_group
from firststrike.analysis.stats.cells import Subset
from firststrike.analysis.stats.differences import Contrast, difference, t_test
from firststrike.analysis.stats.intervals import ClusteredRatio, Floats, Spread
from firststrike.model.dimensions import Value, is_answer, is_key
from firststrike.model.events.fields import Field

FEWEST_CLUSTERS, MOST_SLICES, MOST_KEYS = 5, 50, 20
# One person can't be tested against the rest, and a later attempt follows a miss by definition.
_NOT_SLICES = ("participant", "session", "attempt")


@dataclass(kw_only=True)
class Gap:
    """One slice's value, less that of all the other interactions. `size` counts those in its selection."""

    field: Field
    slice: Value
    value: float
    rest: float
    verdict: Verdict
    size: int
    selection: Selection


class Worst(NamedTuple):
    """The slices that do worse than the rest, the surest first, and how many were tested in all."""

    gaps: list[Gap]
    tested: int


def worst_slices(sample: Sample, measure: Ratio, watch: Watch) -> Worst:
    """The sample must be of one parser. The measure must be of interactions, and have a better direction."""
    # A sample of labels is too small to search many slices by.
    sample = replace(sample, corrects=False)
    overall = Measured(Groups(sample, [], ["interactions"]), measure, per_person=False)
    if overall.is_withheld[0] or not overall.rows.count:
        return Worst(gaps=[], tested=0)
    whole = _Whole(sample, measure, overall.rows)
    fields = [field for field in dimensions_of(sample.log) if field.name not in _NOT_SLICES]
    # What people answered afterwards is an effect of how the parser did, and no place to fix it.
    fields = [field for field in fields if not is_answer(field.name)]
    keys = [field.name for field in fields if is_key(field.name)][:MOST_KEYS]
    # One pass over the log loads them all.
    sample.log.metadata.columns(keys)
    # The field that a custom measure is the mean of would only explain itself.
    averaged = [custom.field for custom in sample.settings.measures if custom.metric == measure.key]
    names = [field.name for field in fields if not is_key(field.name)] + keys
    slicings = [slicing_to_draw(sample.log, name) for name in names if name not in averaged]
    gaps = [gap for slicing in slicings for gap in whole.gaps(slicing, watch)]
    for gap, verdict in zip(gaps, holm_verdicts([gap.verdict for gap in gaps]), strict=True):
        gap.verdict = verdict
    sign = 1 if measure.better == "higher" else -1
    worse = [gap for gap in gaps if sign * gap.verdict.difference < 0]
    worse.sort(
        key=lambda gap: (0 if gap.verdict.is_clear else gap.verdict.p_alone, sign * gap.verdict.difference)
    )
    return Worst(gaps=worse, tested=len(gaps))


class _Whole:
    """A measure's sums in each cluster of a sample."""

    def __init__(self, sample: Sample, measure: Ratio, rows: Subset) -> None:
        self._sample, self._measure = sample, measure
        self._sums = np.stack([rows.sums(measure.numerator), rows.sums(measure.denominator)])
        self._count = rows.count
        # Clusters with equal sums are counted together, since a log with no participants has very many.
        self._kinds, self._kind_of = np.unique(self._sums[0] + 1j * self._sums[1], return_inverse=True)
        self._repeats = np.bincount(self._kind_of)
        tops = rows.values(measure.numerator).cast(pl.Float64).fill_null(0).to_numpy()
        bottoms = np.ones(len(tops))
        if measure.denominator is not None:
            bottoms = rows.values(measure.denominator).cast(pl.Float64).fill_null(0).to_numpy()
        # The variance of the ratio in one interaction, were all of them independent.
        self._spread = math.inf
        if bottoms.sum() > 0:
            self._spread = float(np.var(tops - bottoms * tops.sum() / bottoms.sum()) / bottoms.mean() ** 2)

    def gaps(self, slicing: Slicing, watch: Watch) -> Iterator[Gap]:
        """For each of the dimension's largest slices that can be tested."""
        measure, values = self._measure, self._sample.values(slicing.values).alias("slice")
        counts = values.drop_nulls().value_counts().filter(pl.col("count") >= FEWEST_CLUSTERS)
        largest = counts.sort("count", "slice", descending=[True, False])["slice"].head(MOST_SLICES)
        if values.n_unique() < 2 or largest.is_empty():
            return
        kept = pl.when(slicing.values.is_in(largest.to_list())).then(slicing.values)
        groups = Groups(self._sample, [replace(slicing.split("slice"), values=kept)], ["interactions"])
        measured = Measured(groups, measure, per_person=False)
        sizes = measured.sizes
        for place, group in enumerate(groups.labels):
            arm = measured.arm(place)
            if group["slice"] is None or len(arm.clusters) < FEWEST_CLUSTERS:
                continue
            inside, rest = self._against_the_rest(arm)
            contrast = difference(inside, rest) if rest.clusters[0] >= FEWEST_CLUSTERS else None
            if contrast and contrast.difference is not None:
                size, fewest = int(sizes[place]), int(min(inside.clusters[0], rest.clusters[0]))
                least_sure = self._least_sure(contrast.difference, size=size, degrees=fewest - 1)
                verdicts = [verdict_of(test, watch, clusters=fewest) for test in (contrast, least_sure)]
                p = max((verdict.p for verdict in verdicts if verdict.p is not None), default=1)
                yield Gap(
                    field=slicing.field,
                    slice=group["slice"],
                    value=float(inside.value[0]),
                    rest=float(rest.value[0]),
                    verdict=Verdict(difference=contrast.difference, p=p, p_alone=p, is_interim=watch.is_open),
                    size=size,
                    selection=groups.selections[place].behind(measure.key),
                )

    def _against_the_rest(self, arm: Arm) -> tuple[ClusteredRatio, ClusteredRatio]:
        """Each has a cell for every cluster of the slice, and then one for each kind of the others."""
        others = self._repeats - np.bincount(self._kind_of[arm.clusters], minlength=len(self._kinds))
        kinds = self._kinds[others > 0]
        sums = np.stack([arm.numerators, arm.denominators])
        remainder = self._sums[:, arm.clusters] - sums
        inside = np.hstack([sums, np.zeros((2, len(kinds)))])
        rest = np.hstack(
            [np.where(np.isclose(remainder, 0, atol=1e-12), 0, remainder), [kinds.real, kinds.imag]]
        )
        repeats = np.concatenate([np.ones(len(arm.clusters)), others[others > 0]]).astype(float)
        return self._ratio(inside, repeats), self._ratio(rest, repeats)

    def _ratio(self, sums: Floats, repeats: Floats) -> ClusteredRatio:
        pooled = one_group(sums[0], sums[1], repeats)
        return pooled.per_cluster() if self._sample.is_per_person else pooled

    def _least_sure(self, gap: float, *, size: int, degrees: float) -> Contrast:
        """A small slice that happens to hold only misses shows no variance of its inside, so the study's is a floor."""
        variance = self._spread * (1 / size + 1 / max(self._count - size, 1))
        return t_test(gap, Spread(np.array([variance]), np.array([degrees])), scale=0)

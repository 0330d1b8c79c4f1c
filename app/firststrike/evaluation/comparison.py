"""Each condition against a baseline, on ratio measures."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from firststrike.evaluation.caveats import FEW_CLUSTERS, dominates
from firststrike.evaluation.cells import Cells, terms_of
from firststrike.evaluation.differences import Design, difference, holm
from firststrike.evaluation.estimate import cluster_noun
from firststrike.evaluation.groups import groups_of
from firststrike.evaluation.intervals import ClusteredRatio, finite
from firststrike.evaluation.measures import MEASURES, Ratio
from firststrike.evaluation.selection import Selection

RATIOS = tuple(measure for measure in MEASURES if isinstance(measure, Ratio))


class Comparison(NamedTuple):
    """`difference` is the condition's value less the baseline's."""

    metric: str
    condition: str | None
    difference: float | None
    low: float | None
    high: float | None
    p: float | None
    p_holm: float | None
    design: Design | None
    value: float | None
    baseline_value: float | None
    clusters: int
    notes: list[str]


def paired_by_input(selection: Selection) -> Selection | None:
    """With no participants, conditions that were given the same inputs are paired by text and situation."""
    frame = selection.interactions
    if frame.is_empty() or frame["participant"].count():
        return None
    same_input = ("text", "situation")
    if frame.select((pl.col("condition").n_unique().over(same_input) > 1).mean()).item() < 0.5:
        return None
    return replace(
        selection, interactions=frame.with_columns(cluster=pl.col("cluster").first().over(same_input))
    )


def compare(
    selection: Selection, baseline: str | None, measures: Sequence[Ratio] = RATIOS, noun: str | None = None
) -> list[Comparison]:
    groups = groups_of(
        selection, ["condition"], sorted({"interactions", *(m.basis.population for m in measures)})
    )
    names: list[str | None] = groups.keys["condition"].to_list()
    own_terms = (term for m in measures if m.basis.population == "interactions" for term in terms_of(m))
    groups.cells("interactions").sum_ahead(own_terms)
    found = []
    for measure in measures:
        cells = groups.cells(measure.basis.population)
        rows = cells.over(measure.basis)
        ratio, withheld = rows.ratio(measure), np.zeros(groups.count, bool)
        if measure.doubt:
            withheld = rows.totals(measure.doubt.part) > measure.doubt.allowed * rows.totals(
                measure.doubt.whole
            )
        own = [
            _one(
                measure,
                name,
                *(_arm(cells, ratio, names.index(n), withheld) for n in (name, baseline)),
                noun=noun or cluster_noun(cells.frame),
            )
            for name in names
            if name != baseline
        ]
        found += [row._replace(p_holm=p) for row, p in zip(own, holm([row.p for row in own]), strict=True)]
    return found


def _arm(
    cells: Cells, ratio: ClusteredRatio, group: int, withheld: np.typing.NDArray[np.bool_]
) -> ClusteredRatio:
    """One condition, with a cell for every cluster of the selection."""
    width, own = int(cells.cell_clusters.max(initial=0)) + 1, (cells.cell_groups == group) & ~withheld[group]
    numerators, denominators = (
        np.bincount(cells.cell_clusters[own], sums[own], width).astype(np.float64)
        for sums in (ratio.cell_numerators, ratio.cell_denominators)
    )
    return ClusteredRatio(numerators, denominators, np.zeros(width, np.intp), 1)


def _one(measure: Ratio, name: str | None, *arms: ClusteredRatio, noun: str) -> Comparison:
    contrast = difference(*arms)
    notes = []
    if contrast.difference is None:
        notes.append(
            f"Not measured in both conditions. {(measure.doubt and measure.doubt.needs) or measure.basis.needs}"
        )
    else:
        fewest = int(min(arm.clusters[0] for arm in arms))
        if contrast.p is None:
            cause = (
                f"it takes two {noun} in each condition"
                if fewest < 2
                else f"the {noun} show no variation to test"
            )
            notes.append(f"No test: {cause}.")
        if 2 <= fewest < FEW_CLUSTERS:
            notes.append(f"Only {fewest} {noun} in one condition.")
        if shares := [
            arm.largest_share[0] for arm in arms if dominates(int(arm.clusters[0]), arm.largest_share[0])
        ]:
            notes.append(f"One of the {noun} supplies {max(shares):.0%} of a condition's data.")
    values = (finite(arm.value[0]) for arm in arms)
    clusters = int((arms[0].active | arms[1].active).sum())
    return Comparison._make(
        (measure.key, name, *contrast[:4], None, contrast.design, *values, clusters, notes)
    )

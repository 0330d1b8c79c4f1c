"""Measures thousands of simulated studies at once, as the product does, but from columns in place of events."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import expit

from firststrike.analysis.compare.comparison import differences
from firststrike.analysis.measures.definition import Basis, Quantile, Ratio
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.groups import Split
from tests.support.logs import said, select

_ANY = Basis(family="simulated", noun="rows", rows=pl.col("top").is_not_null(), needs="")
_NAMED = {"key": "simulated", "label": "Simulated", "better": "neither", "basis": _ANY, "definition": ""}
_STUDY = Split("study", pl.col("study"), lambda selection, _: selection)
_STUDIES_COMPARED_AT_ONCE = 100


def ratio_in(unit):
    return Ratio(**_NAMED, unit=unit, numerator=pl.col("top"), denominator=pl.col("bottom"))


def quantile_at(share):
    return Quantile(**_NAMED, unit="ms", column="top", share=share)


def sample_of(top, bottom=1, *, axes, query=None):
    """`axes` names the dimensions of the arrays, such as study and cluster. A NaN in `top` is no row."""
    places = dict(zip(axes.split(), np.indices(top.shape).reshape(top.ndim, -1), strict=True))
    sums = {"top": top.ravel(), "bottom": np.broadcast_to(bottom, top.shape).ravel()}
    frame = pl.DataFrame(places | sums).cast({"top": pl.Float64}).drop_nans("top")
    frame = frame.with_columns(participant=pl.col("cluster"), seq=1, id=pl.lit("i"), counts=True)
    return replace(select([said()], query=query), interactions=frame)


def intervals(sample, measure, **options):
    """The low ends and the high ends, with NaN for a study that has none."""
    rows = estimate(sample, by=[_STUDY], measures=[measure], **options)
    return np.array([(row.low, row.high) for row in rows], float).T


def coverage(sample, measure, truth):
    """The share of the studies whose interval holds the truth. One with no interval misses."""
    low, high = intervals(sample, measure)
    return np.mean((low <= truth) & (truth <= high))


def p_values(sample, measure, **options):
    """Of condition 1 against condition 0, in each study."""
    batches = sample.interactions.with_columns(batch=pl.col("study") // _STUDIES_COMPARED_AT_ONCE)
    found = []
    for batch in batches.partition_by("batch"):
        rows, _ = differences(
            replace(sample, interactions=batch), baseline=0, measures=[measure], by=[_STUDY], **options
        )
        found += [1 if row.p is None else row.p for row in rows]
    return np.array(found)


def hits(rng, logits, tries=1):
    return rng.binomial(tries, expit(logits)).astype(float)

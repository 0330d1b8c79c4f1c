"""How two of people's values go together."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from polars import col

_FEWEST_DEGREES = 3
# A spread this small is only rounding.
_ROUNDING = 1e-9


class Correlation(NamedTuple):
    """With its 95% interval, by Fisher's z, and its two-sided p."""

    r: float
    low: float
    high: float
    df: int
    p: float
    is_within: bool


def correlation(points: pl.DataFrame) -> Correlation | None:
    """Of `x` and `y`, with the `level` held fixed. None if there are too few points, or either doesn't vary.

    If most people have several points, it is the repeated-measures correlation (Bakdash and Marusich, 2017).
    Otherwise it is Spearman's, of each `participant`'s means.
    """
    from scipy.special import ndtri, stdtr

    points, both = points.drop_nulls(["participant", "x", "y"]), col("x", "y")
    people = points.group_by("participant").agg(both.mean(), col("level").first(), pl.len())
    if len(points) < _FEWEST_DEGREES:
        return None
    is_within = 2 * (people["len"] > 1).sum() > len(people)
    rows = points if is_within else people.with_columns(both.rank(), participant=0)
    figures = pl.exclude("participant")
    columns = rows.select("x", "y", "participant", "level").to_dummies("level")
    centered = columns.select(figures - figures.mean().over("participant")).to_numpy()
    values, levels = centered[:, :2], centered[:, 2:]
    fit, _, fitted, _ = np.linalg.lstsq(levels, values, rcond=_ROUNDING)
    left, df = values - levels @ fit, len(rows) - rows["participant"].n_unique() - int(fitted) - 1
    if (
        df < _FEWEST_DEGREES
        or (left.std(axis=0) <= _ROUNDING * np.abs(rows.select(both).to_numpy()).max(axis=0)).any()
    ):
        return None
    # At just 1, neither z nor t has a value.
    r = float(np.corrcoef(left.T)[0, 1].clip(_ROUNDING - 1, 1 - _ROUNDING))
    z, half = math.atanh(r), ndtri(0.975) / math.sqrt(df - 1)
    p = 2 * stdtr(df, -abs(r) * math.sqrt(df / (1 - r**2)))
    return Correlation(r, math.tanh(z - half), math.tanh(z + half), df, float(p), is_within)

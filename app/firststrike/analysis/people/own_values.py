"""Each person's own value of a measure, and how their ratings go with what was measured."""

from typing import NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.stats.correlation import Correlation, correlation
from firststrike.log.dimension_values import can_compute
from firststrike.model.dimensions import Value


class Described(NamedTuple):
    """Some people's own values. One person's have no SD."""

    people: int
    mean: float
    sd: float | None


def own_values(sample: Sample, measure: Ratio | Quantile, level: pl.Expr) -> pl.DataFrame:
    """The `value` of each `participant` at each `level`, which is given as text."""
    rows = sample.with_skipped.frame(measure.basis.population, using=[level])
    level = level if can_compute(level, rows.columns) else pl.lit(None)
    if isinstance(measure, Quantile):
        rows = rows.with_columns(part=measure.column)
        value = col("part").quantile(measure.share, "linear")
    else:
        rows = rows.with_columns(
            part=measure.numerator, whole=1 if measure.denominator is None else measure.denominator
        )
        value = col("part").sum() / col("whole").sum()
    people = rows.filter(measure.basis.rows).group_by("participant", level=level.cast(pl.String))
    return people.agg(value=value.cast(pl.Float64)).filter(
        col("value").is_finite(), col("participant").is_not_null()
    )


def described(values: pl.DataFrame) -> dict[Value, Described]:
    """Own values, at each level."""
    levels = values.group_by("level").agg(pl.len(), mean=col("value").mean(), sd=col("value").std())
    return {level: Described(*figures) for level, *figures in levels.iter_rows()}


class Association(NamedTuple):
    """Any two measures that differ between levels go together `overall`. So it is taken with the level `fixed` too."""

    overall: Correlation
    fixed: Correlation | None


def association(ratings: pl.DataFrame, figures: pl.DataFrame) -> Association | None:
    """Of two measures' own values. A rating that names no level goes with the mean of the person's figures."""
    if not ratings["level"].count():
        figures = figures.group_by("participant").agg(col("value").mean())
    keys = [name for name in ("participant", "level") if name in figures.columns]
    points = ratings.rename({"value": "y"}).join(figures.rename({"value": "x"}), on=keys)
    if (overall := correlation(points.with_columns(level=0))) is None:
        return None
    return Association(overall, correlation(points) if points["level"].n_unique() > 1 else None)


def felt_against_waited(sample: Sample) -> Correlation | None:
    """Each input's speed rating, against the log of its wall time. A wait is felt in proportion, not by the ms."""
    waited = col("latency_ms").cast(pl.Float64).clip(1).log()
    return correlation(
        sample.interactions.select("participant", level=0, x=waited, y=col("speed_rating").cast(pl.Float64))
    )

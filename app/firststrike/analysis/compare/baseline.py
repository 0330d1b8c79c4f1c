"""Which level the others are set against."""

from polars import col

from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.slicing import Slicing
from firststrike.errors import BadInput, quoted
from firststrike.model.dimensions import Value

MAX_LEVELS = 200
VERSION = "parser_version"


def find_baseline(sample: Sample, factor: Slicing, baseline: str | None = None) -> Value:
    """The level that is written so or, with none given, the usual one. Raises `BadInput`."""
    levels = factor.present(sample).drop_nulls()
    if not baseline:
        return _usual(sample, factor, levels.to_list())
    chosen = levels.filter(levels.cast(str).is_in(sample.log.spellings(factor.field.name, baseline)))
    if chosen.is_empty():
        known = quoted(levels.head(MAX_LEVELS).cast(str).to_list(), 300)
        message = f"The baseline {quoted(baseline)} is not among the values of {factor.field.name}, {known}."
        raise BadInput("no_such_condition", message)
    level: Value = chosen[0]
    return level


def _usual(sample: Sample, factor: Slicing, levels: list[Value]) -> Value:
    """The design's first condition, or else the first that can be tested: a stray event must not take its place."""
    name, design = factor.field.name, sample.settings.design
    if len(levels) < 2:
        return next(iter(levels), None)
    if name == "condition" and design and design.conditions[0] in levels:
        return design.conditions[0]
    if name == VERSION:
        levels = _before_the_newest(sample)
    sizes = sample.frame(using=[factor.values]).group_by(level=factor.values)
    has_two_clusters = dict(sizes.agg(col("cluster").min() < col("cluster").max()).iter_rows())
    return next((level for level in levels if has_two_clusters[level]), levels[0])


def versions(sample: Sample) -> list[Value]:
    """Those in the sample, the newest first. One began after a twentieth of its inputs, lest a wrong clock decide."""
    logged = sample.log.interactions.select(VERSION, "excluded").with_row_index("row").filter(excluded=False)
    starts = logged.drop_nulls().group_by(VERSION).agg(col("row").quantile(0.05, "lower"))
    in_order = starts.sort("row", descending=True)[VERSION]
    return in_order.filter(in_order.is_in(sample.interactions[VERSION].unique().implode())).to_list()


def _before_the_newest(sample: Sample) -> list[Value]:
    """Another condition may have another parser, so its versions come last."""
    newest, *earlier = versions(sample)
    pairs = sample.interactions.select("condition", VERSION).unique()
    shares_a_condition = (col(VERSION) == newest).any().over("condition")
    akin = set(pairs.filter(shares_a_condition)[VERSION])
    return sorted(earlier, key=lambda version: version not in akin)

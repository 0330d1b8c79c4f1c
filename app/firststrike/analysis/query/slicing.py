"""A dimension as something to draw or compare by: its slices, in an order that no filter changes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from firststrike.analysis.query.groups import Split, sort_keys
from firststrike.analysis.query.matches import within
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.log.dimension_values import dimension_numbers, dimension_values
from firststrike.log.study_log import Log
from firststrike.model.dimensions import Value, as_text, dimension, is_key
from firststrike.model.events.fields import DIMENSIONS, Field, Kind

MOST_NUMBERS_APART = 12
_BINS = 5
_MOST_KEYS_LISTED = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Slicing:
    """A way to cut a study into slices.

    Attributes:
        values: Each interaction's slice.
        order: Every slice of the whole study.
        select: Narrows a selection to one slice.
    """

    field: Field
    values: pl.Expr
    order: pl.Series
    select: Callable[[Selection, Value], Selection]
    is_binned: bool = False

    def split(self, name: str) -> Split:
        """Groups by it, under this name."""
        return Split(name, self.values, lambda selection, group: self.select(selection, group[name]))

    def present(self, sample: Sample) -> pl.Series:
        """The slices that the sample's interactions fall in, in order."""
        present = sample.values(self.values).unique()
        return self.order.filter(self.order.is_in(present.implode(), nulls_equal=True))


def slicing(log: Log, name: str) -> Slicing:
    """A slice for each value. Names come in the design's order or that of first arrival, and numbers and dates rising."""
    field, order = dimension(name), log.values(name)
    if name == "condition" and log.settings.design:
        # Counterbalancing makes the first to arrive a matter of chance.
        places = {condition: place for place, condition in enumerate(log.settings.design.conditions)}
        order = order.gather(
            sorted(range(len(order)), key=lambda index: places.get(order[index], len(places)))
        )
    return Slicing(
        field=field,
        values=dimension_values(name),
        order=order if field.kind == Kind.NAME else order.sort(nulls_last=True),
        select=lambda selection, value: selection.only(name, value),
    )


def slicing_to_draw(log: Log, name: str) -> Slicing:
    """As `slicing`, but numbers in the metadata rise too, and many numbers are put in bins."""
    plain = slicing(log, name)
    known = plain.order.drop_nulls()
    if not (is_key(name) or known.dtype.is_numeric()):
        return plain
    if is_key(name) and known.to_frame().select(dimension_numbers(name)).to_series().has_nulls():
        return plain
    if len(known) > MOST_NUMBERS_APART:
        return _binned(log, plain)
    return replace(plain, order=plain.order.to_frame().sort(sort_keys(name), nulls_last=True).to_series())


def _binned(log: Log, plain: Slicing) -> Slicing:
    """Bins of about equal size. Each holds the values above the one before, up to its own upper edge."""
    name = plain.field.name
    numbers = dimension_numbers(name).cast(pl.Float64)
    seen = log.with_metadata(log.interactions, [name]).select(numbers).to_series().drop_nulls().sort()
    are_whole = bool((seen == seen.round()).all())
    inner = {
        _rounded(seen[len(seen) * step // _BINS], seen[-1] - seen[0], are_whole) for step in range(1, _BINS)
    }
    edges = sorted(edge for edge in inner if seen[0] <= edge < seen[-1]) or [seen[0]]
    limits = dict(zip(_labels(edges, are_whole), pairwise([None, *edges, None]), strict=True))
    labels = pl.Series([*limits, None], dtype=pl.Enum(list(limits)))
    place = pl.lit(pl.Series(edges)).search_sorted(numbers, "left")

    def select(selection: Selection, label: Value) -> Selection:
        if label is None:
            return selection.only(name, None)
        over, up_to = limits[str(label)]
        return selection.matching(within(name, over=over, up_to=up_to))

    values = pl.when(numbers.is_not_null()).then(pl.lit(labels).gather(place))
    return Slicing(field=plain.field, values=values, order=labels, select=select, is_binned=True)


def _rounded(edge: float, span: float, are_whole: bool) -> float:
    """To two figures, or to more where the values lie close together."""
    size = min(abs(edge), span)
    digits = 1 - math.floor(math.log10(size)) if size else 0
    try:
        return float(round(edge, min(digits, 0) if are_whole else digits))
    except OverflowError:
        return edge


def _labels(edges: list[float], are_whole: bool) -> list[str]:
    def between(low: float, high: float) -> str:
        if not are_whole:
            return f"over {as_text(low)} to {as_text(high)}"
        return as_text(high) if low + 1 == high else f"{as_text(low + 1)} to {as_text(high)}"

    inner = (between(low, high) for low, high in pairwise(edges))
    return [f"up to {as_text(edges[0])}", *inner, f"over {as_text(edges[-1])}"]


def dimensions_of(log: Log) -> list[Field]:
    """Those in which any interaction has a value, and then the commonest keys of the metadata."""
    has_values = log.interactions.select(dimension_values(name).is_not_null().any() for name in DIMENSIONS)
    built_in = [field for name, field in DIMENSIONS.items() if has_values[name].item()]
    return [*built_in, *map(dimension, log.metadata.names()[:_MOST_KEYS_LISTED])]

"""A dimension as something to draw or compare by: its slices, in an order that no filter changes."""

from dataclasses import dataclass, replace

import polars as pl

from firststrike.analysis.query.bins import Bins, even_bins
from firststrike.analysis.query.groups import Split, sort_keys
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.log.dimension_values import dimension_numbers, dimension_values
from firststrike.log.study_log import Log
from firststrike.model.dimensions import Value, dimension, is_key
from firststrike.model.events.fields import DIMENSIONS, Field, Kind

MOST_NUMBERS_APART = 12
_MOST_KEYS_LISTED = 200


@dataclass(frozen=True, eq=False, kw_only=True)
class Slicing:
    """A way to cut a study into slices. `order` has every slice of the whole study: its values, or its `bins`."""

    field: Field
    order: pl.Series
    bins: Bins | None = None

    @property
    def is_binned(self) -> bool:
        """Whether a slice is a range of numbers."""
        return self.bins is not None

    @property
    def values(self) -> pl.Expr:
        """Each interaction's slice."""
        return pl.lit(self.order).gather(self.bins.places) if self.bins else dimension_values(self.field.name)

    def select(self, selection: Selection, value: Value) -> Selection:
        """Narrows a selection to one slice."""
        if self.bins and value is not None:
            return selection.matching(self.bins.match(self.bins.labels.index(str(value))))
        return selection.only(self.field.name, value)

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
    return Slicing(field=field, order=order if field.kind == Kind.NAME else order.sort(nulls_last=True))


def slicing_to_draw(log: Log, name: str) -> Slicing:
    """As `slicing`, but numbers in the metadata rise too, and many numbers are put in bins."""
    plain = slicing(log, name)
    known = plain.order.drop_nulls()
    if not (is_key(name) or known.dtype.is_numeric()):
        return plain
    if is_key(name) and known.to_frame().select(dimension_numbers(name)).to_series().has_nulls():
        return plain
    if len(known) <= MOST_NUMBERS_APART:
        return replace(plain, order=plain.order.to_frame().sort(sort_keys(name), nulls_last=True).to_series())
    numbers = log.with_metadata(log.interactions, [name]).select(dimension_numbers(name))
    bins = even_bins(numbers.to_series())
    return replace(plain, order=pl.Series([*bins.labels, None], dtype=pl.Enum(bins.labels)), bins=bins)


def dimensions_of(log: Log) -> list[Field]:
    """Those in which any interaction has a value, and then the commonest keys of the metadata."""
    has_values = log.interactions.select(dimension_values(name).is_not_null().any() for name in DIMENSIONS)
    built_in = [field for name, field in DIMENSIONS.items() if has_values[name].item()]
    return [*built_in, *map(dimension, log.metadata.names()[:_MOST_KEYS_LISTED])]

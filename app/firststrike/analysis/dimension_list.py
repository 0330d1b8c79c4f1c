"""The dimensions that a study can be grouped and filtered by."""

from dataclasses import dataclass

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.slicing import dimensions_of
from firststrike.log.dimension_values import dimension_values
from firststrike.log.metadata import KEYS_HELD
from firststrike.model.dimensions import is_key
from firststrike.model.events.fields import DIMENSIONS


@dataclass(frozen=True, kw_only=True)
class Dimension:
    """Among the selected interactions: how many distinct values it has, and how many interactions have none."""

    name: str
    values: int
    missing: int


def dimension_list(analysis: Analysis) -> list[Dimension]:
    """Every field that is a dimension, and then the commonest keys of the metadata."""
    names = [*DIMENSIONS, *(field.name for field in dimensions_of(analysis.log) if is_key(field.name))]
    listed = []
    for start in range(0, len(names), KEYS_HELD):
        some = [dimension_values(name) for name in names[start : start + KEYS_HELD]]
        for column in analysis.sample.frame(using=some).select(some):
            values = column.drop_nulls().n_unique()
            listed.append(Dimension(name=column.name, values=values, missing=column.null_count()))
    return listed

"""The values behind a study's own measures."""

import polars as pl

from firststrike.errors import BadInput, quoted
from firststrike.log.dimension_values import dimension_values
from firststrike.log.metadata import MetadataSource, with_metadata
from firststrike.model.dimensions import is_metadata
from firststrike.model.events.fields import FIELDS, Kind
from firststrike.model.settings.study import Settings

# The squares of larger numbers would overflow.
_LARGEST = 1e100
_TRUTHS = {"true": 1.0, "false": 0.0}
_NUMERIC_FIELDS = [
    field.name for field in FIELDS if field.kind in (Kind.COUNT, Kind.FROM_ONE, Kind.MILLISECONDS)
]


def check_fields(settings: Settings) -> None:
    """Raises `BadInput` for a measure of a field that can hold no number."""
    for measure in settings.measures:
        if not (is_metadata(measure.field) or measure.field in _NUMERIC_FIELDS):
            allowed = f"metadata.KEY or one of {', '.join(_NUMERIC_FIELDS)}"
            message = f"A measure's field must be {allowed}, not {quoted(measure.field)}."
            raise BadInput("bad_setting", message)


def unreadable_column(metric: str) -> str:
    """The column that is true where a measure's field holds something, but no number."""
    return f"{metric} is unreadable"


def with_custom_columns(
    interactions: pl.DataFrame, source: MetadataSource, settings: Settings
) -> pl.DataFrame:
    """Adds a column under each measure's key: of booleans if the field holds only those, and else of numbers."""
    check_fields(settings)
    keys = {measure.field for measure in settings.measures if is_metadata(measure.field)}
    fields = with_metadata(interactions, source, keys)
    added = []
    for measure in settings.measures:
        given = fields.select(dimension_values(measure.field)).to_series()
        values = given.cast(pl.Float64) if given.dtype.is_numeric() else _read(given.cast(pl.String))
        is_unreadable = given.is_not_null() & values.is_null()
        added += [values.alias(measure.metric), is_unreadable.alias(unreadable_column(measure.metric))]
    return interactions.with_columns(added)


def _read(texts: pl.Series) -> pl.Series:
    texts = texts.str.strip_chars()
    numbers = _numbers(texts)
    if numbers.count() == texts.count():
        return numbers
    truths = texts.str.to_lowercase().replace_strict(_TRUTHS, default=None, return_dtype=pl.Float64)
    if truths.count() and not numbers.count():
        return truths.cast(pl.Boolean)
    return numbers.fill_null(truths)


def _numbers(texts: pl.Series) -> pl.Series:
    """A spreadsheet's cells are kept as they were written. A comma is read in the way that fits more of them."""
    numbers = texts.cast(pl.Float64, strict=False)
    if texts.str.contains(",", literal=True).any():
        with_point = numbers.fill_null(_written_with(texts, decimal=".", thousands=","))
        with_comma = _written_with(texts, decimal=",", thousands=".")
        if with_point.count() != with_comma.count():
            numbers = max(with_point, with_comma, key=pl.Series.count)
    return pl.select(pl.when(numbers.abs() < _LARGEST).then(numbers)).to_series()


def _written_with(texts: pl.Series, *, decimal: str, thousands: str) -> pl.Series:
    fitting = texts.str.extract(rf"^([-+]?(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)([{decimal}]\d+)?)$")
    plain = fitting.str.replace_many({thousands: "", decimal: "."})
    return plain.cast(pl.Float64, strict=False)

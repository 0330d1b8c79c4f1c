"""A dimension's values in a frame of events, and tests on them."""

from collections.abc import Collection, Sequence

import polars as pl

from firststrike.model.dimensions import Value, is_key


def dimension_values(name: str) -> pl.Expr:
    """Each event's value in a dimension. One that is not a column is worked out only when it is used."""
    if name == "day":
        return pl.col("wall_clock").dt.date().alias(name)
    if name == "attempt":
        return pl.when(pl.col("negotiation_result").is_not_null()).then("attempt")
    return pl.col(name)


def dimension_numbers(name: str) -> pl.Expr:
    """The values of a dimension or another column as numbers; null where a value of the metadata is none."""
    values = dimension_values(name)
    if not is_key(name):
        return values
    numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
    return pl.when(numbers.is_finite()).then(numbers)


def can_compute(values: pl.Expr, columns: Collection[str]) -> bool:
    """Whether a frame has the columns that it takes. Ratings, for one, have no situation."""
    return all(name in columns for name in values.meta.root_names())


def one_of(values: pl.Expr, allowed: Sequence[Value]) -> pl.Expr:
    """None among `allowed` lets the value be absent."""
    named = [value for value in allowed if value is not None]
    return values.is_in(named).fill_null(None in allowed)

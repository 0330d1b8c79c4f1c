"""An interval for the user's own expression, by the same method as for our measures."""

from collections.abc import Sequence

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.definition import Basis, Ratio, Unit
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.groups import Split
from firststrike.analysis.results import Note
from firststrike.errors import BadInput, quoted, unknown
from firststrike.reports.exports.result_files import ROW_COLUMNS, rows_frame

# A Polars expression, or the name of a column.
Values = pl.Expr | str
_TOP, _BOTTOM = col("own_numerator"), col("own_denominator")
_HAS_VALUE = (_TOP.is_finite() & _BOTTOM.is_finite()).fill_null(False)


def own_estimate(
    analysis: Analysis, table: pl.DataFrame, numerator: Values, denominator: Values, by: Sequence[Values]
) -> pl.DataFrame:
    """Σ numerator / Σ denominator over a tidy table, whose `id` says which interaction each row goes with."""
    columns = [_evaluated(table, values) for values in by]
    names = [*ROW_COLUMNS, *(column.name for column in columns)]
    if taken := next((name for name in names if names.count(name) > 1), None):
        raise _bad(f"The result would have two columns named {taken}. Rename one with .alias().")
    groups = pl.DataFrame(columns)
    top = _evaluated(table, numerator)
    parts = table.select(
        "id",
        *(column.alias(f"own_group_{column.name}") for column in groups),
        own_numerator=_numbers(top),
        own_denominator=_numbers(_evaluated(table, denominator)),
    )
    counted = parts.filter(_HAS_VALUE)
    if counted.select((_BOTTOM < 0).any()).item():
        raise _bad("The denominator is negative in some rows, so the ratio has no meaning.")
    is_a_column = isinstance(numerator, str) or numerator.meta.is_column()
    measure = Ratio(
        key=top.name,
        label=top.name,
        unit=_unit(counted, is_a_time=is_a_column and top.name.endswith("_ms")),
        better="neither",
        basis=Basis(family="own", noun="rows with a value", rows=_HAS_VALUE, needs=""),
        definition="The user's own.",
        numerator=pl.when(_HAS_VALUE).then(_TOP),
        denominator=pl.when(_HAS_VALUE).then(_BOTTOM),
    )
    rows = analysis.sample.interactions.join(parts, on="id", maintain_order="left")
    if parts["id"].has_nulls():
        skipped = analysis.sample.skipped.with_columns(parts.filter(col("id").is_null()))
        rows = pl.concat([rows, skipped], how="diagonal")
    splits = [
        Split(name, col(f"own_group_{name}"), lambda selection, _: selection) for name in groups.columns
    ]
    results = estimate(analysis.sample.of(rows), by=splits, measures=[measure])
    notes = list(analysis.notes)
    if missing := len(parts) - len(counted):
        notes.append(
            Note("no_value", f"{missing:,} of all {len(parts):,} rows have no value and are left out.")
        )
    for row in results:
        row.notes += notes
    types = groups.cast({pl.selectors.by_dtype(pl.Categorical, pl.Enum): pl.String}).schema
    named = (pl.Series(name, [row.group[name] for row in results], types[name]) for name in types)
    return rows_frame(results, named)


def _bad(message: str) -> BadInput:
    return BadInput("bad_expression", message)


def _evaluated(table: pl.DataFrame, given: Values) -> pl.Series:
    """Its value in each row."""
    expression = col(given) if isinstance(given, str) else given
    if not isinstance(expression, pl.Expr):
        raise _bad(f"{quoted(given)} is neither a Polars expression nor a column's name.")
    for name in expression.meta.root_names():
        if name and name not in table.columns:
            raise _bad(unknown(name, "a column of this table", table.columns))
    values = table.select(expression)
    if values.width != 1:
        raise _bad(f"{expression} gives {values.width} columns, and one is needed.")
    if expression.meta.is_literal(allow_aliasing=True):
        return table.with_columns(expression)[values.columns[0]]
    if len(values) != len(table):
        raise _bad(f"{expression} must give a value for each row. The summing is done for you.")
    return values.to_series()


def _numbers(values: pl.Series) -> pl.Series:
    if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)):
        raise _bad(f"{values.name} is {values.dtype}, not a number or a boolean. Cast it, or compare it.")
    return values.cast(pl.Float64)


def _unit(rows: pl.DataFrame, *, is_a_time: bool) -> Unit:
    """A column such as latency_ms gets the report's interval. A count out of a count is a share, within 0 and 1."""
    if rows.select((_TOP < 0).any()).item():
        return "number"
    if is_a_time:
        return "ms"
    are_counts = (_TOP % 1 == 0) & (_BOTTOM % 1 == 0)
    return "share" if rows.select((are_counts & (_TOP <= _BOTTOM)).all()).item() else "amount"

"""A report and a comparison as frames, and as CSV."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.query.query import read_dimensions
from firststrike.analysis.report import report
from firststrike.model.dimensions import Value, dimension
from firststrike.model.events.fields import Kind
from firststrike.reports.document.csv_file import csv_chunks
from firststrike.reports.exports.table import provenance
from firststrike.reports.words.comparisons import Comparison, Finding
from firststrike.reports.words.wording import UNNAMED

_NOTES = pl.List(pl.String)
ROW_COLUMNS = {
    "metric": pl.String(),
    **dict.fromkeys(("value", "numerator", "denominator", "low", "high"), pl.Float64()),
    "clusters": pl.Int64(),
    "notes": _NOTES,
    **dict.fromkeys(
        ("df", "effective_clusters", "per_person", "per_person_low", "per_person_high"), pl.Float64()
    ),
    "evidence": pl.String(),
    "sampled": pl.Int64(),
}
_FINDING_COLUMNS = {
    **dict.fromkeys(("difference", "low", "high", "p", "p_holm"), pl.Float64()),
    "design": pl.String(),
    **dict.fromkeys(("value", "baseline_value"), pl.Float64()),
    "clusters": pl.Int64(),
    "notes": _NOTES,
    "sentence": pl.String(),
    **dict.fromkeys(
        ("t", "df", "effect_size", "effect_size_low", "effect_size_high", "p_primary"), pl.Float64()
    ),
    "paired": pl.Int64(),
    **dict.fromkeys(("order_difference", "order_low", "order_high", "order_p"), pl.Float64()),
    "verdict": pl.String(),
    "p_anytime": pl.Float64(),
    "evidence": pl.String(),
}
_TEST_COLUMNS = dict.fromkeys(("f", "df1", "df2", "p", "p_holm", "p_anytime"), pl.Float64())
_TYPES = {Kind.NAME: pl.String, Kind.DATE: pl.Date}
_NOTES_AS_TEXT = pl.col("notes").list.join(" ").replace("", None)


def _columns(rows: Sequence[Any], columns: dict[str, Any]) -> list[pl.Series]:
    series = []
    for name, dtype in columns.items():
        values = [getattr(row, name) for row in rows]
        if name == "notes":
            values = [[note.text for note in notes] for notes in values]
        elif name == "verdict":
            values = [verdict.direction for verdict in values]
        series.append(pl.Series(name, values, dtype))
    return series


def _group_columns(rows: Sequence[Row | Finding], names: Iterable[str]) -> list[pl.Series]:
    return [_dimension_column(name, [row.group[name] for row in rows]) for name in names]


def _dimension_column(name: str, values: list[Value]) -> pl.Series:
    # A page's bins are named by text, whatever their dimension.
    is_text = any(isinstance(value, str) for value in values)
    return pl.Series(name, values, pl.String if is_text else _TYPES.get(dimension(name).kind, pl.Int32))


def rows_frame(rows: Sequence[Row], groups: Iterable[pl.Series]) -> pl.DataFrame:
    """The columns that name each row's group, then the rows' own fields."""
    return pl.DataFrame([*groups, *_columns(rows, ROW_COLUMNS)])


def report_frame(analysis: Analysis, *, by: Sequence[str]) -> pl.DataFrame:
    """The report's rows."""
    rows = report(analysis, by=by).rows
    return rows_frame(rows, _group_columns(rows, read_dimensions(by)))


def report_csv(analysis: Analysis, *, by: Sequence[str] = (), bom: bool = True) -> Iterator[bytes]:
    """The report's rows, with what they rest on."""
    frame = report_frame(analysis, by=by)
    frame = frame.with_columns(_NOTES_AS_TEXT, **provenance(analysis), top_n=analysis.settings.top_n)
    return csv_chunks([frame], bom=bom)


def comparison_frame(comparison: Comparison) -> pl.DataFrame:
    """The comparison's rows, after a column for each dimension in `by`. Within slices, each has its test's p too."""
    rows = comparison.rows
    # `condition` holds the factor's level, so slices of conditions need another name.
    slices = [
        column.alias("group.condition") if column.name == "condition" else column
        for column in _group_columns(rows, comparison.by)
    ]
    metrics = pl.Series("metric", [row.metric for row in rows], pl.String)
    levels = _dimension_column(comparison.factor, [row.condition for row in rows]).alias("condition")
    columns = [*slices, metrics, levels, *_columns(rows, _FINDING_COLUMNS)]
    if comparison.by:
        tests = {(test.metric, test.condition): test for test in comparison.slice_tests}
        of_rows = [tests[row.metric, row.condition] for row in rows]
        columns += [column.alias(f"slices_{column.name}") for column in _columns(of_rows, _TEST_COLUMNS)]
    return pl.DataFrame(columns)


def comparison_csv(comparison: Comparison, *, bom: bool = True) -> Iterator[bytes]:
    """The comparison's rows, with their baseline and oracle in place of their sentences."""
    frame = comparison_frame(comparison).drop("sentence")
    baseline = pl.lit(comparison.baseline).cast(pl.String)
    rests_on = {
        "baseline": baseline,
        "oracle_used": pl.lit(comparison.oracle),
        "factor": pl.lit(comparison.factor),
        "difference_is": pl.format(
            "{} minus {}", pl.col("condition").cast(pl.String).fill_null(UNNAMED), baseline
        ),
        "interim": pl.lit(comparison.interim),
    }
    return csv_chunks([frame.with_columns(_NOTES_AS_TEXT, **rests_on)], bom=bom)

"""A tidy table, streamed in chunks. Its columns are described once, for the file and for the codebook."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.model.events.fields import FIELDS_BY_NAME
from firststrike.reports.document.csv_file import BYTES_AT_ONCE, slices_by_size

ROWS_PER_CHUNK = 10_000
_BYTES_PER_ID = 20
_MINUTES_AHEAD = (pl.col("wall_clock") - pl.col("time").dt.replace_time_zone(None)).dt.total_minutes()
_WHOLE_MINUTES = pl.col("time").dt.replace_time_zone(None) + pl.duration(minutes=_MINUTES_AHEAD)
# Such as 2026-03-01T10:30:00.000000+01:00.
ISO_TIME = pl.format(
    "{}{}{}:{}",
    _WHOLE_MINUTES.dt.to_string("%Y-%m-%dT%H:%M:%S%.6f"),
    pl.when(_MINUTES_AHEAD < 0).then(pl.lit("-")).otherwise(pl.lit("+")),
    (_MINUTES_AHEAD.abs() // 60).cast(pl.String).str.zfill(2),
    (_MINUTES_AHEAD.abs() % 60).cast(pl.String).str.zfill(2),
)


@dataclass(frozen=True)
class TidyColumn:
    """Without a `source`, it is the column of the same name in the table's rows."""

    name: str
    meaning: str
    source: pl.Expr | None = None

    @property
    def expression(self) -> pl.Expr:
        """Its values, under its name."""
        return pl.col(self.name) if self.source is None else self.source.alias(self.name)


TIME = TidyColumn("time", "When, in ISO 8601 with the offset of the study's time zone.", ISO_TIME)
TOP_N = TidyColumn("top_n", "The n of the top-n measures.")
PROVENANCE = (
    TidyColumn(
        "oracle_used",
        "What accuracy is judged by: labels (known right answers), accepted (clicks), or the two combined.",
    ),
    TidyColumn("exclusions_applied", "How many exclusions were in force; what they match is left out."),
)


def field_column(name: str, source: pl.Expr | None = None) -> TidyColumn:
    """The column of an event's field, with the field's own meaning."""
    return TidyColumn(name, FIELDS_BY_NAME[name].meaning, source)


@dataclass(frozen=True, kw_only=True)
class TidyTable:
    """One tidy file. `rows` gives its chunks, from which `columns` are taken. `PROVENANCE` comes after them."""

    name: str
    meaning: str
    columns: tuple[TidyColumn, ...]
    rows: Callable[[Analysis], Iterator[pl.DataFrame]]
    # Those that depend on the study's settings.
    further_columns: Callable[[Analysis], Sequence[TidyColumn]] = lambda _: ()

    def columns_for(self, analysis: Analysis) -> list[TidyColumn]:
        """All that it has in this study."""
        return [*self.columns, *self.further_columns(analysis), *PROVENANCE]

    def frames(self, analysis: Analysis) -> Iterator[pl.DataFrame]:
        """At least one, so that an empty table still has its columns."""
        constants = provenance(analysis) | {"top_n": pl.lit(analysis.settings.top_n)}
        columns = [column.expression for column in self.columns_for(analysis)]
        return (chunk.with_columns(**constants).select(columns) for chunk in self.rows(analysis))


def provenance(analysis: Analysis) -> dict[str, pl.Expr]:
    """The columns with which a file says what it rests on."""
    return {
        "oracle_used": pl.lit(analysis.oracle),
        "exclusions_applied": pl.lit(len(analysis.log.annotations.exclusions)),
    }


def chunks(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """At least one, each small enough that its stored events can be read at once."""
    sizes = pl.col("stored_bytes").cast(pl.Int64)
    if "right_ids" in frame.columns:
        # Labels are no part of the stored event.
        sizes += pl.col("right_ids").list.len().fill_null(0) * _BYTES_PER_ID
    least = BYTES_AT_ONCE // ROWS_PER_CHUNK
    return slices_by_size(frame, sizes.clip(least))

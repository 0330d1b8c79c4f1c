"""A tidy table, streamed in chunks. Its columns are described once, for the file and for the codebook."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic_core import to_json

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.log.clock import ISO_TIME
from firststrike.evaluation.log.stored_json import each_as_json
from firststrike.events.fields import FIELDS_BY_NAME
from firststrike.formats.writers.csv_file import slices_by_size

ROWS_PER_CHUNK = 10_000
_BYTES_PER_CHUNK = 4_000_000
_BYTES_PER_ID = 20


@dataclass(frozen=True)
class Column:
    """Without a `source`, it is the column of the same name in the table's rows."""

    name: str
    meaning: str
    source: pl.Expr | None = None

    @property
    def expression(self) -> pl.Expr:
        """Its values, under its name."""
        return pl.col(self.name) if self.source is None else self.source.alias(self.name)


TIME = Column("time", "When, in ISO 8601 with the offset of the study's time zone.", ISO_TIME)
PROVENANCE = (
    Column("oracle_used", "The oracle behind the accuracy figures: labels or accepted."),
    Column("exclusions_applied", "How many exclusions were in force; what they match is left out."),
)


def field_column(name: str, source: pl.Expr | None = None) -> Column:
    """The column of an event's field, with the field's own meaning."""
    return Column(name, FIELDS_BY_NAME[name].meaning, source)


@dataclass(frozen=True, kw_only=True)
class Table:
    """One tidy file. `rows` gives its chunks, from which `columns` are taken."""

    name: str
    meaning: str
    columns: tuple[Column, ...]
    rows: Callable[[Analysis], Iterator[pl.DataFrame]]
    # Those that depend on the study's settings.
    own_columns: Callable[[Analysis], Sequence[Column]] = lambda _: ()

    def columns_for(self, analysis: Analysis) -> list[Column]:
        """All that it has in this study."""
        return [*self.columns, *self.own_columns(analysis)]

    def frames(self, analysis: Analysis) -> Iterator[pl.DataFrame]:
        """At least one, so that an empty table still has its columns."""
        constants = provenance(analysis) | {"top_n": pl.lit(analysis.settings.top_n)}
        # Not a generator itself, which would hold the analysis to the end.
        return _in_columns(self.rows(analysis), self.columns_for(analysis), constants)


def _in_columns(
    rows: Iterator[pl.DataFrame], columns: Sequence[Column], constants: Mapping[str, pl.Expr]
) -> Iterator[pl.DataFrame]:
    for chunk in rows:
        frame = chunk.with_columns(**constants).with_columns(column.expression for column in columns)
        yield frame.select(column.name for column in columns)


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
    for chunk in slices_by_size(frame, sizes, most_bytes=_BYTES_PER_CHUNK):
        for start in range(0, max(len(chunk), 1), ROWS_PER_CHUNK):
            yield chunk.slice(start, ROWS_PER_CHUNK)


def as_json(value: Any) -> str | None:
    """A cell's JSON; None stays an empty cell."""
    return None if value is None else to_json(value).decode()


def json_lists(lists: pl.Series) -> pl.Series:
    """Each list as JSON."""
    return each_as_json(lists.cast(pl.List(pl.String)))

"""A tidy table, streamed in chunks. Its columns are described once, for the file and for the codebook."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl
from polars import col
from pydantic_core import to_json

from firststrike.reports.anonymity import anonymous_frame
from firststrike.reports.view import ROWS_PER_CHUNK, View


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    source: pl.Expr | None = None

    @property
    def expression(self) -> pl.Expr:
        return col(self.name) if self.source is None else self.source.alias(self.name)


@dataclass(frozen=True)
class Table:
    name: str
    meaning: str
    columns: tuple[Column, ...]
    rows: Callable[[View], Iterator[pl.DataFrame]]

    def frames(self, view: View) -> Iterator[pl.DataFrame]:
        for chunk in self.rows(view):
            frame = chunk.with_columns(**view.provenance, top_n=view.top_n)
            frame = frame.with_columns(column.expression for column in self.columns).select(
                c.name for c in self.columns
            )
            yield anonymous_frame(frame, view.study) if view.query.anonymous else frame


def chunks(view: View, frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """At least one chunk, so that an empty table still has its header."""
    for start in range(0, max(len(frame), 1), ROWS_PER_CHUNK):
        chunk = frame.slice(start, ROWS_PER_CHUNK)
        yield chunk.with_columns(view.selection.local_time, day=view.selection.local_time.dt.date())


def compact_json(value: Any) -> str | None:
    return None if value is None else to_json(value).decode()


def json_lists(lists: pl.Series) -> pl.Series:
    encoded = pl.struct(list=lists.cast(pl.List(pl.String))).struct.json_encode()
    return pl.select(pl.when(lists.is_not_null()).then(encoded.str.slice(8).str.head(-1))).to_series()

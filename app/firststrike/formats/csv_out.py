"""Writes CSV that spreadsheets open safely."""

import codecs
from collections.abc import Iterable, Iterator

import polars as pl

from firststrike.formats.guard import FORMULA


def csv_chunks(frames: Iterable[pl.DataFrame], *, bom: bool = True) -> Iterator[bytes]:
    """One CSV file from frames with the same columns. Excel reads UTF-8 only after a byte-order mark."""
    header = True
    for frame in frames:
        text = frame.with_columns(pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String))
        guarded = text.with_columns(pl.col(pl.String).str.replace(f"^({FORMULA})", "'${1}"))
        chunk = guarded.write_csv(
            include_header=header, line_terminator="\r\n", datetime_format="%Y-%m-%dT%H:%M:%S%.6f%:z"
        ).encode()
        yield codecs.BOM_UTF8 + chunk if header and bom else chunk
        header = False

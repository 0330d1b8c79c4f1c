"""Writes CSV that spreadsheets open safely."""

import io
from collections.abc import Iterable, Iterator

import polars as pl

from firststrike.model.formula_guard import FORMULA

BYTES_AT_ONCE = 4_000_000


def csv_chunks(frames: Iterable[pl.DataFrame], *, bom: bool = True) -> Iterator[bytes]:
    """One CSV file from frames with the same columns. Excel reads UTF-8 only after a byte-order mark."""
    header = True
    for frame in frames:
        text = frame.with_columns(pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String))
        # Rows may share one long text in memory, and each has its own copy only once it is written.
        sizes = pl.sum_horizontal(pl.repeat(1, pl.len(), dtype=pl.Int64), pl.col(pl.String).str.len_bytes())
        for part in slices_by_size(text, sizes):
            content = io.BytesIO()
            _guarded(part).write_csv(
                content, include_bom=header and bom, include_header=header, line_terminator="\r\n"
            )
            yield content.getvalue()
            header = False


def _guarded(frame: pl.DataFrame) -> pl.DataFrame:
    """As `guard`, for every text. Looking is six times as quick as replacing, and few columns need that."""
    needs_it = frame.select(pl.col(pl.String).str.contains(f"^{FORMULA}").any())
    names = [column.name for column in needs_it if column.item()]
    return frame.with_columns(pl.selectors.by_name(names).str.replace(f"^({FORMULA})", "'${1}"))


def slices_by_size(frame: pl.DataFrame, sizes: pl.Expr) -> Iterator[pl.DataFrame]:
    """At least one. Each holds about `BYTES_AT_ONCE`, by the size of each row, or else one large row."""
    lengths = frame.select((sizes.cum_sum() // BYTES_AT_ONCE).rle().struct.field("len")).to_series()
    start = 0
    for length in lengths.to_list() or [0]:
        yield frame.slice(start, length)
        start += length

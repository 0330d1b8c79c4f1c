"""Writes CSV that spreadsheets open safely."""

import codecs
import re
from collections.abc import Iterable, Iterator

import polars as pl

# Text that a spreadsheet would take for a formula gets an apostrophe. So does text that already looks
# guarded, which makes the guard reversible.
_FORMULA = r"'*(?:[\t\r\n]|[ \t\r\n]*[=+\-@＝＋－＠])"
_GUARDED = re.compile(f"'{_FORMULA}")


def unguard(cell: str) -> str:
    return cell[1:] if _GUARDED.match(cell) else cell


def csv_chunks(frames: Iterable[pl.DataFrame], *, bom: bool = True) -> Iterator[bytes]:
    """One CSV file from frames with the same columns. Excel reads UTF-8 only after a byte-order mark."""
    header = True
    for frame in frames:
        text = frame.with_columns(pl.selectors.by_dtype(pl.Categorical, pl.Enum).cast(pl.String))
        guarded = text.with_columns(pl.col(pl.String).str.replace(f"^({_FORMULA})", "'${1}"))
        chunk = guarded.write_csv(
            include_header=header, line_terminator="\r\n", datetime_format="%Y-%m-%dT%H:%M:%S%.6f%:z"
        ).encode()
        yield codecs.BOM_UTF8 + chunk if header and bom else chunk
        header = False

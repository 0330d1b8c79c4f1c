"""Gives a file's header and its rows of cells, whatever its separator, encoding or title rows."""

import csv
import io
import re
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date, time
from itertools import islice
from typing import Any, NamedTuple

from firststrike.errors import BadInput, TooLarge, quoted
from firststrike.events.schema import MAX_BODY_BYTES
from firststrike.formats.sources import Source, refuse_oversize

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
MAX_WORKBOOK_BYTES = 2 * 1024**3
_HEADER_WITHIN_ROWS = 50
# A workbook's numbers stay floats, since no decimal mark is in doubt there.
Cell = str | float
HeaderScore = Callable[[Sequence[str]], int]
csv.field_size_limit(MAX_BODY_BYTES)


class Row(NamedTuple):
    number: int
    cells: list[Cell]
    fault: str | None = None


@dataclass
class Grid:
    description: str
    header: Row
    every_row: Callable[[], Iterator[Row]]
    separator: str = ","
    size: int = 0

    @property
    def headings(self) -> list[str]:
        return _headings(self.header)

    def rows(self) -> Iterator[Row]:
        """Those under the header, less any repeat of it, as joined files have."""
        header = self.header
        return (row for row in self.every_row() if row.number > header.number and row.cells != header.cells)


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else str(int(cell)) if cell.is_integer() else repr(cell)


def _headings(row: Row) -> list[str]:
    return [" ".join(as_text(cell).split()) for cell in row.cells]


def _find_header(rows: Iterator[Row], score: HeaderScore) -> tuple[tuple[int, int], Row] | None:
    """The first row that names the most fields; failing any, the first of the widest."""
    scored = [
        ((score(names), sum(map(bool, names))), row)
        for row in islice(rows, _HEADER_WITHIN_ROWS)
        if not row.fault and (names := _headings(row))
    ]
    if not scored:
        return None
    named = max(rank[0] for rank, _ in scored)
    # A row of data may happen to hold a field's name or two; a header holds at least as many, and comes first.
    return (
        next(pair for pair in scored if pair[0][0] == named)
        if named
        else max(scored, key=lambda pair: pair[0])
    )


def text_grid(source: Source, score: HeaderScore) -> Grid:
    survey = source.survey()
    with source.open_text(survey.encoding) as stream:
        declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', stream.readline(100), re.I)

    def rows(separator: str, spaced: bool = False) -> Iterator[Row]:
        with source.open_text(survey.encoding, newline="") as stream:
            yield from _text_rows(stream, separator, spaced, skip=bool(declared))

    marks = declared[1] if declared else SEPARATORS
    found = [(best, mark) for mark in marks if (best := _find_header(rows(mark), score))]
    if not found:
        raise BadInput("no_events", f"{source.name} has no events: it is empty.")
    (_, header), separator = max(found, key=lambda pair: pair[0][0])
    spaced = len(header.cells) > 1 and all(as_text(cell).startswith(" ") for cell in header.cells[1:])
    header = next(row for row in rows(separator, spaced) if row.number == header.number)
    encoding = survey.encoding.removesuffix("-sig")
    description = f"a table in {encoding}, separated by {SEPARATORS.get(separator, separator)}"
    return Grid(description, header, lambda: rows(separator, spaced), separator, survey.lines)


def _text_rows(stream: io.TextIOBase | Any, separator: str, spaced: bool, skip: bool) -> Iterator[Row]:
    again: deque[str] = deque()
    taken: list[str] = []

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else stream.readline(MAX_BODY_BYTES):
            if len(line) >= MAX_BODY_BYTES:
                raise TooLarge(
                    "too_large", "A line of the file is over 20 MB, so it is not a table of events."
                )
            taken.append(line)
            yield line.removeprefix("\ufeff") if len(taken) == 1 else line

    number = 0
    while True:
        try:
            for cells in csv.reader(lines(), delimiter=separator, strict=True, skipinitialspace=spaced):
                number += 1
                taken.clear()
                if "".join(cells).strip() and not (skip and number == 1):
                    yield Row(number, list(cells))
            return
        except csv.Error:
            # Only the first line is at fault; a quote left open would otherwise swallow the rest.
            number += 1
            again.extendleft(reversed(taken[1:]))
            fault = None if separator == "\t" else "A quote is never closed, or text follows its closing"
            yield Row(number, list(taken[0].rstrip("\r\n").split(separator)), fault)
            taken.clear()


def workbook_grid(source: Source, score: HeaderScore, sheet: str | None) -> Grid:
    with source.open_bytes() as stream:
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        except zipfile.BadZipFile as error:
            raise _not_a_workbook(source, error) from None
    refuse_oversize(source.name, unpacked, source.path.stat().st_size, MAX_WORKBOOK_BYTES)
    names: list[str] = []
    next(_sheet_rows(source, None, names), None)
    if sheet is not None and sheet not in names:
        raise BadInput(
            "no_such_sheet", f"{source.name} has no sheet {quoted(sheet)}, only {quoted(names, 300)}."
        )
    headers = {
        name: _find_header(_sheet_rows(source, name, []), score) for name in ([sheet] if sheet else names)
    }
    found = [(header, name) for name, header in headers.items() if header]
    if not found:
        raise BadInput("no_events", f"{source.name} has no events: it is empty.")
    (rank, header), chosen = max(found, key=lambda pair: pair[0][0])
    if len(rivals := [name for (other, _), name in found if other[0] == rank[0]]) > 1 and rank[0]:
        message = (
            f"{source.name} has tables in the sheets {quoted(rivals, 300)}. Choose one with --sheet NAME."
        )
        raise BadInput("ambiguous_sheets", message)
    return Grid(f"the sheet {quoted(chosen)} of a workbook", header, lambda: _sheet_rows(source, chosen, []))


def _not_a_workbook(source: Source, error: Exception) -> BadInput:
    return BadInput("bad_workbook", f"{source.name} is not a whole xlsx workbook: {error}.")


def _sheet_rows(source: Source, sheet: str | None, names: list[str]) -> Iterator[Row]:
    """Streams a sheet. With no sheet named, it only fills in `names`."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")
    with source.open_bytes() as stream:
        try:
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as workbook:
                names += [found.title for found in workbook.worksheets]
                if sheet is None:
                    return
                cells = workbook[sheet]
                cells.reset_dimensions()  # Some programs state them wrongly.
                for number, row in enumerate(cells.iter_rows(), 1):
                    values = [_cell(cell) for cell in row]
                    if any(value != "" and not as_text(value).isspace() for value in values):
                        yield Row(number, values)
        except Exception as error:  # openpyxl raises whatever its XML and zip readers do.
            raise _not_a_workbook(source, error) from None


def _cell(cell: Any) -> Cell:
    value = cell.value
    if value is None or isinstance(value, bool):
        return {None: "", True: "TRUE", False: "FALSE"}[value]
    if isinstance(value, int) and (re.fullmatch("00+", cell.number_format) or abs(value) > 2**53):
        # The sheet shows 007 although it holds 7.
        return str(value).zfill(cell.number_format.count("0"))
    if isinstance(value, int | float):
        return float(value)
    return value.isoformat() if isinstance(value, date | time) else re.sub("_x000D_", "\r", str(value))

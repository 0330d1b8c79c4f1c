"""Reads the rows of an xlsx sheet as Excel shows them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any
from xml.parsers import expat

from firststrike.errors import BadInput, Refusal, quoted
from firststrike.formats.readers.advice import Answer, Question, Remark
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.records.table import Faulty
from firststrike.formats.readers.sources import Source, refuse_oversize
from firststrike.formats.readers.spreadsheet.grid import Cell, Grid, Row
from firststrike.formats.readers.spreadsheet.header import Header, HeaderFinder

MAX_WORKBOOK_BYTES = 2 * 1024**3
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_UNSAVED = Faulty(
    "", "It is a formula with no saved value. Open the workbook in a spreadsheet program and save it"
)


@dataclass
class _Markup:
    """What openpyxl leaves out when it streams a sheet. Both are by row, then by column, from 1.

    Attributes:
        merged: Where a merged range begins, its last row.
        unsaved: The formulas that have no value.
    """

    merged: dict[int, dict[int, int]] = field(default_factory=dict)
    unsaved: dict[int, set[int]] = field(default_factory=dict)


def workbook_grid(source: Source, finder: HeaderFinder, options: Options) -> Grid:
    """The sheet named, or else the visible one with the best header."""
    sheet = options.sheet
    with _open(source) as workbook:
        names = [found.title for found in workbook.worksheets]
        if sheet is not None and sheet not in names:
            answers = (Answer(f"you mean {quoted(name)}", "sheet", name) for name in names[:10])
            raise Question("no_such_sheet", f"{source.name} has no sheet {quoted(sheet)}.", *answers)
        wanted = [sheet] if sheet else [name for name in names if workbook[name].sheet_state == "visible"]
        markups = {name: _markup(workbook[name]) for name in wanted}
        headers = {
            name: header for name in wanted if (header := finder.find(_rows(workbook[name], markups[name])))
        }
        epoch = workbook.epoch
    hidden = [name for name in names if name not in wanted and not sheet]
    chosen = _best_sheet(source, headers, hidden)

    def every_row() -> Iterator[Row]:
        with _open(source) as workbook:
            yield from _rows(workbook[chosen], markups[chosen])

    remarks = headers[chosen].remarks
    if not sheet and (
        others := [name for name in names if name != chosen and (name in headers or name in hidden)]
    ):
        answer = Answer("you mean one of them", "sheet", "NAME", is_an_example=True)
        remarks.append(Remark(f"Other sheets are passed over: {quoted(others, 300)}.", [answer]))
    return Grid(
        description=f"the sheet {quoted(chosen)} of a workbook",
        header=headers[chosen].row,
        header_ends=headers[chosen].ends,
        sheet=chosen,
        every_row=every_row,
        epoch=epoch,
        remarks=remarks,
    )


def _best_sheet(source: Source, headers: dict[str, Header], hidden: list[str]) -> str:
    if not headers:
        answers = (Answer(f"you mean the hidden sheet {quoted(name)}", "sheet", name) for name in hidden[:10])
        raise Question("no_events", f"{source.name} has no events: it is empty.", *answers)
    chosen = max(headers, key=lambda name: headers[name].fit)
    named = headers[chosen].fit[0]
    rivals = [name for name, header in headers.items() if header.fit[0] == named]
    if named and len(rivals) > 1:
        choices = (Answer(f"you mean {quoted(name)}", "sheet", name) for name in rivals[:10])
        raise Question("ambiguous_sheets", f"{source.name} has tables in {len(rivals)} sheets.", *choices)
    return chosen


@contextmanager
def _open(source: Source) -> Iterator[Any]:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")
    with source.open_bytes() as stream:
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
            refuse_oversize(source.name, unpacked, source.path.stat().st_size, MAX_WORKBOOK_BYTES)
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as workbook:
                yield workbook
        except Refusal:
            raise
        except Exception as error:  # openpyxl raises whatever its XML and zip readers do.
            raise BadInput("bad_workbook", f"{source.name} is not a whole xlsx workbook: {error}.") from None


def _markup(sheet: Any) -> _Markup:
    from openpyxl.utils.cell import coordinate_to_tuple

    found = _Markup()
    cell: dict[str, str] = {}
    tag, lacks_a_value = "", False

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal cell, tag, lacks_a_value
        tag = name.rpartition(":")[2]
        if tag == "c":
            cell = attributes
        elif tag == "f":
            # A formula whose value is text may rightly have an empty one.
            lacks_a_value = cell.get("t") != "str" and "r" in cell
        elif tag == "mergeCell":
            first, _, last = attributes["ref"].partition(":")
            row, column = coordinate_to_tuple(first)
            found.merged.setdefault(row, {})[column] = coordinate_to_tuple(last or first)[0]

    def content(_: str) -> None:
        nonlocal lacks_a_value
        lacks_a_value = lacks_a_value and tag != "v"

    def end(name: str) -> None:
        nonlocal lacks_a_value
        if lacks_a_value and name.rpartition(":")[2] == "c":
            row, column = coordinate_to_tuple(cell["r"])
            found.unsaved.setdefault(row, set()).add(column)
            lacks_a_value = False

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler, parser.EndElementHandler = start, content, end
    with sheet._get_source() as xml:
        parser.ParseFile(xml)
    return found


def _rows(sheet: Any, markup: _Markup) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    # By column, a merged cell's value and the last row that it covers.
    covering: dict[int, tuple[Cell, int]] = {}
    for number, cells in enumerate(sheet.iter_rows(), 1):
        unsaved = markup.unsaved.get(number, ())
        row = Row(
            number,
            [
                _UNSAVED if at in unsaved and cell.value is None else _cell(cell)
                for at, cell in enumerate(cells, 1)
            ],
        )
        if covering and not row.is_empty:
            covering = {column: cover for column, cover in covering.items() if cover[1] >= number}
            for column, (value, _) in covering.items():
                row.cells.extend([""] * (column - len(row.cells)))
                row.cells[column - 1] = value
        for column, last in markup.merged.get(number, {}).items():
            if column <= len(row.cells):
                covering[column] = (row.cells[column - 1], last)
        yield row


def _cell(cell: Any) -> Cell:
    value = cell.value
    if value is None or isinstance(value, bool):
        return {None: "", True: "TRUE", False: "FALSE"}[value]
    if cell.data_type == "e":
        return Faulty(value, f"{value} is a formula's error")
    if isinstance(value, int) and (re.fullmatch("00+", cell.number_format) or abs(value) > 2**53):
        # The sheet shows 007 although it holds 7.
        return str(value).zfill(cell.number_format.count("0"))
    if isinstance(value, int | float):
        return float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), str(value))

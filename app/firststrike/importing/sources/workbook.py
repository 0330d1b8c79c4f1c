"""Reads the rows of an xlsx sheet as Excel shows them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, time
from typing import Any, NamedTuple
from xml.etree.ElementTree import iterparse

from firststrike.errors import BadInput, Refusal, quoted
from firststrike.importing.advice import Answer, Question, Remark
from firststrike.importing.sources.grid import Cell, Header, HeaderFinder, is_empty
from firststrike.importing.sources.opening import Source, refuse_oversize
from firststrike.importing.tables.table import Faulty, Table

MAX_WORKBOOK_BYTES = 2 * 1024**3
_ESCAPED_CONTROL = re.compile("_x(00[01][0-9A-Fa-f])_")
_UNSAVED = "It is a formula with no saved value. Open the workbook in a spreadsheet program and save it"
_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROW, _CELL, _FORMULA, _VALUE, _MERGE = (_NAMESPACE + tag for tag in ("row", "c", "f", "v", "mergeCell"))


class _Markup(NamedTuple):
    """What openpyxl leaves out when it streams a sheet. Rows and columns count from 1.

    Attributes:
        merged: By the row and then the column where a merged range begins, its last row.
        unsaved: The row and column of each formula that has no value.
    """

    merged: dict[int, dict[int, int]]
    unsaved: set[tuple[int, int]]


def workbook_table(source: Source, finder: HeaderFinder, sheet: str | None) -> Table:
    """The sheet named, or else the visible one with the best header."""
    with _open(source) as workbook:
        names = [worksheet.title for worksheet in workbook.worksheets]
        if sheet is not None and sheet not in names:
            raise Question("no_such_sheet", f"{source.name} has no sheet {quoted(sheet)}.", *_choices(names))
        wanted = [sheet] if sheet else [name for name in names if workbook[name].sheet_state == "visible"]
        markups = {name: _markup(workbook[name]) for name in wanted}
        headers = {
            name: header for name in wanted if (header := finder.find(_rows(workbook[name], markups[name])))
        }
    hidden = [name for name in names if name not in wanted and not sheet]
    chosen = _best_sheet(source, headers, hidden)

    def rows() -> Iterator[list[Cell]]:
        with _open(source) as workbook:
            yield from _rows(workbook[chosen], markups[chosen])

    remarks = headers[chosen].remarks
    if others := [name for name in names if name != chosen and (name in headers or name in hidden)]:
        answer = Answer("you mean one of them", "sheet", "NAME", is_an_example=True)
        remarks.append(Remark(f"Other sheets are passed over: {quoted(others, 300)}.", [answer]))
    return Table(
        name=source.name,
        description=f"the sheet {quoted(chosen)} of a workbook",
        records=headers[chosen].records_of(rows),
        sheet=chosen,
        epoch=workbook.epoch,
        remarks=remarks,
    )


def _choices(sheets: list[str], kind: str = "") -> list[Answer]:
    return [Answer(f"you mean {kind}{quoted(name)}", "sheet", name) for name in sheets[:10]]


def _best_sheet(source: Source, headers: dict[str, Header], hidden: list[str]) -> str:
    if not headers:
        answers = _choices(hidden, "the hidden sheet ")
        raise Question("no_events", f"{source.name} has no events: it is empty.", *answers)
    chosen = max(headers, key=lambda name: headers[name].fit)
    named = headers[chosen].fit[0]
    rivals = [name for name, header in headers.items() if header.fit[0] == named]
    if named and len(rivals) > 1:
        text = f"{source.name} has tables in {len(rivals)} sheets."
        raise Question("ambiguous_sheets", text, *_choices(rivals))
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

    markup = _Markup({}, set())
    with sheet._get_source() as xml:
        for _, element in iterparse(xml):
            if element.tag == _CELL and element.find(_FORMULA) is not None and not element.findtext(_VALUE):
                # A formula whose value is text may rightly have an empty one.
                if element.get("t") != "str" and (address := element.get("r")):
                    markup.unsaved.add(coordinate_to_tuple(address))
            elif element.tag == _MERGE:
                first, _, last = element.attrib["ref"].partition(":")
                row, column = coordinate_to_tuple(first)
                markup.merged.setdefault(row, {})[column] = coordinate_to_tuple(last or first)[0]
            elif element.tag == _ROW:
                element.clear()
    return markup


def _rows(sheet: Any, markup: _Markup) -> Iterator[list[Cell]]:
    sheet.reset_dimensions()  # Some programs state them wrongly.
    # By column, a merged cell's value and the last row that it covers.
    covering: dict[int, tuple[Cell, int]] = {}
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [
            Faulty("", _UNSAVED) if cell.value is None and (number, column) in markup.unsaved else _cell(cell)
            for column, cell in enumerate(row, 1)
        ]
        if covering and not is_empty(cells):
            covering = {column: cover for column, cover in covering.items() if cover[1] >= number}
            for column, (value, _) in covering.items():
                cells.extend([""] * (column - len(cells)))
                cells[column - 1] = value
        for column, last in markup.merged.get(number, {}).items():
            if column <= len(cells):
                covering[column] = (cells[column - 1], last)
        yield cells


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

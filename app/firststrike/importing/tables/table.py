"""What a spreadsheet, a JSON file and a frame have in common: records of cells under headings."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self

from firststrike.importing.advice import OpenedFile
from firststrike.model.events.problems import Unreadable

EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")


class Record(NamedTuple):
    """A row, or a JSON object. Its `kind` is "data", or why it is passed over: "title", "header" or "empty"."""

    place: str
    headings: tuple[str, ...] = ()
    cells: Sequence[Any] = ()
    kind: str = "data"
    fault: Unreadable | None = None

    def by_heading(self) -> dict[str, Any]:
        """Its cells."""
        return dict(zip(self.headings, self.cells, strict=False))


@dataclass(kw_only=True)
class Table(OpenedFile):
    """Records that can be gone through any number of times.

    Attributes:
        is_typed: Its cells have JSON's types, and text is as it was meant. Such values are kept as they are.
        is_sparse: A nearly empty row is no sign of a note or a total.
        missing: The word with which the program that wrote it marks a missing value.
        epoch: Day 0 of the dates that it gives as numbers.
    """

    records: Callable[[], Iterator[Record]]
    unit: str = "row"
    sheet: str | None = None
    is_typed: bool = False
    is_sparse: bool = False
    separator: str = ","
    missing: str | None = None
    epoch: datetime = EXCEL_EPOCH

    def data(self) -> Iterator[Record]:
        """The records of data that are not damaged."""
        return (record for record in self.records() if record.kind == "data" and not record.fault)


class Faulty(str):
    """A workbook's cell that holds no real value, with the `cause`."""

    cause: str

    def __new__(cls, text: str, cause: str) -> Self:
        """`text` is what the cell shows."""
        cell = super().__new__(cls, text)
        cell.cause = cause
        return cell


class Milliseconds(float):
    """A frame's time span, which keeps its unit whatever its column's name says."""


class BadValue(ValueError):
    """A cell that can't be read as its column's field."""


def as_text(cell: Any) -> str:
    """The cell as a sheet shows it: a whole number has no decimals."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)

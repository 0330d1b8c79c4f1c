"""A spreadsheet's rows of cells, and what each row is: a title, a header, empty, or data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from firststrike.errors import BadInput
from firststrike.events.problems import Problem, Unreadable
from firststrike.formats.readers.advice import Remark
from firststrike.formats.readers.records.table import EXCEL_EPOCH, Record, Table, as_text

# A workbook's numbers stay floats, since no decimal mark is in doubt there.
Cell = str | float


class Row(NamedTuple):
    """`number` is as a spreadsheet shows it. `fault` says why the cells can't be trusted."""

    number: int
    cells: list[Cell]
    fault: str | None = None

    @property
    def is_empty(self) -> bool:
        """Whether it shows nothing."""
        for cell in self.cells:  # noqa: SIM110 (a generator would take longer than the test)
            if type(cell) is not str or cell.strip():
                return False
        return True

    @property
    def headings(self) -> list[str]:
        """Its cells, each on one line."""
        return [" ".join(as_text(cell).split()) for cell in self.cells]


@dataclass(kw_only=True)
class Grid:
    """A sheet or a text table. `Table` explains the attributes that it shares.

    `header_ends` is the number of the header's last row, which is not always the one with the headings.
    """

    description: str
    header: Row
    header_ends: int
    every_row: Callable[[], Iterator[Row]]
    sheet: str | None = None
    has_row_names: bool = False
    separator: str = ","
    size: int = 0
    missing: str | None = None
    epoch: datetime = EXCEL_EPOCH
    remarks: list[Remark] = field(default_factory=list)

    @property
    def headings(self) -> list[str]:
        """R gives its row names no heading, not even an empty one."""
        return ["", *self.header.headings] if self.has_row_names else self.header.headings

    def kind_of(self, row: Row) -> str:
        """A header may come again, as in joined files."""
        if row.is_empty:
            return "empty"
        if row.number < self.header.number:
            return "title"
        is_a_header = row.number <= self.header_ends or row.cells == self.header.cells
        if not is_a_header and row.cells[0] in self.header.cells and set(row.cells) == set(self.header.cells):
            message = (
                f"Row {row.number} is the header again, in another order. Import the two parts as two files."
            )
            raise BadInput("two_headers", message)
        return "header" if is_a_header else "data"

    def table(self, name: str) -> Table:
        """Its rows as records."""
        headings = tuple(self.headings)

        def records() -> Iterator[Record]:
            for row in self.every_row():
                fault = Unreadable("", Problem("invalid_value", None, f"{row.fault}.")) if row.fault else None
                yield Record(f"row {row.number}", headings, row.cells, self.kind_of(row), fault)

        return Table(
            name=name,
            description=self.description,
            records=records,
            sheet=self.sheet,
            size=self.size,
            separator=self.separator,
            missing=self.missing,
            epoch=self.epoch,
            remarks=self.remarks,
        )

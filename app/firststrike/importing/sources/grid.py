"""Finds the header among a spreadsheet's rows of cells, and says what each row is: title, header, empty or data."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from firststrike.errors import BadInput, quoted
from firststrike.importing.advice import Answer, Remark
from firststrike.importing.tables.headings import heading_key
from firststrike.importing.tables.table import Record, as_text
from firststrike.model.events.problems import Problem, Unreadable

# A workbook's numbers stay floats, since no decimal mark is in doubt there.
Cell = str | float
Rows = Iterator[Sequence[Cell]]
_WITHIN_ROWS = 50
_BAD_QUOTE = Problem("invalid_value", None, "A quote is never closed, or text follows its closing.")
# Qualtrics' headings, each with what its second row has under it.
_QUALTRICS = {("responseid", "responseid"), ("startdate", "startdate"), ("v1", "responseid")}


class BadlyQuoted(list[str]):
    """A row whose cells can't be trusted, since its quotes don't pair."""


class _Row(NamedTuple):
    """`number` is as a spreadsheet shows it."""

    number: int
    cells: Sequence[Cell]

    @property
    def headings(self) -> list[str]:
        return [" ".join(as_text(cell).split()) for cell in self.cells]

    @property
    def width(self) -> int:
        return sum(map(bool, self.headings))


def is_empty(cells: Sequence[Cell]) -> bool:
    """Whether a row shows nothing."""
    for cell in cells:  # noqa: SIM110 (a generator would take longer than the test)
        if type(cell) is not str or cell.strip():
            return False
    return True


class Header(NamedTuple):
    """`fit` is how many fields it names, then how many headings it has. The best separator or sheet has the highest."""

    fit: tuple[int, int]
    row: _Row
    below: Sequence[_Row]
    remarks: list[Remark]

    def records_of(
        self, rows: Callable[[], Rows], *, has_row_names: bool = False
    ) -> Callable[[], Iterator[Record]]:
        """The table's `records`, from what gives all its rows."""
        header, first = self.row, self.row.number
        # Qualtrics adds a row of the questions' wording, and one of ids for its own use.
        last = max((row.number for row in self.below[:2] if _is_qualtrics(row, header)), default=first)
        # R gives its row names no heading, not even an empty one.
        headings = ("", *header.headings) if has_row_names else tuple(header.headings)
        header_cells, bad_quote = set(header.cells), Unreadable("", _BAD_QUOTE)

        def records() -> Iterator[Record]:
            for number, cells in enumerate(rows(), 1):
                # A fence closes a table that was copied from Markdown.
                if is_empty(cells) or cells == ["```"]:
                    kind = "empty"
                elif number < first:
                    kind = "title"
                # A header may come again, as in joined files.
                elif number <= last or cells == header.cells:
                    kind = "header"
                elif cells[0] in header_cells and set(cells) == header_cells:
                    cause = f"Row {number} is the header again, in another order."
                    raise BadInput("two_headers", f"{cause} Import the two parts as two files.")
                else:
                    kind = "data"
                fault = bad_quote if type(cells) is BadlyQuoted else None
                yield Record(f"row {number}", headings, cells, kind, fault)

        return records


class HeaderFinder(NamedTuple):
    """Tells a header from titles and data by the fields that it names.

    Attributes:
        field_of: The field that a heading names, if any.
        essential: The field that every table has.
    """

    field_of: Callable[[str], str | None]
    essential: str
    told_row: int | None = None

    def find(self, rows: Rows) -> Header | None:
        """None if the table is empty, or the row that the user named is."""
        usable = (
            _Row(number, cells)
            for number, cells in enumerate(rows, 1)
            if number >= (self.told_row or 0) and not is_empty(cells) and type(cells) is not BadlyQuoted
        )
        seen = list(islice(usable, _WITHIN_ROWS))
        if not seen or self.told_row not in (None, seen[0].number):
            return None
        at = 0 if self.told_row else self._choose(seen)
        row, above, remarks = seen[at], seen[at - 1], []
        if at and above.width >= row.width > 1:
            text = f"Row {above.number} is as wide as the table, but is left out as a title: {quoted(above.headings)}."
            answer = Answer(f"row {above.number} is the header", "header_row", above.number)
            remarks.append(Remark(text, [answer], is_warning=True))
        return Header((len(self._named(row)), row.width), row, seen[at + 1 :], remarks)

    def _named(self, row: _Row) -> set[str]:
        return {field for heading in row.headings if (field := self.field_of(heading[:200]))}

    def _choose(self, rows: Sequence[_Row]) -> int:
        """The first row that names the most fields, unless it is data that happens to hold a field's name or two."""
        counts, widths = [len(self._named(row)) for row in rows], [row.width for row in rows]
        if not any(counts):
            return widths.index(max(widths))
        best = counts.index(max(counts))
        # Qualtrics' row of wordings may name more fields than its headings do.
        if best and _is_qualtrics(rows[best], rows[best - 1]):
            return best - 1
        width = widths[best]
        if counts[best] == width > 1:
            return best
        # The unbroken run of full rows that ends at it.
        top = best
        while top and rows[top - 1].number == rows[top].number - 1 and 2 * widths[top - 1] > width:
            top -= 1
        full = [at for at in range(top, best) if widths[at] >= max(width - 1, min(width, 2))]
        for at in full:
            if self.essential in self._named(rows[at]):
                return at
        is_data = _recurs(rows[best], rows[best + 1 :]) or (len(full) > 1 and 2 * counts[best] <= width)
        return full[0] if full and is_data else best


def _is_qualtrics(row: _Row, header: _Row) -> bool:
    pairs = zip(map(heading_key, header.headings), map(heading_key, row.headings), strict=False)
    return not _QUALTRICS.isdisjoint(pairs) or row.headings[0].startswith('{"ImportId"')


def _recurs(row: _Row, below: Sequence[_Row]) -> bool:
    """Whether one of its cells comes again further down its column, as values do and headings don't."""
    others = (other.cells for other in below if other.cells != row.cells)
    return any(
        cell and cell == same for cells in others for cell, same in zip(row.cells, cells, strict=False)
    )

"""Opens a CSV, TSV, xlsx or JSON file as records."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from firststrike.errors import BadInput
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading
from firststrike.importing.sources.grid import HeaderFinder
from firststrike.importing.sources.json_file import is_json, json_table
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.text_rows import text_table
from firststrike.importing.sources.workbook import workbook_table
from firststrike.importing.tables.headings import EVENT_FIELDS, recognize
from firststrike.importing.tables.reading import read_table
from firststrike.importing.tables.table import Record, Table, as_text


def open_table(source: Source, options: Options, *, fields: Sequence[str] = EVENT_FIELDS) -> Table:
    """A table or a JSON file, whose columns are among `fields`."""

    def field_of(heading: str) -> str | None:
        column = recognize(heading, options.mapping, fields)
        if column.is_a_field:
            return f"{column.field} {column.number}" if column.number else column.field
        return heading if column.is_told else None

    if is_json(source):
        return json_table(source, options)
    return open_sheet(source, HeaderFinder(field_of, "text", options.header_row), options.sheet)


def open_sheet(source: Source, finder: HeaderFinder, sheet: str | None = None) -> Table:
    """A workbook or a text table. All its records have the same headings."""
    if is_json(source):
        raise BadInput("bad_rows", f"{source.name} is JSON. Save it as a CSV or xlsx table.")
    return workbook_table(source, finder, sheet) if source.is_zip else text_table(source, finder)


def take_every_row(
    name: str, rows: Iterable[Record], places: Mapping[str, int], take: Callable[[dict[str, str]], None]
) -> None:
    """Gives `take` each row's cells by field. The first row that is damaged, or that it refuses, refuses the file."""
    for row in (row for row in rows if row.kind == "data"):
        cells = [as_text(cell).strip() for cell in row.cells]
        try:
            if row.fault:
                raise BadInput("bad_rows", row.fault.problem.message)
            if any(cells[len(row.headings) :]):
                message = (
                    "It has too many cells. Name every column, and put any text with a separator in quotes."
                )
                raise BadInput("bad_rows", message)
            take({field: cells[at] for field, at in places.items() if at < len(cells)})
        except BadInput as error:
            raise BadInput("bad_rows", f"Nothing was stored. {name}, {row.place}: {error}") from None


def read(source: Source, _: Sequence[Source], options: Options) -> Reading:
    """As a `Reader` does."""
    return read_table(open_table(source, options), options)

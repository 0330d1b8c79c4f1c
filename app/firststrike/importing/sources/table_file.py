"""Opens any table as records. A text table is read here, whatever its separator."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from firststrike.errors import BadInput, TooLarge
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading
from firststrike.importing.sources.grid import BadlyQuoted, Header, HeaderFinder
from firststrike.importing.sources.json_file import is_json, json_table
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.workbook import workbook_table
from firststrike.importing.tables.headings import EVENT_FIELDS, recognize
from firststrike.importing.tables.reading import read_table
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.model.events.schema import MAX_BODY_BYTES

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
# R quotes every text, and leaves a missing value bare.
_OF_R = re.compile(r'("[^"\n]*"[,;\t ]?)+\n.*"')
csv.field_size_limit(MAX_BODY_BYTES)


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
    return workbook_table(source, finder, sheet) if source.is_zip else _text_table(source, finder)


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


def _text_table(source: Source, finder: HeaderFinder) -> Table:
    """Under whichever separator gives the best header."""
    marks = _possible_separators(source.start)
    headers = {mark: header for mark in marks if (header := finder.find(_rows(source, mark)))}
    if not headers:
        why = f"its row {finder.told_row} is empty or damaged" if finder.told_row else "it is empty"
        raise BadInput("no_events", f"{source.name} has no events: {why}.")
    separator = max(headers, key=lambda mark: headers[mark].fit)
    header = headers[separator]
    has_row_names = _has_row_names(finder.find(_rows(source, separator, escapes_quotes=True)) or header)
    later_headings = header.row.cells[1:]
    is_spaced = bool(later_headings) and all(str(cell).startswith(" ") for cell in later_headings)
    escapes_quotes = has_row_names or separator == " "
    rows = partial(_rows, source, separator, is_spaced=is_spaced, escapes_quotes=escapes_quotes)
    # Spaces and escapes may change the header's own cells.
    cells = next(islice(rows(), header.row.number - 1, None))
    header = header._replace(row=header.row._replace(cells=cells))
    return Table(
        name=source.name,
        description=f"a table in {source.encoding_shown}, separated by {_SEPARATORS.get(separator, separator)}",
        records=header.records_of(rows, has_row_names=has_row_names),
        separator=separator,
        size=source.scan.lines,
        missing="NA" if _OF_R.match(source.start) and '"NA"' not in source.start else None,
        remarks=header.remarks,
    )


def _possible_separators(start: str) -> Sequence[str]:
    if declared := re.match(r'"?sep=(.)"?[,;\t ]*\n', start, re.I):
        return declared[1]
    # Any title has spaces, so they separate only quoted headings.
    return " " if re.match(r'"[^"\n]*"( "[^"\n]*")+\n', start) else ",;\t|"


def _has_row_names(header: Header) -> bool:
    names = [str(row.cells[0]) for row in header.below]
    are_longer = all(len(row.cells) == len(header.row.cells) + 1 for row in header.below)
    # A separator at the end of each line makes the rows longer too.
    ends_are_used = any(row.cells[-1] for row in header.below)
    return are_longer and ends_are_used and all(map(str.isdecimal, names)) and len(set(names)) == len(names)


def _rows(
    source: Source, separator: str, *, is_spaced: bool = False, escapes_quotes: bool = False
) -> Iterator[list[str]]:
    """With `is_spaced`, a space follows each separator. R's write.table escapes quotes, with a backslash."""
    # The lines of the row that is being read, and those to read again because that row was damaged.
    taken: list[str] = []
    again: deque[str] = deque()

    def lines() -> Iterator[str]:
        while line := again.popleft() if again else stream.readline(MAX_BODY_BYTES):
            if len(line) >= MAX_BODY_BYTES:
                message = "A line of the file is over 20 MB, so it is not a table of events."
                raise TooLarge("too_large", message)
            taken.append(line)
            line = line.removeprefix("\ufeff") if len(taken) == 1 else line
            yield line.replace('\\"', '""') if escapes_quotes else line

    with source.open_text(newline="") as stream:
        while True:
            reader = csv.reader(lines(), delimiter=separator, strict=True, skipinitialspace=is_spaced)
            try:
                for cells in reader:
                    if separator == "\t" and len(taken) > 1 and _are_rows_themselves(taken, len(cells)):
                        raise csv.Error
                    taken.clear()
                    yield cells
                return
            except csv.Error:
                # Only the first line is at fault; a quote left open would otherwise swallow the rest.
                again.extendleft(reversed(taken[1:]))
                cells = taken[0].rstrip("\r\n").split(separator)
                taken.clear()
                # Most programs that write tabs quote nothing, so there a quote is only text.
                yield cells if separator == "\t" else BadlyQuoted(cells)


def _are_rows_themselves(lines: Sequence[str], cells: int) -> bool:
    """Whether two stray quotes have joined lines that each have the tabs of a whole row."""
    tabs = {line.count("\t") for line in lines if line.strip()}
    return len(tabs) == 1 and sum(line.count("\t") for line in lines) >= cells

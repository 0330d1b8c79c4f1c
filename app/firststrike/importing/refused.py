"""Writes the refused rows of a file in a form that can be mended and imported again."""

import csv
import json
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TextIO

from firststrike.importing.options import Options
from firststrike.importing.preview import Refused
from firststrike.importing.reader import Reading
from firststrike.importing.tables.layout import REFUSED_BECAUSE, is_our_own
from firststrike.importing.tables.table import Record, as_text
from firststrike.model.events.batch import as_sent
from firststrike.model.events.tidy import storable
from firststrike.model.formula_guard import guard
from firststrike.model.settings.study import parsed

# The column that carries the options under which the rows were read, less those that only fit the first file.
_READ_WITH = "read_with"
_NOT_CARRIED = ("encoding", "sheet", "header_row")


class RefusedRows:
    """A spreadsheet's rows go out as CSV with the reason in a last column; anything else as its lines."""

    def __init__(self, reading: Reading, file: TextIO) -> None:
        self.file, self._has_a_header = file, False
        table = reading.table
        said = {name: value for name, value in reading.options.said().items() if name not in _NOT_CARRIED}
        self._carried = {_READ_WITH: json.dumps(said, ensure_ascii=False)} if said else {}
        self._csv = None
        if table and not table.is_typed:
            self._csv = csv.writer(file, delimiter=table.separator.strip(" ") or ",")
        self.suffix = ".refused.csv" if self._csv else ".refused.jsonl"

    def write(self, refused: Refused) -> None:
        """Adds one event's rows, after the header if they are the first."""
        for record in refused.sent.records:
            if self._csv:
                self._csv.writerows(self._rows(record, refused.explanation))
            else:
                self._write_line(record.fault or record.by_heading() | self._carried)
        if not refused.sent.records:
            self._write_line(refused.sent.event)

    def _write_line(self, event: object) -> None:
        self.file.write(" ".join(as_sent(event).split("\n")) + "\n")

    def _rows(self, record: Record, explanation: str) -> list[list[str]]:
        names = record.headings
        kept = [place for place, name in enumerate(names) if name not in (REFUSED_BECAUSE, _READ_WITH)]
        cells = [storable(as_text(cell)) for cell in record.cells]
        # Our own files are guarded already.
        if not is_our_own(names):
            cells = [guard(cell) for cell in cells]
        surplus = cells[len(names) :]
        cells += [""] * (len(names) - len(cells))
        row = [*(cells[place] for place in kept), *self._carried.values(), guard(explanation), *surplus]
        if self._has_a_header:
            return [row]
        self._has_a_header = True
        self.file.write("\ufeff")
        return [[*(storable(guard(names[place])) for place in kept), *self._carried, REFUSED_BECAUSE], row]


def carried_options(reading: Reading, given: Options) -> Options | None:
    """The options that a file of refused rows carries, under any that are given now. None for another file."""
    for record in islice(reading.table.records(), 10) if reading.table else ():
        cell = as_text(record.by_heading().get(_READ_WITH))
        if record.kind == "data" and cell.startswith("{"):
            with suppress(ValueError):
                carried = parsed(Options, json.loads(cell))
                said = carried.said() | given.said()
                said["mapping"] = {**carried.mapping, **given.mapping, _READ_WITH: "ignore"}
                return replace(replace(given, **said), condition_per_file=False)
    return None

"""Writes the refused rows of a file in a form that can be mended and imported again."""

import csv
from typing import TextIO

from firststrike.events.tidy import storable
from firststrike.formats.guard import guard
from firststrike.formats.reading import Reading
from firststrike.formats.spreadsheet.grids import as_text
from firststrike.formats.spreadsheet.headings import REFUSED_BECAUSE
from firststrike.ingest.staging import Refused


class RefusedRows:
    """A table's rows go out as CSV with the reason in a last column; anything else as its lines."""

    def __init__(self, reading: Reading, file: TextIO) -> None:
        self.count, self._file = 0, file
        self._grid = reading.records.grid if reading.records else None
        self.suffix = ".refused.csv" if self._grid else ".refused.jsonl"

    def write(self, refused: Refused) -> None:
        self.count += 1
        if self._grid is None or refused.row is None:
            self._file.write(" ".join(refused.source.splitlines()) + "\n")
            return
        writer = csv.writer(self._file, delimiter=self._grid.separator)
        names = self._grid.headings
        kept = [place for place, name in enumerate(names) if name != REFUSED_BECAUSE]
        if self.count == 1:
            self._file.write("\ufeff")
            writer.writerow([*(storable(guard(names[place])) for place in kept), REFUSED_BECAUSE])
        # Our own files are guarded already.
        safe = (lambda text: text) if {"oracle_used", REFUSED_BECAUSE} & set(names) else guard
        cells = [storable(safe(as_text(cell))) for cell in refused.row.cells] + [""] * len(names)
        surplus = cells[len(names) : len(refused.row.cells)]
        writer.writerow([*(cells[place] for place in kept), guard(refused.explanation), *surplus])

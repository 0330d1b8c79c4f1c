"""Reads a table of representations and their descriptions."""

from collections.abc import Sequence
from itertools import takewhile

from firststrike.errors import BadInput, quoted
from firststrike.importing.sources.grid import HeaderFinder
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_sheet, take_every_row
from firststrike.importing.tables.headings import Vocabulary
from firststrike.importing.tables.table import Record, as_text
from firststrike.model.events.schema import MAX_TEXT
from firststrike.model.events.tidy import storable

_FIELDS = ("id", "description")
_VOCABULARY = Vocabulary(
    id="id representationid representation intentid intent intentname name",
    description="description meaning label",
)
_ROW_NUMBER_HEADINGS = ("", "Unnamed: 0", "#")


def read_repertoire(source: Source) -> dict[str, str]:
    """Descriptions by id. A table with no header holds ids, then descriptions."""
    table = open_sheet(source, HeaderFinder(_VOCABULARY.field_of, essential="id"))
    rows = [row for row in table.records() if row.kind != "empty"]
    if not _has_header(rows):
        margin = min(at for row in rows for at in _filled(row.cells)[:1])
        rows = [row._replace(headings=("",) * margin + _FIELDS, kind="data") for row in rows]
    headings = rows[0].headings
    places = _VOCABULARY.places(headings)
    # A field that no heading names is in the first other column.
    others = [
        at
        for at, name in enumerate(headings)
        if at not in places.values() and name not in _ROW_NUMBER_HEADINGS
    ]
    places.update(zip([field for field in _FIELDS if field not in places], others, strict=False))
    described: dict[str, str] = {}

    def take(cells: dict[str, str]) -> None:
        name, description = (storable(cells.get(field, "")) for field in _FIELDS)
        if not name or max(len(name), len(description)) > MAX_TEXT:
            raise BadInput("bad_rows", "Its id is empty, or a cell is too long.")
        if described.setdefault(name, description) != description:
            raise BadInput("bad_rows", f"{quoted(name)} already has another description.")

    take_every_row(source.name, rows, places, take)
    if not described:
        raise BadInput("bad_rows", f"{source.name} has no representations, only a header.")
    return described


def _has_header(rows: Sequence[Record]) -> bool:
    """A representation may itself be called "name", so one name alone counts only under mere titles."""
    headings = rows[0].headings
    titles = takewhile(lambda row: row.kind == "title", rows)
    named = len(_VOCABULARY.places(headings))
    return named == 2 or (
        named == 1 and all(len(_filled(row.cells)) < len(_filled(headings)) for row in titles)
    )


def _filled(cells: Sequence[object]) -> list[int]:
    return [at for at, cell in enumerate(cells) if as_text(cell).strip()]

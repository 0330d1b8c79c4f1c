"""Reads a table of representations and their descriptions, or a list of tools' definitions."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from firststrike.errors import BadInput, quoted
from firststrike.importing.sources.grid import HeaderFinder
from firststrike.importing.sources.json_stream import read_stream
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_sheet, take_every_row
from firststrike.importing.tables.headings import Vocabulary
from firststrike.importing.tables.table import Record, as_text
from firststrike.model.annotations import Repertoire
from firststrike.model.calls.replies import as_object
from firststrike.model.events.problems import Unreadable
from firststrike.model.events.schema import MAX_TEXT
from firststrike.model.events.tidy import storable
from firststrike.model.slots import Slots, as_list

_FIELDS = ("id", "description")
_VOCABULARY = Vocabulary(
    id="id representationid representation intentid intent intentname name",
    description="description meaning label",
)
_ROW_NUMBER_HEADINGS = ("", "Unnamed: 0", "#")
_HOLDERS = ("result", "tools", "functions", "function", "functionDeclarations", "function_declarations")
# OpenAI's name for the schema of a tool's arguments, Anthropic's and MCP's.
_SCHEMAS = ("parameters", "input_schema", "inputSchema")


def read_repertoire(source: Source) -> Repertoire:
    """Raises `BadInput` at the first row or tool that can't be read."""
    if not any(re.match(r'\{\s*("|$)|\[\s*(\{|$)', line) for line in source.first_lines):
        return Repertoire(_described(source), {})
    descriptions: dict[str, str] = {}
    defaults: dict[str, Slots] = {}
    with source.open_text() as stream:
        for line, tool in ((line, tool) for line, value in read_stream(stream) for tool in _tools(value)):
            place = f"{source.name}, line {line}"
            if isinstance(tool, Unreadable):
                raise BadInput("bad_rows", f"{place}: {tool.problem.message}")
            if not (isinstance(tool, dict) and isinstance(tool.get("name"), str) and tool["name"]):
                raise BadInput(
                    "bad_rows", f"{place}: {quoted(tool)} is no tool's definition, since it has no name."
                )
            name, declared = storable(tool["name"]), _defaults(tool)
            if defaults.setdefault(name, declared) != declared:
                raise BadInput("bad_rows", f"{place}: {quoted(name)} already has other defaults.")
            descriptions[name] = storable(str(tool.get("description") or ""))[:MAX_TEXT]
    if not descriptions:
        raise BadInput("bad_rows", f"{source.name} defines no tools.")
    return Repertoire(descriptions, defaults)


def _tools(value: Any) -> Iterator[Any]:
    """The definitions in a list of them, a request, or MCP's reply."""
    holder = next((key for key in _HOLDERS if key in value), None) if isinstance(value, dict) else None
    if holder or isinstance(value, list):
        for held in as_list(value[holder] if holder else value):
            yield from _tools(held)
    # OpenAI's own tools have only a type.
    elif not isinstance(value, dict) or "name" in value or value.get("type") in (None, "function"):
        yield value


def _defaults(tool: dict[str, Any]) -> Slots:
    schema: dict[str, Any] = next((tool[key] for key in _SCHEMAS if isinstance(tool.get(key), dict)), {})
    arguments = (as_object(schema.get("properties")) or {}).items()
    declared = {name: each.get("default") for name, each in arguments if isinstance(each, dict)}
    return {name: value for name, value in declared.items() if value is not None}


def _described(source: Source) -> dict[str, str]:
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

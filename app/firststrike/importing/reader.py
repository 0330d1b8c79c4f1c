"""What a file format must provide. A new format is one `Reader`, and its line in `catalog.READERS`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from firststrike.errors import BadInput, quoted
from firststrike.importing.advice import Remark
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.importing.tables.headings import Column
from firststrike.importing.tables.table import Record, Table
from firststrike.lazy import cached_property
from firststrike.model.events.problems import Problem
from firststrike.model.events.tidy import storable

_HEAD_CHARACTERS = 1 << 16
_ZIP_MAGIC = b"PK\x03\x04"
_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"
_TABLE_NAMES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
# A string, with its colon if it is a key; a brace that begins a line; any other brace.
_JSON_TOKEN = re.compile(r'"((?:[^"\\\n]|\\.)*+)"?(\s*:)?|^(\{)|[{}]', re.M)


@dataclass(frozen=True)
class Head:
    """How a file begins, for readers to recognize it by.

    `lines` are its first three that are neither blank nor comments. There are none if it is not text, or if its
    name says that it is a table, whose first cell might look like anything. `start` is the beginning of any text,
    and `holds` has the names in a folder.
    """

    name: str
    lines: Sequence[str] = ()
    start: str = ""
    holds: frozenset[str] = frozenset()
    is_folder: bool = False
    is_zip: bool = False

    @cached_property
    def keys(self) -> set[str]:
        """Those of its first JSON objects, but not of the objects inside them. The last may be cut off."""
        keys, depth = set(), 0
        is_json = any(line.startswith(("[", "{")) for line in self.lines)
        for token in _JSON_TOKEN.finditer(self.start if is_json else ""):
            key, colon, begins_a_line = token.groups()
            if key is None:
                depth = 1 if begins_a_line else depth + (1 if token[0] == "{" else -1)
            elif colon and depth == 1:
                keys.add(key)
        return keys


def head_of(source: Source) -> Head:
    """Refuses an old Excel file, which no reader takes."""
    if source.path.is_dir():
        return Head(source.name, holds=frozenset(path.name for path in source.path.iterdir()), is_folder=True)
    with source.open_bytes() as stream:
        magic = stream.read(4)
    if magic == _ZIP_MAGIC:
        return Head(source.name, is_zip=True)
    if magic == _OLD_EXCEL_MAGIC:
        message = f"{source.name} is an old or encrypted Excel file. Save it as xlsx or CSV."
        raise BadInput("old_workbook", message)
    with source.open_text() as text:
        start = text.read(_HEAD_CHARACTERS).lstrip("\ufeff")
    if source.name.lower().endswith(_TABLE_NAMES):
        return Head(source.name, start=start)
    lines = [line for line in map(str.strip, start.splitlines()) if line and not line.startswith("#")]
    return Head(source.name, lines[:3], start=start)


class Sent(NamedTuple):
    """An event from a file, where it stands there, and how many of the file's rows or lines it took.

    `warnings` are what the reader saw that the event itself doesn't show.
    """

    place: str
    event: Any
    size: int = 1
    records: Sequence[Record] = ()
    warnings: Sequence[Problem] = ()


@dataclass(kw_only=True, eq=False)
class Reading:
    """One file, opened as events. `columns`, `remarks` and `passed_over` fill up as `events` is gone through.

    Attributes:
        unit: What the file is made of, such as "row".
        size: How many of those there are, if that is known.
        columns: How each column was read.
        passed_over: How many rows gave no event, by why: "title", "header", "empty" and so on.
        fingerprint, companions: Hashes of its content, and of other files that its events need, such as gold trees.
        from_context: As in a `Batch`.
    """

    name: str
    description: str
    events: Callable[[], Iterator[Sent]]
    unit: str = "line"
    size: int = 0
    columns: list[Column] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    table: Table | None = None
    fingerprint: str = ""
    companions: str = ""
    options: Options = field(default_factory=Options)
    from_context: Sequence[str] = ()

    def say(self, remark: Remark) -> None:
        """Tells the user, once."""
        if remark not in self.remarks:
            self.remarks.append(remark)

    def explain(self, problem: Problem) -> str:
        """The problem's message, with the column that it is in if the file is a spreadsheet."""
        if self.table is None or self.table.is_typed or problem.field is None:
            return storable(problem.message)
        headings = (column.heading for column in self.columns if column.field == problem.field)
        return storable(f"column {quoted(next(headings, problem.field))}: {problem.message}")


@dataclass(frozen=True, kw_only=True)
class Reader:
    """A file format.

    Attributes:
        read: Is given a file, all the files of this format that came with it, and the user's options. It returns
            None for a file that only serves the others, as judgments serve a run.
    """

    name: str
    recognizes: Callable[[Head], bool]
    read: Callable[[Source, Sequence[Source], Options], Reading | None]

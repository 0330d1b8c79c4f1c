"""What a file format must provide. A new format is one `Reader`, and its line in `catalog.READERS`."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from firststrike.errors import quoted
from firststrike.importing.advice import OpenedFile
from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.importing.tables.headings import Column
from firststrike.importing.tables.table import Record, Table
from firststrike.model.events.problems import Problem
from firststrike.model.events.tidy import storable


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
class Reading(OpenedFile):
    """One file, opened as events. `columns`, `remarks` and `passed_over` fill up as `events` is gone through.

    Attributes:
        columns: How each column was read.
        passed_over: How many rows gave no event, by why: "title", "header", "empty" and so on.
        fingerprint, companions: Hashes of its content, and of other files that its events need, such as gold trees.
        from_context: As in a `Batch`.
    """

    events: Callable[[], Iterator[Sent]]
    columns: list[Column] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    table: Table | None = None
    fingerprint: str = ""
    companions: str = ""
    options: Options = field(default_factory=Options)
    from_context: Sequence[str] = ()

    def explain(self, problem: Problem) -> str:
        """The problem's message, with the column that it is in if the file is a spreadsheet."""
        if self.table is None or self.table.is_typed or problem.field is None:
            return storable(problem.message)
        headings = (column.heading for column in self.columns if column.field == problem.field)
        return storable(f"column {quoted(next(headings, problem.field))}: {problem.message}")


class Reader(NamedTuple):
    """A file format. `read` is given a file, all the files of this format that came with it, and the user's options.

    It returns None for a file that only serves the others, as judgments serve a run.
    """

    recognizes: Callable[[Source], bool]
    read: Callable[[Source, Sequence[Source], Options], Reading | None]

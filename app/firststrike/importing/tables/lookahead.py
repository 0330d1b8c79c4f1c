"""Looks ahead in a table, to settle what one record alone leaves open."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question
from firststrike.importing.options import DateOrder, Options
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import EVENT_FIELDS, NUMBERS, Column
from firststrike.importing.tables.layout import cell_of, lay_out
from firststrike.importing.tables.lists import ListStyle, as_written, id_of
from firststrike.importing.tables.table import BadValue, Record, Table, as_text
from firststrike.lazy import cached_property
from firststrike.model.calls.answers import as_ranking
from firststrike.model.events.problems import Rejected
from firststrike.model.numbers import Decimal, decimal_shown

SAMPLE_SIZE = 2_000
_ENOUGH, _GLANCE = 200, 50


class Sampled(NamedTuple):
    """A cell that is not empty, and its record."""

    cell: Any
    record: Record

    @property
    def text(self) -> str:
        """The cell, trimmed."""
        return as_text(self.cell).strip()


class Lookahead:
    """Each question is answered when it is first asked, so a file with no doubtful cell is read only once."""

    def __init__(self, table: Table, options: Options, fields: Sequence[str] = EVENT_FIELDS) -> None:
        self.table, self.options, self.fields = table, options, fields
        self.say, self.warn = table.say, table.warn
        # By the options alone, until `sense` has looked at the ids.
        self.style = ListStyle(separator=options.list_separator)
        # The ids that `sense` saw, each with whether it is both offered and right somewhere.
        self.known_ids: dict[str, bool] = {}
        self.blanks = {*options.blank, *filter(None, [table.missing])}
        # These go by the headings alone. What `layout` gives is shared.
        self.new_layout = partial(lay_out, options=options, fields=fields, is_typed=table.is_typed)
        self.layout = lru_cache(maxsize=1024)(self.new_layout)
        self.glance, self._sample = cache(self._glance), cache(self._first_filled)

    @cached_property
    def head(self) -> list[Record]:
        """The first records."""
        return list(islice(self.table.data(), SAMPLE_SIZE))

    def sample(self, column: Column) -> list[Sampled]:
        """The column's first cells that hold something. A nearly empty column is followed to the end of the file."""
        return self._sample(column.heading)

    def _first_filled(self, heading: str) -> list[Sampled]:
        sample = list(self._filled(heading, self.head))
        if len(sample) < _ENOUGH and len(self.head) == SAMPLE_SIZE:
            return list(islice(self._filled(heading, self.table.data()), _ENOUGH))
        return sample

    def _glance(self, heading: str) -> list[Any]:
        """The column's very first cells that hold something, with any JSON read."""
        return [as_written(sampled.cell) for sampled in islice(self._filled(heading, self.head), _GLANCE)]

    def _filled(self, heading: str, records: Iterable[Record]) -> Iterator[Sampled]:
        for record in records:
            for column in self.layout(record.headings).by_heading.get(heading, ()):
                if self._holds_something(cell := cell_of(column, record.cells)):
                    yield Sampled(cell, record)

    def _holds_something(self, cell: Any) -> bool:
        return cell.strip() != "" and cell not in self.blanks if isinstance(cell, str) else cell is not None

    def cells(self, record: Record, *fields: str) -> list[Any]:
        """Those that the record has for these fields, going by the headings."""
        cells = (cell_of(column, record.cells) for column in self.layout(record.headings).of(*fields))
        return list(filter(self._holds_something, cells))

    def ids(self, record: Record, *fields: str, style: ListStyle | None = None) -> list[str]:
        """The ids in those cells. One that can't be read has none."""
        style = style or self.style
        ids: list[str] = []
        for cell in self.cells(record, *fields):
            with suppress(BadValue, Rejected):
                ids += map(id_of, as_ranking(style.items(cell)))
        return ids

    def _texts(self, *fields: str) -> Iterator[str]:
        return (
            cell
            for record in self.table.data()
            for cell in self.cells(record, *fields)
            if isinstance(cell, str)
        )

    def instant(self, text: str) -> str | float:
        """The time in a cell. Raises `BadValue`, or `Question` if the file doesn't settle it."""
        return values.instant(text, lambda: self.options.dates or self._date_order_shown, self.table.epoch)

    @cached_property
    def _date_order_shown(self) -> DateOrder | None:
        examples: dict[DateOrder, str] = {}
        has_dots = False
        has_times = any(self.cells(record, "time", "date") for record in self.head)
        has_starts = not has_times and any(self.cells(record, "started") for record in self.head)
        for text in self._texts("started") if has_starts else self._texts("time", "date"):
            has_dots = has_dots or "." in text[1:3]
            if order := values.order_shown(text):
                examples.setdefault(order, text)
        if len(examples) > 1:
            shown = " and ".join(map(quoted, examples.values()))
            raise Question("ambiguous_dates", f"The dates are in both orders: {shown}.", *values.DATE_ORDERS)
        for order, example in examples.items():
            self.say(f"Dates are read {order}, as {quoted(example)} shows.")
        if has_dots and not examples:
            self.say("Dates with dots are read day-first.", values.DATE_ORDERS[1])
        return next(iter(examples), None)

    def decimal_of(self, cell: str) -> Decimal:
        """The decimal mark of a cell that doesn't show it. Raises `Question` if neither the user nor the file says."""
        if mark := self.options.decimal or self._decimal_shown:
            return mark
        # With no evidence either way, only a file that uses semicolons is likely to have decimal commas.
        if self.table.separator != ";" and "," not in cell:
            return "point"
        raise Question(
            "ambiguous_value",
            f"{quoted(cell)} could have decimals or thousands.",
            Answer("a comma marks decimals", "decimal", "comma"),
            Answer("a point marks decimals", "decimal", "point"),
        )

    @cached_property
    def _decimal_shown(self) -> Decimal | None:
        parts = (
            part for text in self._texts(*NUMBERS, "scores") if not text.isdigit() for part in text.split("|")
        )
        marks = set(filter(None, map(decimal_shown, parts)))
        if marks == {"comma"}:
            self.say("Numbers have decimal commas.")
        return marks.pop() if len(marks) == 1 else None

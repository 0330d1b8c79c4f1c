"""Turns one record into an event.

A row with no id gets one from this event. So whatever changes the event of a file that was read correctly would
double that file when it is imported again.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import repeat
from typing import Any, NamedTuple

from firststrike.errors import quoted
from firststrike.events.problems import Problem
from firststrike.formats.guard import unguard
from firststrike.formats.readers.advice import Question
from firststrike.formats.readers.records import dates, usual, values
from firststrike.formats.readers.records.headings import (
    EVENT_KEYS,
    IGNORE,
    LISTS,
    METADATA,
    NUMBERS,
    SLOTS,
    TIME_SPANS,
    Column,
)
from firststrike.formats.readers.records.layout import Layout, cell_of
from firststrike.formats.readers.records.lists import as_object, as_objects, structured
from firststrike.formats.readers.records.roles import Roles
from firststrike.formats.readers.records.survey import Survey
from firststrike.formats.readers.records.table import BadValue, Faulty, Milliseconds, Record, as_text

# In these, NA and its like can only mean empty. Elsewhere NA may be someone's name.
_NEVER_NAMES = NUMBERS | {"time", "date", "started", "outcome", "scores", "metadata", "type", *SLOTS}
FOOTERS = ("total", "totals", "sum", "mean", "average", "grand total")
_FORMULA_ERRORS = frozenset(("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"))
# For fewer records, reading by columns takes longer to set up than it saves.
_FEWEST_ALIKE = 8
_ISO_TIME = re.compile(r"\d{4}-.{5}T")


class BadRow(Exception):
    """The record can't be an event."""

    def __init__(self, message: str, heading: str | None = None) -> None:
        self.problem = Problem("invalid_value", heading, message)


class Draft(NamedTuple):
    """What some of a record's cells have given: fields, and metadata. `unread` are the other cells' columns."""

    layout: Layout
    event: dict[str, Any]
    extra: dict[str, Any]
    unread: Sequence[Column]


class RowRules:
    """Text is interpreted. A value that JSON has already typed is kept, for validation to judge."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.is_typed = survey, survey.table.is_typed
        self.layout = lru_cache(maxsize=1024)(Roles(survey).layout)
        self._instant = partial(dates.instant, order=survey.date_order, epoch=survey.table.epoch)
        self.style = survey.style

    def drafts(self, records: Sequence[Record]) -> list[Draft | None]:
        """A head start for each record that has many like it: its usual cells, read a column at a time."""
        alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            if record.kind == "data" and not record.fault and len(record.cells) >= len(record.headings) > 0:
                alike[record.headings].append(place)
        found: dict[int, Draft] = {}
        for headings, places in alike.items():
            if len(places) >= _FEWEST_ALIKE:
                rows = [records[place].cells for place in places]
                found.update(zip(places, self._drafts(self.layout(headings), rows), strict=True))
        return list(map(found.get, range(len(records))))

    def _drafts(self, layout: Layout, rows: Sequence[Sequence[Any]]) -> list[Draft]:
        has_bars = self.style.separator in (None, "|") and not self.survey.options.none
        read = partial(
            usual.read_column, is_typed=self.is_typed, blanks=self.survey.blanks, has_bars=has_bars
        )
        cells = list(zip(*rows, strict=False))
        fields: dict[str, Sequence[Any]] = {}
        extra: dict[str, Sequence[Any]] = {}
        unread: list[Column] = []
        for column in layout.columns:
            if column.field == IGNORE:
                continue
            # Columns of one field, or of the metadata, are read in their order.
            must_wait = column.field in fields or any(other.field == column.field for other in unread)
            if must_wait or (found := read(column, cells[column.at])) is None:
                unread.append(column)
            elif column.field == METADATA:
                extra[column.heading] = found
            else:
                fields[column.field] = found
        both = zip(_by_row(fields, len(rows)), _by_row(extra, len(rows)), strict=True)
        return [Draft(layout, event, own, unread) for event, own in both]

    def event(self, record: Record, draft: Draft | None = None) -> dict[str, Any]:
        """Raises `BadRow`, or `Question` if the whole file needs an option."""
        if draft is None:
            layout = self.layout(record.headings)
            draft = Draft(layout, {}, {}, layout.columns)
        layout, event, extra, unread = draft
        if not self.is_typed:
            self._check_shape(record, layout)
        unknown: dict[str, Any] = {}
        lists: dict[str, dict[int, list[Any]]] = {}
        for column in unread:
            cell = cell_of(column, record.cells)
            if layout.is_guarded and type(cell) is str:
                cell = unguard(cell)
            if column.field == IGNORE or (isinstance(cell, str) and self._is_blank(cell, column, layout)):
                continue
            if column.field == METADATA:
                if not self.is_typed:
                    extra |= {column.heading: self._text(cell, layout).strip()} if cell else {}
                elif column.is_told or column.heading in EVENT_KEYS:
                    extra[column.heading] = cell
                else:
                    # Validation moves it to the metadata with a warning, as it does when such an event is posted.
                    unknown[column.heading] = cell
            # Python's json writes a missing number as NaN, which alone is unequal to itself.
            elif cell is not None and cell == cell:
                try:
                    self._read(cell, column, layout, event, lists)
                except (BadValue, Question) as error:
                    raise self._located(error, record, column) from None
        if "started" in event:
            # What is no time is left for validation, which keeps it and warns.
            with suppress(BadValue, Question):
                event["started"] = self._time(event.get("date"), event["started"])
        if "time" in event or "date" in event:
            try:
                event["time"] = self._time(event.pop("date", None), event.get("time"))
            except (BadValue, Question) as error:
                raise self._located(error, record, layout.of("time", "date")[0]) from None
        if extra and isinstance(own := event.get("metadata", {}), dict):
            event["metadata"] = extra | own
        if "text" in layout.fields and event.get("type", "interaction") == "interaction":
            event.setdefault("text", "")
        slots = event.pop("slots", None)
        if lists or "scores" in event:
            _join_lists(event, lists)
        event = unknown | event if unknown else event
        return event if slots is None else _with_slots_in_place(event, slots)

    def _located(self, error: BadValue | Question, record: Record, column: Column) -> Exception:
        if isinstance(error, BadValue):
            named = f"{column.heading}: " if self.is_typed else ""
            return BadRow(f"{named}{error}.", column.heading)
        place = f"{self.survey.table.name}, {record.place}, column {quoted(column.heading)}"
        return Question(error.code, f"{place}: {error.remark.text}", *error.remark.answers)

    def _is_blank(self, cell: str, column: Column, layout: Layout) -> bool:
        field = column.field
        if isinstance(cell, Faulty) and not cell:
            return field == METADATA
        if not cell:
            # In JSON an empty text is a value, except where it could only stand for none.
            is_an_accept = field == "accepted" and not layout.is_exact
            return not self.is_typed or is_an_accept or field in LISTS or field in _NEVER_NAMES
        if cell in self.survey.blanks and field != "text":
            return field != METADATA or cell in self.survey.options.blank
        return field in _NEVER_NAMES and cell.strip().lower() in values.MISSING

    def _check_shape(self, record: Record, layout: Layout) -> None:
        width, cells = len(record.headings), record.cells
        if len(cells) > width and any(as_text(cell).strip() for cell in cells[width:]):
            raise BadRow(f"It has {len(cells)} cells under {width} headings. Does a text need quotes?")
        if self.survey.table.is_sparse:
            return
        if not any(cells) and (unsaved := [cell for cell in cells if isinstance(cell, Faulty)]):
            raise BadRow(f"{unsaved[0].cause}.")
        first = as_text(cells[0]).strip()
        if width > 2 and not any(cells[1:]) and (layout.columns[0].field != "text" or first.startswith("#")):
            raise BadRow(f"It holds only {quoted(first)}, so it looks like a note and not an event.")
        if first.lower().rstrip(":") in FOOTERS and not self.survey.cells(record, "text"):
            raise BadRow(f"It begins with {quoted(first)} and has no text, so it looks like a summary.")

    def _read(
        self,
        cell: Any,
        column: Column,
        layout: Layout,
        event: dict[str, Any],
        lists: dict[str, dict[int, list[Any]]],
    ) -> None:
        """Puts the cell's value in the event or, if it is part of a list, in `lists`."""
        field = column.field
        if isinstance(cell, Faulty):
            raise BadValue(cell.cause)
        if type(cell) is str and cell in _FORMULA_ERRORS and field != "text" and not layout.is_exact:
            raise BadValue(f"{cell} is a formula's error")
        if field in LISTS:
            lists.setdefault(field, {})[column.number] = self._items(cell, column)
        elif field == "accepted_index":
            index = self._number(cell)
            # Programs write -1 for none.
            if index != -1:
                event["accepted_rank"] = index + 1 if isinstance(index, int | float) else index
        elif (value := self._value(cell, column, layout)) != "" or self.is_typed:
            event[field] = value

    def _value(self, cell: Any, column: Column, layout: Layout) -> Any:
        field = column.field
        if field in NUMBERS:
            span = values.duration(cell) if field in TIME_SPANS and isinstance(cell, str) else None
            return self._number(cell, column.scale) if span is None else span
        if field == "outcome":
            return values.outcome(cell)
        if field in SLOTS:
            # What is no object is left for validation, which keeps it and warns.
            slots = as_object(cell)
            return cell if slots is None else slots
        if field == "answers":
            return as_object(cell) or cell
        if field == "metadata" and (isinstance(cell, str) or not self.is_typed):
            text = as_text(cell).strip()
            found = structured(text) if text.startswith("{") else None
            return found if isinstance(found, dict) else {"metadata": text}
        if field in ("time", "date", "started", "metadata") or isinstance(cell, dict | list | bool):
            return cell
        if field in ("type", "status", "role"):
            return as_text(cell).strip().lower()
        if self.is_typed:
            value = as_text(cell) if field == "text" or isinstance(cell, float) else cell
        else:
            text = self._text(cell, layout)
            value = text if layout.is_exact or field == "text" else text.strip()
        return self.style.one(value) if field == "accepted" else value

    def _text(self, cell: Any, layout: Layout) -> str:
        text = as_text(cell)
        return text if layout.is_exact or "\r" not in text else text.replace("\r\n", "\n").replace("\r", "\n")

    def _number(self, cell: Any, scale: float = 1) -> Any:
        if isinstance(cell, str) or (isinstance(cell, float) and not self.is_typed):
            return values.number(cell, self.survey.decimal_of, scale)
        if isinstance(cell, Milliseconds):
            return float(cell)
        can_scale = scale != 1 and type(cell) in (int, float) and abs(cell) < 1e100
        return cell * scale if can_scale else cell

    def _items(self, cell: Any, column: Column) -> list[Any]:
        is_written = isinstance(cell, str) or (isinstance(cell, float) and not self.is_typed)
        if column.field == "scores" and not isinstance(cell, str | list):
            return [self._number(cell)]
        if is_written:
            cell = as_text(cell).strip()
            if cell in self.survey.options.none and not column.number:
                return []
        is_one_item = column.number > 0 and is_written and cell not in ("", "[]")
        items = [self.style.one(cell)] if is_one_item else self.style.items(cell)
        return [self._score(item) for item in items] if column.field == "scores" else items

    def _score(self, item: Any) -> Any:
        if item is None or isinstance(item, str):
            return item and self._number(item)
        if type(item) not in (int, float) or abs(item) > 1e308:
            raise BadValue(f"{quoted(as_text(item))} is not a number")
        return self._number(float(item))

    def _time(self, day: Any, clock: Any) -> Any:
        instant = self._instant
        if day is not None and isinstance(clock, float) and clock < 1:
            clock = dates.clock_of_fraction(clock)
        if day is not None and clock is not None and ":" in as_text(clock)[:3]:
            return instant(f"{str(instant(as_text(day)))[:10]} {clock}")
        cell = day if clock is None else clock
        if self.is_typed and (not isinstance(cell, str) or _ISO_TIME.match(cell)):
            return cell
        return instant(as_text(cell))


def _with_slots_in_place(event: dict[str, Any], slots: Any) -> dict[str, Any]:
    """A cell of slots is of the row's first candidate, unless it lists each one's."""
    if not event.get("candidates"):
        return event
    candidates = list(event["candidates"])
    for place, own in enumerate((as_objects(slots) or [slots])[: len(candidates)]):
        named = candidates[place] if isinstance(candidates[place], dict) else {"id": candidates[place]}
        candidates[place] = named | {"slots": own}
    return event | {"candidates": candidates}


def _by_row(columns: Mapping[str, Sequence[Any]], count: int) -> list[dict[str, Any]]:
    """Less the empty cells."""
    if not columns:
        return [{} for _ in range(count)]
    rows = list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
    for name, cells in columns.items():
        if None in cells:
            for row in rows:
                if row[name] is None:
                    del row[name]
    return rows


def _join_lists(event: dict[str, Any], lists: dict[str, dict[int, list[Any]]]) -> None:
    """Puts each list's parts in the event, and the scores on their candidates."""
    for field, parts in lists.items():
        event[field] = [item for _, items in sorted(parts.items()) for item in items]
    scores = event.pop("scores", [])
    if "candidates" not in event or not scores:
        return
    if "scores" in lists and 0 not in lists["scores"]:
        numbered = [
            number for number, items in sorted(lists.get("candidates", {}).items()) if number and items
        ]
        scores = [next(iter(lists["scores"].get(number, ())), None) for number in numbered] or scores
    candidates = event["candidates"] = list(event["candidates"])
    if len(scores) > len(candidates) > 0:
        raise BadRow(f"It has {len(scores)} scores for {len(candidates)} candidates.")
    for place, (item, score) in enumerate(zip(candidates, scores, strict=False)):
        if score is not None:
            candidates[place] = (
                item | {"score": score} if isinstance(item, dict) else {"id": item, "score": score}
            )

"""Turns records into events, a column at a time.

A row with no id gets one from its event. So whatever changes the event of a file that was read correctly would double
that file when it is imported again.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import repeat, zip_longest
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Question
from firststrike.importing.tables import values
from firststrike.importing.tables.cells import ABSENT, CellRules, Faults
from firststrike.importing.tables.headings import EVENT_KEYS, IGNORE, METADATA, Column
from firststrike.importing.tables.layout import Layout, cell_of
from firststrike.importing.tables.lists import as_objects
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.roles import Roles
from firststrike.importing.tables.table import BadValue, Faulty, Record, as_text
from firststrike.model.events.problems import Problem, Unreadable

FOOTERS = ("total", "totals", "sum", "mean", "average", "grand total")
_ISO_TIME = re.compile(r"\d{4}-.{5}T")
Event = dict[str, Any]
# By where they go in an event, the values of some columns.
_Columns = dict[Any, list[Any]]


class BadRow(Exception):
    """The record can't be an event."""

    def __init__(self, message: str, heading: str | None = None) -> None:
        self.unreadable = Unreadable("", Problem("invalid_value", heading, message))


class RowRules:
    """The rules for one table."""

    def __init__(self, ahead: Lookahead) -> None:
        self._ahead, self._is_typed = ahead, ahead.table.is_typed
        self.layout = lru_cache(maxsize=1024)(Roles(ahead).layout)

    def events(self, records: Sequence[Record]) -> list[Event | Unreadable]:
        """One for each record of data. Raises `Question` if the whole file needs an option."""
        events: list[Any] = [record.fault for record in records]
        alike: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, record in enumerate(records):
            if not record.fault:
                alike[record.headings].append(place)
        for headings, places in alike.items():
            read = self._events(self.layout(headings), [records[place] for place in places])
            for place, event in zip(places, read, strict=True):
                events[place] = event
        return events

    def _events(self, layout: Layout, records: Sequence[Record]) -> list[Event | Unreadable]:
        faults: Faults = {}
        by_row = (_by_row(columns, len(records)) for columns in self._columns(layout, records, faults))
        events: list[Event | Unreadable] = []
        for row, (record, event, parts, extra, unknown) in enumerate(zip(records, *by_row, strict=True)):
            try:
                if not self._is_typed:
                    self._check_shape(record, layout)
                if row in faults:
                    raise self._located(record, *faults[row])
                self._read_the_times(event, record, layout)
                if parts or "scores" in event:
                    _join_lists(event, parts)
            except BadRow as bad:
                events.append(bad.unreadable)
                continue
            if "slots" in event:
                _put_slots_on_candidates(event)
            if extra and isinstance(metadata := event.get("metadata", {}), dict):
                event["metadata"] = extra | metadata
            if "text" not in event and is_an_interaction(event) and layout.of("text"):
                event["text"] = ""
            events.append(unknown | event if unknown else event)
        return events

    def _columns(self, layout: Layout, records: Sequence[Record], faults: Faults) -> list[_Columns]:
        """The fields, the lists' parts by field and number, the metadata, and JSON's unknown keys."""
        by_place = list(zip_longest(*(record.cells for record in records)))
        fields, parts, extra, unknown = columns = [_Columns() for _ in range(4)]
        for column in layout.columns:
            if column.field == IGNORE or column.at >= len(by_place):
                continue
            cells = (
                [cell_of(column, record.cells) for record in records] if column.path else by_place[column.at]
            )
            read = CellRules(column, layout, self._ahead).read(cells, faults)
            if column.field == METADATA:
                # The check moves such a key to the metadata with a warning, as when the event is posted.
                is_unknown = self._is_typed and not column.is_told and column.heading not in EVENT_KEYS
                (unknown if is_unknown else extra)[column.heading] = read
            elif column.number:
                parts[column.field, column.number] = read
            else:
                name = "accepted_rank" if column.field == "accepted_index" else column.field
                if earlier := fields.get(name):
                    # A rank and an index give one field. The column that the user named comes first.
                    both = (read, earlier) if column.is_told else (earlier, read)
                    read = [second if first is ABSENT else first for first, second in zip(*both, strict=True)]
                fields[name] = read
        return columns

    def _located(self, record: Record, column: Column, error: BadValue | Question) -> Exception:
        if isinstance(error, BadValue):
            named = f"{column.heading}: " if self._is_typed else ""
            return BadRow(f"{named}{error}.", column.heading)
        place = f"{self._ahead.table.name}, {record.place}, column {quoted(column.heading)}"
        return Question(error.code, f"{place}: {error.remark.text}", *error.remark.answers)

    def _check_shape(self, record: Record, layout: Layout) -> None:
        width, cells = len(record.headings), record.cells
        if len(cells) > width and any(as_text(cell).strip() for cell in cells[width:]):
            raise BadRow(f"It has {len(cells)} cells under {width} headings. Does a text need quotes?")
        if self._ahead.table.is_sparse:
            return
        if not any(cells) and (unsaved := [cell for cell in cells if isinstance(cell, Faulty)]):
            raise BadRow(f"{unsaved[0].cause}.")
        first = as_text(cells[0]).strip()
        is_alone = width > 2 and not any(map(as_text, cells[1:]))
        if is_alone and (layout.columns[0].field != "text" or first.startswith("#")):
            raise BadRow(f"It holds only {quoted(first)}, so it looks like a note and not an event.")
        if first.lower().rstrip(":") in FOOTERS and not self._ahead.cells(record, "text"):
            raise BadRow(f"It begins with {quoted(first)} and has no text, so it looks like a summary.")

    def _read_the_times(self, event: Event, record: Record, layout: Layout) -> None:
        day = event.pop("date", None)
        if "started" in event:
            # What is no time is left for the check, which keeps it and warns.
            with suppress(BadValue, Question):
                event["started"] = self._time(day, event["started"])
        if day is not None or "time" in event:
            try:
                event["time"] = self._time(day, event.get("time"))
            except (BadValue, Question) as error:
                raise self._located(record, layout.of("time", "date")[0], error) from None

    def _time(self, day: Any, clock: Any) -> Any:
        if day is not None and clock is not None:
            if isinstance(clock, float) and clock < 1:
                clock = values.clock_of_fraction(clock)
            if ":" in as_text(clock)[:3]:
                return self._ahead.instant(f"{str(self._ahead.instant(as_text(day)))[:10]} {clock}")
        cell = day if clock is None else clock
        if self._is_typed and (not isinstance(cell, str) or _ISO_TIME.match(cell)):
            return cell
        return self._ahead.instant(as_text(cell))


def is_an_interaction(event: Event) -> bool:
    """As opposed to feedback, a rating or answers."""
    return bool(event.get("type", "interaction") == "interaction")


def _by_row(columns: _Columns, count: int) -> list[dict[Any, Any]]:
    """Less the empty cells."""
    if not columns:
        return [{} for _ in range(count)]
    rows = list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
    for name, cells in columns.items():
        if ABSENT in cells:
            for row in rows:
                if row[name] is ABSENT:
                    del row[name]
    return rows


def _join_lists(event: Event, parts: Mapping[tuple[str, int], list[Any]]) -> None:
    """Puts each list's parts in the event, and the scores on their candidates."""
    are_scores_numbered = "scores" not in event
    for field, number in sorted(parts):
        event[field] = [*event.get(field, ()), *parts[field, number]]
    scores = event.pop("scores", None)
    candidates = event.get("candidates")
    if not (candidates and scores):
        return
    if are_scores_numbered:
        # Where both have a column for each place, a candidate's score is the one with its number.
        filled = [number for field, number in sorted(parts) if field == "candidates" and parts[field, number]]
        scores = [next(iter(parts.get(("scores", number), ())), None) for number in filled] or scores
    if len(scores) > len(candidates):
        raise BadRow(f"It has {len(scores)} scores for {len(candidates)} candidates.")
    pairs = zip_longest(candidates, scores)
    event["candidates"] = [item if score is None else _with(item, "score", score) for item, score in pairs]


def _with(candidate: Any, key: str, value: Any) -> dict[str, Any]:
    return candidate | {key: value} if type(candidate) is dict else {"id": candidate, key: value}


def _filled(slots: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in slots.items() if value not in ("", [])}


def _put_slots_on_candidates(event: Event) -> None:
    """A cell of slots is of the row's first candidate, unless it lists each one's."""
    cell = event.pop("slots")
    if "candidates" not in event:
        return
    if isinstance(cell, dict):
        # Dialogflow lists every parameter, with "" or [] for those that it didn't fill.
        cell = _filled(cell)
        if isinstance(event.get("oracle_slots"), dict):
            event["oracle_slots"] = _filled(event["oracle_slots"])
    candidates = event["candidates"] = list(event["candidates"])
    for place, (item, slots) in enumerate(zip(candidates, as_objects(cell) or [cell], strict=False)):
        candidates[place] = _with(item, "slots", slots)

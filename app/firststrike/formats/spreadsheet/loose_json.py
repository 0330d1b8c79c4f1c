"""Lets a JSON file that was made from a table keep the table's names and spellings."""

import contextlib
from collections.abc import Iterator
from typing import Any

from firststrike.errors import BadInput
from firststrike.events.tidy import FIELDS
from firststrike.formats.spreadsheet import values
from firststrike.formats.spreadsheet.headings import IGNORE, METADATA, Column, recognize
from firststrike.formats.spreadsheet.options import Options
from firststrike.formats.spreadsheet.records import NUMBERS

_KNOWN = frozenset().union(*FIELDS.values())
_READ = NUMBERS | {"candidates", "oracle", "time", "outcome"}
_KEYS_REMEMBERED = 200


class LooseJson:
    """`columns` lists the keys that were not fields' own names, and what was made of them."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.columns: dict[str, Column] = {}

    def events(self, value: Any, place: str) -> Iterator[tuple[str, Any]]:
        if isinstance(value, dict) and (wrapped := self._wrapped(value)) is not None:
            for number, item in enumerate(wrapped, 1):
                yield f"{place}, item {number}", self._adapted(item, place)
        else:
            yield place, self._adapted(value, place)

    def _wrapped(self, value: dict[str, Any]) -> list[Any] | None:
        """The events in an object such as {"events": [...]}."""
        if "text" in value or "type" in value or any(self._column(key).field == "text" for key in value):
            return None
        lists = [item for key, item in value.items() if key not in _KNOWN and isinstance(item, list)]
        return lists[0] if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict) else None

    def _column(self, key: str) -> Column:
        return self.columns.get(key) or recognize(key[:200], self.options.mapping, sorted(_KNOWN))

    def _adapted(self, event: Any, place: str) -> Any:
        if not isinstance(event, dict):
            return event
        if self.options.mapping or not _KNOWN.issuperset(event):
            event = self._renamed(event)
        for field, value in event.items():
            if isinstance(value, str if field != "outcome" else str | int) and field in _READ:
                # What can't be read stays as it is, for validation to name.
                with contextlib.suppress(values.BadValue):
                    event[field] = self._read(field, str(value), place)
        return event

    def _renamed(self, event: dict[str, Any]) -> dict[str, Any]:
        renamed: dict[str, Any] = {}
        extra = {}
        for key, value in event.items():
            column = self._column(key)
            told = column.how.startswith("as told")
            if column.field == METADATA and told:
                extra[key] = value
            elif not told and (
                column.field == METADATA or column.number or column.field in event or column.field in renamed
            ):
                renamed.setdefault(key, value)
                continue
            elif column.field != IGNORE:
                in_seconds = column.scale != 1 and type(value) in (int, float)
                renamed[column.field] = value * column.scale if in_seconds else value
            if len(self.columns) < _KEYS_REMEMBERED:
                self.columns[key] = column
        if extra and isinstance(own := renamed.get("metadata") or {}, dict):
            renamed["metadata"] = extra | own
        return renamed

    def _read(self, field: str, text: str, place: str) -> Any:
        if field == "time" and text[:4].isdigit() and text[4:5] == "-" and text[10:11] == "T":
            return text
        if text.strip().lower() in values.MISSING and (field not in ("candidates", "oracle") or not text):
            return None
        try:
            if field == "time":
                return values.instant(text, self.options.dates or values.date_order_shown(text))
            if field == "outcome":
                return values.outcome(text)
            if field in NUMBERS:
                return values.number(text, self.options.decimal or (None if "," in text else "point"))
        except values.Ambiguous as error:
            raise BadInput("ambiguous_value", f"{place}, {field}: {error}.") from None
        return values.listed(text)

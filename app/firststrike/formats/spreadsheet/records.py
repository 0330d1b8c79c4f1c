"""Turns a table's rows into events, after one pass over it to learn how it writes dates and numbers."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from firststrike.errors import BadInput, quoted
from firststrike.events.problems import Problem, Unreadable
from firststrike.events.schema import EVENT_TYPES
from firststrike.formats.guard import unguard
from firststrike.formats.spreadsheet import headings, values
from firststrike.formats.spreadsheet.grids import Cell, Grid, Row, as_text
from firststrike.formats.spreadsheet.headings import IGNORE, METADATA, Column
from firststrike.formats.spreadsheet.options import DateOrder, Decimal, Options
from firststrike.formats.spreadsheet.values import MISSING, Ambiguous, BadValue

NUMBERS = frozenset(("latency_ms", "parse_ms", "speed_rating", "accepted_rank", "repertoire_size"))
_LISTS = frozenset(("candidates", "oracle", "scores"))
_TIMES = frozenset(("time", "date"))
_TYPED = NUMBERS | _TIMES | {"outcome", "scores", "metadata", "type"}
_FOOTERS = ("total", "totals", "sum", "mean", "average", "grand total")


class Records:
    """`notes` says what was decided, and on what evidence. In a `sparse` table, a nearly empty row is no fault."""

    def __init__(
        self,
        name: str,
        grid: Grid,
        options: Options,
        fields: Sequence[str] = headings.EVENT_FIELDS,
        *,
        sparse: bool = False,
    ) -> None:
        self._sparse = sparse
        self.name, self.grid, self.options = name, grid, options
        self.columns = headings.plan(grid.headings, options.mapping, fields)
        self.notes: list[str] = []
        self._guarded, self._exact = headings.is_our_own(grid.headings), "oracle_used" in grid.headings
        self._dates: DateOrder | None = options.dates
        self._decimal: Decimal | None = options.decimal

    def has(self, field: str) -> bool:
        return any(column.field == field for column in self.columns)

    def heading_of(self, field: str | None) -> str | None:
        return next((column.heading for column in self.columns if column.field == field), None)

    def survey(self) -> None:
        orders: dict[DateOrder, str] = {}
        marks: set[Decimal] = set()
        seen: Counter[tuple[str, bool]] = Counter()
        watched = [
            (at, c.field) for at, c in enumerate(self.columns) if c.field in _TYPED | _LISTS | {"accepted"}
        ]
        for row in self.grid.rows() if not self._exact else ():
            for at, field in watched:
                cell = row.cells[at] if at < len(row.cells) else ""
                if not (text := as_text(cell).strip()):
                    continue
                if field in _TIMES:
                    if text[:2] not in ("19", "20") or not text[:4].isdigit():
                        self._note_date(text, orders, seen)
                elif field in NUMBERS or field == "scores":
                    if (
                        isinstance(cell, str)
                        and ("," if "point" in marks else "") in text
                        and not text.isdigit()
                    ):
                        marks.update(filter(None, map(values.decimal_shown, text.split("|"))))
                elif field == "type":
                    seen[field, text.lower() in EVENT_TYPES] += 1
                elif field == "accepted" and text.lower() not in MISSING:
                    seen[field, text.lower() in values.OUTCOMES] += 1
                elif field in ("accepted", "candidates", "oracle") and text in (
                    "NA",
                    "NaN",
                    "NULL",
                    "N/A",
                    "#N/A",
                ):
                    seen[text, True] += text not in self.options.blank
        self._decide(orders, marks, seen)

    def _note_date(self, text: str, orders: dict[DateOrder, str], seen: Counter[tuple[str, bool]]) -> None:
        if order := values.date_order_shown(text):
            orders.setdefault(order, text)
        seen["dotted", True] += "." in text[1:3]

    def _decide(
        self, orders: dict[DateOrder, str], marks: set[Decimal], seen: Counter[tuple[str, bool]]
    ) -> None:
        if self._dates is None and len(orders) > 1:
            message = f"{self.name} has dates in both orders: {' and '.join(map(quoted, orders.values()))}."
            raise BadInput(
                "ambiguous_dates", f"{message} Mend it, or say --dates day-first or --dates month-first."
            )
        if self._dates is None and orders:
            ((self._dates, example),) = orders.items()
            self.notes.append(f"Dates are read {self._dates}, as {quoted(example)} shows.")
        elif self._dates is None and seen["dotted", True]:
            self.notes.append("Dates with dots are read day-first. If they are not, say --dates month-first.")
        if self._decimal is None and len(marks) == 1:
            (self._decimal,) = marks
            self.notes += ["Numbers have decimal commas."] * (self._decimal == "comma")
        for column in self.columns:
            if column.how.startswith("as told"):
                continue
            if column.field == "type" and seen["type", False] > seen["type", True]:
                column.field, column.how = METADATA, "its values are not event types"
            elif (
                column.field == "accepted"
                and seen["accepted", True] > 20 * seen["accepted", False]
                and not self.has("outcome")
            ):
                column.field, column.how = "outcome", "its values are yes and no"
        for (marker, _), count in seen.items():
            if count and marker not in ("type", "accepted", "dotted"):
                self.notes.append(
                    f"{marker} is read as an id in {count:,} cells. If it means empty, say --blank {marker}."
                )

    def __iter__(self) -> Iterator[tuple[Row, Any]]:
        unlogged, lists_candidates = 0, self.has("candidates")
        for row in self.grid.rows():
            try:
                record = self._record(row)
            except _BadRow as bad:
                yield row, Unreadable("", bad.problem)
                continue
            if (
                lists_candidates
                and "candidates" not in record
                and record.get("type", "interaction") == "interaction"
            ):
                unlogged += 1
                record |= {"candidates": []} if self.options.empty_is_none else {}
            yield row, record
        if unlogged and not (self.options.empty_is_none or self._exact):
            self.notes.append(
                f"{unlogged:,} rows have no candidates, which is read as not logged. If the parser returned "
                "nothing, say --empty-is-none, or those misses will not count."
            )

    def _record(self, row: Row) -> dict[str, Any]:
        self._check_shape(row)
        record: dict[str, Any] = {}
        extra: dict[str, str] = {}
        lists: dict[str, dict[int, list[Any]]] = {}
        for column, cell in zip(self.columns, row.cells, strict=False):
            field = column.field
            if cell == "" or field == IGNORE or (cell in self.options.blank and field != "text"):
                continue
            if self._guarded and isinstance(cell, str):
                cell = unguard(cell)
            if field in _TYPED and isinstance(cell, str) and cell.strip().lower() in MISSING:
                continue
            try:
                if field == METADATA:
                    extra[column.heading] = self._text(cell).strip()
                elif field in _LISTS:
                    lists.setdefault(field, {})[column.number] = self._items(column, cell)
                elif (value := self._value(column, cell)) != "":
                    record[field] = value
            except BadValue as error:
                raise self._fault(row, column.heading, error) from None
        try:
            self._join_time(record)
        except BadValue as error:
            raise self._fault(row, self.heading_of("time") or self.heading_of("date"), error) from None
        if extra:
            record["metadata"] = extra | record.get("metadata", {})
        if self.has("text") and record.get("type", "interaction") == "interaction":
            record.setdefault("text", "")
        return record | _joined_lists(lists)

    def _fault(self, row: Row, heading: str | None, error: BadValue) -> Exception:
        if isinstance(error, Ambiguous):
            return BadInput(
                "ambiguous_value", f"{self.name}, row {row.number}, column {quoted(heading)}: {error}."
            )
        return _BadRow(f"{error}.", heading)

    def _check_shape(self, row: Row) -> None:
        width, cells = len(self.columns), row.cells
        if row.fault:
            raise _BadRow(f"{row.fault}.")
        if len(cells) > width and any(as_text(cell).strip() for cell in cells[width:]):
            raise _BadRow(f"It has {len(cells)} cells under {width} headings. Does a text need quotes?")
        if self._sparse:
            return
        first = as_text(cells[0]).strip()
        if width > 2 and not any(cells[1:]) and (self.columns[0].field != "text" or first.startswith("#")):
            raise _BadRow(f"It holds only {quoted(first)}, so it looks like a note and not an event.")
        if first.lower().rstrip(":") in _FOOTERS and self.columns[0].field != "text":
            texts = [
                cell for column, cell in zip(self.columns, cells, strict=False) if column.field == "text"
            ]
            if not any(texts):
                raise _BadRow(f"It begins with {quoted(first)} and has no text, so it looks like a summary.")

    def _text(self, cell: Cell) -> str:
        text = as_text(cell)
        return text if self._exact or "\r" not in text else text.replace("\r\n", "\n").replace("\r", "\n")

    def _number(self, cell: Cell, scale: float = 1) -> float:
        # With no evidence either way, only a file that uses semicolons is likely to have decimal commas.
        usual: Decimal | None = "point" if self.grid.separator != ";" and "," not in as_text(cell) else None
        return values.number(cell, self._decimal or usual, scale)

    def _value(self, column: Column, cell: Cell) -> Any:
        field = column.field
        if field in NUMBERS:
            return self._number(cell, column.scale)
        if field == "outcome":
            return values.outcome(cell)
        if field in _TIMES:
            return cell
        if field == "metadata":
            text = as_text(cell).strip()
            found = values.structured(text) if text.startswith("{") else None
            return found if isinstance(found, dict) else {"metadata": text}
        text = self._text(cell)
        if field in ("type", "status", "role"):
            return text.strip().lower()
        return text if self._exact or field == "text" else text.strip()

    def _items(self, column: Column, cell: Cell) -> list[Any]:
        text = as_text(cell).strip()
        items = values.listed(text) if not column.number or text == "[]" else [text] * bool(text)
        if column.field != "scores":
            return items
        return [
            self._number(cell if isinstance(cell, float) else item if isinstance(item, str) else _float(item))
            for item in items
        ]

    def _join_time(self, record: dict[str, Any]) -> None:
        day, clock = record.pop("date", None), record.get("time")
        if day is not None and isinstance(clock, float) and clock < 1:
            clock = values.clock_of_fraction(clock)
        if day is not None and clock is not None and ":" in as_text(clock)[:3]:
            record["time"] = values.instant(f"{str(values.instant(day, self._dates))[:10]} {clock}", None)
        elif day is not None or clock is not None:
            record["time"] = values.instant(day if clock is None else clock, self._dates)


class _BadRow(Exception):
    def __init__(self, message: str, heading: str | None = None) -> None:
        self.problem = Problem("invalid_value", heading, message)


def _float(item: Any) -> float:
    if isinstance(item, bool) or not isinstance(item, int | float) or abs(item) > 1e308:
        raise BadValue(f"{quoted(json.dumps(item))} is not a number")
    return float(item)


def _joined_lists(lists: dict[str, dict[int, list[Any]]]) -> dict[str, Any]:
    joined = {
        field: [item for _, items in sorted(parts.items()) for item in items]
        for field, parts in lists.items()
    }
    scores = joined.pop("scores", [])
    if "candidates" in joined:
        numbered = [number for number, items in sorted(lists["candidates"].items()) if number and items]
        if numbered and 0 not in lists.get("scores", {}):
            scores = [next(iter(lists.get("scores", {}).get(number, ())), None) for number in numbered]
        if len(scores) > len(joined["candidates"]) > 0:
            raise _BadRow(f"It has {len(scores)} scores for {len(joined['candidates'])} candidates.")
        joined["candidates"] = [
            item if score is None else (item if isinstance(item, dict) else {"id": item}) | {"score": score}
            for item, score in zip_longest(joined["candidates"], scores[: len(joined["candidates"])])
        ]
    return joined

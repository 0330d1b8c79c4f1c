"""Reads a JSON or JSON Lines file as records, which then go by the rules of any table."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.options import Options
from firststrike.importing.sources.json_stream import BLANK_LINE, read_stream
from firststrike.importing.sources.opening import Source
from firststrike.importing.tables.headings import EVENT_KEYS, recognize
from firststrike.importing.tables.table import Record, Table
from firststrike.model.calls.replies import is_a_chat
from firststrike.model.events.batch import as_sent
from firststrike.model.events.problems import Problem, Unreadable

# An object with a list under one of these is an event, and no wrapper of events.
_NEVER_WRAP = EVENT_KEYS - {"answers"}


def json_table(source: Source, options: Options) -> Table:
    """A record for each object."""
    paths = [path.split(".") for path in options.mapping if "." in path]
    lead_to_the_text = {path.partition(".")[0] for path, field in options.mapping.items() if field == "text"}

    def is_the_text(key: str) -> bool:
        return key in lead_to_the_text or recognize(key[:200], options.mapping).field == "text"

    @lru_cache(maxsize=1024)
    def with_text_key(keys: tuple[str, ...]) -> tuple[tuple[str, ...], str | None]:
        """Through the cache, records with equal keys share one tuple of them."""
        return keys, next(filter(is_the_text, keys), None)

    def has_the_text(value: dict[str, Any]) -> bool:
        return with_text_key(tuple(value))[1] is not None

    def is_reached_into(value: dict[str, Any]) -> bool:
        """Then it is one nested record, however much it looks like a table."""
        return any(isinstance(value.get(outer), dict) and inner in value[outer] for outer, inner, *_ in paths)

    def records() -> Iterator[Record]:
        with source.open_text() as stream:
            for line, value in read_stream(stream, with_blank_lines=True):
                if type(value) is not dict:
                    yield _record(f"line {line}", value)
                    continue
                headings, text_key = with_text_key(tuple(value))
                is_an_event = type(value.get(text_key)) is str
                if is_an_event or (items := _held_by(value, has_the_text)) is None or is_reached_into(value):
                    yield Record(f"line {line}", headings, [*value.values()])
                else:
                    yield from (_record(f"line {line}, item {n}", item) for n, item in enumerate(items, 1))

    return Table(
        name=source.name,
        description=f"JSON in {source.encoding_shown}",
        records=records,
        unit="record",
        size=source.scan.lines,
        is_typed=True,
    )


def _record(place: str, value: Any) -> Record:
    if isinstance(value, dict):
        return Record(place, tuple(value), list(value.values()))
    if value is BLANK_LINE:
        return Record(place, kind="empty")
    if not isinstance(value, Unreadable):
        message = f"An event must be a JSON object, not {quoted(value)}."
        value = Unreadable(as_sent(value), Problem("wrong_type", None, message))
    return Record(place, fault=value)


def _held_by(value: dict[str, Any], has_the_text: Callable[[Any], bool]) -> list[Any] | None:
    """The records in an object that holds a whole table, as {"events": [...]} and pandas' forms do."""
    if isinstance(value.get("text"), str) or "interaction" in value or any(map(is_a_chat, value.values())):
        return None
    kinds = set(map(type, value.values()))
    if kinds == {dict}:
        return _held_by_index(value, has_the_text)
    if kinds == {list} and {"columns", "data"} <= value.keys():
        return [_under(value["columns"], row) for row in value["data"]]
    if kinds == {list} and has_the_text(value) and len(set(map(len, value.values()))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if has_the_text(value) or "type" in value:
        return None
    lists = [part for key, part in value.items() if isinstance(part, list) and key not in _NEVER_WRAP]
    return lists[0] if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict) else None


def _held_by_index(value: dict[str, dict[str, Any]], has_the_text: Callable[[Any], bool]) -> list[Any] | None:
    """pandas nests the columns in the index, or by default the index in the columns."""
    first, *others = parts = list(value.values())
    if all(map(str.isdecimal, value)):
        return parts
    is_a_grid = all(part.keys() == first.keys() for part in others)
    if not (first and is_a_grid and (others or all(map(str.isdecimal, first)))):
        return None
    if has_the_text(first) and not has_the_text(value):
        return parts
    return [{heading: column[index] for heading, column in value.items()} for index in first]


def _under(headings: list[Any], row: Any) -> Any:
    if not isinstance(row, list):
        return row
    if len(row) == len(headings):
        return dict(zip(map(str, headings), row, strict=True))
    message = f"It has {len(row)} cells under {len(headings)} headings."
    return Unreadable(as_sent(row), Problem("invalid_value", None, message))


def is_json(source: Source) -> bool:
    """A log may begin with a stray line of its own."""
    lines, is_so_named = source.first_lines, ".json" in source.name.lower()[-10:]
    return bool(lines) and (
        lines[0][0] in "[{" or is_so_named or any(line.startswith('{"') for line in lines)
    )

"""Reads a JSON or JSON Lines file as records, which then go by the rules of any table."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from firststrike.errors import quoted
from firststrike.events.batch import as_sent
from firststrike.events.problems import Problem, Unreadable
from firststrike.formats.readers.json_stream import BLANK_LINE, read_stream
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.reader import Head, Reader, Reading
from firststrike.formats.readers.records.headings import EVENT_KEYS, recognize
from firststrike.formats.readers.records.reading import read_table
from firststrike.formats.readers.records.table import Record, Table
from firststrike.formats.readers.sources import Source


def open_table(source: Source, options: Options) -> Table:
    """A record for each object."""

    paths = [path.split(".") for path in options.mapping if "." in path]
    lead_to_the_text = {path.partition(".")[0] for path, field in options.mapping.items() if field == "text"}

    def is_the_text(key: str) -> bool:
        return key in lead_to_the_text or recognize(key[:200], options.mapping).field == "text"

    def is_reached_into(value: Any) -> bool:
        """Then it is one nested record, however much it looks like a table."""
        return isinstance(value, dict) and any(
            isinstance(value.get(outer), dict) and inner in value[outer] for outer, inner, *_ in paths
        )

    def records() -> Iterator[Record]:
        with source.open_text() as stream:
            for line, value in read_stream(stream, with_blank_lines=True):
                if (paths and is_reached_into(value)) or (items := _held_by(value, is_the_text)) is None:
                    yield _record(f"line {line}", value)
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


def _held_by(value: Any, is_the_text: Callable[[str], bool]) -> list[Any] | None:
    """The records in an object that holds a whole table, as {"events": [...]} and pandas' forms do."""
    if not isinstance(value, dict) or isinstance(value.get("text"), str) or "interaction" in value:
        return None
    kinds = set(map(type, value.values()))
    has_the_text = any(map(is_the_text, value))
    if kinds == {dict}:
        return _held_by_index(value, is_the_text)
    if kinds == {list} and {"columns", "data"} <= value.keys():
        return [_under(value["columns"], row) for row in value["data"]]
    if kinds == {list} and has_the_text and len(set(map(len, value.values()))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    lists = [
        part
        for key, part in value.items()
        if (key == "answers" or key not in EVENT_KEYS) and isinstance(part, list)
    ]
    is_a_wrapper = len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict)
    return lists[0] if is_a_wrapper and not has_the_text and "type" not in value else None


def _held_by_index(value: dict[str, dict[str, Any]], is_the_text: Callable[[str], bool]) -> list[Any] | None:
    """pandas nests the columns in the index, or by default the index in the columns."""
    first, *others = parts = list(value.values())
    if all(map(str.isdecimal, value)):
        return parts
    is_a_grid = all(part.keys() == first.keys() for part in others)
    if not (first and is_a_grid and (others or all(map(str.isdecimal, first)))):
        return None
    if any(map(is_the_text, first)) and not any(map(is_the_text, value)):
        return parts
    return [{heading: column[index] for heading, column in value.items()} for index in first]


def _under(headings: list[Any], row: Any) -> Any:
    if not isinstance(row, list):
        return row
    if len(row) == len(headings):
        return dict(zip(map(str, headings), row, strict=True))
    message = f"It has {len(row)} cells under {len(headings)} headings."
    return Unreadable(as_sent(row), Problem("invalid_value", None, message))


def _recognizes(head: Head) -> bool:
    if not head.lines:
        return False
    first, *rest = head.lines
    # A log may begin with a stray line of its own.
    has_objects = any(line.startswith('{"') for line in rest)
    return first[0] in "[{" or has_objects or ".json" in head.name.lower()[-10:]


def _read(source: Source, _: Sequence[Source], options: Options) -> Reading:
    return read_table(open_table(source, options), options)


READER = Reader(name="json", recognizes=_recognizes, read=_read)

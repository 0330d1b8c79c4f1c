"""Reads events from JSON: one object, an array, or JSON Lines. A broken event never costs its neighbors."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, TextIO

import msgspec
from pydantic_core import from_json

from firststrike.errors import TooLarge
from firststrike.model.events.problems import Problem, Unreadable
from firststrike.model.events.schema import MAX_BODY_BYTES, MAX_EVENTS_PER_REQUEST

_PIECE = 1 << 16
_LONGEST = MAX_BODY_BYTES + _PIECE
_STRUCTURE = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?|[\[\]{},]')
MOST_VALUES = 1_000_000
# One of these comes before each value. The escapes may stand for one, in JSON that a string holds.
_BEFORE_A_VALUE = (",", "[", "{", "u002", "u003", "u005", "u007")
# A body this short can be parsed whole before its events are counted without straining memory.
_PARSE_WHOLE_UP_TO = 2 * 1024 * 1024

Located = tuple[int, Any]
BLANK_LINE = object()


def read_body(body: bytes) -> list[Any]:
    """The events of one request, with an `Unreadable` in the place of each broken one."""
    events = None
    with suppress(ValueError):
        if len(body) <= _PARSE_WHOLE_UP_TO:
            value = from_json(body)
            events = value if isinstance(value, list) else [value]
    if events is None:
        # Invalid UTF-8 becomes lone surrogates, which validation replaces with a warning.
        encoding = json.detect_encoding(body)
        errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
        stream = io.TextIOWrapper(io.BytesIO(body), encoding, errors)
        events = [event for _, event in islice(read_stream(stream), MAX_EVENTS_PER_REQUEST + 1)]
    if len(events) > MAX_EVENTS_PER_REQUEST:
        raise TooLarge("too_many_events", f"A request holds at most {MAX_EVENTS_PER_REQUEST:,} events.")
    return events


def read_stream(
    stream: TextIO, *, with_blank_lines: bool = False, ends_at_a_huge_one: bool = False
) -> Iterator[Located]:
    """Each event with the line on which it begins, in flat memory. A blank line of JSON Lines is `BLANK_LINE`.

    Finding where an object with too many values ends takes seconds, so another tool's log `ends_at_a_huge_one`.
    """
    pieces = islice(iter(partial(stream.readline, _PIECE), ""), _PIECE)
    first_lines = list(islice(filter(None, map(str.strip, pieces)), 2))
    stream.seek(0)
    if _is_json_lines(*first_lines):
        return _read_lines(stream, with_blank_lines)
    return _read_document(stream, ends_at_a_huge_one)


def _is_json_lines(first: str = "", second: str = "") -> bool:
    if first.startswith("["):
        # A log's stray first line, such as "[INFO] started", is not the start of an array.
        return re.match(r'\[\s*([\[{"\]\d-]|null|true|false|$)', first) is None
    if not first.startswith("{") or not second:
        return True
    # Either an object printed over several lines, or a first line that is whole or was cut short.
    return not second.startswith(('"', "}", ",")) and not first.endswith("[")


def _read_lines(stream: TextIO, with_blank_lines: bool) -> Iterator[Located]:
    for number, line in enumerate(iter(partial(stream.readline, _LONGEST + 1), ""), 1):
        _refuse_endless(len(line), number)
        # Joined files carry a byte-order mark at each seam.
        if text := line.strip().lstrip("\ufeff"):
            event = parse_value(text)
            if type(event) is Unreadable and text.endswith("},"):
                event = parse_value(text[:-1])
            yield number, event
        elif with_blank_lines and line[-1] == "\n":
            yield number, BLANK_LINE


def _read_document(stream: TextIO, ends_at_a_huge_one: bool) -> Iterator[Located]:
    """Cuts arrays, and objects that span lines, into their events by counting brackets."""
    buffer, line = "", 1
    start = scanned = depth = 0
    in_array = False
    while True:
        # Reading as much again as is held keeps the rescan of one long string linear.
        more = stream.read(max(_PIECE, len(buffer) - start))
        buffer, scanned, start = buffer[start:] + more, scanned - start, 0
        for token in _STRUCTURE.finditer(buffer, scanned):
            mark = token[0][0]
            if mark == '"' and more and token.end() >= len(buffer) - 1:
                break
            scanned = token.end()
            if mark == '"' or (mark == "," and depth):
                continue
            if mark == "[" and not depth and not in_array:
                in_array, end = True, token.start()
            elif mark in "[{":
                depth += 1
                continue
            elif depth:
                depth -= 1
                if depth:
                    continue
                end = scanned
            else:
                in_array, end = in_array and mark != "]", token.start()
            yield from _located(buffer[start:end], line)
            line += buffer.count("\n", start, scanned)
            start = scanned
        if not more:
            break
        _refuse_endless(len(buffer) - start, line)
        if ends_at_a_huge_one and not in_array and count_values(buffer[start:]) > MOST_VALUES:
            raise TooLarge("too_large", f"The JSON on line {line:,} holds over {MOST_VALUES:,} values.")
    if buffer[start:].strip():
        yield from _located(buffer[start:], line)
    elif in_array:
        message = "The array has no closing bracket, so the JSON may have been cut short."
        yield line, Unreadable("", Problem("invalid_json", None, message))


def _located(source: str, line: int) -> Iterator[Located]:
    if text := source.lstrip():
        yield line + source.count("\n", 0, len(source) - len(text)), parse_value(text)


def _refuse_endless(held: int, line: int) -> None:
    if held > _LONGEST:
        raise TooLarge("too_large", f"The event on line {line:,} is over 20 MB, or is never closed.")


def count_values(text: str) -> int:
    """The most values that JSON can hold, with any JSON in its strings. An empty list or object counts twice."""
    return sum(map(text.count, _BEFORE_A_VALUE))


def parse_value(source: str) -> Any:
    """One JSON value, or an `Unreadable` that says what is wrong with it."""
    if len(source) > MOST_VALUES and count_values(source) > MOST_VALUES:
        # Parsing it would take some twenty times its size in memory, only to find it past the limits.
        message = f"One JSON value holds over {MOST_VALUES:,} others."
        return Unreadable(source, Problem("too_large", None, message))
    try:
        return msgspec.json.decode(source)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    # The slower parser takes NaN and lone surrogates, which are mended later, and words its errors better.
    try:
        return json.loads(source, strict=False)
    except RecursionError:
        return Unreadable(source, Problem("too_deep", None, "The event is nested too deeply to be read."))
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1:,}"
    except ValueError:
        cause = "a number has too many digits"
    return Unreadable(source, Problem("invalid_json", None, f"Not valid JSON: {cause}."))

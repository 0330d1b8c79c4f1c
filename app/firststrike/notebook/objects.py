"""Reads Python's own objects as events: dicts, and pandas or Polars frames."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_jsonable_python

from firststrike.errors import BadInput, quoted
from firststrike.importing.amendments import amended
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.tables.headings import EVENT_KEYS
from firststrike.importing.tables.reading import read_table
from firststrike.importing.tables.table import Milliseconds, Record, Table
from firststrike.model.events.problems import Problem, Unreadable


def is_frame(events: Any) -> bool:
    """pandas is known by its methods, so that it needn't be installed."""
    return isinstance(events, pl.DataFrame | pl.LazyFrame) or hasattr(events, "itertuples")


def read_dicts(events: Any) -> Reading:
    """Exactly as the server takes them. Each is named by its index."""
    if isinstance(events, Mapping):
        events = [events]
    if not isinstance(events, Iterable) or isinstance(events, bytes):
        raise BadInput("wrong_type", f"events must be dicts, a frame or a file's path, not {quoted(events)}.")

    def sent() -> Iterator[Sent]:
        for index, event in enumerate(events):
            yield Sent(f"events[{index}]", _as_posted(event))

    return Reading(name="events", description="dicts", events=sent)


def _as_posted(event: Any) -> Any:
    if not isinstance(event, Mapping):
        return event
    try:
        return _plain(event)
    except (ValueError, RecursionError) as error:
        return Unreadable("", Problem("invalid_json", None, f"It can't be written as JSON: {error}."))


def read_frame(frame: Any, options: Options) -> Reading:
    """By the rules of any table. Columns that are no field keep their types in the metadata."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = frame.lazy().collect()
        given = frame.iter_rows()
    else:
        # A named index, such as the participant, is data.
        named = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(named) if named else frame
        given = frame.itertuples(index=False, name=None)
    headings, rows = tuple(map(str, frame.columns)), [list(map(_cell, row)) for row in given]

    def records() -> Iterator[Record]:
        for number, row in enumerate(rows):
            is_empty = all(value is None for value in row)
            yield Record(f"row {number}", headings, row, "empty" if is_empty else "data")

    table = Table(name="the frame", description="a frame", records=records, is_typed=True)
    reading = read_table(table, options)
    read = reading.events
    reading.events = lambda: map(_with_extras_in_metadata, read())
    return amended(reading)


def _cell(value: Any) -> Any:
    plain = _plain(value)
    is_a_span = plain is not None and isinstance(value, timedelta | np.timedelta64)
    return Milliseconds(plain) if is_a_span else plain


def _with_extras_in_metadata(sent: Sent) -> Sent:
    """A frame is expected to have further columns, so they draw no warning."""
    event = sent.event
    if isinstance(event, dict) and isinstance(event.get("metadata", {}), dict):
        extras = {name: event.pop(name) for name in list(event) if name not in EVENT_KEYS}
        extras |= event.pop("metadata", {})
        # Our own frames have a column `metadata.KEY` for each key.
        kept = {name.removeprefix("metadata."): value for name, value in extras.items() if value is not None}
        if kept:
            event["metadata"] = kept
    return sent


def _plain(value: Any) -> Any:
    """As JSON would hold it. What pandas and NumPy use for a missing value becomes None."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(item) for item in value]
    if isinstance(value, np.datetime64 | np.timedelta64):
        return _plain(value.astype(f"{value.dtype.kind}8[us]").item())
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist())
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, timedelta):
        return value / timedelta(milliseconds=1)
    return to_jsonable_python(value, fallback=str)

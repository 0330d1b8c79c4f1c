"""The options that change finished events, and so mean the same in every format."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy
from itertools import takewhile
from typing import Any

from firststrike.errors import BadInput, quoted, unknown
from firststrike.importing.advice import read_as
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.rows import RowRules
from firststrike.importing.tables.table import Record, Table
from firststrike.model.events.fields import SENT_FIELDS
from firststrike.model.events.problems import Unreadable
from firststrike.model.events.schema import KEYS

FILLABLE = tuple(
    field.name
    for field in SENT_FIELDS
    if field.name not in ("id", "interaction", "text", "answers", "metadata")
)
_METADATA = "metadata."


def amended(reading: Reading) -> Reading:
    """With `fill` and `none` applied to its events."""
    options, read = reading.options, reading.events
    filling = _filling(options)

    def events() -> Iterator[Sent]:
        unused = set(filling)
        for sent in read():
            if isinstance(sent.event, dict):
                _fill(sent.event, filling, unused)
                _drop_words_for_none(sent.event, options.none)
            yield sent
        for field in sorted(unused):
            text = f"Every event already has its own {field}, so none was filled in."
            reading.warn(text, read_as("the file's own should give way", None, "metadata"))

    if filling or options.none:
        reading.events = events
    return reading


def _filling(options: Options) -> dict[str, Any]:
    """The values, read as the cells of a table would be."""
    for name in options.fill:
        if name not in FILLABLE and not name.startswith(_METADATA):
            raise BadInput(
                "bad_option", unknown(name, "a field that can be filled in", [*FILLABLE, "metadata.KEY"])
            )
    of_fields = {name: value for name, value in options.fill.items() if name in FILLABLE}
    record = Record("filled in", tuple(of_fields), list(of_fields.values()))
    table = Table(name="What is", description="", records=lambda: iter([record]), is_sparse=True)
    as_told = Options(
        mapping={name: name for name in of_fields}, dates=options.dates, decimal=options.decimal
    )
    (filling,) = RowRules(Lookahead(table, as_told)).events([record])
    if isinstance(filling, Unreadable):
        raise BadInput("bad_option", f"{filling.problem.field} can't be filled in: {filling.problem.message}")
    if empty := of_fields.keys() - filling.keys():
        raise BadInput("bad_option", f"{quoted(min(empty))} needs a value to be filled in with.")
    return filling | {name: value for name, value in options.fill.items() if name not in of_fields}


def _fill(event: dict[str, Any], filling: Mapping[str, Any], unused: set[str]) -> None:
    allowed = KEYS.get(str(event.get("type") or "interaction"), ())
    for name, value in filling.items():
        holder = event
        if name.startswith(_METADATA):
            holder = event["metadata"] = copy(event.get("metadata")) or {}
        elif name not in allowed:
            continue
        key = name.removeprefix(_METADATA)
        if isinstance(holder, dict) and holder.get(key) in (None, ""):
            holder[key] = value
            unused.discard(name)


def _drop_words_for_none(event: dict[str, Any], words: Collection[str]) -> None:
    def is_an_id(item: Any) -> bool:
        return str(item.get("id") if isinstance(item, dict) else item) not in words

    # A parser that ranks "no match" first has offered nothing, whatever it ranks lower.
    if isinstance(event.get("candidates"), list):
        event["candidates"] = list(takewhile(is_an_id, event["candidates"]))
    if isinstance(event.get("oracle"), list):
        event["oracle"] = list(filter(is_an_id, event["oracle"]))
    if "accepted" in event and not is_an_id(event["accepted"]):
        del event["accepted"]

"""Knows a rejected event when it comes again, mended, so that Data health can let it go.

An event's *marks* are the fields that say which event it is, less the one at fault. The most telling of them is its
*sign*, which is kept with a rejected event so that a commit need read no payload.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
from pydantic_core import from_json

from firststrike.model.events.check import Event
from firststrike.model.events.problems import Rejected, Unreadable
from firststrike.model.events.schema import MAX_NAME
from firststrike.model.times import read_time, write_time
from firststrike.store.database import Connection
from firststrike.store.rows import problems
from firststrike.store.rows.studies import StoredStudy

Json = dict[str, Any]
_SIGNS = ("id", "text", "interaction", "time", "participant")
_MARKS = (*_SIGNS, "type", "session", "condition", "questionnaire")


def sign_of(sent: Any, fault: str | None, timezone: str) -> str | None:
    """None if nothing that can be read of a rejected event tells it from others."""
    if isinstance(sent, Unreadable):
        # It may be unread because parsing all of it would take too much memory.
        sent = _readable(sent.source[: problems.MAX_PAYLOAD_KEPT])
    marks = _marks(sent, fault, timezone)
    # A participant gives one rating or set of answers, but many inputs.
    fields = _SIGNS if marks.get("type") in ("rating", "answers") else _SIGNS[:-1]
    return next((_sign(field, marks[field]) for field in fields if field in marks), None)


def _sign(field: str, value: str) -> str:
    return f"{field}:{value[:MAX_NAME]!a}"


def _readable(payload: str) -> Any:
    """As far as it is JSON."""
    with suppress(ValueError, RecursionError):
        try:
            return json.loads(payload)
        except json.JSONDecodeError as error:
            return from_json(payload[: error.pos].encode(errors="replace"), allow_partial=True)
    return None


def _marks(sent: Any, fault: str | None, timezone: str) -> dict[str, str]:
    """In the form in which they would be stored."""
    if not isinstance(sent, dict):
        return {}
    sound = {"type": "interaction"} | sent
    sound.pop(fault or "", None)
    time = sound.pop("time", None)
    with suppress(Rejected):
        sound["time"] = write_time(read_time(time, timezone))
    return {
        name: str(sound[name]) for name in _MARKS if type(sound.get(name)) in (str, int) and sound[name] != ""
    }


def settle_rejected(
    connection: Connection, locked: StoredStudy, new: Sequence[Event], repeated: Sequence[Event]
) -> None:
    """Sets aside the rejected events that have come again. None is deleted, since a match may be mistaken."""
    if not (signs := problems.signs(connection, locked)):
        return
    # A repeat of a stored event counts only by its id.
    ids = signs.intersection(_sign("id", event.id) for event in (*new, *repeated))
    arrivals, mended = _by_other_signs(signs, new), []
    for case in problems.with_signs(connection, locked, {*ids, *arrivals}) if ids or arrivals else ():
        if case.sign in ids or _take_a_copy(case, arrivals[case.sign], locked.settings.timezone):
            mended.append(case)
    if mended:
        problems.set_aside(connection, locked, mended)


def _take_a_copy(case: Any, events: list[Json], timezone: str) -> bool:
    """Without ids, two events that are alike are still two. So the one that stands for this case leaves the list."""
    marks = _marks(_readable(case.payload), case.field, timezone)
    for event in events:
        # Other feedback on the same interaction is no copy of this.
        if marks.items() <= event.items() and (event["type"] != "feedback" or case.field in event):
            events.remove(event)
            return True
    return False


def _by_other_signs(signs: set[str], new: Sequence[Event]) -> dict[str, list[Json]]:
    """The events that have one of the signs that are no id."""
    arrivals = defaultdict(list)
    # Usually there are none, and no body need be read.
    others = {sign.partition(":")[0] for sign in signs} - {"id"}
    for event in new if others else ():
        fields = msgspec.json.decode(event.body)
        for name in others & fields.keys():
            if (sign := _sign(name, fields[name])) in signs:
                arrivals[sign].append(fields)
    return arrivals

"""Validates one event and gives it the form in which it is stored."""

import json
import math
import os
import time
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from firststrike.errors import quoted
from firststrike.events.fields import OUTCOME_FIELDS, SLOT_FIELDS
from firststrike.events.problems import Problem, Rejected, Unreadable
from firststrike.events.schema import (
    KEYS,
    MAX_ITEM_NAME,
    MAX_LIST,
    MAX_METADATA_BYTES,
    MAX_METADATA_DEPTH,
    MAX_SLOTS_BYTES,
    MAX_TEXT,
    SHAPES,
)
from firststrike.events.tidy import replace_unstorable, tidy, too_deep
from firststrike.events.times import read_time, write_time
from firststrike.settings import Settings

_VALIDATORS = {event_type: TypeAdapter[Any](shape).validator for event_type, shape in SHAPES.items()}
_EXPECTED = {
    "string_type": "a string",
    "int_type": "a whole number",
    "float_type": "a number",
    "list_type": "a list",
    "dict_type": "an object",
}
_SCALARS = frozenset((str, int, float, bool))
_TOO_MUCH = {"string_too_long": ("too_long", "characters"), "too_long": ("too_many", "items")}


class Event(NamedTuple):
    """A checked event: its JSON in `body`, and the fields by which the store finds it."""

    id: str
    type: str
    participant: str | None
    interaction: str | None
    # The time as it was sent, so that a resend is known although the server filled in or converted it.
    sent_time: str | None
    body: str


def check_event(sent: object, settings: Settings, arrival: str) -> tuple[Event, list[Problem]]:
    """The event as it will be stored, and its warnings. Raises `Rejected`."""
    if isinstance(sent, Unreadable):
        raise Rejected(*sent.problem)
    if not isinstance(sent, dict):
        raise Rejected("wrong_type", None, f"An event must be a JSON object, not {quoted(sent)}.")
    warnings: list[Problem] = []
    kind = "interaction" if sent.get("type") is None else sent["type"]
    if not isinstance(kind, str) or kind not in _VALIDATORS:
        message = f"type must be interaction, feedback, rating or answers, not {quoted(kind)}."
        raise Rejected("invalid_value", "type", message)
    if _looks_tidy(sent, kind):
        # Tidying takes as long as all the rest, and the validator refuses whatever needs it.
        try:
            event = _stored_form(_with_ids_as_objects(sent), kind, settings, arrival, warnings)
            if "\\u0000" not in event.body and (event.sent_time or "").isprintable():
                return event, warnings
        except (Rejected, ValueError, PydanticSerializationError):
            pass
        warnings.clear()
    if _may_be_unstorable(sent):
        sent = replace_unstorable(sent, warnings)
    try:
        return _stored_form(tidy(sent, kind, warnings), kind, settings, arrival, warnings), warnings
    except ValidationError as error:
        raise _rejection(error.errors(include_url=False)[0], warnings) from None


def _looks_tidy(sent: dict[str, Any], kind: str) -> bool:
    """An empty name would pass the validator."""
    return sent.keys() <= KEYS[kind] and "" not in sent.values()


def _with_ids_as_objects(sent: dict[str, Any]) -> dict[str, Any]:
    """A copy. Bare ids as candidates are common, and the validator is slow to refuse them."""
    candidates = sent.get("candidates")
    if type(candidates) is list and 0 < len(candidates) <= MAX_LIST and type(candidates[0]) is not dict:
        return sent | {
            "candidates": [{"id": str(item) if type(item) is int else item} for item in candidates]
        }
    return sent.copy()


def _stored_form(
    tidied: dict[str, Any], kind: str, settings: Settings, arrival: str, warnings: list[Problem]
) -> Event:
    sent_time = tidied.get("time")
    tidied["type"] = kind
    tidied["time"] = arrival if sent_time is None else write_time(read_time(sent_time, settings.timezone))
    if "started" in tidied:
        tidied["started"] = write_time(read_time(tidied["started"], settings.timezone, "started"))
    if "id" not in tidied:
        # Time first, so that new ids land at the end of the index.
        tidied["id"] = f"{time.time_ns() // 1000:014x}{os.urandom(6).hex()}"
    event = _VALIDATORS[kind].validate_python(tidied, extra="forbid")
    _check_meaning(event, settings, warnings)
    body = to_json(event, inf_nan_mode="strings").decode()
    # Searching the text is quicker than going through the candidates.
    if 'slots":' in body:
        _check_all_slots(event, body, warnings)
    return Event(
        event["id"],
        kind,
        event.get("participant"),
        event.get("interaction"),
        None if sent_time is None else str(sent_time),
        body,
    )


def same_content(stored: Event, resent: Event, *, ignoring: Sequence[str] = ()) -> bool:
    """Whether `resent` repeats `stored`, either as it was first sent or as it is exported."""
    if stored.body == resent.body:
        return True
    first, second = json.loads(stored.body), json.loads(resent.body)
    if stored.sent_time == resent.sent_time:
        del first["time"], second["time"]
    if None not in (stored.participant, resent.participant) and stored.participant != resent.participant:
        return False
    for field in ignoring:
        first.pop(field, None)
        second.pop(field, None)
    return bool(first == second)


def _may_be_unstorable(sent: dict[str, Any]) -> bool:
    # Serializing is far quicker than walking the event in Python.
    try:
        return b"\\u0000" in to_json(sent)
    except (PydanticSerializationError, UnicodeEncodeError):
        return True


def _rejection(error: Mapping[str, Any], warnings: list[Problem]) -> Rejected:
    field, kind, value = str(error["loc"][0]), error["type"], error["input"]
    where = field + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"][1:])
    if kind == "missing":
        others = [quoted(warning.field) for warning in warnings if warning.code == "unknown_field"]
        hint = f" The event has unknown fields: {', '.join(others)}." if others else ""
        return Rejected("missing_field", field, f"{where} is required.{hint}")
    if kind in _TOO_MUCH:
        code, unit = _TOO_MUCH[kind]
        limit = error["ctx"]["max_length"]
        return Rejected(code, field, f"{where} has {len(value):,} {unit}; the limit is {limit:,}.")
    if field == "oracle" and isinstance(value, dict):
        message = 'oracle takes ids, or one call with its name. Write calls that belong together as {"calls": [...]}.'
        return Rejected("wrong_type", field, message)
    if kind in _EXPECTED:
        is_candidate = len(error["loc"]) == 2 and kind == "dict_type"
        expected = "a string or an object" if is_candidate else _EXPECTED[kind]
        return Rejected("wrong_type", field, f"{where} must be {expected}, not {quoted(value)}.")
    code = "invalid_value" if kind == "literal_error" else "out_of_range"
    return Rejected(
        code, field, f"{error['msg'].replace('Input should', f'{where} must')}, not {quoted(value)}."
    )


def _check_meaning(event: dict[str, Any], settings: Settings, warnings: list[Problem]) -> None:
    if event.get("speed_rating", 1) > settings.speed_scale:
        message = (
            f"speed_rating {event['speed_rating']} is off the study's scale of 1 to {settings.speed_scale}."
        )
        raise Rejected("out_of_range", "speed_rating", message)
    if event["type"] == "feedback" and not any(field in event for field in (*OUTCOME_FIELDS, "speed_rating")):
        message = "Feedback needs outcome, accepted, accepted_rank or speed_rating."
        raise Rejected("missing_field", "outcome", message)
    if "accepted" in event or "accepted_rank" in event:
        _check_accept(event, warnings)
    if "answers" in event:
        event["answers"] = _checked_answers(event["answers"])
    if "metadata" in event:
        _check_metadata(event["metadata"])
    if "latency_ms" in event and event.get("parse_ms", 0) > event["latency_ms"]:
        # Two clocks may disagree by a little, which is no reason to lose the event.
        message = f"parse_ms ({event['parse_ms']:g}) is more than latency_ms ({event['latency_ms']:g})."
        warnings.append(Problem("parse_over_latency", "parse_ms", message))


def _check_accept(event: dict[str, Any], warnings: list[Problem]) -> None:
    accepted, rank = event.get("accepted"), event.get("accepted_rank")
    if event.get("outcome", "accept") != "accept":
        field = "accepted_rank" if accepted is None else "accepted"
        raise Rejected("contradiction", field, f"{field} means an accept, but outcome is {event['outcome']}.")
    candidates = event.get("candidates")
    if candidates is None:
        return
    if rank is None:
        if accepted not in map(itemgetter("id"), candidates):
            message = f"accepted {quoted(accepted)} is not among the candidates, so its rank is unknown."
            warnings.append(Problem("not_offered", "accepted", message))
    elif rank > len(candidates):
        message = f"accepted_rank {rank} is past the list of {len(candidates)} candidates."
        raise Rejected("out_of_range", "accepted_rank", message)
    elif accepted is not None and (offered := candidates[rank - 1]["id"]) != accepted:
        message = (
            f"accepted is {quoted(accepted)}, but the candidate at accepted_rank {rank} is {quoted(offered)}."
        )
        raise Rejected("contradiction", "accepted_rank", message)


def _checked_answers(answers: dict[str, Any]) -> dict[str, Any]:
    """Less the items that were left blank."""
    given = {
        item: answer
        for item, answer in answers.items()
        if answer not in (None, "") and not (isinstance(answer, float) and not math.isfinite(answer))
    }
    for item, answer in given.items():
        if not isinstance(answer, str | int | float):
            message = (
                f"The answer to {quoted(item)} must be a number, a string or a boolean, not {quoted(answer)}."
            )
            raise Rejected("wrong_type", "answers", message)
        if not 0 < len(item) <= MAX_ITEM_NAME:
            message = f"An item's name has 1 to {MAX_ITEM_NAME:,} characters, unlike {quoted(item)}."
            raise Rejected("invalid_value", "answers", message)
        if isinstance(answer, str) and len(answer) > MAX_TEXT:
            message = (
                f"The answer to {quoted(item)} has {len(answer):,} characters; the limit is {MAX_TEXT:,}."
            )
            raise Rejected("too_long", "answers", message)
    return given


def _check_all_slots(event: dict[str, Any], body: str, warnings: list[Problem]) -> None:
    candidates, right = event.get("candidates", ()), event.get("oracle_slots")
    # Slots can't be past a limit if the whole event is within it. A character takes at most four bytes.
    if 4 * len(body) > MAX_SLOTS_BYTES or body.count("{") + body.count("[") > MAX_METADATA_DEPTH:
        for field in SLOT_FIELDS:
            check_slots(field, event.get(field))
        for candidate in candidates:
            check_slots("candidates", candidate.get("slots"))
    if right and candidates and (slots := candidates[0].get("slots")):
        name = candidates[0]["id"]
        if isinstance(slots.get(name), dict) != isinstance(right.get(name), dict) and name in event.get(
            "oracle", ()
        ):
            message = (
                f'Only one of rank 1 and the oracle has its slots under {quoted(name)}, as {{"calls": [...]}} '
                "puts them, so they can't match. Send both in the same form."
            )
            warnings.append(Problem("bad_slots", "oracle_slots", message))


def check_slots(field: str, slots: dict[str, Any] | None) -> None:
    """Raises `Rejected` for slots that are past a limit."""
    if slots:
        _check_depth(field, slots)
        if (size := len(to_json(slots))) > MAX_SLOTS_BYTES:
            message = f"The slots in {field} are {size:,} bytes; the limit is {MAX_SLOTS_BYTES:,} (64 KB)."
            raise Rejected("too_large", field, message)


def _check_depth(field: str, value: dict[str, Any]) -> None:
    if _SCALARS.issuperset(map(type, value.values())):
        return
    level: list[Any] = [value]
    for _ in range(MAX_METADATA_DEPTH):
        level = [
            item
            for holder in level
            for item in (holder.values() if isinstance(holder, dict) else holder)
            if isinstance(item, dict | list | tuple | set | frozenset)
        ]
        if not level:
            return
    raise too_deep(field)


def _check_metadata(metadata: dict[str, Any]) -> None:
    _check_depth("metadata", metadata)
    if (size := len(to_json(metadata))) > MAX_METADATA_BYTES:
        message = f"metadata, with any unknown fields, is {size:,} bytes; the limit is {MAX_METADATA_BYTES:,} (16 KB)."
        raise Rejected("too_large", "metadata", message)

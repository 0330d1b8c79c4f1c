"""Validates one event and gives it the form in which it is stored."""

import json
import math
import os
import re
import time
from collections.abc import Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from pydantic_core import to_json

from firststrike.errors import quoted
from firststrike.model.calls.right_answers import check_patterns
from firststrike.model.events.fields import GIVEN_LATE, OUTCOME_FIELDS, SLOT_FIELDS
from firststrike.model.events.problems import PARSER_FAILED, Problem, Rejected, Unreadable
from firststrike.model.events.schema import (
    MAX_ITEM_NAME,
    MAX_METADATA_BYTES,
    MAX_METADATA_DEPTH,
    MAX_NAME,
    MAX_SLOTS_BYTES,
    MAX_TEXT,
    SHAPES,
)
from firststrike.model.events.tidy import replace_unstorable, tidy, too_deep
from firststrike.model.settings.study import Settings
from firststrike.model.times import read_time, write_time

_EXPECTED = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "array": "a list",
    "object": "an object",
}
_MARK_OF_BROKEN = ',"slots":{"$broken":true}'
_HOLDERS = (dict, list, tuple, set, frozenset)
# A frame's time span is a kind of float.
_encode = msgspec.json.Encoder(enc_hook=float).encode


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
    kind = "interaction" if sent.get("type") is None else sent["type"]
    if not isinstance(kind, str) or kind not in SHAPES:
        message = f"type must be interaction, feedback, rating or answers, not {quoted(kind)}."
        raise Rejected("invalid_value", "type", message)
    warnings: list[Problem] = []
    if _may_be_unstorable(sent):
        sent = replace_unstorable(sent, warnings)
    event = tidy(sent, kind, warnings)
    if isinstance(cause := event.get("parse_error"), str):
        # A parser that fails has missed. Leaving it out, or refusing a long cause, would flatter it.
        event = {"candidates": []} | event | {"parse_error": cause[:MAX_NAME]}
    sent_time = event.get("time")
    event["time"] = arrival if sent_time is None else write_time(read_time(sent_time, settings.timezone))
    if "started" in event:
        event["started"] = write_time(read_time(event["started"], settings.timezone, "started"))
    if "id" not in event:
        # Time first, so that new ids land at the end of the index.
        event["id"] = f"{time.time_ns() // 1000:014x}{os.urandom(6).hex()}"
    try:
        typed = msgspec.convert(event, SHAPES[kind])
    except msgspec.ValidationError as error:
        raise _rejection(str(error), event, warnings) from None
    _check_meaning(event, kind, settings, warnings)
    body = _stored_form(typed, event, warnings)
    as_sent = None if sent_time is None else str(sent_time)
    return Event(
        event["id"], kind, event.get("participant"), event.get("interaction"), as_sent, body
    ), warnings


def same_content(stored: Event, resent: Event, *, ignoring: Sequence[str] = ()) -> bool:
    """Whether `resent` repeats `stored`, either as it was first sent or as it is exported."""
    if stored.body == resent.body:
        return True
    # Up to schema 0011, broken arguments had no mark. They are in the metadata either way.
    first, second = (json.loads(event.body.replace(_MARK_OF_BROKEN, "")) for event in (stored, resent))
    if None not in (stored.participant, resent.participant) and stored.participant != resent.participant:
        return False
    ignored = {*ignoring, "time"} if stored.sent_time == resent.sent_time else {*ignoring}
    return all(first.get(field) == second.get(field) for field in (first.keys() | second.keys()) - ignored)


def _may_be_unstorable(sent: dict[str, Any]) -> bool:
    # Serializing is far quicker than walking the event in Python.
    try:
        return b"\\u0000" in _encode(sent)
    except (UnicodeEncodeError, RecursionError):
        return True


def _rejection(complaint: str, event: dict[str, Any], warnings: list[Problem]) -> Rejected:
    """From msgspec's words, such as "Expected `str`, got `int` - at `$.candidates[0].id`"."""
    # The last, since a value that is quoted before it may hold anything.
    at = re.search(r" - at `\$\.([\w.\[\]]+)`$", complaint)
    path = at[1] if at else ""
    if missing := re.match(r"Object missing required field `(\w+)", complaint):
        where = f"{path}.{missing[1]}".lstrip(".")
        others = [quoted(warning.field) for warning in warnings if warning.code == "unknown_field"]
        hint = f" The event has unknown fields: {', '.join(others)}." if others else ""
        return Rejected("missing_field", re.split(r"\W", where)[0], f"{where} is required.{hint}")
    field, *steps = re.findall(r"\w+", path)
    value = event[field]
    for step in steps:
        value = value[int(step) if step.isdecimal() else step]
    if last := {"outcome": "give_up", "no_outcome": "unknown"}.get(field):
        return Rejected(
            "invalid_value", field, f"{field} must be accept, reject or {last}, not {quoted(value)}."
        )
    if limit := re.search(r"of length <= (\d+)", complaint):
        code, unit = ("too_long", "characters") if isinstance(value, str) else ("too_many", "items")
        return Rejected(code, field, f"{path} has {len(value):,} {unit}; the limit is {int(limit[1]):,}.")
    if wrong := re.match(r"Expected `(\w+).*got", complaint):
        expected = (
            "a string or an object" if field == "candidates" and len(steps) == 1 else _EXPECTED[wrong[1]]
        )
        return Rejected("wrong_type", field, f"{path} must be {expected}, not {quoted(value)}.")
    bound = re.search(r"([<>])= (\d+)", complaint)
    allowed = (
        f"at {'least' if bound[1] == '>' else 'most'} {int(bound[2]):,}" if bound else "a smaller number"
    )
    return Rejected("out_of_range", field, f"{path} must be {allowed}, not {quoted(value)}.")


def _check_meaning(event: dict[str, Any], kind: str, settings: Settings, warnings: list[Problem]) -> None:
    if event.get("speed_rating", 1) > settings.speed_scale:
        message = (
            f"speed_rating {event['speed_rating']} is off the study's scale of 1 to {settings.speed_scale}."
        )
        raise Rejected("out_of_range", "speed_rating", message)
    if kind == "feedback" and event.keys().isdisjoint(
        (*OUTCOME_FIELDS, "speed_rating", "painted_ms", *GIVEN_LATE)
    ):
        message = "Feedback needs outcome, accepted, accepted_rank, speed_rating or painted_ms, or to say whose it is."
        raise Rejected("missing_field", "outcome", message)
    if "accepted" in event or "accepted_rank" in event:
        _check_accept(event, warnings)
    if "parse_error" in event:
        warnings.append(Problem(PARSER_FAILED, "parse_error", f"The parser failed: {event['parse_error']}"))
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
    given = {}
    for item, answer in answers.items():
        if answer in (None, "") or (isinstance(answer, float) and not math.isfinite(answer)):
            continue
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
        given[item] = answer
    return given


def _stored_form(typed: Any, event: dict[str, Any], warnings: list[Problem]) -> str:
    """Checks the parts that may hold any JSON as it writes them. `typed` is the same event, in its shape."""
    if "answers" in event:
        typed.answers = _checked_answers(event["answers"])
    if "metadata" in event:
        typed.metadata = _written(
            "metadata", event["metadata"], MAX_METADATA_BYTES, "metadata, with any unknown fields, is"
        )
    for field in SLOT_FIELDS:
        if field in event:
            setattr(typed, field, check_slots(field, event[field]))
    dropped_a_score = False
    for candidate in typed.candidates if "candidates" in event else ():
        if candidate.slots is not None:
            candidate.slots = check_slots("candidates", candidate.slots)
        if candidate.score and not math.isfinite(candidate.score):
            candidate.score, dropped_a_score = None, True
    if dropped_a_score:
        warnings.append(Problem("score_dropped", "candidates", "A score that is not finite was left out."))
    return _encode(typed).decode()


def check_slots(field: str, slots: dict[str, Any] | None) -> msgspec.Raw:
    """Their JSON. Raises `Rejected` for slots that are past a limit, or have a bad pattern."""
    written = _written(field, slots or {}, MAX_SLOTS_BYTES, f"The slots in {field} are")
    if field == "oracle_slots" and b'"$' in bytes(written):
        check_patterns(slots)
    return written


def _written(field: str, value: dict[str, Any], limit: int, subject: str) -> msgspec.Raw:
    _check_depth(field, value, 1)
    # msgspec would write NaN and the infinities as null.
    written = to_json(value, inf_nan_mode="strings")
    if len(written) > limit:
        message = f"{subject} {len(written):,} bytes; the limit is {limit:,} ({limit // 1024} KB)."
        raise Rejected("too_large", field, message)
    return msgspec.Raw(written)


def _check_depth(field: str, holder: Any, depth: int) -> None:
    if depth > MAX_METADATA_DEPTH:
        raise too_deep(field)
    for item in holder.values() if isinstance(holder, dict) else holder:
        if isinstance(item, _HOLDERS):
            _check_depth(field, item, depth + 1)

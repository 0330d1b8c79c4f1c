"""Brings the spellings that an event may use to the one that is validated and stored."""

import re
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from firststrike.errors import quoted
from firststrike.model.calls import answers
from firststrike.model.calls.replies import as_object, is_a_reply
from firststrike.model.calls.right_answers import with_oracle_read
from firststrike.model.events.fields import SLOT_FIELDS, Kind, names_of
from firststrike.model.events.problems import Problem, Rejected
from firststrike.model.events.schema import KEYS, MAX_LIST, MAX_METADATA_DEPTH, MAX_NAME, Candidate
from firststrike.model.times import read_time

_CANDIDATE_FIELDS = frozenset(Candidate.__struct_fields__)
_PLAIN_CANDIDATE_FIELDS = _CANDIDATE_FIELDS - {"slots"}
_NAMES = names_of(Kind.ID, Kind.NAME)
_WHOLE_NUMBERS = names_of(Kind.COUNT, Kind.FROM_ONE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MOST_UNKNOWN_FIELDS_NAMED = 20
_MEANT_AS_SLOTS = (*SLOT_FIELDS, "candidates.slots")
# Apps use these names for other things too, so a value that does not fit is kept, not refused.
_LOOSE = {"task": f"a name of up to {MAX_NAME} characters", "started": "a time"}


def storable(text: str) -> str:
    """NUL and lone surrogates replaced: PostgreSQL refuses the one and UTF-8 the other."""
    return _UNSTORABLE.sub("\ufffd", text)


def replace_unstorable(event: dict[str, Any], warnings: list[Problem]) -> dict[str, Any]:
    """The event with every string in it made `storable`, and a warning for each field that changed."""
    cleaned = {}
    for field, value in event.items():
        name = storable(field)
        cleaned[name] = _replace_within(value, name, 0)
        # In a tuple, NaN is equal to itself.
        if (name, cleaned[name]) != (field, value):
            message = f"{name} held NUL, a lone surrogate or invalid UTF-8, which became U+FFFD."
            warnings.append(Problem("replaced_character", name, message))
    return cleaned


def _replace_within(value: Any, field: str, depth: int) -> Any:
    if not isinstance(value, list | dict):
        return storable(value) if isinstance(value, str) else value
    if depth >= MAX_METADATA_DEPTH:
        raise too_deep(field)
    if isinstance(value, list):
        return [_replace_within(item, field, depth + 1) for item in value]
    return {
        _replace_within(key, field, depth): _replace_within(item, field, depth + 1)
        for key, item in value.items()
    }


def too_deep(field: str) -> Rejected:
    """The rejection of a field that is nested past the limit."""
    return Rejected("too_deep", field, f"{field} is nested more than {MAX_METADATA_DEPTH} levels deep.")


def tidy(sent: dict[str, Any], kind: str, warnings: list[Problem]) -> dict[str, Any]:
    """Nulls dropped, integer names as digits, candidates as objects, unknown fields in metadata."""
    if kind == "interaction":
        sent = with_oracle_read(answers.with_reply_read(sent))
    known = KEYS[kind]
    event: dict[str, Any] = {}
    unknown: dict[str, Any] = {}
    for field, value in sent.items():
        if value is None:
            continue
        if field not in known or (field in _LOOSE and not _fits(field, value)):
            unknown[field] = value
        elif field in _NAMES:
            if value != "":
                event[field] = str(value) if type(value) is int else value
        elif type(value) is float and field in _WHOLE_NUMBERS and value.is_integer():
            event[field] = int(value)
        else:
            event[field] = value
    if _is_short_list(event.get("oracle")):
        event["oracle"] = [_digits(item) for item in event["oracle"]]
    if _is_short_list(event.get("candidates")):
        offered = event["candidates"]
        event["candidates"] = _tidy_candidates(offered, unknown)
        _name_the_accepted_call(event, offered)
    if "accepted" in event:
        _read_accepted(event)
    for field in SLOT_FIELDS:
        if field in event:
            if (slots := as_object(event[field])) is None:
                unknown[field] = event.pop(field)
            else:
                event[field] = slots
    if unknown and isinstance(event.get("metadata", {}), dict):
        _keep_in_metadata(event, unknown, kind, warnings)
    return event


def _fits(field: str, value: Any) -> bool:
    if field == "task":
        return type(value) in (str, int) and len(str(value)) <= MAX_NAME
    try:
        read_time(value, "UTC")
    except Rejected:
        return False
    return True


def _name_the_accepted_call(event: dict[str, Any], offered: list[Any]) -> None:
    """`accepted` may be a candidate as it was offered, or the id of the request for a call."""
    accepted = _digits(event.get("accepted"))
    if accepted is None:
        return
    for rank, (item, candidate) in enumerate(zip(offered, event["candidates"], strict=True), 1):
        if type(item) is dict and "id" in candidate:
            is_its_request = _digits(item.get("id")) == accepted != candidate["id"]
            if (item == accepted or is_its_request) and event.get("accepted_rank", rank) == rank:
                event.update(accepted=candidate["id"], accepted_rank=rank)
                return


def _read_accepted(event: dict[str, Any]) -> None:
    """A call gives its name, and its slots, which the participant may have changed."""
    accepted = event["accepted"]
    if not isinstance(accepted, str) and (is_a_reply(accepted) or answers.is_a_list_of_calls(accepted)):
        if not (offered := answers.offered_by(event.pop("accepted"), "accepted")):
            event.setdefault("outcome", "accept")
            return
        (accepted,) = offered
    if isinstance(accepted, dict) and "id" in (call := answers.as_candidate(accepted)):
        accepted = call["id"]
        if call.get("slots") is not None:
            event.setdefault("accepted_slots", call["slots"])
    event["accepted"] = _digits(accepted)


def _digits(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _is_short_list(value: Any) -> bool:
    return type(value) is list and len(value) <= MAX_LIST


def _tidy_candidates(sent: list[Any], unknown: dict[str, Any]) -> list[Any]:
    candidates = list(sent)
    for place, item in enumerate(sent):
        if type(item) is not dict:
            candidates[place] = {"id": _digits(item)} if type(item) in (str, int) else item
        elif type(item.get("id")) is not str or not _PLAIN_CANDIDATE_FIELDS.issuperset(item):
            candidates[place] = _tidy_candidate(item, place, unknown)
    return candidates


def _tidy_candidate(item: dict[str, Any], place: int, unknown: dict[str, Any]) -> dict[str, Any]:
    if not _CANDIDATE_FIELDS.issuperset(item):
        item = answers.as_candidate(item)
    candidate = {}
    for field, value in item.items():
        if field == "slots" and (slots := as_object(value)) is not None:
            candidate[field] = slots
        elif value is not None and field in _PLAIN_CANDIDATE_FIELDS:
            candidate[field] = _digits(value) if field == "id" else value
        elif value is not None and isinstance(by_rank := unknown.setdefault(f"candidates.{field}", {}), dict):
            by_rank[str(place + 1)] = value
    return candidate


def _keep_in_metadata(
    event: dict[str, Any], unknown: dict[str, Any], kind: str, warnings: list[Problem]
) -> None:
    metadata = event["metadata"] = dict(event.get("metadata", {}))
    for count, (field, value) in enumerate(unknown.items()):
        key = field
        while key in metadata:
            key += "_"
        metadata[key] = value
        if count < _MOST_UNKNOWN_FIELDS_NAMED:
            warnings.append(_unknown_field(field[:200], kind))


@lru_cache(maxsize=256)
def _unknown_field(field: str, kind: str) -> Problem:
    if field == "candidates.arguments":
        message = "Arguments give slots only as a JSON object in a tool call. These are kept in metadata."
        return Problem("bad_slots", field, message)
    if field in _MEANT_AS_SLOTS and field.partition(".")[0] in KEYS[kind]:
        message = f"{field} is not a JSON object, so it gives no slots. It is kept in metadata."
        return Problem("bad_slots", field, message)
    known = KEYS[kind]
    if field in _LOOSE and field in known:
        return Problem("unknown_field", field, f"{field} is not {_LOOSE[field]}, so it is kept in metadata.")
    if field == "tool_calls" and kind == "interaction":
        return Problem("unknown_field", field, "The event has candidates, so tool_calls is kept in metadata.")
    if field.startswith("candidates."):
        known = frozenset(f"candidates.{name}" for name in _CANDIDATE_FIELDS)
    elif kind == "interaction":
        known |= {"tool_calls", "oracle_calls"}
    nearest = get_close_matches(field.lower(), known, 1, 0)[0]
    message = f"{quoted(field)} is not a field of {kind} events, so it is kept in metadata."
    return Problem("unknown_field", field, f"{message} The nearest known field is {nearest}.")

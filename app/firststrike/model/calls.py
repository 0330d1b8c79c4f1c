"""Reads tool calls, as the model APIs return them, as candidates with slots."""

import re
from typing import Any

from pydantic_core import from_json

Slots = dict[str, Any]
# OpenAI's name for a call's slots, Anthropic's, and that of LangChain and Gemini.
_ARGUMENTS = ("arguments", "input", "args")
# OpenAI and Gemini put the name and the slots inside one of these.
_WRAPPERS = ("function", "functionCall", "function_call")
_CALL_TYPES = (
    "function",
    "function_call",
    "tool_call",
    "tool-call",
    "tool_use",
    "server_tool_use",
    "mcp_tool_use",
)
_CALL_ID = re.compile(r"(call|toolu)_[A-Za-z0-9_]+")
# Anthropic's blocks of these types stand beside its calls.
_PROSE = ("text", "thinking", "redacted_thinking")
# These describe the request for a call, and say nothing of the parse.
_OF_THE_REQUEST = ("id", "call_id", "type", "index", "status", "caller")


def as_candidate(item: dict[str, Any]) -> dict[str, Any]:
    """A call as {id, slots}, with any other keys that it has. What is no call is returned as it is.

    Arguments that are no JSON object stay under `arguments`.
    """
    if is_several(item):
        return _as_one(item)
    wrapper = next((key for key in _WRAPPERS if isinstance(item.get(key), dict)), None)
    call = {key: value for key, value in item.items() if key != wrapper} | (item[wrapper] if wrapper else {})
    key = next((key for key in _ARGUMENTS if key in call), None)
    # An app's own candidate may have a name, and even arguments, beside an id that must stay.
    is_call = item.get("id") is None or (key is not None and (wrapper or _is_marked_as_a_call(item)))
    if not (is_call and isinstance(call.get("name"), str)):
        return item
    others = {name: value for name, value in call.items() if name not in (*_OF_THE_REQUEST, "name", key)}
    if isinstance(others.get("confidence"), int | float) and "score" not in others:
        others["score"] = others.pop("confidence")
    if key is not None:
        slots = {} if call[key] in (None, "") else as_slots(call[key])
        others |= {"arguments": call[key]} if slots is None else {"slots": slots}
    return {"id": call["name"], **others}


def _is_marked_as_a_call(item: dict[str, Any]) -> bool:
    return (
        item.get("type") in _CALL_TYPES
        or "call_id" in item
        or _CALL_ID.fullmatch(str(item["id"])) is not None
    )


def as_slots(given: Any) -> Slots | None:
    """An object, or one that is written as JSON. None for anything else."""
    if isinstance(given, str):
        try:
            given = from_json(given)
        except (ValueError, TypeError):
            return None
    return given if isinstance(given, dict) else None


def is_several(item: Any) -> bool:
    """Whether it is of the form {"calls": [...]}."""
    if not isinstance(item, dict) or item.get("id") is not None:
        return False
    # OpenAI gives null for no calls.
    return "calls" in item and isinstance(item["calls"], list | None)


def is_no_call(item: Any) -> bool:
    """Whether it is what a model answers when it calls nothing: {"calls": []}, or prose."""
    return all(map(_is_prose, item["calls"] or ())) if is_several(item) else _is_prose(item)


def without_non_calls(items: list[Any]) -> list[Any]:
    """The items of a list of candidates that offer something."""
    # Every event passes through here, so the usual forms are told at a glance.
    return [item for item in items if type(item) is not dict or "id" in item or not is_no_call(item)]


def _is_prose(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") in _PROSE and not item.keys() & {"id", "name"}


def _as_one(item: dict[str, Any]) -> dict[str, Any]:
    calls = [_part(call) for call in item["calls"] or () if not _is_prose(call)]
    if not calls or not all(isinstance(call.get("id"), str) for call in calls):
        return item
    by_name: dict[str, list[Slots]] = {}
    for call in calls:
        by_name.setdefault(call["id"], []).append(as_slots(call.get("slots")) or {})
    joined = {key: value for key, value in item.items() if key != "calls"}
    joined["id"] = "+".join(sorted(call["id"] for call in calls))
    joined["slots"] = {name: slots[0] if len(slots) == 1 else slots for name, slots in by_name.items()}
    if broken := [call["arguments"] for call in calls if "arguments" in call]:
        joined["arguments"] = broken
    return joined


def _part(call: Any) -> dict[str, Any]:
    return as_candidate(call) if isinstance(call, dict) and not is_several(call) else {"id": call}


def with_oracle_read(sent: dict[str, Any]) -> dict[str, Any]:
    """An event or a label whose oracle is one call, with that call as `oracle` and `oracle_slots`."""
    oracle = sent.get("oracle")
    sole = oracle[0] if isinstance(oracle, list) and len(oracle) == 1 else oracle
    if not isinstance(sole, dict):
        return sent
    if is_no_call(sole):
        return sent | {"oracle": []}
    call = as_candidate(sole)
    if "id" not in call:
        return sent
    read = sent | {"oracle": [call["id"]]}
    # Broken arguments take the place of the slots, so that validation keeps them and warns.
    slots = call.get("arguments", call.get("slots"))
    if sent.get("oracle_slots") is None and slots is not None:
        read["oracle_slots"] = slots
    return read

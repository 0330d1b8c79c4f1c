"""A candidate as a participant reads it."""

import re
from collections.abc import Mapping
from typing import Any

from firststrike.model.dimensions import as_text
from firststrike.model.slots import MARKS


def in_plain_words(candidate: Mapping[str, Any], descriptions: Mapping[str, str]) -> dict[str, Any]:
    """With a `label` whether or not it had one, and its slots spelled out as `details`."""
    name, slots = candidate["id"], candidate.get("slots") or {}
    # Several calls make one candidate, whose slots are by tool.
    calls = name.split("+") if "+" in name and set(name.split("+")) <= slots.keys() else [name]
    described = ", and ".join(descriptions.get(call) or _spaced(call, begins=True) for call in calls)
    return {**candidate, "label": candidate.get("label") or described, "details": _spelled_out(slots)}


def _spaced(name: str, *, begins: bool = False) -> str:
    """set_alarm and setAlarm become "set alarm". What is no such name, as a query in SQL, stays as it is."""
    if not re.fullmatch(r"[^\W\d][\w.-]*", name):
        return name
    words = re.sub(r"[_.-]+|(?<=[a-z])(?=[A-Z][a-z])", " ", name).strip().lower()
    return words.capitalize() if begins else words


def _spelled_out(value: Any, *, is_inner: bool = False) -> str:
    if isinstance(value, list):
        return ", ".join(_spelled_out(item, is_inner=True) for item in value)
    if isinstance(value, dict):
        filled = (
            (name, item) for name, item in value.items() if name not in MARKS and item not in (None, {})
        )
        words = "; ".join(f"{_spaced(name)}: {_spelled_out(item, is_inner=True)}" for name, item in filled)
        return f"({words})" if is_inner else words
    return ("yes" if value else "no") if isinstance(value, bool) else as_text(value)

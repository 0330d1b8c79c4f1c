"""Release 0.1.0 knew no slots, calls or tasks, and kept their fields in the metadata. This takes them out again."""

from collections.abc import Callable
from typing import Any

from firststrike.calls import as_slots
from firststrike.events.fields import SLOT_FIELDS
from firststrike.events.schema import KEYS
from firststrike.events.tidy import tidy

_OF_CANDIDATES = "candidates."
# Gives a candidate's field from what the metadata holds for it, or None to leave it there.
_Read = Callable[[str, Any], Any]


def with_slots(stored: dict[str, Any]) -> dict[str, Any]:
    """A stored event with its slots in their own fields, where they count."""
    return _unfolded(stored, lambda field, value: as_slots(value) if field == "slots" else None)


def is_the_same(stored: dict[str, Any], resent: dict[str, Any]) -> bool:
    """Whether the two would be equal if both were first sent now."""
    if stored == resent:
        return True
    first, second = _as_stored_today(stored), _as_stored_today(resent)
    if "task" not in stored and _take_out(first, "task") != _take_out(second, "task"):
        return False
    # A start was kept as it was sent, and the zone to read it in may have changed since, so these are only counted.
    if "started" not in stored and len(_take_out(first, "started")) != len(_take_out(second, "started")):
        return False
    return first == second


def _as_stored_today(stored: dict[str, Any]) -> dict[str, Any]:
    return tidy(_unfolded(stored, lambda _, value: value), stored["type"], [])


def _take_out(event: dict[str, Any], field: str) -> list[str]:
    """Removes a field's values, from the metadata too, where a name that was taken got underscores.

    This only tells a resend. In the figures an old task stays metadata, or it would cut negotiations anew.
    """
    metadata = event.pop("metadata", {})
    values = [event.pop(field, ""), *(metadata[key] for key in metadata if key.rstrip("_") == field)]
    if rest := {key: value for key, value in metadata.items() if key.rstrip("_") != field}:
        event["metadata"] = rest
    return sorted(str(value) for value in values if value != "")


def _unfolded(stored: dict[str, Any], read: _Read) -> dict[str, Any]:
    if not any(key in SLOT_FIELDS or key.startswith(_OF_CANDIDATES) for key in stored.get("metadata") or ()):
        return stored
    event, metadata = dict(stored), dict(stored["metadata"])
    for field in KEYS[event["type"]].intersection(SLOT_FIELDS):
        if field not in event and (slots := as_slots(metadata.get(field))) is not None:
            event[field] = slots
            del metadata[field]
    if "candidates" in event:
        event["candidates"] = [dict(candidate) for candidate in event["candidates"]]
        for key in [key for key in metadata if key.startswith(_OF_CANDIDATES)]:
            _move_to_candidates(metadata, key, event["candidates"], read)
    del event["metadata"]
    return event | {"metadata": metadata} if metadata else event


def _move_to_candidates(
    metadata: dict[str, Any], key: str, candidates: list[dict[str, Any]], read: _Read
) -> None:
    """Under `key`, the metadata holds one field's values by rank."""
    by_rank = {str(rank): candidate for rank, candidate in enumerate(candidates, 1)}
    if not (isinstance(metadata[key], dict) and metadata[key].keys() <= by_rank.keys()):
        return
    field = key.removeprefix(_OF_CANDIDATES)
    for rank, kept in metadata.pop(key).items():
        if (value := read(field, kept)) is None:
            metadata.setdefault(key, {})[rank] = kept
        else:
            by_rank[rank][field] = value

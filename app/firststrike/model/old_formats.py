"""Brings what earlier releases stored to today's form, once: in a migration, or as an old bundle is read.

Migrations call this, so what it does must never change, and it imports nothing of ours.
"""

import json
from typing import Any

from pydantic_core import from_json

Record = dict[str, Any]
_SLOT_FIELDS = {"interaction": ("accepted_slots", "oracle_slots"), "feedback": ("accepted_slots",)}
_OF_CANDIDATES = "candidates.slots"
_DEEPEST = 16


def with_slots_in_their_fields(stored: Record) -> Record:
    """Up to schema 0011 and bundle format 1, slots in an event's metadata counted as its slots."""
    if not isinstance(stored.get("metadata"), dict):
        return stored
    event = dict(stored)
    metadata = dict(event.pop("metadata"))
    for field in _SLOT_FIELDS.get(event.get("type", ""), ()):
        if field not in event and (slots := _as_slots(metadata.get(field))) is not None:
            event[field] = slots
            del metadata[field]
    candidates = {str(rank): candidate for rank, candidate in enumerate(event.get("candidates", ()), 1)}
    by_rank = metadata.get(_OF_CANDIDATES)
    if "candidates" in event and isinstance(by_rank, dict) and by_rank.keys() <= candidates.keys():
        del metadata[_OF_CANDIDATES]
        for rank, kept in by_rank.items():
            if (slots := _as_slots(kept)) is None:
                metadata.setdefault(_OF_CANDIDATES, {})[rank] = kept
            else:
                candidates[rank] = candidates[rank] | {"slots": slots}
        event["candidates"] = list(candidates.values())
    if metadata == stored["metadata"]:
        return stored
    return event | {"metadata": metadata} if metadata else event


def _as_slots(kept: Any) -> Record | None:
    """An object, or one that is written as JSON. One that is too deep for its field stays where it is."""
    if isinstance(kept, str):
        try:
            kept = json.loads(json.dumps(from_json(kept)), parse_constant=str)
        except ValueError:
            return None
    return kept if isinstance(kept, dict) and _depth(kept) <= _DEEPEST else None


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def withdrawn_in_both_roles(labels: list[Record]) -> list[Record]:
    """Up to schema 0007, one withdrawal took back a person's label and their ruling."""
    roles: dict[tuple[str, str], set[str]] = {}
    added = []
    for label in sorted(labels, key=lambda label: label["time"]):
        held = roles.setdefault((label["interaction"], label["labeler"]), set())
        if label["status"] == "withdrawn":
            added += [label | {"role": role} for role in held - {label["role"]}]
        else:
            held.add(label["role"])
    return labels + added

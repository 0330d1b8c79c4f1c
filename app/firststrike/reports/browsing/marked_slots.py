"""A candidate's slots, each marked against the right ones, for a transcript."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from firststrike.analysis.query.matches import WHY_WRONG
from firststrike.model.calls.matching import Answer, compared_defaults, judge
from firststrike.model.settings.study import Settings
from firststrike.model.slots import as_offered, compared_as, in_form, pairs_of, slots_of


class MarkedSlot(NamedTuple):
    """`mark` is None where the right slots are unknown. `right` is the value that a wrong one should have had."""

    name: str
    value: str
    mark: Literal["right", "wrong", "extra", "missing"] | None = None
    right: str | None = None


class MarkedCall(NamedTuple):
    """`fault` says why it is not wholly right, if that is known."""

    slots: list[MarkedSlot]
    fault: str | None = None


def marked_call(
    candidate: Mapping[str, Any], row: Mapping[str, Any], rank: int, settings: Settings
) -> MarkedCall:
    """Slots are marked where they are scored: at rank 1, and wherever the id is right."""
    name, right_ids = candidate["id"], row["right_ids"] or []
    slots = as_offered(candidate.get("slots"), name) or {}
    if row["right_slots"] is None or not (rank == 1 or name in right_ids):
        return MarkedCall([MarkedSlot(*pair) for pair in pairs_of(slots)])
    given = Answer(name, in_form(slots, lambda value: compared_as(value, settings.slot_match)))
    right = Answer(name if name in right_ids else next(iter(right_ids), None), slots_of(row["right_slots"]))
    judgment = judge(given, right, compared_defaults(settings.defaults, settings.slot_match))
    as_typed = {compared_as(value, settings.slot_match): value for _, value in pairs_of(slots)}
    left = Counter(judgment.right)
    missed: dict[str, list[str]] = {}
    for slot, value in (left - Counter(judgment.given)).elements():
        missed.setdefault(slot, []).append(value)
    marked = []
    for slot, value in judgment.given:
        if left[slot, value]:
            left[slot, value] -= 1
            marked.append(MarkedSlot(slot, as_typed[value], "right"))
        elif missed.get(slot):
            marked.append(MarkedSlot(slot, as_typed[value], "wrong", missed[slot].pop(0)))
        else:
            marked.append(MarkedSlot(slot, as_typed[value], "extra"))
    marked += [MarkedSlot(slot, value, "missing") for slot, values in missed.items() for value in values]
    return MarkedCall(
        marked, WHY_WRONG[judgment.fault] if judgment.fault and row["right_ids"] is not None else None
    )

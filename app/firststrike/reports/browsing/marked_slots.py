"""A candidate's slots, each marked against the right ones, for a transcript."""

from collections import Counter
from typing import Literal, NamedTuple

from firststrike.model.settings.study import SlotMatch
from firststrike.model.slots import Pair, Slots, compared_as, pairs_in, pairs_of


class MarkedSlot(NamedTuple):
    """`mark` is None where the right slots are unknown. `right` is the value that a wrong one should have had."""

    name: str
    value: str
    mark: Literal["right", "wrong", "extra", "missing"] | None = None
    right: str | None = None


def marked_slots(slots: Slots | None, right_frame: str | None, match: SlotMatch) -> list[MarkedSlot]:
    """The candidate's own, in their order, and then those that it lacks."""
    given = pairs_of(slots or {})
    if right_frame is None:
        return [MarkedSlot(*pair) for pair in given]
    left = Counter(pairs_in(right_frame))
    matches = []
    for name, value in given:
        pair = Pair(name, compared_as(value, match))
        matches.append(left[pair] > 0)
        left[pair] -= matches[-1]
    unmatched: dict[str, list[str]] = {}
    for name, value in left.elements():
        unmatched.setdefault(name, []).append(value)
    marked = []
    for (name, value), is_right in zip(given, matches, strict=True):
        if is_right:
            marked.append(MarkedSlot(name, value, "right"))
        elif unmatched.get(name):
            marked.append(MarkedSlot(name, value, "wrong", unmatched[name].pop(0)))
        else:
            marked.append(MarkedSlot(name, value, "extra"))
    return marked + [
        MarkedSlot(name, value, "missing") for name, values in unmatched.items() for value in values
    ]

"""Slots as (name, value) pairs, and as a *frame*: one text that is equal wherever the pairs are.

A frame is the sorted pairs with `BETWEEN_PAIRS` between them. A pair is its name, `AFTER_NAME` and its value.
A pair that comes again ends in `AFTER_NAME` and its number, so that set operations count it each time.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from firststrike.model.dimensions import as_text
from firststrike.model.settings.study import SlotMatch

Slots = dict[str, Any]
BETWEEN_PAIRS, AFTER_NAME = "\x1e", "\x1f"
# Unicode's pictures of the two characters stand for them in a user's text.
_ESCAPES = str.maketrans({BETWEEN_PAIRS: "␞", AFTER_NAME: "␟"})


class Pair(NamedTuple):
    """One slot with one value."""

    name: str
    value: str


def pairs_of(slots: Slots) -> list[Pair]:
    """In the order given. Objects give dotted names, a list gives a pair for each item, and null gives none."""
    return list(map(Pair._make, _pairs(slots.items())))


def _pairs(named: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, str]]:
    """Plain tuples, which are quicker to make."""
    for name, value in named:
        if isinstance(value, dict):
            yield from _pairs((f"{name}.{key}", item) for key, item in value.items())
        elif isinstance(value, list):
            yield from _pairs((name, item) for item in value)
        elif value is not None:
            yield _plain(name), _plain(as_text(value).strip())


def paths_to(name: str) -> Iterator[str]:
    """For the name a.b.c, these are a, a.b and a.b.c."""
    return accumulate(name.split("."), "{}.{}".format)


def _plain(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", text).translate(_ESCAPES)


def compared_as(value: str, match: SlotMatch) -> str:
    """A pair's value in the form in which it is matched."""
    return value if match == "exact" else "".join(value.casefold().split())


def frame_of(slots: Slots | None) -> str | None:
    """None where no slots were given, and the empty text for {}."""
    return None if slots is None else _frame(_pairs(slots.items()))


def _frame(pairs: Iterable[tuple[str, str]]) -> str:
    written = [f"{name}{AFTER_NAME}{value}" for name, value in pairs]
    if len(set(written)) < len(written):
        counts = Counter(written)
        repeats = (f"{pair}{AFTER_NAME}{number}" for pair in counts for number in range(2, counts[pair] + 1))
        written = [*counts, *repeats]
    return BETWEEN_PAIRS.join(sorted(written))


def pairs_in(frame: str) -> list[Pair]:
    """The pairs that a frame was made of."""
    return [Pair(*pair.split(AFTER_NAME, 2)[:2]) for pair in frame.split(BETWEEN_PAIRS) if pair]


def slots_of(frame: str) -> Slots:
    """Slots that give this frame. Names keep their dots, and a name with several values has a list."""
    values: dict[str, list[str]] = {}
    for name, value in pairs_in(frame):
        values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def frame_with(frame: str, change: Callable[[str], str], rename: Callable[[str], str] = str) -> str:
    """The frame with each value changed, and perhaps each name."""
    return _frame((rename(name), change(value)) for name, value in pairs_in(frame))


def frame_compared_as(frame: str, match: SlotMatch) -> str:
    """The frame in the form in which it is matched."""
    return frame if match == "exact" else frame_with(frame, lambda value: compared_as(value, match))


def slots_with(
    value: Any, change: Callable[[str], str], rename: Callable[[str], str], above: str = ""
) -> Any:
    """Slots of the same shape, whose frame is what `frame_with` gives. `rename` must keep the dots in a name."""
    if isinstance(value, dict):
        keys = (rename(_plain(above + key)).split(".", above.count("."))[-1] for key in value)
        items = (slots_with(item, change, rename, f"{above}{key}.") for key, item in value.items())
        return dict(zip(keys, items, strict=True))
    if isinstance(value, list):
        return [slots_with(item, change, rename, above) for item in value]
    return None if value is None else change(_plain(as_text(value).strip()))

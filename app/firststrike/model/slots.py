"""Slots in the form in which they are matched, as (name, value) pairs, and as a *frame*, which is one text.

A frame is the sorted pairs with `BETWEEN_PAIRS` between them. A pair is its name, `AFTER_NAME` and its value.
A pair that comes again ends in `AFTER_NAME` and its number, so that set operations count it each time.
Slots with a list or an object in them are more than their pairs, so `BEFORE_JSON` and their JSON follow.
"""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from firststrike.model.dimensions import as_text

Slots = dict[str, Any]
SlotMatch = Literal["exact", "loose"]
BETWEEN_PAIRS, AFTER_NAME, BEFORE_JSON = "\x1e", "\x1f", "\x1d"
ONE_OF, OPTIONAL, ANY, ANY_ORDER = PATTERNS = ("$one_of", "$optional", "$any", "$any_order")
# The slots of several calls stand under their tools' names. `CALLS` lists those names in the order of the calls,
# and `ORDERED` makes that order the only right one. Among several right answers, each has its `ID`.
# `BROKEN` says that a reply had arguments that were no JSON object.
CALLS, ORDERED, ID, BROKEN = MARKS = ("$calls", "$ordered", "$id", "$broken")
RESERVED = frozenset((*PATTERNS, *MARKS))
# Unicode's pictures of the three characters stand for them in a user's text.
_ESCAPES = str.maketrans({BETWEEN_PAIRS: "␞", AFTER_NAME: "␟", BEFORE_JSON: "␝"})
_encode = msgspec.json.Encoder(order="sorted").encode


def in_form(
    value: Any,
    change: Callable[[str], str] = str,
    rename: Callable[[str], str] = str,
    rename_tool: Callable[[str], str] = str,
) -> Any:
    """Slots with each value as text and no key for null. The functions change the values and the names."""
    if isinstance(value, list):
        return [in_form(item, change, rename, rename_tool) for item in value]
    if not isinstance(value, dict):
        return None if value is None else change(_plain(as_text(value).strip()))
    formed: Slots = {}
    of_keys = rename_tool if CALLS in value else rename
    for key, item in value.items():
        if key in RESERVED:
            of_values = rename_tool if key in MARKS else change
            is_a_switch = item is True and key in (ANY, ORDERED, BROKEN)
            formed[key] = item if is_a_switch else in_form(item, of_values, rename, rename_tool)
        elif item is not None:
            # A name that begins with $ is written with two in a right answer.
            name = "$" + key.lstrip("$") if key.startswith("$$") else key
            formed[of_keys(_plain(name))] = in_form(item, change, rename, rename_tool)
    return formed


def _plain(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    return unicodedata.normalize("NFC", text).translate(_ESCAPES)


def compared_as(value: str, match: SlotMatch) -> str:
    """A value in the form in which it is matched."""
    return value if match == "exact" else "".join(value.casefold().split())


def with_calls_marked(slots: Any, ids: Sequence[str]) -> Any:
    """With `CALLS`, if the slots stand under the names of the tools that make up one of these ids."""
    if not isinstance(slots, dict) or CALLS in slots:
        return slots
    if isinstance(answers := slots.get(ONE_OF), list):
        return slots | {ONE_OF: [with_calls_marked(answer, ids) for answer in answers]}
    for tools in (name.split("+") for name in ids if "+" in name):
        under_each: Slots = slots | {tool: {} for tool in tools if tool not in slots}
        called = [tool for tool, given in under_each.items() if tool not in MARKS for _ in as_list(given)]
        if all(tools) and sorted(called) == tools and is_marked(marked := under_each | {CALLS: called}):
            return marked
    return slots


def is_marked(slots: Slots) -> bool:
    """Whether they have `CALLS`, and an object for each call that it lists."""
    called = slots.get(CALLS)
    if not isinstance(called, list):
        return False
    found = [
        tool if isinstance(arguments, dict) else None
        for tool, given in slots.items()
        if tool not in MARKS
        for arguments in as_list(given)
    ]
    return None not in found and sorted(map(str, found)) == sorted(map(str, called))


def as_list(given: Any) -> list[Any]:
    """One value, or a list of them, as a list."""
    return given if isinstance(given, list) else [given]


def as_offered(slots: Slots | None, name: str) -> Slots | None:
    """A candidate's slots, marked. Calls of one tool that were stored with no mark are only their pairs."""
    if slots is None or "+" not in name:
        return slots
    marked: Slots = with_calls_marked(slots, [name])
    is_flattened = marked is not slots and len(marked.get(CALLS, ())) >= len(marked)
    return slots_of(frame_of_pairs(pairs_of(slots))) if is_flattened else marked


def pairs_of(slots: Slots) -> list[tuple[str, str]]:
    """In the order given. Objects give dotted names, a list gives a pair for each item, and null gives none."""
    return list(pairs_under("", in_form(slots)))


def pairs_under(path: str, value: Any) -> Iterator[tuple[str, str]]:
    """Of a value that is `in_form`. A path ends in a dot."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str) and key != ID:
                yield path + key, item
            elif key not in MARKS:
                yield from pairs_under(f"{path}{key}.", item)
    elif isinstance(value, list):
        for item in value:
            yield from pairs_under(path, item)
    elif value is not None:
        yield path[:-1], as_text(value)


def in_words(slots: Slots) -> str:
    """Such as "time=7:00, days=[mon, fri]", with any pattern spelled out."""
    words = _words(in_form(slots))
    return words if slots.keys() & PATTERNS else words[1:-1]


def _words(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_words, value))}]"
    if not isinstance(value, dict):
        return "null" if value is None else as_text(value)
    named = [(key, item) for key, item in value.items() if key not in MARKS]
    match named:
        case [("$one_of", list(options))]:
            words = " or ".join(map(_words, options))
        case [("$optional", item)]:
            words = f"{_words(item)} or nothing"
        case [("$any", True)]:
            words = "anything"
        case [("$any_order", items)]:
            words = f"{_words(items)} in any order"
        case _:
            words = "{" + ", ".join(f"{key}={_words(item)}" for key, item in named) + "}"
    return f"{value[ID]} {words}" if ID in value else words


def frame_of(slots: Slots | None, ids: Sequence[str] = ()) -> str | None:
    """None where no slots were given, and the empty text for {}. `ids` are those that the slots belong to."""
    return None if slots is None else _frame(in_form(with_calls_marked(slots, ids) if ids else slots))


def _frame(formed: Slots) -> str:
    if {str}.issuperset(map(type, formed.values())):
        return BETWEEN_PAIRS.join(sorted(map(AFTER_NAME.join, formed.items())))
    return frame_of_pairs(pairs_under("", formed)) + BEFORE_JSON + _encode(formed).decode()


def frame_of_pairs(pairs: Iterable[tuple[str, str]]) -> str:
    """One with no JSON."""
    written = list(map(AFTER_NAME.join, pairs))
    if len(set(written)) < len(written):
        counts = Counter(written)
        repeats = (f"{pair}{AFTER_NAME}{number}" for pair in counts for number in range(2, counts[pair] + 1))
        written = [*counts, *repeats]
    return BETWEEN_PAIRS.join(sorted(written))


def slots_of(frame: str) -> Slots:
    """The slots that give this frame. Without JSON, a name with several values has a list."""
    if written := frame.partition(BEFORE_JSON)[2]:
        slots: Slots = msgspec.json.decode(written)
        return slots
    values: dict[str, list[str]] = {}
    for pair in filter(None, frame.split(BETWEEN_PAIRS)):
        name, value = pair.split(AFTER_NAME, 2)[:2]
        values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def frame_with(frame: str, *changes: Callable[[str], str]) -> str:
    """The frame with the changes that `in_form` takes."""
    return _frame(in_form(slots_of(frame), *changes))


def without_order(right: Any) -> Any:
    """Right slots, with the lists sorted whose order means nothing, so that equal answers are equal."""
    if isinstance(right, list):
        return list(map(without_order, right))
    if not isinstance(right, dict):
        return right
    free = right.keys() if CALLS in right and ORDERED not in right else (ONE_OF, ANY_ORDER)
    inner = {key: without_order(item) for key, item in right.items()}
    return inner | {key: sorted(inner[key], key=_encode) for key in free if isinstance(inner.get(key), list)}


def frame_compared_as(frame: str, match: SlotMatch) -> str:
    """The frame in the form in which it is matched."""
    return frame if match == "exact" else frame_with(frame, lambda value: compared_as(value, match))

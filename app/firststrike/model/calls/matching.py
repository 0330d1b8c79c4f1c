"""Decides whether an answer is wholly right, and if not, why. All slots here are `in_form`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, zip_longest
from typing import Any, Literal, NamedTuple

from firststrike.model.slots import (
    ANY,
    ANY_ORDER,
    BROKEN,
    CALLS,
    ID,
    ONE_OF,
    OPTIONAL,
    ORDERED,
    SlotMatch,
    Slots,
    as_list,
    compared_as,
    in_form,
    is_marked,
    pairs_under,
    with_calls_marked,
)

# An answer's fault is the first of these that it has.
Fault = Literal[
    "needless_call",
    "wrong_tool",
    "missing_call",
    "extra_call",
    "broken_arguments",
    "missing_argument",
    "extra_argument",
    "wrong_value",
    "wrong_order",
]
# For each tool, the default of each argument that has one.
Defaults = Mapping[str, Slots]
Pairs = list[tuple[str, str]]
_ANY_VALUE = "(any)"


class Answer(NamedTuple):
    """An id with its slots. With no id, nothing is called."""

    id: str | None
    slots: Slots


class Judgment(NamedTuple):
    """`fault` is None for a wholly right answer. In the `right` pairs, a pattern is the value that met it."""

    fault: Fault | None
    given: Pairs
    right: Pairs


def pattern_of(right: Any) -> tuple[str | None, Any]:
    """Its kind and what it holds, or else None and the value. One that is malformed is a plain object."""
    if isinstance(right, dict) and len(right) == 1:
        ((kind, held),) = right.items()
        is_a_list = kind in (ONE_OF, ANY_ORDER) and isinstance(held, list)
        if kind == OPTIONAL or (kind == ANY and held is True) or (is_a_list and (held or kind == ANY_ORDER)):
            return kind, held
    return None, right


def matches(given: Any, right: Any) -> bool:
    """Whether a value is right. None stands for one that is absent."""
    if not isinstance(right, dict | list):
        return bool(given == right)
    kind, held = pattern_of(right)
    if kind == ONE_OF:
        return any(matches(given, option) for option in held)
    if kind == OPTIONAL:
        return given is None or matches(given, held)
    if kind == ANY:
        return given is not None
    if kind == ANY_ORDER:
        return isinstance(given, list) and _match_in_any_order(given, held)
    if isinstance(right, list):
        return isinstance(given, list) and _match_in_order(given, right)
    return (
        isinstance(given, dict)
        and given.keys() <= right.keys()
        and all(matches(given.get(key), value) for key, value in right.items())
    )


def _may_be_left_out(item: Any) -> bool:
    """Of a list, in which a plain null keeps its place."""
    kind, held = pattern_of(item)
    return kind == OPTIONAL or (kind == ONE_OF and any(map(_may_be_left_out, held)))


def _match_in_order(given: list[Any], right: list[Any]) -> bool:
    # Each number of given items that the right ones so far could have used.
    used = {0}
    for item in right:
        further = {count + 1 for count in used if count < len(given) and matches(given[count], item)}
        used = further | used if _may_be_left_out(item) else further
    return len(given) in used


def _match_in_any_order(given: list[Any], right: list[Any]) -> bool:
    if len(given) > len(right):
        return False
    # Every given item needs a partner, and so does every right one that can't be left out.
    worths = [1 if _may_be_left_out(item) else 2 for item in right]
    gains = [[worth * matches(one, item) for item, worth in zip(right, worths, strict=True)] for one in given]
    return sum(gains[one][other] for one, other in _best_pairing(gains)) == len(given) + worths.count(2)


def _best_pairing(gains: Sequence[Sequence[float]]) -> list[tuple[int, int]]:
    """The places of the rows and columns that pair off, one to one, for the highest total."""
    if not (gains and gains[0]):
        return []
    if len(gains) <= len(gains[0]):
        # Usually each row has a best column of its own, which spares SciPy's slow import.
        best = [row.index(max(row)) for row in gains]
        if len(set(best)) == len(best):
            return list(enumerate(best))
    from scipy.optimize import linear_sum_assignment

    return list(
        zip(*(places.tolist() for places in linear_sum_assignment(gains, maximize=True)), strict=True)
    )


def _likeness(given: Any, right: Any) -> float:
    """1 for a match. Two objects that differ get a little for each key that matches."""
    if matches(given, right):
        return 1
    if not (isinstance(given, dict) and isinstance(right, dict)):
        return 0
    # So little that no number of near misses is worth one match.
    return 1e-8 * sum(matches(value, right.get(key)) for key, value in given.items())


def _partners(given: Sequence[Any], right: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Each right item with the given one that is most like it. What is left over has None."""
    if len(given) == len(right) == 1:
        return [(given[0], right[0])]
    paired = dict(_best_pairing([[_likeness(one, item) for one in given] for item in right]))
    spare = sorted(set(range(len(given))) - set(paired.values()))
    return [
        *((given[paired[place]] if place in paired else None, item) for place, item in enumerate(right)),
        *((given[place], None) for place in spare),
    ]


def _as_met(given: Any, right: Any) -> Any:
    """The right value with no patterns, as near to the given one as they allow."""
    if not isinstance(right, dict | list):
        return right
    if matches(given, right):
        return given
    kind, held = pattern_of(right)
    if kind == ONE_OF:
        return _as_met(given, max(held, key=lambda option: _likeness(given, option)))
    if kind == OPTIONAL:
        return _as_met(given, held)
    if kind == ANY:
        return _ANY_VALUE
    if isinstance(held, list):
        items = [] if given is None else as_list(given)
        return [_as_met(*two) for two in (_partners(items, held) if kind else zip_longest(items, held))]
    keys = given if isinstance(given, dict) else {}
    met = {key: _as_met(keys.get(key), value) for key, value in held.items()}
    return {key: value for key, value in met.items() if value is not None}


def compared_defaults(declared: Defaults, match: SlotMatch) -> Defaults:
    """A study's, in the form in which they are matched."""
    return {tool: in_form(its, lambda value: compared_as(value, match)) for tool, its in declared.items()}


def _without_defaults(arguments: Slots, defaults: Slots) -> Slots:
    return {key: value for key, value in arguments.items() if value != defaults.get(key)}


def _allowing_defaults(right: Any, defaults: Slots) -> Any:
    """The right arguments, of which those that their default would match may be left out."""
    kind, held = pattern_of(right)
    if kind == ONE_OF:
        return {ONE_OF: [_allowing_defaults(option, defaults) for option in held]}
    if kind or not isinstance(right, dict):
        return right
    return {
        key: {OPTIONAL: value} if key in defaults and matches(defaults[key], value) else value
        for key, value in _without_defaults(right, defaults).items()
    }


def _calls_of(answer: Answer) -> list[tuple[str, Slots]]:
    """Each tool's name and arguments, in the order of the calls."""
    if not is_marked(answer.slots):
        return [] if answer.id is None else [(answer.id, answer.slots)]
    waiting = {tool: iter(as_list(given)) for tool, given in answer.slots.items()}
    return [(tool, next(waiting[tool])) for tool in answer.slots[CALLS]]


def _is_flat(one: Answer, other: Answer) -> bool:
    """Whether it spells the other's nested slots with dots, and so says nothing but its pairs."""
    paths = (accumulate(key.split("."), "{}.{}".format) for key in one.slots if key not in other.slots)
    return CALLS not in one.slots and any(start in other.slots for starts in paths for start in starts)


def judge(given: Answer, right: Answer, defaults: Defaults) -> Judgment:
    """Against the nearest of the right answers, if the right slots list several."""
    slots = {key: value for key, value in given.slots.items() if key != BROKEN}
    offered = Answer(given.id, with_calls_marked(slots, as_list(given.id or [])))
    answers = list(_alternatives(right))
    rivals = [answer for answer in answers if answer.id == given.id] or answers[:1]
    judgments = (_judgment(*_in_one_form(offered, answer), defaults) for answer in rivals)
    nearest = min(judgments, key=lambda each: (bool(each.fault), len({*each.given} ^ {*each.right})))
    is_broken = BROKEN in given.slots and rivals[0].id == given.id
    return nearest._replace(fault="broken_arguments") if is_broken else nearest


def _in_one_form(given: Answer, right: Answer) -> tuple[Answer, Answer]:
    """Up to schema 0011, the arguments of a list of one call were stored under its tool's name."""

    def unwrapped(answer: Answer) -> Answer:
        held = answer.slots.get(answer.id or "")
        is_wrapped = len(answer.slots) == 1 and isinstance(held, dict) and not pattern_of(held)[0]
        return Answer(answer.id, dict(held or {})) if is_wrapped else answer

    if CALLS in given.slots or CALLS in right.slots:
        return unwrapped(given), unwrapped(right)
    # A tool may also have an argument of its own name.
    is_plain = given.id == right.id and not any(key.partition(".")[0] == given.id for key in given.slots)
    return given, unwrapped(right) if is_plain else right


def _alternatives(right: Answer) -> Iterator[Answer]:
    kind, held = pattern_of(right.slots)
    are_answers = kind == ONE_OF and all(isinstance(slots, dict) for slots in held)
    for slots in held if are_answers else [right.slots]:
        name = slots[ID] if isinstance(slots.get(ID), str) else right.id
        rest = {key: value for key, value in slots.items() if key not in (ID, BROKEN)}
        yield Answer(name, with_calls_marked(rest, as_list(name or [])))


def _judgment(given: Answer, right: Answer, defaults: Defaults) -> Judgment:
    offered, wanted = _calls_of(given), _calls_of(right)
    if not (offered and wanted) or _is_flat(given, right) or _is_flat(right, given):
        return _by_pairs(given, right, defaults)
    if defaults:
        offered = [(tool, _without_defaults(slots, defaults.get(tool, {}))) for tool, slots in offered]
        wanted = [(tool, _allowing_defaults(slots, defaults.get(tool, {}))) for tool, slots in wanted]
    is_named = CALLS in given.slots or CALLS in right.slots
    # Each slot's path, what was given there, and what was right. Two lone calls meet whatever their tools.
    met = [("", offered[0][1], _as_met(offered[0][1], wanted[0][1]))] if not is_named else []
    for tool in dict.fromkeys(tool for tool, _ in (*offered, *wanted)) if is_named else ():
        sides = ([slots for name, slots in calls if name == tool] for calls in (offered, wanted))
        met += [(f"{tool}.", one, _as_met(one or {}, other)) for one, other in _partners(*sides)]
    fault = _fault_of_tools(offered, wanted) or _fault_of_arguments([sides[1:] for sides in met])
    if right.slots.get(ORDERED) is True and not fault:
        in_turn = zip(offered, wanted, strict=True)
        is_in_order = all(one[0] == other[0] and matches(one[1], other[1]) for one, other in in_turn)
        fault = None if is_in_order else "wrong_order"
    return Judgment(
        fault,
        [pair for path, slots, _ in met for pair in pairs_under(path, slots)],
        [pair for path, _, slots in met for pair in pairs_under(path, slots)],
    )


def _by_pairs(given: Answer, right: Answer, defaults: Defaults) -> Judgment:
    """Where a side has no calls to pair off."""
    slots = _without_defaults(given.slots, defaults.get(given.id or "", {}))
    wanted = _as_met(slots, _allowing_defaults(right.slots, defaults.get(right.id or "", {})))
    pairs = [sorted(pairs_under("", side)) for side in (slots, wanted)]
    fault = None if given.id == right.id else _fault_of_tools(_calls_of(given), _calls_of(right))
    if not fault and pairs[0] != pairs[1]:
        fault = _fault_of_arguments([(dict(pairs[0]), dict(pairs[1]))]) or "wrong_value"
    return Judgment(fault, *pairs)


def _fault_of_tools(offered: list[tuple[str, Slots]], wanted: list[tuple[str, Slots]]) -> Fault | None:
    if offered and not wanted:
        return "needless_call"
    given, right = (Counter(tool for tool, _ in calls) for calls in (offered, wanted))
    extra = given - right
    if right - given:
        return "wrong_tool" if extra else "missing_call"
    return "extra_call" if extra else None


def _fault_of_arguments(calls: Sequence[tuple[Slots, Any]]) -> Fault | None:
    """From each call's arguments, with the right ones as they were met."""
    wrong = [(_names(given), _names(right)) for given, right in calls if given != right]
    if any(right - given for given, right in wrong):
        return "missing_argument"
    if any(given - right for given, right in wrong):
        return "extra_argument"
    return "wrong_value" if wrong else None


def _names(arguments: Any) -> set[str]:
    """Those of nested objects too."""
    return {*arguments, *dict(pairs_under("", arguments))} if isinstance(arguments, dict) else set()

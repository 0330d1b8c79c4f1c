"""Gives right answers the form in which they are stored, and checks their patterns."""

from typing import Any

from firststrike.errors import quoted
from firststrike.model.calls.answers import OWN_KEYS, as_one, is_several
from firststrike.model.calls.matching import pattern_of
from firststrike.model.calls.replies import (
    Json,
    as_object,
    is_a_makers_call,
    is_a_reply,
    read_calls,
)
from firststrike.model.events.problems import Rejected
from firststrike.model.slots import (
    ANY,
    CALLS,
    ID,
    MARKS,
    ONE_OF,
    ORDERED,
    PATTERNS,
    RESERVED,
    Slots,
    as_list,
)

# Pairing takes time by the square of this.
MOST_TO_MATCH = 500


def with_oracle_read(sent: Json) -> Json:
    """An event, a label or a task, with the calls that are right as `oracle` and `oracle_slots`. Raises `Rejected`."""
    oracle, calls = sent.get("oracle"), sent.get("oracle_calls")
    if calls is not None:
        if oracle is not None:
            raise Rejected("contradiction", "oracle_calls", "Give oracle or oracle_calls, but not both.")
        answers = [_right_answer(calls, "oracle_calls") or {"slots": {}}]
    elif dict in map(type, as_list(oracle)):
        answers = list(map(_listed_answer, _few_enough(as_list(oracle), "oracle")))
    else:
        return sent
    read = {name: value for name, value in sent.items() if name != "oracle_calls"}
    named = [answer for answer in answers if "id" in answer]
    if 0 < len(named) < len(answers):
        raise Rejected("invalid_value", "oracle", "To call nothing can't be one of several right answers.")
    read["oracle"] = list({str(answer["id"]): answer["id"] for answer in named}.values())
    # Broken arguments take the place of the slots, so that validation keeps them and warns.
    slots = [answer.get("arguments", answer.get("slots")) for answer in answers]
    if sent.get("oracle_slots") is None and slots.count(None) < len(slots):
        is_broken = any("arguments" in answer for answer in answers)
        read["oracle_slots"] = slots[0] if len(slots) == 1 else slots if is_broken else _any_one_of(named)
    return read


def _listed_answer(item: Any) -> Json:
    """An item of `oracle`: an id, an app's own candidate, or calls."""
    if not isinstance(item, dict):
        return {"id": item}
    has_calls = item.get("id") is None or is_a_makers_call(item) or is_a_reply(item)
    return _right_answer(item, "oracle") if has_calls else item


def _right_answer(given: Any, field: str) -> Json:
    """As a candidate. It has no `id` if nothing is called, and no `slots` if no call has arguments."""
    if is_several(given) and (strays := given.keys() - {"calls", "ordered", *OWN_KEYS}):
        message = f'{field} has {quoted(min(strays), 60)} beside its calls. Only "ordered" may stand there.'
        raise Rejected("unknown_shape", field, message)
    calls = _few_enough(read_calls(given, field), field)
    answer = as_one(calls) if calls else {}
    is_ordered = is_several(given) and given.get("ordered") is True and len(calls) > 1
    if all(call.arguments is None for call in calls):
        if not is_ordered:
            return {key: value for key, value in answer.items() if key != "slots"}
        answer = as_one([call._replace(arguments={ANY: True}) for call in calls])
    if is_ordered:
        answer["slots"] |= {CALLS: [call.name for call in calls], ORDERED: True}
    return answer


def _any_one_of(answers: list[Json]) -> Slots:
    slots = [as_object(answer.get("slots")) for answer in answers]
    each = zip(answers, slots, strict=True)
    return {ONE_OF: [{ID: str(one["id"])} | ({ANY: True} if its is None else its) for one, its in each]}


def _few_enough(items: list[Any], field: str) -> list[Any]:
    if len(items) > MOST_TO_MATCH:
        message = f"{field} lists {len(items):,} calls or values to match; the limit is {MOST_TO_MATCH}."
        raise Rejected("too_many", field, message)
    return items


def check_patterns(right: Any) -> None:
    """Raises `Rejected` for right slots with a pattern that is unknown, malformed or too long."""
    if isinstance(right, list):
        has_patterns = any(pattern_of(item)[0] for item in right)
        for item in _few_enough(right, "oracle_slots") if has_patterns else right:
            check_patterns(item)
    elif isinstance(right, dict):
        value = {key: item for key, item in right.items() if key not in MARKS}
        kind, held = pattern_of(value)
        if isinstance(held, list):
            _few_enough(held, "oracle_slots")
        for key, item in value.items():
            if not kind and key.startswith("$") and not key.startswith("$$"):
                raise Rejected("bad_pattern", "oracle_slots", _why_no_pattern(key))
            check_patterns(item)


def _why_no_pattern(key: str) -> str:
    if key in PATTERNS:
        holds = {ANY: "true", "$optional": "a value"}.get(key, "a list of values")
        return f"{key} must be the only key of its object, and hold {holds}."
    return (
        f"{quoted(key, 60)} is no pattern. The patterns are {', '.join(PATTERNS)}. "
        "For a slot whose name begins with $, write $$."
    )


def with_names_escaped(right: Any) -> Any:
    """Right slots that we exported, with $$ for the $ of a name. Earlier releases stored such names bare."""
    if isinstance(right, list):
        return list(map(with_names_escaped, right))
    if not isinstance(right, dict):
        return right
    names = {key: "$$" + key.lstrip("$") for key in right.keys() - RESERVED if key.startswith("$")}
    return {names.get(key, key): with_names_escaped(item) for key, item in right.items()}

"""Gives calls the form in which they are stored: an id and slots for each answer."""

from typing import Any

from firststrike.model.calls.replies import (
    Call,
    Json,
    as_object,
    call_of,
    is_a_makers_call,
    is_a_reply,
    read_calls,
    without_words,
)
from firststrike.model.events.problems import Rejected
from firststrike.model.slots import (
    BROKEN,
    CALLS,
    Slots,
    as_list,
)

_REQUEST_IDS = ("id", "call_id", "toolCallId")
# These describe the request for a call or its result, and say nothing of the parse.
_OF_THE_REQUEST = frozenset(
    (
        *_REQUEST_IDS,
        *("type", "index", "status", "caller", "jsonrpc", "method"),
        *("server_label", "output", "reasoning", "thoughtSignature", "thought_signature", "providerMetadata"),
    )
)
OWN_KEYS = frozenset(("id", "label", "score", "tree", "slots"))


def as_one(calls: list[Call]) -> Json:
    """The candidate that some calls make together. Arguments that are no JSON object stay under `arguments`."""
    slots = [as_object(call.arguments) for call in calls]
    broken = [
        call.arguments for call, read in zip(calls, slots, strict=True) if read is None and call.arguments
    ]
    if len(calls) == 1:
        kept = {"arguments": broken[0]} if broken else {} if slots[0] is None else {"slots": slots[0]}
        return {"id": calls[0].name, **kept}
    names = [call.name for call in calls]
    by_name: dict[str, list[Slots]] = {}
    for name, read in zip(names, slots, strict=True):
        by_name.setdefault(name, []).append(read or {})
    together: Slots = {name: each[0] if len(each) == 1 else each for name, each in by_name.items()}
    # Otherwise the id and the order of the keys say it.
    if len(by_name) < len(names) or any("+" in name for name in names):
        together[CALLS] = names
    return {"id": "+".join(sorted(names)), "slots": together} | ({"arguments": broken} if broken else {})


def _as_offer(calls: list[Call]) -> Json:
    """As `as_one`, with a mark that keeps broken arguments from passing for none."""
    answer = as_one(calls)
    return answer | {"slots": answer.get("slots", {}) | {BROKEN: True}} if "arguments" in answer else answer


def offered_by(reply: Any, field: str = "tool_calls") -> list[Json]:
    """A reply is one candidate, or none if it calls nothing. Raises `Rejected`."""
    calls = read_calls(reply, field)
    if not calls:
        return []
    with_arguments = [call._replace(arguments={}) if call.arguments is None else call for call in calls]
    # A bare name says nothing of the arguments.
    is_bare = all(call.arguments is None and not call.others for call in calls)
    return [_as_offer(calls if is_bare else with_arguments)]


def is_several(item: Any) -> bool:
    """Whether it is of the form {"calls": [...]}. OpenAI gives null for no calls."""
    is_unnamed = isinstance(item, dict) and item.get("id") is None
    return is_unnamed and "calls" in item and isinstance(item["calls"], list | None)


def as_candidate(item: Json) -> Json:
    """A call, or {"calls": [...]}, as {id, slots} with its other keys. Anything else is returned as it is."""
    if is_several(item):
        calls = read_calls(item["calls"], "calls")
        others = {key: value for key, value in item.items() if key != "calls"}
        return others | _as_offer(calls) if calls else item
    if (call := _as_a_call(item)) is None:
        return item
    others = {key: value for key, value in call.others.items() if key not in _OF_THE_REQUEST}
    if isinstance(others.get("confidence"), int | float) and "score" not in others:
        others["score"] = others.pop("confidence")
    return others | _as_offer([call])


def is_a_list_of_calls(given: Any) -> bool:
    """Whether it is a bare list of calls with their arguments, as an API gives them."""
    if not (isinstance(given, list) and given):
        return False
    return all(call is not None and call.arguments is not None for call in map(_as_a_call, given))


def are_of_one_reply(items: list[Any]) -> bool:
    """Whether they are calls with no scores, and with the ids that a reply gives its calls."""
    keys = items[0].keys() if is_a_list_of_calls(items) else set()
    return bool(keys & {*_REQUEST_IDS}) and not keys & {"score", "confidence"}


def _as_a_call(item: Any) -> Call | None:
    """None for an app's own candidate, which keeps its id."""
    is_one = isinstance(item, dict) and (item.get("id") is None or is_a_makers_call(item))
    return call_of(item) if is_one else None


def as_ranking(candidates: Any) -> Any:
    """The alternatives among what was sent as candidates. A reply is only one. Raises `Rejected`."""
    # Every event passes through here, so the usual forms are told at a glance.
    if type(candidates) is list and all(
        type(one) is not dict or OWN_KEYS.issuperset(one) for one in candidates
    ):
        return candidates
    if is_a_reply(candidates):
        return offered_by(candidates, "candidates")
    if type(candidates) is list or is_several(candidates):
        # {"calls": []} offers nothing, and nor does prose in the place of the calls.
        return [
            item for item in as_list(candidates) if not is_several(item) or read_calls(item["calls"], "calls")
        ]
    return candidates


def with_reply_read(sent: Json) -> Json:
    """With `tool_calls` as its `candidates`, and with no prose. Raises `Rejected`."""
    read = dict(sent)
    if sent.get("candidates") is not None:
        read["candidates"] = as_ranking(sent["candidates"])
        if "tool_calls" in sent and is_a_reply(sent["tool_calls"]):
            read["tool_calls"] = offered_by(sent["tool_calls"])
    elif "tool_calls" in sent:
        # Null too, which is how OpenAI says that nothing was called.
        read["candidates"] = offered_by(read.pop("tool_calls"))
        if isinstance(accepted := sent.get("accepted"), str):
            calls = read_calls(sent["tool_calls"], "tool_calls")
            if any(call.others.get(key) == accepted for call in calls for key in _REQUEST_IDS):
                read["accepted"] = read["candidates"][0]["id"]
    return read


def without_prose(sent: Any) -> Any:
    """A rejected event as it is kept. Of a reply that can't be read, enough stays to mend it."""
    if not isinstance(sent, dict):
        return sent
    try:
        kept = with_reply_read(sent)
    except Rejected:
        kept = sent | {key: without_words(sent[key]) for key in ("tool_calls", "candidates") if key in sent}
    return kept | {"accepted": without_words(kept["accepted"])} if is_a_reply(kept.get("accepted")) else kept

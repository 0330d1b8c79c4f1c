"""Reads whatever a parser returns as candidates."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from pydantic_core import to_jsonable_python

from firststrike.errors import quoted
from firststrike.importing.tools.rasa_parse import Parse
from firststrike.model.calls.answers import are_of_one_reply, as_candidate, as_ranking, offered_by
from firststrike.model.calls.replies import Json, as_object, is_a_reply


def _is_one_scored_id(result: Any) -> bool:
    """Such as ("open", 1) or (3, 0.9). Two whole numbers are two ids."""
    if not isinstance(result, tuple | list) or len(result) != 2 or not isinstance(result[1], Real):
        return False
    return isinstance(result[0], str) or not hasattr(result[1], "__index__")


def _is_from_rasa(result: Mapping[str, Any]) -> bool:
    return isinstance(result.get("intent"), Mapping) and not result.keys() & {"candidates", "id", "name"}


def candidates_in(result: Any) -> list[Json]:
    """From what a parser is likely to return: an id, ranked ids, pairs, objects or calls, or a model's reply."""
    result = _as_data(result)
    if isinstance(result, Mapping) and _is_from_rasa(result):
        result = Parse.model_validate(result).candidates()
    elif isinstance(result, Mapping):
        is_a_whole_reply = is_a_reply(result) and not (result.get("candidates") and "tool_calls" in result)
        result = offered_by(result, "The reply") if is_a_whole_reply else result.get("candidates", [result])
    elif isinstance(result, list) and are_of_one_reply(calls := list(map(_as_data, result))):
        result = offered_by(calls, "The reply")
    if _is_one_scored_id(result):
        result = [result]
    if result is None:
        result = []
    if isinstance(result, str) or not isinstance(result, Iterable):
        result = [result]
    return list(map(_candidate, as_ranking(list(map(_as_data, result)))))


def _candidate(item: Any) -> Json:
    """Its id, and its slots, label and score if it has them."""
    if isinstance(item, dict):
        given = as_candidate(item)
        if given.get("id") is None:
            raise TypeError(f"a candidate needs an id or a name, and this has only {quoted(list(item), 120)}")
    else:
        given = dict(zip(("id", "score"), item if isinstance(item, tuple | list) else [item], strict=False))
    name, label, score = map(given.get, ("id", "label", "score"))
    if not isinstance(name, str) and not hasattr(name, "__index__"):
        raise TypeError(f"a candidate's id must be a string, not {type(name).__name__}")
    known = {
        "id": str(name),
        "slots": as_object(given.get("slots")),
        "label": label if isinstance(label, str) else None,
        "score": float(score) if isinstance(score, Real) else None,
    }
    return {key: value for key, value in known.items() if value is not None}


def _as_data(value: Any) -> Any:
    """NumPy's values, mappings, and the objects of the model APIs' libraries, as lists and plain dicts."""
    for method in ("tolist", "model_dump"):
        if hasattr(value, method):
            value = getattr(value, method)()
    if isinstance(value, Mapping):
        return to_jsonable_python(dict(value), inf_nan_mode="strings", bytes_mode="base64", fallback=_as_json)
    return value


def _as_json(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)

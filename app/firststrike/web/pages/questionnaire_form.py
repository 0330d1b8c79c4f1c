"""A questionnaire as the Design page's form shows it, and as it is read back."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from firststrike.errors import BadInput, Conflict, Invalid, quoted
from firststrike.model.dimensions import as_text
from firststrike.model.settings.design import MAX_ITEMS, TEMPLATES, Item, Questionnaire
from firststrike.model.settings.study import parsed
from firststrike.web.http.bodies import with_numbers
from firststrike.web.plain_errors import plain

_Fields = Mapping[str, str]
_BLANK_SCALE = Questionnaire(key="own", low=1, high=5, score="mean", items=[Item(key="item1")])
_HEAD = ("title", "when", "score", "better", "low", "high", "low_label", "high_label")
_ROW = ("key", "text", "kind", "choices", "reversed", "expected", "scales")


def written(value: Any) -> str:
    """As a field shows it. A list has a line for each entry."""
    if isinstance(value, list):
        return "\n".join(value)
    return "" if value is None else as_text(value)


def typed(text: str) -> str:
    """Without the space around it, or the carriage returns that a browser adds."""
    return re.sub(r"\r\n?", "\n", text).strip()


def lines(text: str) -> list[str]:
    """Those that aren't empty."""
    return [line.strip() for line in text.splitlines() if line.strip()]


def version_of(questionnaire: Questionnaire) -> str:
    """By this an old tab is known."""
    return hashlib.sha256(questionnaire.model_dump_json().encode()).hexdigest()[:16]


def row_of(questionnaire: Questionnaire, item: Item | None) -> dict[str, str]:
    """The fields of one item, or of an empty row."""
    if item is None:
        return dict.fromkeys(_ROW, "") | {"kind": "scale" if questionnaire.scale else "text"}
    is_listed = isinstance(item.choices, list)
    return {
        "key": item.key,
        "text": item.text,
        "kind": "choices" if is_listed else written(item.choices or item.type or "scale"),
        "choices": written(item.choices) if is_listed else "",
        "reversed": "yes" if item.reversed else "",
        "expected": written(item.expected),
        "scales": ", ".join(name for name, keys in questionnaire.scales.items() if item.key in keys),
    }


def from_template(known: Sequence[Questionnaire], fields: _Fields) -> Questionnaire:
    """Raises `BadInput`."""
    template, key = TEMPLATES.get(fields.get("template", ""), _BLANK_SCALE), fields.get("new_key", "").strip()
    if template is _BLANK_SCALE and not key:
        raise BadInput("bad_form", "Give your scale a key, such as trust.")
    new = parsed(Questionnaire, template.model_dump() | {"key": key or template.key})
    if any(other.key.lower() == new.key.lower() for other in known):
        raise BadInput(
            "bad_form", f"There is already a questionnaire {quoted(new.key)}. Give this one another key."
        )
    return new


def with_edits(known: Sequence[Questionnaire], fields: _Fields, *, scored: int) -> list[Questionnaire]:
    """All of them, with the form's own as edited. That has `scored` responses. Raises `BadInput` or `Conflict`."""
    old = next((other for other in known if other.key == fields.get("key")), None)
    if old is None:
        raise Conflict("old_form", "That questionnaire has been removed since this page was opened.")
    head = with_numbers({name: typed(fields.get(name, "")) or None for name in _HEAD}, "low", "high")
    items, scales = _items_and_scales(old, fields)
    if any(item.is_on_the_scale for item in items) and None in (head["low"], head["high"], head["score"]):
        raise BadInput("bad_form", "Items on the scale need its lowest point, its highest point and a score.")
    new = parsed(Questionnaire, head | {"key": old.key, "items": items, "scales": scales})
    if new != old and version_of(old) != fields.get("version"):
        message = "This questionnaire has changed since the page was opened. Save again to replace it with what is below."
        raise Conflict("old_form", message)
    has_new_items = not {item.key for item in new.scored} <= {item.key for item in old.scored}
    if scored and (has_new_items or (new.low, new.high) != (old.low, old.high)) and "anyway" not in fields:
        fate = (
            "lose their scores, since they lack an item"
            if has_new_items
            else "be scored as if given on the new scale"
        )
        message = f"The responses so far ({scored:,}) would {fate}. To ask something else, add another questionnaire."
        raise Conflict("has_scores", message)
    return [new if other is old else other for other in known]


def _items_and_scales(old: Questionnaire, fields: _Fields) -> tuple[list[Item], dict[str, list[str]]]:
    items = []
    scales: dict[str, list[str]] = {name: [] for name in old.scales}
    for number in range(1, MAX_ITEMS + 4):
        row = {name: typed(fields.get(f"{name}-{number}", "")) for name in _ROW}
        if not (row["key"] or row["text"]):
            continue
        items.append(item := _item(old, row, number))
        for name in filter(None, map(str.strip, row["scales"].split(","))) if item.is_on_the_scale else ():
            scales.setdefault(name, []).append(item.key)
    if not items:
        raise BadInput("bad_form", "A questionnaire needs at least one item.")
    # A subscale that has the same items keeps their order.
    return items, {
        name: old.scales[name] if set(keys) == set(old.scales.get(name, ())) else keys
        for name, keys in scales.items()
        if keys
    }


def _item(old: Questionnaire, row: _Fields, number: int) -> Item:
    """The page hides the fields that an item's kind doesn't have, so those are not read."""
    kind, expected = row["kind"] or "scale", row["expected"]
    if not row["key"]:
        raise BadInput("bad_form", f"Item {number} needs a key, such as q{number}.")
    is_whole = re.fullmatch(r"[0-9]{1,8}", expected) and kind in ("scale", "number")
    given: dict[str, Any] = {
        "key": row["key"],
        "text": row["text"],
        "choices": lines(row["choices"]),
        "expected": int(expected) if is_whole else expected or None,
    }
    # Text can't show all that the API may have set, such as a line break in a choice, so what wasn't edited stays.
    if was := next(iter(old.items[number - 1 :]), None):
        shown = row_of(old, was)
        given |= {name: getattr(was, name) for name in given if row[name] and row[name] == typed(shown[name])}
    given["choices"] = {"choices": given["choices"], "conditions": "conditions"}.get(kind)
    given["type"] = kind if kind in ("number", "text") else None
    given["reversed"] = kind == "scale" and bool(row["reversed"])
    try:
        return parsed(Item, given)
    except Invalid as refusal:
        advice = "Give 2 to 300 choices, one on each line, of at most 200 characters each."
        cause = advice if "choices" in refusal.fault["loc"] else plain(refusal)
        raise BadInput("bad_form", f"Item {number}: {cause}") from None

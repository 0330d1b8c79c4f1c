"""The Import page's controls. Each is named after the option that it sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from starlette.datastructures import FormData

from firststrike.importing.options import Options
from firststrike.importing.sources.opening import Source
from firststrike.model.dimensions import ANSWERS
from firststrike.model.events.fields import SENT_FIELDS, Kind
from firststrike.model.settings.study import Settings, parsed

_TEXTS = (
    "encoding",
    "sheet",
    "header_row",
    "dates",
    "decimal",
    "list_separator",
    "rank_by",
    "gold",
    "questionnaire",
)
_WORD_LISTS = ("blank", "none", "replace")
_SWITCHES = ("empty_is_none", "row_per_candidate", "condition_per_file", "n_best", "add")
_OWN_WORDS = {
    "text": "Text: what was typed",
    "candidates": "Candidates, best first",
    "accepted": "Id that was accepted",
    "accepted_rank": "Rank accepted, from 1",
    "latency_ms": "Wall time",
    "parse_ms": "Parse time",
    "oracle": "Right answers",
    "started": "When the task was given",
    "oracle_tree": "Gold tree",
    "interaction": "Interaction that feedback is on",
}
_FIELDS = {field.name: _OWN_WORDS.get(field.name, field.label) for field in SENT_FIELDS}
_TARGETS = _FIELDS | {
    "ignore": "Leave it out",
    "type": "Type of event",
    "date": "Date, apart from the time",
    "tool_calls": "Calls made together, or the model's reply",
    "oracle_calls": "Right calls, all of them",
    "scores": "Candidates' scores",
    "latency_s": "Wall time, in seconds",
    "parse_s": "Parse time, in seconds",
    "accepted_index": "Rank accepted, from 0",
    "candidate_rank": "Rank of this row's candidate",
    **{f"candidate_{rank}": f"Candidate {rank}" for rank in range(1, 11)},
}
_FILLABLE = [field.name for field in SENT_FIELDS if field.kind == Kind.NAME and field.name != "questionnaire"]


def menus(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """What the controls offer. A column may hold any item of the questionnaire that is chosen."""
    chosen = (own for own in settings.questionnaires if own.key == given.get("questionnaire"))
    items = {ANSWERS + item.key: f"Item {item.key}" for own in chosen for item in own.items}
    return {"targets": items | _TARGETS, "fillable": _FILLABLE}


def said(form: FormData) -> dict[str, Any]:
    """The choices that were made, by option, and not yet checked."""

    def text(name: str) -> str:
        return str(form.get(name, "")).strip()

    def pairs(name: str) -> dict[str, str]:
        keys, values = (
            map(str.strip, map(str, form.getlist(f"{name}_{part}"))) for part in ("name", "value")
        )
        return {key: value for key, value in zip(keys, values, strict=False) if key}

    columns = {
        name.removeprefix("map:"): str(value) for name, value in form.items() if name.startswith("map:")
    }
    given = {
        **{name: text(name) for name in _TEXTS},
        **{name: [word.strip() for word in text(name).split(",") if word.strip()] for name in _WORD_LISTS},
        **{name: name in form for name in _SWITCHES},
        "mapping": {heading: target for heading, target in columns.items() if target} | pairs("path"),
        "fill": pairs("fill"),
    }
    return {name: value for name, value in given.items() if value}


def options(given: Mapping[str, Any], sources: Sequence[Source]) -> tuple[list[Source], Options]:
    """The files to import, and how. A pair that is only half filled in waits for its other half."""
    gold = next((source for source in sources if source.name == given.get("gold")), None)
    pairs = {
        name: {key: value for key, value in given.get(name, {}).items() if value}
        for name in ("mapping", "fill")
    }
    checked = parsed(Options, {**given, **pairs, "gold": None})
    return [source for source in sources if source is not gold], replace(checked, gold=gold)

"""A refusal as a page words it: by the field's label, and with nothing of the validator's."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from firststrike.errors import Invalid, Refusal
from firststrike.importing.advice import Question

# The fields whose label is more than their name with spaces.
LABELS = {
    "top_n": "Candidates shown (top n)",
    "timezone": "Time zone",
    "oracle": "Right answers",
    "oracle_slots": "Right slots",
    "f_beta": "β of the F-score",
    "slot_match": "Slot values match",
    "no_outcome": "No outcome means",
    "idle_timeout_s": "Idle time-out (s)",
    "latency_limit_ms": "Longest acceptable wait (ms)",
    "speed_question": "Speed question",
    "speed_scale": "Speed scale",
    "fast_enough_from": "Fast enough from",
    "budget_hours": "Budget (hours)",
    "hold_minutes": "Minutes that a place is held",
    "completion_url": "Completion link",
    "participants": "People wanted",
    "primary": "Primary measures",
    "at_least": "Target",
    "at_most": "Target",
    "low": "Lowest point",
    "high": "Highest point",
    "scales": "Subscales",
    "expected": "Expected answer",
    "consent": "Consent text",
    "hours": "Hours worked",
}
# By how the name of pydantic's type of error begins.
_CAUSES = {
    "missing": "is needed",
    "int_": "must be a whole number",
    "float_": "must be a number",
    "finite_number": "must be a number",
    "greater_than_equal": "must be at least {ge:,.12g}",
    "greater_than": "must be above {gt:,.12g}",
    "less_than_equal": "can be at most {le:,.12g}",
    "less_than": "must be under {lt:,.12g}",
    "string_too_short": "can't be empty",
    "string_too_long": "can have at most {max_length:,} characters",
    "string_pattern": "can have only letters, digits, hyphens and underscores",
    "too_short": "must have at least {min_length:,}",
    "too_long": "can have at most {max_length:,}",
    "literal_error": "must be {expected}",
    "date_": "must be a date, such as 2026-03-01",
    "extra_forbidden": "is not something that this form takes",
}
_FIELD_NAME = re.compile(rf"(?<![\w'\".])({'|'.join(name for name in LABELS if '_' in name)})\b")
# What only a command or a program can use: a flag as another way out, and the path before a key.
_FOR_PROGRAMS = re.compile(r", or --[a-z-]+ \S+(?=\.$)|(?<=')(metadata|answers)\.")


class Plain(NamedTuple):
    """A sentence for a person, and the name of the field that it is about, if that is known."""

    sentence: str
    field: str | None = None

    def __str__(self) -> str:
        return self.sentence


def plain(refusal: Refusal) -> Plain:
    """Our own messages have their fields' names put as labels, and lose the flags that they advise."""
    if isinstance(refusal, Question):
        return Plain("\n".join([refusal.remark.text, *refusal.remark.details]))
    return _of_fault(refusal.fault) if isinstance(refusal, Invalid) else _labeled(refusal.message)


def _of_fault(fault: Mapping[str, Any]) -> Plain:
    """From one of pydantic's errors."""
    # A place in a list, or a branch of a union, names no field.
    names = [part for part in fault["loc"] if isinstance(part, str) and re.fullmatch(r"[a-z_]+", part)]
    field = names[-1] if names else None
    if fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
        words, named = _labeled(cause if cause.endswith((".", "?")) else f"{cause}.")
        return Plain(words[:1].upper() + words[1:], field or named)
    cause = next(
        (words for kind, words in _CAUSES.items() if fault["type"].startswith(kind)), "can't be read"
    )
    label = f"“{label_of(field)}”" if field else "That"
    return Plain(f"{label} {cause.format(**fault.get('ctx', {}))}.", field)


def label_of(field: str) -> str:
    """What forms call it."""
    return LABELS.get(field) or field.replace("_", " ").capitalize()


def _labeled(message: str) -> Plain:
    message = _FOR_PROGRAMS.sub("", message)
    first = _FIELD_NAME.search(message)
    return Plain(_FIELD_NAME.sub(lambda name: f"“{LABELS[name[1]]}”", message), first[1] if first else None)

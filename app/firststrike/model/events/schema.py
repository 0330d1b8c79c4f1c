"""How each kind of field is checked, the limits, and the shape of each event type."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from firststrike.model.events.fields import EVENT_TYPES, Kind, fields_of

MAX_BODY_BYTES = 20 * 1024 * 1024
MAX_EVENTS_PER_REQUEST = 10_000
MAX_NAME = 200
MAX_TEXT = 20_000
MAX_LIST = 2_000
MAX_METADATA_BYTES = 16 * 1024
MAX_METADATA_DEPTH = 16
MAX_SLOTS_BYTES = 64 * 1024
MAX_ANSWERS = 500
# A spreadsheet's heading may be the whole question.
MAX_ITEM_NAME = 2_000

_Name = Annotated[str, Meta(max_length=MAX_NAME)]
_Text = Annotated[str, Meta(max_length=MAX_TEXT)]


class Candidate(msgspec.Struct, omit_defaults=True):
    """One representation that the parser offered."""

    id: _Text
    label: _Text | None = None
    score: float | None = None
    tree: _Text | None = None
    slots: dict[str, Any] | None = None


_CHECKED_AS: dict[Kind, Any] = {
    Kind.ID: _Name,
    Kind.NAME: _Name,
    Kind.TEXT: _Text,
    Kind.TREE: _Text,
    Kind.REPRESENTATION: _Text,
    Kind.REPRESENTATIONS: Annotated[list[_Text], Meta(max_length=MAX_LIST)],
    Kind.CANDIDATES: Annotated[list[Candidate], Meta(max_length=MAX_LIST)],
    Kind.OUTCOME: Literal["accept", "reject", "give_up"],
    Kind.SILENCE: Literal["reject", "accept", "unknown"],
    Kind.COUNT: Annotated[int, Meta(ge=0, le=2**31 - 1)],
    Kind.FROM_ONE: Annotated[int, Meta(ge=1, le=2**31 - 1)],
    Kind.MILLISECONDS: Annotated[float, Meta(ge=0, le=1e12)],
    # `times.read_time` checks it, since it needs the study's zone.
    Kind.TIME: Annotated[str | float, Meta(examples=["2026-03-01T09:30:00Z", 1772357400])],
    Kind.SLOTS: dict[str, Any],
    # `check` looks at each answer, to name the item at fault.
    Kind.ANSWERS: Annotated[dict[str, Any], Meta(max_length=MAX_ANSWERS)],
    Kind.OBJECT: dict[str, Any],
}
_MEANINGS = {
    "interaction": "One text, and what the parser and the participant made of it.",
    "feedback": "An interaction's outcome or speed rating, sent apart from it.",
    "rating": "A participant's answer to “on average, was it fast enough?”.",
    "answers": "A participant's answers to one questionnaire.",
}


def _shape(event_type: str) -> type[msgspec.Struct]:
    """It checks an event of this type, writes it with `type` first, and documents it."""
    members: list[Any] = []
    for field in fields_of(event_type):
        member = (field.name, Annotated[_CHECKED_AS[field.kind], Meta(description=field.meaning)])
        members.append(member if event_type in field.required_in else (*member, msgspec.UNSET))
    about = {"__doc__": _MEANINGS[event_type]}
    return msgspec.defstruct(event_type.capitalize(), members, tag=event_type, kw_only=True, namespace=about)


SHAPES = {event_type: _shape(event_type) for event_type in EVENT_TYPES}
# The keys that each type of event may have.
KEYS = {event_type: frozenset(("type", *shape.__struct_fields__)) for event_type, shape in SHAPES.items()}


# The participant in our own snippets. Their events are stored, so that a new study can be tried, but never count.
TRIAL_PARTICIPANT = "firststrike-trial"
# An interaction, for the Connect page and the API's documentation.
EXAMPLE: dict[str, Any] = {
    "participant": TRIAL_PARTICIPANT,
    "text": "what do the specks look like",
    "candidates": [{"id": "describe-bits", "score": 0.91}, {"id": "describe-colour", "score": 0.44}],
    "accepted": "describe-bits",
    "latency_ms": 140,
    "speed_rating": 5,
}

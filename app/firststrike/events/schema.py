"""The three event types and their limits. Fields are stored in this order; metadata must stay last."""

from typing import Annotated, Any, Literal, Required

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

MAX_BODY_BYTES = 20 * 1024 * 1024
MAX_EVENTS_PER_REQUEST = 10_000
MAX_NAME = 200
MAX_TEXT = 20_000
MAX_LIST = 2_000
MAX_METADATA_BYTES = 16 * 1024
MAX_METADATA_DEPTH = 16

NAME_FIELDS = ("participant", "session", "condition", "situation", "negotiation", "parser_version")
OUTCOME_FIELDS = ("outcome", "accepted", "accepted_rank")

Name = Annotated[str, Field(max_length=MAX_NAME)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Span = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, lt=2**31)]
FromOne = Annotated[int, Field(ge=1, lt=2**31)]
Outcome = Literal["accept", "reject", "give_up"]
Time = Annotated[Any, Field(description="ISO 8601, or Unix seconds (milliseconds above 1e11).")]

_STRICT = ConfigDict(strict=True)


@with_config(_STRICT)
class Candidate(TypedDict, total=False):
    id: Required[Text]
    label: Text
    score: Annotated[float, Field(allow_inf_nan=False)]
    tree: Text


@with_config(_STRICT)
class Interaction(TypedDict, total=False):
    """One text, and what the parser and the participant made of it."""

    type: Literal["interaction"]
    id: Name
    time: Time
    participant: Name
    session: Name
    condition: Name
    situation: Name
    negotiation: Name
    parser_version: Name
    text: Required[Text]
    candidates: Annotated[list[Candidate], Field(max_length=MAX_LIST)]
    outcome: Outcome
    accepted: Text
    accepted_rank: FromOne
    latency_ms: Span
    parse_ms: Span
    speed_rating: FromOne
    oracle: Annotated[list[Text], Field(max_length=MAX_LIST)]
    oracle_tree: Text
    repertoire_size: Count
    metadata: dict[str, Any]


@with_config(_STRICT)
class Feedback(TypedDict, total=False):
    """An interaction's outcome or speed rating, sent apart from it."""

    type: Required[Literal["feedback"]]
    id: Name
    time: Time
    interaction: Required[Name]
    outcome: Outcome
    accepted: Text
    accepted_rank: FromOne
    speed_rating: FromOne
    metadata: dict[str, Any]


@with_config(_STRICT)
class Rating(TypedDict, total=False):
    """A participant's answer to "on average, was it fast enough?"."""

    type: Required[Literal["rating"]]
    id: Name
    time: Time
    participant: Required[Name]
    session: Name
    condition: Name
    speed_rating: Required[FromOne]
    metadata: dict[str, Any]


EVENT_TYPES: dict[str, type] = {"interaction": Interaction, "feedback": Feedback, "rating": Rating}

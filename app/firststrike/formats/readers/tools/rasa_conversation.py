"""Finds the attempts in one Rasa conversation, and what its fallbacks say of them."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from firststrike.formats.readers.reader import Sent
from firststrike.formats.readers.tools.documents import Foreign, parsed_as
from firststrike.formats.readers.tools.rasa_parse import Parse

# Rasa gives these straight to the dialogue, without asking the classifier.
_BYPASSES = ("/", "EXTERNAL: ")
STRAY_BUTTONS, _GAP = "buttons without their question", "damaged message"
_FALLS_BACK, _ASKS_FIRST = "action_default_fallback", "action_two_stage_fallback"


class RasaEvent(Foreign):
    """One step of a conversation. `name` is an action's, and the fields after it are a person's message's."""

    event: str
    sender_id: str = ""
    timestamp: float = Field(allow_inf_nan=False)
    name: str = ""
    text: str | None = None
    message_id: str = ""
    parse_data: Parse | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)

    @property
    def matters(self) -> bool:
        """Whether `attempts_in` has any use for it."""
        is_a_fallback = self.event == "action" and self.name in (_FALLS_BACK, _ASKS_FIRST)
        return is_a_fallback or self.event in ("user", "session_started", "rewind")


def gap_left_by(damaged: Any) -> RasaEvent | None:
    """Stands where a damaged message stood, so that what followed it is not laid on the message before."""
    if not isinstance(damaged, dict) or damaged.get("event") not in ("user", None):
        return None
    kept = {name: damaged.get(name) for name in ("sender_id", "timestamp")}
    gap = parsed_as(RasaEvent, kept | {"event": _GAP}, what="It")
    return gap if isinstance(gap, RasaEvent) else None


@dataclass
class _Turn:
    """A person's message, and the kinds and names of the events that followed it."""

    place: str
    message: RasaEvent
    session: int
    followed_by: set[str] = field(default_factory=set)


def attempts_in(events: Iterable[tuple[str, RasaEvent]], passed_over: Counter[str]) -> Iterator[Sent]:
    """From one sender's events, in order and each with its place."""
    unsure: dict[str, Any] | None = None
    session = 0
    for number, turn in enumerate(_turns(events, passed_over)):
        message = turn.message
        if turn.session != session or message.event == _GAP:
            session, unsure = turn.session, None
        if message.event == _GAP:
            continue
        if message.text is not None and not message.text.lstrip().startswith(_BYPASSES):
            attempt = _attempt(turn)
            unsure = attempt if message.parse_data and message.parse_data.is_a_fallback else None
            yield Sent(turn.place, attempt)
            continue
        chosen = (message.text or "").strip().removeprefix("/").partition("{")[0].partition("@")[0].strip()
        if unsure and chosen != "out_of_scope" and any(own["id"] == chosen for own in unsure["candidates"]):
            # As feedback, so that a dump from before the answer and one from after it agree on the attempt.
            answer = {"type": "feedback", "id": _id_of(message), "time": message.timestamp}
            yield Sent(turn.place, answer | {"interaction": unsure["id"], "accepted": chosen})
        else:
            passed_over["from buttons" if number or turn.session else STRAY_BUTTONS] += 1
        unsure = None


def _turns(events: Iterable[tuple[str, RasaEvent]], passed_over: Counter[str]) -> Iterator[_Turn]:
    turn: _Turn | None = None
    seen: set[str] = set()
    sessions: set[float] = set()
    for place, event in events:
        if event.event not in ("user", _GAP):
            passed_over["of other kinds"] += 1
            if event.event == "session_started":
                sessions.add(event.timestamp)
            elif turn:
                turn.followed_by.add(event.name or event.event)
        elif event.event == "user" and (_id_of(event) in seen or (turn and _is_replayed(event, after=turn))):
            passed_over["repeated by Rasa"] += 1
        else:
            if turn:
                yield turn
            turn = _Turn(place, event, session=len(sessions))
            seen.add(_id_of(event))
    if turn:
        yield turn


def _is_replayed(message: RasaEvent, *, after: _Turn) -> bool:
    """A two-stage fallback that ends well rewinds, and logs the last message again. Not every channel gives ids."""
    was_sure = not (after.message.parse_data and after.message.parse_data.is_a_fallback)
    was_rewound = {_ASKS_FIRST, "rewind"} <= after.followed_by
    if message.message_id or message.text != after.message.text or not (was_sure and was_rewound):
        return False
    after.followed_by.discard("rewind")
    return True


def _id_of(message: RasaEvent) -> str:
    content = repr((message.sender_id, message.timestamp, message.text)).encode()
    return message.message_id or hashlib.blake2b(content, digest_size=16).hexdigest()


def _attempt(turn: _Turn) -> dict[str, Any]:
    message, parse = turn.message, turn.message.parse_data
    fell_back = (parse and parse.is_a_fallback) or _FALLS_BACK in turn.followed_by
    return {
        "id": _id_of(message),
        "time": message.timestamp,
        "participant": message.sender_id or None,
        "session": str(turn.session) if turn.session else None,
        "parser_version": message.metadata.get("model_id"),
        "text": message.text,
        "candidates": parse.candidates() if parse else None,
        "outcome": "reject" if fell_back else None,
    }

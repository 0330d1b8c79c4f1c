"""Reads Rasa's logs: conversations, as trackers, a broker's messages or SQL rows, and the results of `rasa test nlu`."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any, NamedTuple, Self

from pydantic import Field, SkipValidation, model_validator

from firststrike.errors import BadInput
from firststrike.importing.reader import Sent
from firststrike.importing.sources.grid import HeaderFinder
from firststrike.importing.sources.json_stream import parse_value
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_sheet
from firststrike.importing.tables.headings import Vocabulary
from firststrike.importing.tools.documents import Foreign, ToolLog, documents, grouped, parsed_as, tool_reader
from firststrike.importing.tools.rasa_parse import Intent, Parse
from firststrike.model.events.problems import Rejected

_RASAS_WORDS = re.compile(r'"(parse_data|action_listen|action_session_start|latest_action_name)\\?"')
_SQL_COLUMNS = Vocabulary(sender_id="senderid", data="data")
# Rasa gives these straight to the dialogue, without asking the classifier.
_BYPASSES = ("/", "EXTERNAL: ")
_FALLS_BACK, _ASKS_FIRST = "action_default_fallback", "action_two_stage_fallback"
_STRAY_BUTTONS = "buttons without their question"
# Stands where a damaged message stood, so that what followed it is not laid on the message before.
_GAP = "damaged message"
_RESULT_FILES = ("intent_errors.json", "intent_successes.json")
_NO_FALLBACK = (
    "It has no fallback, so every message counts as understood. Export trackers with include_events=ALL, since "
    "APPLIED hides fallbacks."
)
_NO_SENDER = (
    "Some events have no sender_id, so they have no participant, and are read as one conversation. Export the "
    "table's sender_id column beside its data."
)


class _RasaEvent(Foreign):
    """One step of a conversation. `name` is an action's, and the fields after it are a person's message's."""

    place: SkipValidation[str] = ""
    event: str
    sender_id: str = ""
    timestamp: float = Field(allow_inf_nan=False)
    name: str = ""
    text: str | None = None
    message_id: str = ""
    parse_data: Parse | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _a_message_has_text(self) -> Self:
        if self.event == "user" and self.text is None:
            raise Rejected("missing_field", None, "The event is damaged: it has no text.")
        return self

    @property
    def id(self) -> str:
        content = repr((self.sender_id, self.timestamp, self.text)).encode()
        return self.message_id or hashlib.blake2b(content, digest_size=16).hexdigest()

    @property
    def is_unsure(self) -> bool:
        return self.parse_data is not None and self.parse_data.is_a_fallback


class _Turn(NamedTuple):
    """A person's message, and the kinds and names of the events that followed it."""

    message: _RasaEvent
    session: int
    followed_by: set[str]


def _is_a_table(source: Source) -> bool:
    headings = set(re.findall(r"\w+", source.start[:2000].lower().partition("{")[0]))
    return not source.keys and {"sender_id", "data"} <= headings


def _recognizes(source: Source) -> bool:
    if not _RASAS_WORDS.search(source.start):
        return False
    is_a_row = {"sender_id", "data"} <= source.keys
    return bool(source.keys & {"event", "events", "latest_message"}) or is_a_row or _is_a_table(source)


def _records(source: Source) -> Iterator[tuple[str, Any]]:
    if not _is_a_table(source):
        yield from documents(source)
        return
    for row in open_sheet(source, HeaderFinder(_SQL_COLUMNS.field_of, essential="data")).records():
        if row.kind == "data":
            headings = map(str.lower, row.headings)
            yield f"{source.name}, {row.place}", row.fault or dict(zip(headings, row.cells, strict=False))


def _unpacked(source: Source) -> Iterator[tuple[str, Any]]:
    """The events of each tracker or row, with their sender, as a broker would send them."""
    for place, record in _records(source):
        if not isinstance(record, dict) or "event" in record:
            yield place, record
        elif isinstance(record.get("events"), list):
            for number, event in enumerate(record["events"], 1):
                yield f"{place}, event {number}", _with_sender(event, record)
        else:
            data = record.get("data", record)
            yield place, _with_sender(parse_value(data) if isinstance(data, str) else data, record)


def _with_sender(event: Any, record: dict[str, Any]) -> Any:
    return {"sender_id": record.get("sender_id")} | event if isinstance(event, dict) else event


def _steps(log: ToolLog) -> Iterator[_RasaEvent]:
    """The events that say something of a message."""
    for place, given in (event for source in log.sources for event in _unpacked(source)):
        if step := log.parsed(_RasaEvent, given, place, what="The event"):
            step.place = place
            is_a_fallback = step.event == "action" and step.name in (_FALLS_BACK, _ASKS_FIRST)
            if is_a_fallback or step.event in ("user", "session_started", "rewind"):
                yield step
            else:
                log.passed_over["of other kinds"] += 1
        elif isinstance(given, dict) and given.get("event") in ("user", None):
            kept = {"event": _GAP, "sender_id": given.get("sender_id"), "timestamp": given.get("timestamp")}
            if isinstance(gap := parsed_as(_RasaEvent, kept, what="It"), _RasaEvent):
                yield gap


def _events(log: ToolLog) -> Iterator[Sent]:
    outcomes = set()
    for sender, steps in grouped(_steps(log), lambda step: step.sender_id, lambda step: step.timestamp):
        if not sender:
            log.warn(_NO_SENDER)
        for sent in _attempts(_turns(steps, log.passed_over), log.passed_over):
            outcomes.add(sent.event.get("outcome"))
            yield sent
    if strays := log.passed_over[_STRAY_BUTTONS]:
        text = f"{strays:,} of the conversations begin with a button, which may answer a question in an earlier dump."
        log.warn(f"{text} If so, import the dumps together.")
    if outcomes == {None}:
        log.warn(_NO_FALLBACK)


def _turns(steps: Iterable[_RasaEvent], passed_over: Counter[str]) -> Iterator[_Turn]:
    """From one sender's events, in order."""
    turn: _Turn | None = None
    seen: set[str] = set()
    sessions: set[float] = set()
    for step in steps:
        if step.event not in ("user", _GAP):
            passed_over["of other kinds"] += 1
            if step.event == "session_started":
                sessions.add(step.timestamp)
            elif turn:
                turn.followed_by.add(step.name or step.event)
        elif step.event == "user" and (step.id in seen or (turn and _is_replayed(step, after=turn))):
            passed_over["repeated by Rasa"] += 1
        else:
            if turn:
                yield turn
            turn = _Turn(step, session=len(sessions), followed_by=set())
            seen.add(step.id)
    if turn:
        yield turn


def _is_replayed(message: _RasaEvent, *, after: _Turn) -> bool:
    """A two-stage fallback that ends well rewinds, and logs the last message again. Not every channel gives ids."""
    was_rewound = {_ASKS_FIRST, "rewind"} <= after.followed_by
    if message.message_id or message.text != after.message.text or after.message.is_unsure or not was_rewound:
        return False
    after.followed_by.discard("rewind")
    return True


def _attempts(turns: Iterable[_Turn], passed_over: Counter[str]) -> Iterator[Sent]:
    """An interaction for each typed message, and feedback for each button that settles an unsure one."""
    unsure: dict[str, Any] | None = None
    session = 0
    for number, turn in enumerate(turns):
        message = turn.message
        # Only the very next turn of a session can settle it.
        asked = unsure if turn.session == session else None
        session, unsure = turn.session, None
        if message.text is None:  # A gap.
            continue
        chosen = message.text.strip().removeprefix("/").partition("{")[0].partition("@")[0].strip()
        if not message.text.lstrip().startswith(_BYPASSES):
            attempt = _attempt(turn)
            unsure = attempt if message.is_unsure else None
            yield Sent(message.place, attempt)
        elif (
            asked
            and chosen != "out_of_scope"
            and any(intent["id"] == chosen for intent in asked["candidates"])
        ):
            # As feedback, so that a dump from before the answer and one from after it agree on the attempt.
            answer = {"type": "feedback", "id": message.id, "time": message.timestamp}
            yield Sent(message.place, answer | {"interaction": asked["id"], "accepted": chosen})
        else:
            passed_over["from buttons" if number or session else _STRAY_BUTTONS] += 1


def _attempt(turn: _Turn) -> dict[str, Any]:
    message = turn.message
    return {
        "id": message.id,
        "time": message.timestamp,
        "participant": message.sender_id or None,
        "session": str(turn.session) if turn.session else None,
        "parser_version": message.metadata.get("model_id"),
        "text": message.text,
        "candidates": message.parse_data.candidates() if message.parse_data else None,
        "outcome": "reject" if message.is_unsure or _FALLS_BACK in turn.followed_by else None,
    }


CONVERSATIONS = tool_reader(
    _events,
    recognizes=_recognizes,
    description="Rasa conversations",
    unit="event",
    limits="Rasa logs a miss only when it falls back, so a message that it misread with confidence counts as accepted. "
    "First strike and recall therefore flatter the bot. To see by how much, label the inputs and read task success. "
    "It logs no waits, so there is no wall time.",
    no_outcome="accept",
    from_context=["session"],
)


class _TestResult(Foreign):
    text: str
    intent: str
    intent_prediction: Intent


def _is_of_a_test(source: Source) -> bool:
    # The folder's other files are known too, so that it can be given as results/*.json.
    has_totals = source.name.endswith("_report.json") and '"f1-score"' in source.start
    is_another_part = has_totals or source.keys & {"predicted_entities", "intent_response_key_prediction"}
    return bool(is_another_part or _with_results(source))


def _with_results(source: Source) -> list[Source]:
    """The file itself, or those in the folder."""
    if source.path.is_dir():
        names = (name for name in _RESULT_FILES if (source.path / name).exists())
        return [
            replace(source, path=source.path / name, name=str(PurePath(source.name, name))) for name in names
        ]
    has_results = "intent_prediction" in source.keys and re.search(
        r'"intent_prediction"\s*:\s*\{', source.start
    )
    return [source] if has_results or PurePath(source.name).name in _RESULT_FILES else []


def _results(log: ToolLog) -> Iterator[Sent]:
    if not any(map(_with_results, log.sources)):
        message = f"{log.sources[0].name} has no intents of single texts. Import {' and '.join(_RESULT_FILES)} instead."
        raise BadInput("no_events", message)
    verdicts = set()
    for source in log.sources:
        if not (files := _with_results(source)):
            log.say(f"{source.name} has no intents of single texts, so it is left out.")
        for place, given in documents(*files):
            if result := log.parsed(_TestResult, given, place, what="The result"):
                verdicts.add(result.intent == result.intent_prediction.name)
                candidates = Parse(intent=result.intent_prediction).candidates()
                yield Sent(place, {"text": result.text, "candidates": candidates, "oracle": [result.intent]})
    if verdicts == {True}:
        log.warn("It holds only successes, so accuracy is 100% unless you import intent_errors.json too.")
    elif verdicts == {False}:
        text = "It holds only errors, so accuracy is 0% unless you import the successes too."
        log.warn(f"{text} Run rasa test nlu with --successes, which writes intent_successes.json.")


TESTS = tool_reader(
    _results,
    recognizes=_is_of_a_test,
    description="results of rasa test nlu",
    unit="result",
    limits="Test results have only the first intent, so recall is the same at every n. Nobody took part, so there is "
    "no first strike or wall time. To compare runs, give each a condition of its own.",
    no_outcome="reject",
)

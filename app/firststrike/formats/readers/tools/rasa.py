"""Reads Rasa's conversations: trackers, an event broker's messages, or rows of its SQL table."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from firststrike.events.problems import Unreadable
from firststrike.formats.readers import table_file
from firststrike.formats.readers.advice import Remark, warning
from firststrike.formats.readers.disk_sort import sorted_on_disk
from firststrike.formats.readers.json_stream import parse_value
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.reader import Head, Reader, Reading, Sent, head_of
from firststrike.formats.readers.sources import Source
from firststrike.formats.readers.tools.documents import damaged, documents, parsed_as, read_together
from firststrike.formats.readers.tools.rasa_conversation import (
    STRAY_BUTTONS,
    RasaEvent,
    attempts_in,
    gap_left_by,
)

_RASAS_WORDS = re.compile(r'"(parse_data|action_listen|action_session_start|latest_action_name)\\?"')
_LIMITS = Remark(
    "Rasa logs a miss only when it falls back, so a message that it misread with confidence counts as accepted. "
    "First strike and recall therefore flatter the bot. To see by how much, label the inputs and read task success. "
    "It logs no waits, so there is no wall time."
)
_NO_FALLBACK = warning(
    "It has no fallback, so every message counts as understood. Export trackers with include_events=ALL, since "
    "APPLIED hides fallbacks."
)
_NO_SENDER = warning(
    "Some events have no sender_id, so they have no participant, and are read as one conversation. Export the "
    "table's sender_id column beside its data."
)


def _is_a_table(head: Head) -> bool:
    headings = set(re.findall(r"\w+", head.start[:2000].lower().partition("{")[0]))
    return bool(_RASAS_WORDS.search(head.start)) and not head.keys and {"sender_id", "data"} <= headings


def _recognizes(head: Head) -> bool:
    if not _RASAS_WORDS.search(head.start):
        return False
    is_a_row = {"sender_id", "data"} <= head.keys
    return bool(head.keys & {"event", "events", "latest_message"}) or is_a_row or _is_a_table(head)


def _records(source: Source) -> Iterator[tuple[str, Any]]:
    if not _is_a_table(head_of(source)):
        yield from documents(source)
        return
    for row in table_file.open_table(
        source, Options(mapping={"data": "text", "sender_id": "participant"})
    ).records():
        if row.kind == "data":
            headings = (heading.strip().lower() for heading in row.headings)
            yield f"{source.name}, {row.place}", row.fault or dict(zip(headings, row.cells, strict=False))


def _unpacked(place: str, record: Any) -> Iterator[tuple[str, Any]]:
    """The events of a tracker or a row, each with its sender, as a broker would send them."""
    if not isinstance(record, dict) or "event" in record:
        yield place, record
        return

    def with_sender(event: Any) -> Any:
        return {"sender_id": record.get("sender_id")} | event if isinstance(event, dict) else event

    if isinstance(record.get("events"), list):
        yield from (
            (f"{place}, event {n}", with_sender(event)) for n, event in enumerate(record["events"], 1)
        )
    else:
        data = record.get("data", record)
        yield place, with_sender(parse_value(data) if isinstance(data, str) else data)


def _steps(
    sources: Sequence[Source], reading: Reading, faults: list[Sent]
) -> Iterator[tuple[str, RasaEvent]]:
    for source in sources:
        for place, given in (found for record in _records(source) for found in _unpacked(*record)):
            event = parsed_as(RasaEvent, given, what="The event")
            if not isinstance(event, Unreadable) and event.event == "user" and event.text is None:
                event = damaged(given, "The event is damaged: it has no text.", code="missing_field")
            if isinstance(event, Unreadable):
                faults.append(Sent(place, event))
                if gap := gap_left_by(given):
                    yield place, gap
            elif event.matters:
                yield place, event
            else:
                reading.passed_over["of other kinds"] += 1


def _events(sources: Sequence[Source], reading: Reading) -> Iterator[Sent]:
    reading.say(_LIMITS)
    faults: list[Sent] = []
    outcomes = set()
    steps = _steps(sources, reading, faults)
    with sorted_on_disk(steps, key=lambda step: (step[1].sender_id, step[1].timestamp)) as in_order:
        for sender, conversation in groupby(in_order, lambda step: step[1].sender_id):
            if not sender:
                reading.say(_NO_SENDER)
            for sent in attempts_in(conversation, reading.passed_over):
                outcomes.add(sent.event.get("outcome"))
                yield sent
    yield from faults
    if strays := reading.passed_over[STRAY_BUTTONS]:
        text = f"{strays:,} of the conversations begin with a button, which may answer a question in an earlier dump."
        reading.say(warning(f"{text} If so, import the dumps together."))
    if outcomes == {None}:
        reading.say(_NO_FALLBACK)


def _read(source: Source, alike: Sequence[Source], _: Options) -> Reading | None:
    return read_together(
        source,
        alike,
        events=_events,
        description="Rasa conversations",
        unit="event",
        no_outcome="accept",
        from_context=["session"],
    )


READER = Reader(name="rasa", recognizes=_recognizes, read=_read)

"""Checks a batch of events, stores it, and says what became of each."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from firststrike.errors import quoted
from firststrike.events.check import Event, check_event, same_content
from firststrike.events.problems import Problem, Rejected, Unreadable
from firststrike.events.tidy import storable
from firststrike.events.times import now
from firststrike.settings import Settings
from firststrike.store import erasure, event_log, problems, studies
from firststrike.store.database import Connection, Database
from firststrike.store.erasure import Mention
from firststrike.store.problems import MAX_PAYLOAD_KEPT, Case, Kind
from firststrike.store.studies import Study

_ERASED = Problem(
    "erased", "participant", "This participant was erased from the study, so their events are refused."
)


@dataclass
class Batch:
    """Events that passed validation, and the problems found, each by its index in what was sent."""

    sent: Sequence[Any]
    events: dict[int, Event] = field(default_factory=dict)
    warnings: dict[int, list[Problem]] = field(default_factory=dict)
    rejected: dict[int, Problem] = field(default_factory=dict)


@dataclass
class Receipt:
    stored: list[int] = field(default_factory=list)
    duplicates: list[int] = field(default_factory=list)
    rejected: dict[int, Problem] = field(default_factory=dict)


def check_batch(sent: Sequence[Any], settings: Settings) -> Batch:
    batch, arrival = Batch(sent), now()
    for index, item in enumerate(sent):
        try:
            batch.events[index], warnings = check_event(item, settings, arrival)
        except Rejected as rejection:
            batch.rejected[index] = rejection.problem
            continue
        if warnings:
            batch.warnings[index] = warnings
    return batch


def sort_out(batch: Batch, known: dict[str, Event]) -> Receipt:
    """Which events are new, repeated or in conflict. The new ones are added to `known`."""
    receipt = Receipt(rejected=dict(batch.rejected))
    for index, event in batch.events.items():
        first = known.get(event.id)
        if first is None:
            known[event.id] = event
            receipt.stored.append(index)
        elif same_content(first, event):
            receipt.duplicates.append(index)
        else:
            message = (
                f"The id {quoted(event.id)} already names an event with other content, which stays. "
                "To correct an outcome, send feedback."
            )
            receipt.rejected[index] = Problem("id_conflict", "id", message)
    return receipt


class Outdated(Exception):
    """The study's key or settings are no longer those under which the batches were let in."""


def store_batches(
    database: Database, study: Study, batches: Sequence[Batch], *, if_unchanged: bool = False
) -> list[Receipt]:
    """Stores the batches in one transaction, and returns once it is on disk."""
    with database.write() as connection:
        locked, arrival = studies.lock(connection, study), now()
        if if_unchanged and (locked.ingest_key, locked.settings) != (study.ingest_key, study.settings):
            raise Outdated
        if locked.erasures:
            _refuse_the_erased(connection, locked, batches)
        known = event_log.find(connection, locked, {e.id for batch in batches for e in batch.events.values()})
        receipts = [sort_out(batch, known) for batch in batches]
        pairs = list(zip(batches, receipts, strict=True))
        new = [batch.events[index] for batch, receipt in pairs for index in receipt.stored]
        event_log.append(connection, locked, new, arrival)
        _record_problems(connection, locked, pairs, arrival)
    return receipts


def _refuse_the_erased(connection: Connection, locked: Study, batches: Sequence[Batch]) -> None:
    """Moves their events to the rejected, under a code for which no payload is kept."""
    named: list[tuple[Batch, int, set[Mention]]] = []
    for batch in batches:
        named += [(batch, index, erasure.mentions(as_sent(batch.sent[index]))) for index in batch.rejected]
        for index, event in batch.events.items():
            links: list[tuple[Any, Any]] = [
                ("participant", event.participant),
                ("event", event.id),
                ("event", event.interaction),
            ]
            named.append((batch, index, {link for link in links if link[1] is not None}))
    dead = erasure.erased(connection, locked, (mention for _, _, own in named for mention in own))
    # An interaction of theirs that we see only now must keep its feedback out too.
    late: set[Mention] = {
        ("event", b.events[index].id) for b, index, own in named if own & dead and index in b.events
    }
    late -= {("event", name) for name in event_log.find(connection, locked, [name for _, name in late])}
    erasure.bury(connection, locked, late)
    dead |= late
    for batch, index, own in named:
        if own & dead:
            batch.events.pop(index, None)
            batch.rejected[index] = _ERASED


def _record_problems(
    connection: Connection, locked: Study, pairs: list[tuple[Batch, Receipt]], arrival: str
) -> None:
    counts: Counter[tuple[Kind, str]] = Counter()
    rejections: list[tuple[Problem, Any]] = []
    # A misspelt field warns on every event; one example a batch is enough.
    warnings: dict[tuple[str, str | None], Case] = {}
    for batch, receipt in pairs:
        if receipt.duplicates:
            counts["duplicate", "duplicate"] += len(receipt.duplicates)
        for index, problem in sorted(receipt.rejected.items()):
            counts["rejected", problem.code] += 1
            rejections.append((problem, Unreadable("", problem) if problem is _ERASED else batch.sent[index]))
        for index in receipt.stored if batch.warnings else ():
            for problem in batch.warnings.get(index, ()):
                counts["warning", problem.code] += 1
                payload = batch.events[index].body[:MAX_PAYLOAD_KEPT]
                warnings[problem.code, problem.field] = Case("warning", arrival, *problem, payload)
    cases = [
        Case("rejected", arrival, *problem, as_sent(sent)[:MAX_PAYLOAD_KEPT])
        for problem, sent in rejections[-problems.CASES_KEPT :]
    ]
    problems.record(connection, locked, counts, [*cases, *warnings.values()])


def as_sent(sent: Any) -> str:
    """An event as one line of storable text."""
    if isinstance(sent, Unreadable):
        return storable(sent.source)
    try:
        return storable(json.dumps(sent, ensure_ascii=False))
    except (RecursionError, ValueError):
        return ""


def reply(batch: Batch, receipt: Receipt) -> dict[str, Any]:
    return {
        "stored": len(receipt.stored),
        "duplicates": len(receipt.duplicates),
        "ids": [
            None if index in receipt.rejected else batch.events[index].id for index in range(len(batch.sent))
        ],
        "warnings": [
            {"index": index, **problem._asdict()}
            for index, found in batch.warnings.items()
            if index not in receipt.rejected
            for problem in found
        ],
        "rejected": [
            {"index": index, **problem._asdict()} for index, problem in sorted(receipt.rejected.items())
        ],
    }

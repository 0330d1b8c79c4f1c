"""Stores checked batches of events, and records what went wrong with them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from pyroaring import BitMap

from firststrike.changes import mending
from firststrike.changes.late_spans import feedback_of
from firststrike.errors import Refusal
from firststrike.model.annotations import Case, CaseKind
from firststrike.model.calls.answers import without_prose
from firststrike.model.events.batch import Batch, Receipt, as_sent, sort_out
from firststrike.model.events.check import Event
from firststrike.model.events.problems import Problem
from firststrike.model.times import now
from firststrike.store import erasure
from firststrike.store.database import Connection, Database
from firststrike.store.erasure import Mention
from firststrike.store.rows import enrollments, event_log, imports, problems, studies
from firststrike.store.rows.problems import MAX_PAYLOAD_KEPT
from firststrike.store.rows.studies import StoredStudy

_EXAMPLES_KEPT = 25
_ERASED = Problem(
    "erased", "participant", "This participant was erased from the study, so their events are refused."
)


class Outdated(Exception):
    """The study's key or settings are no longer those under which the batches were let in."""


def store_batches(
    database: Database, study: StoredStudy, batches: Sequence[Batch], *, if_unchanged: bool = False
) -> list[Receipt]:
    """Stores the batches in one transaction, and returns once it is on disk.

    With `if_unchanged`, raises `Outdated` if the study's key or settings differ from those in `study`.
    """
    with database.write(adds_events=True) as connection:
        locked = studies.lock(connection, study)
        if if_unchanged and (locked.ingest_key, locked.settings) != (study.ingest_key, study.settings):
            raise Outdated
        arrival = now()
        late = [feedback_of(connection, locked, batch) for batch in batches if batch.late]
        receipts = append_batches(connection, locked, [*batches, *late], arrival)[: len(batches)]
        _remove_calls_of_the_erased(connection, locked, late)
        new, repeated = _new_and_repeated(batches, receipts)
        if locked.last_import and repeated:
            # An imported event that is posted too must outlast any undo.
            seqs = event_log.seqs_of(connection, locked, {event.id for event in repeated})
            imports.release(connection, locked, seqs.values())
        # Only here, since an import is no sign that anyone is at work.
        if locked.settings.design:
            people = {event.participant for event in new if event.participant}
            enrollments.note_events(connection, locked, people, arrival)
        return receipts


def _remove_calls_of_the_erased(connection: Connection, locked: StoredStudy, late: Sequence[Batch]) -> None:
    """A call is stored before its parent span says whose it is."""
    refused = (batch.sent[at] for batch in late for at, why in batch.rejected.items() if why is _ERASED)
    if seqs := event_log.seqs_of(connection, locked, {feedback["interaction"] for feedback in refused}):
        erasure.bury(connection, locked, [("event", name) for name in seqs])
        event_log.delete(connection, locked, BitMap(seqs.values()))


def _new_and_repeated(
    batches: Sequence[Batch], receipts: Sequence[Receipt]
) -> tuple[list[Event], list[Event]]:
    new, repeated = list[Event](), list[Event]()
    for batch, receipt in zip(batches, receipts, strict=True):
        new += (batch.events[index] for index in receipt.stored)
        repeated += (batch.events[index] for index in receipt.duplicates)
    return new, repeated


def append_batches(
    connection: Connection,
    locked: StoredStudy,
    batches: Sequence[Batch],
    arrival: str,
    *,
    are_new: bool = False,
) -> list[Receipt]:
    """`locked` must come from `studies.lock` in this transaction. `are_new` vouches that no id is stored."""
    if locked.erasures:
        _refuse_the_erased(connection, locked, batches)
    ids = (event.id for batch in batches for event in batch.events.values())
    known = {} if are_new else event_log.find(connection, locked, set(ids))
    receipts = [sort_out(batch, known) for batch in batches]
    new, repeated = _new_and_repeated(batches, receipts)
    event_log.append(connection, locked, new, arrival)
    mending.settle_rejected(connection, locked, new, repeated)
    _record_problems(connection, locked, zip(batches, receipts, strict=True), arrival)
    return receipts


def note_turned_away(database: Database, slug: str, refusal: Refusal) -> None:
    """Counts a post that was refused for its key, if there is such a study. Nothing that it sent is kept."""
    with database.write() as connection:
        if study := studies.find(connection, slug):
            case = Case("turned_away", now(), refusal.code, None, "", "")
            problems.record(
                connection, studies.lock(connection, study), Counter([(case.kind, case.code)]), [(case, None)]
            )


def erased_among(connection: Connection, study: StoredStudy, events: Sequence[Event]) -> set[str]:
    """The ids of those that would be refused, because their participant was erased."""
    if not study.erasures:
        return set()
    erased = erasure.erased(connection, study, (mention for event in events for mention in _mentions(event)))
    return {event.id for event in events if _mentions(event) & erased}


def _mentions(event: Event) -> set[Mention]:
    found: set[Mention] = {("event", event.id)}
    if event.participant is not None:
        found.add(("participant", event.participant))
        if event.type == "answers":
            found.add(("respondent", event.participant.casefold()))
    elif session := json.loads(event.body).get("session"):
        found.add(("session", session))
    if event.interaction is not None:
        found.add(("event", event.interaction))
    return found


def _refuse_the_erased(connection: Connection, locked: StoredStudy, batches: Sequence[Batch]) -> None:
    """Moves their events to the rejected, under a code for which no payload is kept."""
    named: list[tuple[Batch, int, set[Mention]]] = []
    for batch in batches:
        named += [(batch, index, erasure.mentions(as_sent(batch.sent[index]))) for index in batch.rejected]
        named += [(batch, index, _mentions(event)) for index, event in batch.events.items()]
    erased = erasure.erased(connection, locked, (mention for _, _, own in named for mention in own))

    # An interaction of theirs that we see only now must keep its feedback out too.
    theirs = {batch.events[index].id for batch, index, own in named if own & erased and index in batch.events}
    unseen = theirs - event_log.seqs_of(connection, locked, theirs).keys()
    late: set[Mention] = {("event", name) for name in unseen}
    erasure.bury(connection, locked, late)
    erased |= late

    for batch, index, own in named:
        if own & erased:
            batch.events.pop(index, None)
            batch.rejected[index] = _ERASED


def _record_problems(
    connection: Connection, locked: StoredStudy, pairs: Iterable[tuple[Batch, Receipt]], arrival: str
) -> None:
    counts: Counter[tuple[CaseKind, str]] = Counter()
    rejections: list[tuple[Problem, Any]] = []
    warnings: dict[tuple[str, str | None], list[tuple[Problem, Event]]] = defaultdict(list)
    for batch, receipt in pairs:
        for code, count in batch.dropped.items():
            counts["dropped", code] += count
        if receipt.duplicates:
            counts["duplicate", "duplicate"] += len(receipt.duplicates)
        for index, problem in sorted(receipt.rejected.items()):
            counts["rejected", problem.code] += 1
            rejections.append((problem, batch.sent[index]))
        for index in sorted(batch.warnings.keys() & receipt.stored):
            for problem in batch.warnings[index]:
                counts["warning", problem.code] += 1
                warnings[problem.code, problem.field].append((problem, batch.events[index]))
    cases = [_rejection(locked, *each, arrival) for each in rejections[-problems.CASES_KEPT :]]
    for (code, _), alike in warnings.items():
        # A misspelt field warns on every event, so one example a commit is enough.
        for problem, event in alike[-1 if code == "unknown_field" else -_EXAMPLES_KEPT :]:
            cases.append((Case("warning", arrival, *problem, event.body[:MAX_PAYLOAD_KEPT]), None))
    problems.record(connection, locked, counts, cases)


def _rejection(study: StoredStudy, problem: Problem, sent: Any, arrival: str) -> tuple[Case, str | None]:
    """With its sign. An erasure goes by the payload, so there is no sign without one."""
    payload = "" if problem is _ERASED else as_sent(without_prose(sent))[:MAX_PAYLOAD_KEPT]
    sign = mending.sign_of(sent, problem.field, study.settings.timezone) if payload else None
    return Case("rejected", arrival, *problem, payload), sign

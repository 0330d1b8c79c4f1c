"""Imports in two steps: every event is checked and set aside on disk, and only then stored."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from firststrike.events.check import Event
from firststrike.events.problems import Problem
from firststrike.ingest.batch import Batch, as_sent, check_batch, sort_out, store_batches
from firststrike.settings import Settings
from firststrike.store import event_log
from firststrike.store.database import Database
from firststrike.store.scratch import Scratch
from firststrike.store.studies import Study

EVENTS_PER_BATCH = 2_000
_EXAMPLES_KEPT = 20


class Sent(NamedTuple):
    """An event from a file, and where it stands there."""

    place: str
    event: Any


class Refused(NamedTuple):
    place: str
    problem: Problem
    source: str


@dataclass
class Tally:
    new: int = 0
    duplicates: int = 0
    refused: int = 0
    examples: list[Refused] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)


class Staging:
    """`study` is None while it doesn't exist yet."""

    def __init__(self, database: Database, study: Study | None, scratch: Scratch) -> None:
        self.database, self.study, self.scratch = database, study, scratch
        self.settings = study.settings if study else Settings()
        self.tally = Tally()

    def add_file(
        self, events: Iterable[Sent], on_refused: Callable[[Refused], None] = lambda _: None
    ) -> None:
        self.scratch.start_file()
        for chunk in _batched(events):
            self._name_the_nameless([sent.event for sent in chunk])
            batch = check_batch([sent.event for sent in chunk], self.settings)
            receipt = sort_out(batch, self._known({event.id for event in batch.events.values()}))
            self.scratch.stage([(batch.events[i], batch.warnings.get(i)) for i in receipt.stored])
            self.tally.new += len(receipt.stored)
            self.tally.duplicates += len(receipt.duplicates)
            self._count_warnings(w for index in receipt.stored for w in batch.warnings.get(index, ()))
            for index, problem in sorted(receipt.rejected.items()):
                refused = Refused(chunk[index].place, problem, as_sent(chunk[index].event))
                self.tally.refused += 1
                if len(self.tally.examples) < _EXAMPLES_KEPT:
                    self.tally.examples.append(refused)
                on_refused(refused)

    def _count_warnings(self, warnings: Iterable[Problem]) -> None:
        for warning in warnings:
            room = len(self.tally.warnings) < _EXAMPLES_KEPT or warning.message in self.tally.warnings
            self.tally.warnings[warning.message if room else f"Other warnings: {warning.code}."] += 1

    def _name_the_nameless(self, events: list[Any]) -> None:
        """An id from the content and how often it came before: a second import adds nothing, twins stay two."""
        nameless = [event for event in events if isinstance(event, dict) and event.get("id") in (None, "")]
        digests = [_digest(event) for event in nameless]
        for event, digest, before in zip(nameless, digests, self.scratch.occurrences(digests), strict=True):
            event["id"] = f"{digest}-{before + 1}"

    def _known(self, ids: set[str]) -> dict[str, Event]:
        known = self.scratch.find(ids)
        if self.study and self.study.revision:
            with self.database.read() as connection:
                known |= event_log.find(connection, self.study, ids)
        return known

    def store(self, study: Study, on_progress: Callable[[int], None] = lambda _: None) -> int:
        """Stores what was staged, in short transactions so that live ingest goes on. Returns how many."""
        stored = 0
        for staged in self.scratch.staged(EVENTS_PER_BATCH):
            batch = Batch(
                sent=[event.id for event, _ in staged],
                events={index: event for index, (event, _) in enumerate(staged)},
                warnings={index: warnings for index, (_, warnings) in enumerate(staged) if warnings},
            )
            stored += len(store_batches(self.database, study, [batch])[0].stored)
            on_progress(len(staged))
        return stored


def _batched(events: Iterable[Sent]) -> Iterator[list[Sent]]:
    remaining = iter(events)
    while chunk := list(islice(remaining, EVENTS_PER_BATCH)):
        yield chunk


def _digest(event: dict[str, Any]) -> str:
    # Stored ids depend on this recipe: changing it would double every file imported again.
    content = {name: value for name, value in event.items() if value is not None and name != "id"}
    try:
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
    except (RecursionError, ValueError):
        text = ""
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()

"""Imports in two steps: every event is checked and set aside on disk, and only then stored."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from firststrike.errors import BadInput, quoted
from firststrike.events.check import Event
from firststrike.events.problems import Problem
from firststrike.events.tidy import storable
from firststrike.formats.reading import Reading, Sent
from firststrike.formats.spreadsheet.grids import Row
from firststrike.ingest.batch import Batch, as_sent, check_batch, sort_out, store_batches
from firststrike.reports import loading
from firststrike.settings import Settings, check_slug
from firststrike.store import event_log, studies
from firststrike.store.database import Database
from firststrike.store.scratch import Scratch, open_scratch

EVENTS_PER_BATCH = 2_000
_EXAMPLES_KEPT, _FIRST_KEPT = 20, 8


class Refused(NamedTuple):
    place: str
    explanation: str
    source: str
    row: Row | None


@dataclass
class Tally:
    new: int = 0
    duplicates: int = 0
    refused: int = 0
    first: list[Event] = field(default_factory=list)
    examples: list[Refused] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)


@contextmanager
def open_staging(database: Database, slug: str, changes: Mapping[str, Any]) -> Iterator["Staging"]:
    with open_scratch() as scratch:
        yield Staging(database, check_slug(slug), changes, scratch)


class Staging:
    """A new study is created, with `changes` to the default settings, only when something is stored."""

    def __init__(self, database: Database, slug: str, changes: Mapping[str, Any], scratch: Scratch) -> None:
        self.database, self.slug, self.changes, self.scratch = database, slug, changes, scratch
        with database.read() as connection:
            self.study = studies.find(connection, slug)
        self.settings = (self.study.settings if self.study else Settings()).changed(changes)
        if self.study and self.settings != self.study.settings:
            raise BadInput(
                "study_exists", f"--set is for a new study, and {slug} has other settings. Change them there."
            )
        self.tally = Tally()

    def add_file(
        self,
        reading: Reading,
        on_refused: Callable[[Refused], None] = lambda _: None,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.scratch.start_file()
        timed: Counter[bool] = Counter()
        for chunk in _batched(reading.events()):
            sent = [item.event for item in chunk]
            named = self._name_the_nameless(sent)
            batch = check_batch(named, self.settings)
            receipt = sort_out(batch, self._known({event.id for event in batch.events.values()}))
            new = [batch.events[index] for index in receipt.stored]
            self.scratch.stage([(batch.events[index], batch.warnings.get(index)) for index in receipt.stored])
            self.tally.new += len(new)
            self.tally.duplicates += len(receipt.duplicates)
            self.tally.first += new[: _FIRST_KEPT - len(self.tally.first)]
            timed.update(event.sent_time is not None for event in new if event.type == "interaction")
            self._count_warnings(w for index in receipt.stored for w in batch.warnings.get(index, ()))
            for index, problem in sorted(receipt.rejected.items()):
                refused = Refused(
                    chunk[index].place, _explained(problem, reading), as_sent(sent[index]), chunk[index].row
                )
                self.tally.refused += 1
                if len(self.tally.examples) < _EXAMPLES_KEPT:
                    self.tally.examples.append(refused)
                on_refused(refused)
            on_progress(len(chunk))
        if timed[True] and timed[False]:
            self.tally.warnings["Unlike its neighbors this has no time, so it is dated now, after them."] += (
                timed[False]
            )

    def check_storable(self, skip_bad: bool) -> None:
        tally = self.tally
        if tally.refused and not (skip_bad and tally.new + tally.duplicates):
            first, way_out = tally.examples[0], " --skip-bad stores the rest." * (tally.new > 0)
            message = f"Nothing was stored: {tally.refused:,} refused, first {first.place}: {first.explanation}{way_out}"
            raise BadInput("bad_rows", message)
        if not tally.new + tally.duplicates:
            raise BadInput("no_events", "There are no events to store.")

    def _count_warnings(self, warnings: Iterable[Problem]) -> None:
        for warning in warnings:
            room = len(self.tally.warnings) < _EXAMPLES_KEPT or warning.message in self.tally.warnings
            self.tally.warnings[warning.message if room else f"Other warnings: {warning.code}."] += 1

    def _name_the_nameless(self, events: list[Any]) -> list[Any]:
        """An id from the content and how often it came before: a second import adds nothing, twins stay two."""
        nameless = [
            at for at, event in enumerate(events) if isinstance(event, dict) and event.get("id") in (None, "")
        ]
        digests, named = [_digest(events[at]) for at in nameless], list(events)
        for at, digest, before in zip(nameless, digests, self.scratch.occurrences(digests), strict=True):
            named[at] = events[at] | {"id": f"{digest}-{before + 1}"}
        return named

    def _known(self, ids: set[str]) -> dict[str, Event]:
        known = self.scratch.find(ids)
        if self.study and self.study.revision:
            with self.database.read() as connection:
                known |= event_log.find(connection, self.study, ids)
        return known

    def store(self, on_progress: Callable[[int], None] = lambda _: None) -> int:
        """Stores what was staged, in short transactions so that live ingest goes on. Returns how many."""
        with self.database.write() as connection:
            study = studies.find(connection, self.slug) or studies.create(connection, self.slug, self.changes)
        stored = 0
        for staged in self.scratch.staged(EVENTS_PER_BATCH):
            batch = Batch(
                sent=[event.id for event, _ in staged],
                events={index: event for index, (event, _) in enumerate(staged)},
                warnings={index: warnings for index, (_, warnings) in enumerate(staged) if warnings},
            )
            stored += len(store_batches(self.database, study, [batch])[0].stored)
            list(loading.prepare(self.database, self.slug))
            on_progress(len(staged))
        return stored


def _explained(problem: Problem, reading: Reading) -> str:
    heading = (
        problem.field and reading.records and (reading.records.heading_of(problem.field) or problem.field)
    )
    return storable(f"column {quoted(heading)}: {problem.message}" if heading else problem.message)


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

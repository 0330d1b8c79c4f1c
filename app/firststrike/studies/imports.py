"""Imports in two steps: every event is checked and set aside on disk, and only then stored."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from firststrike.errors import BadInput
from firststrike.events.batch import Batch, Staged, identity
from firststrike.events.check import Event
from firststrike.events.times import now
from firststrike.formats.readers.checking import CheckedFile, Checker, Past
from firststrike.settings import Settings, check_slug
from firststrike.store import enrollments, event_log, imports, loading, studies
from firststrike.store.database import Connection, Database
from firststrike.store.imports import ImportedFile
from firststrike.store.scratch import Scratch, open_scratch
from firststrike.store.studies import StoredStudy
from firststrike.studies import ingest
from firststrike.studies.recall import described

# A transaction rewrites most of the index of random ids, so it should be large. But live ingest waits for it.
_EVENTS_AT_ONCE, _CHARACTERS_AT_ONCE = 20_000, 16_000_000
_CHARACTERS_PREVIEWED = 64_000_000


@contextmanager
def open_staging(database: Database, slug: str, changes: Mapping[str, Any]) -> Iterator["Staging"]:
    """What was staged is discarded when the block ends."""
    with open_scratch() as scratch:
        yield Staging(database, check_slug(slug), changes, scratch)


@dataclass(kw_only=True)
class _StoredPast(Past):
    database: Database
    study: StoredStudy
    anonymous_rows: Sequence[tuple[str, int]]
    fingerprints: Collection[str]
    enrolled: Collection[str]

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        with self.database.read() as connection:
            return event_log.find(connection, self.study, ids)

    def unrecorded(self) -> Counter[int]:
        with self.database.read() as connection:
            return Counter(map(identity, imports.unrecorded(connection, self.study)))

    def erased_among(self, events: Sequence[Event]) -> set[str]:
        with self.database.read() as connection:
            return ingest.erased_among(connection, self.study, events)


class Staging:
    """A new study is created, with `changes` to the default settings, only when something is stored.

    Attributes:
        earlier: The files of the study's earlier imports.
        number: That of this import's record. There is none until something is stored.
    """

    def __init__(self, database: Database, slug: str, changes: Mapping[str, Any], scratch: Scratch) -> None:
        self.database, self.slug, self.changes, self._scratch = database, slug, changes, scratch
        with database.read() as connection:
            self.study = study = studies.find(connection, slug)
            self.earlier = imports.files(connection, study) if study else []
            enrolled = {own.participant for own in enrollments.every(connection, study)} if study else set()
        settings = (study.settings if study else Settings()).changed(changes)
        if study and study.events and settings != study.settings:
            message = f"--set is for a new or empty study, and {slug} has other settings. Change them there."
            raise BadInput("study_exists", message)
        past = None
        if study and (study.events + study.erasures or enrolled):
            past = _StoredPast(
                database=database,
                study=study,
                anonymous_rows=[(file.name, file.anonymous_rows) for file in self.earlier],
                fingerprints={file.fingerprint for file in self.earlier},
                enrolled=enrolled,
            )
        is_undecided = "no_outcome" not in changes and settings.no_outcome == Settings().no_outcome
        is_empty = not (study and study.events)
        self._settings = settings
        self.checker = Checker(settings, scratch, past, may_set_no_outcome=is_empty and is_undecided)
        self.tally = self.checker.tally
        self.number: int | None = None
        self.stored = 0

    @property
    def files(self) -> list[CheckedFile]:
        """Those that were checked to the end."""
        return self.checker.files

    def first_events(self, most: int) -> list[str]:
        """The JSON of the first that would be stored."""
        first = self._scratch.staged(most_events=most, most_characters=_CHARACTERS_PREVIEWED)
        return [event.body for event, _ in next(first, [])]

    def check_storable(self, *, skip_bad: bool) -> None:
        """Raises `BadInput` if there is nothing to store, or if there are bad rows that may not be skipped."""
        tally = self.tally
        good = tally.new + tally.duplicates + tally.erased
        if tally.refused and not (skip_bad and good):
            first = tally.examples[0]
            message = f"Nothing was stored: {tally.refused:,} refused, first {first.sent.place}: {first.explanation}"
            raise BadInput("bad_rows", message + " --skip-bad stores the rest." if tally.new else message)
        if not good:
            raise BadInput("no_events", "There are no events to store.")

    def store(self, on_progress: Callable[[int], None] = lambda _: None, *, finish: bool = True) -> int:
        """Stores what was staged, in short transactions so that live ingest goes on. Returns how many."""
        files = list(map(described, self.files))
        changes = dict(self.changes)
        if self.checker.settings != self._settings:
            changes["no_outcome"] = self.checker.settings.no_outcome
        with self.database.write() as connection:
            study = studies.find(connection, self.slug) or studies.create(connection, self.slug, changes)
            if changes:
                study = studies.change_settings(connection, study, changes)
            self.number = imports.unfinished(connection, study, files)
        parts = self._scratch.staged(most_events=_EVENTS_AT_ONCE, most_characters=_CHARACTERS_AT_ONCE)
        with loading.preparing(self.database, self.slug) as prepare:
            for staged in parts:
                with self.database.write(adds_events=True) as connection:
                    stored = self._append(connection, studies.lock(connection, study), staged, files)
                self.stored += stored
                prepare()
                on_progress(len(staged))
        if finish and self.number:
            with self.database.write() as connection:
                imports.finish(connection, study, self.number)
        return self.stored

    def _append(
        self, connection: Connection, locked: StoredStudy, staged: Sequence[Staged], files: list[ImportedFile]
    ) -> int:
        """The record is written with the events, so it is right however the import ends."""
        batch = Batch(
            sent=[event.id for event, _ in staged],
            events={index: event for index, (event, _) in enumerate(staged)},
            warnings={index: warnings for index, (_, warnings) in enumerate(staged) if warnings},
        )
        arrival = now()
        # The ids were looked up when they were checked, so only what came since could repeat one.
        is_as_checked = locked.revision == (self.study.revision if self.study else 0) + self.stored
        (receipt,) = ingest.append_batches(connection, locked, [batch], arrival, are_new=is_as_checked)
        if receipt.stored:
            self.number = self.number or imports.begin(connection, locked, files, expected=self.tally.new)
            with_warnings = batch.warnings.keys() & receipt.stored
            warned = Counter(problem.code for index in with_warnings for problem in batch.warnings[index])
            imports.add_events(
                connection, locked, self.number, len(receipt.stored), arrival=arrival, warned=warned
            )
        return len(receipt.stored)

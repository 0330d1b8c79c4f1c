"""Stores an import in the database, with the record by which it can be recognized and undone."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

from firststrike.changes import ingest
from firststrike.errors import BadInput, Conflict
from firststrike.importing.again import described
from firststrike.importing.destination import Destination
from firststrike.importing.preview import Preview
from firststrike.importing.study_files.bundle_file import Bundle
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.batch import Batch
from firststrike.model.events.check import Event
from firststrike.model.settings.study import check_slug
from firststrike.model.times import now
from firststrike.store import erasure, loading
from firststrike.store.database import Connection, Database
from firststrike.store.rows import (
    annotations,
    costs,
    enrollments,
    event_log,
    exclusions,
    imports,
    runs,
    studies,
)
from firststrike.store.rows.studies import StoredStudy

_RESULTS_AT_ONCE = 5000


class IntoStudy(Destination):
    """A study in the database. A new one is created only when something is stored."""

    def __init__(self, database: Database, slug: str, changes: Mapping[str, Any]) -> None:
        self._database, self._slug = database, check_slug(slug)
        with database.read() as connection:
            self._study = study = studies.find(connection, slug)
            if study:
                self.earlier = imports.files(connection, study)
                self.enrolled = {
                    enrollment.participant for enrollment in enrollments.every(connection, study)
                }
        super().__init__(changes, study.settings if study else None)
        self.is_empty = not (study and study.events)
        if study and study.events and self.settings != study.settings:
            message = f"--set is for a new or empty study, and {slug} has other settings. Change them there."
            raise BadInput("study_exists", message)

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        """See `Destination`."""
        with self._database.read() as connection:
            return event_log.find(connection, self._study, ids) if self._study and self._study.events else {}

    def unrecorded(self) -> Iterable[Event]:
        """See `Destination`."""
        with self._database.read() as connection:
            yield from imports.unrecorded(connection, self._study) if self._study else ()

    def erased_among(self, events: Sequence[Event]) -> set[str]:
        """See `Destination`."""
        with self._database.read() as connection:
            return ingest.erased_among(connection, self._study, events) if self._study else set()

    def check_room_for_a_bundle(self, preview: Preview) -> None:
        """There is room in a new or empty study, and in one that holds this same bundle or part of it."""
        has_other_events = self._study and self._study.events > preview.duplicates
        if has_other_events or (self._is_annotated() and preview.new + preview.erased):
            raise Conflict(
                "study_exists", f"The study {self._slug} holds other data. Import a bundle into a new study."
            )

    def _is_annotated(self) -> bool:
        with self._database.read() as connection:
            return bool(self._study and annotations.has_any(connection, self._study, imports.ANNOTATIONS))

    def store(self, preview: Preview, batches: Iterable[Batch], advance: Callable[[int], None]) -> None:
        """In short transactions, so that live ingest goes on."""
        files, changes = list(map(described, preview.files)), dict(self.changes)
        if preview.settings != self.settings and not preview.bundle:
            changes["no_outcome"] = preview.settings.no_outcome
        with self._database.write() as connection:
            study = studies.find(connection, self._slug) or studies.create(connection, self._slug, changes)
            if changes:
                study = studies.change_settings(connection, study, changes)
            preview.stored, preview.number = 0, imports.unfinished(connection, study, files)
        # A bundle that is all there has had its turn: what the owner has changed since stays.
        is_all_there = (
            preview.duplicates and not (preview.new + preview.erased or preview.number) and study.annotations
        )
        with loading.preparing(self._database, self._slug) as prepare:
            for batch in batches:
                with self._database.write(adds_events=True) as connection:
                    stored = self._append(connection, studies.lock(connection, study), batch, preview, files)
                preview.stored += stored
                prepare()
                advance(len(batch.events))
        bundle = None if is_all_there or self._is_annotated() else preview.bundle
        with self._database.write() as connection:
            if bundle:
                locked = studies.lock(connection, study)
                preview.number = preview.number or imports.begin(connection, locked, files, expected=0)
                with imports.adding_annotations(connection, locked, preview.number):
                    studies.replace_settings(connection, locked, preview.settings)
                    _annotate(connection, locked, bundle)
            if preview.number:
                imports.finish(connection, study, preview.number)

    def _append(
        self,
        connection: Connection,
        locked: StoredStudy,
        batch: Batch,
        preview: Preview,
        files: list[ImportedFile],
    ) -> int:
        """The record is written with the events, so it is right however the import ends."""
        arrival = now()
        # The ids were looked up when they were checked, so only what came since could repeat one.
        is_as_checked = locked.revision == (self._study.revision if self._study else 0) + (
            preview.stored or 0
        )
        batch.sent = [event.id for event in batch.events.values()]
        (receipt,) = ingest.append_batches(connection, locked, [batch], arrival, are_new=is_as_checked)
        if receipt.stored:
            preview.number = preview.number or imports.begin(connection, locked, files, expected=preview.new)
            with_warnings = batch.warnings.keys() & receipt.stored
            warned = Counter(problem.code for index in with_warnings for problem in batch.warnings[index])
            imports.add_events(
                connection, locked, preview.number, len(receipt.stored), arrival=arrival, warned=warned
            )
        return len(receipt.stored)


def _annotate(connection: Connection, study: StoredStudy, bundle: Bundle) -> None:
    studies.update(connection, study, origin="simulated" if bundle.simulated else None)
    annotations.touch(connection, study)
    annotations.add_labels(connection, study, bundle.labels)
    annotations.add_tags(connection, study, bundle.tags)
    annotations.describe(connection, study, bundle.descriptions)
    for created, exclusion in bundle.exclusions:
        exclusions.add(connection, study, exclusion, created=created)
    erased = erasure.erased(
        connection, study, [("participant", each.participant) for each in bundle.enrollments]
    )
    kept = [each for each in bundle.enrollments if ("participant", each.participant) not in erased]
    enrollments.add(connection, study, kept)
    for cost in bundle.costs:
        costs.add(connection, study, cost)
    for given, results in bundle.runs.items():
        run = runs.start(connection, study, given.name, given.parser, created=given.created)
        for start in range(0, len(results), _RESULTS_AT_ONCE):
            runs.record(connection, study, run, results[start : start + _RESULTS_AT_ONCE])

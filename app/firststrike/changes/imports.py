"""Stores an import in the database, with the record by which it can be recognized and undone."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import polars as pl
from pyroaring import BitMap

from firststrike.changes import ingest
from firststrike.changes.applying import apply
from firststrike.errors import BadInput, Conflict
from firststrike.importing.destination import Destination
from firststrike.importing.preview import Preview
from firststrike.importing.study_files.bundle_file import Bundle
from firststrike.model.annotations import held_by
from firststrike.model.events.batch import Batch
from firststrike.model.events.check import Event
from firststrike.model.settings.study import check_slug
from firststrike.model.times import now
from firststrike.store import erasure, loading, made_files, upkeep
from firststrike.store.database import Connection, Database, in_parts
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
                self.revision, self.earlier = study.revision, imports.files(connection, study)
                self.enrolled = {
                    enrollment.participant for enrollment in enrollments.every(connection, study)
                }
        self._imported = held_by(self.earlier)
        super().__init__(changes, study.settings if study else None)
        if study and study.events and self.settings != study.settings:
            message = f"--set is for a new or empty study, and {slug} has other settings. Change them there."
            raise BadInput("study_exists", message)

    def posted(self, ids: Collection[str]) -> dict[str, Event]:
        """See `Destination`."""
        if not self._study or len(self._imported) == self._study.events + len(self._study.hidden):
            return {}
        with self._database.read() as connection:
            seqs = BitMap(event_log.seqs_of(connection, self._study, ids).values()) - self._imported
        return {event.id: event for _, event in self.events(seqs)}

    def seqs(self, where: pl.Expr) -> BitMap:
        """See `Destination`. The columns of a large study load in a moment, unlike its events."""
        reader = loading.EventReader(self._database, self._study) if self._study else None
        stretches = reader.read(0, ["seq", "id", "time", "text"]) if reader else ()
        return BitMap(seq for events in stretches for seq in events.filter(where)["seq"])

    def distinct(self, columns: Sequence[str], kind: str) -> list[tuple[Any, ...]]:
        """See `Destination`."""
        reader = loading.EventReader(self._database, self._study) if self._study else None
        stretches = reader.read(0, ["type", *columns]) if reader else ()
        return [
            row for events in stretches for row in events.filter(type=kind).select(columns).unique().rows()
        ]

    def events(self, seqs: BitMap) -> Iterator[tuple[int, Event]]:
        """See `Destination`."""
        for part in in_parts(seqs) if self._study else ():
            with self._database.read() as connection:
                some = event_log.at(connection, cast(StoredStudy, self._study), part)
            yield from some

    def erased_among(self, events: Sequence[Event]) -> set[str]:
        """See `Destination`."""
        with self._database.read() as connection:
            return ingest.erased_among(connection, self._study, events) if self._study else set()

    def check_room_for_a_bundle(self, preview: Preview) -> None:
        """There is room in a new or empty study, and in one that holds this same bundle or part of it."""
        has_other_events = self._study and self._study.events + len(self._study.hidden) > preview.duplicates
        if has_other_events or (self._is_annotated() and preview.new + preview.erased):
            raise Conflict(
                "study_exists", f"The study {self._slug} holds other data. Import a bundle into a new study."
            )

    def _is_annotated(self) -> bool:
        with self._database.read() as connection:
            return bool(self._study and annotations.has_any(connection, self._study, imports.ANNOTATIONS))

    def store(self, preview: Preview, batches: Iterable[Batch], advance: Callable[[int], None]) -> None:
        """In short transactions, so that live ingest goes on. The events count only once the last is in."""
        preview.stored, replaces = 0, preview.replacement.given_up or preview.replacement.removed
        with self._database.write() as connection:
            study = studies.find(connection, self._slug) or studies.create(
                connection, self._slug, self.changes
            )
            if self.changes:
                study = studies.change_settings(connection, study, self.changes)
            made_files.note(connection, study, preview.refused_files)
            self._begin(connection, studies.lock(connection, study), preview)
            if replaces:
                self._replace(connection, study, preview, batches, advance)
        if replaces:
            upkeep.purge(self._database, insists=False)
            return
        with loading.preparing(self._database, self._slug) as prepare:
            for batch in batches:
                with self._database.write(adds_events=True) as connection:
                    self._append(connection, studies.lock(connection, study), batch, preview)
                prepare()
                advance(len(batch.events))
        if preview.number:
            # A bundle that was annotated has had its turn: what the owner has changed since stays.
            bundle = None if self._is_annotated() else preview.bundle
            apply(self._database, study, _finish, preview, preview.number, bundle)

    def _begin(self, connection: Connection, locked: StoredStudy, preview: Preview) -> None:
        """Makes its record, unless it is only an earlier file again."""
        records = [replace(file.record, account=dict(+file.account)) for file in preview.files]
        there = [(file.holds & self._imported) - preview.replacement.removed for file in preview.files]
        # What a replace may remove depends on what every other import holds.
        is_overtaken = preview.replacement.removed and imports.files(connection, locked) != self.earlier
        if is_overtaken or not BitMap.union(BitMap(), *there) <= held_by(imports.files(connection, locked)):
            message = "The study's earlier imports changed while the files were checked. Import them again."
            raise Conflict("study_changed", message)
        is_a_repeat = all(not seqs or any(seqs == file.events for file in self.earlier) for seqs in there)
        is_a_first_bundle = preview.bundle and not (preview.duplicates and locked.annotations)
        is_new = (
            preview.new
            or preview.replacement.given_up
            or preview.replacement.removed
            or is_a_first_bundle
            or not is_a_repeat
        )
        if is_new or imports.unfinished(connection, locked, records):
            preview.number = imports.begin(connection, locked, records, expected=preview.new)
            imports.hold(connection, locked, preview.number, there)

    def _replace(
        self,
        connection: Connection,
        locked: StoredStudy,
        preview: Preview,
        batches: Iterable[Batch],
        advance: Callable[[int], None],
    ) -> None:
        """All in the caller's one transaction."""
        plan, successors = preview.replacement, dict[int, int]()
        if plan.predecessors:
            # No erasure could find whose they were. After an unlike file they stay, in case it was a slip.
            gone = event_log.at(connection, locked, list(plan.removed - BitMap(plan.predecessors.values())))
            erasure.delete_annotations(connection, locked, {event.id for _, event in gone})
        event_log.delete(connection, locked, plan.removed)
        for batch in batches:
            seq_of = self._append(connection, studies.lock(connection, locked), batch, preview)
            successors |= {plan.predecessors[at]: seq_of[at] for at in seq_of if at in plan.predecessors}
            advance(len(batch.events))
        preview.stored = (preview.stored or 0) - sum(len(file.reordered) for file in preview.files)
        annotations.move(connection, locked, plan.new_ids)
        erasure.delete_results(connection, locked, plan.new_ids)
        imports.hand_over(connection, locked, plan.given_up, removed=plan.removed, successors=successors)
        imports.finish(connection, locked, cast(int, preview.number))

    def _append(
        self, connection: Connection, locked: StoredStudy, batch: Batch, preview: Preview
    ) -> dict[int, int]:
        """The record is written with the events, so it is right however the import ends. Returns their seqs by place."""
        arrival, places = now(), batch.sent
        # The ids were looked up when they were checked, so only what came since could repeat one.
        is_as_checked = locked.revision == self.revision + (preview.stored or 0)
        batch.sent = ids = [event.id for event in batch.events.values()]
        (receipt,) = ingest.append_batches(connection, locked, [batch], arrival, are_new=is_as_checked)
        seq_of = {places[index]: seq for seq, index in enumerate(receipt.stored, locked.revision + 1)}
        if receipt.duplicates:
            # Another process stored them meanwhile. If that was an import, both hold them.
            seqs = event_log.seqs_of(connection, locked, ids)
            imported = held_by(imports.files(connection, locked))
            seq_of |= {places[at]: seqs[ids[at]] for at in receipt.duplicates if seqs[ids[at]] in imported}
        if preview.number:
            stored = BitMap(seq_of)
            more = [BitMap(map(seq_of.__getitem__, file.holds & stored)) for file in preview.files]
            imports.hold(connection, locked, preview.number, more)
            with_warnings = batch.warnings.keys() & receipt.stored
            warned = Counter(problem.code for index in with_warnings for problem in batch.warnings[index])
            imports.note_warnings(connection, locked, preview.number, warned, arrival=arrival)
        preview.stored = (preview.stored or 0) + len(receipt.stored)
        return seq_of


def _finish(
    connection: Connection, locked: StoredStudy, preview: Preview, number: int, bundle: Bundle | None
) -> None:
    imports.finish(connection, locked, number)
    if bundle:
        with imports.adding_annotations(connection, locked, number):
            studies.replace_settings(connection, locked, preview.settings)
            _annotate(connection, locked, bundle)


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
    if bundle.tombstones:
        erasure.adopt(connection, study, bundle.tombstones)
    for cost in bundle.costs:
        costs.add(connection, study, cost)
    for given, results in bundle.runs.items():
        run = runs.start(connection, study, given.name, given.parser, created=given.created)
        for start in range(0, len(results), _RESULTS_AT_ONCE):
            runs.record(connection, study, run, results[start : start + _RESULTS_AT_ONCE])

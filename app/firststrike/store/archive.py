"""Reads the parts of a log that lie beside its columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from firststrike.errors import Conflict
from firststrike.log import decoding, metadata
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.study_log import Annotations, Archive, Tombstones
from firststrike.model.annotations import Case, CaseKind, Run, RunResult, held_by
from firststrike.store import erasure
from firststrike.store.database import Connection, Database
from firststrike.store.loading import EventReader
from firststrike.store.rows import (
    annotations,
    costs,
    enrollments,
    event_log,
    exclusions,
    imports,
    problems,
    runs,
    studies,
)
from firststrike.store.rows.studies import StoredStudy

_ALL_BUT_METADATA = [name for name in decoding.COLUMNS if name not in (metadata.NAMES, metadata.VALUES)]


class StudyChanged(Conflict):
    """Something that was being read has been removed, so what was read is of no one moment."""

    def __init__(self) -> None:
        super().__init__(
            "study_changed", "Part of the study was erased or deleted while it was read. Try again."
        )


class StoredArchive(Archive):
    """A log's `Archive` in the database.

    No transaction stays open between its calls, since a slow download would hold up an erasure. Instead, each
    raises `StudyChanged` if anything has been removed since the log was loaded.
    """

    def __init__(self, database: Database, study: StoredStudy) -> None:
        self._database, self._study, self._reader = database, study, EventReader(database, study)

    @contextmanager
    def _read(self) -> Iterator[Connection]:
        with self._database.read() as connection:
            yield connection
            # Afterwards, so that a removal during the read is seen too.
            now = studies.where(connection, id=self._study.id)
        if now is None or now.erasures != self._study.erasures:
            raise StudyChanged

    def annotations(self, known: Labels) -> Annotations:
        """All that people added to the study. Of the labels, only those after the `known` ones are read."""
        with self._read() as connection:
            return Annotations(
                labels=annotations.labels(connection, self._study, known),
                tags=annotations.tags(connection, self._study),
                exclusions=exclusions.every(connection, self._study),
                enrollments=enrollments.every(connection, self._study),
                costs=costs.every(connection, self._study),
                descriptions=annotations.descriptions(connection, self._study),
            )

    def decoded(self, after: int, wanted: Sequence[str] = _ALL_BUT_METADATA) -> Iterator[pl.DataFrame]:
        """See `EventReader.read`. The events of an unfinished import are left out."""
        is_hidden = pl.col("seq").is_in(pl.Series(self._study.hidden.to_array(), dtype=pl.Int64).implode())
        for events in self._reader.read(after, list(dict.fromkeys(["seq", *wanted]))):
            yield events.filter(~is_hidden) if self._study.hidden else events
        # An empty read, which raises if anything was removed meanwhile.
        with self._read():
            pass

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        """See `Archive`."""
        with self._read() as connection:
            bodies = event_log.read_bodies(connection, self._study, seqs)
        return {seq: bodies[seq] for seq in seqs if seq in bodies}

    def runs(self) -> list[Run]:
        """See `Archive`."""
        with self._read() as connection:
            return runs.every(connection, self._study)

    def results(self, run: Run) -> Iterator[RunResult]:
        """See `Archive`."""
        after = ""
        while True:
            with self._read() as connection:
                some = runs.results(connection, run, after=after)
                if run.id not in (stored.id for stored in runs.every(connection, self._study)):
                    raise StudyChanged
            if not some:
                return
            yield from some
            after = some[-1].interaction

    def cases(self, kind: CaseKind) -> list[Case]:
        """See `Archive`."""
        with self._read() as connection:
            return problems.recent(connection, self._study, kind)

    def case_counts(self) -> Counter[tuple[CaseKind, str]]:
        """See `Archive`."""
        with self._read() as connection:
            return problems.totals(connection, self._study)

    def tombstones(self) -> Tombstones | None:
        """See `Archive`."""
        with self._read() as connection:
            return erasure.every_tombstone(connection, self._study)

    def posted(self) -> int:
        """See `Archive`."""
        with self._read() as connection:
            imported = held_by(imports.files(connection, self._study)) - self._study.hidden
        # An import may have come since the log was loaded.
        return self._study.events - imported.rank(self._study.revision)

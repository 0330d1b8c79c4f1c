"""Keeps recently read studies in memory as columns, extended by the events past the last revision seen."""

import gc
import weakref
from collections.abc import Callable, Hashable, Sized
from threading import Condition, Lock
from typing import Any

from cachetools import LRUCache, cached

from firststrike.analysis.people.trails import Trails
from firststrike.log.building import LogBuilder
from firststrike.log.study_log import About, Annotations, Log
from firststrike.store.archive import StoredArchive, StudyChanged
from firststrike.store.database import Connection, Database
from firststrike.store.rows import event_log, studies
from firststrike.store.rows.studies import StoredStudy

_PAGE_BYTES_KEPT = 16 * 1024**2
_WORTH_COLLECTING = 20 * 1024**2


class Loaded:
    """A study's log, and the slow pages drawn from it. Both go when any event, annotation or setting changes.

    Attributes:
        page: Gives what was kept under a key, or else draws it. Those who ask at once share one drawing.
    """

    def __init__(self, log: Log) -> None:
        self.log = log
        self.pages = LRUCache[Hashable, Any](_PAGE_BYTES_KEPT, getsizeof=len)
        remembered = cached(self.pages, key=lambda key, _: key, condition=Condition())
        self.page: Callable[[Hashable, Callable[[], Sized]], Any] = remembered(lambda _, draw: draw())


class _Entry:
    """What is held of one study."""

    def __init__(self, database: Database, study: StoredStudy) -> None:
        self.erasures, self.slot_match = study.erasures, study.settings.slot_match
        self.loaded: Loaded | None = None
        self.lock = Lock()
        self.trails, self.trails_lock = Trails(study.settings.no_outcome), Lock()
        self._database, self._left_out = database, study.hidden
        self._builder, self._archive = LogBuilder(study.settings), StoredArchive(database, study)
        self._annotations, self._annotations_version = Annotations(), -1

    @property
    def size(self) -> int:
        loaded = self.loaded
        return self._builder.size + (int(loaded.pages.currsize) if loaded else 0)

    def load(self, study: StoredStudy) -> Loaded:
        if study.revision >= self._builder.last_seq and not self._left_out <= study.hidden:
            # An import has finished, whose events were passed over.
            self._builder = LogBuilder(study.settings)
        builder = self._builder
        if study.revision > builder.last_seq:
            self._free_the_log()
            archive = StoredArchive(self._database, study)
            builder.add(archive.decoded(builder.last_seq), last_seq=study.revision)
            self._archive, self._left_out = archive, study.hidden
        # An event changes no annotation but when its participant was last seen.
        if self._annotations_version < study.annotations or (
            not self.loaded and self._annotations.enrollments
        ):
            self.loaded = None
            self._annotations = self._archive.annotations(self._annotations.labels)
            self._annotations_version = study.annotations
        if not self.loaded or builder.settings != study.settings:
            self.loaded = None
            about = About(slug=study.slug, title=study.title, simulated=study.simulated, salt=study.salt)
            log = builder.log(
                about, study.settings, self._annotations, self._archive, read_metadata=self._archive.decoded
            )
            self.loaded = Loaded(log)
        return self.loaded

    def _free_the_log(self) -> None:
        """Before the next is made, so that the two are never in memory together."""
        old = weakref.ref(self.loaded.log) if self.loaded else None
        self.loaded = None
        # A page that was drawn from it may linger in a cycle, which Python is in no hurry to find.
        # Without this, a live study of a million events grows by 270 MiB each time that it is read.
        if old and old() and self._builder.size > _WORTH_COLLECTING:
            gc.collect()


class Cache:
    """Holds studies up to `megabytes` in all, and always the one read last."""

    def __init__(self, database: Database, megabytes: int = 512) -> None:
        self.database = database
        limit = max(megabytes * 1024**2, 1)
        # A study that is over the limit counts as just filling it.
        self._entries = LRUCache[tuple[int, str], _Entry](limit, lambda entry: min(entry.size + 1, limit))
        self._lock = Lock()

    def load(self, study: StoredStudy) -> Loaded:
        """The study's log, at least as new as `study`."""
        while True:
            try:
                return self._load(study)
            except StudyChanged:
                with self.database.read() as connection:
                    study = studies.get(connection, study.slug)

    def trails(self, connection: Connection, study: StoredStudy) -> Trails:
        """How far its participants have come, at least as new as `study`. This never waits for the log."""
        entry = self._entry(study)
        with entry.trails_lock:
            if (entry.trails.no_outcome, entry.trails.hidden) != (study.settings.no_outcome, study.hidden):
                entry.trails = Trails(study.settings.no_outcome, study.hidden)
            if (after := entry.trails.last_seq) < study.revision:
                entry.trails.add(
                    event_log.read_lines(connection, study, after, study.revision), last_seq=study.revision
                )
            return entry.trails

    def _entry(self, study: StoredStudy) -> _Entry:
        key = (study.id, study.created)
        with self._lock:
            entry = self._entries.get(key)
            if not entry or entry.erasures < study.erasures or entry.slot_match != study.settings.slot_match:
                entry = self._entries[key] = _Entry(self.database, study)
            return entry

    def _load(self, study: StoredStudy) -> Loaded:
        key, entry = (study.id, study.created), self._entry(study)
        with entry.lock:
            loaded = entry.load(study)
        with self._lock:
            # Putting it in again has it weighed again. One that was forgotten meanwhile must stay so.
            if self._entries.get(key) is entry:
                self._entries[key] = entry
        return loaded

    def held(self, study: StoredStudy) -> Loaded | None:
        """The study's log as it was last loaded, if it is in memory. This reads nothing."""
        with self._lock:
            entry = self._entries.get((study.id, study.created))
        return entry.loaded if entry and entry.erasures == study.erasures else None

    def forget(self, study: StoredStudy) -> None:
        """Frees what is held of a study that was deleted, or that someone was erased from."""
        with self._lock:
            self._entries.pop((study.id, study.created), None)

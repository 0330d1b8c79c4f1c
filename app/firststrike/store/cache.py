"""Keeps recently read studies in memory as columns, extended by the events past the last revision seen."""

import gc
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

from firststrike.evaluation.log import columns
from firststrike.evaluation.log.building import Negotiated, annotate, derive
from firststrike.evaluation.log.metadata import HeldMetadata, Metadata
from firststrike.evaluation.log.redoing import Redoer
from firststrike.evaluation.log.study_log import About, Annotations, Log
from firststrike.store import loading, studies
from firststrike.store.archive import StoredArchive, StudyChanged
from firststrike.store.database import Database
from firststrike.store.studies import StoredStudy

_PAGE_BYTES_KEPT = 16 * 1024**2
_WORTH_COLLECTING = 20 * 1024**2


class Loaded:
    """A study's log, and the slow pages drawn from it. Both go when any event, annotation or setting changes."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self._pages: dict[Hashable, bytes] = {}
        self._drawing: weakref.WeakValueDictionary[Hashable, threading.Semaphore] = (
            weakref.WeakValueDictionary()
        )
        self._lock = threading.Lock()

    def page(self, key: Hashable, draw: Callable[[], bytes]) -> bytes:
        """The page that was kept under this key, or else a new one. Those who ask at once share one drawing."""
        with self._lock:
            turn = self._drawing.setdefault(key, threading.Semaphore())
        with turn:
            if (drawn := self._pages.get(key)) is None:
                drawn = draw()
                with self._lock:
                    self._pages[key] = drawn
                    while self.page_bytes > _PAGE_BYTES_KEPT:
                        del self._pages[next(iter(self._pages))]
        return drawn

    @property
    def page_bytes(self) -> int:
        """The size of the pages kept."""
        return sum(map(len, list(self._pages.values())))


class _Entry:
    """One study at each step of loading. A change redoes only the steps after it."""

    def __init__(self, study: StoredStudy) -> None:
        self.erasures = study.erasures
        # Slots are held in the form in which they are matched.
        self.slot_match = study.settings.slot_match
        self._metadata, self._metadata_reader = HeldMetadata(), loading.MetadataReader()
        self.lock = threading.Lock()
        self._coding = columns.new_coding()
        self._columns = columns.coded(columns.decode([]), self._coding, self.slot_match)
        self._revision = 0
        self._settings, self._redoer = study.settings, Redoer()
        self._annotations, self._annotations_version = Annotations(), -1
        self._derived: Negotiated | None = None
        self._loaded: Loaded | None = None
        self._column_bytes = 0

    @property
    def size(self) -> int:
        loaded = self._loaded
        metadata_bytes = self._metadata.size + self._metadata_reader.size
        return self._column_bytes + metadata_bytes + (loaded.page_bytes if loaded else 0)

    @property
    def loaded(self) -> Loaded | None:
        return self._loaded

    def _free_the_log(self) -> None:
        """Before the next is made, so that the two are never in memory together."""
        old = weakref.ref(self._loaded.log) if self._loaded else None
        self._derived = self._loaded = None
        # A page that was drawn from it may linger in a cycle, which Python is in no hurry to find.
        if old and old() and self._column_bytes > _WORTH_COLLECTING:
            gc.collect()

    def load(self, database: Database, study: StoredStudy) -> Loaded:
        if study.revision > self._revision:
            self._free_the_log()
            new = (
                columns.coded(frame, self._coding, self.slot_match)
                for frame in loading.read(database, study, self._revision)
            )
            self._columns = columns.joined([self._columns, *new])
            self._revision = study.revision
        if self._settings != study.settings:
            self._settings, self._redoer, self._derived = study.settings, Redoer(), None
        if self._derived is None or self._loaded is None:
            self._derived = self._loaded = None
            self._derived = derive(self._columns, study.settings, self._redoer)
        if self._loaded is None or self._annotations_version < study.annotations:
            # Another request may have loaded more events than this one knows of.
            archive = StoredArchive(database, replace(study, revision=self._revision))
            # This also proves that nobody was erased while the events were read.
            self._annotations = archive.annotations(self._annotations.labels)
            self._annotations_version = study.annotations
            about = About(slug=study.slug, title=study.title, simulated=study.simulated, salt=study.salt)
            log = annotate(
                self._derived,
                self._annotations,
                about=about,
                settings=study.settings,
                archive=archive,
                metadata=Metadata(
                    self._metadata, partial(archive.metadata, self._metadata_reader), last_seq=self._revision
                ),
            )
            self._loaded = Loaded(log)
            # Shared columns count twice, which allows for the judgments and for what the estimate misses of strings.
            frames = (*self._columns.frames, log.interactions)
            self._column_bytes = sum(int(frame.estimated_size()) for frame in frames)
        return self._loaded


class Cache:
    """Holds studies up to `megabytes` in all, and always the one read last."""

    def __init__(self, database: Database, megabytes: int = 512) -> None:
        self.database = database
        self._limit = megabytes * 1024**2
        self._entries: OrderedDict[tuple[int, str], _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, study: StoredStudy) -> Loaded:
        """The study's log, at least as new as `study`."""
        while True:
            try:
                return self._load(study)
            except StudyChanged:
                with self.database.read() as connection:
                    study = studies.get(connection, study.slug)

    def _load(self, study: StoredStudy) -> Loaded:
        key = (study.id, study.created)
        with self._lock:
            entry = self._entries.get(key)
            if (
                entry is None
                or entry.erasures < study.erasures
                or entry.slot_match != study.settings.slot_match
            ):
                entry = self._entries[key] = _Entry(study)
            self._entries.move_to_end(key)
        with entry.lock:
            loaded = entry.load(self.database, study)
        with self._lock:
            while len(self._entries) > 1 and sum(kept.size for kept in self._entries.values()) > self._limit:
                self._entries.popitem(last=False)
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

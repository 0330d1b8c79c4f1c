"""Keeps recently read studies in memory as columns, extended by the events past the last revision seen."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from firststrike.evaluation import columns
from firststrike.evaluation.log import Log, UsedOracle, derive, judge
from firststrike.reports import loading
from firststrike.store import annotations, planning
from firststrike.store.database import Database
from firststrike.store.studies import Study

_JUDGMENTS_KEPT = 3
_PAGE_BYTES_KEPT = 16 * 1024**2


@dataclass
class Loaded:
    """A study's log at one revision."""

    log: Log
    annotations: int
    _judged: dict[tuple[UsedOracle, int], pl.DataFrame] = field(default_factory=dict)
    _values: dict[str, pl.DataFrame] = field(default_factory=dict)
    _pages: dict[Hashable, bytes] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def page(self, key: Hashable, draw: Callable[[], bytes]) -> bytes:
        """What was drawn from this revision is kept with it, and so goes when any event or annotation changes."""
        if (drawn := self._pages.get(key)) is None:
            drawn = draw()
            with self._lock:
                self._pages[key] = drawn
                while self.page_bytes > _PAGE_BYTES_KEPT:
                    del self._pages[next(iter(self._pages))]
        return drawn

    @property
    def page_bytes(self) -> int:
        return sum(map(len, list(self._pages.values())))

    @cached_property
    def representations(self) -> list[str]:
        """Every id that was offered, accepted or called right."""
        frame = self.log.interactions
        lists = (frame[name].explode().unique() for name in ("candidates", "oracle"))
        return pl.concat([*lists, frame["accepted"].unique()]).unique().drop_nulls().to_list()

    @cached_property
    def last_rows(self) -> pl.Series:
        """At the row of each first attempt, the row of its negotiation's last."""
        frame = self.log.interactions
        lasts = (frame["attempt"] == frame["attempts"]).arg_true()
        return frame["piece"].clone().scatter(frame["piece"].gather(lasts), lasts)

    def values(self, name: str) -> pl.DataFrame:
        """A field's distinct values, in order of first arrival."""
        if name not in self._values:
            self._values[name] = self.log.interactions.group_by(name).agg(pl.col("seq").min()).sort("seq")
        return self._values[name]

    def judged(self, oracle: UsedOracle, top_n: int) -> pl.DataFrame:
        with self._lock:
            if (oracle, top_n) not in self._judged:
                if len(self._judged) >= _JUDGMENTS_KEPT:
                    del self._judged[next(iter(self._judged))]
                self._judged[oracle, top_n] = judge(self.log.interactions, oracle, top_n)
            return self._judged[oracle, top_n]


class _Entry:
    def __init__(self, erasures: int) -> None:
        self.erasures = erasures
        self.lock = threading.Lock()
        self.coding = columns.new_coding()
        self.columns = columns.coded(columns.decode([]), self.coding)
        self.revision = 0
        self.derived: Log | None = None
        self.loaded: Loaded | None = None
        self.derived_for: object = None
        self._column_bytes = 0

    @property
    def size(self) -> int:
        loaded = self.loaded
        return self._column_bytes + (loaded.page_bytes if loaded else 0)

    def load(self, database: Database, study: Study) -> Loaded:
        if study.revision > self.revision:
            self.derived = self.loaded = None
            self._extend(database, study)
        wanted = (study.settings.no_outcome, study.settings.idle_timeout_s)
        if self.derived is None or self.derived_for != wanted:
            self.derived, self.derived_for, self.loaded = derive(self.columns, study.settings), wanted, None
        if self.loaded is None or self.loaded.annotations < study.annotations:
            with database.read() as connection:
                given = annotations.labels(connection, study), planning.exclusions(connection, study)
            self.loaded = Loaded(self.derived.annotated(*given), study.annotations)
            # Shared columns count twice, which allows for the judgments and for what the estimate misses of strings.
            frames = (*self.columns.frames, self.loaded.log.interactions)
            self._column_bytes = sum(int(frame.estimated_size()) for frame in frames)
        return self.loaded

    def _extend(self, database: Database, study: Study) -> None:
        new = (columns.coded(frame, self.coding) for frame in loading.read(database, study, self.revision))
        self.columns, self.revision = columns.joined([self.columns, *new]), study.revision


class Cache:
    """Holds studies up to `megabytes` in all, and always the one read last."""

    def __init__(self, database: Database, megabytes: int = 512) -> None:
        self.database = database
        self._limit = megabytes * 1024**2
        self._entries: OrderedDict[tuple[int, str], _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def load(self, study: Study) -> Loaded:
        key = (study.id, study.created)
        with self._lock:
            entry = self._entries.get(key)
            if entry is None or entry.erasures < study.erasures:
                entry = self._entries[key] = _Entry(study.erasures)
            self._entries.move_to_end(key)
        with entry.lock:
            loaded = entry.load(self.database, study)
        with self._lock:
            while len(self._entries) > 1 and sum(e.size for e in self._entries.values()) > self._limit:
                self._entries.popitem(last=False)
        return loaded

    def forget(self, study: Study) -> None:
        with self._lock:
            self._entries.pop((study.id, study.created), None)

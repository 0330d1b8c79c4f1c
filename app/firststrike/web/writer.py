"""Commits waiting requests together, so that many small posts share one sync to disk."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from weakref import WeakValueDictionary

from firststrike.changes.ingest import store_batches
from firststrike.model.events.batch import Batch, Receipt
from firststrike.store import loading
from firststrike.store.database import Database
from firststrike.store.rows.studies import StoredStudy

_ENOUGH = 32
_PREPARE_EVERY, _LULL_S = 2_000, 0.5


class Writer:
    """Every posted batch goes through the one writer of its process."""

    def __init__(self, database: Database) -> None:
        # By slug. A post trusts this instead of a lookup, since the transaction checks it again.
        self.last_seen: dict[str, StoredStudy] = {}
        self._database = database
        # By the study's identity, so that batches which share a commit were let in under the same key and settings.
        self._next_commits: dict[int, tuple[list[Batch], asyncio.Task[list[Receipt]]]] = {}
        self._turns: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        # Its own threads: slow pages must not keep events waiting.
        self._threads = ThreadPoolExecutor(8, "writer")
        self._preparer = ThreadPoolExecutor(1, "preparer")
        self._unprepared: Counter[str] = Counter()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._closing = False

    async def store(self, study: StoredStudy, batch: Batch) -> Receipt:
        """Returns once the batch is on disk. Raises `Outdated` or `NotFound` if `study` is out of date."""
        if id(study) not in self._next_commits:
            group: list[Batch] = []
            self._next_commits[id(study)] = group, asyncio.create_task(self._commit(study, group))
        group, commit = self._next_commits[id(study)]
        place = len(group)
        group.append(batch)
        return (await asyncio.shield(commit))[place]

    async def _commit(self, study: StoredStudy, group: list[Batch]) -> list[Receipt]:
        """The group grows until the commit before it is done."""
        async with self._turns.setdefault(id(study), asyncio.Lock()):
            await _let_grow(group)
            del self._next_commits[id(study)]
            store = partial(store_batches, self._database, study, group, if_unchanged=True)
            receipts = await asyncio.get_running_loop().run_in_executor(self._threads, store)
        self._note_stored(study.slug, sum(len(receipt.stored) for receipt in receipts))
        return receipts

    def _note_stored(self, slug: str, count: int) -> None:
        """Has the study made quick to load. A flood of events puts that off, since it needs both cores."""
        self._unprepared[slug] += count
        if self._unprepared[slug] >= _PREPARE_EVERY:
            del self._unprepared[slug]
            if slug in self._timers:
                self._timers[slug].cancel()
            loop = asyncio.get_running_loop()
            self._timers[slug] = loop.call_later(_LULL_S, self._preparer.submit, self._prepare, slug)

    def _prepare(self, slug: str) -> None:
        for _ in loading.prepare(self._database, slug):
            if self._closing:
                return

    def close(self) -> None:
        """Waits for the commits under way."""
        self._closing = True
        for timer in self._timers.values():
            timer.cancel()
        self._threads.shutdown()
        self._preparer.shutdown(cancel_futures=True)


async def _let_grow(group: list[Batch]) -> None:
    """Requests that have already reached the socket join, since a commit costs as much as several of them."""
    size = 0
    while size < len(group) < _ENOUGH:
        size = len(group)
        # One turn of the loop reads a request, and the next runs it.
        await asyncio.sleep(0)
        await asyncio.sleep(0)

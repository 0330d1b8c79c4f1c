"""Commits waiting requests together, so that many small posts share one sync to disk."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from firststrike.events.batch import Batch, Receipt
from firststrike.store import loading
from firststrike.store.database import Database
from firststrike.store.studies import StoredStudy
from firststrike.studies.ingest import store_batches

_Waiting = tuple[Batch, "asyncio.Future[Receipt]"]
_ENOUGH = 32
_PREPARE_EVERY, _LULL_S = 2_000, 0.5


class Writer:
    """Every posted batch goes through the one writer of its process."""

    def __init__(self, database: Database) -> None:
        # By slug. A post trusts this instead of a lookup, since the transaction checks it again.
        self.last_seen: dict[str, StoredStudy] = {}
        self._store = partial(store_batches, database, if_unchanged=True)
        self._waiting: dict[int, list[_Waiting]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Its own threads: slow pages must not keep events waiting.
        self._threads = ThreadPoolExecutor(8, "writer")
        self._database, self._preparer = database, ThreadPoolExecutor(1, "preparer")
        self._unprepared: Counter[str] = Counter()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._closing = False

    async def store(self, study: StoredStudy, batch: Batch) -> Receipt:
        """Returns once the batch is on disk. Raises `Outdated` or `NotFound` if `study` is out of date."""
        future: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        # By identity, so that batches which are committed together were let in under the same key and settings.
        if id(study) not in self._waiting:
            self._waiting[id(study)] = []
            task = asyncio.create_task(self._drain(study))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting[id(study)].append((batch, future))
        return await future

    async def _drain(self, study: StoredStudy) -> None:
        loop = asyncio.get_running_loop()
        while group := self._waiting[id(study)]:
            await _let_grow(group)
            self._waiting[id(study)] = []
            batches = [batch for batch, _ in group]
            try:
                receipts = await loop.run_in_executor(self._threads, self._store, study, batches)
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), receipt in zip(group, receipts, strict=True):
                    if not future.done():
                        future.set_result(receipt)
                self._note_stored(study.slug, sum(len(receipt.stored) for receipt in receipts))
        del self._waiting[id(study)]

    def _note_stored(self, slug: str, count: int) -> None:
        """Has the study made quick to load. A flood of events puts that off, since it needs both cores."""
        self._unprepared[slug] += count
        if self._unprepared[slug] >= _PREPARE_EVERY:
            del self._unprepared[slug]
            if slug in self._timers:
                self._timers[slug].cancel()
            self._timers[slug] = asyncio.get_running_loop().call_later(_LULL_S, self._begin_to_prepare, slug)

    def _begin_to_prepare(self, slug: str) -> None:
        del self._timers[slug]
        if not self._closing:
            self._preparer.submit(self._prepare, slug)

    def _prepare(self, slug: str) -> None:
        for _ in loading.prepare(self._database, slug):
            if self._closing:
                return

    def close(self) -> None:
        """Waits for the commits under way."""
        self._closing = True
        self._threads.shutdown()
        self._preparer.shutdown(cancel_futures=True)


async def _let_grow(group: list[_Waiting]) -> None:
    """Requests that have already reached the socket join, since a commit costs as much as several of them."""
    size = 0
    while size < len(group) < _ENOUGH:
        size = len(group)
        # One turn of the loop reads a request, and the next runs it.
        await asyncio.sleep(0)
        await asyncio.sleep(0)

"""Commits waiting requests together, so that many small posts share one sync to disk."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from firststrike.ingest.batch import Batch, Receipt, store_batches
from firststrike.store.database import Database
from firststrike.store.studies import Study

_Waiting = tuple[Batch, "asyncio.Future[Receipt]"]


class Writer:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[int, list[_Waiting]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        # Its own threads: slow pages must not keep events waiting.
        self._threads = ThreadPoolExecutor(8, "writer")

    async def store(self, study: Study, batch: Batch) -> Receipt:
        """Returns once the batch is on disk."""
        future: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        if study.id not in self._waiting:
            self._waiting[study.id] = []
            task = asyncio.create_task(self._drain(study))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting[study.id].append((batch, future))
        return await future

    async def _drain(self, study: Study) -> None:
        loop = asyncio.get_running_loop()
        while group := self._waiting[study.id]:
            self._waiting[study.id] = []
            batches = [batch for batch, _ in group]
            try:
                receipts = await loop.run_in_executor(
                    self._threads, store_batches, self._database, study, batches
                )
            except Exception as error:
                for _, future in group:
                    if not future.done():
                        future.set_exception(error)
            else:
                for (_, future), receipt in zip(group, receipts, strict=True):
                    if not future.done():
                        future.set_result(receipt)
        del self._waiting[study.id]

    def close(self) -> None:
        self._threads.shutdown()

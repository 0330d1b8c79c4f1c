"""The parsers of hosted studies. Each has workers to spare, so that one person's hang or crash delays nobody else."""

import asyncio
import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from firststrike.changes.parsers.worker import Parsed, Worker
from firststrike.errors import BadInput, Unavailable
from firststrike.store.rows.studies import StoredStudy

_MOST_WORKERS = 64
_SPARE = 4
_BYTES_FOR_A_PARSER = 2 * 1024**3
# A parser that loads quickly gets more workers before anyone comes.
_AT_THE_START, _START_S = 16, 1


class Pool:
    """One parser's workers. Raises `BadInput` if it can't be loaded. By default it may have as many as fit in 2 GB."""

    def __init__(self, spec: str, *, timeout: float, most: int | None = None) -> None:
        self._spec, self._timeout = spec, timeout
        first = self._started()
        deadline = time.monotonic() + _START_S
        self._most = most or max(2, min(_BYTES_FOR_A_PARSER // first.size, _MOST_WORKERS))
        self._threads = ThreadPoolExecutor(self._most, "parser")
        self._workers = {
            first,
            *self._threads.map(lambda _: self._started(), range(min(_SPARE, self._most) - 1)),
        }
        while len(self._workers) < min(_AT_THE_START, self._most) and time.monotonic() < deadline:
            self._workers.add(self._started())
        # The one that was used last is the warmest.
        self._idle = asyncio.LifoQueue[Worker]()
        for worker in self._workers:
            self._idle.put_nowait(worker)
        self._starting: set[asyncio.Task[None]] = set()
        self._parsing = 0

    def _started(self) -> Worker:
        worker = Worker(self._spec, self._timeout)
        worker.start()
        return worker

    async def parse(self, given: dict[str, Any]) -> Parsed:
        """A failure is a result too, with no candidates. Raises `Unavailable` if no worker comes free in time."""
        self._parsing += 1
        try:
            async with asyncio.timeout(self._timeout):
                worker = await self._free_worker()
            parsed = await asyncio.get_running_loop().run_in_executor(self._threads, worker.parse, given)
            self._idle.put_nowait(worker)
            return parsed
        except TimeoutError:
            # That says nothing of the parser, so it is no miss.
            raise Unavailable("parser_busy", "No copy of the parser is free. Try again.") from None
        finally:
            self._parsing -= 1

    async def _free_worker(self) -> Worker:
        while True:
            for _ in range(
                min(self._parsing + _SPARE, self._most) - len(self._workers) - len(self._starting)
            ):
                self._starting.add(start := asyncio.create_task(self._add_a_worker()))
                start.add_done_callback(self._starting.discard)
            worker = await self._idle.get()
            if worker.is_running:
                return worker
            self._workers.remove(worker)

    async def _add_a_worker(self) -> None:
        try:
            worker = await asyncio.get_running_loop().run_in_executor(self._threads, self._started)
        except BadInput as refusal:
            logging.getLogger(__name__).error(refusal.message)
            return
        self._workers.add(worker)
        self._idle.put_nowait(worker)

    def close(self) -> None:
        """Ends every worker at once."""
        for worker in self._workers:
            worker.stop()


@dataclass(frozen=True)
class Parsers:
    """Those that the command line named, by condition. The demo's serve only its playground."""

    pools: Mapping[str, Pool] = field(default_factory=dict)
    are_the_demos: bool = False

    def of(self, study: StoredStudy) -> Mapping[str, Pool]:
        """Those that may serve this study."""
        return {} if self.are_the_demos and study.origin != "playground" else self.pools

    def can_host(self, study: StoredStudy) -> bool:
        """Whether it has tasks, and a parser for each of its conditions."""
        design = study.settings.design
        return bool(design and study.settings.tasks and self.of(study).keys() >= set(design.conditions))


NO_PARSERS = Parsers()

"""Feeds a study's inputs to workers, and records results as they come so that a run can resume."""

import json
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from firststrike.errors import BadInput, Unavailable, quoted
from firststrike.events.schema import MAX_LIST, MAX_NAME, MAX_TEXT
from firststrike.events.tidy import storable
from firststrike.replay.worker import Parsed, Worker, is_url
from firststrike.reports.view import View
from firststrike.store import runs
from firststrike.store.runs import Result, Run

_SAVE_EVERY_S, _SAVE_EVERY_RESULTS = 0.5, 2000
HISTORY_KEPT = 20


class Replayer:
    def __init__(
        self, view: View, name: str, parser: str, *, restart: bool = False, retry_failed: bool = False
    ) -> None:
        if not 0 < len(name) <= MAX_NAME or not name.isprintable():
            raise BadInput("bad_name", f"A run's name is 1 to {MAX_NAME} printable characters.")
        self.view, self.name, self.parser, self.restart = view, name, parser, restart
        with view.database.read() as connection:
            earlier = None if restart else runs.find(connection, view.study, name)
            results = runs.results(connection, earlier) if earlier else []
        if earlier and earlier.parser != _shown(parser):
            message = f"The run {quoted(name)} was made with {earlier.parser}. Choose another name, or pass --restart."
            raise BadInput("run_exists", message)
        done = [result.interaction for result in results if not (retry_failed and result.error)]
        self.kept = len(done)
        self.waiting = view.selection.interactions.select(
            "id", "text", "situation", "piece", "attempt", "result"
        )
        self.waiting = self.waiting.filter(~pl.col("id").is_in(done))

    def _inputs(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Earlier attempts come from the whole log, whatever the filters."""
        everything = self.view.log.interactions.select("piece", "attempts", "text")
        for chunk in self.waiting.iter_slices(5000):
            own = everything.filter(pl.col("attempts") > 1).join(
                chunk, on="piece", how="semi", maintain_order="left"
            )
            texts = dict(own.group_by("piece").agg("text").iter_rows())
            for name, text, situation, piece, attempt, result in chunk.iter_rows():
                history = (
                    texts[piece][max(0, attempt - 1 - HISTORY_KEPT) : attempt - 1]
                    if result and attempt > 1
                    else []
                )
                yield name, {"text": text, "situation": situation, "history": history}

    def run(self, concurrency: int, timeout: float, on_progress: Callable[[int], None]) -> Run:
        workers = [Worker(self.parser, timeout) for _ in range(concurrency)]
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

        def parse(name: str, given: dict[str, Any]) -> tuple[str, Parsed]:
            worker = idle.get()
            try:
                return name, worker.parse(given)
            finally:
                idle.put(worker)

        with ThreadPoolExecutor(concurrency) as pool:
            try:
                for worker in workers:
                    idle.put(worker)
                if len(self.waiting):
                    workers[0].start()
                return self._record(_bounded(pool, parse, self._inputs(), concurrency), on_progress)
            finally:
                for worker in workers:
                    worker.stop()

    def _record(self, parsed: Iterator[tuple[str, Parsed]], on_progress: Callable[[int], None]) -> Run:
        results, saved = list[Result](), time.monotonic()
        try:
            for name, outcome in parsed:
                if outcome.unreachable:
                    # That says nothing of the parser, so it is no miss.
                    raise Unavailable(
                        "unreachable",
                        f"{_shown(self.parser)} can't be reached ({outcome.error}). Run again to resume.",
                    )
                ids = [storable(candidate)[:MAX_TEXT] for candidate in outcome.candidates[:MAX_LIST]]
                results.append(
                    Result(name, json.dumps(ids), outcome.parse_ms, outcome.error and storable(outcome.error))
                )
                on_progress(1)
                if time.monotonic() - saved > _SAVE_EVERY_S or len(results) >= _SAVE_EVERY_RESULTS:
                    self._save(results)
                    saved = time.monotonic()
        finally:
            if results:
                self._save(results)
        return self._save(results)

    def _save(self, results: list[Result]) -> Run:
        with self.view.database.write() as connection:
            if self.restart:
                runs.delete(connection, self.view.study, self.name)
            run = runs.start(connection, self.view.study, self.name, _shown(self.parser))
            runs.record(connection, self.view.study, run, results)
        self.restart = False
        results.clear()
        return run


def _bounded(
    pool: ThreadPoolExecutor, work: Callable[..., Any], inputs: Iterator[tuple[Any, ...]], most: int
) -> Iterator[Any]:
    running: set[Future[Any]] = set()
    while running := running | {pool.submit(work, *given) for given in islice(inputs, most - len(running))}:
        # Once Polars is loaded, Ctrl-C doesn't end a wait that has no timeout.
        finished, running = wait(running, 0.2, FIRST_COMPLETED)
        yield from (future.result() for future in finished)


def _shown(parser: str) -> str:
    """A URL's credentials and query may be secret, so they are not stored."""
    if not is_url(parser):
        return parser
    parts = urlsplit(parser)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

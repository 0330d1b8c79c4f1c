"""Feeds a study's inputs to workers, and records results as they come so that a run can resume."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.changes.parsers.worker import Parsed, Worker, shown
from firststrike.errors import BadInput, Unavailable, quoted
from firststrike.model.annotations import Run, RunResult
from firststrike.model.events.schema import MAX_LIST, MAX_NAME, MAX_TEXT
from firststrike.model.events.tidy import storable
from firststrike.store.database import Database
from firststrike.store.rows import runs
from firststrike.store.rows.studies import StoredStudy

_SAVE_EVERY_S, _SAVE_EVERY_RESULTS = 0.5, 2000
HISTORY_KEPT = 20
# Each interaction's id, and what the parser is given.
_Inputs = Iterator[tuple[str, dict[str, Any]]]


class Replayer:
    """One run over the inputs that an analysis selects. `kept` results are there already, and `waiting` are not."""

    def __init__(
        self,
        database: Database,
        study: StoredStudy,
        analysis: Analysis,
        *,
        name: str,
        parser: str,
        restart: bool = False,
        retry_failed: bool = False,
    ) -> None:
        if not 0 < len(name) <= MAX_NAME or not name.isprintable():
            raise BadInput("bad_name", f"A run's name is 1 to {MAX_NAME} printable characters.")
        if analysis.sample.interactions.is_empty():
            raise BadInput(
                "no_interactions", " ".join(["There is nothing to replay.", *analysis.filter_doubts])
            )
        self._database, self._study, self._log = database, study, analysis.log
        self.name, self.parser, self.restart = name, parser, restart
        earlier = None if restart else {run.name: run for run in analysis.log.archive.runs()}.get(name)
        results = analysis.log.archive.results(earlier) if earlier else []
        if earlier and earlier.parser != shown(parser):
            message = f"The run {quoted(name)} was made with {earlier.parser}. Choose another name, or pass --restart."
            raise BadInput("run_exists", message)
        done = [result.interaction for result in results if not (retry_failed and result.error)]
        self.kept = len(done)
        columns = ("id", "text", "situation", "first_row", "attempt", "negotiation_result")
        self.waiting = analysis.sample.interactions.select(columns).filter(~pl.col("id").is_in(done))

    def _inputs(self) -> _Inputs:
        """Earlier attempts come from the whole log, whatever the filters."""
        everything = self._log.interactions.select("first_row", "attempts", "text")
        for chunk in self.waiting.iter_slices(5000):
            retried = everything.filter(pl.col("attempts") > 1).join(
                chunk, on="first_row", how="semi", maintain_order="left"
            )
            texts = dict(retried.group_by("first_row").agg("text").iter_rows())
            for name, text, situation, first_row, attempt, result in chunk.iter_rows():
                history = []
                if result and attempt > 1:
                    history = texts[first_row][max(0, attempt - 1 - HISTORY_KEPT) : attempt - 1]
                yield name, {"text": text, "situation": situation, "history": history}

    def run(self, *, concurrency: int, timeout: float, on_progress: Callable[[int], None]) -> Run:
        """Parses what is waiting, saving as it goes."""
        workers = [Worker(self.parser, timeout) for _ in range(concurrency)]
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                if len(self.waiting):
                    workers[0].start()
                return self._record(_parsed(pool, workers, self._inputs()), on_progress)
            finally:
                for worker in workers:
                    worker.stop()

    def _record(self, parsed: Iterator[tuple[str, Parsed]], on_progress: Callable[[int], None]) -> Run:
        results, saved = list[RunResult](), time.monotonic()
        try:
            for name, outcome in parsed:
                if outcome.unreachable:
                    # That says nothing of the parser, so it is no miss.
                    raise Unavailable(
                        "unreachable",
                        f"{shown(self.parser)} can't be reached ({outcome.error}). Run again to resume.",
                    )
                results.append(_as_result(name, outcome))
                on_progress(1)
                if time.monotonic() - saved > _SAVE_EVERY_S or len(results) >= _SAVE_EVERY_RESULTS:
                    self._save(results)
                    saved = time.monotonic()
        finally:
            if results:
                self._save(results)
        return self._save(results)

    def _save(self, results: list[RunResult]) -> Run:
        with self._database.write() as connection:
            if self.restart:
                runs.delete(connection, self._study, name=self.name)
            run = runs.start(connection, self._study, self.name, shown(self.parser))
            runs.record(connection, self._study, run, results)
        self.restart = False
        results.clear()
        return run


def _as_result(interaction: str, parsed: Parsed) -> RunResult:
    ids = [storable(candidate["id"])[:MAX_TEXT] for candidate in parsed.candidates[:MAX_LIST]]
    slots = [candidate.get("slots") for candidate in parsed.candidates[:MAX_LIST]]
    has_slots = any(given is not None for given in slots)
    return RunResult(
        interaction=interaction,
        candidates=json.dumps(ids),
        parse_ms=parsed.parse_ms,
        error=parsed.error and storable(parsed.error),
        slots=storable(json.dumps(slots, ensure_ascii=False)) if has_slots else None,
    )


def _parsed(pool: Executor, workers: list[Worker], inputs: _Inputs) -> Iterator[tuple[str, Parsed]]:
    """Gives each worker the next input whenever it is idle."""
    idle, running = workers[::-1], {}
    while True:
        for name, given in islice(inputs, len(idle)):
            worker = idle.pop()
            running[pool.submit(worker.parse, given)] = name, worker
        if not running:
            return
        # Once Polars is loaded, Ctrl-C doesn't end a wait that has no timeout.
        for future in wait(running, 0.2, FIRST_COMPLETED).done:
            name, worker = running.pop(future)
            idle.append(worker)
            yield name, future.result()

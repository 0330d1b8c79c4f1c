"""Awkward work that must stay in proportion: wide events, a large erasure, a crowd of pages, and many labels."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

from benchmarks import workload
from benchmarks.figures import Figure
from benchmarks.servers import Server
from benchmarks.serving import OURS, batches, new_study

_STUDIES = "/api/v1/studies"


def measure(url: str) -> Iterator[Figure]:
    """Each case has a server of its own, so that its peak memory is its own."""
    for case in (_wide_events, _erasure, _crowd_of_pages, _many_labels):
        with Server(OURS, url) as server:
            yield from case(server)


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _wide_events(server: Server) -> Iterator[Figure]:
    ids = [f"document-{number}" for number in range(1000)]
    events = (
        json.dumps(
            {"participant": f"p{number % 10}", "text": "find it", "candidates": ids, "oracle": ids[10:]}
        )
        for number in range(250)
    )
    server.post_all("wide", new_study(server, "wide"), events, 1)
    for path in (f"{_STUDIES}/wide/candidates.csv", f"{_STUDIES}/wide/bundle.zip", "/studies/wide/diagnose"):
        server.seconds(path)
    work = "Memory, exporting and diagnosing 250 events of 1,000 candidates and 990 right ids"
    yield Figure(work, server.mebibytes("VmHWM"), "MiB")


def _erasure(server: Server) -> Iterator[Figure]:
    def erase(theirs: int) -> float:
        """Two in seventeen of the study's events are other people's."""
        slug = f"erase-{theirs}"
        events = (
            json.dumps(json.loads(event) | {"participant": "leaver" if number % 17 < 15 else "stayer"})
            for number, event in enumerate(workload.events())
        )
        server.post_all(slug, new_study(server, slug), batches(events, theirs // 15 * 17), 2)
        return _seconds(lambda: server.open(f"{_STUDIES}/{slug}/participants/leaver", method="DELETE"))

    small = erase(15_000)
    yield Figure("Erasing 150,000 events, against 15,000", erase(150_000), "s", small)


def _crowd_of_pages(server: Server) -> Iterator[Figure]:
    events, key = workload.events(), new_study(server, "crowd")
    server.post_all("crowd", key, batches(events, 100_000), 2)

    def waits() -> tuple[float, float]:
        return server.post_all("crowd", key, batches(events, 500), 1)[0], server.seconds("/healthz")

    idle = [waits() for _ in range(10)]
    with ThreadPoolExecutor(80) as pool:
        # Each has its own filter, so that none can use another's result.
        pages = [pool.submit(server.seconds, f"/studies/crowd/diagnose?top_n={n}") for n in range(1, 81)]
        busy = [waits()]
        while not all(page.done() for page in pages):
            busy.append(waits())
            time.sleep(0.5)
        for page in pages:
            page.result()
    for index, work in enumerate(("a batch", "/healthz")):
        slowest, usual = max(pair[index] for pair in busy), statistics.median(pair[index] for pair in idle)
        yield Figure(
            f"The longest wait of {work} among 80 Diagnose pages", 1000 * slowest, "ms", 1000 * usual
        )


def _many_labels(server: Server) -> Iterator[Figure]:
    events, key, numbers = workload.events(), new_study(server, "labels"), count()
    server.post_all("labels", key, batches(events, 110_000), 2)

    def label(how_many: int) -> None:
        labels = [
            {"interaction": workload.id_of(n), "labeler": "ann", "oracle": ["a"]}
            for n in islice(numbers, how_many)
        ]
        server.open(f"{_STUDIES}/labels/labels", labels)

    def report_after(change: Callable[[], object]) -> float:
        report = f"{_STUDIES}/labels/report"
        server.seconds(report)
        return statistics.median(_seconds(lambda: (change(), server.seconds(report))) for _ in range(5))

    changes: dict[str, Callable[[], object]] = {
        "label": lambda: label(1),
        "event": lambda: server.post_all("labels", key, islice(events, 1), 1),
    }
    with_few = {name: report_after(change) for name, change in changes.items()}
    for _ in range(10):
        label(10_000)
    for name, change in changes.items():
        yield Figure(
            f"One more {name} and a report, at 100,000 labels", report_after(change), "s", with_few[name]
        )

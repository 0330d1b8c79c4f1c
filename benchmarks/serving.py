"""Ingest, reports and pages on one database, each beside its baseline."""

import json
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, takewhile
from pathlib import Path

from benchmarks import client_cost, workload
from benchmarks.baselines import PlainQuery
from benchmarks.figures import Figure, in_turn
from benchmarks.servers import Server
from benchmarks.tree_scoring import COMMAND

OURS, FLOOR = (COMMAND, "serve"), (sys.executable, "-m", "benchmarks.floor")
PAGES = (
    *("", "/accuracy", "/negotiation", "/speed", "/trees", "/compare", "/scale-up", "/diagnose"),
    *("/label/next", "/agreement", "/replay", "/health", "/exclusions"),
    *("/interactions", "/interactions?q=water+safe&sort=slowest", "/negotiations/50000"),
)
_FILTERS = ("condition=a", "condition=b", "from=2026-02-03", "from=2026-02-04", "situation=s1&situation=s2")
_BATCH = 500


def new_study(server: Server, slug: str) -> str:
    criteria = [{"measure": "first_strike", "at_least": 0.6}, {"measure": "latency_p95", "at_most": 1000}]
    return str(json.load(server.open("/api/v1/studies", {"slug": slug, "criteria": criteria}))["ingest_key"])


def batches(events: Iterator[str], count: int) -> Iterator[str]:
    return (f"[{','.join(islice(events, _BATCH))}]" for _ in range(count // _BATCH))


def _rate(server: Server, study: str, key: str, bodies: Sequence[str], connections: int) -> float:
    started = time.perf_counter()
    server.post_all(study, key, iter(bodies), connections)
    seconds = time.perf_counter() - started
    server.wait_until_idle()
    return len(bodies) / seconds


def ingest(url: str, folder: Path, *, detailed: bool) -> Iterator[Figure]:
    starts: dict[Sequence[str], list[float]] = {OURS: [], FLOOR: []}
    for command in (OURS, FLOOR) * 3:
        with Server(command, url) as server:
            starts[command].append(server.start_seconds)
    yield Figure("Start to healthy", statistics.median(starts[OURS]), "s", statistics.median(starts[FLOOR]))
    events = workload.events(detailed=detailed)
    with Server(OURS, url) as ours, Server(FLOOR) as floor:
        yield Figure("Memory, idle", ours.mebibytes("VmRSS"), "MiB")
        key = new_study(ours, "ingest")

        def rates_in_turn(work: str, rounds: list[list[str]], connections: int, each: int) -> Figure:
            """The two servers take turns, so that a slow spell of the machine falls on both."""
            rates = [
                [each * _rate(s, "ingest", key, bodies, connections) for s in (ours, floor)]
                for bodies in rounds
            ]
            rate, baseline = map(statistics.median, zip(*rates, strict=True))
            return Figure(work, rate, "events/s", baseline)

        yield rates_in_turn(
            "Single events, 16 connections", [list(islice(events, 3000)) for _ in range(5)], 16, 1
        )
        yield rates_in_turn("Batches of 500", [list(batches(events, 40_000)) for _ in range(5)], 4, _BATCH)
        cost, baseline = client_cost.measure(f"http://127.0.0.1:{ours.port}", "ingest", key, folder)
        yield Figure("Client.log", cost, "µs", baseline)


def after_new_events(server: Server, study: str, key: str, events: Iterator[str], path: str) -> float:
    """The seconds of a request that follows ten new events."""
    server.post_all(study, key, islice(events, 10), 1)
    return server.seconds(path)


def reading(url: str, sizes: Sequence[int], folder: Path, *, detailed: bool) -> Iterator[Figure]:
    events, filled = workload.events(detailed=detailed), 0
    with Server(OURS, url) as server:
        key = new_study(server, "large")
    for size in sizes:
        with Server(OURS, url) as server:
            server.post_all("large", key, batches(events, size - filled), 2)
            server.wait_until_idle()
        filled, query = size, PlainQuery(size, folder)
        with Server(OURS, url) as server:
            yield from _reports(server, key, events, query, f"at {size:,}")
            if size == sizes[-1]:
                yield from _pages(server, statistics.median(query() for _ in range(3)))
                yield from _under_load(server, key, events)
            yield Figure(f"Memory, peak at {size:,}", server.mebibytes("VmHWM"), "MiB")


def _reports(server: Server, key: str, events: Iterator[str], query: PlainQuery, at: str) -> Iterator[Figure]:
    report = "/api/v1/studies/large/report"
    yield Figure(f"First report after a restart, {at}", server.seconds(report), "s", query())
    yield in_turn(
        f"Report just after new events, {at}",
        lambda: after_new_events(server, "large", key, events, report),
        query,
    )
    filters = iter(_FILTERS)
    yield in_turn(
        f"Report with a new filter, {at}", lambda: server.seconds(f"{report}?{next(filters)}"), query
    )


def _pages(server: Server, plain: float) -> Iterator[Figure]:
    times = {page: server.seconds(f"/studies/large{page}") for page in PAGES}
    slowest = max(times, key=lambda page: times[page])
    again = max(server.seconds(f"/studies/large{page}") for page in PAGES)
    yield Figure("The median page, first visit", statistics.median(times.values()), "s", plain)
    yield Figure(f"The slowest page ({slowest or 'overview'}), first visit", times[slowest], "s", plain)
    yield Figure("The slowest page, second visit", again, "s", plain)


def _under_load(server: Server, key: str, events: Iterator[str]) -> Iterator[Figure]:
    def p99(bodies: Iterator[str]) -> float:
        return 1000 * statistics.quantiles(server.post_all("large", key, bodies, 4, gap=0.04), n=100)[-1]

    idle = p99(islice(events, 600))
    with ThreadPoolExecutor(2) as pool:
        export = pool.submit(server.seconds, "/api/v1/studies/large/interactions.csv")

        def watch() -> None:
            while not export.done():
                server.seconds("/studies/large")
                time.sleep(2)

        dashboard = pool.submit(watch)
        busy = p99(takewhile(lambda _: not export.done(), events))
        dashboard.result()
    yield Figure("Ingest p99 during an export and a dashboard", busy, "ms", idle)
    yield Figure("That export", export.result(), "s")

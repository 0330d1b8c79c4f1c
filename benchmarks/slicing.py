"""Reports and pages by a key of the metadata, each beside the plain query."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import workload
from benchmarks.baselines import PlainQuery
from benchmarks.figures import Figure, in_turn
from benchmarks.servers import Server
from benchmarks.serving import OURS, after_new_events, batches, new_study

_PAGES = {
    "Overview, split by a number in bins": "?split=metadata.tokens",
    "Overview, split by a key with a value for each event": "?split=metadata.request",
    "Compare within the slices of a key": "/compare?by=metadata.language",
    "Diagnose, with the worst slices and slots": "/diagnose",
}


def measure(url: str, size: int, folder: Path) -> Iterator[Figure]:
    """On one study of this many events, with metadata and slots."""
    events, query = workload.events(detailed=True), PlainQuery(size, folder)
    slug, at = f"sliced-{size}", f"at {size:,}"
    report = f"/api/v1/studies/{slug}/report"
    by_language = f"{report}?by=metadata.language"
    with Server(OURS, url) as server:
        key = new_study(server, slug)
        server.post_all(slug, key, batches(events, size), 2)
        server.seconds(report)
    with Server(OURS, url) as server:
        yield Figure(f"First report after a restart, {at}", server.seconds(report), "s", query())
        yield Figure(f"Report by a key, the first time, {at}", server.seconds(by_language), "s", query())
        yield in_turn(f"Report by that key again, {at}", lambda: server.seconds(by_language), query)
        yield in_turn(
            f"The same just after new events, {at}",
            lambda: after_new_events(server, slug, key, events, by_language),
            query,
        )
        for work, page in _PAGES.items():
            yield Figure(f"{work}, {at}", server.seconds(f"/studies/{slug}{page}"), "s", query())
        yield Figure(f"Memory, peak with metadata and slots {at}", server.mebibytes("VmHWM"), "MiB")

"""What `Client.log` costs its caller, beside a bare `json.dumps` of the same event."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from firststrike.client import Client

CALLS = 20_000
EVENT = {
    "participant": "p03",
    "condition": "indexed",
    "text": "what do the specks look like",
    "candidates": [{"id": f"representation-{rank}", "score": round(1 / rank, 3)} for rank in range(1, 8)],
    "accepted": "representation-1",
    "latency_ms": 140,
}


def _microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.mean(times) * 1e6


def measure(url: str, study: str, key: str, folder: Path) -> tuple[float, float]:
    """Mean microseconds for `log` while the sender runs, and for the baseline."""
    baseline = _microseconds(lambda: json.dumps(EVENT))
    with Client(url, study, key, spool=folder) as client:
        cost = _microseconds(lambda: client.log(**EVENT))
        client.flush(120)
    return cost, baseline

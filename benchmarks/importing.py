"""Time and peak memory of `firststrike import` on a CSV file."""

import csv
import json
import os
import subprocess
import time
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from benchmarks import workload
from benchmarks.serving import Figure
from benchmarks.tree_scoring import COMMAND

_COLUMNS = (
    "participant",
    "condition",
    "situation",
    "time",
    "text",
    "candidates",
    "accepted_rank",
    "latency_ms",
)


def measure(url: str, sizes: Sequence[int], folder: Path) -> Iterator[Figure]:
    """The largest size, against the smallest. The rows have no ids, which is the costlier case."""
    file, costs = folder / "import.csv", list[tuple[float, float]]()
    for size in (sizes[0], sizes[-1]):
        with file.open("w", newline="") as stream:
            writer = csv.DictWriter(stream, _COLUMNS, extrasaction="ignore")
            writer.writeheader()
            for event in map(json.loads, islice(workload.events(), size)):
                writer.writerow(
                    event | {"candidates": "|".join(found["id"] for found in event["candidates"])}
                )
        started = time.perf_counter()
        process = subprocess.Popen(
            [COMMAND, "import", f"import-{len(costs)}", file],
            env=os.environ | {"FIRSTSTRIKE_DATABASE_URL": url},
            stdout=subprocess.DEVNULL,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise RuntimeError("The import failed.")
        costs.append(((time.perf_counter() - started) / size * 1e6, usage.ru_maxrss / 1024))
    small, large = costs
    yield Figure(f"CSV import at {sizes[-1]:,} against {sizes[0]:,}: time a row", large[0], "µs", small[0])
    yield Figure("The same: peak memory", large[1], "MiB", small[1])

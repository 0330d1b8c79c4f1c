"""Imports and exports, each beside the plain loop over the same events."""

import csv
import json
import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks import workload
from benchmarks.baselines import plain_loop
from benchmarks.figures import Figure, in_turn
from benchmarks.servers import Server
from benchmarks.serving import OURS
from benchmarks.tree_scoring import COMMAND

# Above this size, one round takes minutes.
_LARGEST_REPEATED = 500_000


def _as_row(event: dict[str, Any]) -> dict[str, Any]:
    """As a spreadsheet has it: bars between the ids and between the scores, and a column for each key."""
    candidates = event["candidates"]
    row: dict[str, Any] = {"outcome": "", "accepted_rank": ""} | event | event.get("metadata", {})
    row.pop("metadata", None)
    row["candidates"] = "|".join(candidate["id"] for candidate in candidates)
    row["scores"] = "|".join(str(candidate["score"]) for candidate in candidates)
    if "slots" in candidates[0]:
        row["predicted_slots"] = json.dumps(candidates[0]["slots"])
    return row


def write_files(size: int, folder: Path, *, detailed: bool) -> tuple[Path, Path]:
    """The same events as JSON Lines and as CSV."""
    lines, table = folder / "events.jsonl", folder / "events.csv"
    with lines.open("w") as stream:
        stream.writelines(f"{line}\n" for line in islice(workload.events(detailed=detailed), size))
    with lines.open() as source, table.open("w", newline="") as stream:
        rows = map(_as_row, map(json.loads, source))
        first = next(rows)
        writer = csv.DictWriter(stream, list(first))
        writer.writeheader()
        writer.writerow(first)
        writer.writerows(rows)
    return lines, table


class _Imports:
    """Runs the command, each time into a new study. On SQLite the file is new too, as the plain loop's is."""

    def __init__(self, postgres: str | None, folder: Path) -> None:
        self._folder = folder
        self.url = postgres or f"sqlite:///{folder}/imported.db"
        self.slug = ""
        self.peak_mebibytes = 0.0

    def seconds(self, file: Path) -> float:
        for old in self._folder.glob("imported.db*"):
            old.unlink()
        self.slug = f"import-{time.time_ns()}"
        started = time.perf_counter()
        process = subprocess.Popen(
            [COMMAND, "import", self.slug, file],
            env=os.environ | {"FIRSTSTRIKE_DATABASE_URL": self.url},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise RuntimeError(f"The import of {file} failed.")
        self.peak_mebibytes = max(self.peak_mebibytes, usage.ru_maxrss / 1024)
        return time.perf_counter() - started


def measure(postgres: str | None, size: int, folder: Path, *, detailed: bool) -> Iterator[Figure]:
    """An import is the whole command. An export is a download from a server that has the study in memory."""
    lines, table = write_files(size, folder, detailed=detailed)
    rounds = 3 if size <= _LARGEST_REPEATED else 1
    imports, loop = _Imports(postgres, folder), partial(plain_loop, lines)
    for name, file in (("CSV", table), ("JSON Lines", lines)):
        yield in_turn(f"Import {name}, at {size:,}", partial(imports.seconds, file), loop, rounds=rounds)
    yield Figure(f"Memory, peak of an import at {size:,}", imports.peak_mebibytes, "MiB")
    with Server(OURS, imports.url) as server:
        study = f"/api/v1/studies/{imports.slug}"
        server.seconds(f"{study}/report")
        for name in ("interactions.csv", "candidates.csv"):
            download = partial(server.seconds, f"{study}/{name}")
            yield in_turn(f"Export {name}, at {size:,}", download, loop, rounds=rounds)

"""What hosting adds to a parser's own time with 50 people at work, and whether enrolling slows as a study fills."""

import http.client
import json
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from benchmarks.figures import Figure
from benchmarks.servers import Server
from benchmarks.serving import OURS

_PEOPLE, _TASKS, _ENROLLED = 50, 12, 2000
_STUDY = {
    "design": {"kind": "between", "conditions": ["a"]},
    "tasks": [{"id": f"t{number}", "goal": "A goal", "oracle": ["c0"]} for number in range(_TASKS)],
}


def parser(text: str) -> list[dict[str, str]]:
    """It takes a tenth of a second, and gives its own time as each label."""
    started = time.perf_counter()
    time.sleep(0.1)
    return [{"id": f"c{rank}", "label": str(time.perf_counter() - started)} for rank in range(7)]


def _take_part(server: Server, key: str, name: str) -> list[float]:
    """The seconds that were added to each parse. They spend one to three seconds on each screen, which is fast."""
    connection, rng, added = http.client.HTTPConnection("127.0.0.1", server.port), random.Random(name), []

    def post(path: str, **body: object) -> Any:
        connection.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {key}"})
        return json.load(connection.getresponse())

    act = partial(post, "/take/hosted/next", participant=name)
    screen = act(agrees=True)
    while screen["kind"] != "finished":
        time.sleep(rng.uniform(1, 3))
        if screen["kind"] == "rating":
            screen = act(at=screen["at"], answers={"speed": 4})
            continue
        started = time.perf_counter()
        reply = post(
            "/api/v1/studies/hosted/parses", participant=name, task=screen["task"], text="t", attempt=1
        )
        waited = time.perf_counter() - started
        added.append(waited - float(reply["candidates"][0]["label"]))
        post(
            "/api/v1/studies/hosted/events",
            type="feedback",
            interaction=reply["id"],
            painted_ms=waited * 1000,
        )
        time.sleep(rng.uniform(1, 3))
        screen = act(at=screen["at"], choice=1)
    return added


def _enroll(server: Server, name: str) -> float:
    started = time.perf_counter()
    server.open("/api/v1/studies/filling/enrollments", {"participant": name}).read()
    seconds = time.perf_counter() - started
    server.open("/api/v1/studies/filling/events", {"participant": name, "task": "t0", "text": "t"}).read()
    return seconds


def measure(url: str) -> Iterator[Figure]:
    command = (
        "env",
        "FIRSTSTRIKE_ENROLLMENTS_PER_MINUTE=0",
        *OURS,
        "--parser",
        "a=benchmarks.hosting:parser",
    )
    with Server(command, url) as server, ThreadPoolExecutor(_PEOPLE) as people:
        key = json.load(server.open("/api/v1/studies", {"slug": "hosted", **_STUDY}))["ingest_key"]
        server.wait_until_idle()
        alone = _take_part(server, key, "alone")
        everyone = people.map(partial(_take_part, server, key), (f"p{number}" for number in range(_PEOPLE)))
        p95 = statistics.quantiles([seconds for theirs in everyone for seconds in theirs], n=20)[-1]
        yield Figure(
            "Added to a parse at p95, 50 people at once", p95 * 1000, "ms", statistics.median(alone) * 1000
        )
        server.open("/api/v1/studies", {"slug": "filling", **_STUDY}).read()
        times = [_enroll(server, f"p{number}") * 1000 for number in range(_ENROLLED)]
        yield Figure(
            "Enrolling the 2,000th person",
            statistics.median(times[-50:]),
            "ms",
            statistics.median(times[:50]),
        )

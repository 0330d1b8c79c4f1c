"""Simulated events with seven scored candidates, and the plain query over as many rows."""

import json
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

PARTICIPANTS, SITUATIONS, REPRESENTATIONS = 1000, 1000, 300
_WORDS = (
    "what",
    "do",
    "the",
    "specks",
    "look",
    "like",
    "is",
    "water",
    "safe",
    "when",
    "did",
    "my",
    "bill",
    "change",
)


def events() -> Iterator[str]:
    """Without end. Times are a little out of order, as they are when many clients send."""
    rng = random.Random(1)
    offers = [
        json.dumps(
            [{"id": f"representation-{n}", "score": round(0.9 / rank, 3)} for rank, n in enumerate(names, 1)]
        )
        for names in (rng.sample(range(REPRESENTATIONS), 7) for _ in range(5000))
    ]
    texts = [" ".join(rng.choices(_WORDS, k=6)) for _ in range(5000)]
    number = count()
    for negotiation in count():
        who, situation = rng.randrange(PARTICIPANTS), rng.randrange(SITUATIONS)
        names = f'"participant":"p{who}","condition":"{"ab"[negotiation % 2]}","situation":"s{situation}"'
        for attempt in count():
            luck = rng.random()
            ending = f'"accepted_rank":{1 + int(luck**3 * 20)}' if luck < 0.7 else '"outcome":"reject"'
            yield (
                f'{{"id":"i-{next(number)}",{names},"time":{1_770_000_000 + negotiation * 30 + attempt * 20},'
                f'"text":"{rng.choice(texts)}","candidates":{rng.choice(offers)},{ending},'
                f'"repertoire_size":{100 * (1 + who % 3)},"speed_rating":{1 + who % 5},'
                f'"latency_ms":{40 + 900 * rng.random() ** 3:.1f},"parse_ms":{30 * luck:.1f}}}'
            )
            if luck < 0.7:
                break


def plain_query_seconds(rows: int, folder: Path) -> float:
    """One GROUP BY participant and condition with three aggregates; the best of three."""
    rng, file = random.Random(1), folder / f"plain-{rows}.db"
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("CREATE TABLE interactions (participant, condition, text, accepted, latency_ms)")
        made = (
            (f"p{rng.randrange(PARTICIPANTS)}", "ab"[n % 2], " ".join(_WORDS[:6]), n % 3 > 0, n % 900.5)
            for n in range(rows)
        )
        connection.executemany("INSERT INTO interactions VALUES (?, ?, ?, ?, ?)", made)
        connection.commit()
        times = []
        for _ in range(3):
            started = time.perf_counter()
            connection.execute(
                "SELECT participant, condition, count(*), sum(accepted), avg(latency_ms) FROM interactions GROUP BY 1, 2"
            ).fetchall()
            times.append(time.perf_counter() - started)
    file.unlink()
    return min(times)

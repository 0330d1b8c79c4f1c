"""Simulated events with seven scored candidates."""

import hashlib
import json
import random
from collections.abc import Iterator
from itertools import count
from uuid import UUID

PARTICIPANTS, SITUATIONS, REPRESENTATIONS = 1000, 1000, 300
_WORDS = (
    *("what", "do", "the", "specks", "look", "like", "is"),
    *("water", "safe", "when", "did", "my", "bill", "change"),
)


def id_of(number: int) -> str:
    """A UUID, as scattered as those that real clients send."""
    return str(UUID(bytes=hashlib.blake2b(str(number).encode(), digest_size=16).digest(), version=4))


def events(*, detailed: bool = False) -> Iterator[str]:
    """Without end. `detailed` ones have metadata and slots."""
    return _with_details(_plain()) if detailed else _plain()


def _plain() -> Iterator[str]:
    """Times are a little out of order, as they are when many clients send."""
    rng = random.Random(1)
    offers = [
        json.dumps(
            [{"id": f"representation-{n}", "score": round(0.9 / rank, 3)} for rank, n in enumerate(names, 1)]
        )
        for names in (rng.sample(range(REPRESENTATIONS), 7) for _ in range(5000))
    ]
    texts = [" ".join(rng.choices(_WORDS, k=6)) for _ in range(5000)]
    ids = map(id_of, count())
    for negotiation in count():
        who, situation = rng.randrange(PARTICIPANTS), rng.randrange(SITUATIONS)
        names = f'"participant":"p{who}","condition":"{"ab"[negotiation % 2]}","situation":"s{situation}"'
        for attempt in count():
            luck = rng.random()
            ending = f'"accepted_rank":{1 + int(luck**3 * 20)}' if luck < 0.7 else '"outcome":"reject"'
            yield (
                f'{{"id":"{next(ids)}",{names},"time":{1_770_000_000 + negotiation * 30 + attempt * 20},'
                f'"text":"{rng.choice(texts)}","candidates":{rng.choice(offers)},{ending},'
                f'"repertoire_size":{100 * (1 + who % 3)},"speed_rating":{1 + who % 5},'
                f'"latency_ms":{40 + 900 * rng.random() ** 3:.1f},"parse_ms":{30 * luck:.1f}}}'
            )
            if luck < 0.7:
                break


def _with_details(lines: Iterator[str]) -> Iterator[str]:
    """The first two candidates have slots. One key of the metadata has a value for each event."""
    rng = random.Random(1)
    for event in map(json.loads, lines):
        for candidate in event["candidates"][:2]:
            candidate["slots"] = {"time": rng.randrange(24), "place": f"place {rng.randrange(500)}"}
        event["metadata"] = {
            "language": rng.choice(("en", "de", "fr", "ja")),
            "device": rng.choice(("phone", "laptop")),
            "tokens": rng.randrange(2000),
            "request": f"{rng.getrandbits(64):x}",
        }
        yield json.dumps(event)

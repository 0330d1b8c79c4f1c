"""Builds logs, and measures them without a database."""

import random

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.query import read_query
from firststrike.log.in_memory import log_of
from firststrike.model.events.batch import check_batch
from firststrike.model.settings.study import Settings

START = 1_772_357_400


def analysis_of(events, query=None, annotations=None, **changes):
    """`query` holds URL parameters, and `changes` settings."""
    settings = Settings().changed(changes)
    batch = check_batch(events, settings)
    assert batch.rejected == {}
    log = log_of([event.body for event in batch.events.values()], settings, annotations=annotations)
    return Analysis(log, read_query((query or {}).items()))


def select(events, **changes):
    return analysis_of(events, **changes).sample


def rows_of(events, **settings):
    return {row.metric: row for row in estimate(select(events, **settings))}


def values_of(events, **settings):
    return {key: row.value for key, row in rows_of(events, **settings).items()}


def values_in(report_frame):
    return dict(report_frame.select("metric", "value").iter_rows())


def said(participant="p", **fields):
    return {"text": "t", "participant": participant, **fields}


def negotiation(attempts, participant="p", **accept):
    tries = [said(participant, outcome="reject") for _ in range(attempts - 1)]
    return [*tries, said(participant, outcome="accept", **accept)]


def messy_log(seed, size=120):
    """Distinctly timed events that use every field, with much left out, repeated or late."""
    rng = random.Random(seed)
    events, time = [], START

    def maybe(value, chance=0.7):
        return value if rng.random() < chance else None

    def verdict(candidates):
        kind = rng.choice(["accept", "id", "rank", "reject", "reject", "give_up", None])
        if kind == "id":
            return {"accepted": rng.choice("abcdef")}
        if kind == "rank":
            return {"accepted_rank": rng.randint(1, len(candidates or "abc"))} if candidates != [] else {}
        return {"outcome": kind}

    for index in range(size):
        time += rng.choice([1, 7, 30, 30, 900])
        who = {"participant": maybe(rng.choice("pqrs"), 0.85), "session": maybe("s1", 0.15)}
        who["condition"] = maybe(rng.choice("xy"), 0.9)
        candidates = maybe(rng.choices("abcde", k=rng.choice([0, 1, 1, 3, 5, 9])), 0.85)
        event = {
            "id": f"i{index}",
            "time": time,
            "text": f"text {index}",
            **who,
            "situation": rng.choice(["one"] * 6 + ["two", None]),
            "negotiation": maybe(rng.choice("mn"), 0.2),
            "candidates": candidates,
            "latency_ms": maybe(rng.uniform(20, 2000)),
            "parse_ms": maybe(rng.uniform(0, 20), 0.3),
            "speed_rating": maybe(rng.randint(1, 5), 0.4),
            "oracle": maybe(rng.choices("abcdef", k=rng.choice([0, 1, 1, 3]))) if seed % 2 else None,
        }
        if rng.random() < 0.1:
            events.append(event | {"condition": "mute", "negotiation": None})
            continue
        events.append(event | verdict(candidates))
        for late in range(rng.choice([0, 0, 0, 1, 2])):
            target = f"i{index}" if rng.random() < 0.9 else "never"
            feedback = {"type": "feedback", "id": f"f{index}-{late}", "interaction": target}
            content = verdict(None) | {"speed_rating": maybe(rng.randint(1, 5), 0.4)}
            if any(content.values()):
                events.append(feedback | content | {"time": time + rng.random()})
        if who["participant"] and rng.random() < 0.15:
            events.append(
                {"type": "rating", "id": f"r{index}", "time": time, **who, "speed_rating": rng.randint(1, 5)}
            )
    return [{name: value for name, value in event.items() if value is not None} for event in events]

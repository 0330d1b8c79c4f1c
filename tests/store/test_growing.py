"""A log that is kept up to date in steps must be the log that one fresh load gives."""

import random
from contextlib import closing

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from firststrike.changes.ingest import store_batches
from firststrike.model.annotations import Label
from firststrike.model.events.batch import check_batch
from firststrike.store.cache import Cache
from firststrike.store.migrate import open_database
from firststrike.store.rows import annotations, studies

START = 1_770_000_000
WARM_UP = {"id": "warm-up", "goal": "Try it.", "practice": True}


def interaction(rng, number):
    """Mostly in order of time. Some come late, and some have no participant."""
    lateness = rng.choice([0] * 12 + [35, 900])
    offered = [
        {"id": name, "slots": rng.choice([None, {"n": 1}, {"n": 2}])} for name in rng.sample("abcd", 3)
    ]
    return {
        "id": f"i{number}",
        "time": START + 10 * number - lateness,
        "started": START,
        "participant": rng.choice([None, *(f"p{n}" for n in range(30))]),
        "condition": rng.choice(["a", "b", None]),
        "negotiation": rng.choice([None, None, "n"]),
        "task": rng.choice([None, "t", "warm-up"]),
        "text": "x",
        "candidates": offered,
        "oracle": rng.choice([None, ["a"], ["b", "c"]]),
        "oracle_slots": rng.choice([None, {"n": 1}]),
        **rng.choice([{}, {"outcome": "reject"}, {"outcome": "give_up"}, {"accepted_rank": 2}]),
    }


def feedback(rng, count):
    """On any interaction, even one that is yet to come."""
    verdict = rng.choice(
        [{"outcome": "reject"}, {"accepted": "a"}, {"accepted": "b", "accepted_slots": {"n": 2}}]
    )
    late = rng.choice([{}, {"task": "t"}, {"task": "warm-up"}, {"oracle": ["a"]}])
    return {"type": "feedback", "interaction": f"i{rng.randrange(count + 2)}", **verdict, **late}


def as_text(frame):
    """Each load has its own codes for names."""
    coded = {name: str(dtype) for name, dtype in frame.schema.items() if "Categorical" in str(dtype)}
    return frame.cast(
        {name: pl.List(pl.String) if "List" in dtype else pl.String for name, dtype in coded.items()}
    )


@pytest.mark.parametrize("seed", range(3))
def test_every_step_of_a_growing_study_equals_a_fresh_load(install, seed):
    rng = random.Random(seed)
    with closing(open_database(install.database_url)) as database:
        with database.write() as connection:
            study = studies.create(connection, "s", {"idle_timeout_s": 600})
        # Its first outcome gives negotiations to everyone in this condition.
        mute = [
            {"id": f"m{n}", "time": START, "participant": f"m{n}", "condition": "c", "text": "x"}
            for n in range(3)
        ]
        events = [*mute, *(interaction(rng, number) for number in range(150))]
        growing, count = Cache(database), 150
        for step in range(14):
            store_batches(database, study, [check_batch(events, study.settings)])
            with database.write() as connection:
                study = studies.lock(connection, study)
                if step % 4 == 1:
                    label = Label(
                        interaction=f"i{rng.randrange(count)}",
                        labeler="x",
                        oracle=("d",),
                        status="labeled",
                        role="labeler",
                        time="t",
                    )
                    annotations.add_labels(connection, study, [label])
                    annotations.touch(connection, study)
                if step == 9:
                    changes = [{"no_outcome": "accept"}, {"idle_timeout_s": 60}, {"tasks": [WARM_UP]}][seed]
                    studies.change_settings(connection, study, changes)
                study = studies.get(connection, "s")
            kept, fresh = growing.load(study).log, Cache(database).load(study).log
            for oracle in ("labels", "accepted"):
                assert_frame_equal(*(as_text(log.judged(oracle=oracle, top_n=2)) for log in (kept, fresh)))
            new = rng.randrange(3)
            events = [interaction(rng, count + n) for n in range(new)] + [feedback(rng, count)] * (step % 2)
            events += [{"type": "feedback", "interaction": "m0", "outcome": "accept"}] * (step == 5)
            count += new

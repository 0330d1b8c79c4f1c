"""Simulated logs that have clicks and no right answers, with the answers kept apart to be given as labels."""

import random

from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Label
from tests.support.logs import START, analysis_of

INTENTS = ("alarm", "timer", "weather", "music", "news", "lights")


def clicked(rng, offered, right, *, careless=0.2, impatient=0.1):
    """People who see no right answer may take rank 1 anyway, and some who do see one give up."""
    if right in offered:
        return {"outcome": "give_up"} if rng.random() < impatient else {"accepted": right}
    return {"accepted": offered[0]} if offered and rng.random() < careless else {"outcome": "give_up"}


def click_log(seed, size=600, *, recall=0.5, people=60, condition=None, **habits):
    """The events, and each one's right id. Top-3 recall is halfway between `recall` and 1."""
    rng, events, truth = random.Random(seed), [], {}
    for number in range(size):
        right, *wrong = rng.sample(INTENTS, 4)
        luck, offered = rng.random(), wrong
        if luck < (1 + recall) / 2:
            offered[0 if luck < recall else rng.choice([1, 2])] = right
        name = f"{condition or 'i'}{number}"
        event = {
            "id": name,
            "time": START + number,
            "participant": f"p{number % people}",
            "text": f"{right} {name}",
        }
        event |= {"candidates": offered, **({"condition": condition} if condition else {})}
        events.append(event | clicked(rng, offered, right, **habits))
        truth[name] = right
    return events, truth


def labels_of(truth, names, **fields):
    return [{"interaction": name, "labeler": "model", "oracle": [truth[name]], **fields} for name in names]


def sample_of(truth, size=100, seed=0):
    return labels_of(truth, random.Random(seed).sample(sorted(truth), size), sampled=True)


def labeled(events, labels, query=None, **settings):
    given = [
        Label(
            one["interaction"],
            "model",
            tuple(one["oracle"]),
            "labeled",
            "labeler",
            "",
            None,
            "sampled" in one,
            one.get("drawn_from"),
        )
        for one in labels
    ]
    return analysis_of(events, query, Annotations(labels=Labels().extended(given)), **settings)

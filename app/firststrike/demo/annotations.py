"""What an experimenter would add to the simulated study: labels, tags and a replay. All of it is simulated too."""

import json
import random
from typing import Any

from firststrike.demo.parsers import parser
from firststrike.demo.tutor import repertoire
from firststrike.evaluation.labels import Label
from firststrike.store import annotations, runs
from firststrike.store.database import Connection
from firststrike.store.runs import Result
from firststrike.store.studies import Study

_LABELED = 300
_LABELING_DAY = "2026-03-10T09:00:00.000000Z"


def annotate(connection: Connection, study: Study, events: list[dict[str, Any]]) -> None:
    rng = random.Random(62)
    interactions = [event for event in events if "text" in event]
    sample = rng.sample(interactions, _LABELED)
    annotations.describe(connection, study, {item.id: item.label for item in repertoire()})
    labels = []
    for event in sample:
        # Some wordings are so vague that both labelers find no fit; now and then one of them slips.
        meant = () if not event["candidates"] and rng.random() < 0.15 else (event["metadata"]["goal"],)
        for labeler in ("sim-labeler-a", "sim-labeler-b"):
            slip = event["candidates"] and rng.random() < 0.06
            chosen = (rng.choice(event["candidates"])["id"],) if slip else meant
            labels.append(Label(event["id"], labeler, chosen, "labeled", "labeler", _LABELING_DAY))
    annotations.add_labels(connection, study, labels)
    failures = [event for event in sample if "outcome" in event]
    annotations.add_tags(connection, study, ((event["id"], _why_it_failed(event)) for event in failures))
    run = runs.start(connection, study, "concepts-for-all", "the demo's concept parser")
    runs.record(connection, study, run, [_replayed(event) for event in interactions])


def _why_it_failed(event: dict[str, Any]) -> str:
    goal = next(item for item in repertoire() if item.id == event["metadata"]["goal"])
    return "unknown wording" if event["text"] in goal.phrasings else "misspelling"


def _replayed(event: dict[str, Any]) -> Result:
    candidates = parser("concepts", event["repertoire_size"]).parse(event["text"], event["situation"])
    # The live parse times are modelled, so a measured one could not be set beside them.
    return Result(event["id"], json.dumps([candidate["id"] for candidate in candidates]), None, None)

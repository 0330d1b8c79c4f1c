"""What an experimenter would add to the simulated study: labels, tags, criteria, costs and a replay."""

import json
import random
from typing import Any

from firststrike.demo.parsers import parser
from firststrike.demo.simulation import DESIGN
from firststrike.demo.tutor import repertoire
from firststrike.events.annotations import Label, NewCost, NewExclusion, RunResult, Tag
from firststrike.store import annotations, costs, exclusions, runs, studies
from firststrike.store.database import Connection
from firststrike.store.studies import StoredStudy

_LABELED = 300
_LABELING_DAY = "2026-03-10T09:00:00.000000Z"


def annotate(connection: Connection, study: StoredStudy, events: list[dict[str, Any]]) -> None:
    """Stores them all, from a fixed seed."""
    rng = random.Random(62)
    interactions = [event for event in events if "text" in event and not _is_practice(event)]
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
    annotations.add_tags(connection, study, (Tag(event["id"], _why_it_failed(event)) for event in failures))
    _plan(connection, study)
    run = runs.start(connection, study, "concepts-for-all", "the demo's concept parser")
    runs.record(connection, study, run, [_replayed(event) for event in interactions])


def _is_practice(event: dict[str, Any]) -> bool:
    return any(task["practice"] and task["id"] == event["task"] for task in DESIGN["tasks"])


def _plan(connection: Connection, study: StoredStudy) -> None:
    criteria = [
        {"measure": "first_strike", "at_least": 0.65},
        {"measure": "top_n_recall", "at_least": 0.8},
        {"measure": "latency_p95", "at_most": 1000},
    ]
    situations = [*dict.fromkeys(item.situation for item in repertoire()), "complaint"]
    measures = [{"key": "words", "field": "metadata.words", "label": "Words typed", "better": "lower"}]
    changes = {"criteria": criteria, "situations": situations, "budget_hours": 80, "measures": measures}
    changes["primary"] = ["first_strike", "path_length", "top_n_recall", "latency_p50"]
    studies.change_settings(connection, study, changes)
    exclusions.add(connection, study, NewExclusion(participant="sim-01", reason="pilot"))
    for day, added in (("2026-03-01", 42), ("2026-03-04", 12), ("2026-03-06", 12)):
        for condition, hours_each in (("concepts", 0.75), ("keywords", 0.25)):
            cost = {
                "date": day,
                "condition": condition,
                "hours": added * hours_each,
                "representations": added,
            }
            costs.add(connection, study, NewCost.model_validate(cost | {"note": "simulated"}))


def _why_it_failed(event: dict[str, Any]) -> str:
    goal = next(item for item in repertoire() if item.id == event["metadata"]["goal"])
    return "unknown wording" if event["text"] in goal.phrasings else "misspelling"


def _replayed(event: dict[str, Any]) -> RunResult:
    candidates = parser("concepts", event["repertoire_size"]).parse(event["text"], event["situation"])
    # The live parse times are modelled, so a measured one could not be set beside them.
    ids, slots = (json.dumps([candidate[key] for candidate in candidates]) for key in ("id", "slots"))
    return RunResult(event["id"], ids, parse_ms=None, error=None, slots=slots)

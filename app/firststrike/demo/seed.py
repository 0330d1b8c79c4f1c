"""Creates the demo's two studies, once, and leaves every other study alone."""

import json
import random
from itertools import count
from typing import Any

from firststrike.changes.ingest import store_batches
from firststrike.demo.parsers import parser
from firststrike.demo.simulation import DESIGN, design_settings, simulate
from firststrike.demo.tutor import repertoire
from firststrike.model.annotations import Label, NewCost, NewExclusion, RunResult, Tag
from firststrike.model.events.batch import check_batch
from firststrike.store.database import Connection, Database
from firststrike.store.rows import annotations, costs, enrollments, exclusions, runs, studies
from firststrike.store.rows.studies import Origin, StoredStudy

_LABELED = 300
_LABELING_DAY = "2026-03-10T09:00:00.000000Z"


def is_the_demos(study: StoredStudy) -> bool:
    """An import makes a study the user's own: it may bring real people's data, and a bundle sets the origin."""
    return bool(study.origin and study.slug.startswith(("demo", "playground")) and not study.last_import)


def _study_of(database: Database, origin: Origin, slug: str, title: str) -> StoredStudy:
    """Found by its origin, since a user's own study may have the slug that we would like."""
    with database.write() as connection:
        existing = studies.every(connection)
        if made := next((study for study in filter(is_the_demos, existing) if study.origin == origin), None):
            return made
        taken = {study.slug for study in existing}
        free = next(name for n in count(1) if (name := slug if n == 1 else f"{slug}-{n}") not in taken)
        return studies.update(connection, studies.create(connection, free, {"title": title}), origin=origin)


def playground_study(database: Database) -> StoredStudy:
    """The study that takes what is typed into the tutor."""
    study = _study_of(database, "playground", "playground", "Playground")
    if study.settings.design:
        return study
    with database.write() as connection:
        return studies.change_settings(connection, study, design_settings(tasks_in_a_condition=3))


def seed(database: Database) -> StoredStudy:
    """Returns the simulated study. One whose making was cut short is finished."""
    playground_study(database)
    study = _study_of(database, "simulated", "demo", "Help-desk tutor")
    if not study.annotations:
        events, enrolled = simulate()
        if not study.revision:
            store_batches(database, study, [check_batch(events, study.settings)])
        with database.write() as connection:
            studies.change_settings(connection, study, DESIGN)
            enrollments.add(connection, study, enrolled)
            _annotate(connection, study, events)
    return study


def _annotate(connection: Connection, study: StoredStudy, events: list[dict[str, Any]]) -> None:
    """What an experimenter would add, from a fixed seed: labels, tags, criteria, costs and a replay."""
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
            spent = {"hours": added * hours_each, "representations": added, "note": "simulated"}
            costs.add(
                connection, study, NewCost.model_validate({"date": day, "condition": condition, **spent})
            )


def _why_it_failed(event: dict[str, Any]) -> str:
    goal = next(item for item in repertoire() if item.id == event["metadata"]["goal"])
    return "unknown wording" if event["text"] in goal.phrasings else "misspelling"


def _replayed(event: dict[str, Any]) -> RunResult:
    candidates = parser("concepts", event["repertoire_size"]).parse(event["text"], event["situation"])
    # The live parse times are modelled, so a measured one could not be set beside them.
    ids, slots = (json.dumps([candidate[key] for candidate in candidates]) for key in ("id", "slots"))
    return RunResult(event["id"], ids, parse_ms=None, error=None, slots=slots)

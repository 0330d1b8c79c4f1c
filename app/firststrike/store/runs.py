"""Replayed runs. They are kept apart from the log, and change no live figure."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from firststrike.events.times import now
from firststrike.store import annotations, event_log, studies
from firststrike.store.studies import Study
from firststrike.store.tables import run_results, runs


class Run(NamedTuple):
    id: int
    name: str
    parser: str
    created: str


class Result(NamedTuple):
    """`candidates` is a JSON list of ids."""

    interaction: str
    candidates: str
    parse_ms: float | None
    error: str | None


def every(connection: sa.Connection, study: Study) -> list[Run]:
    return [Run._make(row) for row in annotations.rows(connection, study, runs, Run._fields)]


def find(connection: sa.Connection, study: Study, name: str) -> Run | None:
    return next((run for run in every(connection, study) if run.name == name), None)


def start(connection: sa.Connection, study: Study, name: str, parser: str, created: str | None = None) -> Run:
    """The run of that name, new or not."""
    studies.lock(connection, study)
    if found := find(connection, study, name):
        return found
    annotations.add(connection, study, runs, [{"name": name, "parser": parser, "created": created or now()}])
    return every(connection, study)[-1]


def delete(connection: sa.Connection, study: Study, name: str) -> None:
    annotations.remove(connection, study, runs, name=name)


def record(connection: sa.Connection, study: Study, run: Run, results: Sequence[Result]) -> None:
    """Replaces earlier results for these inputs, and skips inputs that have been erased meanwhile."""
    studies.lock(connection, study)
    ids = list(event_log.find(connection, study, [result.interaction for result in results]))
    if ids and run in every(connection, study):
        connection.execute(
            run_results.delete().filter_by(run_id=run.id).where(run_results.c.interaction.in_(ids))
        )
        kept = set(ids)
        connection.execute(
            run_results.insert(),
            [{"run_id": run.id, **r._asdict()} for r in results if r.interaction in kept],
        )


def results(connection: sa.Connection, run: Run) -> list[Result]:
    statement = sa.select(*(run_results.c[name] for name in Result._fields)).filter_by(run_id=run.id)
    return [Result._make(row) for row in connection.execute(statement)]

"""Replayed runs. They are kept apart from the log, and change no live figure."""

from collections.abc import Sequence

import sqlalchemy as sa

from firststrike.model.annotations import Run, RunResult
from firststrike.model.times import now
from firststrike.store.rows import annotations, event_log, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import run_results, runs

_RESULTS_AT_ONCE = 1000


def every(connection: sa.Connection, study: StoredStudy) -> list[Run]:
    """Oldest first."""
    return [Run._make(row) for row in annotations.rows(connection, study, runs, Run._fields)]


def start(
    connection: sa.Connection, study: StoredStudy, name: str, parser: str, created: str | None = None
) -> Run:
    """The run of that name, new or not."""
    studies.lock(connection, study)
    for run in every(connection, study):
        if run.name == name:
            return run
    annotations.add(connection, study, runs, [{"name": name, "parser": parser, "created": created or now()}])
    return every(connection, study)[-1]


def delete(connection: sa.Connection, study: StoredStudy, **which: int | str) -> None:
    """By `id` or `name`, with its results."""
    annotations.remove(connection, study, runs, **which)


def record(connection: sa.Connection, study: StoredStudy, run: Run, results: Sequence[RunResult]) -> None:
    """Replaces earlier results for these inputs, and skips inputs that have been erased meanwhile."""
    studies.lock(connection, study)
    ids = event_log.seqs_of(connection, study, [result.interaction for result in results]).keys()
    if ids and run in every(connection, study):
        earlier = run_results.c.interaction.in_(list(ids))
        connection.execute(run_results.delete().filter_by(run_id=run.id).where(earlier))
        rows = [{"run_id": run.id, **result._asdict()} for result in results if result.interaction in ids]
        connection.execute(run_results.insert(), rows)


def results(connection: sa.Connection, run: Run, *, after: str) -> list[RunResult]:
    """The next few in order of their interactions' ids; none once they are all read."""
    statement = sa.select(*(run_results.c[name] for name in RunResult._fields)).filter_by(run_id=run.id)
    statement = statement.where(run_results.c.interaction > after).order_by(run_results.c.interaction)
    return [RunResult._make(row) for row in connection.execute(statement.limit(_RESULTS_AT_ONCE))]

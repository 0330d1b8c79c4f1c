"""What went wrong at ingest: running totals, and the most recent cases with their payloads."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from firststrike.model.annotations import Case, CaseKind
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import problem_counts, problems

CASES_KEPT = 1000
MAX_PAYLOAD_KEPT = 32_000


def record(
    connection: sa.Connection,
    locked: StoredStudy,
    counts: Counter[tuple[CaseKind, str]],
    cases: Sequence[Case],
) -> None:
    """Adds to the totals and the cases, and drops the oldest cases."""
    for (kind, code), count in counts.items():
        key = {"study_id": locked.id, "kind": kind, "code": code}
        raised = problem_counts.update().filter_by(**key).values(count=problem_counts.c["count"] + count)
        if not connection.execute(raised).rowcount:
            connection.execute(problem_counts.insert().values(**key, count=count))
    if cases:
        connection.execute(problems.insert(), [{"study_id": locked.id, **case._asdict()} for case in cases])
    for kind in {case.kind for case in cases}:
        oldest_kept = (
            _newest_first(locked, kind).with_only_columns(problems.c.id).offset(CASES_KEPT - 1).limit(1)
        )
        stale = problems.delete().filter_by(study_id=locked.id, kind=kind)
        connection.execute(stale.where(problems.c.id < oldest_kept.scalar_subquery()))


def take_back_warnings(
    connection: sa.Connection, locked: StoredStudy, counts: Mapping[str, int], *, arrival: str
) -> None:
    """Those of the batch that arrived at this time, which are counted by code."""
    warnings = {"study_id": locked.id, "kind": "warning"}
    for code, count in counts.items():
        lowered = problem_counts.update().filter_by(**warnings, code=code)
        connection.execute(lowered.values(count=problem_counts.c["count"] - count))
    if counts:
        connection.execute(problem_counts.delete().filter_by(**warnings, count=0))
        connection.execute(problems.delete().filter_by(**warnings, arrival=arrival))


def _newest_first(study: StoredStudy, kind: CaseKind) -> sa.Select[Any]:
    columns = [problems.c[name] for name in Case._fields]
    return sa.select(*columns).filter_by(study_id=study.id, kind=kind).order_by(problems.c.id.desc())


def recent(connection: sa.Connection, study: StoredStudy, kind: CaseKind) -> list[Case]:
    """Newest first."""
    return [Case._make(row) for row in connection.execute(_newest_first(study, kind).limit(CASES_KEPT))]


def totals(connection: sa.Connection, study: StoredStudy) -> Counter[tuple[CaseKind, str]]:
    """By kind and code."""
    rows = connection.execute(problem_counts.select().filter_by(study_id=study.id))
    return Counter({(kind, code): count for _, kind, code, count in rows})

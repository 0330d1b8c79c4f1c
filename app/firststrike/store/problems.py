"""What went wrong at ingest: running totals, and the most recent cases with their payloads."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from firststrike.store.studies import Study
from firststrike.store.tables import problem_counts, problems

Kind = Literal["rejected", "warning", "duplicate"]
CASES_KEPT = 1000
MAX_PAYLOAD_KEPT = 32_000


class Case(NamedTuple):
    kind: Kind
    arrival: str
    code: str
    field: str | None
    message: str
    payload: str


def record(
    connection: sa.Connection, locked: Study, counts: Counter[tuple[Kind, str]], cases: Sequence[Case]
) -> None:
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


def _newest_first(study: Study, kind: Kind) -> sa.Select[Any]:
    columns = [problems.c[name] for name in Case._fields]
    return sa.select(*columns).filter_by(study_id=study.id, kind=kind).order_by(problems.c.id.desc())


def recent(connection: sa.Connection, study: Study, kind: Kind, limit: int = CASES_KEPT) -> list[Case]:
    return [Case._make(row) for row in connection.execute(_newest_first(study, kind).limit(limit))]


def totals(connection: sa.Connection, study: Study) -> Counter[tuple[Kind, str]]:
    rows = connection.execute(problem_counts.select().filter_by(study_id=study.id))
    return Counter({(kind, code): count for _, kind, code, count in rows})

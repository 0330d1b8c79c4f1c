"""What went wrong at ingest and still stands: totals, and the most recent cases with their payloads.

A case that is set aside is in no total. A rejected event can still be downloaded then, as it may be the only copy.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from firststrike.model.annotations import Case, CaseKind
from firststrike.store.rows import annotations
from firststrike.store.rows.studies import StoredStudy
from firststrike.store.tables import problem_counts, problems

CASES_KEPT = 1000
MAX_PAYLOAD_KEPT = 32_000
_CASE = problems.c[Case._fields]
_STILL_REJECTED = sa.and_(
    problems.c.study_id == sa.bindparam("study"), problems.c.kind == "rejected", ~problems.c.is_set_aside
)
_SIGNS = sa.select(sa.func.aggregate_strings(problems.c.sign, "\n")).where(_STILL_REJECTED)


def record(
    connection: sa.Connection,
    locked: StoredStudy,
    counts: Counter[tuple[CaseKind, str]],
    cases: Sequence[tuple[Case, str | None]],
) -> None:
    """Adds to the totals and the cases, each with its sign if it has one, and drops the oldest cases."""
    for (kind, code), count in counts.items():
        key = {"study_id": locked.id, "kind": kind, "code": code}
        raised = problem_counts.update().filter_by(**key).values(count=problem_counts.c["count"] + count)
        if not connection.execute(raised).rowcount:
            connection.execute(problem_counts.insert().values(**key, count=count))
    if cases:
        rows = [{"study_id": locked.id, "sign": sign, **case._asdict()} for case, sign in cases]
        connection.execute(problems.insert(), rows)
    for kind in {case.kind for case, _ in cases}:
        oldest_kept = (
            _newest_first(locked, kind).with_only_columns(problems.c.id).offset(CASES_KEPT - 1).limit(1)
        )
        stale = problems.delete().filter_by(study_id=locked.id, kind=kind)
        connection.execute(stale.where(problems.c.id < oldest_kept.scalar_subquery()))


def signs(connection: sa.Connection, study: StoredStudy) -> set[str]:
    """Those of the rejected events that still stand. Every commit asks, so they come as one row."""
    joined = connection.scalar(_SIGNS, {"study": study.id})
    return set(joined.split("\n")) if joined else set()


def with_signs(connection: sa.Connection, study: StoredStudy, wanted: Collection[str]) -> Sequence[Any]:
    """The rows of those that have one of these signs, oldest first."""
    rows = problems.select().where(_STILL_REJECTED, problems.c.sign.in_(wanted)).order_by(problems.c.id)
    return connection.execute(rows, {"study": study.id}).all()


def set_aside(connection: sa.Connection, locked: StoredStudy, rows: Sequence[Any]) -> None:
    """Takes rows that `with_signs` gave out of the totals."""
    aside = problems.update().where(problems.c.id.in_(row.id for row in rows))
    connection.execute(aside.values(is_set_aside=True))
    _lower(connection, locked, "rejected", Counter(row.code for row in rows))


def remove(connection: sa.Connection, locked: StoredStudy, rows: Sequence[Any]) -> int:
    """Deletes cases, and takes them out of the totals. Returns how many went."""
    removed = annotations.remove_among(connection, locked, problems.c.id, [row.id for row in rows])
    for (kind, code), count in Counter((row.kind, row.code) for row in rows if not row.is_set_aside).items():
        _lower(connection, locked, kind, {code: count})
    return removed


def dismiss(
    connection: sa.Connection,
    locked: StoredStudy,
    kind: CaseKind,
    until: str,
    cause: Mapping[Any, str | None],
) -> None:
    """Sets aside what had arrived by that time: all of a kind, or only what has the `code` and `field` given."""
    seen = problems.update().filter_by(study_id=locked.id, kind=kind, **cause)
    connection.execute(seen.where(problems.c.arrival <= until).values(is_set_aside=True))
    counts = {
        code: count
        for (its_kind, code), count in totals(connection, locked).items()
        if its_kind == kind and code == cause.get("code", code)
    }
    _lower(connection, locked, kind, counts)


def take_back_warnings(
    connection: sa.Connection, locked: StoredStudy, counts: Mapping[str, int], *, arrival: str
) -> None:
    """Those of the batch that arrived at this time, which are counted by code."""
    connection.execute(problems.delete().filter_by(study_id=locked.id, kind="warning", arrival=arrival))
    _lower(connection, locked, "warning", counts)


def _lower(connection: sa.Connection, locked: StoredStudy, kind: CaseKind, by: Mapping[str, int]) -> None:
    """No total goes below the number of its cases that still stand."""
    for code, count in by.items():
        key = {"study_id": locked.id, "kind": kind, "code": code}
        standing = sa.select(sa.func.count(problems.c.id)).filter_by(**key, is_set_aside=False)
        total = max(totals(connection, locked)[kind, code] - count, connection.scalar(standing) or 0)
        connection.execute(problem_counts.delete().filter_by(**key))
        if total:
            connection.execute(problem_counts.insert().values(**key, count=total))
        # The totals may add up as they once did, and a page that was kept from then must not be shown.
        annotations.touch(connection, locked)


def _newest_first(study: StoredStudy, kind: CaseKind) -> sa.Select[Any]:
    return sa.select(*_CASE).filter_by(study_id=study.id, kind=kind).order_by(problems.c.id.desc())


def recent(
    connection: sa.Connection, study: StoredStudy, kind: CaseKind, *, set_aside: bool = False
) -> list[Case]:
    """Newest first."""
    rows = connection.execute(_newest_first(study, kind).filter_by(is_set_aside=set_aside))
    return [Case._make(row) for row in rows]


def totals(connection: sa.Connection, study: StoredStudy) -> Counter[tuple[CaseKind, str]]:
    """By kind and code."""
    rows = connection.execute(problem_counts.select().filter_by(study_id=study.id))
    return Counter({(kind, code): count for _, kind, code, count in rows})

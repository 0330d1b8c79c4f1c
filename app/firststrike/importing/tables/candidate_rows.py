"""Joins the rows of a table that has one for each candidate."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from firststrike.errors import BadInput
from firststrike.importing.reader import Sent
from firststrike.importing.tables.lists import id_of
from firststrike.importing.tables.roles import SHARED_BY_CANDIDATES
from firststrike.importing.tables.rows import BadRow, Event
from firststrike.importing.tables.table import as_text
from firststrike.importing.tables.values import OUTCOMES
from firststrike.model.events.schema import MAX_LIST

# Where rows only say whether they are right and none is, the right answer is unknown but was missed.
NOT_OFFERED = "(not among the candidates)"
_RANK = "candidate_rank"


def joined(rows: Iterator[Sent], *, oracle_is_yes_or_no: bool) -> Iterator[Sent]:
    """An event for each run of rows that share a text. A bad row spoils its run, whose ranks would shift without it."""
    run: list[Sent] = []
    good: list[Event] = []
    ranks: set[str] = set()
    for row in rows:
        if isinstance(row.event, dict):
            if good and not (_continues(good[0], row.event, ranks) and len(run) <= MAX_LIST):
                yield _as_one(run, good, oracle_is_yes_or_no)
                run, good, ranks = [], [], set()
            good.append(row.event)
            ranks.add(as_text(row.event.get(_RANK)))
        run.append(row)
    if run:
        yield _as_one(run, good, oracle_is_yes_or_no)


def _continues(first: Event, row: Event, ranks: set[str]) -> bool:
    if _RANK in row and as_text(row[_RANK]) in ranks:
        return False
    # With ranks to go by, an id or a time may be the row's own.
    fields = SHARED_BY_CANDIDATES if _RANK in row else (*SHARED_BY_CANDIDATES, "id", "time")
    return all(row.get(field) in (None, "", first.get(field)) for field in fields)


def _as_one(run: Sequence[Sent], rows: list[Event], oracle_is_yes_or_no: bool) -> Sent:
    records = [record for row in run for record in row.records]
    if bad := next((row for row in run if not isinstance(row.event, dict)), None):
        return Sent(bad.place, bad.event, len(run), records)
    try:
        event: Any = _merged(rows[0], _ranked(rows, run[0].place), oracle_is_yes_or_no)
    except BadRow as bad_run:
        event = bad_run.unreadable
    return Sent(run[0].place, event, len(run), records)


def _ranked(rows: list[Event], place: str) -> list[Event]:
    if any(_RANK in row for row in rows):
        ranks = sorted(row[_RANK] for row in rows if type(row.get(_RANK)) in (int, float))
        if ranks and ranks[0] > 1:
            # Skipping these rows would leave the rest of their list to pass for all of it.
            message = f"{place} has rank {ranks[0]}, with no rank 1 beside it. Sort the table by interaction."
            raise BadInput("scattered_rows", message)
        if len(ranks) < len(rows) or ranks[-1] - ranks[0] != len(ranks) - 1:
            raise BadRow(
                f"The ranks of this text's rows are {ranks[:10]}. They must stand together, with none missing."
            )
        rows = sorted(rows, key=lambda row: row[_RANK])
    elif all(_score(row) is not None for row in rows):
        rows = sorted(rows, key=_score, reverse=True)
    if any(later.get("candidates") and not row.get("candidates") for row, later in pairwise(rows)):
        raise BadRow("One of this text's rows has no candidate, though a lower rank has.")
    return rows


def _merged(first: Event, rows: list[Event], oracle_is_yes_or_no: bool) -> Event:
    """`first` is the first in the file, and `rows` are in order of rank."""
    # Each field has its first value.
    event = {field: value for row in (*rows[::-1], first) for field, value in row.items() if field != _RANK}
    event |= _lists(rows, oracle_is_yes_or_no)
    chosen = [rank for rank, row in enumerate(rows, 1) if row.get("outcome") == "accept"]
    # An accept on some rows only says which candidate it was.
    if chosen and (len(chosen) < len(rows) or len(rows) == 1):
        event |= {"outcome": "accept", "accepted_rank": chosen[0]}
    if metadata := _metadata(rows):
        event["metadata"] = metadata
    return event


def _score(row: Event) -> Any:
    candidate = next(iter(row.get("candidates", ())), None)
    score = candidate.get("score") if isinstance(candidate, dict) else None
    return score if type(score) in (int, float) else None


def _lists(rows: Sequence[Event], oracle_is_yes_or_no: bool) -> Event:
    lists = {"candidates": [item for row in rows for item in row.get("candidates", ())]}
    judged = [row for row in rows if "oracle" in row]
    if judged and oracle_is_yes_or_no:
        right = [
            row for row in judged if "accept" in (OUTCOMES.get(id_of(word).lower()) for word in row["oracle"])
        ]
        ids = [id_of(item) for row in right for item in row.get("candidates", ())]
        lists["oracle"] = ids or [NOT_OFFERED]
    elif judged:
        lists["oracle"] = list(dict.fromkeys(id_of(item) for row in judged for item in row["oracle"]))
    return lists


def _metadata(rows: Sequence[Event]) -> Event:
    """A value that differs between the rows becomes a list, by rank."""
    each: list[Event] = [row["metadata"] if isinstance(row.get("metadata"), dict) else {} for row in rows]
    merged = {}
    for key in dict.fromkeys(key for metadata in each for key in metadata):
        by_rank = [metadata.get(key) for metadata in each]
        distinct = [value for value in by_rank if value is not None]
        merged[key] = distinct[0] if distinct and distinct.count(distinct[0]) == len(distinct) else by_rank
    return merged

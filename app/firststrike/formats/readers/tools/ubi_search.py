"""Joins the rows that share a UBI query id into interactions, each with its first click."""

import hashlib
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

from pydantic import AliasChoices, AliasPath, Field, model_validator

from firststrike.formats.readers.reader import Sent
from firststrike.formats.readers.tools.documents import Foreign

WITHOUT_A_QUERY = "clicks without a query"


class UbiRecord(Foreign):
    """A query or, if it has an `action_name`, an event."""

    action_name: str = ""
    query_id: str = ""
    client_id: str = ""
    session_id: str = ""
    timestamp: Any = None
    user_query: str = ""
    application: str | None = None
    query_attributes: dict[str, Any] = Field(default_factory=dict)
    hits: list[str] | None = Field(
        None, validation_alias=AliasChoices("query_response_hit_ids", "query_response_object_ids")
    )
    object_id: str | None = Field(None, validation_alias=AliasPath("event_attributes", "object", "object_id"))
    ordinal: Any = Field(None, validation_alias=AliasPath("event_attributes", "position", "ordinal"))

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if not self.model_fields_set & {"action_name", "user_query", "query_id"}:
            raise ValueError
        return self


class Row(NamedTuple):
    """`time` is in Unix seconds. A record with none comes last."""

    place: str
    time: float
    record: UbiRecord


def interactions_of(rows: Sequence[Row], passed_over: Counter[str]) -> Iterator[Sent]:
    """One for each text, from the rows of one query id in order of time."""
    by_text: dict[str, list[Row]] = {}
    for row in rows:
        if not row.record.action_name:
            by_text.setdefault(row.record.user_query, []).append(row)
    events = [row for row in rows if row.record.action_name]
    if not by_text:
        passed_over.update(WITHOUT_A_QUERY if _is(row, "click") else "other events" for row in events)
        return
    searches = list(by_text.values())
    starts = [queries[0].time for queries in searches]
    following: list[list[Row]] = [[] for _ in searches]
    for event in events:
        following[max(bisect_right(starts, event.time) - 1, 0)].append(event)
    session = next((row.record.session_id for row in rows if row.record.session_id), None)
    for number, (queries, own) in enumerate(zip(searches, following, strict=True)):
        interaction = _interaction(queries, own, is_first=number == 0)
        interaction["session"] = session
        yield Sent(queries[0].place, interaction, size=len(queries))
        click = next((row for row in own if _is(row, "click")), None)
        passed_over["other events"] += len(own) - bool(click)
        if click:
            yield Sent(click.place, _feedback(click.record, interaction["id"]))


def _is(row: Row, action: str) -> bool:
    return row.record.action_name.lower() == action


def _interaction(queries: Sequence[Row], events: Sequence[Row], *, is_first: bool) -> dict[str, Any]:
    first = queries[0].record
    suffix = (
        "" if is_first else f"-{hashlib.blake2b(ascii(first.user_query).encode(), digest_size=4).hexdigest()}"
    )
    metadata = first.query_attributes | ({"application": first.application} if first.application else {})
    return {
        "id": first.query_id + suffix,
        "time": first.timestamp,
        "participant": first.client_id or None,
        "text": first.user_query,
        "candidates": _candidates(queries, events),
        "metadata": metadata or None,
    }


def _candidates(queries: Sequence[Row], events: Sequence[Row]) -> list[str] | None:
    """A search's requests for facets have no hits, so the first list that has any is the one that was shown."""
    lists = [row.record.hits for row in queries if row.record.hits is not None]
    shown = sorted((row.record for row in events if _is(row, "impression")), key=_position)
    seen = list(dict.fromkeys(record.object_id for record in shown if record.object_id))
    return next(filter(None, [*lists, seen]), [] if lists else None)


def _position(impression: UbiRecord) -> float:
    ordinal = impression.ordinal
    try:
        # The schema also allows {"index": 1}.
        return float(ordinal["index"] if isinstance(ordinal, dict) else ordinal)
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.inf


def _feedback(click: UbiRecord, interaction: str) -> dict[str, Any]:
    """Its rank follows from the object's id. A click's own ordinal counts from 0 in some logs, and from 1 in others."""
    return {
        "type": "feedback",
        "id": f"{interaction}-click",
        "interaction": interaction,
        "time": click.timestamp,
        "outcome": "accept",
        "accepted": click.object_id or None,
    }

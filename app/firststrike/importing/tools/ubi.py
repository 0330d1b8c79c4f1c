"""Reads the queries and events of User Behavior Insights, as OpenSearch and Elasticsearch hold them."""

import hashlib
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field, SkipValidation, model_validator

from firststrike.errors import quoted
from firststrike.importing.reader import Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.tools.documents import Foreign, ToolLog, documents, grouped, tool_reader
from firststrike.model.calls.replies import as_object
from firststrike.model.events.problems import Rejected
from firststrike.model.times import read_time

_UBIS_WORDS = re.compile(r'"(user_query|action_name)"\s*:')
_WITHOUT_A_QUERY = "clicks without a query"
_ACTIONS_NAMED = 5


class _UbiRecord(Foreign):
    """A query or, if it has an `action_name`, an event. `seconds` is its Unix time; one with none comes last."""

    place: SkipValidation[str] = ""
    seconds: SkipValidation[float] = math.inf
    action_name: str = ""
    query_id: str = ""
    client_id: str = ""
    session_id: str = ""
    timestamp: Any = None
    user_query: str = ""
    query: Any = None
    application: str | None = None
    query_attributes: dict[str, Any] = Field(default_factory=dict)
    hits: list[str] | None = Field(
        None, validation_alias=AliasChoices("query_response_hit_ids", "query_response_object_ids")
    )
    has_event_attributes: Annotated[bool, BeforeValidator(bool)] = Field(False, alias="event_attributes")
    object_id: str | None = Field(None, validation_alias=AliasPath("event_attributes", "object", "object_id"))
    ordinal: Any = Field(None, validation_alias=AliasPath("event_attributes", "position", "ordinal"))

    @model_validator(mode="after")
    def _is_a_query_or_an_event(self) -> Self:
        if not self.model_fields_set & {"action_name", "user_query", "query_id"}:
            raise ValueError
        if self.has_event_attributes and not self.action_name:
            raise Rejected("missing_field", None, "The event is damaged: it has no action_name.")
        self.seconds = math.inf if self.timestamp is None else read_time(self.timestamp, "UTC").timestamp()
        return self

    def is_a(self, action: str) -> bool:
        return self.action_name.lower() == action

    def offset(self) -> int:
        """How many hits stand before its page, going by the `from` in the request that was logged."""
        start = (as_object(self.query) or {}).get("from")
        return start if type(start) is int else 0

    def position(self) -> float:
        try:
            # The schema also allows {"index": 1}.
            return float(self.ordinal["index"] if isinstance(self.ordinal, dict) else self.ordinal)
        except (KeyError, TypeError, ValueError, OverflowError):
            return math.inf


def _recognizes(source: Source) -> bool:
    if "text" in source.keys or not _UBIS_WORDS.search(source.start):
        return False
    is_wrapped = bool(source.keys & {"_source", "hits"}) and '"query_id"' in source.start
    is_bare = source.keys & {"user_query", "action_name"} and source.keys & {"query_id", "client_id"}
    return is_wrapped or bool(is_bare)


def _unpacked(place: str, document: Any) -> Iterator[tuple[str, Any]]:
    """The records in a search's reply, or in a line of a dump."""
    if isinstance(document, dict) and isinstance(hits := document.get("hits"), dict | list):
        listed = hits.get("hits") if isinstance(hits, dict) else hits
        for number, hit in enumerate(listed if isinstance(listed, list) else [listed], 1):
            yield from _unpacked(f"{place}, hit {number}", hit)
    else:
        yield place, document.get("_source", document) if isinstance(document, dict) else document


def _records(source: Source, log: ToolLog) -> Iterator[_UbiRecord]:
    most_found = count = 0
    for line, document in documents(source):
        with suppress(KeyError, TypeError):
            total = document["hits"]["total"]
            most_found = max(most_found, total["value"] if isinstance(total, dict) else total)
        for place, given in _unpacked(line, document):
            count += 1
            if isinstance(given, dict) and list(given) in (["index"], ["create"]):
                log.passed_over["header"] += 1
            elif record := log.parsed(_UbiRecord, given, place, what="The record"):
                record.place = place
                yield record
    if count < most_found:
        log.warn(
            "A search's reply holds fewer records than it found. Export the rest too, or clicks will be missing."
        )


def _events(log: ToolLog) -> Iterator[Sent]:
    kinds = set()
    actions: set[str] = set()
    records = (record for source in log.sources for record in _records(source, log))
    for query_id, group in grouped(records, lambda record: record.query_id, lambda record: record.seconds):
        # Nothing joins the records that have no id.
        for search in [list(group)] if query_id else ([record] for record in group):
            actions.update(record.action_name for record in search if record.action_name)
            for sent in _interactions(search, log.passed_over):
                kinds.add(sent.event.get("type"))
                yield sent
    if strays := log.passed_over[_WITHOUT_A_QUERY]:
        text = f"{strays:,} of the clicks belong to no query here, and are left out."
        log.warn(f"{text} If the queries are in another file, import both together.")
    if kinds == {None}:
        others = (
            f"Only the action click counts, and this has {quoted(sorted(actions)[:_ACTIONS_NAMED], 200)}."
        )
        advice = others if actions and not strays else "Import the events with the queries."
        log.warn(f"It has no click on any query, so there is no first strike. {advice}")


def _interactions(search: Sequence[_UbiRecord], passed_over: Counter[str]) -> Iterator[Sent]:
    """One for each text, with its first click, from the records of one query id in order of time."""
    by_text: dict[str, list[_UbiRecord]] = {}
    for record in search:
        if not record.action_name:
            by_text.setdefault(record.user_query, []).append(record)
    if not by_text:
        passed_over.update(_WITHOUT_A_QUERY if event.is_a("click") else "other events" for event in search)
        return
    starts = [queries[0].seconds for queries in by_text.values()]
    following: list[list[_UbiRecord]] = [[] for _ in starts]
    for event in (record for record in search if record.action_name):
        following[max(bisect_right(starts, event.seconds) - 1, 0)].append(event)
    session = next((record.session_id for record in search if record.session_id), None)
    for number, (queries, events) in enumerate(zip(by_text.values(), following, strict=True)):
        interaction = _interaction(queries, events, is_first=number == 0)
        yield Sent(queries[0].place, interaction | {"session": session}, size=len(queries))
        click = next((event for event in events if event.is_a("click")), None)
        passed_over["other events"] += len(events) - bool(click)
        if click:
            yield Sent(click.place, _feedback(click, interaction["id"]))


def _interaction(
    queries: Sequence[_UbiRecord], events: Sequence[_UbiRecord], *, is_first: bool
) -> dict[str, Any]:
    first = queries[0]
    digest = hashlib.blake2b(ascii(first.user_query).encode(), digest_size=4).hexdigest()
    metadata = first.query_attributes | ({"application": first.application} if first.application else {})
    return {
        "id": first.query_id if is_first else f"{first.query_id}-{digest}",
        "time": first.timestamp,
        "participant": first.client_id or None,
        "text": first.user_query,
        "candidates": _candidates(queries, events),
        "metadata": metadata or None,
    }


def _candidates(queries: Sequence[_UbiRecord], events: Sequence[_UbiRecord]) -> list[str] | None:
    """A search's requests for facets have no hits, so of each page the first list with any is the one that was shown."""
    pages = {query.offset(): query.hits for query in reversed(queries) if query.hits}
    hits = [hit for start in sorted(pages) for hit in pages[start]]
    shown = sorted((event for event in events if event.is_a("impression")), key=_UbiRecord.position)
    seen = list(dict.fromkeys(event.object_id for event in shown if event.object_id))
    return hits or seen or ([] if any(query.hits is not None for query in queries) else None)


def _feedback(click: _UbiRecord, interaction: str) -> dict[str, Any]:
    """Its rank follows from the object's id. A click's own ordinal counts from 0 in some logs, and from 1 in others."""
    return {
        "type": "feedback",
        "id": f"{interaction}-click",
        "interaction": interaction,
        "time": click.timestamp,
        "outcome": "accept",
        "accepted": click.object_id or None,
    }


READER = tool_reader(
    _events,
    recognizes=_recognizes,
    description="UBI queries and events",
    unit="record",
    limits="A click counts as an accept, and a search with none as a miss, although someone may have read their "
    "answer in the list or clicked in vain. Each prefix that a search box sent while they typed is an attempt too, "
    "which lowers first strike. A participant is a browser. UBI has no scores, waits or right answers.",
    no_outcome="reject",
    from_context=["session"],
)

"""Reads the queries and events of User Behavior Insights, as OpenSearch and Elasticsearch hold them."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

from firststrike.errors import quoted
from firststrike.events.batch import as_sent
from firststrike.events.problems import Rejected, Unreadable
from firststrike.events.times import read_time
from firststrike.formats.readers.advice import Remark, warning
from firststrike.formats.readers.disk_sort import sorted_on_disk
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.reader import Head, Reader, Reading, Sent
from firststrike.formats.readers.sources import Source
from firststrike.formats.readers.tools.documents import damaged, documents, parsed_as, read_together
from firststrike.formats.readers.tools.ubi_search import WITHOUT_A_QUERY, Row, UbiRecord, interactions_of

_UBIS_WORDS = re.compile(r'"(user_query|action_name)"\s*:')
_LIMITS = Remark(
    "A click counts as an accept, and a search with none as a miss, although someone may have read their answer in "
    "the list or clicked in vain. Each prefix that a search box sent while they typed is an attempt too, which "
    "lowers first strike. A participant is a browser. UBI has no scores, waits or right answers."
)
_ACTIONS_NAMED = 5
_PARTIAL = warning(
    "A search's reply holds fewer records than it found. Export the rest too, or clicks will be missing."
)


def _recognizes(head: Head) -> bool:
    if "text" in head.keys or not _UBIS_WORDS.search(head.start):
        return False
    is_wrapped = bool(head.keys & {"_source", "hits"}) and '"query_id"' in head.start
    is_bare = head.keys & {"user_query", "action_name"} and head.keys & {"query_id", "client_id"}
    return is_wrapped or bool(is_bare)


def _unpacked(place: str, document: Any) -> Iterator[tuple[str, Any]]:
    """The records in a search's reply, or in a line of a dump."""
    if isinstance(document, dict) and isinstance(hits := document.get("hits"), dict | list):
        listed = hits.get("hits") if isinstance(hits, dict) else hits
        for number, hit in enumerate(listed if isinstance(listed, list) else [listed], 1):
            yield from _unpacked(f"{place}, hit {number}", hit)
    else:
        yield place, document.get("_source", document) if isinstance(document, dict) else document


def _records(source: Source, reading: Reading) -> Iterator[tuple[str, Any]]:
    most_found = count = 0
    for place, document in documents(source):
        with suppress(KeyError, TypeError):
            total = document["hits"]["total"]
            most_found = max(most_found, total["value"] if isinstance(total, dict) else total)
        for record in _unpacked(place, document):
            count += 1
            yield record
    if count < most_found:
        reading.say(_PARTIAL)


def _rows(sources: Sequence[Source], reading: Reading, faults: list[Sent]) -> Iterator[Row]:
    for source in sources:
        for place, given in _records(source, reading):
            if isinstance(given, dict) and list(given) in (["index"], ["create"]):
                reading.passed_over["header"] += 1
                continue
            record = parsed_as(UbiRecord, given, what="The record")
            if (
                not isinstance(record, Unreadable)
                and given.get("event_attributes")
                and not record.action_name
            ):
                record = damaged(given, "The event is damaged: it has no action_name.", code="missing_field")
            if isinstance(record, Unreadable):
                faults.append(Sent(place, record))
                continue
            try:
                time = (
                    math.inf if record.timestamp is None else read_time(record.timestamp, "UTC").timestamp()
                )
            except Rejected as rejection:
                faults.append(Sent(place, Unreadable(as_sent(given), rejection.problem)))
                continue
            yield Row(place, time, record)


def _events(sources: Sequence[Source], reading: Reading) -> Iterator[Sent]:
    reading.say(_LIMITS)
    faults: list[Sent] = []
    kinds = set()
    actions: set[str] = set()
    rows = _rows(sources, reading, faults)
    with sorted_on_disk(rows, key=lambda row: (row.record.query_id, row.time)) as in_order:
        for query_id, own in groupby(in_order, lambda row: row.record.query_id):
            # Nothing joins the rows that have no id.
            for search in [list(own)] if query_id else ([row] for row in own):
                actions.update(row.record.action_name for row in search if row.record.action_name)
                for sent in interactions_of(search, reading.passed_over):
                    kinds.add(sent.event.get("type"))
                    yield sent
    yield from faults
    if strays := reading.passed_over[WITHOUT_A_QUERY]:
        text = f"{strays:,} of the clicks belong to no query here, and are left out."
        reading.say(warning(f"{text} If the queries are in another file, import both together."))
    if kinds == {None}:
        advice = "Import the events with the queries."
        if actions and not strays:
            advice = (
                f"Only the action click counts, and this has {quoted(sorted(actions)[:_ACTIONS_NAMED], 200)}."
            )
        reading.say(warning(f"It has no click on any query, so there is no first strike. {advice}"))


def _read(source: Source, alike: Sequence[Source], _: Options) -> Reading | None:
    return read_together(
        source,
        alike,
        events=_events,
        description="UBI queries and events",
        unit="record",
        no_outcome="reject",
        from_context=["session"],
    )


READER = Reader(name="ubi", recognizes=_recognizes, read=_read)

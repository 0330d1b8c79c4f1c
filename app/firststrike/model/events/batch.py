"""Checks many events at once, and tells the new ones from the repeated."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from firststrike.errors import quoted
from firststrike.model.events.check import Event, check_event, same_content
from firststrike.model.events.problems import Problem, Rejected, Unreadable
from firststrike.model.events.span_notes import LateSpan
from firststrike.model.events.tidy import storable
from firststrike.model.settings.study import Settings
from firststrike.model.times import now


@dataclass
class Batch:
    """Events that passed validation, and the problems found, each by its index in what was sent.

    Attributes:
        dropped: Counts the spans that came with them and were no events, by the code of a `SpanNote`.
        from_context: Fields that depend on which other records came too. An event that differs only in these from
            a stored one is a repeat.
        late: The spans that may say something of events that were stored before.
    """

    sent: Sequence[Any]
    events: dict[int, Event] = field(default_factory=dict)
    warnings: dict[int, list[Problem]] = field(default_factory=dict)
    rejected: dict[int, Problem] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    from_context: Sequence[str] = ()
    late: Sequence[LateSpan] = ()

    def warn(self, warnings: Iterable[Sequence[Problem]]) -> None:
        """Adds to the warnings of each event in turn."""
        for index, problems in enumerate(warnings):
            if problems:
                self.warnings[index] = [*self.warnings.get(index, ()), *problems]


@dataclass
class Receipt:
    """What became of each event of a batch, by its index."""

    stored: list[int] = field(default_factory=list)
    duplicates: list[int] = field(default_factory=list)
    rejected: dict[int, Problem] = field(default_factory=dict)


def check_batch(sent: Sequence[Any], settings: Settings) -> Batch:
    """Checks each event by itself, so that a bad one costs no other."""
    batch = Batch(sent)
    arrival = now()
    for index, item in enumerate(sent):
        try:
            batch.events[index], warnings = check_event(item, settings, arrival)
        except Rejected as rejection:
            batch.rejected[index] = rejection.problem
            continue
        if warnings:
            batch.warnings[index] = warnings
    return batch


def sort_out(batch: Batch, known: dict[str, Event]) -> Receipt:
    """Which events are new, repeated or in conflict. The new ones are added to `known`."""
    receipt = Receipt(rejected=dict(batch.rejected))
    for index, event in batch.events.items():
        first = known.get(event.id)
        if first is None:
            known[event.id] = event
            receipt.stored.append(index)
        elif same_content(first, event, ignoring=batch.from_context):
            receipt.duplicates.append(index)
        else:
            message = (
                f"The id {quoted(event.id)} already names an event with other content, which stays. "
                "To correct an outcome, send feedback."
            )
            receipt.rejected[index] = Problem("id_conflict", "id", message)
    return receipt


def as_sent(sent: Any) -> str:
    """An event as one line of storable text."""
    if isinstance(sent, Unreadable):
        return storable(sent.source)
    try:
        return storable(json.dumps(sent, ensure_ascii=False))
    except (RecursionError, ValueError):
        return ""

"""Checks events as the server does, and tells a Python user what was wrong or odd."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from firststrike.errors import BadInput
from firststrike.events.batch import Staged, count_earlier
from firststrike.events.check import Event
from firststrike.formats.readers.advice import Answer
from firststrike.formats.readers.checking import Checker, Refused
from firststrike.formats.readers.reader import Reading
from firststrike.settings import Settings

_MOST_LISTED = 20


class BadEvent(NamedTuple):
    """Where an event stands, such as "log.csv, row 3", and why it can't be used."""

    place: str
    code: str
    message: str


class BadEvents(BadInput):
    """Some events can't be used. The message lists the first few, and `problems` holds them all."""

    def __init__(self, problems: Sequence[BadEvent], *, advice: Sequence[str] = ()) -> None:
        lines = [_listed(problems), *advice, "Mend them, or pass skip_bad=True to leave them out."]
        super().__init__("bad_events", "\n".join(lines))
        self.problems = list(problems)


def _listed(problems: Sequence[BadEvent]) -> str:
    lines = [f"{len(problems):,} of the events can't be used:"]
    lines += [f"  {problem.place}: {problem.message}" for problem in problems[:_MOST_LISTED]]
    if len(problems) > _MOST_LISTED:
        lines.append(f"  and {len(problems) - _MOST_LISTED:,} more.")
    return "\n".join(lines)


class _InMemory:
    """A `Holder`."""

    def __init__(self) -> None:
        self.events: dict[str, Event] = {}
        self._seen: Counter[str] = Counter()

    def start_file(self) -> None:
        self._seen.clear()

    def count_earlier(self, digests: Sequence[str]) -> list[int]:
        return count_earlier(digests, self._seen)

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        return {name: self.events[name] for name in ids if name in self.events}

    def stage(self, events: Sequence[Staged]) -> None:
        self.events.update((event.id, event) for event, _ in events)


class Checked(NamedTuple):
    """The JSON of each event, as the server would store it, and the settings to read them under."""

    bodies: list[str]
    settings: Settings


def check(
    readings: Iterable[Reading],
    settings: Settings,
    *,
    skip_bad: bool = False,
    warn: bool = True,
    may_set_no_outcome: bool = False,
) -> Checked:
    """A repeat of an event counts once."""
    held = _InMemory()
    checker = Checker(settings, held, may_set_no_outcome=may_set_no_outcome)
    refused: list[Refused] = []
    for reading in readings:
        checker.add(reading, on_refused=refused.append)
    bad = [BadEvent(sent.place, code, explanation) for sent, code, explanation in refused]
    if bad and not (skip_bad and held.events):
        raise BadEvents(bad, advice=_remarks(checker))
    remarks = [*_guesses(checker), *_remarks(checker), *([_listed(bad)] if bad else [])]
    remarks += [f"{message} ({times:,} ×)" for message, times in checker.tally.warnings.items()]
    if repeats := checker.tally.duplicates:
        remarks.append(f"An event repeats an earlier one, and counts once. ({repeats:,} ×)")
    if remarks and warn:
        # Points at the user's own call of `analyze`.
        warnings.warn("\n".join(remarks), stacklevel=3)
    return Checked([event.body for event in held.events.values()], checker.settings)


def _guesses(checker: Checker) -> list[str]:
    return [
        f"{file.reading.name}: {column.heading} is read as {column.target} ({column.how})."
        for file in checker.files
        for column in file.reading.columns
        if column.is_guessed
    ]


def _remarks(checker: Checker) -> list[str]:
    return [
        f"{file.reading.name}: {remark.in_words(Answer.as_keyword)}"
        for file in checker.files
        for remark in file.reading.remarks
    ]

"""What an experimenter should look into before trusting a study's figures."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from firststrike.evaluation import caveats
from firststrike.evaluation.flags import flags_in, task_times
from firststrike.evaluation.log.study_log import Log
from firststrike.evaluation.order import ONE_ORDER, UNEVEN_ORDERS
from firststrike.evaluation.recruiting import shortfall
from firststrike.events.annotations import CaseKind
from firststrike.events.span_notes import HIDDEN_ANSWER, NO_PARTICIPANT, SPAN_NOTES, TWO_PARSERS
from firststrike.reports.summary import Summary
from firststrike.reports.wording import plural


class Concern(NamedTuple):
    """A sentence, and the path and title of the page on which to follow it up, if there is one."""

    text: str
    path: str = ""
    title: str = ""


def at_ingest(counts: Counter[tuple[CaseKind, str]]) -> Iterator[Concern]:
    """From a study's counts of problems, which need no loading of its log."""
    rejected, turned_away = (
        sum(count for (own, _), count in counts.items() if own == kind)
        for kind in ("rejected", "turned_away")
    )
    if rejected:
        yield Concern(f"{plural(rejected, 'event was', 'events were')} rejected.", "health", "See why")
    if turned_away:
        yield Concern(f"{plural(turned_away, 'post')} had a wrong key, or none.", "health", "See when")
    if lost := sum(counts["dropped", code] for code, note in SPAN_NOTES.items() if note.advice):
        yield Concern(
            f"{plural(lost, 'span')} lacked something, and could not be used.", "health", "See what to change"
        )
    faults = {
        NO_PARTICIPANT: "had no participant",
        HIDDEN_ANSWER: "hid the parser's answer",
        TWO_PARSERS: "retrieved for a model call, and may count as failed attempts",
    }
    for note, fault in faults.items():
        if spans := counts["warning", note.code]:
            yield Concern(f"{plural(spans, 'span')} {fault}.", "health", "See what to change")


def in_the_log(log: Log) -> Iterator[Concern]:
    """Of the whole study."""
    if orphans := len(log.orphans):
        waiting = plural(orphans, "piece of feedback is", "pieces of feedback are")
        yield Concern(f"{waiting} for an interaction that never came.", "health", "See which")
    if log.has_only_accepts:
        yield Concern(caveats.ONLY_ACCEPTS.text)
    if log.settings.no_outcome == "accept" and log.interactions["lacks_outcome"].any():
        yield Concern(
            "An input with no outcome counts as accepted, so misreadings that nobody reported are missed."
        )
    if log.has_any("participant"):
        counted = set(
            log.interactions.select("participant", "excluded").filter(excluded=False)["participant"].unique()
        )
        if flagged := {name for name, _ in flags_in(log, task_times(log))} & counted:
            people = plural(len(flagged), "participant is", "participants are")
            yield Concern(
                f"In the whole study, {people} flagged as possibly careless.", "participants", "Look at them"
            )
    if short := shortfall(log):
        yield Concern(short.note.text)


def too_few(summary: Summary) -> Iterator[Concern]:
    """Of the first headline measure, as it is filtered."""
    rows = list(summary.headlines[0].named.values()) if summary.headlines else []
    people = [row.clusters for row in rows]
    if people and min(people) < caveats.FEW_CLUSTERS:
        who = plural(min(people), "person or run of input", "people or runs of input")
        if summary.has_participants:
            who = plural(min(people), "participant")
        figures = "Some figures rest" if len(rows) > 1 else "The figures rest"
        yield Concern(
            f"{figures} on only {who}, which is too few to conclude much.",
            "plan",
            "Work out how many you need",
        )


def in_the_figures(summary: Summary) -> Iterator[Concern]:
    """Of the headline measures, as they are filtered."""
    if not summary.headlines:
        return
    first = summary.headlines[0]
    uneven = (note for row in first.named.values() for note in row.notes if note.code == caveats.UNEVEN)
    yield from list(too_few(summary)) or [Concern(note.text) for note in uneven][:1]
    if len(first.named) < len(first.rows) and summary.split_by == "condition":
        yield Concern("Some interactions have no condition, so they are in no comparison.")
    if summary.comparison:
        yield from (
            Concern(note.text) for note in summary.comparison.notes if note in (ONE_ORDER, UNEVEN_ORDERS)
        )
        notes = (
            note for row in summary.comparison.named for note in row.notes if note.code == "lists_differ"
        )
        yield from (Concern(note.text) for note in dict.fromkeys(notes))


def concerns(log: Log, summary: Summary) -> list[Concern]:
    """All of them, with lost data first."""
    return [*at_ingest(log.archive.case_counts()), *in_the_log(log), *in_the_figures(summary)]

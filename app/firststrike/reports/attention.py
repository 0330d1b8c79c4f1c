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
from firststrike.events.span_notes import NO_PARTICIPANT, SPAN_NOTES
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
    if nameless := counts["warning", NO_PARTICIPANT.code]:
        yield Concern(f"{plural(nameless, 'span')} had no participant.", "health", "See what to change")


def in_the_log(log: Log) -> Iterator[Concern]:
    """Of the whole study."""
    if orphans := len(log.orphans):
        waiting = plural(orphans, "piece of feedback is", "pieces of feedback are")
        yield Concern(f"{waiting} for an interaction that never came.", "health", "See which")
    if log.has_only_accepts:
        yield Concern(caveats.ONLY_ACCEPTS.text)
    if log.has_any("participant"):
        counted = set(
            log.interactions.select("participant", "excluded").filter(excluded=False)["participant"].unique()
        )
        if flagged := {name for name, _ in flags_in(log, task_times(log))} & counted:
            people = plural(len(flagged), "participant is", "participants are")
            yield Concern(f"{people} flagged as possibly careless.", "participants", "Look at them")
    if short := shortfall(log):
        yield Concern(short.note.text)


def in_the_figures(summary: Summary) -> Iterator[Concern]:
    """Of the first headline measure, as it is filtered."""
    rows = list(summary.headlines[0].rows.values()) if summary.headlines else []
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
    elif uneven := next((note for row in rows for note in row.notes if note.code == caveats.UNEVEN), None):
        yield Concern(uneven.text)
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

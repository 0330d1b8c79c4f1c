"""What an experimenter should look into before trusting a study's figures, and what else it could log."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import polars as pl

from firststrike.analysis.compare.pairs import ONE_ORDER
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.correction import FEWEST_SAMPLED
from firststrike.analysis.measures.evidence import BY_CLICKS, OUTGROWN, SOUND, UNUSABLE
from firststrike.analysis.people.flags import flags_in, task_times
from firststrike.log.study_log import Log
from firststrike.model.annotations import CaseKind
from firststrike.model.events.problems import PARSER_FAILED
from firststrike.model.events.span_notes import HIDDEN_ANSWER, NO_PARTICIPANT, SPAN_NOTES
from firststrike.reports.browsing.health import waiting_feedback
from firststrike.reports.words.comparisons import LISTS_DIFFER
from firststrike.reports.words.summary import Summary
from firststrike.reports.words.wording import in_a_sentence, plural


class Concern(NamedTuple):
    """A sentence, and the path and title of the page on which to follow it up, if there is one."""

    text: str
    path: str = ""
    title: str = ""


def at_ingest(counts: Counter[tuple[CaseKind, str]]) -> Iterator[Concern]:
    """From a study's counts of problems, which need no loading of its log."""
    totals: Counter[CaseKind] = Counter()
    for (kind, _), count in counts.items():
        totals[kind] += count
    if rejected := totals["rejected"]:
        yield Concern(f"{plural(rejected, 'event was', 'events were')} rejected.", "health", "See why")
    if turned_away := totals["turned_away"]:
        yield Concern(f"{plural(turned_away, 'post')} had a wrong key, or none.", "health", "See when")
    if lost := sum(counts["dropped", code] for code, note in SPAN_NOTES.items() if note.advice):
        yield Concern(
            f"{plural(lost, 'span')} lacked something, and could not be used.", "health", "See what to change"
        )
    if failures := counts["warning", PARSER_FAILED]:
        yield Concern(f"A parser crashed or timed out on {plural(failures, 'input')}.", "health", "See why")
    if spans := counts["warning", HIDDEN_ANSWER.code]:
        yield Concern(f"{plural(spans, 'span')} hid the parser's answer.", "health", "See what to change")


def in_the_log(log: Log) -> Iterator[Concern]:
    """Of the whole study."""
    is_a_span = pl.col("is_retrieval").is_not_null()
    if spans := log.interactions.select((is_a_span & pl.col("participant").is_null()).sum()).item():
        text = f"{plural(spans, 'span')} had no participant. {NO_PARTICIPANT.advice}"
        yield Concern(text, "connect", "See how to connect")
    if orphans := len(waiting_feedback(log, log.archive.case_counts())):
        waiting = plural(orphans, "piece of feedback is", "pieces of feedback are")
        yield Concern(f"{waiting} for an interaction that never came.", "health", "See which")
    if log.has_only_accepts:
        yield Concern(caveats.ONLY_ACCEPTS.text)
    if (log.interactions["silence"] == "accept").any():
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


def too_few(summary: Summary) -> Iterator[Concern]:
    """Of the first headline measure, as it is filtered."""
    people = [row.clusters for line in summary.table.lines[:1] for row in line.named.values()]
    if people and min(people) < caveats.FEW_CLUSTERS:
        nouns = caveats.cluster_noun(summary.canvas.analysis.sample.interactions)
        who = plural(min(people), nouns.replace("s or", " or").removesuffix("s"), nouns)
        figures = "Some figures rest" if len(people) > 1 else "The figures rest"
        text = f"{figures} on only {who}, which is too few to conclude much."
        yield Concern(text, "plan", "Work out how many you need")


def _in_the_figures(summary: Summary) -> Iterator[Concern]:
    """Of the headline measures, as they are filtered."""
    if not summary.headlines:
        return
    first = summary.headlines[0]
    uneven = (note for row in first.named.values() for note in row.notes if note.code == caveats.UNEVEN)
    yield from list(too_few(summary)) or [Concern(note.text) for note in uneven][:1]
    if len(first.named) < len(first.rows) and summary.canvas.slicing.field.name == "condition":
        yield Concern("Some interactions have no condition, so they are in no comparison.")
    # A comparison's own notes are on each of its rows too.
    notes = dict.fromkeys(
        note for line in summary.headlines for row in line.differences for note in row.notes
    )
    yield from (Concern(note.text) for note in (ONE_ORDER, LISTS_DIFFER) if note in notes)


def _of_the_evidence(summary: Summary) -> Iterator[Concern]:
    """Whether accuracy can be believed yet, for each slice."""
    canvas = summary.canvas
    rows = canvas.rows([BY_KEY["accuracy"], BY_KEY["perfect_recall"]], canvas.drawn)
    # A few inputs that are left to clicks, among many with a right answer, need no attention.
    pairs = zip(rows[::2], rows[1::2], strict=True)
    kinds = {known.evidence if known.evidence in SOUND else best.evidence for known, best in pairs}
    doubts = [note for row in rows for note in row.notes if note.code in (OUTGROWN, UNUSABLE)]
    if doubts:
        yield Concern(doubts[0].text, "label")
    elif not kinds.isdisjoint(SOUND) and not kinds <= {None, *SOUND}:
        name = in_a_sentence(canvas.slicing.field.name)
        text = (
            f"Accuracy is not yet sound in every {name}: each needs {FEWEST_SAMPLED} labels drawn at random."
        )
        yield Concern(text, "label")
    elif not kinds.isdisjoint(BY_CLICKS):
        rests = "on clicks alone" if "combined" not in kinds else "partly on clicks"
        text = f"Accuracy rests {rests}, and people also accept wrong answers, so it may be far too high."
        yield Concern(text, "label")
    elif "some_labels" in kinds:
        text = "The inputs with a known right answer may not be typical, so their figures are only under Measures."
        yield Concern(text, "label")


def concerns(log: Log, summary: Summary) -> list[Concern]:
    """All of them, with lost data first."""
    return [
        *at_ingest(log.archive.case_counts()),
        *in_the_log(log),
        *_of_the_evidence(summary),
        *_in_the_figures(summary),
    ]


class Unlock(NamedTuple):
    """`fields` are what an app would send for it, and `path` is the page on which to set it up, if there is one."""

    what: str
    gives: str
    is_there: Callable[[Log], bool]
    fields: tuple[str, ...] = ()
    path: str = ""


def _has(*columns: str) -> Callable[[Log], bool]:
    return lambda log: any(map(log.has_any, columns))


_UNLOCKS = (
    Unlock(
        "Who typed each input",
        "Intervals that allow for people differing",
        _has("participant"),
        ("participant",),
    ),
    Unlock(
        "Whether the person accepted, tried again or gave up",
        "First strike and path length",
        _has("negotiation_result"),
        ("outcome", "accepted"),
    ),
    Unlock(
        "The parser's ranked answers",
        "Top-n recall, and what it confuses",
        _has("candidate_count"),
        ("candidates",),
    ),
    Unlock(
        "The right answers, logged or labeled",
        "Accuracy, false accepts and task success",
        _has("oracle"),
        ("oracle",),
        "label",
    ),
    Unlock("How long each person waited", "Wall time", _has("latency_ms"), ("latency_ms",)),
    Unlock(
        "Which version or parser each person met",
        "Comparisons, with tests",
        _has("condition"),
        ("condition",),
    ),
    Unlock(
        "How fast it felt",
        "Perceived speed, and the wait at which people notice",
        lambda log: log.has_any("speed_rating") or len(log.ratings) > 0,
        ("speed_rating",),
    ),
    Unlock("Tasks, and when each began", "Time on task", _has("started"), ("task", "started"), "design"),
    Unlock(
        "Answers to a questionnaire", "Scores such as SUS", lambda log: len(log.answers) > 0, path="design"
    ),
    Unlock("Each answer's confidence", "Where to put the fallback", _has("top_score"), ("score",)),
    Unlock("Each answer's arguments", "Slot and frame accuracy", _has("candidate_slots"), ("slots",)),
    Unlock("Parse trees and gold trees", "PARSEVAL scores", _has("tree_gold"), ("tree", "oracle_tree")),
    Unlock(
        "What the parser must reach",
        "A scorecard of criteria that are met or not",
        lambda log: bool(log.settings.criteria),
        path="scale-up",
    ),
)


def unlocks(log: Log) -> list[Unlock]:
    """What the whole study lacks, the most useful first. This is said once, and no chart or table repeats it."""
    return [unlock for unlock in _UNLOCKS if not unlock.is_there(log)]

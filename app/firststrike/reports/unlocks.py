"""What else a study could log, and what that would show. This is said once, and no chart or table repeats it."""

from collections.abc import Callable
from typing import NamedTuple

from firststrike.evaluation.log.study_log import Log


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
    """What the whole study lacks, the most useful first."""
    return [unlock for unlock in _UNLOCKS if not unlock.is_there(log)]

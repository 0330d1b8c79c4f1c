"""Every measure, defined once. The API, pages, files and docs/measures.md all loop over `MEASURES`."""

import polars as pl
from polars import col

from firststrike.analysis.measures import bases
from firststrike.analysis.measures.bases import COMPLETED
from firststrike.analysis.measures.definition import Doubt, Matching, Quantile, Ratio, Share, Timing
from firststrike.log.derived.outcomes import ACCEPT


def right_within(n: int | pl.Expr) -> pl.Expr:
    """Whether a right candidate is in the first n places."""
    return (col("first_right_rank") <= n).fill_null(False)


_AT_ONCE = ACCEPT & col("opens_negotiation")
_RIGHT_FIRST = col("first_right_rank").eq_missing(1)
_RIGHT_IN_TOP_N = right_within(col("top_n"))
_RIGHTLY_SILENT = (col("right_count") == 0) & (col("candidate_count") == 0) & ~col("parse_failed")
_FAST_ENOUGH = col("speed_rating") >= col("fast_enough_from")
_SUCCEEDED = COMPLETED & col("oracle").list.contains(col("finally_accepted")) & col("ends_with_right_slots")

_WAITS = Timing(bases.TIMED, "latency_ms", "ms")
_PARSES = Timing(bases.PARSE_TIMED, "parse_ms", "ms")
_TASK_TIMES = Timing(bases.TIMED_TASKS, "time_on_task", "duration")
_IDS = Matching(bases.JUDGED, col("right_offered"), col("candidate_count"), col("right_count"))
_IDS_AT_N = _IDS._replace(matched=col("right_offered_at_n"), offered=col("candidate_count_at_n"))
_BRACKETS = Matching(bases.TREES, col("tree_matched"), col("tree_test"), col("tree_gold"))
_SPANS = _BRACKETS._replace(matched=col("tree_matched_spans"))
_SLOTS = Matching(bases.SLOTTED, col("slots_matched"), col("slots_offered"), col("slots_right"))

MEASURES: tuple[Ratio | Quantile, ...] = (
    Share(
        key="first_strike",
        label="First strike",
        basis=bases.NEGOTIATIONS,
        definition="The share of negotiations accepted on the first attempt, at any rank.",
        numerator=_AT_ONCE,
    ),
    Share(
        key="first_strike_strict",
        label="First strike at rank 1",
        basis=bases.NEGOTIATIONS,
        definition="The share of negotiations accepted on the first attempt at rank 1. It is withheld when over "
        f"{Doubt.allowed:.0%} of first-attempt accepts have an unknown rank.",
        numerator=_AT_ONCE & col("accepted_rank").eq_missing(1),
        own_doubt=Doubt(
            part=_AT_ONCE & col("accepted_rank").is_null(),
            whole=_AT_ONCE,
            note="{part:,} of {whole:,} first-attempt accepts have an unknown rank.",
            needs=bases.RANKED.needs,
        ),
    ),
    Share(
        key="completion",
        label="Completion",
        basis=bases.NEGOTIATIONS,
        definition="The share of negotiations that end in an accept.",
        numerator=COMPLETED,
    ),
    Ratio(
        key="path_length",
        label="Path length",
        unit="attempts",
        better="lower",
        basis=bases.ACCEPTED,
        definition="The mean number of attempts in the negotiations that end in an accept.",
        numerator=col("attempts"),
    ),
    Ratio(
        key="attempts_per_success",
        label="Attempts per success",
        unit="attempts",
        better="lower",
        basis=bases.NEGOTIATIONS,
        definition="Attempts in all negotiations, failed ones too, divided by the accepted negotiations.",
        numerator=col("attempts"),
        denominator=COMPLETED,
    ),
    Ratio(
        key="accepted_rank",
        label="Accepted rank",
        unit="rank",
        better="lower",
        basis=bases.RANKED,
        definition="The mean rank of what was accepted, where the rank is known.",
        numerator=col("accepted_rank"),
    ),
    Share(
        key="accepted_in_top_n",
        label="Accepted in the top {n}",
        basis=bases.RANKED,
        definition="The share of accepts of known rank that are in the first n places. It needs no list of candidates.",
        numerator=col("accepted_rank") <= col("top_n"),
    ),
    _WAITS.mean("latency_mean", "Mean wall time", "The mean time that the participant waited."),
    _WAITS.quantile(0.5, "latency_p50", "Median wall time", "Half of all waits were this short or shorter."),
    _WAITS.quantile(
        0.95, "latency_p95", "95th-percentile wall time", "95% of all waits were this short or shorter."
    ),
    Share(
        key="within_latency_limit",
        label="Within the time limit",
        basis=bases.TIMED,
        definition="The share of waits at or under the study's latency limit.",
        numerator=col("latency_ms") <= col("latency_limit_ms"),
    ),
    _PARSES.mean("parse_mean", "Mean parse time", "The mean of the parser's own part of the wait."),
    _PARSES.quantile(0.5, "parse_p50", "Median parse time", "Half of all parses took this long or less."),
    _PARSES.quantile(
        0.95, "parse_p95", "95th-percentile parse time", "95% of all parses took this long or less."
    ),
    Ratio(
        key="speed_rating",
        label="Perceived speed",
        unit="rating",
        better="higher",
        basis=bases.RATED,
        definition="The mean speed rating of single interactions, from 1 (slowest) to the top of the study's scale.",
        numerator=col("speed_rating"),
    ),
    Share(
        key="fast_enough",
        label="Fast enough",
        basis=bases.RATED,
        definition="The share of rated interactions at or above the study's fast-enough rating.",
        numerator=_FAST_ENOUGH,
    ),
    Ratio(
        key="overall_speed_rating",
        label="Overall perceived speed",
        unit="rating",
        better="higher",
        basis=bases.OVERALL,
        definition="The mean overall rating, taking the latest for each participant, session and condition.",
        numerator=col("speed_rating"),
    ),
    Share(
        key="overall_fast_enough",
        label="Overall fast enough",
        basis=bases.OVERALL,
        definition="The share of those overall ratings at or above the study's fast-enough rating.",
        numerator=_FAST_ENOUGH,
    ),
    Share(
        key="exact_match",
        label="Exact match",
        basis=bases.WHOLE_ANSWERS,
        definition="The share of judged interactions in which rank 1 is wholly right, in its id and any right slots, "
        "or nothing was offered and nothing is right. It is null in a study with no right slots.",
        numerator=col("fault").is_null() & col("right_ids").is_not_null() & ~col("parse_failed"),
    ),
    Share(
        key="coverage",
        label="Coverage",
        basis=bases.LOGGED,
        definition="The share of interactions for which the parser offered at least one candidate.",
        numerator=col("candidate_count") > 0,
    ),
    Share(
        key="perfect_recall",
        label="Top-1 (perfect) recall",
        basis=bases.ANSWERABLE,
        definition="The share of answerable interactions whose rank-1 candidate is right: Fitzgerald's perfect recall.",
        numerator=_RIGHT_FIRST,
    ),
    Share(
        key="top_n_recall",
        label="Top-{n} recall",
        basis=bases.ANSWERABLE,
        definition="The share of answerable interactions with a right candidate in the first n places: "
        "Fitzgerald's acceptable recall, and Success@n in retrieval.",
        numerator=_RIGHT_IN_TOP_N,
    ),
    Share(
        key="accuracy",
        label="Accuracy",
        basis=bases.LABELED,
        definition="The share of judged interactions that are right at rank 1, or out of scope and given no candidate.",
        numerator=_RIGHT_FIRST | _RIGHTLY_SILENT,
    ),
    Share(
        key="n_best_accuracy",
        label="{n}-best accuracy",
        basis=bases.LABELED,
        definition="The share of judged interactions with a right candidate in the first n places, "
        "or out of scope and given no candidate.",
        numerator=_RIGHT_IN_TOP_N | _RIGHTLY_SILENT,
    ),
    _IDS.recall("recall", "Recall", "The share of all right representations that were offered, at any rank."),
    _IDS_AT_N.recall(
        "recall_at_n",
        "Recall at {n}",
        "The share of all right representations that were offered in the first n places.",
    ),
    _IDS.precision("precision", "Precision", "The share of all distinct candidates offered that were right."),
    _IDS_AT_N.precision(
        "precision_at_n",
        "Precision at {n}",
        "The share of the distinct candidates in the first n places that were right.",
    ),
    _IDS.f_score(
        "f_score",
        "F-score",
        "The harmonic mean of precision and recall, with recall weighted by the study's β.",
    ),
    _IDS_AT_N.f_score("f_score_at_n", "F-score at {n}", "The F-score of the first n places."),
    Ratio(
        key="mrr",
        label="Mean reciprocal rank",
        unit="score",
        better="higher",
        basis=bases.ANSWERABLE,
        definition="The mean of 1 / the rank of the first right candidate, counting 0 where none is right.",
        numerator=1 / col("first_right_rank"),
    ),
    Share(
        key="out_of_scope",
        label="Out of scope",
        better="neither",
        basis=bases.LABELED,
        definition="The share of judged interactions for which no right representation exists.",
        numerator=col("right_count") == 0,
    ),
    Share(
        key="false_accept",
        label="False accepts",
        better="lower",
        basis=bases.JUDGED_ACCEPTS,
        definition="The share of judged accepts, of a known id, in which the participant accepted a wrong one.",
        numerator=~col("accepted_is_right"),
    ),
    _BRACKETS.precision(
        "labeled_precision",
        "Labeled precision",
        "The share of the rank-1 trees' brackets that match a gold one in span and label.",
    ),
    _BRACKETS.recall(
        "labeled_recall",
        "Labeled recall",
        "The share of gold brackets matched in span and label. "
        "An input with no usable parse misses all of its own.",
    ),
    _BRACKETS.f_score(
        "labeled_f", "Labeled F", "The F-score of labeled precision and recall, with the study's β."
    ),
    _SPANS.precision(
        "bracket_precision", "Bracket precision", "As labeled precision, matching on the span alone."
    ),
    _SPANS.recall("bracket_recall", "Bracket recall", "As labeled recall, matching on the span alone."),
    _SPANS.f_score("bracket_f", "Bracket F", "As labeled F, matching on the span alone."),
    Share(
        key="tree_accuracy",
        label="Tree accuracy",
        basis=bases.TREES,
        definition="The share of inputs whose rank-1 tree has exactly the gold tree's labeled brackets.",
        numerator=col("tree_exact_rank") == 1,
    ),
    Share(
        key="tree_n_best_accuracy",
        label="Tree {n}-best accuracy",
        basis=bases.TREES,
        definition="The share of inputs with such a tree in the first n places.",
        numerator=col("tree_exact_rank").is_between(1, col("top_n")),
    ),
    _SLOTS.precision(
        "slot_precision",
        "Slot precision",
        "The share of rank 1's (name, value) pairs that match a right pair, whatever its id.",
    ),
    _SLOTS.recall(
        "slot_recall",
        "Slot recall",
        "The share of the right (name, value) pairs that rank 1 has, whatever its id.",
    ),
    _SLOTS.f_score("slot_f", "Slot F", "The F-score of slot precision and recall, with the study's β."),
    Share(
        key="frame_accuracy",
        label="Frame accuracy",
        basis=bases.FRAMED,
        definition="The share of answerable interactions in which rank 1 is wholly right: its id, and all its slots.",
        numerator=col("first_frame_rank").eq_missing(1),
    ),
    Share(
        key="frame_n_best_accuracy",
        label="Frame {n}-best accuracy",
        basis=bases.FRAMED,
        definition="The share of answerable interactions with such a candidate in the first n places.",
        numerator=(col("first_frame_rank") <= col("top_n")).fill_null(False),
    ),
    Share(
        key="task_success",
        label="Task success",
        basis=bases.TASKS,
        definition="The share of negotiations that end by accepting a right id, with the right slots if they are known. "
        "The right answer is that of the first attempt: its label, its own oracle or its task's.",
        numerator=_SUCCEEDED,
    ),
    Share(
        key="first_strike_right",
        label="Right first strike",
        basis=bases.TASKS,
        definition="The share of negotiations in which a right answer is accepted on the first attempt.",
        numerator=_SUCCEEDED & (col("attempts") == 1),
    ),
    _TASK_TIMES.mean(
        "time_on_task_mean",
        "Mean time on task",
        "The mean time from being given the goal to the accept, whether that was right or wrong. "
        "The accept is at its feedback's time, or else at its interaction's time plus the wall time.",
    ),
    _TASK_TIMES.quantile(
        0.5,
        "time_on_task_p50",
        "Median time on task",
        "Half of all accepts came this soon after the goal was given, or sooner.",
    ),
)

BY_KEY = {measure.key: measure for measure in MEASURES}


def family(name: str) -> list[Ratio | Quantile]:
    """The measures of negotiation, speed, accuracy, trees, slots or tasks."""
    return [measure for measure in MEASURES if measure.basis.family == name]


def ratio(key: str) -> Ratio:
    """A measure that is known to be a ratio."""
    measure = BY_KEY[key]
    assert isinstance(measure, Ratio)
    return measure

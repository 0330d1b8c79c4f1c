"""Every measure, defined once. The API, pages, files and docs/measures.md all loop over `MEASURES`."""

from typing import Any

import polars as pl
from polars import col

from firststrike.evaluation.bases import (
    ACCEPTED,
    ANSWERABLE,
    COMPLETED,
    FRAMED,
    JUDGED,
    JUDGED_ACCEPTS,
    LABELED,
    LOGGED,
    NEGOTIATIONS,
    OVERALL,
    PARSE_TIMED,
    RANKED,
    RATED,
    SLOTTED,
    TASKS,
    TIMED,
    TIMED_TASKS,
    TREES,
)
from firststrike.evaluation.log.outcomes import ACCEPT
from firststrike.evaluation.log.tree_columns import COUNTS
from firststrike.evaluation.measure import Doubt, Quantile, Ratio
from firststrike.evaluation.parseval import formulas

_UNKNOWN_RANKS_ALLOWED = 0.05


def right_within(n: int | pl.Expr) -> pl.Expr:
    """Whether a right candidate is in the first n places."""
    return (col("first_right_rank") <= n).fill_null(False)


def _of_trees(formula: formulas.Formula) -> dict[str, Any]:
    numerator, denominator = formula(lambda name: col(f"tree_{name}" if name in COUNTS else name))
    return {"numerator": numerator, "denominator": denominator if isinstance(denominator, pl.Expr) else None}


_AT_ONCE = ACCEPT & (col("attempt") == 1)
_RIGHT_FIRST = col("first_right_rank").eq_missing(1)
_RIGHT_IN_TOP_N = right_within(col("top_n"))
_RIGHTLY_SILENT = (col("right_count") == 0) & (col("candidate_count") == 0) & ~col("parse_failed")
_FAST_ENOUGH = col("speed_rating") >= col("fast_enough_from")
_BETA_SQUARED = col("beta_squared")
_RIGHT_SLOTS = col("oracle_slots").is_null() | (col("final_slots").fill_null("") == col("oracle_slots"))
_SUCCEEDED = COMPLETED & col("oracle").list.contains(col("finally_accepted")) & _RIGHT_SLOTS

MEASURES: tuple[Ratio | Quantile, ...] = (
    Ratio(
        key="first_strike",
        label="First strike",
        unit="share",
        better="higher",
        basis=NEGOTIATIONS,
        definition="The share of negotiations accepted on the first attempt, at any rank.",
        numerator=_AT_ONCE,
    ),
    Ratio(
        key="first_strike_strict",
        label="First strike at rank 1",
        unit="share",
        better="higher",
        basis=NEGOTIATIONS,
        definition="The share of negotiations accepted on the first attempt at rank 1. It is withheld when over "
        f"{_UNKNOWN_RANKS_ALLOWED:.0%} of first-attempt accepts have an unknown rank.",
        numerator=_AT_ONCE & col("accepted_rank").eq_missing(1),
        doubt=Doubt(
            part=_AT_ONCE & col("accepted_rank").is_null(),
            whole=_AT_ONCE,
            allowed=_UNKNOWN_RANKS_ALLOWED,
            note="{part:,} of {whole:,} first-attempt accepts have an unknown rank.",
            needs=RANKED.needs,
        ),
    ),
    Ratio(
        key="completion",
        label="Completion",
        unit="share",
        better="higher",
        basis=NEGOTIATIONS,
        definition="The share of negotiations that end in an accept.",
        numerator=COMPLETED,
    ),
    Ratio(
        key="path_length",
        label="Path length",
        unit="attempts",
        better="lower",
        basis=ACCEPTED,
        definition="The mean number of attempts in the negotiations that end in an accept.",
        numerator=col("attempts"),
    ),
    Ratio(
        key="attempts_per_success",
        label="Attempts per success",
        unit="attempts",
        better="lower",
        basis=NEGOTIATIONS,
        definition="Attempts in all negotiations, failed ones too, divided by the accepted negotiations.",
        numerator=col("attempts"),
        denominator=COMPLETED,
    ),
    Ratio(
        key="accepted_rank",
        label="Accepted rank",
        unit="rank",
        better="lower",
        basis=RANKED,
        definition="The mean rank of what was accepted, where the rank is known.",
        numerator=col("accepted_rank"),
    ),
    Ratio(
        key="accepted_in_top_n",
        label="Accepted in the top {n}",
        unit="share",
        better="higher",
        basis=RANKED,
        definition="The share of accepts of known rank that are in the first n places. It needs no list of candidates.",
        numerator=col("accepted_rank") <= col("top_n"),
    ),
    Ratio(
        key="latency_mean",
        label="Mean wall time",
        unit="ms",
        better="lower",
        basis=TIMED,
        definition="The mean time that the participant waited.",
        numerator=col("latency_ms"),
    ),
    Quantile(
        key="latency_p50",
        label="Median wall time",
        unit="ms",
        better="lower",
        basis=TIMED,
        definition="Half of all waits were this short or shorter.",
        column="latency_ms",
        share=0.5,
    ),
    Quantile(
        key="latency_p95",
        label="95th-percentile wall time",
        unit="ms",
        better="lower",
        basis=TIMED,
        definition="95% of all waits were this short or shorter.",
        column="latency_ms",
        share=0.95,
    ),
    Ratio(
        key="within_latency_limit",
        label="Within the time limit",
        unit="share",
        better="higher",
        basis=TIMED,
        definition="The share of waits at or under the study's latency limit.",
        numerator=col("latency_ms") <= col("latency_limit_ms"),
    ),
    Ratio(
        key="parse_mean",
        label="Mean parse time",
        unit="ms",
        better="lower",
        basis=PARSE_TIMED,
        definition="The mean of the parser's own part of the wait.",
        numerator=col("parse_ms"),
    ),
    Quantile(
        key="parse_p50",
        label="Median parse time",
        unit="ms",
        better="lower",
        basis=PARSE_TIMED,
        definition="Half of all parses took this long or less.",
        column="parse_ms",
        share=0.5,
    ),
    Quantile(
        key="parse_p95",
        label="95th-percentile parse time",
        unit="ms",
        better="lower",
        basis=PARSE_TIMED,
        definition="95% of all parses took this long or less.",
        column="parse_ms",
        share=0.95,
    ),
    Ratio(
        key="speed_rating",
        label="Perceived speed",
        unit="rating",
        better="higher",
        basis=RATED,
        definition="The mean speed rating of single interactions, from 1 (slowest) to the top of the study's scale.",
        numerator=col("speed_rating"),
    ),
    Ratio(
        key="fast_enough",
        label="Fast enough",
        unit="share",
        better="higher",
        basis=RATED,
        definition="The share of rated interactions at or above the study's fast-enough rating.",
        numerator=_FAST_ENOUGH,
    ),
    Ratio(
        key="overall_speed_rating",
        label="Overall perceived speed",
        unit="rating",
        better="higher",
        basis=OVERALL,
        definition="The mean overall rating, taking the latest for each participant, session and condition.",
        numerator=col("speed_rating"),
    ),
    Ratio(
        key="overall_fast_enough",
        label="Overall fast enough",
        unit="share",
        better="higher",
        basis=OVERALL,
        definition="The share of those overall ratings at or above the study's fast-enough rating.",
        numerator=_FAST_ENOUGH,
    ),
    Ratio(
        key="coverage",
        label="Coverage",
        unit="share",
        better="higher",
        basis=LOGGED,
        definition="The share of interactions for which the parser offered at least one candidate.",
        numerator=col("candidate_count") > 0,
    ),
    Ratio(
        key="perfect_recall",
        label="Top-1 (perfect) recall",
        unit="share",
        better="higher",
        basis=ANSWERABLE,
        definition="The share of answerable interactions whose rank-1 candidate is right: Fitzgerald's perfect recall.",
        numerator=_RIGHT_FIRST,
    ),
    Ratio(
        key="top_n_recall",
        label="Top-{n} recall",
        unit="share",
        better="higher",
        basis=ANSWERABLE,
        definition="The share of answerable interactions with a right candidate in the first n places: "
        "Fitzgerald's acceptable recall, and Success@n in retrieval.",
        numerator=_RIGHT_IN_TOP_N,
    ),
    Ratio(
        key="accuracy",
        label="Accuracy",
        unit="share",
        better="higher",
        basis=LABELED,
        definition="The share of judged interactions that are right at rank 1, or out of scope and given no candidate.",
        numerator=_RIGHT_FIRST | _RIGHTLY_SILENT,
    ),
    Ratio(
        key="n_best_accuracy",
        label="{n}-best accuracy",
        unit="share",
        better="higher",
        basis=LABELED,
        definition="The share of judged interactions with a right candidate in the first n places, "
        "or out of scope and given no candidate.",
        numerator=_RIGHT_IN_TOP_N | _RIGHTLY_SILENT,
    ),
    Ratio(
        key="recall",
        label="Recall",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The share of all right representations that were offered, at any rank.",
        numerator=col("right_offered"),
        denominator=col("right_count"),
    ),
    Ratio(
        key="recall_at_n",
        label="Recall at {n}",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The share of all right representations that were offered in the first n places.",
        numerator=col("right_offered_at_n"),
        denominator=col("right_count"),
    ),
    Ratio(
        key="precision",
        label="Precision",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The share of all distinct candidates offered that were right.",
        numerator=col("right_offered"),
        denominator=col("candidate_count"),
    ),
    Ratio(
        key="precision_at_n",
        label="Precision at {n}",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The share of the distinct candidates in the first n places that were right.",
        numerator=col("right_offered_at_n"),
        denominator=col("candidate_count_at_n"),
    ),
    Ratio(
        key="f_score",
        label="F-score",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The harmonic mean of precision and recall, with recall weighted by the study's β.",
        numerator=(1 + _BETA_SQUARED) * col("right_offered"),
        denominator=_BETA_SQUARED * col("right_count") + col("candidate_count"),
    ),
    Ratio(
        key="f_score_at_n",
        label="F-score at {n}",
        unit="share",
        better="higher",
        basis=JUDGED,
        definition="The F-score of the first n places.",
        numerator=(1 + _BETA_SQUARED) * col("right_offered_at_n"),
        denominator=_BETA_SQUARED * col("right_count") + col("candidate_count_at_n"),
    ),
    Ratio(
        key="mrr",
        label="Mean reciprocal rank",
        unit="score",
        better="higher",
        basis=ANSWERABLE,
        definition="The mean of 1 / the rank of the first right candidate, counting 0 where none is right.",
        numerator=1 / col("first_right_rank"),
    ),
    Ratio(
        key="out_of_scope",
        label="Out of scope",
        unit="share",
        better="neither",
        basis=LABELED,
        definition="The share of judged interactions for which no right representation exists.",
        numerator=col("right_count") == 0,
    ),
    Ratio(
        key="false_accept",
        label="False accepts",
        unit="share",
        better="lower",
        basis=JUDGED_ACCEPTS,
        definition="The share of judged accepts, of a known id, in which the participant accepted a wrong one.",
        numerator=~col("accepted_is_right"),
    ),
    Ratio(
        key="labeled_precision",
        label="Labeled precision",
        unit="share",
        better="higher",
        basis=TREES,
        definition="The share of the rank-1 trees' brackets that match a gold one in span and label.",
        **_of_trees(formulas.precision("matched")),
    ),
    Ratio(
        key="labeled_recall",
        label="Labeled recall",
        unit="share",
        better="higher",
        basis=TREES,
        definition="The share of gold brackets matched in span and label. "
        "An input with no usable parse misses all of its own.",
        **_of_trees(formulas.recall("matched")),
    ),
    Ratio(
        key="labeled_f",
        label="Labeled F",
        unit="share",
        better="higher",
        basis=TREES,
        definition="The F-score of labeled precision and recall, with the study's β.",
        **_of_trees(formulas.f_score("matched")),
    ),
    Ratio(
        key="bracket_precision",
        label="Bracket precision",
        unit="share",
        better="higher",
        basis=TREES,
        definition="As labeled precision, matching on the span alone.",
        **_of_trees(formulas.precision("matched_spans")),
    ),
    Ratio(
        key="bracket_recall",
        label="Bracket recall",
        unit="share",
        better="higher",
        basis=TREES,
        definition="As labeled recall, matching on the span alone.",
        **_of_trees(formulas.recall("matched_spans")),
    ),
    Ratio(
        key="bracket_f",
        label="Bracket F",
        unit="share",
        better="higher",
        basis=TREES,
        definition="As labeled F, matching on the span alone.",
        **_of_trees(formulas.f_score("matched_spans")),
    ),
    Ratio(
        key="tree_accuracy",
        label="Tree accuracy",
        unit="share",
        better="higher",
        basis=TREES,
        definition="The share of inputs whose rank-1 tree has exactly the gold tree's labeled brackets.",
        **_of_trees(formulas.exact_match),
    ),
    Ratio(
        key="tree_n_best_accuracy",
        label="Tree {n}-best accuracy",
        unit="share",
        better="higher",
        basis=TREES,
        definition="The share of inputs with such a tree in the first n places.",
        **_of_trees(formulas.n_best_match),
    ),
    Ratio(
        key="slot_precision",
        label="Slot precision",
        unit="share",
        better="higher",
        basis=SLOTTED,
        definition="The share of rank 1's (name, value) pairs that match a right pair, whatever its id.",
        numerator=col("slots_matched"),
        denominator=col("slots_offered"),
    ),
    Ratio(
        key="slot_recall",
        label="Slot recall",
        unit="share",
        better="higher",
        basis=SLOTTED,
        definition="The share of the right (name, value) pairs that rank 1 has, whatever its id.",
        numerator=col("slots_matched"),
        denominator=col("slots_right"),
    ),
    Ratio(
        key="slot_f",
        label="Slot F",
        unit="share",
        better="higher",
        basis=SLOTTED,
        definition="The F-score of slot precision and recall, with the study's β.",
        numerator=(1 + _BETA_SQUARED) * col("slots_matched"),
        denominator=_BETA_SQUARED * col("slots_right") + col("slots_offered"),
    ),
    Ratio(
        key="frame_accuracy",
        label="Frame accuracy",
        unit="share",
        better="higher",
        basis=FRAMED,
        definition="The share of answerable interactions in which rank 1 has a right id and exactly the right slots.",
        numerator=col("first_frame_rank").eq_missing(1),
    ),
    Ratio(
        key="frame_n_best_accuracy",
        label="Frame {n}-best accuracy",
        unit="share",
        better="higher",
        basis=FRAMED,
        definition="The share of answerable interactions with such a candidate in the first n places.",
        numerator=(col("first_frame_rank") <= col("top_n")).fill_null(False),
    ),
    Ratio(
        key="task_success",
        label="Task success",
        unit="share",
        better="higher",
        basis=TASKS,
        definition="The share of negotiations that end by accepting a right id, with the right slots if they are known. "
        "The right answer is that of the first attempt: its label, its own oracle or its task's.",
        numerator=_SUCCEEDED,
    ),
    Ratio(
        key="first_strike_right",
        label="Right first strike",
        unit="share",
        better="higher",
        basis=TASKS,
        definition="The share of negotiations in which a right answer is accepted on the first attempt.",
        numerator=_SUCCEEDED & (col("attempts") == 1),
    ),
    Ratio(
        key="time_on_task_mean",
        label="Mean time on task",
        unit="duration",
        better="lower",
        basis=TIMED_TASKS,
        definition="The mean time from being given the goal to the accept, whether that was right or wrong. "
        "The accept is at its feedback's time, or else at its interaction's time plus the wall time.",
        numerator=col("time_on_task"),
    ),
    Quantile(
        key="time_on_task_p50",
        label="Median time on task",
        unit="duration",
        better="lower",
        basis=TIMED_TASKS,
        definition="Half of all accepts came this soon after the goal was given, or sooner.",
        column="time_on_task",
        share=0.5,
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

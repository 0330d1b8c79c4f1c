"""Every measure, defined once. The API, pages, files and docs/measures.md all loop over `MEASURES`."""

from dataclasses import dataclass
from typing import Any, Literal

import polars as pl
from polars import col

from firststrike.evaluation.outcomes import ACCEPT
from firststrike.evaluation.parseval import formulas
from firststrike.evaluation.selection import Population
from firststrike.evaluation.tree_columns import COUNTS
from firststrike.settings import Settings

Unit = Literal["share", "attempts", "rank", "ms", "rating", "score"]
Better = Literal["higher", "lower", "neither"]
_UNKNOWN_RANKS_ALLOWED = 0.05


@dataclass(frozen=True)
class Basis:
    """What a measure is taken over. `needs` tells the user what to log when there is none of it."""

    family: str
    noun: str
    rows: pl.Expr
    needs: str
    population: Population = "interactions"
    needs_labels: bool = False


@dataclass(frozen=True, eq=False)
class Measure:
    key: str
    label: str
    unit: Unit
    better: Better
    basis: Basis
    definition: str

    def label_for(self, settings: Settings) -> str:
        return self.label.replace("{n}", str(settings.top_n))


@dataclass(frozen=True)
class Doubt:
    """Withholds a value when `part` is more than `allowed` of `whole`."""

    part: pl.Expr
    whole: pl.Expr
    allowed: float
    note: str
    needs: str


@dataclass(frozen=True, eq=False)
class Ratio(Measure):
    """Σ numerator / Σ denominator over the basis's rows. With no denominator, each row counts once."""

    numerator: pl.Expr
    denominator: pl.Expr | None = None
    doubt: Doubt | None = None


@dataclass(frozen=True, eq=False)
class Quantile(Measure):
    column: str
    share: float


_LOG_OUTCOMES = "Log outcome (accept, reject or give_up), accepted or accepted_rank."
_LOG_ORACLE = "Log candidates, with accepted or oracle, or label the interactions."
_LOG_LABELS = "Log candidates with oracle, or label the interactions, and use the labels oracle."
_BY_LABELS = col("judged") & col("by_labels")
COMPLETED = col("result").eq_missing("accepted")

NEGOTIATIONS = Basis("negotiation", "negotiations", col("opens"), _LOG_OUTCOMES)
ACCEPTED = Basis("negotiation", "accepted negotiations", col("opens") & COMPLETED, _LOG_OUTCOMES)
RANKED = Basis(
    "negotiation",
    "accepts with a known rank",
    col("accepted_rank").is_not_null(),
    "Log accepted_rank, or accepted with candidates.",
)
TIMED = Basis("speed", "timed interactions", col("latency_ms").is_not_null(), "Log latency_ms.")
PARSE_TIMED = Basis("speed", "timed parses", col("parse_ms").is_not_null(), "Log parse_ms.")
RATED = Basis(
    "speed", "rated interactions", col("speed_rating").is_not_null(), "Log speed_rating with interactions."
)
OVERALL = Basis("speed", "overall ratings", col("latest"), 'Send events of type "rating".', "ratings")
LOGGED = Basis(
    "accuracy", "interactions with candidates logged", col("offered").is_not_null(), "Log candidates."
)
JUDGED = Basis("accuracy", "judged interactions", col("judged"), _LOG_ORACLE)
ANSWERABLE = Basis("accuracy", "answerable interactions", col("oracle_size") > 0, _LOG_ORACLE)
LABELED = Basis("accuracy", "judged interactions", _BY_LABELS, _LOG_LABELS, needs_labels=True)
JUDGED_ACCEPTS = Basis(
    "accuracy",
    "judged accepts",
    col("accepted_right").is_not_null(),
    f"Log accepted. {_LOG_LABELS}",
    needs_labels=True,
)
TREES = Basis(
    "trees",
    "interactions with a gold tree",
    col("tree_gold").is_not_null(),
    "Log oracle_tree, and tree on the candidates.",
)


def right_within(n: int | pl.Expr) -> pl.Expr:
    return (col("first_right") <= n).fill_null(False)


def _of_trees(formula: formulas.Formula) -> dict[str, Any]:
    numerator, denominator = formula(lambda name: col(f"tree_{name}" if name in COUNTS else name))
    return {"numerator": numerator, "denominator": denominator if isinstance(denominator, pl.Expr) else None}


_AT_ONCE = ACCEPT & (col("attempt") == 1)
_RIGHT_FIRST = col("first_right").eq_missing(1)
_RIGHT_IN_TOP_N = right_within(col("top_n"))
_RIGHTLY_SILENT = (col("oracle_size") == 0) & (col("offered") == 0) & ~col("failed")
_FAST_ENOUGH = col("speed_rating") >= col("fast_enough_from")
_BETA_SQUARED = col("beta_squared")

# fmt: off
MEASURES: tuple[Ratio | Quantile, ...] = (
    Ratio("first_strike", "First strike", "share", "higher", NEGOTIATIONS,
          "The share of negotiations accepted on the first attempt, at any rank.",
          _AT_ONCE),
    Ratio("first_strike_strict", "First strike at rank 1", "share", "higher", NEGOTIATIONS,
          "The share of negotiations accepted on the first attempt at rank 1. It is withheld when over "
          f"{_UNKNOWN_RANKS_ALLOWED:.0%} of first-attempt accepts have an unknown rank.",
          _AT_ONCE & col("accepted_rank").eq_missing(1),
          doubt=Doubt(_AT_ONCE & col("accepted_rank").is_null(), _AT_ONCE, _UNKNOWN_RANKS_ALLOWED,
                      "{part:,} of {whole:,} first-attempt accepts have an unknown rank.", RANKED.needs)),
    Ratio("completion", "Completion", "share", "higher", NEGOTIATIONS,
          "The share of negotiations that end in an accept.",
          COMPLETED),
    Ratio("path_length", "Path length", "attempts", "lower", ACCEPTED,
          "The mean number of attempts in the negotiations that end in an accept.",
          col("attempts")),
    Ratio("attempts_per_success", "Attempts per success", "attempts", "lower", NEGOTIATIONS,
          "Attempts in all negotiations, failed ones too, divided by the accepted negotiations.",
          col("attempts"), COMPLETED),
    Ratio("accepted_rank", "Accepted rank", "rank", "lower", RANKED,
          "The mean rank of what was accepted, where the rank is known.",
          col("accepted_rank")),

    Ratio("latency_mean", "Mean wall time", "ms", "lower", TIMED,
          "The mean time that the participant waited.",
          col("latency_ms")),
    Quantile("latency_p50", "Median wall time", "ms", "lower", TIMED,
             "Half of all waits were this short or shorter.",
             "latency_ms", 0.5),
    Quantile("latency_p95", "p95 wall time", "ms", "lower", TIMED,
             "95% of all waits were this short or shorter.",
             "latency_ms", 0.95),
    Ratio("within_latency_limit", "Within the time limit", "share", "higher", TIMED,
          "The share of waits at or under the study's latency limit.",
          col("latency_ms") <= col("latency_limit_ms")),
    Ratio("parse_mean", "Mean parse time", "ms", "lower", PARSE_TIMED,
          "The mean of the parser's own part of the wait.",
          col("parse_ms")),
    Quantile("parse_p50", "Median parse time", "ms", "lower", PARSE_TIMED,
             "Half of all parses took this long or less.",
             "parse_ms", 0.5),
    Quantile("parse_p95", "p95 parse time", "ms", "lower", PARSE_TIMED,
             "95% of all parses took this long or less.",
             "parse_ms", 0.95),
    Ratio("speed_rating", "Perceived speed", "rating", "higher", RATED,
          "The mean speed rating of single interactions, from 1 (slowest) to the top of the study's scale.",
          col("speed_rating")),
    Ratio("fast_enough", "Fast enough", "share", "higher", RATED,
          "The share of rated interactions at or above the study's fast-enough rating.",
          _FAST_ENOUGH),
    Ratio("overall_speed_rating", "Overall perceived speed", "rating", "higher", OVERALL,
          "The mean overall rating, taking the latest for each participant, session and condition.",
          col("speed_rating")),
    Ratio("overall_fast_enough", "Overall fast enough", "share", "higher", OVERALL,
          "The share of those overall ratings at or above the study's fast-enough rating.",
          _FAST_ENOUGH),

    Ratio("coverage", "Coverage", "share", "higher", LOGGED,
          "The share of interactions for which the parser offered at least one candidate.",
          col("offered") > 0),
    Ratio("perfect_recall", "Perfect recall", "share", "higher", ANSWERABLE,
          "The share of answerable interactions whose rank-1 candidate is right.",
          _RIGHT_FIRST),
    Ratio("top_n_recall", "Top-{n} recall", "share", "higher", ANSWERABLE,
          "The share of answerable interactions with a right candidate in the first n places: "
          "Fitzgerald's acceptable recall, and Success@n in retrieval.",
          _RIGHT_IN_TOP_N),
    Ratio("accuracy", "Accuracy", "share", "higher", LABELED,
          "The share of judged interactions that are right at rank 1, or out of scope and given no candidate.",
          _RIGHT_FIRST | _RIGHTLY_SILENT),
    Ratio("n_best_accuracy", "{n}-best accuracy", "share", "higher", LABELED,
          "The share of judged interactions with a right candidate in the first n places, "
          "or out of scope and given no candidate.",
          _RIGHT_IN_TOP_N | _RIGHTLY_SILENT),
    Ratio("recall", "Recall", "share", "higher", JUDGED,
          "The share of all right representations that were offered, at any rank.",
          col("hits"), col("oracle_size")),
    Ratio("recall_at_n", "Recall at {n}", "share", "higher", JUDGED,
          "The share of all right representations that were offered in the first n places.",
          col("hits_at_n"), col("oracle_size")),
    Ratio("precision", "Precision", "share", "higher", JUDGED,
          "The share of all distinct candidates offered that were right.",
          col("hits"), col("offered")),
    Ratio("precision_at_n", "Precision at {n}", "share", "higher", JUDGED,
          "The share of the distinct candidates in the first n places that were right.",
          col("hits_at_n"), col("offered_at_n")),
    Ratio("f_score", "F-score", "share", "higher", JUDGED,
          "The harmonic mean of precision and recall, with recall weighted by the study's β.",
          (1 + _BETA_SQUARED) * col("hits"), _BETA_SQUARED * col("oracle_size") + col("offered")),
    Ratio("f_score_at_n", "F-score at {n}", "share", "higher", JUDGED,
          "The F-score of the first n places.",
          (1 + _BETA_SQUARED) * col("hits_at_n"), _BETA_SQUARED * col("oracle_size") + col("offered_at_n")),
    Ratio("mrr", "Mean reciprocal rank", "score", "higher", ANSWERABLE,
          "The mean of 1 / the rank of the first right candidate, counting 0 where none is right.",
          1 / col("first_right")),
    Ratio("out_of_scope", "Out of scope", "share", "neither", LABELED,
          "The share of judged interactions for which no right representation exists.",
          col("oracle_size") == 0),
    Ratio("false_accept", "False accepts", "share", "lower", JUDGED_ACCEPTS,
          "The share of judged accepts, of a known id, in which the participant accepted a wrong one.",
          ~col("accepted_right")),

    Ratio("labeled_precision", "Labeled precision", "share", "higher", TREES,
          "The share of the rank-1 trees' brackets that match a gold one in span and label.",
          **_of_trees(formulas.precision("matched"))),
    Ratio("labeled_recall", "Labeled recall", "share", "higher", TREES,
          "The share of gold brackets matched in span and label. An input with no usable parse misses all of its own.",
          **_of_trees(formulas.recall("matched"))),
    Ratio("labeled_f", "Labeled F", "share", "higher", TREES,
          "The F-score of labeled precision and recall, with the study's β.",
          **_of_trees(formulas.f_score("matched"))),
    Ratio("bracket_precision", "Bracket precision", "share", "higher", TREES,
          "As labeled precision, matching on the span alone.",
          **_of_trees(formulas.precision("matched_spans"))),
    Ratio("bracket_recall", "Bracket recall", "share", "higher", TREES,
          "As labeled recall, matching on the span alone.",
          **_of_trees(formulas.recall("matched_spans"))),
    Ratio("bracket_f", "Bracket F", "share", "higher", TREES,
          "As labeled F, matching on the span alone.",
          **_of_trees(formulas.f_score("matched_spans"))),
    Ratio("tree_accuracy", "Tree accuracy", "share", "higher", TREES,
          "The share of inputs whose rank-1 tree has exactly the gold tree's labeled brackets.",
          **_of_trees(formulas.exact_match)),
    Ratio("tree_n_best_accuracy", "Tree {n}-best accuracy", "share", "higher", TREES,
          "The share of inputs with such a tree in the first n places.",
          **_of_trees(formulas.n_best_match)),
)
# fmt: on

BY_KEY = {measure.key: measure for measure in MEASURES}


def family(name: str) -> list[Ratio | Quantile]:
    return [measure for measure in MEASURES if measure.basis.family == name]


def ratio(key: str) -> Ratio:
    measure = BY_KEY[key]
    assert isinstance(measure, Ratio)
    return measure


def bounds(unit: Unit, settings: Settings) -> tuple[float, float]:
    """The range that a value in this unit, and its interval, can take."""
    if unit in ("share", "score"):
        return 0, 1
    if unit == "rating":
        return 1, settings.speed_scale
    return (0 if unit == "ms" else 1), float("inf")

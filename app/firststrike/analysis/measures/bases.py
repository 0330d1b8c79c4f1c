"""The rows that measures are taken over, and what a log needs in order to have any."""

from dataclasses import replace
from functools import partial

from polars import col

from firststrike.analysis.measures.definition import Basis, Doubt
from firststrike.log.derived.judging import FAILED

# A week. Anything longer is a start time on another clock.
_LONGEST_TASK_MS = 7 * 86_400_000
_LOG_OUTCOMES = "Log outcome (accept, reject or give_up), accepted or accepted_rank."
_LOG_ORACLE = "Log candidates, with accepted or oracle, or label the interactions."
_LOG_LABELS = "Log candidates with oracle, or label the interactions."
_LOG_SLOTS = "Log slots on the candidates, with accepted or with oracle and oracle_slots, or label the slots."
_LOG_ACCEPTED = "Log accepted or accepted_rank."
# A skipped task has no id.
IS_INPUT = col("id").is_not_null()
COMPLETED = col("negotiation_result").eq_missing("accepted")

NEGOTIATIONS = Basis(
    family="negotiation", noun="negotiations", rows=col("opens_negotiation"), needs=_LOG_OUTCOMES
)
ACCEPTED = Basis(
    family="negotiation",
    noun="accepted negotiations",
    rows=col("opens_negotiation") & COMPLETED,
    needs=_LOG_OUTCOMES,
)
RANKED = Basis(
    family="negotiation",
    noun="accepts with a known rank",
    rows=col("accepted_rank").is_not_null(),
    needs="Log accepted_rank, or accepted with candidates.",
)
TIMED = Basis(
    family="speed", noun="timed interactions", rows=col("latency_ms").is_not_null(), needs="Log latency_ms."
)
PARSE_TIMED = Basis(
    family="speed", noun="timed parses", rows=col("parse_ms").is_not_null(), needs="Log parse_ms."
)
RATED = Basis(
    family="speed",
    noun="rated interactions",
    rows=col("speed_rating").is_not_null(),
    needs="Log speed_rating with interactions.",
)
OVERALL = Basis(
    family="speed",
    noun="overall ratings",
    rows=col("counts"),
    needs='Send events of type "rating".',
    population="ratings",
)
LOGGED = Basis(
    family="accuracy",
    noun="interactions with candidates logged",
    rows=col("candidate_count").is_not_null(),
    needs="Log candidates.",
)
_CLICKS_COUNT_FAILURES = (col("by_clicks") & FAILED & LOGGED.rows).any()
_OfRightAnswers = partial(
    Basis,
    judgeable=LOGGED.rows,
    # Leaving those out, while every failure counts, would make the parser seem worse than it is.
    doubt=Doubt(
        part=COMPLETED & LOGGED.rows & ~col("judged") & _CLICKS_COUNT_FAILURES,
        whole=COMPLETED & LOGGED.rows,
        note="For {part:,} of the {whole:,} inputs that led to an accept, nothing says what was accepted.",
        needs=_LOG_ACCEPTED,
        allowed=0.5,
    ),
)
JUDGED = _OfRightAnswers(family="accuracy", noun="judged interactions", rows=col("judged"), needs=_LOG_ORACLE)
ANSWERABLE = _OfRightAnswers(
    family="accuracy", noun="answerable interactions", rows=col("right_count") > 0, needs=_LOG_ORACLE
)
LABELED = Basis(
    family="accuracy",
    noun="judged interactions",
    rows=col("judged") & ~col("by_clicks"),
    needs=_LOG_LABELS,
    needs_labels=True,
    judgeable=LOGGED.rows,
    guessed=col("judged"),
)
WHOLE_ANSWERS = replace(
    LABELED,
    rows=LABELED.rows & col("study_has_slots") & ~col("slots_disputed"),
    guessed=col("judged") & col("study_has_slots"),
    needs="Log tool_calls with oracle_calls, or candidates with oracle and oracle_slots, or label the slots.",
)
JUDGED_ACCEPTS = Basis(
    family="accuracy",
    noun="judged accepts",
    rows=col("accepted_is_right").is_not_null(),
    needs=f"Log accepted. {_LOG_LABELS}",
    needs_labels=True,
    judgeable=LOGGED.rows & col("accepted").is_not_null(),
)
TREES = Basis(
    family="trees",
    noun="interactions with a gold tree",
    rows=col("tree_gold").is_not_null(),
    needs="Log oracle_tree, and tree on the candidates.",
)
SLOTTED = _OfRightAnswers(
    family="slots",
    noun="judged interactions with right slots",
    rows=col("slots_right").is_not_null(),
    needs=_LOG_SLOTS,
)
FRAMED = _OfRightAnswers(
    family="slots",
    noun="answerable interactions with right slots",
    rows=SLOTTED.rows & (col("right_count") > 0),
    needs=_LOG_SLOTS,
)
_HAS_A_GOAL = col("opens_negotiation") & (col("oracle").list.len() > 0)
_IS_UNSAID = COMPLETED & col("finally_accepted").is_null()
TASKS = Basis(
    family="tasks",
    noun="negotiations with a right answer",
    rows=_HAS_A_GOAL & ~_IS_UNSAID,
    needs="Log accepted with a task that has a right answer, or with oracle, or label the interactions.",
    needs_labels=True,
    judgeable=NEGOTIATIONS.rows,
    doubt=Doubt(
        part=_HAS_A_GOAL & _IS_UNSAID,
        whole=_HAS_A_GOAL & COMPLETED,
        note="{part:,} of {whole:,} accepts don't say what was accepted.",
        needs=_LOG_ACCEPTED,
    ),
)
HAS_A_SOUND_TIME = col("time_on_task").is_between(0, _LONGEST_TASK_MS)
TIMED_TASKS = Basis(
    family="tasks",
    noun="timed negotiations",
    rows=COMPLETED & HAS_A_SOUND_TIME,
    needs="Log started, the time when the participant was given the goal.",
)

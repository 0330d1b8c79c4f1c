"""What could mislead in a report's row, and how its notes say so."""

from dataclasses import dataclass

import polars as pl
from polars import col

from firststrike.analysis.measures import bases
from firststrike.analysis.measures.bases import IS_INPUT
from firststrike.analysis.measures.definition import Basis, Measure
from firststrike.analysis.results import Note
from firststrike.log.derived.custom_columns import unreadable_column
from firststrike.log.derived.outcomes import ACCEPT, UNRANKED_ACCEPT
from firststrike.log.derived.slot_columns import TOP_SLOTS
from firststrike.log.derived.tasks import SKIPPED
from firststrike.model.settings.design import QUESTIONNAIRE

FEW_CLUSTERS = 10
UNEVEN, OVER_TASKS = "uneven", "over_tasks"
PER_PERSON = Note("per_person", "Each participant weighs the same, however much they did.")
THREADS_AS_PEOPLE = Note(
    "threads_as_people",
    "Where no participant is logged, each session, negotiation or input weighs as much as a person.",
)
TOO_WIDE = Note("too_wide", "Too few people to tell: the interval reaches past ten times the value.")
ONLY_ACCEPTS = Note(
    "only_accepts",
    "Only accepts were logged. If people also retry or give up, log that too, or first strike is bound to be 100%.",
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Caveat:
    """A note on the measures whose basis is among `over`, in each group where any of their rows is `part`.

    Its text may give how many are `{part}` and `{whole}`. If it `is_of_missing_labels`, a sample makes it moot.
    """

    over: tuple[Basis, ...] = ()
    part: pl.Expr
    whole: pl.Expr = IS_INPUT
    code: str
    text: str
    explains_absence: bool = False
    is_of_missing_labels: bool = False


def _silence(setting: str, meaning: str) -> Caveat:
    part = col("silence").eq_missing(setting)
    if setting != "unknown":
        part &= col("negotiation_result").is_not_null()
    text = f"{{part:,}} of {{whole:,}} interactions have no outcome logged; {meaning}."
    return Caveat(
        over=(bases.NEGOTIATIONS, bases.ACCEPTED, bases.TASKS), part=part, code="no_outcome", text=text
    )


CAVEATS = (
    _silence("reject", "each counts as a reject"),
    _silence("accept", "each counts as an accept at rank 1, unless it had no candidates"),
    _silence("unknown", "the negotiations that hold them are left out"),
    Caveat(
        over=(bases.NEGOTIATIONS, bases.ACCEPTED),
        part=col("opens_negotiation") & col("stands_alone"),
        whole=col("opens_negotiation"),
        code="lone_attempts",
        text="{part:,} of {whole:,} negotiations are lone attempts that no participant, session or negotiation "
        "id links, so a retry looks like a fresh start.",
    ),
    Caveat(
        over=(bases.NEGOTIATIONS, bases.TASKS),
        part=SKIPPED,
        whole=bases.NEGOTIATIONS.rows,
        code="skipped_tasks",
        text="{part:,} of {whole:,} negotiations are tasks that someone skipped. Each counts as a give-up.",
    ),
    Caveat(
        over=(bases.NEGOTIATIONS, bases.ACCEPTED, bases.TASKS, bases.TIMED_TASKS),
        part=col("redoes_task"),
        code="redone_tasks",
        text="{part:,} of {whole:,} interactions came after their assigned task had ended, and are left out.",
    ),
    Caveat(
        over=(bases.RANKED,),
        part=UNRANKED_ACCEPT,
        whole=ACCEPT,
        code="unknown_ranks",
        text="{part:,} of {whole:,} accepts have an unknown rank and are left out.",
    ),
    Caveat(
        over=(bases.JUDGED, bases.ANSWERABLE, bases.LABELED, bases.WHOLE_ANSWERS),
        part=~col("judged"),
        code="unjudged",
        text="{part:,} of {whole:,} interactions lack candidates or a right answer and are left out.",
        is_of_missing_labels=True,
    ),
    Caveat(
        over=(bases.WHOLE_ANSWERS,),
        part=bases.WHOLE_ANSWERS.rows & (col("right_count") > 0) & col("right_slots").is_null(),
        whole=bases.WHOLE_ANSWERS.rows,
        code="only_right_ids",
        text="{part:,} of {whole:,} interactions have no right slots, and are judged by their ids.",
    ),
    Caveat(
        over=(bases.SLOTTED, bases.FRAMED),
        part=~bases.SLOTTED.rows & IS_INPUT,
        code="no_right_slots",
        text="{part:,} of {whole:,} interactions are not judged with slots and are left out.",
        is_of_missing_labels=True,
    ),
    Caveat(
        over=(bases.SLOTTED, bases.FRAMED),
        part=(col("slots_right") > 0) & (col("candidate_count") > 0) & TOP_SLOTS.is_null(),
        code="no_slots_given",
        text="In {part:,} of {whole:,} interactions rank 1 has no slots logged, or broken ones, so it misses them all.",
    ),
    Caveat(
        over=(bases.TASKS,),
        part=bases.NEGOTIATIONS.rows & ~bases.TASKS.rows.fill_null(False),
        whole=bases.NEGOTIATIONS.rows,
        code="no_right_answer",
        text="{part:,} of {whole:,} negotiations have no right answer, or accept an unknown id, and are left out.",
        is_of_missing_labels=True,
    ),
    Caveat(
        over=(bases.TASKS, bases.TIMED_TASKS),
        part=col("repeats_task"),
        whole=bases.NEGOTIATIONS.rows,
        code="repeated_tasks",
        text="{part:,} of {whole:,} negotiations are on a task that the same person had begun before. Each one counts.",
    ),
    Caveat(
        over=(bases.TIMED_TASKS,),
        part=bases.NEGOTIATIONS.rows & ~bases.COMPLETED,
        whole=bases.NEGOTIATIONS.rows,
        code="never_accepted",
        text="{part:,} of {whole:,} negotiations end in no accept, and so are not timed.",
    ),
    Caveat(
        over=(bases.TIMED_TASKS,),
        part=bases.ACCEPTED.rows & col("started").is_null(),
        whole=bases.ACCEPTED.rows,
        code="no_start",
        text="{part:,} of {whole:,} accepted negotiations have no start time and are left out.",
    ),
    Caveat(
        over=(bases.TIMED_TASKS,),
        part=bases.COMPLETED & col("time_on_task").is_not_null() & ~bases.TIMED_TASKS.rows,
        code="odd_start",
        text="{part:,} negotiations start after their accept, or over a week before it, and are left out. "
        "Are the task's start and the input's time from one clock?",
        explains_absence=True,
    ),
    Caveat(
        over=(bases.TIMED,),
        part=col("latency_ms").is_null() & IS_INPUT,
        code="untimed",
        text="{part:,} of {whole:,} interactions have no wall time and are left out.",
    ),
    Caveat(
        over=(bases.TREES,),
        part=col("tree_parsed") == 0,
        whole=bases.TREES.rows,
        code="failed_parses",
        text="{part:,} of {whole:,} inputs have no usable parse, and count as misses.",
    ),
    Caveat(
        over=(bases.TREES,),
        part=col("tree_unreadable"),
        code="unreadable_trees",
        text="{part:,} gold trees can't be read and are left out.",
    ),
    Caveat(
        over=(bases.TREES,),
        part=col("tree_rooted"),
        whole=bases.TREES.rows,
        code="rooted_trees",
        text="{part:,} of {whole:,} gold trees have a ROOT or unlabeled root, which inflates the score.",
    ),
)


_NO_VALUE = "{part:,} of {whole:,} interactions have no value for it and are left out."
_NO_NUMBER = "{part:,} of {whole:,} interactions have a value that isn't a plain number, like 1250.5, and are left out."
_UNSCORED = "{part:,} of {whole:,} responses have an item missing or off the scale, and are not scored."


def on(measure: Measure) -> list[Caveat]:
    """The caveats that may apply to a measure."""
    if measure.basis.family == "questionnaires":
        is_of_it = col("questionnaire") == measure.key.removeprefix(QUESTIONNAIRE).partition(".")[0]
        unscored = is_of_it & col(measure.key).is_null()
        return [Caveat(part=unscored, whole=is_of_it, code="unscored", text=_UNSCORED, explains_absence=True)]
    if measure.basis.family == "custom":
        is_unreadable = col(unreadable_column(measure.key))
        return [
            Caveat(part=~measure.basis.rows & ~is_unreadable & IS_INPUT, code="no_value", text=_NO_VALUE),
            Caveat(part=is_unreadable, code="no_number", text=_NO_NUMBER),
        ]
    return [caveat for caveat in CAVEATS if measure.basis in caveat.over]


def cluster_noun(frame: pl.DataFrame) -> str:
    """What the clusters of these rows are."""
    if not frame["participant"].null_count():
        return "participants"
    is_named, has_a_session = frame["participant"].is_not_null(), frame["session"].is_not_null()
    is_alone = frame["stands_alone"]
    kinds = {
        "participants": is_named,
        "sessions": ~is_named & has_a_session,
        "negotiations": ~(is_named | has_a_session | is_alone),
        "inputs": is_alone,
    }
    return " or ".join(noun for noun, rows in kinds.items() if rows.any())


def cluster_notes(clusters: int, largest_share: float, *, has_interval: bool, noun: str) -> list[Note]:
    """Why there is no interval, or why it is not to be trusted far."""
    if clusters < 2:
        return [Note("no_interval", f"No interval: it takes at least two {noun}.")]
    notes = []
    if not has_interval:
        cause = "every value is the least that it can be"
        if largest_share == 1:
            cause = f"one of the {noun} holds the whole denominator"
        notes.append(Note("no_interval", f"No interval: {cause}."))
    if clusters < FEW_CLUSTERS:
        notes.append(Note("few_clusters", f"Only {clusters} {noun}."))
    if dominates(clusters, largest_share):
        notes.append(Note("dominated", f"One of the {noun} supplies {largest_share:.0%} of the data."))
    return notes


def dominates(clusters: int, largest_share: float) -> bool:
    """Over a quarter of the data, and over twice an equal share (or three quarters, between two)."""
    return largest_share > max(0.25, min(0.75, 2 / clusters))


def uneven_notes(clusters: int, worth: float, largest_share: float, *, noun: str) -> list[Note]:
    """If a few people supply most of the data, how many people the pooled figure is really worth."""
    is_uneven = clusters >= 2 and (worth < clusters / 2 or dominates(clusters, largest_share))
    if noun != "participants" or not is_uneven:
        return []
    about = f"{worth:,.0f}" if worth >= 5 else f"{worth:.1f}"
    text = (
        f"A few people supply most of the data. Pooled, these {clusters:,} are worth about {about} people "
        "who each did the same amount."
    )
    return [Note(UNEVEN, text)]


def over_tasks(noun: str) -> Note:
    """Says that tasks count as a source of chance."""
    return Note(OVER_TASKS, f"Intervals and tests allow for chance in both the {noun} and the tasks.")

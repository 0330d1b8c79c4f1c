"""The columns of the table of interactions: the events' own fields, and everything derived from them."""

from dataclasses import dataclass
from typing import Any, get_args

import polars as pl

from firststrike.model.calls.matching import Fault
from firststrike.model.events.fields import FIELDS, FIELDS_BY_NAME, Kind, Privacy

OUTCOME = pl.Enum(["accept", "reject", "give_up"])
RESULT = pl.Enum(["accepted", "gave_up", "unfinished"])
# Names and representation ids are held as integer codes. Each study has its own coding in place of this one.
CODED = pl.Categorical()
TIME = pl.Datetime("us", "UTC")

# Trees and metadata are not held: they are read when something needs them. Slots are held as frames.
HELD_AS: dict[Kind, pl.DataType] = {
    Kind.ID: pl.String(),
    Kind.NAME: CODED,
    Kind.TEXT: pl.String(),
    Kind.REPRESENTATION: CODED,
    Kind.REPRESENTATIONS: pl.List(CODED),
    Kind.CANDIDATES: pl.List(CODED),
    Kind.OUTCOME: OUTCOME,
    Kind.SILENCE: pl.Enum(["reject", "accept", "unknown"]),
    Kind.COUNT: pl.Int32(),
    Kind.FROM_ONE: pl.Int32(),
    Kind.MILLISECONDS: pl.Float64(),
    Kind.TIME: TIME,
}
HELD_FIELDS = tuple(field for field in FIELDS if field.kind in HELD_AS and field.events)


@dataclass(frozen=True)
class Derived:
    """A column that we work out. `privacy` says what the anonymous form does with it, if it holds text."""

    name: str
    dtype: pl.DataType
    meaning: str
    privacy: Privacy = Privacy.NAME


_FLAG, _ROW, _NUMBER, _COUNT = pl.Boolean(), pl.UInt32(), pl.Int32(), pl.Int16()
_IDS = pl.List(CODED)

# Added by `decoding.decode`, as are `FRAMES` and, where there is a gold tree, `TREES`.
DECODED = (
    Derived("seq", pl.Int64(), "The event's place in order of arrival, from 1."),
    Derived("stored_bytes", _NUMBER, "The size of its JSON, by which exports bound their memory."),
    Derived("candidate_count", _COUNT, "How many distinct candidates were offered."),
    Derived("top_score", pl.Float64(), "The score of rank 1."),
    Derived(
        "is_retrieval",
        _FLAG,
        "Whether its span was a retrieval, and not a model call; null if it was neither.",
    ),
)
FRAMES = (
    Derived("accepted_slots", CODED, "The frame accepted; by default the candidate's.", Privacy.SLOTS),
    Derived("candidate_slots", _IDS, "Each candidate's frame, if any has slots.", Privacy.SLOTS),
    Derived("oracle_slots", CODED, "The frame of the right slots.", Privacy.SLOTS),
)
TREES = (
    Derived("tree_length", _COUNT, "The words of the gold tree."),
    Derived("tree_gold", _COUNT, "Its brackets."),
    Derived("tree_parsed", _COUNT, "1 if rank 1 has a usable tree, else 0."),
    Derived("tree_test", _COUNT, "That tree's brackets."),
    Derived("tree_matched", _COUNT, "Those that match a gold one in span and label."),
    Derived("tree_matched_spans", _COUNT, "Those that match a gold one in span."),
    Derived("tree_exact_rank", _COUNT, "The first rank whose tree is exactly the gold one; 0 for none."),
    Derived("tree_found", _IDS, "The labels of the matched brackets.", Privacy.TREE),
    Derived("tree_missing", _IDS, "The labels of the gold brackets that were missed.", Privacy.TREE),
    Derived("tree_extra", _IDS, "The labels of the brackets that match none.", Privacy.TREE),
    Derived("tree_rooted", _FLAG, "The gold tree has a ROOT or unlabeled root."),
    Derived("tree_unreadable", _FLAG, "The gold tree can't be read."),
)
# Added by `building.with_wall_clock`.
LOCAL = (Derived("wall_clock", pl.Datetime("us"), "What a clock in the study's zone showed."),)
# Added by `outcomes.settle`, which also fills in outcome, accepted and accepted_rank.
SETTLED = (
    Derived("lacks_outcome", _FLAG, "Neither the event nor any feedback gave an outcome."),
    Derived("silence", HELD_AS[Kind.SILENCE], "If so, how it counts: by its own word, or else the study's."),
    Derived("answered", TIME, "If the log has start times: when feedback gave its outcome."),
    Derived("misfit_rank", _NUMBER, "A rank that feedback gave but that fits no candidate."),
)
# Added by `tasks.with_assignments` and `negotiations.cut`.
NEGOTIATED = (
    Derived("is_assigned", _FLAG, "Its participant was given its task when they enrolled."),
    Derived("redoes_task", _FLAG, "It came after that task had ended, and so is in no negotiation."),
    Derived("first_row", _ROW, "The row of its negotiation's first attempt, in the whole log."),
    Derived("attempt", _NUMBER, FIELDS_BY_NAME["attempt"].meaning),
    Derived("attempts", _NUMBER, "How many attempts its negotiation has."),
    Derived("negotiation_result", RESULT, "How its negotiation ended; null if it is in none."),
    Derived("finally_accepted", CODED, "The id with which its negotiation ended accepted."),
    Derived("final_slots", CODED, "That candidate's frame.", Privacy.SLOTS),
    Derived("time_on_task", pl.Float64(), "At a first attempt, ms from `started` to the accept or give-up."),
    Derived("repeats_task", _FLAG, "It opens a negotiation on a task that its participant had begun before."),
    Derived("cluster", _ROW, "The first row of its participant, else of its session, thread or input."),
    Derived("stands_alone", _FLAG, "No participant, session or negotiation id links it to others."),
    Derived("opens_negotiation", _FLAG, "It is a first attempt, and so stands for its negotiation."),
    Derived("trial", _NUMBER, FIELDS_BY_NAME["trial"].meaning),
    Derived("period", _NUMBER, FIELDS_BY_NAME["period"].meaning),
)
# Added by `building.annotate`, after which `oracle` and `oracle_slots` are by labels. Custom measures add their own.
ANNOTATED = (
    Derived("logged_oracle", _IDS, "The event's own oracle field."),
    Derived("logged_slots", CODED, "The frame of the event's own oracle_slots.", Privacy.SLOTS),
    Derived("task_oracle", _IDS, "The right ids of its task."),
    Derived("slots_before_labels", CODED, "The frame of its own right slots, or its task's.", Privacy.SLOTS),
    Derived("is_labeled", _FLAG, "Its labelers have settled on an oracle."),
    Derived("is_sampled", _FLAG, "A label says that it was drawn at random from the whole study."),
    Derived("wave", _ROW, "How many draws of inputs to label were made before it arrived."),
    Derived("disputed", _FLAG, "Labelers disagree on it, with no majority."),
    Derived("slots_disputed", _FLAG, "They agree on its ids, but not on its slots."),
    Derived("tags", pl.List(pl.String), "The experimenter's failure tags.", Privacy.TEXT),
    Derived("study_has_slots", _FLAG, "Some interaction of the study, if not this one, has right slots."),
    Derived(
        "ends_with_right_slots",
        _FLAG,
        "At a first attempt, whether those that were finally accepted will do.",
    ),
    Derived("excluded", _FLAG, "An exclusion matches it."),
)
# Added by `Log.judged`, for one oracle and one top n.
JUDGED = (
    Derived("right_ids", _IDS, "The right ids under the oracle in use; null if nobody knows them."),
    Derived("by_clicks", _FLAG, "How its negotiation ended is the evidence that it is judged by."),
    Derived("parse_failed", _FLAG, "The parser, live or replayed, crashed or timed out on it."),
    Derived("judged", _FLAG, "It has both candidates and evidence."),
    Derived("right_count", _COUNT, "How many right ids there are, if it is judged."),
    Derived("first_right_rank", _NUMBER, "The rank of the first right candidate."),
    Derived("right_offered", _COUNT, "How many right ids were offered."),
    Derived("right_offered_at_n", _COUNT, "The same, in the first n places."),
    Derived("candidate_count_at_n", _COUNT, "How many distinct candidates are in the first n places."),
    Derived("accepted_is_right", _FLAG, "What was accepted is right; null if labels can't tell."),
    Derived("right_slots", CODED, "The frame of the right slots under the oracle in use.", Privacy.SLOTS),
)
# Added with those, by `slot_judging`. Where they hold pairs, a pattern is the value that met it.
SLOTS_JUDGED = (
    Derived("slots_right", _NUMBER, "How many pairs the right slots have, if the interaction is judged."),
    Derived("slots_offered", _NUMBER, "How many pairs rank 1 has, likewise."),
    Derived("slots_matched", _NUMBER, "How many of them match a right one."),
    Derived("right_pairs", pl.String(), "The right pairs themselves, as a frame.", Privacy.SLOTS),
    Derived("given_pairs", pl.String(), "Those of rank 1.", Privacy.SLOTS),
    Derived("matched_pairs", pl.String(), "Those that both have.", Privacy.SLOTS),
    Derived(
        "fault", pl.Enum(get_args(Fault)), "Why rank 1 is not wholly right, if the right answer is known."
    ),
    Derived(
        "first_frame_rank", _NUMBER, "The first rank that is wholly right, if the right slots are known."
    ),
)
DERIVED = (*DECODED, *FRAMES, *TREES, *LOCAL, *SETTLED, *NEGOTIATED, *ANNOTATED, *JUDGED, *SLOTS_JUDGED)

INTERACTIONS = {
    **{field.name: HELD_AS[field.kind] for field in HELD_FIELDS if "interaction" in field.events},
    **{column.name: column.dtype for column in DERIVED},
}


def new_coding() -> pl.Categorical:
    """Names and representation ids are held as integers. Each study has its own, freed with it."""
    return pl.Categorical(pl.Categories.random())


def with_coding(dtype: pl.DataType, coding: pl.DataType | type[pl.String] = pl.String) -> Any:
    """The type with a study's own coding, or else with plain strings, in the place of `CODED`."""
    if isinstance(dtype, pl.List):
        return pl.List(coding) if dtype.inner == CODED else dtype
    return coding if dtype == CODED else dtype

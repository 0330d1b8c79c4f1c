"""What follows from a study's tasks: situations, right answers, and the tasks that people skipped."""

from collections.abc import Iterable

import polars as pl
from polars import col

from firststrike.log.derived.slot_columns import compared_as
from firststrike.log.schema import RESULT
from firststrike.model.annotations import Enrollment
from firststrike.model.settings.study import Settings
from firststrike.model.slots import frame_of

# True for the row that stands for a skipped task.
SKIPPED = col("attempts") == 0
_ASSIGNED = pl.Schema(dict.fromkeys(("participant", "condition", "task"), pl.String()))
# A skipped task takes these from an interaction, so that filters and splits place it with its person.
_OF_THE_PERSON = ("seq", "time", "wall_clock", "session", "cluster")
_OF_THE_CONDITION = ("parser_version", "repertoire_size", "period")


def assigned_tasks(enrollments: Iterable[Enrollment]) -> pl.DataFrame:
    """A row for each task of each person, with its condition and the number of its step. Without tasks it is null."""
    rows = [
        (one.participant, step.condition, step.tasks, number)
        for one in enrollments
        for number, step in enumerate(one.steps, 1)
    ]
    steps = pl.DataFrame(rows, {**_ASSIGNED, "task": pl.List(pl.String), "step": pl.Int32}, orient="row")
    return steps.explode("task", empty_as_null=True)


def _placed(interactions: pl.DataFrame, facts: pl.DataFrame, on: list[str]) -> pl.DataFrame:
    """For each interaction, its row of the facts."""
    coded = facts.cast({name: dtype for name, dtype in interactions.schema.items() if name in facts.columns})
    return interactions.select(on).join(coded, on=on, how="left", maintain_order="left")


def with_assignments(interactions: pl.DataFrame, assigned: pl.DataFrame) -> pl.DataFrame:
    """Adds `is_assigned`."""
    if assigned.is_empty():
        return interactions.with_columns(is_assigned=False)
    who = ["participant", "task"]
    placed = _placed(interactions, assigned.select(*who, is_assigned=True).unique(), who)
    return interactions.with_columns(placed["is_assigned"].fill_null(False))


def with_situations(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """An interaction with no situation of its own takes its task's."""
    rows = [(task.id, task.situation) for task in settings.tasks if task.situation]
    if not rows:
        return interactions
    placed = _placed(interactions, pl.DataFrame(rows, ["task", "situation"], orient="row"), ["task"])
    # An import gives a task's name as the situation where a file has no other.
    given = pl.when(col("situation").ne_missing(col("task"))).then("situation")
    return interactions.with_columns(situation=pl.coalesce(given, placed["situation"], "situation"))


def with_right_answers(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """An interaction with no oracle takes its task's. Its own move to `logged_oracle` and `logged_slots`."""
    frame = interactions.with_columns(logged_oracle="oracle", logged_slots="oracle_slots")
    rows = [
        (task.id, list(dict.fromkeys(task.oracle)), frame_of(task.oracle_slots, task.oracle))
        for task in settings.tasks
        if task.oracle is not None
    ]
    if not rows:
        return frame.with_columns(task_oracle=pl.lit(None, frame["oracle"].dtype))
    columns = {"task": pl.String(), "oracle": pl.List(pl.String), "oracle_slots": pl.String()}
    tasks = pl.DataFrame(rows, columns, orient="row")
    tasks = tasks.with_columns(compared_as(tasks["oracle_slots"], settings.slot_match))
    placed, takes_the_tasks = _placed(frame, tasks, ["task"]), col("oracle").is_null()
    return frame.with_columns(
        col("oracle_slots").fill_null(pl.when(takes_the_tasks).then(placed["oracle_slots"])),
        oracle=pl.when(takes_the_tasks).then(placed["oracle"]).otherwise("oracle"),
        task_oracle=placed["oracle"],
    )


def skipped_tasks(
    interactions: pl.DataFrame, enrollments: Iterable[Enrollment], settings: Settings
) -> pl.DataFrame:
    """A give-up with no attempts, for each assigned task in which someone who finished logged nothing."""
    assigned = assigned_tasks(one for one in enrollments if one.finished)
    # An app that names no task, or logs no outcome, can't show that one was skipped.
    if assigned.is_empty() or not (interactions["task"].count() and interactions["opens_negotiation"].any()):
        return interactions.clear()
    counted = [task.id for task in settings.tasks if not task.practice]
    theirs = interactions.select(*_ASSIGNED, *_OF_THE_PERSON, *_OF_THE_CONDITION)
    latest = theirs.unique(["participant", "condition"], keep="last", maintain_order=True).drop("task")
    anywhere = latest.unique("participant", keep="last").select("participant", *_OF_THE_PERSON)
    rows = (
        assigned.filter(col("task").is_in(counted))
        .cast({name: theirs.schema[name] for name in _ASSIGNED})
        .join(theirs, on=["participant", "task"], how="anti", maintain_order="left")
        .join(latest, on=["participant", "condition"], how="left", maintain_order="left")
        .join(anywhere, on="participant", suffix=" anywhere", maintain_order="left")
        .with_columns(col("period").fill_null(col("step")))
        .select(
            *_ASSIGNED,
            *_OF_THE_CONDITION,
            *(col(name).fill_null(col(f"{name} anywhere")) for name in _OF_THE_PERSON),
            attempt=1,
            is_labeled=False,
            is_sampled=False,
            attempts=0,
            opens_negotiation=True,
            negotiation_result=pl.lit("gave_up", RESULT),
        )
    )
    whole = pl.concat([interactions.clear(), rows], how="diagonal")
    return with_right_answers(with_situations(whole, settings), settings)

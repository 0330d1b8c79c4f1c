"""Builds a `Log` in two steps, so that a new label needn't cut the negotiations again."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from firststrike.evaluation.filtering import can_compute, dimension_values, one_of
from firststrike.evaluation.log import answers, negotiations, outcomes, tasks, verdicts
from firststrike.evaluation.log.clock import with_wall_clock
from firststrike.evaluation.log.columns import Columns
from firststrike.evaluation.log.custom_columns import with_custom_columns
from firststrike.evaluation.log.metadata import MetadataSource, with_metadata
from firststrike.evaluation.log.redoing import Redoer
from firststrike.evaluation.log.study_log import About, Annotations, Archive, Log
from firststrike.events.annotations import Exclusion, Tag
from firststrike.events.dimensions import is_key
from firststrike.events.schema import TRIAL_PARTICIPANT
from firststrike.settings import Settings


@dataclass(frozen=True)
class Negotiated(Columns):
    """The events that count, with what follows from them, and those that don't. `Log` describes them."""

    items: pl.DataFrame
    trials: pl.DataFrame
    practice: pl.DataFrame
    redoer: Redoer


def derive(columns: Columns, settings: Settings, redoer: Redoer) -> Negotiated:
    """Applies feedback and cuts negotiations. `columns` must come from `joined`, which puts them in order."""
    real, trials = _set_aside(columns, "participant", [TRIAL_PARTICIPANT])
    practice_tasks = [task.id for task in settings.tasks if task.practice]
    real, practice = _set_aside(real, "task", practice_tasks) if practice_tasks else (real, trials.clear())
    interactions = with_wall_clock(tasks.with_situations(real.interactions, settings), settings.timezone)
    interactions = outcomes.settle(outcomes.apply_feedback(interactions, real.feedback), settings, redoer)
    interactions = negotiations.cut(interactions, settings, redoer)
    responses, items = answers.scored(real.answers, settings.questionnaires)
    if settings.design and settings.design.kind == "between":
        responses = answers.with_sole_conditions(responses, interactions)
    return Negotiated(
        interactions=interactions,
        feedback=real.feedback,
        ratings=_as_responses(real.ratings, interactions, settings),
        answers=_as_responses(responses, interactions, settings, one_for_each=["questionnaire"]),
        items=items,
        trials=trials,
        practice=practice,
        redoer=redoer,
    )


def _as_responses(
    events: pl.DataFrame, interactions: pl.DataFrame, settings: Settings, *, one_for_each: Sequence[str] = ()
) -> pl.DataFrame:
    """Ratings or answers, in order. Each is of the period in which its participant met its condition."""
    responses = (
        with_wall_clock(events, settings.timezone)
        .sort("time", "seq")
        .with_row_index("cluster")
        .with_columns(
            pl.col("cluster").first().over("participant"),
            is_latest=pl.struct("participant", "session", "condition", *one_for_each).is_last_distinct(),
        )
    )
    if responses.is_empty():
        return responses.with_columns(period=pl.lit(None, interactions.schema["period"]))
    periods = interactions.select("participant", "condition", "period").unique()
    return responses.join(periods, on=["participant", "condition"], how="left", maintain_order="left")


def _set_aside(columns: Columns, field: str, values: Sequence[str]) -> tuple[Columns, pl.DataFrame]:
    """The events without those that have one of these values, and a list of those. Feedback follows its interaction."""
    has_one = pl.col(field).is_in(values).fill_null(False)
    taken = columns.interactions.select("seq", field).filter(has_one)["seq"]
    kept, aside = [], []
    for frame in columns.frames:
        if frame is columns.feedback:
            mask = frame["interaction_seq"].is_in(taken.implode()).fill_null(False)
        else:
            mask = frame.with_columns(mask=has_one if field in frame.columns else False)["mask"]
        listed = frame.select("seq", "stored_bytes", is_interaction=frame is columns.interactions)
        aside.append(listed.filter(mask))
        kept.append(frame.filter(~mask) if mask.any() else frame)
    return Columns(*kept), pl.concat(aside)


def annotate(
    derived: Negotiated,
    annotations: Annotations,
    *,
    about: About,
    settings: Settings,
    archive: Archive,
    metadata: MetadataSource,
) -> Log:
    """Adds the columns of `schema.ANNOTATED` to what `derive` gave."""
    metadata = answers.WithAnswers(
        metadata,
        items=derived.items,
        responses=derived.answers,
        others=(derived.interactions, derived.ratings),
    )
    interactions = tasks.with_right_answers(derived.interactions, settings)
    interactions = verdicts.apply_labels(interactions, annotations.labels, settings.slot_match)
    interactions = _with_exclusions(
        _with_tags(interactions, annotations.tags), annotations.exclusions, metadata
    )
    interactions = with_custom_columns(interactions, metadata, settings)
    if annotations.exclusions:
        interactions = negotiations.without_those_of_mute_conditions(interactions, settings)
    return Log(
        about=about,
        settings=settings,
        interactions=interactions,
        ratings=_with_exclusions(derived.ratings, annotations.exclusions, metadata, are_responses=True),
        answers=_with_exclusions(derived.answers, annotations.exclusions, metadata, are_responses=True),
        items=derived.items,
        feedback=derived.feedback,
        trials=derived.trials,
        practice=derived.practice,
        annotations=annotations,
        archive=archive,
        metadata=metadata,
        redoer=derived.redoer,
    )


def _with_exclusions(
    events: pl.DataFrame,
    exclusions: Sequence[Exclusion],
    metadata: MetadataSource,
    *,
    are_responses: bool = False,
) -> pl.DataFrame:
    keys = keys_of(exclusions)
    fields = with_metadata(events, metadata, keys)
    if are_responses:
        # A key that only interactions have is like the situation: it says nothing of a rating or an answer.
        fields = fields.drop(key for key in keys if not fields[key].count())
    tests = (matches_exclusion(exclusion, fields.columns) for exclusion in exclusions)
    return fields.with_columns(excluded=pl.any_horizontal(False, *tests)).select(*events.columns, "excluded")


def keys_of(exclusions: Sequence[Exclusion]) -> set[str]:
    """The keys of the metadata, and the items, that they go by."""
    return {name for exclusion in exclusions for name in exclusion.where if is_key(name)}


def matches_exclusion(exclusion: Exclusion, columns: Collection[str]) -> pl.Expr:
    """True for the events that match all that the exclusion says. Ratings match none that names a situation."""
    names = {"participant": exclusion.participant, "session": exclusion.session}
    tests = [pl.col(column).is_in([name]) for column, name in names.items() if name is not None]
    for name, allowed in exclusion.allowed.items():
        values = dimension_values(name)
        tests.append(one_of(values, allowed) if can_compute(values, columns) else pl.lit(False))
    if exclusion.start:
        tests.append(pl.col("time") >= datetime.fromisoformat(exclusion.start))
    if exclusion.end:
        tests.append(pl.col("time") < datetime.fromisoformat(exclusion.end))
    return pl.all_horizontal(tests).fill_null(False)


def _with_tags(interactions: pl.DataFrame, tags: Sequence[Tag]) -> pl.DataFrame:
    if not tags:
        return interactions.with_columns(tags=pl.lit(None, pl.List(pl.String)))
    # Tags that differ only in case are one, spelled as it was first.
    spelled = pl.col("tags").first().over(pl.col("tags").str.to_lowercase())
    each = pl.DataFrame(tags, {"id": pl.String, "tags": pl.String}, orient="row").with_columns(spelled)
    given = each.group_by("id").agg(pl.col("tags").unique(maintain_order=True))
    placed = interactions.select("id").join(given, on="id", how="left", maintain_order="left")
    return interactions.with_columns(placed["tags"])

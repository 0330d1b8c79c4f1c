"""Builds a `Log` from decoded events, in steps, so that a new label needn't cut the negotiations again."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
from polars import col

from firststrike.log.columns import Columns, extended, no_events
from firststrike.log.derived import answers, labels_as_oracle, negotiations, outcomes, tasks
from firststrike.log.derived.custom_columns import with_custom_columns
from firststrike.log.derived.exclusions import with_exclusions
from firststrike.log.derived.slot_judging import with_endings_judged
from firststrike.log.metadata import HeldMetadata, MetadataSource, ReadMetadata
from firststrike.log.redoing import Redoer
from firststrike.log.schema import new_coding
from firststrike.log.study_log import About, Annotations, Archive, EventTables, Log
from firststrike.model.annotations import Tag
from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.model.settings.study import Settings
from firststrike.model.times import zone

_ASIDE = pl.Schema({"seq": pl.Int64, "stored_bytes": pl.Int32, "is_interaction": pl.Boolean})
_OF_A_RESPONSE = pl.Schema(
    {"wall_clock": pl.Datetime("us"), "cluster": pl.UInt32(), "counts": pl.Boolean(), "period": pl.Int32()}
)
_DAY_S = 86_400
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class LogBuilder:
    """One study at each step from its decoded events to its log. A change redoes only the steps after it.

    It can't forget an event, or follow a change of `slot_match`: slots are held in the form in which they are matched.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self._redoer = settings, Redoer()
        self.last_seq = 0
        self._columns, self._metadata = no_events(new_coding()), HeldMetadata()
        self._derived: EventTables | None = None
        self._assigned = tasks.assigned_tasks(())
        self._column_bytes = 0

    @property
    def size(self) -> int:
        """About how many bytes it takes, with its latest log."""
        return self._column_bytes + self._metadata.size

    def add(self, decoded: Iterable[pl.DataFrame], *, last_seq: int) -> None:
        """Takes the next events, in order of arrival."""
        self._derived = None
        self._columns, self.last_seq = extended(self._columns, decoded, self.settings.slot_match), last_seq

    def log(
        self,
        about: About,
        settings: Settings,
        annotations: Annotations,
        archive: Archive,
        *,
        read_metadata: ReadMetadata,
    ) -> Log:
        """The log of the events so far."""
        if self.settings != settings:
            self.settings, self._redoer, self._derived = settings, Redoer(), None
        assigned = tasks.assigned_tasks(annotations.enrollments)
        if not self._derived or not assigned.equals(self._assigned):
            self._assigned, self._derived = assigned, derive(self._columns, settings, assigned, self._redoer)
        derived = self._derived
        metadata = answers.MetadataAndAnswers(
            held=self._metadata,
            read=read_metadata,
            last_seq=self.last_seq,
            items=derived.items,
            responses=derived.answers,
            others=(derived.interactions, derived.ratings),
        )
        tables = annotate(derived, annotations, settings, metadata, self._redoer)
        # Shared columns count twice, which allows for the judgments and for what the estimate misses of strings.
        self._column_bytes = sum(
            int(frame.estimated_size()) for frame in (*self._columns, tables.interactions)
        )
        return Log(
            **vars(tables),
            about=about,
            settings=settings,
            annotations=annotations,
            archive=archive,
            metadata=metadata,
            redoer=self._redoer,
        )


def derive(columns: Columns, settings: Settings, assigned: pl.DataFrame, redoer: Redoer) -> EventTables:
    """Applies feedback and cuts negotiations."""
    named = columns._replace(interactions=outcomes.with_late_names(columns.interactions, columns.feedback))
    real, trials = _set_aside(named, "participant", [TRIAL_PARTICIPANT])
    no_attempts = outcomes.steps_of_other_answers(real.interactions, real.feedback)
    if len(assigned):
        no_attempts += outcomes.cut_off_by_reloads(real.interactions, real.feedback, settings)
    if no_attempts:
        real, aside = _set_aside(real, "seq", no_attempts)
        trials = pl.concat([trials, aside])
    practice_tasks = [task.id for task in settings.tasks if task.practice]
    real, practice = _set_aside(real, "task", practice_tasks) if practice_tasks else (real, trials.clear())
    interactions = with_wall_clock(tasks.with_situations(real.interactions, settings), settings.timezone)
    interactions = outcomes.settle(outcomes.apply_feedback(interactions, real.feedback), settings, redoer)
    interactions = negotiations.cut(tasks.with_assignments(interactions, assigned), settings, redoer)
    responses, items = answers.scored(real.answers, settings.questionnaires)
    if settings.design and settings.design.kind == "between" and len(responses):
        responses = answers.with_sole_conditions(responses, interactions)
    responses = _as_responses(responses, interactions, settings, one_for_each=["questionnaire"])
    if len(responses) and len(assigned):
        responses = answers.with_first_answers_standing(responses, assigned["participant"].unique())
    return EventTables(
        interactions=interactions,
        feedback=real.feedback,
        ratings=_as_responses(real.ratings, interactions, settings),
        answers=responses,
        items=items,
        trials=trials,
        practice=practice,
    )


def _as_responses(
    events: pl.DataFrame, interactions: pl.DataFrame, settings: Settings, *, one_for_each: Sequence[str] = ()
) -> pl.DataFrame:
    """Ratings or answers, in order. Each is of the period in which its participant met its condition."""
    if events.is_empty():
        return events.hstack(_OF_A_RESPONSE.to_frame())
    responses = (
        with_wall_clock(events, settings.timezone)
        .sort("time", "seq")
        .with_row_index("cluster")
        .with_columns(
            col("cluster").first().over("participant"),
            counts=pl.struct("participant", "session", "condition", *one_for_each).is_last_distinct(),
        )
    )
    periods = interactions.select("participant", "condition", "period").unique()
    return responses.join(periods, on=["participant", "condition"], how="left", maintain_order="left")


def _set_aside(columns: Columns, field: str, values: Sequence[str | int]) -> tuple[Columns, pl.DataFrame]:
    """The events without those that have one of these values, and a list of those. Feedback follows its interaction."""
    if not any(
        frame[field].is_in(values).any() for frame in columns if len(frame) and field in frame.columns
    ):
        return columns, _ASIDE.to_frame()
    has_one = col(field).is_in(values)
    taken = columns.interactions.select(col("seq").filter(has_one)).to_series()
    kept, aside = [], []
    for frame in columns:
        if frame is columns.feedback:
            test = col("interaction_seq").is_in(taken.implode())
        else:
            test = has_one if field in frame.columns else pl.lit(False)
        aside.append(
            frame.filter(test).select("seq", "stored_bytes", is_interaction=frame is columns.interactions)
        )
        kept.append(frame.remove(test) if len(aside[-1]) else frame)
    return Columns(*kept), pl.concat(aside)


def with_wall_clock(frame: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Adds what a clock in that zone showed at each `time`. By it, a day runs from midnight to midnight.

    The rules are those by which arriving times are read. Polars has older ones, which give some zones a wrong day.
    """
    clock = frame["time"].cast(pl.Datetime("us"))
    if timezone == "UTC" or frame.is_empty():
        return frame.with_columns(wall_clock=clock)

    def offset_at(second: int) -> timedelta | None:
        return (_EPOCH + timedelta(seconds=second)).astimezone(zone(timezone)).utcoffset()

    # From which Unix times each offset from UTC holds. No zone has changed twice in a day.
    starts, seconds = [], frame["time"].dt.epoch("s")
    for day in (seconds // _DAY_S).unique().sort():
        its = range(day * _DAY_S, (day + 1) * _DAY_S)
        starts.append(its[0])
        if (last := offset_at(its[-1])) != offset_at(its[0]):
            starts.append(its[bisect_left(its, True, key=lambda second: offset_at(second) == last)])
    offsets = pl.Series(list(map(offset_at, starts)))
    return frame.with_columns(wall_clock=clock + offsets[np.searchsorted(starts, seconds, side="right") - 1])


def annotate(
    derived: EventTables,
    annotations: Annotations,
    settings: Settings,
    metadata: MetadataSource,
    redoer: Redoer,
) -> EventTables:
    """Adds the columns of `schema.ANNOTATED` to what `derive` gave."""
    excluding = partial(with_exclusions, exclusions=annotations.exclusions, metadata=metadata)
    interactions = tasks.with_right_answers(derived.interactions, settings)
    interactions = labels_as_oracle.apply_labels(interactions, annotations.labels, settings.slot_match)
    interactions = excluding(_with_tags(interactions, annotations.tags))
    interactions = with_endings_judged(interactions, settings, redoer)
    interactions = with_custom_columns(interactions, metadata, settings)
    if annotations.exclusions:
        interactions = negotiations.without_those_of_mute_conditions(interactions)
    return replace(
        derived,
        interactions=interactions,
        ratings=excluding(derived.ratings, about=interactions),
        answers=excluding(derived.answers, about=interactions),
    )


def _with_tags(interactions: pl.DataFrame, tags: Sequence[Tag]) -> pl.DataFrame:
    if not tags:
        return interactions.with_columns(tags=pl.lit(None, pl.List(pl.String)))
    # Tags that differ only in case are one, spelled as it was first.
    spelled = col("tags").first().over(col("tags").str.to_lowercase())
    each = pl.DataFrame(tags, {"id": pl.String, "tags": pl.String}, orient="row").with_columns(spelled)
    given = each.group_by("id").agg(col("tags").unique(maintain_order=True))
    placed = interactions.select("id").join(given, on="id", how="left", maintain_order="left")
    return interactions.with_columns(placed["tags"])

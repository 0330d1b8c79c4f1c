"""Who has taken part in full, and so whether a study is still open."""

from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.people.assignment import of_this_design
from firststrike.analysis.people.places import Progress, work_in
from firststrike.analysis.results import Note
from firststrike.analysis.stats.anytime import BEFORE_THE_PLANNED_SIZE, FINAL, OPEN_ENDED, Watch
from firststrike.log.study_log import Log
from firststrike.model.times import write_time

INTERIM = "interim"


class Standing(NamedTuple):
    """How a study's tests are read. While it is short of a `planned` size, `complete` people count toward that."""

    watch: Watch
    complete: int = 0
    planned: int | None = None

    @property
    def notes(self) -> list[Note]:
        """What anyone who reads a test of an open study should know."""
        so_far = f", with {self.complete:,} of the planned {self.planned:,} people" if self.planned else ""
        end = "it reaches that size or is closed" if self.planned else "it is closed"
        text = (
            f"The study is open{so_far}, so results are interim. Its verdicts hold however often you look. "
            f"The final test, which finds smaller differences, comes when {end}."
        )
        return [Note(INTERIM, text)] if self.watch.is_open else []


def standing(log: Log) -> Standing:
    """A study is open from its first posted event until it is closed, or has the people that it planned for."""
    if log.settings.closed or not log.has_posts:
        return Standing(FINAL)
    if not (planned := log.settings.design and log.settings.design.participants):
        return Standing(OPEN_ENDED)
    people = completeness(log)
    # Excluding someone once the data are in doesn't open the study again.
    newest = write_time(log.interactions["time"][-1]) if len(log.interactions) else ""
    late = [name for made in log.annotations.exclusions if made.created > newest for name in made.people]
    complete = len(people.filter("is_complete", ~col("is_excluded") | col("participant").is_in(late)))
    return Standing(FINAL) if complete >= planned else Standing(BEFORE_THE_PLANNED_SIZE, complete, planned)


def completeness(log: Log) -> pl.DataFrame:
    """A row for each `participant`: the conditions that they `reached` in order, `is_complete` and `is_excluded`.

    Where the app tells who finished, that decides. Otherwise it takes as many conditions as others meet.
    """
    logged = log.interactions.select("participant", "condition", "excluded").drop_nulls("participant")
    people = logged.group_by("participant", maintain_order=True).agg(
        reached=col("condition").drop_nulls().unique(maintain_order=True), is_excluded=col("excluded").all()
    )
    people = people.cast({"participant": pl.String, "reached": pl.List(pl.String)})
    design, met = log.settings.design, people["reached"].list.len()
    wanted = met.mode().min() if design is None else len(design.conditions) if design.kind == "within" else 0
    people = people.with_columns(is_complete=met >= (wanted or 0))
    enrolled = of_this_design(log.settings, log.annotations.enrollments)
    if not enrolled:
        return people
    progress = Progress(work_in(log), settings=log.settings, exclusions=(), now=datetime.now(UTC))
    finished = [one.participant for one in enrolled if progress.has_finished(one)]
    if finished or (log.settings.tasks and log.has_any("task")):
        is_enrolled = col("participant").is_in([one.participant for one in enrolled])
        has_finished = col("participant").is_in(finished)
        people = people.with_columns(
            is_complete=pl.when(is_enrolled).then(has_finished).otherwise("is_complete")
        )
    present = set(people["participant"])
    named = {name for made in log.annotations.exclusions for name in made.people}
    absent = [
        (one.participant, one.arm[:1], one.participant in named, False)
        for one in enrolled
        if one.participant not in present
    ]
    return pl.concat([people, pl.DataFrame(absent, people.schema, orient="row")])

"""Signs that a participant's data may not be what the study wanted. A flag never excludes anyone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import polars as pl
from polars import col

from firststrike.analysis.measures.bases import HAS_A_SOUND_TIME
from firststrike.log.derived.slot_judging import are_right
from firststrike.log.study_log import Log

_FEWEST = 3
_TOO_FAST = 1 / 3


@dataclass(frozen=True, kw_only=True)
class Rule:
    """What a flag is called, and when it is raised."""

    code: str
    label: str
    rule: str


@dataclass(frozen=True)
class Flag:
    """One rule that one person meets, with the evidence."""

    code: str
    evidence: str


RULES = {
    rule.code: rule
    for rule in (
        Rule(
            code="dropped_out",
            label="Dropped out",
            rule="They enrolled, didn't finish, and were silent for longer than a place is held, or had it freed.",
        ),
        Rule(
            code="skipped_tasks",
            label="Skipped tasks",
            rule="They finished, but not every task of theirs ended in an accept or a give-up. "
            "A task in which nothing was logged counts as a give-up.",
        ),
        Rule(
            code="skipped_questionnaires",
            label="Skipped a questionnaire",
            rule="They finished, or did every task and left, but a questionnaire has no answer from them.",
        ),
        Rule(
            code="failed_check",
            label="Failed an attention check",
            rule="They gave a wrong answer to an attention check. Leaving one blank raises no flag.",
        ),
        Rule(
            code="too_fast",
            label="Implausibly fast",
            rule="They typically take under a third of the time that people take in the same condition, "
            f"going by medians. This needs {_FEWEST} negotiations of theirs, and {_FEWEST} people in the condition.",
        ),
        Rule(
            code="wrong_accepts",
            label="Accepts wrong answers",
            rule=f"They accepted a wrong answer at least {_FEWEST} times, and more often than a right one.",
        ),
    )
}


def task_times(log: Log) -> pl.DataFrame:
    """The `ms` of each negotiation: from its start to its end or, with no start times, up to the person's next."""
    # Lazily, so that only the columns in use are copied.
    opening = log.interactions.lazy().filter("opens_negotiation", col("participant").is_not_null())
    negotiations = opening.select("participant", "condition", "time", "time_on_task").collect()
    if negotiations.select(HAS_A_SOUND_TIME.any()).item():
        taken = pl.when(HAS_A_SOUND_TIME).then("time_on_task")
    else:
        gap = (col("time").shift(-1) - col("time")).dt.total_milliseconds().over("participant", "condition")
        # A file without times arrives all at once.
        taken = pl.when(gap.is_between(0, log.settings.idle_timeout_s * 1000, closed="right")).then(gap)
    return negotiations.select("participant", "condition", ms=taken.cast(pl.Float64)).drop_nulls("ms")


def flags_in(log: Log, times: pl.DataFrame) -> Iterator[tuple[str, Flag]]:
    """Each flag that the events raise, with its participant. `times` is what `task_times` gave."""
    return chain(_failed_checks(log), _too_fast(times), _wrong_accepts(log))


def _failed_checks(log: Log) -> Iterator[tuple[str, Flag]]:
    failed = log.answers.filter("counts").join(
        log.items.filter("fails_check"), on="seq", maintain_order="left"
    )
    people = failed.group_by("participant").agg(col("item", "value").first())
    for name, item, value in people.rows():
        yield name, Flag("failed_check", f"The item “{item}” was answered “{value[:60]}”.")


def _too_fast(times: pl.DataFrame) -> Iterator[tuple[str, Flag]]:
    paces = times.group_by("participant", "condition").agg(col("ms").median())
    usual = paces.group_by("condition").agg(usual=col("ms").median(), people=pl.len())
    people = (
        times.join(usual.filter(col("people") >= _FEWEST, col("usual") > 0), on="condition", nulls_equal=True)
        .group_by("participant")
        .agg(share=(col("ms") / col("usual")).median(), count=pl.len())
        .filter(col("count") >= _FEWEST, col("share") < _TOO_FAST)
    )
    for name, share, count in people.rows():
        yield name, Flag("too_fast", f"Took {share:.0%} of the usual time, over {count:,} negotiations.")


def _wrong_accepts(log: Log) -> Iterator[tuple[str, Flag]]:
    # An accept that only the setting no_outcome implies was not the person's choice.
    judged = log.interactions.select("participant", "accepted", "accepted_slots", "oracle", "oracle_slots")
    judged = judged.remove(log.interactions["lacks_outcome"]).drop_nulls(
        ["participant", "accepted", "oracle"]
    )
    has_right_slots = are_right(
        judged, col("accepted"), col("accepted_slots"), col("oracle_slots"), log.settings
    )
    is_right = col("oracle").list.contains(col("accepted")) & (
        col("accepted_slots").is_null() | has_right_slots
    )
    people = (
        judged.with_columns(is_right=is_right)
        .group_by("participant")
        .agg(wrong=(~col("is_right")).sum(), count=pl.len())
        .filter(col("wrong") >= _FEWEST, 2 * col("wrong") > col("count"))
    )
    for name, wrong, count in people.rows():
        yield name, Flag("wrong_accepts", f"{wrong:,} of {count:,} accepts were wrong.")

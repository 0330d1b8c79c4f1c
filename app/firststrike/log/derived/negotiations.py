"""Cuts threads of interactions into negotiations, by the rules in docs/model.md."""

from functools import partial

import polars as pl
from polars import col

from firststrike.log.redoing import Redoer
from firststrike.log.schema import RESULT
from firststrike.model.events.fields import WHO
from firststrike.model.settings.study import Settings

_ROW = pl.int_range(pl.len(), dtype=pl.UInt32)
_HAS_AN_OUTCOME = col("silence").is_null() | (col("silence") == "accept")
_IS_LINKED = col("participant").is_not_null() | col("session").is_not_null()


def _logs_outcomes(interactions: pl.DataFrame, counts: pl.Expr) -> pl.Expr:
    """Whether a row's condition has negotiations, going by the rows that count.

    Where others have outcomes, people who never accepted anything have failed. Bare inputs are only a test set.
    """
    has_one = _HAS_AN_OUTCOME & counts
    conditions = interactions.select(
        col("condition").filter(has_one | (has_one.any() & _IS_LINKED & counts)).unique()
    )
    return col("condition").is_in(conditions.to_series().implode(), nulls_equal=True)


def cut(interactions: pl.DataFrame, settings: Settings, redoer: Redoer) -> pl.DataFrame:
    """Adds the columns of `schema.NEGOTIATED`. The rows must be in order of time, then arrival."""
    added = redoer.results(
        partial(_cut, settings=settings),
        interactions.with_columns(logs_outcomes=_logs_outcomes(interactions, pl.lit(True)), row_in_log=_ROW),
        key="cut",
        may_change=[
            *("outcome", "accepted", "accepted_slots", "silence", "answered", "logs_outcomes", "is_assigned"),
            *(*WHO, "task", "situation"),
        ],
        # No thread has two participants.
        within="participant",
    )
    return interactions.hstack(added)


def _cut(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Those columns, for all the interactions of some participants."""
    if interactions.is_empty():
        # Cutting one blank row gives the columns their types.
        return _cut(interactions.clear(1), settings).clear()
    threads = _threads(interactions)
    pieces = _pieces(threads, settings)
    counts = interactions["logs_outcomes"] & ~pieces["redoes_task"]
    pieces = pieces.with_columns(negotiation_result=pl.when(counts).then("negotiation_result"))

    result, opens = col("negotiation_result"), col("opens_negotiation")
    frame = interactions.hstack(pieces).with_columns(
        threads["row"],
        threads["cluster"],
        threads["stands_alone"],
        opens_negotiation=result.is_not_null() & (col("attempt") == 1),
    )
    trial = opens.cum_sum().over("participant", "condition").cast(pl.Int32)
    return frame.with_columns(
        finally_accepted=pl.when(result == "accepted").then("finally_accepted"),
        final_slots=pl.when(result == "accepted").then("final_slots"),
        trial=pl.when(result.is_not_null() & col("participant").is_not_null()).then(
            trial.gather("first_row")
        ),
        period=_period(),
        repeats_task=_repeats_task() if interactions["task"].count() else False,
        time_on_task=_time_on_task() if interactions["started"].count() else pl.lit(None, pl.Float64),
        first_row=col("row_in_log").gather("first_row"),
        cluster=col("row_in_log").gather("cluster"),
    ).drop("row", "last_row", *interactions.columns)


def _repeats_task() -> pl.Expr:
    is_known = col("opens_negotiation") & col("participant").is_not_null() & col("task").is_not_null()
    return is_known & (col("opens_negotiation").cum_sum().over("participant", "condition", "task") > 1)


def _time_on_task() -> pl.Expr:
    shown_us = col("time").dt.epoch("us") + (col("latency_ms").fill_null(0) * 1000).round().cast(pl.Int64)
    ended_us = col("answered").dt.epoch("us").fill_null(shown_us).gather("last_row")
    has_ended = col("opens_negotiation") & (col("negotiation_result") != "unfinished")
    return pl.when(has_ended).then((ended_us - col("started").dt.epoch("us")) / 1000)


def _period() -> pl.Expr:
    is_known = col("participant").is_not_null() & col("condition").is_not_null()
    first_there = col("row").first().over("participant", "condition")
    begins = is_known & (first_there == col("row"))
    return pl.when(is_known).then(begins.cum_sum().over("participant").gather(first_there)).cast(pl.Int32)


def without_those_of_mute_conditions(interactions: pl.DataFrame) -> pl.DataFrame:
    """A condition whose only outcomes are excluded has no negotiations, as if they had never been logged."""
    counts = col("excluded") | _logs_outcomes(interactions, ~col("excluded"))
    mask = interactions.select(counts).to_series()
    if mask.all():
        return interactions
    return interactions.with_columns(
        *(
            pl.when(mask).then(name)
            for name in ("negotiation_result", "finally_accepted", "final_slots", "trial")
        ),
        opens_negotiation=col("opens_negotiation") & mask,
    )


def _threads(interactions: pl.DataFrame) -> pl.DataFrame:
    """Names each interaction's thread and cluster by the first row in it.

    Row numbers, unlike category codes, are the same in every process, and so are the sums taken in their order.
    """
    row, is_assigned = col("row"), col("is_assigned")
    is_named = col("negotiation").is_not_null() & ~is_assigned
    stands_alone = ~is_named & ~_IS_LINKED
    thread = row.first().over("participant", "session", "condition", col("is_named") | is_assigned)
    if interactions["negotiation"].count():
        # A person may go on with a negotiation in another session. Nobody else can.
        session = pl.when(col("participant").is_null()).then("session")
        named = row.first().over("participant", session, "condition", "negotiation", "is_named")
        thread = pl.when("is_named").then(named).otherwise(thread)
    if interactions["is_assigned"].any():
        thread = (
            pl.when(is_assigned).then(row.first().over("participant", "condition", "task")).otherwise(thread)
        )
    return (
        interactions.with_columns(row=_ROW, is_named=is_named, stands_alone=stands_alone)
        .with_columns(thread=pl.when("stands_alone").then(row).otherwise(thread))
        .select(
            *("row", "thread", "is_named", "is_assigned", "stands_alone"),
            *("time", "session", "situation", "task", "outcome", "accepted", "accepted_slots", "silence"),
            cluster=_cluster(interactions),
        )
    )


def _cluster(interactions: pl.DataFrame) -> pl.Expr:
    """The participant, else the session, else the thread, else the input. Empty texts have nothing in common."""
    first = col("row").first()
    if not interactions["participant"].null_count():
        return first.over("participant")
    return (
        pl.when(col("participant").is_not_null())
        .then(first.over("participant"))
        .when(col("session").is_not_null())
        .then(first.over("participant", "session"))
        .when(col("is_named") | (col("text") == ""))
        .then("thread")
        .otherwise(first.over("text", "situation", "stands_alone"))
    )


def _pieces(threads: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Cuts each thread, and says where each interaction stands in its piece. The rows keep their order."""
    outcome, thread, place = col("outcome"), col("thread"), col("situation", "task").to_physical()
    is_unknown = col("silence").eq_missing("unknown")
    is_final = outcome.eq_missing("accept") | outcome.eq_missing("give_up")
    was_idle = col("time").dt.epoch("us").diff() > settings.idle_timeout_s * 1e6
    session = col("session").to_physical()
    moved_on = (
        pl.when("is_assigned")
        .then(False)
        .when("is_named")
        .then(was_idle & session.ne_missing(session.shift()))
        .otherwise(was_idle | pl.any_horizontal(place.ne_missing(place.shift())))
    )
    # An assigned task counts once, up to its first accept or give-up.
    has_ended = pl.when(thread != thread.shift()).then(False).when(is_final.shift()).then(True).forward_fill()
    starts = ((thread != thread.shift()) | (is_final | is_unknown).shift() | moved_on).fill_null(True)
    result_if_last = (
        pl.when(is_unknown)
        .then(None)
        .when(outcome == "accept")
        .then(pl.lit("accepted", RESULT))
        .when(outcome == "give_up")
        .then(pl.lit("gave_up", RESULT))
        .otherwise(pl.lit("unfinished", RESULT))
    )
    first, last = col("first"), col("last")
    by_thread = (
        threads.drop("cluster", "stands_alone")
        .sort("thread", maintain_order=True)
        .with_columns(starts=starts, result_if_last=result_if_last)
        .with_columns(
            first=pl.when("starts").then(_ROW).forward_fill(),
            last=pl.when(col("starts").shift(-1, fill_value=True)).then(_ROW).backward_fill(),
        )
        .select(
            "row",
            first_row=col("row").gather(first),
            last_row=col("row").gather(last),
            attempt=(_ROW - first + 1).cast(pl.Int32),
            attempts=(last - first + 1).cast(pl.Int32),
            negotiation_result=col("result_if_last").gather(last),
            finally_accepted=col("accepted").gather(last),
            final_slots=col("accepted_slots").gather(last),
            redoes_task=col("is_assigned") & has_ended.fill_null(False),
        )
    )
    # Undoes the sort by thread, in less time than a second sort.
    places = pl.int_range(len(by_thread), dtype=pl.UInt32, eager=True)
    return by_thread.drop("row")[places.clone().scatter(by_thread["row"], places)]

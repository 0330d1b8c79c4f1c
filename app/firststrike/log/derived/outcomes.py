"""Settles each interaction's outcome, accepted id, rank and rating from its own fields and its feedback."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from polars import col

from firststrike.log.derived.ranks import rank_of
from firststrike.log.derived.slot_columns import slots_at
from firststrike.log.derived.slot_judging import frame_rank
from firststrike.log.redoing import Redoer
from firststrike.log.schema import OUTCOME, TIME
from firststrike.model.events.fields import GIVEN_LATE, OUTCOME_FIELDS
from firststrike.model.settings.study import Settings

ACCEPT = col("outcome").eq_missing("accept")
UNRANKED_ACCEPT = ACCEPT & col("accepted_rank").is_null()
_OF_THE_OUTCOME = (*OUTCOME_FIELDS, "accepted_slots")


def _gives_any(fields: Sequence[str]) -> pl.Expr:
    return pl.any_horizontal(col(fields).is_not_null())


def with_late_names(interactions: pl.DataFrame, feedback: pl.DataFrame) -> pl.DataFrame:
    """The first feedback to have one of `GIVEN_LATE` gives it to an interaction that lacks it."""
    names = [name for name in GIVEN_LATE if feedback[name].count()]
    if not names:
        return interactions
    naming = feedback.filter(_gives_any(names)).sort("time", maintain_order=True)
    first = naming.group_by(seq="interaction_seq").agg(col(names).drop_nulls().first())
    given = interactions.select("seq").join(first, on="seq", how="left", maintain_order="left")
    return interactions.with_columns(col(name).fill_null(given[name]) for name in names)


def steps_of_other_answers(interactions: pl.DataFrame, feedback: pl.DataFrame) -> list[int]:
    """The `seq` of each retrieval that a model call of its trace and condition used, and that nobody judged."""
    if not interactions["is_retrieval"].any():
        return []
    is_judged = _has_an_outcome(feedback) | col("oracle").is_not_null()
    trace = col("id").str.extract("^([0-9a-f]{32})-[0-9a-f]{16}$")
    has_a_call = trace.is_not_null() & (~col("is_retrieval")).any().over(trace, "condition")
    return interactions.filter("is_retrieval", has_a_call, ~is_judged)["seq"].to_list()


def _has_an_outcome(feedback: pl.DataFrame) -> pl.Expr:
    answered = feedback.filter(_gives_any(OUTCOME_FIELDS))["interaction_seq"].drop_nulls()
    return _gives_any(OUTCOME_FIELDS) | col("seq").is_in(answered.implode())


def cut_off_by_reloads(interactions: pl.DataFrame, feedback: pl.DataFrame, settings: Settings) -> list[int]:
    """The `seq` of each attempt whose candidates got no outcome, before its task began anew with the same text."""
    if not (interactions["started"].count() and interactions["task"].count()):
        return []
    text = col("text").str.strip_chars().str.to_lowercase()
    is_entered_again = (text.shift(-1) == text) & (col("started").shift(-1) > col("started"))
    attempts = interactions.lazy().filter(col("participant").is_not_null(), col("task").is_not_null())
    cut_off = attempts.filter(
        is_entered_again.over("participant", "condition", "task"),
        col("candidate_count") > 0,
        ~_has_an_outcome(feedback),
        col("no_outcome").fill_null(settings.no_outcome) != "accept",
    )
    return cut_off.select("seq").collect().to_series().to_list()


def apply_feedback(interactions: pl.DataFrame, feedback: pl.DataFrame) -> pl.DataFrame:
    """The latest feedback wins: for the three outcome fields as one, and for the rating and the wall time apart."""
    interactions = interactions.with_columns(answered=pl.lit(None, TIME))
    if feedback.is_empty():
        return interactions
    # Only time on task needs it.
    with_outcome = ("accepted_slots", "answered") if interactions["started"].count() else ("accepted_slots",)
    in_time_order = (
        feedback.drop("interaction")
        .drop_nulls("interaction_seq")
        .sort("time", maintain_order=True)
        .with_columns(answered="time", latency_ms="painted_ms")
    )
    seqs = interactions["seq"].to_numpy()
    row_of_seq = np.zeros(seqs.max(initial=0) + 1, np.intp)
    row_of_seq[seqs] = np.arange(len(seqs))
    for deciding, carried in ((OUTCOME_FIELDS, with_outcome), (("speed_rating",), ()), (("latency_ms",), ())):
        given, fields = in_time_order.filter(_gives_any(deciding)), (*deciding, *carried)
        if given.is_empty():
            continue
        stacked = pl.concat([interactions.select(fields), given.select(fields)], rechunk=True)
        # Each interaction reads the last row of `stacked` that speaks of it: its own, or its latest feedback's.
        source = np.arange(len(seqs))
        answered = row_of_seq[given["interaction_seq"].to_numpy()]
        np.maximum.at(source, answered, len(seqs) + np.arange(len(given)))
        interactions = interactions.with_columns(stacked[source])
    return interactions


def settle(interactions: pl.DataFrame, settings: Settings, redoer: Redoer) -> pl.DataFrame:
    """Fills in whichever of outcome, accepted id and accepted rank the others imply."""
    step = partial(_settled, settings=settings)
    return interactions.with_columns(
        redoer.results(step, interactions, key="settle", may_change=_OF_THE_OUTCOME)
    )


def _settled(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    candidates, accepted, rank = col("candidates"), col("accepted"), col("accepted_rank")
    as_accept = pl.lit("accept", OUTCOME)
    names_a_choice = accepted.is_not_null() | rank.is_not_null()
    lacks_outcome = ~_gives_any(OUTCOME_FIELDS)
    frame = interactions.with_columns(
        lacks_outcome=lacks_outcome,
        silence=pl.when(lacks_outcome).then(col("no_outcome").fill_null(settings.no_outcome)),
        outcome=pl.when(names_a_choice).then(as_accept).otherwise("outcome"),
    )
    acted_on = (col("silence") == "accept") & col("candidate_count").ne_missing(0)
    frame = frame.with_columns(
        outcome=pl.when(acted_on).then(as_accept).otherwise("outcome"),
        accepted_rank=pl.when(acted_on).then(1).otherwise(rank),
    )
    took_the_only_one = ACCEPT & ~names_a_choice & col("candidate_count").eq_missing(1)
    frame = frame.with_columns(accepted_rank=pl.when(took_the_only_one).then(1).otherwise(rank))
    if frame["accepted_slots"].count():
        chosen = frame.with_columns(right_ids=pl.concat_list(accepted), right_slots="accepted_slots")
        frame = frame.with_columns(rank.fill_null(frame_rank(chosen, settings)))

    # Feedback may name a rank that is past the list, or that is not its id's.
    frame = frame.with_columns(at_rank=candidates.list.get(rank - 1, null_on_oob=True))
    at_rank = col("at_rank")
    misfits = candidates.is_not_null() & (at_rank.is_null() | (accepted != at_rank))
    frame = frame.with_columns(
        accepted=pl.coalesce(accepted, at_rank), misfit_rank=pl.when(misfits).then(rank)
    )

    frame = frame.with_columns(rank_in_list=rank_of("accepted"))
    rank_in_list, fits = col("rank_in_list"), col("misfit_rank").is_null()
    # A repeated id counts at its first rank, unless its slots set it apart.
    stands_apart = fits & rank.is_not_null() & slots_at(rank).ne_missing(slots_at(rank_in_list))
    settled = pl.when(candidates.is_null() | stands_apart).then(rank).when(fits).then(rank_in_list)
    frame = frame.with_columns(accepted_rank=settled)
    frame = frame.with_columns(col("accepted_slots").fill_null(slots_at(rank)))
    return frame.select(*_OF_THE_OUTCOME, "lacks_outcome", "silence", "misfit_rank")

"""Settles each interaction's outcome, accepted id, rank and rating from its own fields and its feedback."""

import numpy as np
import polars as pl

from firststrike.evaluation.columns import OUTCOME
from firststrike.evaluation.ranks import rank_of
from firststrike.events.schema import OUTCOME_FIELDS
from firststrike.settings import Settings

_SAYS_OUTCOME = pl.any_horizontal(pl.col(OUTCOME_FIELDS).is_not_null())
ACCEPT = pl.col("outcome").eq_missing("accept")
UNRANKED_ACCEPT = ACCEPT & pl.col("accepted_rank").is_null()


def join_feedback(interactions: pl.DataFrame, feedback: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The interactions with their latest feedback applied, and the feedback that has no interaction."""
    if feedback.is_empty():
        return interactions, feedback
    count, seqs = len(interactions), interactions["seq"].to_numpy()
    placed = feedback.drop("interaction").drop_nulls("target")
    row_of_seq = np.zeros(seqs.max(initial=0) + 1, np.intp)
    row_of_seq[seqs] = np.arange(count)
    rows = row_of_seq[placed["target"].to_numpy()]
    in_time = np.argsort(placed["time"].to_physical().to_numpy(), kind="stable")
    said = pl.col("speed_rating").is_not_null()
    for says, fields in ((_SAYS_OUTCOME, OUTCOME_FIELDS), (said, ("speed_rating",))):
        saying = in_time[placed.select(says).to_series().to_numpy()[in_time]]
        latest = np.full(count, -1)
        np.maximum.at(latest, rows[saying], np.arange(len(saying)))
        # Each interaction reads its own row, or its feedback's row appended below.
        source, answered = np.arange(count), latest >= 0
        source[answered] = count + saying[latest[answered]]
        stacked = pl.concat([interactions.select(fields), placed.select(fields)], rechunk=True)
        interactions = interactions.with_columns(stacked[source])
    return interactions, feedback.filter(pl.col("target").is_null())


def settle(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Fills in whichever of outcome, accepted id and accepted rank the others imply."""
    candidates, accepted, rank = pl.col("candidates"), pl.col("accepted"), pl.col("accepted_rank")
    names_a_choice = accepted.is_not_null() | rank.is_not_null()
    frame = interactions.with_columns(
        silent=~_SAYS_OUTCOME,
        outcome=pl.when(names_a_choice).then(pl.lit("accept", OUTCOME)).otherwise("outcome"),
    )
    if settings.no_outcome == "accept":
        acted = pl.col("silent") & pl.col("offered").ne_missing(0)
        frame = frame.with_columns(
            outcome=pl.when(acted).then(pl.lit("accept", OUTCOME)).otherwise("outcome"),
            accepted_rank=pl.when(acted).then(1).otherwise(rank),
        )
    sole = ACCEPT & ~names_a_choice & pl.col("offered").eq_missing(1)
    frame = frame.with_columns(accepted_rank=pl.when(sole).then(1).otherwise(rank)).with_columns(
        at_rank=candidates.list.get(rank - 1, null_on_oob=True)
    )
    at_rank = pl.col("at_rank")
    frame = frame.with_columns(
        accepted=pl.coalesce(accepted, at_rank),
        # Feedback may name a rank that is past the list, or that is not its id's.
        misfit_rank=pl.when(candidates.is_not_null() & (at_rank.is_null() | (accepted != at_rank))).then(
            rank
        ),
    )
    found = rank_of(frame["candidates"], frame["accepted"])
    settled = pl.when(candidates.is_null()).then(rank).when(pl.col("misfit_rank").is_null()).then(found)
    return frame.with_columns(accepted_rank=settled).drop("at_rank")

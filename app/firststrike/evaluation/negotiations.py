"""Cuts threads of interactions into negotiations.

A negotiation takes everything from its first attempt, so that attempt's row (`opens`) stands for it.
"""

import polars as pl

from firststrike.settings import Settings

RESULT = pl.Enum(["accepted", "gave_up", "unfinished"])
_ROW = pl.int_range(pl.len(), dtype=pl.UInt32)


def cut(interactions: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Adds each interaction's place in its negotiation. The rows must be in order of time, then arrival.

    piece: the row of the first attempt. attempt, attempts: this one's number, and how many there are.
    result: null if the piece doesn't count as a negotiation. intended: the id finally accepted.
    ordinal: which of the participant's negotiations in this condition it opens. cluster: see intervals.
    """
    if interactions.is_empty():
        return _with_empty_columns(interactions)
    threads = _threads(interactions)
    pieces = _pieces(threads, settings)
    negotiates = (~pl.col("silent")).any().over("condition") | (settings.no_outcome == "accept")
    counted = interactions.select(negotiates).to_series().gather(pieces["piece"])
    opens = pl.col("result").is_not_null() & (pl.col("attempt") == 1)
    return (
        interactions.hstack(pieces.with_columns(result=pl.when(counted).then("result")))
        .with_columns(threads["cluster"], threads["unlinked"], opens=opens)
        .with_columns(
            intended=pl.when(pl.col("result") == "accepted").then("intended"),
            ordinal=pl.when(pl.col("opens") & pl.col("participant").is_not_null()).then(
                pl.col("opens").cum_sum().over("participant", "condition").cast(pl.Int32)
            ),
        )
    )


def _threads(interactions: pl.DataFrame) -> pl.DataFrame:
    named = pl.col("negotiation").is_not_null()
    unlinked = ~named & pl.col("participant").is_null() & pl.col("session").is_null()
    row = pl.col("row")
    thread = row.first().over("participant", "session", "condition", "named")
    if interactions["negotiation"].null_count() < len(interactions):
        thread = pl.when("named").then(row.first().over("participant", "negotiation")).otherwise(thread)
    return (
        interactions.with_columns(row=_ROW, named=named, unlinked=unlinked)
        .with_columns(thread=pl.when("unlinked").then(row).otherwise(thread))
        .with_columns(
            # Row numbers, unlike category codes, are the same in every process, and so are the sums.
            cluster=pl.when(pl.col("participant").is_null())
            .then("thread")
            .otherwise(row.first().over("participant"))
        )
        .select(
            "row",
            "thread",
            "cluster",
            "named",
            "unlinked",
            "time",
            "situation",
            "outcome",
            "accepted",
            "silent",
        )
    )


def _pieces(threads: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    outcome, thread, situation = pl.col("outcome"), pl.col("thread"), pl.col("situation").to_physical()
    unknown = pl.col("silent") & (settings.no_outcome == "unknown")
    closes = outcome.eq_missing("accept") | outcome.eq_missing("give_up") | unknown
    idle = pl.col("time").dt.epoch("us").diff() > settings.idle_timeout_s * 1e6
    moved_on = ~pl.col("named") & (idle | situation.ne_missing(situation.shift()))
    starts = ((thread != thread.shift()) | closes.shift() | moved_on).fill_null(True)
    first, last = pl.col("first"), pl.col("last")
    result = (
        pl.when(unknown)
        .then(None)
        .when(outcome == "accept")
        .then(pl.lit("accepted", RESULT))
        .when(outcome == "give_up")
        .then(pl.lit("gave_up", RESULT))
        .otherwise(pl.lit("unfinished", RESULT))
    )
    in_threads = (
        threads.drop("cluster", "unlinked")
        .sort("thread", maintain_order=True)
        .with_columns(starts=starts, result=result)
        .with_columns(
            first=pl.when("starts").then(_ROW).forward_fill(),
            last=pl.when(pl.col("starts").shift(-1, fill_value=True)).then(_ROW).backward_fill(),
        )
        .select(
            "row",
            piece=pl.col("row").gather(first),
            attempt=(_ROW - first + 1).cast(pl.Int32),
            attempts=(last - first + 1).cast(pl.Int32),
            result=pl.col("result").gather(last),
            intended=pl.col("accepted").gather(last),
        )
    )
    places = pl.int_range(len(in_threads), dtype=pl.UInt32, eager=True)
    return in_threads.drop("row")[places.clone().scatter(in_threads["row"], places)]


def _with_empty_columns(interactions: pl.DataFrame) -> pl.DataFrame:
    return cut(interactions.clear(1).with_columns(silent=True), Settings()).clear()

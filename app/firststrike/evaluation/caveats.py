"""What could mislead in a report's row, and how its notes say so."""

from dataclasses import dataclass

import polars as pl
from polars import col

from firststrike.evaluation.measures import (
    ACCEPTED,
    ANSWERABLE,
    JUDGED,
    LABELED,
    NEGOTIATIONS,
    RANKED,
    TIMED,
    TREES,
    Basis,
)
from firststrike.evaluation.outcomes import ACCEPT, UNRANKED_ACCEPT

FEW_CLUSTERS = 10
EVERY = Basis("all", "interactions", col("seq").is_not_null(), "Send an interaction.")
PER_PARTICIPANT = "The mean of each participant's own value."
FLATTERS = (
    "The oracle is what each participant finally accepted. It leaves out those who gave up, "
    "and so flatters the parser."
)


@dataclass(frozen=True, eq=False)
class Caveat:
    """A note on measures over `bases`, in each group where any interaction is `part`."""

    bases: tuple[Basis, ...]
    part: pl.Expr
    whole: pl.Expr
    note: str


def _silent(setting: str, meaning: str) -> Caveat:
    part = col("silent") & (col("no_outcome") == setting)
    if setting != "unknown":
        part &= col("result").is_not_null()
    note = f"{{part:,}} of {{whole:,}} interactions have no outcome logged; {meaning}."
    return Caveat((NEGOTIATIONS, ACCEPTED), part, EVERY.rows, note)


CAVEATS = (
    _silent("reject", "each counts as a reject"),
    _silent("accept", "each counts as an accept at rank 1, unless it had no candidates"),
    _silent("unknown", "the negotiations that hold them are left out"),
    Caveat(
        (NEGOTIATIONS, ACCEPTED),
        col("opens") & col("unlinked"),
        col("opens"),
        "{part:,} of {whole:,} negotiations are lone attempts that no participant, session or negotiation "
        "id links, so a retry looks like a fresh start.",
    ),
    Caveat(
        (RANKED,),
        UNRANKED_ACCEPT,
        ACCEPT,
        "{part:,} of {whole:,} accepts have an unknown rank and are left out.",
    ),
    Caveat((JUDGED, ANSWERABLE), col("judged") & ~col("by_labels"), EVERY.rows, FLATTERS),
    Caveat(
        (JUDGED, ANSWERABLE, LABELED),
        ~col("judged"),
        EVERY.rows,
        "{part:,} of {whole:,} interactions lack candidates or an oracle and are left out.",
    ),
    Caveat(
        (TIMED,),
        col("latency_ms").is_null(),
        EVERY.rows,
        "{part:,} of {whole:,} interactions have no latency_ms and are left out.",
    ),
    Caveat(
        (TREES,),
        col("tree_parsed") == 0,
        TREES.rows,
        "{part:,} of {whole:,} inputs have no usable parse, and count as misses.",
    ),
    Caveat(
        (TREES,), col("tree_unreadable"), EVERY.rows, "{part:,} gold trees can't be read and are left out."
    ),
    Caveat(
        (TREES,),
        col("tree_rooted"),
        TREES.rows,
        "{part:,} of {whole:,} gold trees have a ROOT or unlabeled root, which inflates the score.",
    ),
)


def cluster_notes(clusters: int, largest_share: float, has_interval: bool, noun: str) -> list[str]:
    if clusters < 2:
        return [f"No interval: it takes at least two {noun}."]
    notes = []
    if not has_interval:
        cause = f"one of the {noun} holds the whole denominator" if largest_share == 1 else "every value is 1"
        notes.append(f"No interval: {cause}.")
    if clusters < FEW_CLUSTERS:
        notes.append(f"Only {clusters} {noun}.")
    if dominates(clusters, largest_share):
        notes.append(f"One of the {noun} supplies {largest_share:.0%} of the data.")
    return notes


def dominates(clusters: int, largest_share: float) -> bool:
    """Over a quarter of the data, and over twice an equal share (or three quarters, between two)."""
    return largest_share > max(0.25, min(0.75, 2 / clusters))

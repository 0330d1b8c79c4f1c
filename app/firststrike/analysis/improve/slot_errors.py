"""Which slots rank 1 gets wrong."""

import polars as pl
from polars import col

from firststrike.analysis.measures.bases import SLOTTED
from firststrike.analysis.measures.definition import Matching, Share
from firststrike.analysis.query.matches import times_in
from firststrike.log.derived.slot_columns import pair_lists, without_values
from firststrike.model.slots import AFTER_NAME


def each_slot(interactions: pl.DataFrame) -> pl.DataFrame:
    """For each slot's name, worst first: the interactions in which it is right or given, its precision and recall."""
    sides = ("given", "right", "matched")
    meetings = (
        interactions.lazy().filter(SLOTTED.rows).group_by(f"{side}_pairs" for side in sides).len("times")
    )
    numbered = meetings.collect().with_row_index("meeting").lazy()

    def uses(side: str) -> pl.LazyFrame:
        # The mark after each name stays, so that an empty name is still listed.
        names = pair_lists(without_values(col(f"{side}_pairs"), leaving=AFTER_NAME))
        listed = numbered.select("meeting", "times", col("times").alias(side), slot=names)
        return listed.explode("slot", empty_as_null=False)

    given, right, matched = map(col, sides)
    return (
        pl.concat(map(uses, sides), how="diagonal")
        .group_by(col("slot").str.strip_suffix(AFTER_NAME))
        .agg(col(sides).sum(), interactions=col("times").filter(col("meeting").is_first_distinct()).sum())
        .with_columns(
            errors=right + given - 2 * matched,
            precision=pl.when(given > 0).then(matched / given),
            recall=pl.when(right > 0).then(matched / right),
        )
        .sort("errors", "slot", descending=[True, False])
        .collect()
    )


def f_of(slot: str) -> Share:
    """The measure slot F, for one slot alone."""
    matched, given, right = (times_in(f"{side}_pairs", slot) for side in ("matched", "given", "right"))
    values = Matching(SLOTTED, matched, given, right)
    return values.f_score(f"slot_f.{slot}", slot, "The F-score of one slot's values.")

"""Which slots rank 1 gets wrong. Each function gives a frame with the worst first."""

import polars as pl
from polars import col

from firststrike.analysis.measures.bases import SLOTTED
from firststrike.log.derived.slot_columns import TOP_SLOTS, pair_lists
from firststrike.model.slots import AFTER_NAME

_OFFERED, _RIGHT = col("is_offered"), col("is_right")


def slot_pairs(interactions: pl.DataFrame) -> pl.DataFrame:
    """A row for each pair that is right or that rank 1 has, in each distinct way that the two frames meet."""
    meetings = (
        interactions.select("seq", SLOTTED.rows.alias("counts"), top=TOP_SLOTS, right="right_slots")
        .filter("counts")
        .group_by("top", "right")
        .agg(times=pl.len(), example=col("seq").min())
    )

    def pairs(frames: str, flag: str) -> pl.DataFrame:
        lists = meetings.select("example", "times", pl.lit(True).alias(flag), pair=pair_lists(col(frames)))
        return lists.explode("pair", empty_as_null=False)

    parts = col("pair").str.split(AFTER_NAME)
    return (
        pairs("top", "is_offered")
        .join(pairs("right", "is_right"), on=["example", "times", "pair"], how="full", coalesce=True)
        .with_columns(
            _OFFERED.fill_null(False),
            _RIGHT.fill_null(False),
            slot=parts.list.get(0),
            value=parts.list.get(1),
        )
    )


def each_slot(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each slot's name: the interactions in which it is right or offered, and its precision and recall."""

    def total(which: pl.Expr) -> pl.Expr:
        return col("times").filter(which).sum()

    right, offered, matched = col("right"), col("offered"), col("matched")
    return (
        pairs.group_by("slot")
        .agg(
            interactions=total(col("example").is_first_distinct()),
            right=total(_RIGHT),
            offered=total(_OFFERED),
            matched=total(_RIGHT & _OFFERED),
        )
        .with_columns(
            errors=right + offered - 2 * matched,
            precision=pl.when(offered > 0).then(matched / offered),
            recall=pl.when(right > 0).then(matched / right),
        )
        .sort("errors", "slot", descending=[True, False])
    )


def wrong_values(pairs: pl.DataFrame) -> pl.DataFrame:
    """How often a slot was given certain values in place of the right ones. `example` is the seq of one such."""

    def shown(side: pl.Expr) -> pl.Expr:
        return pl.when(side.any()).then(col("value").filter(side).sort().str.join(" | "))

    return (
        pairs.filter(_OFFERED != _RIGHT)
        .group_by("example", "times", "slot")
        .agg(
            given=shown(_OFFERED),
            right=shown(_RIGHT),
            given_pairs=col("pair").filter(_OFFERED).sort(),
            right_pairs=col("pair").filter(_RIGHT).sort(),
        )
        .group_by("slot", "given", "right", "given_pairs", "right_pairs")
        .agg(col("times").sum(), col("example").min())
        .sort("times", "slot", "example", descending=[True, False, False])
    )

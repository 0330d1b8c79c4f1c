"""What to fix first in one parser, and how many points of accuracy each fix would gain."""

from typing import Literal, NamedTuple

import polars as pl
from polars import col

from firststrike.analysis.improve.diagnosis import confusions
from firststrike.analysis.measures.bases import ANSWERABLE, FRAMED, LABELED
from firststrike.analysis.measures.curves import shares
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.query.matches import ONLY_WRONG_SLOT, Match, came_first
from firststrike.analysis.query.sample import Sample

Kind = Literal["confusion", "never_offered", "slot", "out_of_scope", "unexplained"]
_MOST_OF_A_KIND = 3
_WRONG_FIRST = Match("fault", "wrong_first")


class Fix(NamedTuple):
    """`gain` is the share of inputs that have the fault. `names` are its ids, or its slot."""

    kind: Kind
    names: tuple[str | None, ...]
    gain: Row


def fixes(sample: Sample, *, offered: pl.Series) -> list[Fix]:
    """The costliest few, the largest gain first. `offered` holds every id that the parser has ever offered."""
    of_ids: dict[tuple[Kind, tuple[str | None, ...]], list[Match]] = {}
    of_slots: dict[tuple[Kind, tuple[str | None, ...]], list[Match]] = {}
    # The sample shows faults that clicks hide, such as wrong answers that people accept.
    for rows in (sample.interactions, sample.interactions.filter("is_sampled")):
        pairs, is_offered = confusions(rows), col("right").is_in(offered.implode())
        for right, first, _ in pairs.filter(is_offered).head(_MOST_OF_A_KIND).iter_rows():
            of_ids["confusion", (right, first)] = [_WRONG_FIRST, Match("right", right), came_first(first)]
        for right in _commonest(pairs.remove(is_offered), "right", _MOST_OF_A_KIND):
            of_ids["never_offered", (right,)] = [_WRONG_FIRST, Match("right", right)]
        if rows["slots_right"].count():
            for slot in _commonest(rows.select(slot=ONLY_WRONG_SLOT, times=1), "slot", 1):
                of_slots["slot", (slot,)] = [Match("only_slot", slot)]
    of_ids["unexplained", ()] = [Match("fault", "unexplained")]
    steps = [
        *shares(sample, None, ANSWERABLE, of_ids),
        *shares(sample, None, FRAMED, of_slots),
        *shares(sample, None, LABELED, {("out_of_scope", ()): [Match("fault", "out_of_scope")]}),
    ]
    found: list[Fix] = []
    for (kind, names), gain in sorted(steps, key=lambda step: -(step.row.value or 0)):
        room = (1 if kind == "slot" else _MOST_OF_A_KIND) - sum(fix.kind == kind for fix in found)
        # A sample of labels has already shared out the failures that clicks leave unexplained.
        is_moot = kind == "unexplained" and gain.evidence == "sample"
        if gain.value and room and not is_moot and (names or gain.evidence != "some_labels"):
            found.append(Fix(kind, names, gain))
    # Those that name nothing to fix come last.
    return sorted(found, key=lambda fix: not fix.names)


def _commonest(counts: pl.DataFrame, name: str, most: int) -> pl.Series:
    totals = counts.drop_nulls(name).group_by(name).agg(col("times").sum())
    return totals.sort("times", name, descending=[True, False])[name].head(most)

"""What a figure's right answers rest on, and how its notes say so."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from firststrike.analysis.measures.correction import DRAWN_AND_JUDGED, FEWEST_SAMPLED
from firststrike.analysis.measures.definition import Basis
from firststrike.analysis.results import Note
from firststrike.analysis.stats.cells import Cells
from firststrike.analysis.stats.intervals import Floats

# The soundest first.
Evidence = Literal["labels", "sample", "some_labels", "combined", "accepted"]
# These can be published as they are, and can judge another parser.
SOUND: tuple[Evidence, ...] = ("labels", "sample")
BY_CLICKS: tuple[Evidence, ...] = ("combined", "accepted")
LABELS_ADVISED = 100
OUTGROWN, UNUSABLE = "outgrown_sample", "unusable_labels"
_NEARLY_ALL = 0.9
_NOTES: dict[Evidence, str] = {
    "sample": "This is an estimate of what labeling every input would give, from {sampled:,} labels drawn at random.",
    "some_labels": "Only {known:,} of {judgeable:,} have a known right answer, and they may not be typical.",
    "combined": "This rests on clicks, except where a right answer is known. People also accept wrong answers.",
    "accepted": "This rests on clicks alone: what was finally accepted counts as right, and a negotiation with no "
    "accept as a miss. People also accept wrong answers.",
}


class Grounds(NamedTuple):
    """Those of one figure.

    Attributes:
        click_share, reach: The share of it that clicks decide, and the share that its sample stands for.
        known, judgeable: How many of its rows have a right answer, and how many could.
        drawn, sampled: How many of its group's inputs were drawn, and how many of those got a usable label.
    """

    evidence: Evidence
    click_share: float
    reach: float
    known: int
    judgeable: int
    drawn: int
    sampled: int

    @property
    def has_fair_labels(self) -> bool:
        """Whether its labels can't have been picked to flatter it: most inputs have one, or they were drawn."""
        return (
            self.evidence in SOUND
            or 2 * self.known >= self.judgeable
            or 0 < _NEARLY_ALL * self.known <= self.sampled
        )

    @property
    def notes(self) -> Iterator[Note]:
        """Known right answers need none."""
        if self.evidence == "labels":
            return
        text = _NOTES[self.evidence].format(**self._asdict())
        if self.evidence != "sample":
            lacks_slots = self.sampled >= FEWEST_SAMPLED and self.reach >= _NEARLY_ALL
            what = f"{LABELS_ADVISED} inputs, drawn at random" + (", with any slots" if lacks_slots else "")
            text += f" Label {what}, to correct it."
        yield Note("evidence", text)
        if self.sampled >= FEWEST_SAMPLED and self.reach < _NEARLY_ALL:
            yield Note(
                OUTGROWN,
                f"{1 - self.reach:.0%} of the inputs came after the sample was drawn, and may differ.",
            )
        if self.sampled < _NEARLY_ALL * self.drawn:
            share = f"{self.drawn - self.sampled:,} of {self.drawn:,} sampled inputs"
            yield Note(UNUSABLE, f"{share} are disputed or couldn't be judged, and may differ from the rest.")


def together(first: Grounds, second: Grounds) -> Grounds:
    """Those of a difference. It is only as sound as its weaker side."""
    evidence = max(first.evidence, second.evidence, key=get_args(Evidence).index)
    counts = (one + other for one, other in zip(first[3:], second[3:], strict=True))
    return Grounds(
        evidence, max(first.click_share, second.click_share), min(first.reach, second.reach), *counts
    )


def tests_of(basis: Basis) -> list[pl.Expr]:
    """The rows that `grounds` counts. There are none unless the basis takes right answers."""
    if basis.judgeable is None:
        return []
    known = basis.judgeable & col("oracle").is_not_null()
    by_clicks = basis.rows & col("by_clicks") & (not basis.needs_labels)
    unpicked = [known & col("task_oracle").is_not_null(), known & DRAWN_AND_JUDGED]
    return [basis.rows, by_clicks, *unpicked, known, basis.judgeable, col("is_sampled"), DRAWN_AND_JUDGED]


def grounds(cells: Cells, basis: Basis, *, is_corrected: NDArray[np.bool_], reach: Floats) -> list[Grounds]:
    """For each group."""
    counts = np.stack([cells.over(test).totals() for test in tests_of(basis)], axis=1).astype(int).tolist()
    found = []
    for group, (rows, by_clicks, from_tasks, from_draws, known, judgeable, drawn, sampled) in enumerate(
        counts
    ):
        # Tasks are set, and a sample is drawn, before anyone sees how the parser did.
        unpicked = from_tasks + (
            from_draws if sampled >= FEWEST_SAMPLED and reach[group] >= _NEARLY_ALL else 0
        )
        evidence: Evidence = "some_labels"
        if is_corrected[group]:
            evidence, by_clicks = "sample", 0
        elif by_clicks:
            evidence = "accepted" if by_clicks == rows else "combined"
        elif known >= _NEARLY_ALL * judgeable or unpicked >= _NEARLY_ALL * known:
            evidence = "labels"
        found.append(
            Grounds(evidence, by_clicks / max(rows, 1), reach[group], known, judgeable, drawn, sampled)
        )
    return found

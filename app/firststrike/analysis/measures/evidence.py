"""What a figure's right answers rest on, and how its notes say so."""

from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars import col

from firststrike.analysis.measures.correction import DRAWN_AND_JUDGED, FEWEST_SAMPLED
from firststrike.analysis.measures.definition import Basis
from firststrike.analysis.results import Note
from firststrike.analysis.stats.cells import Cells

# The soundest first.
Evidence = Literal["labels", "sample", "some_labels", "combined", "accepted"]
# These can be published as they are, and can judge another parser.
SOUND: tuple[Evidence, ...] = ("labels", "sample")
BY_CLICKS: tuple[Evidence, ...] = ("combined", "accepted")
EVIDENCE = "evidence"
LABELS_ADVISED = 100
_NEARLY_ALL = 0.9
_NEXT_STEP = f"Label {LABELS_ADVISED} inputs, drawn at random, to correct it."
_NOTES: dict[Evidence, str] = {
    "sample": "This is an estimate of what labeling every input would give, from {sampled:,} labels drawn at random.",
    "some_labels": "Only {known:,} of {judgeable:,} have a known right answer, and they may not be typical. "
    + _NEXT_STEP,
    "combined": "This rests on clicks, except where a right answer is known ({known:,} of {judgeable:,}). "
    "People also accept wrong answers. " + _NEXT_STEP,
    "accepted": "This rests on clicks alone: what was finally accepted counts as right, and a negotiation with no "
    "accept as a miss. People also accept wrong answers. " + _NEXT_STEP,
}


class Grounds(NamedTuple):
    """Those of one figure. `by_clicks` is the share of it that clicks decide, and the others count inputs."""

    evidence: Evidence
    by_clicks: float
    sampled: int
    known: int
    judgeable: int

    @property
    def notes(self) -> list[Note]:
        """Known right answers need none."""
        return (
            [Note(EVIDENCE, _NOTES[self.evidence].format(**self._asdict()))]
            if self.evidence in _NOTES
            else []
        )


def together(first: Grounds, second: Grounds) -> Grounds:
    """Those of a difference. It is only as sound as its weaker side."""
    evidence = max(first.evidence, second.evidence, key=get_args(Evidence).index)
    counts = (one + other for one, other in zip(first[2:], second[2:], strict=True))
    return Grounds(evidence, max(first.by_clicks, second.by_clicks), *counts)


def tests_of(basis: Basis) -> list[pl.Expr]:
    """The rows that `grounds` counts. There are none unless the basis takes right answers."""
    if basis.judgeable is None:
        return []
    known = basis.judgeable & col("oracle").is_not_null()
    by_clicks = basis.rows & col("by_clicks") & (not basis.needs_labels)
    from_tasks = known & col("task_oracle").is_not_null()
    return [
        basis.rows,
        by_clicks,
        basis.judgeable,
        known,
        from_tasks,
        known & DRAWN_AND_JUDGED,
        DRAWN_AND_JUDGED,
    ]


def grounds(cells: Cells, basis: Basis, is_corrected: NDArray[np.bool_]) -> list[Grounds]:
    """For each group."""
    counts = np.stack([cells.over(test).totals() for test in tests_of(basis)], axis=1).astype(int).tolist()
    found = []
    for (rows, by_clicks, judgeable, known, from_tasks, drawn, sampled), corrected in zip(
        counts, is_corrected, strict=True
    ):
        # Tasks are set, and a sample is drawn, before anyone sees how the parser did.
        unpicked = from_tasks + (drawn if sampled >= FEWEST_SAMPLED else 0)
        evidence: Evidence = "some_labels"
        if corrected:
            evidence, by_clicks = "sample", 0
        elif by_clicks:
            evidence = "accepted" if by_clicks == rows else "combined"
        elif known >= _NEARLY_ALL * judgeable or unpicked >= _NEARLY_ALL * known:
            evidence = "labels"
        found.append(Grounds(evidence, by_clicks / max(rows, 1), sampled, known, judgeable))
    return found

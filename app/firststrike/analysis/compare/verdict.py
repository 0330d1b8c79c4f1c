"""The one place where a test becomes a verdict. Every sentence, color and exit code goes by it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import PlainSerializer

from firststrike.analysis.measures.definition import Better
from firststrike.analysis.results import Internal, Notes
from firststrike.analysis.stats.anytime import Watch
from firststrike.analysis.stats.differences import Contrast
from firststrike.analysis.stats.intervals import Spread

ALPHA = 0.05
Direction = Literal["higher", "lower", "undecided"]
Judgment = Literal["better", "worse"]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What a test says of a difference, and the 95% interval that goes with that test.

    Attributes:
        p, p_alone: The first allows for the other tests that were made. Both are None if there was no test.
        rivals: How many other tests those are.
        is_interim: The study is open, so the p values and the interval hold however often it is read.
    """

    difference: float = 0
    p: float | None = None
    p_alone: float | None = None
    rivals: int = 0
    low: float | None = None
    high: float | None = None
    is_interim: bool = False

    @property
    def is_tested(self) -> bool:
        """Whether there were enough data, and enough variation, for a test."""
        return self.p is not None

    @property
    def is_clear(self) -> bool:
        """Whether the difference is more than chance would explain."""
        return self.p is not None and self.p < ALPHA

    @property
    def is_corrected(self) -> bool:
        """Whether allowing for the other tests changed its p."""
        return self.p != self.p_alone

    @property
    def is_lost_to_correction(self) -> bool:
        """Whether it would have been clear, had it been the only test."""
        return not self.is_clear and self.p_alone is not None and self.p_alone < ALPHA

    @property
    def direction(self) -> Direction:
        """Which way the difference clearly goes."""
        if not self.is_clear:
            return "undecided"
        return "higher" if self.difference > 0 else "lower"

    def judgment(self, better: Better) -> Judgment | None:
        """None if it is undecided, or if neither direction of the measure is better."""
        if not self.is_clear or better == "neither":
            return None
        return "better" if self.direction == better else "worse"


UNTESTED = Verdict()


@dataclass(kw_only=True)
class Effect(Contrast):
    """A difference in one measure, with its ordinary test and interval. What can't be told is None.

    Attributes:
        p_anytime: While the study is open, the p that its verdict goes by.
    """

    metric: str
    verdict: Annotated[Verdict, PlainSerializer(lambda verdict: verdict.direction, Direction)] = UNTESTED
    p_anytime: float | None = None
    notes: Notes
    label: Internal[str]
    unit: Internal[str]
    # As in a `Contrast`, but kept out of the JSON.
    error: Internal[float] = 0
    span: Internal[float] = math.inf
    unanimous: Internal[int] = 0

    def take(self, contrast: Contrast, verdict: Verdict) -> None:
        """Fills in its test."""
        vars(self).update(vars(contrast))
        self.verdict, self.p_anytime = verdict, verdict.p if verdict.is_interim else None


def verdict_of(contrast: Contrast, watch: Watch, *, clusters: int) -> Verdict:
    """Of one test by itself."""
    gap = contrast.difference or 0
    verdict = Verdict(difference=gap, is_interim=watch.is_open)
    if contrast.t is None or contrast.df is None or contrast.p is None:
        # A few people are often all alike by chance, and then there is better said to be no test.
        p = watch.p_of_signs(contrast.unanimous)
        return replace(verdict, p=p, p_alone=p) if p < ALPHA else verdict
    p = watch.p(contrast.p, f=contrast.t**2, df2=contrast.df, clusters=clusters)
    low, high = contrast.low, contrast.high
    if watch.is_open:
        reach = float(watch.reach(Spread(np.ones(1), np.array([contrast.df])), np.array([clusters]))[0])
        low, high = contrast.interval(reach) if math.isfinite(reach) else (None, None)
    return replace(verdict, p=p, p_alone=p, low=low, high=high)


def holm_verdicts(verdicts: Sequence[Verdict], *, ties: int = 0) -> list[Verdict]:
    """Each, allowing for the others. `ties` are further tests that found no difference at all."""
    corrected = holm([*(verdict.p_alone for verdict in verdicts), *[1.0] * ties])
    rivals = max(sum(p is not None for p in corrected) - 1, 0)
    return [replace(verdict, p=p, rivals=rivals) for verdict, p in zip(verdicts, corrected, strict=False)]


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) step-down correction. A None is no test, and stays None."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, index) in enumerate(tested):
        floor = max(floor, min(1.0, p * (len(tested) - rank)))
        corrected[index] = floor
    return corrected

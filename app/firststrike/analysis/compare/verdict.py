"""The one place where a test's p becomes a verdict. Every sentence, color and exit code goes by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from firststrike.analysis.measures.definition import Measure
from firststrike.analysis.results import Internal, Notes

ALPHA = 0.05


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What a test says of a difference. `p` allows for the other tests that were made, and `p_alone` doesn't.

    Both are None if there was no test.
    """

    difference: float = 0
    p: float | None = None
    p_alone: float | None = None

    @property
    def is_tested(self) -> bool:
        """Whether there were enough data, and enough variation, for a test."""
        return self.p is not None

    @property
    def is_clear(self) -> bool:
        """Whether the difference is more than chance would explain."""
        return self.p is not None and self.p < ALPHA

    @property
    def is_lost_to_correction(self) -> bool:
        """Whether it would have been clear, had it been the only test."""
        return not self.is_clear and self.p_alone is not None and self.p_alone < ALPHA

    @property
    def direction(self) -> Literal["higher", "lower", "undecided"]:
        """Which way the difference clearly goes."""
        if not self.is_clear:
            return "undecided"
        return "higher" if self.difference > 0 else "lower"

    def judgment(self, measure: Measure) -> Literal["better", "worse"] | None:
        """None if it is undecided, or if neither direction of the measure is better."""
        if not self.is_clear or measure.better == "neither":
            return None
        return "better" if self.direction == measure.better else "worse"


@dataclass(kw_only=True)
class Effect:
    """A difference in one measure, with its 95% interval and its t test. What can't be told is None."""

    metric: str
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    t: float | None = None
    df: float | None = None
    notes: Notes
    label: Internal[str]
    unit: Internal[str]

    @property
    def deciding_p(self) -> float | None:
        """The p that its verdict goes by."""
        return self.p

    @property
    def verdict(self) -> Verdict:
        """Where nothing varies there is no t, and so no test."""
        if self.t is None or self.difference is None:
            return Verdict()
        return Verdict(difference=self.difference, p=self.deciding_p, p_alone=self.p)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's (1979) step-down correction. A None is no test, and stays None."""
    tested = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    floor = 0.0
    for rank, (p, index) in enumerate(tested):
        floor = max(floor, min(1.0, p * (len(tested) - rank)))
        corrected[index] = floor
    return corrected

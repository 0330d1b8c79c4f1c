"""What each result of a comparison shows, in a plain sentence. `paper/apa.py` has the form for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.comparison import Difference, SliceTest
from firststrike.evaluation.order import OrderEffect
from firststrike.evaluation.stats.differences import ALPHA
from firststrike.events.dimensions import Value
from firststrike.reports import wording


@dataclass(frozen=True, kw_only=True)
class Sentences:
    """Writes them for one comparison."""

    factor: str
    baseline: Value
    by: Sequence[str]
    analysis: Analysis

    def sides(self, level: Value) -> tuple[str, str]:
        """The names of a level and of the baseline. A bare 2, or "true", would not say what it is a value of."""
        prefix = "" if self.factor == "condition" else f"{wording.in_a_sentence(self.factor)} "
        return prefix + wording.name(level), prefix + wording.name(self.baseline)

    def label(self, metric: str) -> str:
        """A measure's label."""
        return self.analysis.measures[metric].label_for(self.analysis.settings)

    def of_row(self, row: Difference) -> str:
        """Its verdict goes by the corrected p. Where the interval alone would say otherwise, it gives both."""
        sentence = self._difference(row)
        return f"For {wording.in_a_slice(row.group)}: {sentence}" if row.group else sentence

    def _difference(self, row: Difference) -> str:
        label, (one, other) = self.label(row.metric), self.sides(row.condition)
        if row.difference is None:
            return f"{label} was not measured in both {one} and {other}."
        unit = self.analysis.measures[row.metric].unit
        written = wording.contrast(row, unit)
        if row.low is None and row.difference == 0:
            return (
                f"{label} came out equal here, but the data don't settle that {one} and {other} never differ."
            )
        if row.p is None or row.deciding_p is None or row.low is None:
            return f"{label} differed by {written.difference} between {one} and {other} here, but that can't be tested."
        if row.p >= ALPHA:
            return (
                f"The data don't settle whether {one} and {other} differ in {wording.lowered(label)}: "
                f"they fit a difference of anything from {written.interval}."
            )
        change = f"{label} was {wording.change(row.difference, unit)} with {one} than with {other}"
        figures = f"95% interval {written.interval}; {wording.p_is(row.p)}"
        if row.deciding_p == row.p:
            return f"{change} ({figures})."
        across = "" if row.p_primary is None else " across the primary measures"
        corrected = f"Holm {wording.p_is(row.deciding_p)}{across}"
        if row.deciding_p < ALPHA:
            return f"{change} ({figures}; {corrected})."
        return (
            f"Taken alone, {wording.lowered(change)} ({figures}). "
            f"Once the number of comparisons is allowed for, the data don't settle it ({corrected})."
        )

    def of_test(self, test: SliceTest) -> str:
        """Whether a difference depends on the slice."""
        one, other = self.sides(test.condition)
        gap = f"difference in {wording.lowered(self.label(test.metric))} between {one} and {other}"
        slices = " and ".join(map(wording.in_a_sentence, self.by))
        if test.p_holm is None:
            return f"Whether the {gap} depends on {slices} can't be tested."
        figures = (
            f"{wording.f_test(test)}; {'' if test.p_holm == test.p else 'Holm '}{wording.p_is(test.p_holm)}"
        )
        if test.p_holm >= ALPHA:
            return f"The data don't settle whether the {gap} depends on {slices} ({figures})."
        return f"The {gap} depends on {slices} ({figures})."

    def of_order(self, effect: OrderEffect) -> str:
        """Whether the period mattered."""
        label, unit = wording.lowered(self.label(effect.metric)), self.analysis.measures[effect.metric].unit
        if effect.difference is None or effect.p is None or effect.low is None:
            return f"Whether the order mattered to {label} can't be tested."
        interval = wording.signed_interval(effect.low, effect.high, unit)
        if effect.p >= ALPHA:
            return (
                f"There is no clear sign that the order mattered to {label}: from one period to the next, "
                f"the data fit a change of {interval} ({wording.p_is(effect.p)})."
            )
        return (
            f"The order mattered: {label} was {wording.change(effect.difference, unit)} in each period than in "
            f"the one before (95% interval {interval}; {wording.p_is(effect.p)})."
        )

"""Verdicts in plain sentences. `paper/apa.py` has the voice for a paper."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from firststrike.analysis.compare.comparison import LevelDifference, SliceTest
from firststrike.analysis.compare.verdict import Effect
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import Line
from firststrike.reports.words import wording

_MOST_NAMED = 3


@dataclass(frozen=True)
class PlainVoice:
    """It speaks of one comparison, and calls each level by its `name`."""

    name: Callable[[Value], str]
    baseline: Value

    def of_row(self, row: LevelDifference) -> str:
        """In full. Where the interval alone would say otherwise than the verdict, it gives both."""
        sentence = self._difference(row)
        if row.evidence not in (None, "labels"):
            sentence += f" This goes by {wording.EVIDENCE[row.evidence]}."
        return f"For {wording.in_a_slice(row.group)}: {sentence}" if row.group else sentence

    def _difference(self, row: LevelDifference) -> str:
        label, verdict, one, other = (
            row.label,
            row.verdict,
            self.name(row.condition),
            self.name(self.baseline),
        )
        if row.difference is None:
            return f"{label} was not measured in both {one} and {other}."
        if not verdict.is_tested and row.difference == 0:
            return (
                f"{label} came out equal here, but the data don't settle that {one} and {other} never differ."
            )
        if not verdict.is_tested:
            gap = wording.signed(row.difference, row.unit)
            return f"{label} differed by {gap} between {one} and {other} here, but that can't be tested."
        interval = wording.signed_interval(row.low, row.high, row.unit)
        if not (verdict.is_clear or verdict.is_lost_to_correction):
            return (
                f"The data don't settle whether {one} and {other} differ in {wording.lowered(label)}: "
                f"they fit a difference of anything from {interval}."
            )
        change = f"{label} was {wording.change(row.difference, row.unit)} with {one} than with {other}"
        figures = f"95% interval {interval}; {wording.p_is(verdict.p_alone)}"
        if verdict.p == verdict.p_alone:
            return f"{change} ({figures})."
        across = "" if row.p_primary is None else " across the primary measures"
        corrected = f"Holm {wording.p_is(verdict.p)}{across}"
        if verdict.is_clear:
            return f"{change} ({figures}; {corrected})."
        return (
            f"Taken alone, {wording.lowered(change)} ({figures}). "
            f"Once the number of comparisons is allowed for, the data don't settle it ({corrected})."
        )

    def of_slices(self, test: SliceTest, by: Sequence[str]) -> str:
        """Whether a difference depends on the slice."""
        sides = f"{self.name(test.condition)} and {self.name(self.baseline)}"
        claim = (
            f"difference in {wording.lowered(test.label)} between {sides} depends on {wording.dimensions(by)}"
        )
        verdict = test.verdict
        if not verdict.is_tested:
            return f"Whether the {claim} can't be tested."
        figures = f"{wording.f_test(test)}; {'' if verdict.p == verdict.p_alone else 'Holm '}{wording.p_is(verdict.p)}"
        if verdict.is_clear:
            return f"The {claim} ({figures})."
        return f"The data don't settle whether the {claim} ({figures})."

    @staticmethod
    def of_order(effect: Effect) -> str:
        """Whether the period mattered."""
        label, verdict = wording.lowered(effect.label), effect.verdict
        if not verdict.is_tested:
            return f"Whether the order mattered to {label} can't be tested."
        interval = wording.signed_interval(effect.low, effect.high, effect.unit)
        if not verdict.is_clear:
            return (
                f"There is no clear sign that the order mattered to {label}: from one period to the next, "
                f"the data fit a change of {interval} ({wording.p_is(verdict.p)})."
            )
        return (
            f"The order mattered: {label} was {wording.change(verdict.difference, effect.unit)} in each period "
            f"than in the one before (95% interval {interval}; {wording.p_is(verdict.p)})."
        )

    def how_clear(self, rows: Sequence[LevelDifference], *, noun: str) -> str:
        """In brief, after a sentence that gave one measure's values. `noun` says what the clusters are."""
        tested = [row for row in rows if row.verdict.is_tested]
        if not tested:
            return (
                "There are too few data, or too little variation, to tell whether that is more than chance."
            )
        if len(rows) > 1:
            untested = [row for row in rows if not row.verdict.is_tested]
            why = f" There was no test for {self._listed(untested)}, for want of data or of variation."
            return self._against_the_baseline(tested) + (why if untested else "")
        (row,) = rows
        claim = "That is a clear difference" if row.verdict.is_clear else "That could still be chance"
        if row.verdict.is_lost_to_correction:
            claim += ", given how many tests there are"
        gap = f"{self.name(row.condition)} {_likely_gap(row)}"
        return f"{claim}: going by {row.clusters:,} {noun}, {gap} (95% interval)."

    def _listed(self, rows: Sequence[LevelDifference]) -> str:
        if len(rows) > _MOST_NAMED:
            return f"{len(rows)} others"
        return wording.listing(self.name(row.condition) for row in rows)

    def _against_the_baseline(self, tested: Sequence[LevelDifference]) -> str:
        parts = []
        for direction in ("higher", "lower"):
            if rows := [row for row in tested if row.verdict.direction == direction]:
                parts.append(f"clearly {direction} with {self._listed(rows)}")
        if not parts:
            return (
                f"No test found a difference from {self.name(self.baseline)} that chance could not explain."
            )
        rest = sum(not row.verdict.is_clear for row in tested)
        unsettled = f"; {wording.plural(rest, 'other difference')} could be chance" if rest else ""
        return f"Against {self.name(self.baseline)}, it was {', and '.join(parts)}{unsettled}."

    def who_did_better(self, others: Sequence[Line]) -> Iterator[str]:
        """Of two levels, on the measures after the first. It says nothing if neither clearly did."""
        wins: dict[Value, list[str]] = {}
        for line in others:
            for row in line.differences:
                if judgment := row.verdict.judgment(line.measure):
                    winner = row.condition if judgment == "better" else self.baseline
                    wins.setdefault(winner, []).append(
                        wording.lowered(line.label) + wording.going_by(row.evidence)
                    )
        parts = [
            f"{self.name(level)} did clearly better on {wording.listing(won)}" for level, won in wins.items()
        ]
        if parts:
            yield f"Of the other measures, {', while '.join(parts)}."


def _likely_gap(row: Effect) -> str:
    assert row.low is not None and row.high is not None
    below, above = wording.size(row.low, row.unit), wording.size(row.high, row.unit)
    if row.low <= 0 <= row.high:
        return f"could be anywhere from {below} lower to {above} higher"
    if row.low > 0:
        return f"is likely {wording.without_unit(below)} to {above} higher"
    return f"is likely {wording.without_unit(above)} to {below} lower"

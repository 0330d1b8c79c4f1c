"""Verdicts in plain sentences. `paper/apa.py` has the voice for a paper."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from firststrike.analysis.compare.pairs import LevelDifference, SliceTest
from firststrike.analysis.compare.verdict import Effect, Verdict
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import Line
from firststrike.reports.words import wording

# More findings than this are said in brief, unless each is of another measure.
_MOST_IN_FULL = 5
_MOST_NAMED = 24
TOO_NARROW = "they are too few or too varied to say more"
_CLEAR_ALREADY, _TOO_EARLY = "Clear already", "Too early to tell"


@dataclass(frozen=True)
class PlainVoice:
    """It speaks of one comparison, and calls each level by its `name`."""

    name: Callable[[Value], str]
    baseline: Value

    def of_row(self, row: LevelDifference) -> str:
        """In full. Where the interval alone would say otherwise than the verdict, it gives both."""
        sentence = " ".join([self._difference(row), *self._on_these_tasks(row)])
        if row.evidence not in (None, "labels"):
            sentence += f" This goes by {wording.EVIDENCE[row.evidence]}."
        return f"For {wording.in_a_slice(row.group)}: {sentence}" if row.group else sentence

    def _difference(self, row: LevelDifference) -> str:
        label, verdict = wording.lowered(row.label), row.verdict
        one, other = self.name(row.condition), self.name(self.baseline)
        if row.difference is None:
            return f"{row.label} was not measured in both {one} and {other}."
        if not verdict.is_tested and verdict.is_interim:
            return f"{_TOO_EARLY} whether {one} and {other} differ in {label}: there is nothing to test yet."
        if not verdict.is_tested and row.difference == 0:
            return f"{row.label} came out equal here, but the data don't settle that {one} and {other} never differ."
        if not verdict.is_tested:
            gap = wording.signed(row.difference, row.unit)
            return f"{row.label} differed by {gap} between {one} and {other} here, but that can't be tested."
        if not (verdict.is_clear or verdict.is_lost_to_correction):
            interval = wording.signed_interval(verdict.low, verdict.high, row.unit)
            fit = "of any size" if verdict.low is None else f"anything from {interval}"
            return f"{_unsettled(verdict)} whether {one} and {other} differ in {label}: the difference could be {fit}."
        change = f"was {wording.change(row.difference, row.unit)} with {one} than with {other}"
        change += ", allowing for order" if row.is_adjusted else ""
        figures = _figures(row)
        across = "" if row.p_primary is None else " across the primary measures"
        corrected = f"Holm {wording.p_is(verdict.p)}{across}"
        if verdict.is_clear:
            subject = f"{_CLEAR_ALREADY}: {label}" if verdict.is_interim else row.label
            return f"{subject} {change} ({figures}{f'; {corrected}' if verdict.is_corrected else ''})."
        doubt = "it is too early to tell" if verdict.is_interim else "the data don't settle it"
        return (
            f"Taken alone, {label} {change} ({figures}). "
            f"Once the number of comparisons is allowed for, {doubt} ({corrected})."
        )

    def _on_these_tasks(self, row: LevelDifference) -> Iterator[str]:
        if row.is_clear_only_on_these_tasks:
            judgment = row.on_these_tasks.judgment(row.better)
            level = self.baseline if judgment == "worse" else row.condition
            lead = "ahead" if judgment else row.on_these_tasks.direction
            yield f"On these tasks {self.name(level)} was clearly {lead}, but {TOO_NARROW}."

    def findings(self, rows: Sequence[LevelDifference]) -> list[str]:
        """The clear ones first and by name, then the undecided ones in one line. The rows are in order of measure."""
        if len(rows) == 1:
            return [self.of_row(rows[0])]
        told = [row for row in rows if row.verdict.is_clear]
        told += [row for row in rows if row.is_clear_only_on_these_tasks]
        rest = [row for row in rows if not (row.verdict.is_clear or row.is_clear_only_on_these_tasks)]
        are_few = len(told) <= max(_MOST_IN_FULL, len({row.metric for row in told}))
        sentences = list(map(self.of_row, told) if are_few else self._in_brief(told))
        return [*sentences, self._undecided(rest, among=rows)] if rest else sentences

    def _in_brief(self, rows: Sequence[LevelDifference]) -> Iterator[str]:
        alike = defaultdict(list)
        for row in rows:
            verdict = row.verdict if row.verdict.is_clear else row.on_these_tasks
            alike[row.verdict.is_clear, row.label, verdict.direction].append(row)
        for (is_clear, label, direction), its in alike.items():
            sizes = (f"{self.place(row)} ({wording.signed(row.difference, row.unit)})" for row in its)
            claim = (
                f"clearly {direction} than with {self.name(self.baseline)}{wording.going_by(its[0].evidence)}"
            )
            named = wording.listing(sizes, most=_MOST_NAMED)
            if is_clear:
                subject = (
                    f"{_CLEAR_ALREADY}: {wording.lowered(label)}" if its[0].verdict.is_interim else label
                )
                yield f"{subject} was {claim} for {named}."
            else:
                yield f"On these tasks, {wording.lowered(label)} was {claim} for {named}, but {TOO_NARROW}."

    def _undecided(self, rows: Sequence[LevelDifference], *, among: Sequence[LevelDifference]) -> str:
        """A measure is named alone if all its differences are undecided, and else with which are."""
        parts = []
        for label in dict.fromkeys(row.label for row in rows):
            its = [row for row in rows if row.label == label]
            which = (
                wording.listing(map(self.place, its)) if len(its) <= 3 else f"{len(its):,} more comparisons"
            )
            is_all = len(its) == sum(row.label == label for row in among)
            parts.append(wording.lowered(label) + ("" if is_all else f" ({which})"))
        return f"{_unsettled(rows[0].verdict)} whether there is a difference in {wording.listing(parts)}."

    def place(self, row: LevelDifference) -> str:
        """Its level, and its slice if it has one."""
        return self.name(row.condition) + (f" in {wording.in_a_slice(row.group)}" if row.group else "")

    def of_slices(self, test: SliceTest, by: Sequence[str]) -> str:
        """Whether a difference depends on the slice."""
        sides = f"{self.name(test.condition)} and {self.name(self.baseline)}"
        claim = (
            f"difference in {wording.lowered(test.label)} between {sides} depends on {wording.dimensions(by)}"
        )
        verdict = test.verdict
        if not verdict.is_tested:
            return f"Whether the {claim} can't be tested."
        figures = (
            f"{wording.f_test(test)}; {'Holm ' if verdict.is_corrected else ''}{wording.p_is(verdict.p)}"
        )
        if verdict.is_clear:
            return said_as_clear(f"the {claim} ({figures}).", is_interim=verdict.is_interim)
        return f"{_unsettled(verdict)} whether the {claim} ({figures})."

    @staticmethod
    def of_order(effect: Effect) -> str:
        """Whether the period mattered."""
        label, verdict = wording.lowered(effect.label), effect.verdict
        if not verdict.is_tested:
            return f"Whether the order mattered to {label} can't be tested."
        if not verdict.is_clear:
            return f"There is no clear sign that the order mattered to {label} ({_figures(effect)})."
        return (
            f"The order mattered: {label} was {wording.change(verdict.difference, effect.unit)} in each period "
            f"than in the one before ({_figures(effect)})."
        )

    def how_clear(self, rows: Sequence[LevelDifference], *, noun: str) -> str:
        """In brief, after a sentence that gave one measure's values. `noun` says what the clusters are."""
        tested, is_interim = [row for row in rows if row.verdict.is_tested], rows[0].verdict.is_interim
        if not tested and not any(row.is_clear_only_on_these_tasks for row in rows):
            lead = f"{_TOO_EARLY}: there" if is_interim else "There"
            return (
                f"{lead} are too few data, or too little variation, to tell whether that is more than chance."
            )
        if len(rows) > 1:
            return " ".join(self._against_the_baseline(rows))
        (row,) = rows
        claim = "That is a clear difference" if row.verdict.is_clear else "That could still be chance"
        if is_interim:
            claim = _CLEAR_ALREADY if row.verdict.is_clear else _TOO_EARLY
        if row.verdict.is_lost_to_correction:
            claim += ", given how many tests there are"
        basis = f"going by {row.clusters:,} {noun}{' and allowing for order' if row.is_adjusted else ''}"
        gap = f"{self.name(row.condition)} {_likely_gap(row)}"
        return " ".join([f"{claim}: {basis}, {gap}.", *self._on_these_tasks(row)])

    def _listed(self, rows: Sequence[LevelDifference]) -> str:
        return wording.listing((self.name(row.condition) for row in rows), most=_MOST_NAMED)

    def _against_the_baseline(self, rows: Sequence[LevelDifference]) -> Iterator[str]:
        baseline, is_interim = self.name(self.baseline), rows[0].verdict.is_interim
        if clear := self._by_direction(rows, lambda row: row.verdict):
            rest = sum(row.verdict.is_tested and not row.verdict.is_clear for row in rows)
            unsettled = f"; {wording.plural(rest, 'other difference')} could be chance" if rest else ""
            yield said_as_clear(f"against {baseline}, it was {clear}{unsettled}.", is_interim=is_interim)
        elif is_interim:
            yield f"{_TOO_EARLY} whether any of them differs from {baseline}."
        else:
            yield f"No test found a difference from {baseline} that chance could not explain."
        narrow = [row for row in rows if row.is_clear_only_on_these_tasks]
        if ahead := self._by_direction(narrow, lambda row: row.on_these_tasks):
            yield f"On these tasks it was {ahead}, but {TOO_NARROW}."
        if untested := [row for row in rows if not row.verdict.is_tested]:
            yield f"There was no test for {self._listed(untested)}, for want of data or of variation."

    def _by_direction(
        self, rows: Sequence[LevelDifference], verdict: Callable[[LevelDifference], Verdict]
    ) -> str:
        ways = {way: [row for row in rows if verdict(row).direction == way] for way in ("higher", "lower")}
        return ", and ".join(f"clearly {way} with {self._listed(its)}" for way, its in ways.items() if its)

    def who_did_better(self, others: Sequence[Line]) -> Iterator[str]:
        """Of two levels, on the measures after the first. It says nothing if neither clearly did."""
        wins: dict[Value, list[str]] = {}
        for line in others:
            for row in line.differences:
                if row.judgment:
                    winner = row.condition if row.judgment == "better" else self.baseline
                    wins.setdefault(winner, []).append(
                        wording.lowered(line.label) + wording.going_by(row.evidence)
                    )
        parts = [
            f"{self.name(level)} did clearly better on {wording.listing(won)}" for level, won in wins.items()
        ]
        if parts:
            yield f"Of the other measures, {', while '.join(parts)}."


def said_as_clear(claim: str, *, is_interim: bool) -> str:
    """A sentence, from a claim that begins with a small letter."""
    return f"{_CLEAR_ALREADY}: {claim}" if is_interim else claim[0].upper() + claim[1:]


def _unsettled(verdict: Verdict) -> str:
    return _TOO_EARLY if verdict.is_interim else "The data don't settle"


def _figures(effect: Effect) -> str:
    _, interval, _ = wording.contrast(effect)
    p = wording.p_is(effect.verdict.p_alone)
    return p if effect.verdict.low is None else f"95% interval {interval}; {p}"


def _likely_gap(row: Effect) -> str:
    low, high = row.verdict.low, row.verdict.high
    if low is None or high is None:
        return f"was {wording.change(row.verdict.difference, row.unit)} here"
    below, above = wording.size(low, row.unit), wording.size(high, row.unit)
    if low <= 0 <= high:
        return f"could be anywhere from {below} lower to {above} higher (95% interval)"
    if low > 0:
        return f"is likely {wording.without_unit(below)} to {above} higher (95% interval)"
    return f"is likely {wording.without_unit(above)} to {below} lower (95% interval)"

"""What a study found and how sure that is: its headline figures, and a few plain sentences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from firststrike.errors import BadInput
from firststrike.evaluation import caveats
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.stats.differences import ALPHA
from firststrike.events.dimensions import Value
from firststrike.lazy import cached_property
from firststrike.reports import wording
from firststrike.reports.charts.canvas import SERIES, Canvas
from firststrike.reports.comparisons import MAX_LEVELS, Comparison, Finding, compare_slices, find_baseline
from firststrike.reports.headline import headline_measures, repeats

_MOST_NAMED = 3
_FEW = 5
_LONGEST_NAME = 60


class Headline(NamedTuple):
    """One measure: its figure in each slice, or its only one under None, and the slices' differences."""

    measure: Ratio | Quantile
    rows: dict[Value, Row]
    differences: list[Finding]

    @property
    def named(self) -> dict[Value, Row]:
        """Events that lack what is split by are no slice, unless there is no other."""
        return {level: row for level, row in self.rows.items() if level is not None} or self.rows


class Summary:
    """Slices are never blended: with several, each has its own figures."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._analysis = canvas, canvas.analysis
        self.measures = headline_measures(canvas.analysis)
        self.split_by = canvas.slicing.field.name
        self.is_split = canvas.series_count > 1
        self.has_participants = canvas.analysis.sample.interactions["participant"].count() > 0

    @cached_property
    def _rows(self) -> list[Row]:
        """Those with a value, in the order of the slices."""
        canvas = self._canvas
        sample = self._analysis.sample.largest(canvas.slicing.values, MAX_LEVELS)
        rows = estimate(sample, by=[canvas.split] if self.is_split else [], measures=self.measures)
        places = {name: place for place, name in enumerate(canvas.slicing.present(sample))}
        measured = (row for row in rows if row.value is not None)
        return sorted(measured, key=lambda row: places.get(row.group.get(SERIES), len(places)))

    @cached_property
    def baseline(self) -> str | None:
        """The reader's choice, or else another than the usual one if that lacks the first measure."""
        if self._canvas.baseline or not (self.is_split and self.measures):
            return self._canvas.baseline
        levels = (row.group[SERIES] for row in self._rows if row.metric == self.measures[0].key)
        first = next((level for level in levels if level is not None), None)
        usual = find_baseline(self._analysis, self._canvas.slicing, None)
        return None if first in (None, usual) else str(first)

    @cached_property
    def comparison(self) -> Comparison | None:
        """Of the headline measures, if there are slices and not too many."""
        if not (self.is_split and self.measures):
            return None
        try:
            return compare_slices(
                self._analysis, self._canvas.slicing, baseline=self.baseline, only=self.measures
            )
        except BadInput as refusal:
            if refusal.code != "too_many_groups":
                raise
            return None

    @cached_property
    def headlines(self) -> list[Headline]:
        """One for each measure, with the baseline first."""
        comparison = self.comparison
        rows = sorted(
            self._rows, key=lambda row: bool(comparison and row.group[SERIES] != comparison.baseline)
        )
        found = (
            Headline(
                measure,
                {row.group.get(SERIES): row for row in rows if row.metric == measure.key},
                [row for row in comparison.named if row.metric == measure.key] if comparison else [],
            )
            for measure in self.measures
        )
        return [headline for headline in found if headline.rows]

    @cached_property
    def sentences(self) -> list[str]:
        """What was found on the first measure, how sure that is, and what the other measures add."""
        if not self.headlines:
            return []
        first, *others = self.headlines
        if not first.differences:
            return [self._values(first), *self._how_sure(first)]
        return [self._values(first), self._how_clear(first), *self._the_others(others)]

    def _label(self, headline: Headline) -> str:
        return headline.measure.label_for(self._analysis.settings)

    def _name(self, level: Value) -> str:
        field = self._canvas.slicing.field.name
        if level is None:
            return f"no {wording.in_a_sentence(field)}"
        name = self._canvas.short_name(level, _LONGEST_NAME)
        return name if field == "condition" else f"{wording.in_a_sentence(field)} {name}"

    def _values(self, headline: Headline) -> str:
        def written(level: Value) -> str:
            row = headline.rows[level]
            value = wording.number(row.value, headline.measure.unit)
            few = f" (from only {row.size})" if 0 < row.size < _FEW and len(headline.named) > 2 else ""
            return f"{value} with {self._name(level)}{few}" if self.is_split else value

        levels = list(headline.named)
        if len(levels) <= 2:
            return f"{self._label(headline)} was {wording.listing(list(map(written, levels)))}."
        levels.sort(key=lambda level: headline.rows[level].value or 0)
        return f"{self._label(headline)} ran from {written(levels[0])} to {written(levels[-1])}."

    def _how_sure(self, headline: Headline) -> Iterator[str]:
        if len(headline.named) > 1:
            return
        (row,) = headline.named.values()
        who = f"{row.clusters:,} {self._noun}"
        if row.low is None or row.is_too_wide:
            yield "There are too few data to tell how sure that is."
        elif row.low == row.high:
            yield "The values hardly vary, so there is no telling how sure that is."
        else:
            low, high = (wording.number(end, headline.measure.unit) for end in (row.low, row.high))
            yield f"Going by {who}, the true figure is likely between {low} and {high} (95% interval)."

    @cached_property
    def _noun(self) -> str:
        if self.comparison and self.comparison.is_paired_by_input:
            return "inputs"
        return caveats.cluster_noun(self._analysis.sample.interactions).replace(
            "threads", "unlinked inputs or sessions"
        )

    def _how_clear(self, headline: Headline) -> str:
        assert self.comparison
        base = self._name(self.comparison.baseline)
        tested = [row for row in headline.differences if row.t is not None]
        if not tested:
            return (
                "There are too few data, or too little variation, to tell whether that is more than chance."
            )
        if len(headline.differences) > 1:
            untested = [row for row in headline.differences if row.t is None]
            why = f" There was no test for {self._listed(untested)}, for want of data or of variation."
            return self._against_the_baseline(tested, base=base) + (why if untested else "")
        (row,) = tested
        gap = self._likely_gap(row, unit=headline.measure.unit)
        verdict = "That is a clear difference" if _is_clear(row) else "That could still be chance"
        if not _is_clear(row) and (row.p or 1) < ALPHA:
            verdict += ", given how many tests there are"
        return f"{verdict}: going by {row.clusters:,} {self._noun}, {gap} (95% interval)."

    def _likely_gap(self, row: Finding, *, unit: str) -> str:
        assert row.low is not None
        assert row.high is not None
        name = self._name(row.condition)
        if row.low <= 0 <= row.high:
            below, above = wording.size(row.low, unit), wording.size(row.high, unit)
            return f"{name} could be anywhere from {below} lower to {above} higher"
        least, most = sorted((row.low, row.high), key=abs)
        span = f"{wording.size(least, unit).partition(' ')[0]} to {wording.size(most, unit)}"
        return f"{name} is likely {span} {'higher' if row.low > 0 else 'lower'}"

    def _listed(self, rows: Sequence[Finding]) -> str:
        if len(rows) > _MOST_NAMED:
            return f"{len(rows)} others"
        return wording.listing([self._name(row.condition) for row in rows])

    def _against_the_baseline(self, tested: Sequence[Finding], *, base: str) -> str:
        clear = [row for row in tested if _is_clear(row)]
        if not clear:
            return f"No test found a difference from {base} that chance could not explain."
        parts = []
        for word, is_higher in (("higher", True), ("lower", False)):
            if rows := [row for row in clear if ((row.difference or 0) > 0) == is_higher]:
                parts.append(f"clearly {word} with {self._listed(rows)}")
        rest = len(tested) - len(clear)
        unsettled = f"; {wording.plural(rest, 'other difference')} could be chance" if rest else ""
        return f"Against {base}, it was {', and '.join(parts)}{unsettled}."

    def _the_others(self, others: Sequence[Headline]) -> Iterator[str]:
        """With two slices, which did better on what. With more, that would not fit in a sentence."""
        assert self.comparison
        if len(self.headlines[0].named) > 2:
            return
        wins: dict[Value, list[str]] = {}
        repeated = repeats(self.measures, self._rows)
        for headline in (own for own in others if own.measure.key not in repeated):
            for row in filter(
                _is_clear, headline.differences if headline.measure.better != "neither" else ()
            ):
                is_better = ((row.difference or 0) > 0) == (headline.measure.better == "higher")
                winner = row.condition if is_better else self.comparison.baseline
                wins.setdefault(winner, []).append(wording.lowered(self._label(headline)))
        parts = [
            f"{self._name(name)} did clearly better on {wording.listing(labels)}"
            for name, labels in wins.items()
        ]
        if parts:
            yield f"Of the other measures, {', while '.join(parts)}."


def _is_clear(row: Finding) -> bool:
    return row.t is not None and row.deciding_p is not None and row.deciding_p < ALPHA

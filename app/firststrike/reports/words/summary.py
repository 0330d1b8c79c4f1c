"""What a study found and how sure that is: its headline figures, and a few plain sentences."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import MAX_LEVELS, find_baseline
from firststrike.analysis.compare.comparison import UNLIKE_EVIDENCE
from firststrike.analysis.measures import caveats
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.results import Note
from firststrike.errors import BadInput
from firststrike.lazy import cached_property
from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import STUDY_FAMILIES, Line, Measures, ResultsTable
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, compare_slices, who_is_missing
from firststrike.reports.words.plain_voice import PlainVoice
from firststrike.reports.words.releases import Release, releases

_FEW = 5
_MOST_RELEASES = 12
_LONGEST_NAME = 60
_PERCEIVED_SPEED = ("speed_rating", "overall_speed_rating")
# From each line, the first measure that has a value.
_BEST = (
    ("first_strike",),
    ("task_success",),
    ("time_on_task_p50",),
    ("path_length",),
    ("labeled_f", "exact_match", "accuracy"),
    ("top_n_recall", "accepted_in_top_n"),
    ("latency_p50", "parse_p50"),
    _PERCEIVED_SPEED,
)
# These keep their place on the overview, whatever the primary measures are.
_ALWAYS = ("first_strike", "task_success", "path_length", "top_n_recall", "latency_p50")


def leading_measures(analysis: Analysis) -> Measures:
    """The primary measures or, if none of them has a value, the best that the log supports."""
    if primary := _fit_to_lead(analysis, analysis.settings.primary):
        return primary
    fit = {measure.key: measure for measure in _fit_to_lead(analysis, chain(*_BEST))}
    best = [next((fit[key] for key in keys if key in fit), None) for keys in _BEST]
    own = _fit_to_lead(analysis, (measure.key for measure in in_families(analysis, *STUDY_FAMILIES)))
    return [*filter(None, best), *own]


def in_families(analysis: Analysis, *families: str) -> Measures:
    """The study's measures of these families."""
    return [measure for measure in analysis.measures.values() if measure.basis.family in families]


def _fit_to_lead(analysis: Analysis, keys: Iterable[str]) -> Measures:
    """A few picked labels speak only for themselves. A primary measure may rest on them, if most inputs have one."""
    settings, fit = analysis.settings, []
    for row in estimate(analysis.sample, measures=[analysis.measures[key] for key in keys]):
        is_primary = row.metric in settings.primary and 2 * row.size >= len(analysis.sample.interactions)
        if row.value is not None and (is_primary or not row.rests_on_picked_labels(settings)):
            fit.append(analysis.measures[row.metric])
    return fit


def _headline_measures(analysis: Analysis, leading: Measures) -> Measures:
    """The leading ones first. Perceived speed follows wall time, but never comes between primary measures."""
    measures = list(dict.fromkeys([*leading, *_fit_to_lead(analysis, _ALWAYS)]))
    keys = [measure.key for measure in measures]
    if not set(keys) & set(_PERCEIVED_SPEED):
        place = max(keys.index("latency_p50") + 1, len(leading)) if "latency_p50" in keys else len(keys)
        measures[place:place] = _fit_to_lead(analysis, _PERCEIVED_SPEED)[:1]
    return measures


class Summary:
    """Slices are never blended: with several, each has its own figures."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas, self._analysis, self.is_split = canvas, canvas.analysis, canvas.is_split
        self.leading = leading_measures(canvas.analysis)
        self.measures = _headline_measures(canvas.analysis, self.leading)
        self.table = canvas.table(self.measures, most=MAX_LEVELS)

    @cached_property
    def baseline(self) -> str | None:
        """The reader's choice, or else another than the usual one if that lacks the first measure."""
        if self.canvas.baseline or not (self.is_split and self.table.lines):
            return self.canvas.baseline
        having = self.table.lines[0].named
        if None in having or find_baseline(self._analysis.sample, self.canvas.slicing) in having:
            return None
        return str(max(having, key=lambda level: having[level].clusters > 1))

    @cached_property
    def comparison(self) -> Comparison | None:
        """Of the headline measures, if there are slices and not too many."""
        if not (self.is_split and self.measures):
            return None
        try:
            return compare_slices(
                self._analysis, self.canvas.slicing, baseline=self.baseline, only=self.measures
            )
        except BadInput as refusal:
            if refusal.code != "too_many_groups":
                raise
            return None

    @cached_property
    def headlines(self) -> list[Line]:
        """The table's lines, with their differences."""
        if self.comparison is None:
            return self.table.lines
        return self.table.compared(self.comparison.named, self.comparison.baseline).lines

    @cached_property
    def sentences(self) -> list[str]:
        """What was found on the first measure, how sure that is, and what the other measures add."""
        if not self.headlines:
            return []
        first, *others = ResultsTable(self.headlines).distinct().lines
        if not (self.comparison and first.differences):
            return [self._values(first), *self._how_sure(first)]
        voice = PlainVoice(self._name, self.comparison.baseline)
        # With more than two slices, which did better on what would not fit in a sentence.
        wins = voice.who_did_better(others) if len(first.named) <= 2 else ()
        said = [*self.missing, self._values(first)]
        if any(UNLIKE_EVIDENCE in row.notes for row in first.differences):
            said.append(UNLIKE_EVIDENCE.text)
        return [*said, voice.how_clear(first.differences, noun=self._noun), *wins]

    @property
    def missing(self) -> list[str]:
        """Where more is missing from one side than chance would explain."""
        return who_is_missing(row for line in self.headlines for row in line.differences)

    @cached_property
    def releases(self) -> list[Release]:
        """What the leading measures say of each parser's newest version."""
        return list(islice(releases(self._analysis, self.leading), _MOST_RELEASES))

    @property
    def interim(self) -> list[Note]:
        """That the study is open, if it has a verdict or a planned size for that to matter to."""
        standing = self._analysis.standing
        return standing.notes if self.comparison or self.releases or standing.planned else []

    def _name(self, level: Value) -> str:
        field = self.canvas.slicing.field.name
        if level is None:
            return f"no {wording.in_a_sentence(field)}"
        return wording.level(field, self.canvas.short_name(level, _LONGEST_NAME))

    def _values(self, headline: Line) -> str:
        def written(level: Value) -> str:
            row = headline.rows[level]
            value = wording.number(row.value, headline.measure.unit)
            few = f" (from only {row.size})" if 0 < row.size < _FEW and len(headline.named) > 2 else ""
            own = wording.going_by(row.evidence) if others else ""
            return f"{value} with {self._name(level)}{few}{own}" if self.is_split else value

        levels = list(headline.named)
        evidence, *others = {row.evidence for row in headline.named.values()}
        shared = "" if others else wording.going_by(evidence)
        if len(levels) <= 2:
            return f"{headline.label} was {wording.listing(map(written, levels))}{shared}."
        levels.sort(key=lambda level: headline.rows[level].value or 0)
        return f"{headline.label} ran from {written(levels[0])} to {written(levels[-1])}{shared}."

    def _how_sure(self, headline: Line) -> Iterator[str]:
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
        return caveats.cluster_noun(self._analysis.sample.interactions)

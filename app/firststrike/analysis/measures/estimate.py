"""Takes measures over a sample: one row for each group and measure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from firststrike.analysis.measures import caveats, evidence
from firststrike.analysis.measures.bases import ACCEPTED, NEGOTIATIONS
from firststrike.analysis.measures.definition import Basis, Quantile, Ratio
from firststrike.analysis.measures.evidence import Evidence
from firststrike.analysis.measures.in_groups import Measured, is_too_wide
from firststrike.analysis.query.groups import Group, Groups, Split, groups_of
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.selection import Selection
from firststrike.analysis.results import Internal, Note, Notes
from firststrike.analysis.stats.anytime import FINAL, Watch
from firststrike.analysis.stats.cells import Cells, Subset
from firststrike.analysis.stats.intervals import Floats, finite
from firststrike.model.settings.study import Settings

_NO_OWN_VALUE = "{part:,} of {whole:,} people have nothing to divide by, and are left out."


@dataclass(kw_only=True, slots=True)
class Row:
    """One measure in one group, with its 95% interval. A value that can't be measured is None.

    Attributes:
        df: The interval's degrees of freedom.
        effective_clusters: How many clusters of equal size the value is worth.
        per_person: Where a few people supply most of the data, the mean of each person's own value.
        evidence: What its right answers rest on, if it takes any. With `sample`, its two sums are estimates too.
        sampled: How many of the group's inputs were drawn at random and labeled, likewise.
    """

    group: Group
    metric: str
    value: float | None = None
    numerator: int | float | None
    denominator: int | float = 0
    low: float | None = None
    high: float | None = None
    clusters: int = 0
    notes: Notes
    df: float | None = None
    effective_clusters: float | None = None
    per_person: float | None = None
    per_person_low: float | None = None
    per_person_high: float | None = None
    evidence: Evidence | None = None
    sampled: int | None = None
    # The interactions that it was counted over, and how many they are. Overall ratings and answers are none.
    selection: Internal[Selection | None] = None
    size: Internal[int] = 0

    @property
    def is_too_wide(self) -> bool:
        """Whether its interval says nothing, and people are better told so."""
        return self.has_note(caveats.TOO_WIDE.code)

    def rests_on_picked_labels(self, settings: Settings) -> bool:
        """Then it leads no page and passes no check, unless those labels are just what was asked for."""
        return self.evidence == "some_labels" and settings.oracle != "labels"

    def has_note(self, code: str) -> bool:
        """Whether any of its notes has this code."""
        return any(note.code == code for note in self.notes)


def estimate(
    sample: Sample,
    *,
    by: Sequence[str | Split] = (),
    measures: Sequence[Ratio | Quantile] | None = None,
    watch: Watch = FINAL,
) -> list[Row]:
    """Every measure for the first group, then for the next. docs/intervals.md gives the method."""
    measures = list(sample.measures.values()) if measures is None else measures
    if not measures:
        return []
    populations = sorted({measure.basis.population for measure in measures})
    groups = groups_of(sample, by, populations)
    for population in populations:
        _prepare(groups.cells(population), [m for m in measures if m.basis.population == population])
    per_measure = [
        _rows(sample, Measured(groups, measure, per_person=sample.is_per_person, watch=watch))
        for measure in measures
    ]
    return [row for in_group in zip(*per_measure, strict=True) for row in in_group]


def _prepare(cells: Cells, measures: Sequence[Ratio | Quantile]) -> None:
    """Asks for all that the measures need at once, which is only quicker."""
    tests = [measure.basis.rows for measure in measures]
    tests += [test for basis in {measure.basis for measure in measures} for test in evidence.tests_of(basis)]
    tests += [rows for measure in measures if (doubt := measure.doubt) for rows in (doubt.part, doubt.whole)]
    cells.prepare(tests + [caveat.part for measure in measures for caveat in caveats.on(measure)])
    wanted = defaultdict[Subset, list[pl.Expr]](list)
    for measure in measures:
        if isinstance(measure, Ratio) and (rows := cells.over(measure.basis.rows)).count:
            wanted[rows] += [part for part in (measure.numerator, measure.denominator) if part is not None]
    for rows, expressions in wanted.items():
        rows.prepare(expressions)


def _rows(sample: Sample, measured: Measured) -> list[Row]:
    """One measure in each group."""
    groups, measure = measured.groups, measured.measure
    numerator = 0 if isinstance(measure, Ratio) else None
    rows = [Row(group=group, metric=measure.key, numerator=numerator, notes=[]) for group in groups.labels]
    absent = dict(enumerate(rows))
    if measured.rows.count:
        _add_sums(rows, measured)
        measurable = {
            place: absent.pop(place) for place in np.flatnonzero(np.isfinite(measured.value)).tolist()
        }
        given = {place: row for place, row in measurable.items() if not measured.is_withheld[place]}
        _add_evidence(given, measured)
        _add_caveats(given, measured, caveats.on(measure))
        _add_figures(given, sample, measured)
    if absent:
        _say_why(absent.values(), groups, measure.basis)
        _add_caveats(absent, measured, [caveat for caveat in caveats.on(measure) if caveat.explains_absence])
    if (doubt := measure.doubt) and measured.cells.over(doubt.part).count:
        parts, wholes = (measured.cells.over(which).totals() for which in (doubt.part, doubt.whole))
        in_doubt = {place: row for place, row in enumerate(rows) if measure.own_doubt or row.value is None}
        _note(in_doubt, "doubt", f"{doubt.note} {doubt.needs}", parts, wholes)
    return rows


def _add_evidence(rows: dict[int, Row], measured: Measured) -> None:
    if grounds := measured.grounds:
        for place, row in rows.items():
            row.evidence, row.sampled = grounds[place].evidence, grounds[place].sampled
            row.notes += grounds[place].notes


def _add_sums(rows: list[Row], measured: Measured) -> None:
    measure, ratio, sizes = measured.measure, measured.ratio, measured.sizes
    for place, row in enumerate(rows):
        if isinstance(measure, Ratio):
            row.numerator = _whole_if_possible(ratio.numerator[place])
        row.denominator = _whole_if_possible(ratio.denominator[place])
        row.clusters, row.size = int(ratio.clusters[place]), int(sizes[place])
        row.selection = measured.selection(place)


def _whole_if_possible(value: float) -> int | float:
    return int(value) if value.is_integer() else float(value)


def _add_figures(rows: dict[int, Row], sample: Sample, measured: Measured) -> None:
    """Each row's value and interval, and what a reader should know of the method."""
    measure, noun = measured.measure, caveats.cluster_noun(measured.cells.frame)
    per_person = Measured(measured.groups, measure, per_person=True)
    if sample.is_per_person and isinstance(measure, Ratio):
        # Someone who never succeeded has no attempts per success, and so is in no mean of people's own values.
        left_out = (measured.rows.sums(measure.numerator) != 0) & (
            measured.rows.sums(measure.denominator) == 0
        )
        counts = measured.rows.clustered(left_out.astype(float), (measured.rows.sums() > 0).astype(float))
        _note(rows, "no_own_value", _NO_OWN_VALUE, counts.numerator, counts.denominator)
    for place, row in rows.items():
        row.value, row.low, row.high = _figures(measured, place)
        row.df = None if row.low is None else finite(measured.spread.degrees[place])
        row.effective_clusters = finite(measured.ratio.worth[place])
        row.notes += _method_notes(sample, measured, row, place, noun)
        if row.has_note(caveats.UNEVEN) and isinstance(measure, Ratio):
            row.per_person, row.per_person_low, row.per_person_high = _figures(per_person, place)


def _figures(measured: Measured, place: int) -> tuple[float | None, float | None, float | None]:
    """One group's value, and both ends of its interval or neither."""
    lows, highs = measured.interval
    value, low, high = finite(measured.value[place]), finite(lows[place]), finite(highs[place])
    return (value, None, None) if low is None or high is None else (value, low, high)


def _method_notes(sample: Sample, measured: Measured, row: Row, place: int, noun: str) -> Iterator[Note]:
    measure, is_ratio = measured.measure, isinstance(measured.measure, Ratio)
    worth, largest_share = measured.ratio.worth[place], measured.ratio.largest_share[place]
    if sample.is_per_person:
        yield caveats.PER_PERSON
        if noun != "participants":
            yield caveats.THREADS_AS_PEOPLE
    yield from caveats.cluster_notes(row.clusters, largest_share, has_interval=row.low is not None, noun=noun)
    yield from caveats.uneven_notes(row.clusters, worth, largest_share, noun=noun)
    if measured.is_over_tasks[place] and row.low is not None:
        yield caveats.over_tasks(noun)
    if is_ratio and is_too_wide(measure.unit, row.value, row.high):
        yield caveats.TOO_WIDE
    if measure.basis in (NEGOTIATIONS, ACCEPTED) and sample.log.has_only_accepts:
        yield caveats.ONLY_ACCEPTS
    if measured.has_few_values[place]:
        yield Note("few_values", f"{row.size} values are too few to place this percentile well.")


def _say_why(absent: Iterable[Row], groups: Groups, basis: Basis) -> None:
    no_rows = Note("not_logged", f"No {basis.noun}. {basis.needs}")
    if basis.population in groups.ungroupable:
        what = "Overall ratings" if basis.population == "ratings" else "Questionnaires"
        no_rows = Note("not_groupable", f"{what} have no such field, so they can't be grouped this way.")
    no_sum = Note("no_denominator", f"There are {basis.noun}, but none adds to this measure's denominator.")
    for row in absent:
        row.notes.append(no_sum if row.size else no_rows)


def _add_caveats(rows: dict[int, Row], measured: Measured, applying: Iterable[caveats.Caveat]) -> None:
    for caveat in applying:
        if (part := measured.cells.over(caveat.part)).count:
            parts = part.totals() * ~(measured.is_corrected & caveat.is_of_missing_labels)
            _note(rows, caveat.code, caveat.text, parts, measured.cells.over(caveat.whole).totals())


def _note(rows: dict[int, Row], code: str, text: str, parts: Floats, wholes: Floats) -> None:
    """Gives the note, with its counts, to each group in which any row is affected."""
    for place, row in rows.items():
        if part := int(parts[place]):
            row.notes.append(Note(code, text.format(part=part, whole=int(wholes[place]))))

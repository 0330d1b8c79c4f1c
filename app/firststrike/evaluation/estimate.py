"""Takes measures over a sample: one row for each group and measure."""

from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.evaluation import caveats
from firststrike.evaluation.bases import ACCEPTED, NEGOTIATIONS
from firststrike.evaluation.caveats import Caveat
from firststrike.evaluation.groups import Group, Groups, Split, groups_of
from firststrike.evaluation.measure import Measure, Population, Quantile, Ratio
from firststrike.evaluation.measured import LOG_FLOORS, Measured
from firststrike.evaluation.results import Internal, Note, Notes
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.selection import Selection
from firststrike.evaluation.stats.cells import Subset
from firststrike.evaluation.stats.intervals import Floats, finite


@dataclass(kw_only=True, slots=True)
class Row:
    """One measure in one group, with its 95% interval. A value that can't be measured is None.

    Attributes:
        df: The interval's degrees of freedom.
        effective_clusters: How many clusters of equal size the value is worth.
        per_person: Where a few people supply most of the data, the mean of each person's own value.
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
    # The interactions that it was counted over, and how many they are. Overall ratings and answers are none.
    selection: Internal[Selection | None] = None
    size: Internal[int] = 0

    @property
    def is_too_wide(self) -> bool:
        """Whether its interval says nothing, and people are better told so."""
        return self.has_note(caveats.TOO_WIDE.code)

    def has_note(self, code: str) -> bool:
        """Whether any of its notes has this code."""
        return any(note.code == code for note in self.notes)


def estimate(
    sample: Sample, *, by: Sequence[str | Split] = (), measures: Sequence[Ratio | Quantile] | None = None
) -> list[Row]:
    """Every measure for the first group, then for the next. docs/intervals.md gives the method."""
    measures = list(sample.measures.values()) if measures is None else measures
    if not measures:
        return []
    populations = sorted({measure.basis.population for measure in measures})
    estimator = _Estimator(sample, groups_of(sample, by, populations))
    per_measure = [estimator.rows(measure) for measure in measures]
    return [row for in_group in zip(*per_measure, strict=True) for row in in_group]


def _figures(found: Measured, index: int) -> tuple[float | None, float | None, float | None]:
    """One group's value, and both ends of its interval or neither."""
    low, high = (finite(end[index]) for end in found.interval)
    has_both = low is not None and high is not None
    return finite(found.value[index]), low if has_both else None, high if has_both else None


def _whole_if_possible(value: float) -> int | float:
    return int(value) if value.is_integer() else float(value)


class _Estimator:
    def __init__(self, sample: Sample, groups: Groups) -> None:
        self.sample = sample
        self.groups = groups
        self._caveat_notes: dict[Caveat, list[Note | None]] = {}

    def rows(self, measure: Ratio | Quantile) -> list[Row]:
        found = Measured(self.groups, measure, per_person=self.sample.is_per_person)
        subset = found.rows
        # These say why there may be no value, so they stand where there is none too.
        unusable = [
            self._caveat(own, measure.basis.population) for own in caveats.on(measure) if own.explains_absence
        ]
        if not subset.count:
            numerator = 0 if isinstance(measure, Ratio) else None
            why = self._why_empty(measure, has_rows=False)
            return [
                Row(
                    group=group,
                    metric=measure.key,
                    numerator=numerator,
                    notes=[why, *(note for per_group in unusable if (note := per_group[index]))],
                )
                for index, group in enumerate(self.groups.labels)
            ]

        sizes = subset.totals()
        per_person = Measured(self.groups, measure, per_person=True)
        doubts = self._doubts(measure, subset)
        misleading = [
            *(self._caveat(own, measure.basis.population) for own in caveats.on(measure)),
            self._without_a_value(measure, subset),
        ]
        noun = caveats.cluster_noun(found.cells.frame)
        rows = []
        for index, group in enumerate(self.groups.labels):
            row = self._sums(measure, found, index, group=group, size=int(sizes[index]))
            if finite(found.value[index]) is None:
                row.notes.append(self._why_empty(measure, has_rows=row.size > 0))
                row.notes += [note for per_group in unusable if (note := per_group[index])]
            elif doubt := doubts[index]:
                row.notes.append(doubt)
            if finite(found.value[index]) is not None and not found.is_withheld[index]:
                row.value, row.low, row.high = _figures(found, index)
                row.df = None if row.low is None else finite(found.spread.degrees[index])
                row.effective_clusters = finite(found.ratio.worth[index])
                row.notes += [note for per_group in misleading if (note := per_group[index])]
                row.notes += self._method_notes(found, row, index, noun)
                if row.has_note(caveats.UNEVEN) and isinstance(measure, Ratio):
                    row.per_person, row.per_person_low, row.per_person_high = _figures(per_person, index)
            rows.append(row)
        return rows

    def _sums(self, measure: Measure, found: Measured, index: int, *, group: Group, size: int) -> Row:
        """The group's row, as yet without its value or notes."""
        is_of_interactions = measure.basis.population == "interactions"
        return Row(
            group=group,
            metric=measure.key,
            numerator=_whole_if_possible(found.ratio.numerator[index])
            if isinstance(measure, Ratio)
            else None,
            denominator=_whole_if_possible(found.ratio.denominator[index]),
            clusters=int(found.ratio.clusters[index]),
            notes=[],
            selection=self.groups.selections[index].behind(measure.key) if is_of_interactions else None,
            size=size,
        )

    def _method_notes(self, found: Measured, row: Row, index: int, noun: str) -> list[Note]:
        measure, largest_share, notes = found.measure, found.ratio.largest_share[index], []
        if self.sample.is_per_person:
            notes.append(caveats.PER_PERSON if isinstance(measure, Ratio) else caveats.POOLED_QUANTILE)
            if isinstance(measure, Ratio) and noun != "participants":
                notes.append(caveats.THREADS_AS_PEOPLE)
        notes += caveats.cluster_notes(
            row.clusters, largest_share, has_interval=row.low is not None, noun=noun
        )
        if noun == "participants" and caveats.is_uneven(
            row.clusters, found.ratio.worth[index], largest_share
        ):
            notes.append(caveats.uneven(row.clusters, found.ratio.worth[index]))
        if found.is_over_tasks[index] and row.low is not None:
            notes.append(caveats.over_tasks(noun))
        if (
            measure.unit in LOG_FLOORS
            and isinstance(measure, Ratio)
            and caveats.is_too_wide(row.value, row.high)
        ):
            notes.append(caveats.TOO_WIDE)
        if measure.basis in (NEGOTIATIONS, ACCEPTED) and self.sample.log.has_only_accepts:
            notes.append(caveats.ONLY_ACCEPTS)
        if found.has_few_values[index]:
            notes.append(
                Note("few_values", f"{row.denominator} values are too few to place this percentile well.")
            )
        return notes

    def _why_empty(self, measure: Measure, *, has_rows: bool) -> Note:
        basis = measure.basis
        if not self.groups.can_group(basis.population):
            what = "Overall ratings" if basis.population == "ratings" else "Questionnaires"
            return Note("not_groupable", f"{what} have no such field, so they can't be grouped this way.")
        if has_rows:
            return Note(
                "no_denominator", f"There are {basis.noun}, but none adds to this measure's denominator."
            )
        return Note("not_logged", f"No {basis.noun}. {basis.needs}")

    def _doubts(self, measure: Measure, subset: Subset) -> list[Note | None]:
        if not isinstance(measure, Ratio) or measure.doubt is None:
            return [None] * self.groups.count
        doubt = measure.doubt
        template = Note("doubt", f"{doubt.note} {doubt.needs}")
        return _filled_in(template, subset.totals(doubt.part), subset.totals(doubt.whole))

    def _without_a_value(self, measure: Measure, subset: Subset) -> list[Note | None]:
        """Someone who never succeeded has no attempts per success, and so is in no mean of people's own values."""
        if not (self.sample.is_per_person and isinstance(measure, Ratio)):
            return [None] * self.groups.count
        numerators, denominators = subset.sums(measure.numerator), subset.sums(measure.denominator)
        left_out = (numerators != 0) & (denominators == 0)
        counts = subset.clustered(left_out.astype(float), (subset.sizes > 0).astype(float))
        return _filled_in(caveats.NO_OWN_VALUE, counts.numerator, counts.denominator)

    def _caveat(self, caveat: Caveat, population: Population) -> list[Note | None]:
        if caveat not in self._caveat_notes:
            everything = self.groups.cells(population).over(caveats.EVERY)
            parts = everything.totals(caveat.part)
            wholes = everything.totals(caveat.whole) if parts.any() else parts
            self._caveat_notes[caveat] = _filled_in(caveat.note, parts, wholes)
        return self._caveat_notes[caveat]


def _filled_in(template: Note, parts: Floats, wholes: Floats) -> list[Note | None]:
    """For each group, the note with its counts; None where no row is affected."""
    return [
        Note(template.code, template.text.format(part=int(part), whole=int(whole))) if part else None
        for part, whole in zip(parts.tolist(), wholes.tolist(), strict=True)
    ]

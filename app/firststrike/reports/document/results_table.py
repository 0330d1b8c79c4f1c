"""Measures by groups: the one table behind the pages, the paper, the terminal and the notebook."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.measures.caveats import OVER_TASKS
from firststrike.analysis.measures.definition import IDS_ONLY, Quantile, Ratio
from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.measures.evidence import Evidence
from firststrike.analysis.results import Note
from firststrike.lazy import cached_property
from firststrike.model.dimensions import Value
from firststrike.model.settings.study import Settings
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.words import wording

Measures = Sequence[Ratio | Quantile]
# The name under which a row's group holds its slice.
SERIES = "series"
# A study defines these measures itself.
STUDY_FAMILIES = ("questionnaires", "custom")
_MOST_GROUPS_NAMED = 12


@dataclass(frozen=True)
class Line:
    """One measure: its figure in each group, how they differ, and the labels of the measures that only repeat it."""

    measure: Ratio | Quantile
    label: str
    cells: Sequence[Row]
    differences: Sequence[LevelDifference] = ()
    repeated_by: Sequence[str] = ()

    @cached_property
    def rows(self) -> dict[Value, Row]:
        """Each slice's figure or, if there are no slices, the only one under None."""
        return {row.group.get(SERIES): row for row in self.cells}

    @property
    def named(self) -> dict[Value, Row]:
        """Events that lack what is split by are no slice, unless there is no other."""
        return {level: row for level, row in self.rows.items() if level is not None} or self.rows

    def notes(self) -> Iterator[tuple[Note, str]]:
        """Each note, with the label. If it is of only some of the groups, they are named too."""
        of_figures = [("/".join(map(wording.name, row.group.values())), row.notes) for row in self.cells]
        of_differences = [(wording.name(row.condition), row.notes) for row in self.differences]
        for groups in (of_figures, of_differences):
            having = defaultdict(list)
            for name, notes in groups:
                for note in notes:
                    having[note].append(name)
            for note, names in having.items():
                is_of_all = len(names) == len(groups) or note.code == OVER_TASKS
                which = "" if is_of_all else f" ({wording.listing(names, most=_MOST_GROUPS_NAMED)})"
                yield note, self.label + which


@dataclass(frozen=True)
class ResultsTable:
    """A line for each measure."""

    lines: list[Line]

    @classmethod
    def of(cls, measures: Measures, rows: Iterable[Row], settings: Settings) -> "ResultsTable":
        """From what `estimate` gave. The groups keep their order."""
        cells = defaultdict(list)
        for row in rows:
            cells[row.metric].append(row)
        return cls([Line(measure, measure.label_for(settings), cells[measure.key]) for measure in measures])

    @property
    def keys(self) -> list[str]:
        """Those of its measures."""
        return [line.measure.key for line in self.lines]

    @property
    def evidence(self) -> list[Evidence]:
        """What the right answers behind its figures rest on."""
        return list(dict.fromkeys(row.evidence for line in self.lines for row in line.cells if row.evidence))

    def measured(self) -> "ResultsTable":
        """Without the cells that have no value, and the lines that this leaves empty."""
        lines = (
            replace(line, cells=[row for row in line.cells if row.value is not None]) for line in self.lines
        )
        return ResultsTable([line for line in lines if line.cells])

    def only(self, measures: Measures) -> "ResultsTable":
        """The lines that it has of these measures, in their order."""
        return ResultsTable(
            [line for measure in measures for line in self.lines if line.measure.key == measure.key]
        )

    def compared(self, differences: Sequence[LevelDifference], baseline: Value) -> "ResultsTable":
        """With each slice's difference from the baseline, whose cell then comes first."""
        lines = []
        for line in self.lines:
            cells = sorted(line.cells, key=lambda row: row.group.get(SERIES) != baseline)
            rows = [row for row in differences if row.metric == line.measure.key]
            lines.append(replace(line, cells=cells, differences=rows))
        return ResultsTable(lines)

    def distinct(self, *, keep: Collection[str] = ()) -> "ResultsTable":
        """Without the measures, other than those to `keep`, that in every group equal an earlier one of their kind.

        A parser that offers one candidate has the same recall at every n, for one.
        """
        firsts: dict[object, str] = {}
        lines: dict[str, Line] = {}
        for line in self.lines:
            measure = line.measure
            kind = (
                measure.basis.family,
                "share" if measure.unit == "score" else measure.unit,
                measure.better,
            )
            values = [
                (*row.group.values(), round(row.value, 12)) for row in line.cells if row.value is not None
            ]
            first = firsts.setdefault((kind, *values), measure.key)
            if first == measure.key or measure.key in keep or measure.basis.family in STUDY_FAMILIES:
                lines[measure.key] = line
            else:
                repeats = [*lines[first].repeated_by, line.label.removesuffix(IDS_ONLY)]
                lines[first] = replace(lines[first], repeated_by=repeats)
        return ResultsTable(list(lines.values()))

    @property
    def remarks(self) -> list[str]:
        """Sentences that name what `distinct` left out."""
        return [
            f"{line.label} here equals {wording.listing(map(wording.lowered, line.repeated_by))}."
            for line in self.lines
            if line.repeated_by
        ]

    @cached_property
    def notes(self) -> dict[Note, list[str]]:
        """Each note once, with the measures that have it."""
        labels: dict[Note, list[str]] = {}
        for line in self.lines:
            for note, label in dict.fromkeys(line.notes()):
                labels.setdefault(note, []).append(label)
        return labels

    def footnotes(self, *, without: Collection[str] = ()) -> list[str]:
        """Each note after its measures, `without` the texts that are said elsewhere."""
        return [
            f"{wording.listing(labels)}: {note}"
            for note, labels in self.notes.items()
            if note.text not in without
        ]

    def as_text(self, *, by: Sequence[str], key: str = "") -> TextTable:
        """With a figure to a row, and a column for each dimension in `by`. It has no caption yet."""
        rows = []
        for line in self.lines:
            unit, metric = line.measure.unit, line.measure.key
            for row in line.cells:
                names = [wording.name(value) for value in row.group.values()] or ["All"] * len(by)
                rows.append((line.label, *names, *wording.figures(row, unit), metric))
                if row.per_person is not None:
                    rows.append((f"{line.label}, per person", *names, *wording.per_person(row, unit), ""))
        headings = ("Measure", *map(wording.heading, by), "Value", "95% interval", "Counts", "Key")
        return TextTable(key, "", headings, rows, text_columns=1 + len(by))

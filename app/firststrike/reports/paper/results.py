"""The results section: the leading measures, as sentences and with the conditions side by side."""

import math
from collections.abc import Iterator, Sequence

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.results import Note
from firststrike.events.dimensions import Value
from firststrike.formats.writers.typeset import PaperTable, Prose
from firststrike.lazy import cached_property
from firststrike.reports import paper_tables, wording
from firststrike.reports.charts.canvas import SERIES, Canvas
from firststrike.reports.comparisons import Comparison, Finding, compare_slices
from firststrike.reports.headline import equalities, leading_measures, repeats
from firststrike.reports.paper import apa
from firststrike.reports.sentences import Sentences

Measures = Sequence[Ratio | Quantile]
_LEVELS_IN_A_TABLE = 5


class Results:
    """Each measure stands once: among the `leading`, in the appendix, or as a remark that it equals another."""

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._analysis = canvas, canvas.analysis
        analysis = canvas.analysis
        self.comparison = canvas.comparison
        if canvas.within:
            self.comparison = compare_slices(analysis, canvas.slicing, baseline=canvas.baseline)
        rows = estimate(analysis.sample, by=[canvas.split] if canvas.series_count > 1 else [])
        self.rows = [row for row in rows if row.value is not None]
        self._rows = {(row.metric, row.group.get(SERIES)): row for row in self.rows}
        leading = leading_measures(analysis)
        self._repeats = repeats(list(dict.fromkeys([*leading, *analysis.measures.values()])), rows)
        # A primary measure is reported, whatever it equals.
        self._repeats = {
            key: first for key, first in self._repeats.items() if key not in analysis.settings.primary
        }
        self.leading = self._distinct(leading)

    def _distinct(self, measures: Measures) -> list[Ratio | Quantile]:
        measured = {metric for metric, _ in self._rows}
        return [own for own in measures if own.key in measured and own.key not in self._repeats]

    @cached_property
    def _levels(self) -> list[Value]:
        """The baseline first."""
        if self._canvas.series_count < 2:
            return [None]
        present = self._canvas.slicing.present(self._analysis.sample).drop_nulls().to_list()
        return sorted(present, key=lambda level: level != self.comparison.baseline)

    def _label(self, key: str) -> str:
        return self._analysis.measures[key].label_for(self._analysis.settings)

    def paragraphs(self) -> list[Prose]:
        """One for each leading measure."""
        paragraphs: list[Prose] = []
        for measure in self.leading:
            sentences = filter(None, self._sentences(measure.key))
            paragraphs.append([part for sentence in sentences for part in (" ", *sentence)][1:])
        return paragraphs or [["There are no data from which to give a result."]]

    def _sentences(self, key: str) -> Iterator[Prose]:
        sliced = self._canvas.comparison
        names = Sentences(
            factor=sliced.factor, baseline=sliced.baseline, by=sliced.by, analysis=self._analysis
        )
        write = apa.Apa(names)
        rows = {level: self._rows[key, level] for level in self._levels if (key, level) in self._rows}
        where = {level: names.sides(level)[0] if len(self._levels) > 1 else "" for level in rows}
        compared = [row for row in self.comparison.named if row.metric == key and row.condition in rows]
        for row in compared:
            sides = {"own": rows[row.condition], "base": rows[sliced.baseline]}
            yield write.of_difference(row, **sides, is_corrected=self.comparison.is_corrected(row))
        if not compared and len(self._levels) > 1:
            yield [
                f"{self._label(key)} was not measured with both the baseline and another, and so was not compared."
            ]
        if not compared:
            yield from (write.of_value(row, where=where[level]) for level, row in rows.items())
        yield from ([note.text] for note in dict.fromkeys(_serious_notes(compared)))
        yield from (write.of_uneven(row, where=where[level]) for level, row in rows.items())
        yield from (write.of_slices(test) for test in sliced.tested if test.metric == key)
        yield from (
            write.of_order(effect) for effect in self.comparison.order_effects if effect.metric == key
        )

    def tables(self) -> list[PaperTable]:
        """The leading measures' values and their differences, which two conditions have in one table."""
        is_primary = any(measure.key in self._analysis.settings.primary for measure in self.leading)
        title = "Primary measures" if is_primary else "Main measures"
        values = self._side_by_side(self.leading, key="results", title=title)
        keys = [measure.key for measure in self.leading]
        compared = {row.metric: row for row in self.comparison.named if row.metric in keys}
        if len(self._levels) != 2 or not compared:
            return [*values, *self._differences(self.comparison, self.leading, key="differences")]
        (table,), first = values, next(iter(compared.values()))
        is_corrected = any(map(self.comparison.is_corrected, compared.values()))

        def cells(key: str) -> list[str]:
            if (row := compared.get(key)) is None:
                return [wording.NOT_MEASURED] * (3 if is_corrected else 2)
            return [self._gap(row), *_p_values(row, is_corrected=is_corrected)]

        sides = f"{wording.name(first.condition)} minus {wording.name(self.comparison.baseline)}"
        return [
            table._replace(
                caption=f"{table.caption} The difference is {sides}. {_designs(list(compared.values()))}",
                headings=(*table.headings, "Difference", "p", *(["Holm p"] if is_corrected else [])),
                rows=[(*row, *cells(key)) for row, key in zip(table.rows, keys, strict=True)],
            )
        ]

    def of_family(self, name: str) -> list[PaperTable]:
        """For the appendix: the family's other measures."""
        own = [
            own
            for own in self._analysis.measures.values()
            if own.basis.family == name and own not in self.leading
        ]
        return self._side_by_side(self._distinct(own), key=name, title=paper_tables.title_of_family(name))

    def other_differences(self) -> list[PaperTable]:
        """For the appendix: those of the other measures or, within slices, of them all."""
        measures = self._distinct(list(self._analysis.measures.values()))
        sliced = self._canvas.comparison
        if not sliced.by:
            return self._differences(
                sliced, [own for own in measures if own not in self.leading], key="comparison"
            )
        keys = {measure.key for measure in measures}
        tests = paper_tables.of_slice_tests(
            sliced, [own for own in sliced.tested if own.metric in keys], self._analysis
        )
        return [*self._differences(sliced, measures, key="comparison"), tests]

    def _side_by_side(self, measures: Measures, *, key: str, title: str) -> list[PaperTable]:
        if not measures:
            return []
        caption = " ".join([f"{title}, with 95% confidence intervals.", *self._remarks(measures)])
        tables: list[PaperTable] = []
        width = math.ceil(len(self._levels) / math.ceil(len(self._levels) / _LEVELS_IN_A_TABLE))
        for start in range(0, len(self._levels), width):
            levels = self._levels[start : start + width]
            headings = [wording.name(level) for level in levels] if len(self._levels) > 1 else ["Value"]
            tables.append(
                PaperTable(
                    key=f"{key}-{len(tables) + 1}" if tables else key,
                    caption=f"{title}, continued." if tables else caption,
                    headings=("Measure", *headings),
                    rows=[
                        (self._label(own.key), *(self._value(own, level) for level in levels))
                        for own in measures
                    ],
                )
            )
        return tables

    def _remarks(self, measures: Measures) -> Iterator[str]:
        if len(self._levels) > 1 and self.comparison.factor != "condition":
            yield f"The columns are the values of {wording.in_a_sentence(self.comparison.factor)}."
        if any(measure.basis.family in ("accuracy", "slots") for measure in measures):
            yield f"Judged by {wording.ORACLES[self._analysis.oracle]}."
        yield from equalities(self._analysis, measures, self._repeats)

    def _value(self, measure: Ratio | Quantile, level: Value) -> str:
        row: Row | None = self._rows.get((measure.key, level))
        if row is None:
            return wording.NOT_MEASURED
        if row.is_too_wide:
            return f"{wording.number(row.value, measure.unit)} [too few]"
        return f"{wording.number(row.value, measure.unit)} {apa.brackets(row.low, row.high, measure.unit)}".strip()

    def _gap(self, row: Finding) -> str:
        unit = self._analysis.measures[row.metric].unit
        return f"{wording.signed(row.difference, unit)} {apa.brackets(row.low, row.high, unit)}".strip()

    def _differences(self, comparison: Comparison, measures: Measures, *, key: str) -> list[PaperTable]:
        rows = [row for measure in measures for row in comparison.named if row.metric == measure.key]
        if not rows:
            return []
        is_corrected = any(map(comparison.is_corrected, rows))
        names = [*comparison.by, *([comparison.factor] if len(self._levels) > 2 else [])]
        level = wording.name(rows[0].condition)
        if len(self._levels) > 2:
            level = f"each {wording.in_a_sentence(comparison.factor)}"

        def line(row: Finding) -> tuple[str, ...]:
            values = row.group | {comparison.factor: row.condition}
            t = wording.NOT_MEASURED if row.t is None else apa.bare(row.t, "t")
            figures = self._gap(row), t, wording.NOT_MEASURED if row.df is None else wording.degrees(row.df)
            named = (wording.name(values[name]) for name in names)
            return (
                self._label(row.metric),
                *named,
                *figures,
                *_p_values(row, is_corrected=is_corrected),
                wording.effect(row),
            )

        figures = ["Difference", "t", "df", "p", *(["Holm p"] if is_corrected else []), "Effect size"]
        sides = f"{level} minus {wording.name(comparison.baseline)}"
        return [
            PaperTable(
                key=key,
                caption=f"Differences, {sides}, with 95% confidence intervals. {_designs(rows)}",
                headings=("Measure", *map(paper_tables.heading, names), *figures),
                rows=list(map(line, rows)),
                text_columns=1 + len(names),
            )
        ]


def _serious_notes(rows: Sequence[Finding]) -> Iterator[Note]:
    """Those without which the sentences about these rows would mislead."""
    return (note for row in rows for note in row.notes if note.code == "lists_differ")


def _p_values(row: Finding, *, is_corrected: bool) -> list[str]:
    """Where nothing varies there is no t, and so no p to print."""
    ps = [row.p, row.deciding_p] if is_corrected else [row.p]
    return [apa.p_value(None if row.t is None else p) for p in ps]


def _designs(rows: Sequence[Finding]) -> str:
    """Measures differ in who has a value, so the first one's design stands for them."""
    designs = list(dict.fromkeys(map(wording.design, rows)))
    return f"Design: {designs[0]}{'' if len(designs) == 1 else ' (in the first row)'}."

"""The results section, as sentences and with the conditions side by side, and the tables of the appendix."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import polars as pl

from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.people.own_values import described, own_values
from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import Line, ResultsTable
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.paper import apa
from firststrike.reports.paper.ratings import associations, is_a_rating, reliability
from firststrike.reports.paper.sections import Prose, Section, Sentence, paragraphs
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import (
    LISTS_DIFFER,
    Columns,
    Comparison,
    compare_slices,
    differences_table,
    of_measures,
    slice_tests_table,
    who_is_missing,
)
from firststrike.reports.words.summary import in_families, leading_measures

_LEVELS_IN_A_TABLE = 5


class Results:
    """Each measure stands once: among the `main`, in the appendix, or as a remark that it equals another.

    Attributes:
        table: Every measure that has a value.
        leading: The primary measures, or else the best that the log supports.
        main: Those, and every rating.
        comparison: Over the whole study, even if the canvas compares within slices.
    """

    def __init__(self, canvas: Canvas) -> None:
        self._canvas, self._analysis = canvas, canvas.analysis
        analysis, self.comparison = canvas.analysis, canvas.comparison
        if canvas.within:
            self.comparison = compare_slices(analysis, canvas.slicing, baseline=canvas.baseline)
        leading, baseline = leading_measures(analysis), self.comparison.baseline
        measures = list(dict.fromkeys([*leading, *analysis.measures.values()]))
        self.table = canvas.table(measures).compared(self.comparison.named, baseline)
        # A primary measure is reported, whatever it equals.
        distinct = self.table.distinct(keep=analysis.settings.primary)
        self.leading = distinct.only(leading)
        ratings = [line.measure for line in distinct.lines if is_a_rating(line)]
        main = list(dict.fromkeys([*leading, *ratings]))
        self.main = distinct.only(main)
        self._others = distinct.only([measure for measure in measures if measure not in main])
        present = canvas.slicing.present(analysis.sample).drop_nulls() if canvas.is_split else [None]
        self._levels: list[Value] = sorted(present, key=lambda level: level != baseline)
        waits = [line for line in self.table.lines if line.measure.key == "latency_p50"]
        self._related = [
            *self.main.lines,
            *(line for line in waits if line.measure.key not in self.main.keys),
        ]
        level = canvas.slicing.values if canvas.is_split else pl.lit(None)
        self._values = {
            line.measure.key: own_values(analysis.sample, line.measure, level)
            for line in self._related
            # A sample of labels tells nobody's own value.
            if all(row.evidence != "sample" for row in line.cells)
        }
        self._own = defaultdict(dict, {key: described(values) for key, values in self._values.items()})

    def measured(self) -> Section:
        """The leading measures that are no ratings, after who is missing if that could explain them."""
        lines = [line for line in self.leading.lines if not is_a_rating(line)]
        missing = who_is_missing(row for line in self.main.lines for row in line.differences)
        lack = [] if self.main.lines else ["There are no data from which to give a result."]
        return Section(
            "Performance", [*paragraphs([*missing, *lack]), *self._paragraphs(lines)], self._tables()
        )

    def rated(self) -> Section:
        """Perceived speed, and each questionnaire with its subscales."""
        return Section("Ratings", self._paragraphs(list(filter(is_a_rating, self.main.lines))))

    def associated(self) -> Section:
        """How those go together."""
        return associations(self._canvas, self._related, self._values)

    def _paragraphs(self, lines: Sequence[Line]) -> list[Prose]:
        effects = of_measures(self.comparison.order_effects, [line.measure.key for line in lines])
        return paragraphs(*map(self._sentences, lines), apa.of_order(effects))

    def _sentences(self, line: Line) -> Iterator[Sentence]:
        sliced, has_levels, own = self._canvas.comparison, len(self._levels) > 1, self._own[line.measure.key]
        places = {
            level: f" with {wording.level(sliced.factor, level)}" if has_levels else ""
            for level in self._levels
            if level in line.rows
        }
        for row in line.differences:
            yield from apa.of_difference(line, row, own, self.comparison)
        if not line.differences:
            if has_levels and places:
                yield f"{line.label} was not measured with both the baseline and another, and so was not compared."
            # A questionnaire about the whole study names no level.
            for level, where in (places or dict.fromkeys(line.rows, "")).items():
                yield apa.of_value(line, line.rows[level], own.get(_as_text(level)), where=where)
        # Without this note, the sentences would mislead.
        if any(LISTS_DIFFER in row.notes for row in line.differences):
            yield LISTS_DIFFER.text
        yield from (apa.of_uneven(line.rows[level], where=where) for level, where in places.items())
        if sliced.by:
            yield apa.in_each_slice(of_measures(sliced.named, [line.measure.key]))
        yield from (apa.of_slices(test, sliced) for test in of_measures(sliced.tested, [line.measure.key]))
        yield from reliability(self._analysis, line.measure.key)

    def _tables(self) -> list[TextTable]:
        """The main measures' means and their differences, which two conditions have in one table."""
        lines = [line for line in self.main.lines if any(level in line.rows for level in self._levels)]
        if len(self._levels) < 2 or not all(self._own[line.measure.key] for line in lines):
            title, cell = "Main measures, with 95% confidence intervals.", _estimate_cell
        else:
            title, cell = "Main measures: the mean (SD) of participants’ own values.", self._own_cell
        values = self._side_by_side(ResultsTable(lines), key="results", title=title, cell=cell)
        rows = [row for line in lines for row in line.differences]
        if len(self._levels) != 2 or not rows:
            return [*values, *self._differences(self.comparison, self.main.keys, key="differences")]
        (table,), columns = values, _columns(rows, without=("t", "df"))
        widened = []
        for cells, line in zip(table.rows, lines, strict=True):
            figures = [written(row) for row in line.differences for written in columns.values()]
            widened.append((*cells, *(figures or [wording.NOT_MEASURED] * len(columns))))
        sides = f"{wording.name(rows[0].condition)} minus {wording.name(self.comparison.baseline)}"
        caption = (
            f"{table.caption} The difference is {sides}, overall, with its 95% interval. {_designs(rows)}"
        )
        return [TextTable(table.key, caption, (*table.headings, *columns), widened)]

    def _own_cell(self, line: Line, level: Value) -> str:
        return apa.own_cell(self._own[line.measure.key].get(_as_text(level)), line.measure.unit)

    def of_family(self, name: str) -> list[TextTable]:
        """For the appendix: the family's other measures."""
        table = self._others.only(in_families(self._analysis, name))
        title = "Our own measures" if name == "custom" else name.capitalize()
        return self._side_by_side(
            table, key=name, title=f"{title}, with 95% confidence intervals.", cell=_estimate_cell
        )

    def other_differences(self) -> list[TextTable]:
        """For the appendix: those of the other measures or, within slices, of them all."""
        sliced = self._canvas.comparison
        if not sliced.by:
            return self._differences(sliced, self._others.keys, key="comparison")
        keys = [*self.main.keys, *self._others.keys]
        tests = slice_tests_table(sliced, of_measures(sliced.tested, keys))
        return [*self._differences(sliced, keys, key="comparison"), tests]

    def _side_by_side(
        self, table: ResultsTable, *, key: str, title: str, cell: Callable[[Line, Value], str]
    ) -> list[TextTable]:
        if not table.lines:
            return []
        remarks = [title]
        if len(self._levels) > 1 and self.comparison.factor != "condition":
            remarks.append(f"The columns are the values of {wording.in_a_sentence(self.comparison.factor)}.")
        if judged_by := wording.judged_by(table.evidence):
            remarks.append(judged_by)
        parts: list[TextTable] = []
        width = math.ceil(len(self._levels) / math.ceil(len(self._levels) / _LEVELS_IN_A_TABLE))
        for start in range(0, len(self._levels), width):
            levels = self._levels[start : start + width]
            headings = map(wording.name, levels) if len(self._levels) > 1 else ["Value"]
            rows = [(line.label, *(cell(line, level) for level in levels)) for line in table.lines]
            caption = f"{title} Continued." if parts else " ".join([*remarks, *table.remarks])
            parts.append(
                TextTable(f"{key}-{len(parts) + 1}" if parts else key, caption, ("Measure", *headings), rows)
            )
        return parts

    def _differences(self, comparison: Comparison, metrics: Sequence[str], *, key: str) -> list[TextTable]:
        if not (rows := of_measures(comparison.named, metrics)):
            return []
        are_many = len(self._levels) > 2
        level = (
            f"each {wording.in_a_sentence(comparison.factor)}"
            if are_many
            else wording.name(rows[0].condition)
        )
        sides = f"{level} minus {wording.name(comparison.baseline)}"
        caption = f"Differences, {sides}, with 95% confidence intervals. {_designs(rows)}"
        table = differences_table(comparison, rows, _columns(rows), names_levels=are_many)
        return [table._replace(key=key, caption=caption)]


def _as_text(level: Value) -> str | None:
    return None if level is None else str(level)


def _estimate_cell(line: Line, level: Value) -> str:
    return apa.cell(line.rows.get(level), line.measure.unit)


def _columns(rows: Sequence[LevelDifference], *, without: Sequence[str] = ()) -> Columns:
    if not any(row.verdict.rivals for row in rows):
        without = [*without, "Holm p"]
    return {heading: written for heading, written in apa.COLUMNS.items() if heading not in without}


def _designs(rows: Sequence[LevelDifference]) -> str:
    """Measures differ in who has a value, so the first one's design stands for them."""
    designs = list(dict.fromkeys(map(wording.design, rows)))
    adjusted = " Differences are adjusted for period." if any(row.is_adjusted for row in rows) else ""
    return f"Design: {designs[0]}{'' if len(designs) == 1 else ' (in the first row)'}.{adjusted}"

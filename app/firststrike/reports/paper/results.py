"""The results section, as sentences and with the conditions side by side, and the tables of the appendix."""

import math
from collections.abc import Iterator, Sequence

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import flow, reasons
from firststrike.analysis.compare.pairs import LevelDifference
from firststrike.analysis.improve.scorecard import scorecard
from firststrike.analysis.improve.spending import Total, spending
from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.document.results_table import Line, ResultsTable
from firststrike.reports.document.text_table import TextTable
from firststrike.reports.paper import apa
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
    """Each measure stands once: among the `leading`, in the appendix, or as a remark that it equals another.

    Attributes:
        table: Every measure that has a value.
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
        self._others = distinct.only(measures[len(leading) :])
        present = canvas.slicing.present(analysis.sample).drop_nulls() if canvas.is_split else [None]
        self._levels: list[Value] = sorted(present, key=lambda level: level != baseline)

    def paragraphs(self) -> list[apa.Prose]:
        """One for each leading measure, after one on who is missing if that could explain them."""
        missing = who_is_missing(row for line in self.leading.lines for row in line.differences)
        paragraphs: list[apa.Prose] = [[" ".join(missing)]] if missing else []
        for line in self.leading.lines:
            sentences = filter(None, self._sentences(line))
            paragraphs.append([part for sentence in sentences for part in (" ", *sentence)][1:])
        return paragraphs or [["There are no data from which to give a result."]]

    def _sentences(self, line: Line) -> Iterator[apa.Prose]:
        sliced, has_levels = self._canvas.comparison, len(self._levels) > 1
        sides = [
            (line.rows[level], f" with {wording.level(sliced.factor, level)}" if has_levels else "")
            for level in self._levels
            if level in line.rows
        ]
        yield from (apa.of_difference(line, row, self.comparison) for row in line.differences)
        if not line.differences:
            if has_levels:
                yield [
                    f"{line.label} was not measured with both the baseline and another, and so was not compared."
                ]
            yield from (apa.of_value(line, row, where=where) for row, where in sides)
        # Without this note, the sentences would mislead.
        if any(LISTS_DIFFER in row.notes for row in line.differences):
            yield [LISTS_DIFFER.text]
        yield from (apa.of_uneven(line, row, where=where) for row, where in sides)
        yield from (apa.of_slices(test, sliced) for test in of_measures(sliced.tested, [line.measure.key]))
        yield from map(apa.of_order, of_measures(self.comparison.order_effects, [line.measure.key]))

    def tables(self) -> list[TextTable]:
        """The leading measures' values and their differences, which two conditions have in one table."""
        lines, primary = self.leading.lines, self._analysis.settings.primary
        title = "Primary measures" if any(line.measure.key in primary for line in lines) else "Main measures"
        values = self._side_by_side(self.leading, key="results", title=title)
        rows = [row for line in lines for row in line.differences]
        if len(self._levels) != 2 or not rows:
            return [*values, *self._differences(self.comparison, self.leading.keys, key="differences")]
        (table,), columns = values, _columns(rows, without=("t", "df", "Effect size"))
        widened = []
        for cells, line in zip(table.rows, lines, strict=True):
            figures = [written(row) for row in line.differences for written in columns.values()]
            widened.append((*cells, *(figures or [wording.NOT_MEASURED] * len(columns))))
        sides = f"{wording.name(rows[0].condition)} minus {wording.name(self.comparison.baseline)}"
        caption = f"{table.caption} The difference is {sides}. {_designs(rows)}"
        return [TextTable(table.key, caption, (*table.headings, *columns), widened)]

    def of_family(self, name: str) -> list[TextTable]:
        """For the appendix: the family's other measures."""
        table = self._others.only(in_families(self._analysis, name))
        return self._side_by_side(table, key=name, title=title_of_family(name))

    def in_full(self, name: str) -> TextTable:
        """For programs: all of the family's measures, with a figure to a row."""
        return self.table.only(in_families(self._analysis, name)).as_text(
            key=name, by=[self.comparison.factor]
        )

    def other_differences(self) -> list[TextTable]:
        """For the appendix: those of the other measures or, within slices, of them all."""
        sliced = self._canvas.comparison
        if not sliced.by:
            return self._differences(sliced, self._others.keys, key="comparison")
        keys = [*self.leading.keys, *self._others.keys]
        tests = slice_tests_table(sliced, of_measures(sliced.tested, keys))
        return [*self._differences(sliced, keys, key="comparison"), tests]

    def _side_by_side(self, table: ResultsTable, *, key: str, title: str) -> list[TextTable]:
        if not table.lines:
            return []
        remarks = [f"{title}, with 95% confidence intervals."]
        if len(self._levels) > 1 and self.comparison.factor != "condition":
            remarks.append(f"The columns are the values of {wording.in_a_sentence(self.comparison.factor)}.")
        if judged_by := wording.judged_by(table.evidence):
            remarks.append(judged_by)
        parts: list[TextTable] = []
        width = math.ceil(len(self._levels) / math.ceil(len(self._levels) / _LEVELS_IN_A_TABLE))
        for start in range(0, len(self._levels), width):
            levels = self._levels[start : start + width]
            headings = map(wording.name, levels) if len(self._levels) > 1 else ["Value"]
            rows = [
                (line.label, *(apa.cell(line.rows.get(level), line.measure.unit) for level in levels))
                for line in table.lines
            ]
            caption = f"{title}, continued." if parts else " ".join([*remarks, *table.remarks])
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


def _columns(rows: Sequence[LevelDifference], *, without: Sequence[str] = ()) -> Columns:
    if not any(row.verdict.is_corrected for row in rows):
        without = [*without, "Holm p"]
    return {heading: written for heading, written in apa.COLUMNS.items() if heading not in without}


def _designs(rows: Sequence[LevelDifference]) -> str:
    """Measures differ in who has a value, so the first one's design stands for them."""
    designs = list(dict.fromkeys(map(wording.design, rows)))
    adjusted = " Differences are adjusted for period." if any(row.is_adjusted for row in rows) else ""
    return f"Design: {designs[0]}{'' if len(designs) == 1 else ' (in the first row)'}.{adjusted}"


def title_of_family(name: str) -> str:
    """Such as "Accuracy"."""
    return "Our own measures" if name == "custom" else name.capitalize()


def flow_tables(analysis: Analysis) -> list[TextTable]:
    """How many were recruited, excluded and analyzed, and how much was excluded for each reason."""
    stages = [
        (stage, f"{counts.participants:,}", f"{counts.negotiations:,}", f"{counts.interactions:,}")
        for stage, counts in flow(analysis).stages().items()
    ]
    causes = [
        (cause.reason, f"{cause.participants:,}", f"{cause.interactions:,}", f"{cause.responses:,}")
        for cause in reasons(analysis)
    ]
    who = "Who was analyzed, within the selection." if analysis.query.filter_pairs() else "Who was analyzed."
    why = "Why data were excluded. What several reasons match counts under the first."
    return [
        TextTable("flow", who, ("Stage", "Participants", "Negotiations", "Interactions"), stages),
        TextTable("exclusions", why, ("Reason", "Participants", "Interactions", "Responses"), causes),
    ]


def scale_up_tables(analysis: Analysis) -> list[TextTable]:
    """Each criterion's verdict in each group, and the hours spent on each condition."""
    scores = [wording.score_cells(score, analysis) for score in scorecard(analysis).unpooled]
    headings = ("Where", "Criterion", "Verdict", "Value", "95% interval")
    spent = spending(analysis)
    costs = [_cost(part.condition or "Shared", part) for part in spent.by_condition]
    costs += [_cost("Total", spent)] if costs else []
    budget = f" The budget was {spent.budget_hours:,g} hours." if spent.budget_hours else ""
    return [
        TextTable("scorecard", "Acceptance criteria.", headings, scores, text_columns=3),
        TextTable(
            "costs",
            f"Development cost.{budget}",
            ("Condition", "Hours", "Representations", "Hours each"),
            costs,
        ),
    ]


def _cost(name: str, total: Total) -> tuple[str, ...]:
    each = wording.number(total.hours_per_representation, "hours")
    return name, f"{total.hours:,.1f}", f"{total.representations:,}", each

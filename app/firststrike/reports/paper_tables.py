"""Results as tables of text with a figure to a row, for the paper's CSV files and the terminal."""

from collections.abc import Sequence

from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.flow import flow, reasons
from firststrike.evaluation.scorecard import Score, scorecard
from firststrike.evaluation.spending import Total, spending
from firststrike.events.dimensions import dimension, is_key
from firststrike.formats.writers.typeset import PaperTable
from firststrike.reports import wording
from firststrike.reports.charts.canvas import SERIES, Canvas
from firststrike.reports.comparisons import Comparison, SliceFinding


def of_flow(analysis: Analysis) -> PaperTable:
    """How many were recruited, excluded and analyzed."""
    return PaperTable(
        key="flow",
        caption="Who was analyzed, within the selection."
        if analysis.query.filter_pairs()
        else "Who was analyzed.",
        headings=("", "Participants", "Negotiations", "Interactions"),
        rows=[
            (stage, f"{counts.participants:,}", f"{counts.negotiations:,}", f"{counts.interactions:,}")
            for stage, counts in flow(analysis).stages().items()
        ],
    )


def of_reasons(analysis: Analysis) -> PaperTable:
    """How much was excluded for each reason."""
    return PaperTable(
        key="exclusions",
        caption="Why data were excluded. What several reasons match counts under the first.",
        headings=("Reason", "Participants", "Interactions", "Responses"),
        rows=[
            (own.reason, f"{own.participants:,}", f"{own.interactions:,}", f"{own.responses:,}")
            for own in reasons(analysis)
        ],
    )


def title_of_family(name: str) -> str:
    """Such as "Accuracy"."""
    return "Our own measures" if name == "custom" else name.capitalize()


def of_family(canvas: Canvas, name: str) -> PaperTable:
    """One family's measures that have a value, in each slice if there are several."""
    analysis = canvas.analysis
    measures = [measure for measure in analysis.measures.values() if measure.basis.family == name]
    rows = estimate(analysis.sample, by=[canvas.split] if canvas.series_count > 1 else [], measures=measures)
    caption = f"{title_of_family(name)}, with 95% intervals."
    if name in ("accuracy", "slots"):
        caption += f" Oracle: {analysis.oracle}."
    return PaperTable(
        key=name,
        caption=caption,
        headings=("Measure", heading(canvas.slicing.field.name), "Value", "95% interval", "Counts"),
        rows=[
            (
                measure.label_for(analysis.settings),
                wording.name(row.group.get(SERIES, "All")),
                *wording.figures(row, measure),
            )
            for measure in measures
            for row in rows
            if row.metric == measure.key and row.value is not None
        ],
        text_columns=2,
    )


def heading(name: str) -> str:
    """A key of the metadata may be called like another of a table's columns."""
    return name if is_key(name) else dimension(name).label


def of_comparison(comparison: Comparison, analysis: Analysis) -> list[PaperTable]:
    """The differences that could be taken and, within slices, whether they depend on the slice."""
    measures, settings = analysis.measures, analysis.settings
    factor, each = heading(comparison.factor), wording.in_a_sentence(comparison.factor)
    differences = PaperTable(
        key="comparison",
        caption=f"Each {each} minus {wording.name(comparison.baseline)}. Oracle: {comparison.oracle}.",
        headings=(
            "Measure",
            *map(heading, comparison.by),
            factor,
            "Design",
            "Difference",
            "95% interval",
            "p",
            "Holm p",
            "Test",
            "Effect size",
            *(["Primary p"] if comparison.primary else []),
        ),
        rows=[
            (
                measures[row.metric].label_for(settings),
                *map(wording.name, row.group.values()),
                wording.name(row.condition),
                wording.design(row) if row.design == "mixed" else str(row.design),
                *wording.contrast(row, measures[row.metric].unit),
                wording.t_test(row),
                wording.effect(row),
                *([wording.p_value(row.p_primary)] if comparison.primary else []),
            )
            for row in comparison.measured
        ],
        text_columns=3 + len(comparison.by),
    )
    return (
        [differences, of_slice_tests(comparison, comparison.tested, analysis)]
        if comparison.by
        else [differences]
    )


def of_slice_tests(comparison: Comparison, tests: Sequence[SliceFinding], analysis: Analysis) -> PaperTable:
    """Whether each of those differences depends on the slice."""
    measures, settings, factor = analysis.measures, analysis.settings, heading(comparison.factor)
    return PaperTable(
        key="slice-tests",
        caption=f"Whether those differences depend on {' and '.join(map(wording.in_a_sentence, comparison.by))}.",
        headings=("Measure", factor, "Slices", "Test", "p", "Holm p"),
        rows=[
            (
                measures[test.metric].label_for(settings),
                wording.name(test.condition),
                str(test.slices),
                wording.f_test(test),
                wording.p_value(test.p),
                wording.p_value(test.p_holm),
            )
            for test in tests
        ],
        text_columns=2,
    )


def of_scorecard(analysis: Analysis) -> PaperTable:
    """Each criterion's verdict in each group."""
    return PaperTable(
        key="scorecard",
        caption="Acceptance criteria.",
        headings=("Where", "Criterion", "Verdict", "Value", "95% interval"),
        rows=[score_cells(score, analysis) for score in scorecard(analysis).unpooled],
        text_columns=3,
    )


def score_cells(score: Score, analysis: Analysis) -> tuple[str, str, str, str, str]:
    """Where, the criterion, the verdict, the value and its interval."""
    unit = analysis.measures[score.measure].unit
    return (
        wording.group(score.group),
        wording.criterion(score, analysis),
        wording.VERDICTS[score.verdict],
        wording.number(score.value, unit),
        wording.interval(score.low, score.high, unit),
    )


def of_costs(analysis: Analysis) -> PaperTable:
    """The hours spent on each condition."""
    spent = spending(analysis)

    def line(name: str, total: Total) -> tuple[str, ...]:
        each = wording.number(total.hours_per_representation, "hours")
        return name, f"{total.hours:,.1f}", f"{total.representations:,}", each

    caption = "Development cost."
    if spent.budget_hours:
        caption += f" The budget was {spent.budget_hours:,g} hours."
    rows = [line(part.condition or "Shared", part) for part in spent.by_condition]
    return PaperTable(
        key="costs",
        caption=caption,
        headings=("Condition", "Hours", "Representations", "Hours each"),
        rows=[*rows, line("Total", spent)] if rows else [],
    )

"""Each slice against a baseline."""

from collections.abc import Sequence
from dataclasses import replace

from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.errors import BadInput
from firststrike.model.events.fields import Field
from firststrike.reports.chapters.chapter import Chapter, Content, MeasureChoice, Section, measure_choice
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import SERIES_DRAWN, Canvas
from firststrike.reports.charts.chart import Chart, Mark, Point
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import Comparison, Finding, SliceFinding, of_measures
from firststrike.reports.words.summary import leading_measures

_PARTICIPANTS_DRAWN = 200
_FORESTS = {
    "share": "Differences in percentages",
    "attempts": "Differences in attempts",
    "ms": "Differences in waiting",
    "duration": "Differences in time on task",
    "rating": "Differences in ratings",
    "rank": "Differences in rank",
    "score": "Differences in score",
}


class Compare(Content):
    """The comparison and what the reader may choose, or else why there is none."""

    comparison: Comparison | None = None
    rows: Sequence[Finding] = ()
    baselines: Sequence[str] = ()
    choice: MeasureChoice | None = None
    refusal = ""

    def __init__(self, canvas: Canvas) -> None:
        try:
            self.comparison = comparison = canvas.comparison
        except BadInput as refusal:
            if refusal.code != "too_many_groups":
                raise
            self.refusal = refusal.message
            return
        first_keys = [measure.key for measure in leading_measures(canvas.analysis)]
        # Within slices, the finding is whether the slices differ.
        findings: Sequence[Finding | SliceFinding] = comparison.tested if comparison.by else comparison.named
        self.headlines = of_measures(findings, first_keys)
        self.orders = [
            each for each in of_measures(comparison.order_effects, first_keys) if each.p is not None
        ]
        notes = dict.fromkeys([*comparison.notes, *(note for row in self.headlines for note in row.notes)])
        self.warnings = [note for note in notes if note not in canvas.analysis.notes]
        self.baselines = canvas.slicing.present(canvas.analysis.sample).drop_nulls().cast(str).to_list()

        # The headline measures come first, so that one of them is drawn unless the reader chooses.
        keys = dict.fromkeys(row.metric for rows in (self.headlines, comparison.measured) for row in rows)
        compared = [canvas.analysis.measures[key] for key in keys]
        self.choice = choice = measure_choice(canvas, "Draw", compared)
        if choice and canvas.within:
            shown, self.remarks = [choice.chosen.key], []
            forests = [_by_slice(canvas, choice.chosen, canvas.within.field)]
        else:
            table = canvas.table(compared).distinct(keep=first_keys)
            shown, self.remarks = table.keys, table.remarks
            forests = _forests(canvas, first_keys)
        self.rows = of_measures(comparison.measured, shown)
        has_people = canvas.drawn.interactions["participant"].count()
        people = [_each_participant(canvas, choice.chosen)] if choice and has_people else []
        self.sections = [Section(charts=forests, is_compact=canvas.series_count <= 2), Section(charts=people)]


def _drawn(canvas: Canvas) -> list[Finding]:
    """The largest slices are drawn first, but they may have nothing in common with the baseline."""
    rows = canvas.comparison.measured
    levels = sorted(dict.fromkeys(row.condition for row in rows), key=lambda name: name not in canvas.series)
    return [row for row in rows if row.condition in levels[:SERIES_DRAWN]]


def _forests(canvas: Canvas, keys: Sequence[str]) -> list[Chart]:
    """Of these measures, one for each unit. A study's own measures share no unit, so each has its own."""
    kinds: dict[str, list[Finding]] = {unit: [] for unit in _FORESTS}
    for row in of_measures(_drawn(canvas), keys):
        kinds.setdefault(row.unit if row.metric in BY_KEY else row.metric, []).append(row)
    return [
        _forest(canvas, rows, key=kind, title=_FORESTS.get(kind, rows[0].label), x="Measure")
        for kind, rows in kinds.items()
        if rows
    ]


def _by_slice(canvas: Canvas, measure: Ratio | Quantile, within: Field) -> Chart:
    title = f"{measure.label_for(canvas.settings)} in each {wording.in_a_sentence(within.name)}"
    return _forest(
        canvas, of_measures(_drawn(canvas), [measure.key]), key="by-slice", title=title, x=within.label
    )


def _forest(canvas: Canvas, rows: Sequence[Finding], *, key: str, title: str, x: str) -> Chart:
    """Each row stands by its slice or, with none, by its measure."""
    points = [
        Point(
            series=row.condition,
            x=next(iter(row.group.values()), row.label),
            value=row.difference,
            low=row.low,
            high=row.high,
            selection=row.selection,
            size=row.sizes[0],
        )
        for row in rows
    ]
    levels, factor = {row.condition for row in rows}, wording.in_a_sentence(canvas.slicing.field.name)
    each = f"“{wording.name(*levels)}”" if len(levels) == 1 else f"Each {factor}"
    caption = f"{each} minus “{canvas.comparison.baseline}”. Lines are 95% intervals, each taken alone."
    plot = replace(plots.rows(points, x=x, y="Difference", unit=rows[0].unit if rows else ""), is_signed=True)
    return Chart(f"forest-{key}", title, caption, plot, marks=[Mark("x", 0, "")])


def _each_participant(canvas: Canvas, measure: Ratio | Quantile) -> Chart:
    return Chart(
        key="paired-values",
        title="Each participant",
        caption=f"A line joins one person's values, for up to the {_PARTICIPANTS_DRAWN} most active.",
        plot=plots.each_participant(canvas, measure, most=_PARTICIPANTS_DRAWN),
    )


CHAPTER = Chapter(
    slug="compare",
    title="Compare",
    applies=lambda canvas: canvas.is_split,
    build=Compare,
    paper_heading="Conditions compared",
)

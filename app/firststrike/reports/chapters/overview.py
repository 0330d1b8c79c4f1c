"""The first screen: what was found, how sure that is, and what needs attention."""

from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.evaluation import curves
from firststrike.evaluation.caveats import ONLY_ACCEPTS, OVER_TASKS, UNEVEN
from firststrike.evaluation.flow import Counts, count
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.results import Note
from firststrike.events.dimensions import ANSWERS
from firststrike.reports import wording
from firststrike.reports.attention import Concern, concerns
from firststrike.reports.chapters.chapter import Chapter, Content, Section, measure_table
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, point
from firststrike.reports.charts.measure_charts import by_slice
from firststrike.reports.headline import OWN_FAMILIES
from firststrike.reports.summary import Headline, Summary
from firststrike.reports.unlocks import Unlock, unlocks

# More slices than this are drawn, since their figures would not stand side by side.
_MOST_IN_A_TILE = 3
_MOST_TRENDS = 4
_SAID_ABOVE = (UNEVEN, ONLY_ACCEPTS.code, "few_clusters", "dominated", "no_interval", "too_wide")


@dataclass(kw_only=True)
class Overview(Content):
    """`notes` gives, for each note, the labels of the headline measures that have it."""

    counts: Counts
    summary: Summary
    concerns: list[Concern]
    tiles: list[Headline]
    notes: dict[Note, list[str]]
    unlocks: list[Unlock]

    @property
    def has_task_success(self) -> bool:
        """Then a reader must be told how it differs from first strike."""
        return {"first_strike", "task_success"} <= {measure.key for measure in self.summary.measures}


def _build(canvas: Canvas) -> Overview:
    analysis, summary = canvas.analysis, Summary(canvas)
    has_tiles = canvas.series_count <= _MOST_IN_A_TILE
    trends = _over_time(canvas, [own for own in summary.measures if own.basis.population == "interactions"])
    # A log without times has no trend, and its intervals are drawn instead.
    sides = [] if has_tiles and trends else by_slice(canvas, summary.measures)
    own = [own for own in analysis.measures.values() if own.basis.family in OWN_FAMILIES]
    others = [measure for measure in own if measure not in summary.measures]
    return Overview(
        sections=[
            Section(charts=sides, is_compact=has_tiles),
            Section(
                title="Questionnaires and your own measures"
                if canvas.settings.questionnaires
                else "Your own measures",
                table=measure_table(canvas, others),
                splits=_items(canvas),
            ),
            Section(title="Over time", charts=trends),
        ],
        counts=count(analysis.sample.interactions),
        summary=summary,
        concerns=concerns(analysis.log, summary),
        tiles=summary.headlines if has_tiles else [],
        notes=_notes(canvas, summary.headlines),
        unlocks=unlocks(analysis.log),
    )


def _notes(canvas: Canvas, headlines: Sequence[Headline]) -> dict[Note, list[str]]:
    notes: dict[Note, list[str]] = {}
    for measure, rows, _ in headlines:
        for level, row in rows.items():
            label = measure.label_for(canvas.settings)
            for note in (note for note in row.notes if note.code not in _SAID_ABOVE):
                is_of_all = all(note in own.notes for own in rows.values()) or note.code == OVER_TASKS
                notes.setdefault(note, []).append(label if is_of_all else f"{label} ({wording.name(level)})")
    return {note: list(dict.fromkeys(labels)) for note, labels in notes.items()}


def _items(canvas: Canvas) -> list[str]:
    """The dimensions of the scored items that have been answered."""
    if not canvas.settings.questionnaires:
        return []
    known = set(canvas.analysis.log.metadata.names())
    names = (
        next((name for name in (f"{ANSWERS}{own.key}.{item.key}", ANSWERS + item.key) if name in known), "")
        for own in canvas.settings.questionnaires
        for item in own.scored
    )
    return list(filter(None, dict.fromkeys(names)))


def _over_time(canvas: Canvas, measures: Sequence[Ratio | Quantile]) -> Sequence[Chart]:
    measures = measures[:_MOST_TRENDS]
    period, steps = curves.over_time(canvas.drawn, canvas.split, measures)
    charts = [
        Chart(
            key=f"{measure.key}-over-time",
            title=measure.label_for(canvas.settings),
            caption=f"Each dot is one {period.name}.",
            kind="line",
            x_title=f"Time ({canvas.settings.timezone})",
            y_title=measure.label_for(canvas.settings),
            unit=measure.unit,
            points=[
                point(row, x=f"{start:%Y-%m-%d %H:%M}".removesuffix(" 00:00"))
                for start, row in steps
                if row.metric == measure.key
            ],
        )
        for measure in measures
    ]
    # A file without times all arrives at once; one period is no trend, and nor are lone people.
    trends = (chart for chart in charts if len({point.x for point in chart.points}) > 1)
    return [chart for chart in trends if not all(point.is_thin for point in chart.points)]


CHAPTER = Chapter(slug="overview", title="Overview", applies=lambda _: True, build=_build)

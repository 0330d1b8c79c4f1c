"""The first screen: is it right, and is it unnoticed?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firststrike.evaluation import curves
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.flow import Counts, count
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.measures import BY_KEY
from firststrike.evaluation.results import Note
from firststrike.events.dimensions import ANSWERS
from firststrike.reports import wording
from firststrike.reports.chapters.chapter import Chapter, Content, Section, measure_table
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, point
from firststrike.reports.charts.measure_charts import by_slice

# Each tile shows the first of its measures that has a value, and its companion beneath.
_TILES = (
    (("first_strike",), "completion"),
    (("task_success",), "first_strike_right"),
    (("time_on_task_p50",), "time_on_task_mean"),
    (("path_length",), "attempts_per_success"),
    (("top_n_recall",), "perfect_recall"),
    (("latency_p50",), "latency_p95"),
    (("speed_rating", "overall_speed_rating"), "fast_enough"),
)
# These join the headline only in a study that has them.
_IF_MEASURED = ("task_success", "time_on_task_p50")
HEADLINES = tuple(BY_KEY[choices[0]] for choices, _ in _TILES)


class Tile(NamedTuple):
    """A headline figure, and a related one."""

    measure: Ratio | Quantile
    row: Row
    companion: Ratio | Quantile | None = None
    companion_row: Row | None = None


@dataclass
class Overview(Content):
    """`notes` gives, for each note, the labels of the tiles that have it."""

    counts: Counts
    tiles: list[Tile]
    notes: dict[Note, list[str]]

    @property
    def has_task_success(self) -> bool:
        """Then a reader must be told how it differs from first strike."""
        return any(tile.measure.key == "task_success" for tile in self.tiles)


def tiles(analysis: Analysis) -> list[Tile]:
    """The primary measures, then the other headline figures, most of them whether measured or not."""
    measures = [BY_KEY[key] for choices, companion in _TILES for key in (*choices, companion)]
    rows = {row.metric: row for row in estimate(analysis.sample, measures=measures)}
    found = []
    for choices, companion in _TILES:
        key = next((key for key in choices if rows[key].value is not None), choices[0])
        if key not in _IF_MEASURED or rows[key].value is not None:
            found.append(Tile(BY_KEY[key], rows[key], BY_KEY[companion], rows[companion]))
    usual = {tile.measure.key: tile for tile in found}
    primary = [analysis.measures[key] for key in analysis.settings.primary]
    leading = [
        usual.pop(measure.key, Tile(measure, row))
        for measure, row in zip(primary, estimate(analysis.sample, measures=primary), strict=True)
    ]
    return [*leading, *usual.values()]


def _build(canvas: Canvas) -> Overview:
    headline = tiles(canvas.analysis)
    notes: dict[Note, list[str]] = {}
    for tile in headline:
        for note in tile.row.notes if tile.row.value is not None else ():
            notes.setdefault(note, []).append(tile.measure.label_for(canvas.settings))
    own, scores = (
        [measure for measure in canvas.analysis.measures.values() if measure.basis.family == family]
        for family in ("custom", "questionnaires")
    )
    primary = [canvas.analysis.measures[key] for key in canvas.settings.primary]
    drawn = list(dict.fromkeys([*primary, *HEADLINES, BY_KEY["frame_accuracy"], BY_KEY["slot_f"], *own]))
    by = wording.in_a_sentence(canvas.slicing.field.name)
    sections = [
        Section(
            title=f"By {by}", charts=by_slice(canvas, list(dict.fromkeys([*drawn, *scores]))), is_compact=True
        ),
        Section(
            title="Questionnaires",
            table=measure_table(canvas, scores) if scores else None,
            splits=_items(canvas),
        ),
        Section(title="Your own measures", table=measure_table(canvas, own) if own else None),
        Section(
            title="Over time",
            charts=_over_time(canvas, [own for own in drawn if own.basis.population == "interactions"]),
            is_compact=True,
        ),
    ]
    return Overview(
        sections=[section for section in sections if section.charts or section.table],
        counts=count(canvas.analysis.sample.interactions),
        tiles=headline,
        notes=notes,
    )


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
    period, steps = curves.over_time(canvas.drawn, canvas.split, measures)
    charts = [
        Chart(
            key=f"{measure.key}-over-time",
            title=measure.label_for(canvas.settings),
            caption=f"By {period.name}, with 95% intervals.",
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
    # A file without times all arrives at once; one period is no trend.
    return [chart for chart in charts if len({point.x for point in chart.points}) > 1]


CHAPTER = Chapter(slug="overview", title="Overview", applies=lambda _: True, build=_build)

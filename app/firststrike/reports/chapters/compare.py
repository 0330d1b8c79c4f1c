"""Each slice against a baseline."""

from collections.abc import Sequence
from dataclasses import dataclass

from firststrike.errors import BadInput
from firststrike.evaluation import curves
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.results import Note
from firststrike.reports import wording
from firststrike.reports.chapters.chapter import Chapter, Content, MeasureChoice, Section, measure_choice
from firststrike.reports.charts.canvas import SERIES, SERIES_DRAWN, Canvas
from firststrike.reports.charts.chart import Chart, Mark, Point, point
from firststrike.reports.comparisons import Comparison, Finding, OrderFinding, SliceFinding
from firststrike.reports.headline import equalities, leading_measures, repeats
from firststrike.settings import CUSTOM
from firststrike.settings.design import QUESTIONNAIRE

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
_OWN = (CUSTOM, QUESTIONNAIRE)


@dataclass(kw_only=True)
class Compare(Content):
    """The comparison and what the reader may choose, or else why there is none."""

    comparison: Comparison | None = None
    refusal: str = ""
    headlines: Sequence[Finding | SliceFinding] = ()
    orders: Sequence[OrderFinding] = ()
    rows: Sequence[Finding] = ()
    remarks: Sequence[str] = ()
    warnings: Sequence[Note] = ()
    baselines: Sequence[str] = ()
    choice: MeasureChoice | None = None


def _build(canvas: Canvas) -> Compare:
    try:
        comparison = canvas.comparison
    except BadInput as refusal:
        if refusal.code != "too_many_groups":
            raise
        return Compare(sections=[], refusal=refusal.message)
    first_keys = [measure.key for measure in leading_measures(canvas.analysis)]
    # Within slices, the finding is whether the slices differ.
    findings = comparison.tested if comparison.by else comparison.named
    leading = [row for key in first_keys for row in findings if row.metric == key]
    # The headline measures come first, so that one of them is drawn unless the reader chooses.
    keys = dict.fromkeys(row.metric for rows in (leading, comparison.measured) for row in rows)
    choice = measure_choice(canvas, "Draw", [canvas.analysis.measures[key] for key in keys])
    forests = [] if canvas.within else _forests(canvas, first_keys)
    chosen = [_by_slice(canvas, choice.chosen)] if choice and canvas.within else []
    people = (
        [_each_participant(canvas, choice.chosen)]
        if choice and canvas.drawn.interactions["participant"].count()
        else []
    )
    notes = dict.fromkeys([*comparison.notes, *(note for row in leading for note in row.notes)])
    places = {key: place for place, key in enumerate(keys)}
    compared = [canvas.analysis.measures[key] for key in keys]
    sides = estimate(canvas.analysis.sample, by=[canvas.split], measures=compared)
    repeated = {key: first for key, first in repeats(compared, sides).items() if key not in first_keys}
    rows = [row for row in comparison.measured if row.metric not in repeated]
    if choice and canvas.within:
        rows = [row for row in comparison.measured if row.metric == choice.chosen.key]
    return Compare(
        sections=[
            Section(charts=[*forests, *chosen], is_compact=canvas.series_count <= 2),
            Section(charts=people),
        ],
        comparison=comparison,
        headlines=leading,
        orders=[
            own
            for key in first_keys
            for own in comparison.order_effects
            if own.metric == key and own.p is not None
        ],
        rows=sorted(rows, key=lambda row: places[row.metric]),
        remarks=[] if canvas.within else list(equalities(canvas.analysis, compared, repeated)),
        warnings=[note for note in notes if note not in canvas.analysis.notes],
        baselines=canvas.slicing.present(canvas.analysis.sample).drop_nulls().cast(str).to_list(),
        choice=choice,
    )


def _drawn(canvas: Canvas) -> list[Finding]:
    """The largest slices are drawn first, but they may have nothing in common with the baseline."""
    rows = canvas.comparison.measured
    levels = sorted(dict.fromkeys(row.condition for row in rows), key=lambda name: name not in canvas.series)
    return [row for row in rows if row.condition in levels[:SERIES_DRAWN]]


def _forests(canvas: Canvas, keys: Sequence[str]) -> list[Chart]:
    """Of these measures, one for each unit. A study's own measures share no unit, so each has its own."""
    measures, rows = canvas.analysis.measures, _drawn(canvas)
    drawn = [row for key in keys for row in rows if row.metric == key]
    kinds = {unit: (title, unit) for unit, title in _FORESTS.items()}
    kinds |= {key: (own.label, own.unit) for key, own in measures.items() if key.startswith(_OWN)}
    forests = []
    for kind, (title, unit) in kinds.items():
        points = [
            _point(row, x=measures[row.metric].label_for(canvas.settings))
            for row in drawn
            if kind == (row.metric if row.metric in kinds else measures[row.metric].unit)
        ]
        forests.append(
            _forest(canvas, points, key=f"forest-{kind}", title=title, unit=unit, x_title="Measure")
        )
    return [chart for chart in forests if chart.points]


def _by_slice(canvas: Canvas, measure: Ratio | Quantile) -> Chart:
    assert canvas.within
    field = canvas.within.field
    points = [_point(row, x=row.group[field.name]) for row in _drawn(canvas) if row.metric == measure.key]
    title = f"{measure.label_for(canvas.settings)} in each {wording.in_a_sentence(field.name)}"
    return _forest(canvas, points, key="forest-by-slice", title=title, unit=measure.unit, x_title=field.label)


def _point(row: Finding, *, x: object) -> Point:
    return Point(
        series=row.condition,
        x=x,
        value=row.difference,
        low=row.low,
        high=row.high,
        selection=row.selection,
        size=row.sizes[0],
    )


def _forest(canvas: Canvas, points: list[Point], *, key: str, title: str, unit: str, x_title: str) -> Chart:
    levels = {point.series for point in points}
    each = (
        f"“{wording.name(*levels)}”"
        if len(levels) == 1
        else f"Each {wording.in_a_sentence(canvas.slicing.field.name)}"
    )
    return Chart(
        key=key,
        title=title,
        caption=f"{each} minus “{canvas.comparison.baseline}”. Lines are 95% intervals, each taken alone.",
        kind="rows",
        x_title=x_title,
        y_title="Difference",
        unit=unit,
        points=points,
        categories=list(dict.fromkeys(point.x for point in points)),
        marks=[Mark("x", 0, "")],
        is_signed=True,
    )


def _each_participant(canvas: Canvas, measure: Ratio | Quantile) -> Chart:
    steps = curves.by_value(canvas.drawn, canvas.split, "participant", [measure], most=_PARTICIPANTS_DRAWN)
    return Chart(
        key="paired-values",
        title="Each participant",
        caption=f"A line joins one person's values, for up to the {_PARTICIPANTS_DRAWN} most active.",
        kind="pairs",
        x_title=canvas.label,
        y_title=measure.label_for(canvas.settings),
        unit=measure.unit,
        points=[point(row, x=row.group[SERIES], name=participant) for participant, row in steps],
        categories=canvas.series,
    )


CHAPTER = Chapter(
    slug="compare",
    title="Compare",
    applies=lambda canvas: canvas.series_count > 1,
    build=_build,
    paper_heading="Conditions compared",
)

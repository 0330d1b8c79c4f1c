"""The kinds of plot that the pages, the paper and the notebook share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from firststrike.analysis.measures import curves
from firststrike.analysis.measures.definition import Basis, Measure, Quantile, Ratio
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.bins import Bins
from firststrike.analysis.query.matches import Match
from firststrike.errors import BadInput
from firststrike.model.dimensions import dimension
from firststrike.model.events.fields import Kind
from firststrike.reports.charts.canvas import SERIES_DRAWN, Canvas
from firststrike.reports.charts.chart import Chart, Plot, point
from firststrike.reports.document.results_table import SERIES, Measures

# Each slice has a row of its own, so there is room for more of them than as series.
ROWS_DRAWN = 24
_MOST_CATEGORIES = 200
_BETTER = {"higher": "Higher is better. ", "lower": "Lower is better. ", "neither": ""}
# For each place along the axis, what an interaction must match to count there.
Steps = Mapping[Any, Sequence[Match]]


def distribution(canvas: Canvas, basis: Basis, steps: Steps, *, x: str, y: str) -> Plot:
    """Bars of the share of the basis's rows in each step, without the steps that nothing falls in."""
    shares = curves.shares(canvas.drawn, canvas.split, basis, steps)
    return Plot("bars", [point(row, x=step) for step, row in shares if row.size], x, y, "share", list(steps))


def line(canvas: Canvas, measure: Measure, steps: Iterable[curves.Step], *, x: str) -> Plot:
    """Through those of the steps that are of this measure, which stand at numbers or dates."""
    points = [point(row, x=step) for step, row in steps if row.metric == measure.key]
    return Plot("line", points, x, measure.label_for(canvas.settings), measure.unit)


def by_bin(canvas: Canvas, measure: Ratio | Quantile, bins: Bins, *, x: str) -> Plot:
    """A line through the bins."""
    steps = curves.by_bin(canvas.drawn, canvas.split, bins, measure)
    return replace(line(canvas, measure, steps, x=x), categories=bins.labels)


def hardest_first(canvas: Canvas, measure: Ratio, name: str, *, most: int) -> Plot:
    """A row for each of the values of a dimension at which the measure is lowest."""
    values, steps = curves.hardest_first(canvas.drawn, canvas.split, name, measure)
    return replace(
        line(canvas, measure, steps, x=dimension(name).label), kind="rows", categories=values[:most]
    )


def by_slice(canvas: Canvas, measures: Measures) -> list[Chart]:
    """For each measure that has values, a chart with a row for each of the canvas's slices, if it has several."""
    if not canvas.is_split:
        return []
    sample = canvas.analysis.sample.largest(canvas.slicing.values, ROWS_DRAWN)
    levels = canvas.slicing.present(sample).to_list()
    steps = [
        curves.Step(row.group[SERIES], row) for row in estimate(sample, by=[canvas.split], measures=measures)
    ]
    largest = f" These are the {ROWS_DRAWN} largest." if canvas.series_count > ROWS_DRAWN else ""
    charts = []
    for measure in measures:
        plot = line(canvas, measure, steps, x=canvas.label)
        key = f"{measure.key}-by-{canvas.slicing.field.name.partition('.')[0]}"
        caption = f"{_BETTER[measure.better]}Lines are 95% intervals.{largest}"
        charts.append(Chart(key, plot.y_title, caption, replace(plot, kind="rows", categories=levels)))
    return [chart for chart in charts if chart.plot.points]


def measure_chart(canvas: Canvas, measure: Ratio | Quantile, *, by: Sequence[str]) -> Chart:
    """The first dimension runs along the axis, and a second gives the series. Names make rows, and numbers a line."""
    if len(by) > 2:
        raise BadInput(
            "bad_parameter", "A chart is split by at most two dimensions: its axis, then its colors."
        )
    axis, series = map(dimension, [*by, "condition", "condition"][:2])
    figures = estimate(canvas.analysis.sample, by=by, measures=[measure])
    points = [
        point(row, x=row.group.get(axis.name), series=series.name) for row in figures if row.value is not None
    ]
    names, label = list(dict.fromkeys(point.x for point in points)), measure.label_for(canvas.settings)
    if axis.kind == Kind.NAME:
        _check_room(axis.name, len(names), most=_MOST_CATEGORIES)
        categories = sorted(names, key=canvas.palette.place) if axis.name == "condition" else names
        plot = Plot("rows", points, axis.label, label, measure.unit, categories)
    else:
        plot = Plot(
            "line", [point for point in points if point.x is not None], axis.label, label, measure.unit
        )
    if axis.kind == Kind.DATE:
        plot.points = [replace(point, x=point.x.isoformat()) for point in plot.points]
    if len(by) == 2:
        _check_room(series.name, len({point.series for point in points}), most=SERIES_DRAWN)
    plot.has_own_series = series.name != "condition"
    return Chart(f"{measure.key}-by-{axis.name}", label, "With 95% intervals.", plot)


def _check_room(name: str, count: int, *, most: int) -> None:
    if count > most:
        message = f"{name} has {count:,} values here, and a chart has room for {most}. Filter to fewer."
        raise BadInput("too_many_groups", message)

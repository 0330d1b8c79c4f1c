"""One measure, split by dimensions, as a chart."""

from collections.abc import Sequence
from dataclasses import replace

from firststrike.errors import BadInput
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.events.dimensions import dimension
from firststrike.events.fields import Kind
from firststrike.reports.charts.canvas import SERIES, SERIES_DRAWN, Canvas
from firststrike.reports.charts.chart import Chart, point

ROWS_DRAWN = 24
_MOST_CATEGORIES = 200
_BETTER = {"higher": "Higher is better. ", "lower": "Lower is better. ", "neither": ""}


def by_slice(canvas: Canvas, measures: Sequence[Ratio | Quantile]) -> list[Chart]:
    """For each measure that has values, a chart with a row for each of the canvas's slices, if it has several."""
    if canvas.series_count < 2:
        return []
    # Each slice has a row of its own here, so there is room for more of them than elsewhere.
    sample = canvas.analysis.sample.largest(canvas.slicing.values, ROWS_DRAWN)
    rows = estimate(sample, by=[canvas.split], measures=measures)
    largest = f" These are the {ROWS_DRAWN} largest." if canvas.series_count > ROWS_DRAWN else ""
    charts = [
        Chart(
            key=f"{measure.key}-by-{canvas.slicing.field.name.partition('.')[0]}",
            title=measure.label_for(canvas.settings),
            caption=f"{_BETTER[measure.better]}Lines are 95% intervals.{largest}",
            kind="rows",
            x_title=canvas.label,
            y_title=measure.label_for(canvas.settings),
            unit=measure.unit,
            points=[point(row, x=row.group[SERIES]) for row in rows if row.metric == measure.key],
            categories=canvas.slicing.present(sample).to_list(),
        )
        for measure in measures
    ]
    return [chart for chart in charts if chart.points]


def measure_chart(canvas: Canvas, measure: Ratio | Quantile, *, by: Sequence[str]) -> Chart:
    """The first dimension runs along the axis, and a second gives the series. Names make rows, and numbers a line."""
    if len(by) > 2:
        raise BadInput(
            "bad_parameter", "A chart is split by at most two dimensions: its axis, then its colors."
        )
    rows = [
        row for row in estimate(canvas.analysis.sample, by=by, measures=[measure]) if row.value is not None
    ]
    axis = dimension(by[0] if by else "condition")
    series = dimension(by[1] if len(by) == 2 else "condition")
    names = _values(canvas, rows, axis.name)
    is_line = axis.kind != Kind.NAME
    if not is_line and len(names) > _MOST_CATEGORIES:
        raise _too_many(len(names), axis.name, _MOST_CATEGORIES)
    if len(by) == 2 and (count := len(_values(canvas, rows, series.name))) > SERIES_DRAWN:
        raise _too_many(count, series.name, SERIES_DRAWN)

    points = [point(row, x=row.group.get(axis.name), series=series.name) for row in rows]
    if is_line:
        points = [found for found in points if found.x is not None]
    if axis.kind == Kind.DATE:
        points = [replace(found, x=found.x.isoformat()) for found in points]
    label = measure.label_for(canvas.settings)
    return Chart(
        key=f"{measure.key}-by-{axis.name}",
        title=label,
        caption="With 95% intervals.",
        kind="line" if is_line else "rows",
        x_title=axis.label,
        y_title=label,
        unit=measure.unit,
        points=points,
        categories=None if is_line else names,
        series_title=series.label,
        has_own_series=series.name != "condition",
    )


def _values(canvas: Canvas, rows: Sequence[Row], name: str) -> list[str | None]:
    found = list(dict.fromkeys(row.group.get(name) for row in rows))
    return sorted(found, key=canvas.palette.place) if name == "condition" else found


def _too_many(count: int, name: str, most: int) -> BadInput:
    message = f"{name} has {count:,} values here, and a chart has room for {most}. Filter to fewer."
    return BadInput("too_many_groups", message)

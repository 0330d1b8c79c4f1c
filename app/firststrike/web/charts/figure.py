"""Builds a chart's Plotly figure, as plain JSON: importing Plotly's Python classes would take a second."""

import html
from itertools import groupby
from typing import Any

from firststrike.reports import wording
from firststrike.web.charts.chart import Chart, Mark, Point
from firststrike.web.charts.palette import Palette

Json = dict[str, Any]
HEIGHT = 300
_UNIT_NAMES = {"share": "%", "ms": "ms", "attempts": "attempts", "rating": "rating"}
_GOLDEN = 0.6180339887


def text(value: object, limit: int = 200) -> str:
    """Plotly reads tags in labels, so users' text is escaped."""
    words = " ".join(wording.name(value).split())
    return html.escape(words if len(words) <= limit else words[: limit - 1] + "…", quote=False)


def figure(chart: Chart, palette: Palette) -> Json:
    # Categories stand at numbers, or Plotly would read names such as 007 as numbers and dates.
    places = None if chart.categories is None else {name: at for at, name in enumerate(chart.categories)}
    series: dict[str | None, list[Point]] = {}
    for point in chart.points:
        if places is None or point.x in places:
            series.setdefault(point.series, []).append(point)
    names = sorted(series, key=palette.place)
    one_each = all(point.x == point.series for point in chart.points)
    sideways = chart.kind in ("rows", "strip")
    traces = [_joins(chart, places)] if chart.kind == "pairs" and places and series else []
    for index, name in enumerate(names):
        points = series[name]
        if places is not None:
            points.sort(key=lambda point: places[point.x])
        xs = [point.x if places is None else places[point.x] for point in points]
        if chart.kind == "strip":
            xs = [x + ((turn * _GOLDEN) % 1 - 0.5) * 0.6 for turn, x in enumerate(xs)]
        elif chart.kind == "rows" and not one_each:
            xs = [x + (index - (len(names) - 1) / 2) * min(0.26, 0.7 / len(names)) for x in xs]
        if chart.kind == "line" and len(points) > 1 and len(names) <= 3:
            traces += _bands(points, xs, name, palette)
        traces.append(_trace(chart, points, xs, name, palette))
    category_axis, value_axis = _category_axis(chart, sideways), _value_axis(chart, sideways)
    layout = {
        "xaxis": value_axis if sideways else category_axis,
        "yaxis": category_axis if sideways else value_axis,
        "showlegend": len(names) > 1 and not one_each,
        "barmode": "overlay" if one_each else "group",
        "bargap": 0.25,
        "barcornerradius": 3,
        "height": HEIGHT,
        "shapes": [_line(mark) for mark in chart.marks],
    }
    if chart.kind == "pairs":
        layout["height"] = 460
    if sideways:
        each = (
            max(60, 200 // max(len(names), 1))
            if chart.kind == "strip"
            else 42
            if one_each
            else 14 + 9 * len(names)
        )
        layout["height"] = max(170, 90 + each * len(chart.categories or ()))
    return {"data": traces, "layout": layout}


def _trace(chart: Chart, points: list[Point], xs: list[Any], name: str | None, palette: Palette) -> Json:
    values = [point.value for point in points]
    color = palette.color(name)
    trace: Json = {
        "name": text(name, 40),
        "legendgroup": str(palette.place(name)),
        "hovertext": [_hover(chart, point) for point in points],
        "hoverinfo": "text",
        "customdata": [point.link for point in points],
        "x": xs,
        "y": values,
    }
    bars = {
        "array": [None if p.high is None else p.high - (p.value or 0) for p in points],
        "arrayminus": [None if p.low is None else (p.value or 0) - p.low for p in points],
        "thickness": 2,
        "width": 0,
        "color": color,
    }
    if chart.kind == "bars":
        return trace | {"type": "bar", "marker": {"color": color}}
    marker: Json = {"color": color, "symbol": palette.symbol(name), "size": 6 if chart.kind == "line" else 10}
    trace |= {"type": "scatter", "mode": "markers", "marker": marker, "cliponaxis": False}
    if chart.kind == "rows":
        if all(point.x == point.series for point in points):
            figures = [wording.number(value, chart.unit) for value in values]
            trace |= {"mode": "markers+text", "text": figures, "textposition": "top center"}
        return trace | {"x": values, "y": xs, "error_x": bars}
    if chart.kind == "strip":
        largest = max(point.denominator or 1 for point in chart.points)
        top = 16 if len(chart.points) < 200 else 6
        sizes = [round(4 + top * ((point.denominator or 1) / largest) ** 0.5, 1) for point in points]
        return trace | {
            "x": values,
            "y": xs,
            "marker": marker | {"size": sizes, "opacity": 0.6, "line": {"width": 0}},
        }
    if chart.kind == "pairs":
        return trace | {"marker": marker | {"size": 8, "opacity": 0.7}}
    if len(points) == 1:
        return trace | {"error_y": bars}
    marker["symbol"] = [palette.symbol(name) + "-open" * point.is_thin for point in points]
    return trace | {"mode": "lines+markers", "line": {"color": color, "width": 2}}


def _joins(chart: Chart, places: dict[Any, int]) -> Json:
    paths: dict[str | None, list[tuple[int, float | None]]] = {}
    for point in chart.points:
        if point.x in places:
            paths.setdefault(point.name, []).append((places[point.x], point.value))
    xs, ys = zip(*(stop for path in paths.values() for stop in (*sorted(path), (None, None))), strict=True)
    line = {"color": "rgba(138,144,160,0.45)", "width": 1}
    return {
        "type": "scatter",
        "mode": "lines",
        "x": xs,
        "y": ys,
        "line": line,
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _bands(points: list[Point], xs: list[Any], name: str | None, palette: Palette) -> list[Json]:
    """One for each run of points with intervals: a band that closed over a gap would claim certainty there."""
    runs = groupby(zip(points, xs, strict=True), lambda pair: pair[0].low is not None and not pair[0].is_thin)
    return [_band(list(run), name, palette) for has_interval, run in runs if has_interval]


def _band(run: list[tuple[Point, Any]], name: str | None, palette: Palette) -> Json:
    xs, lows, highs = [x for _, x in run], [point.low for point, _ in run], [point.high for point, _ in run]
    return {
        "type": "scatter",
        "mode": "none",
        "x": xs + xs[::-1],
        "y": highs + lows[::-1],
        "fill": "toself",
        "fillcolor": palette.tint(name, 0.13),
        "legendgroup": str(palette.place(name)),
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _hover(chart: Chart, point: Point) -> str:
    names = dict.fromkeys(text(part, 60) for part in (point.name, point.series, point.x) if part is not None)
    number, interval = chart.written(point)
    value = f"<b>{number}</b>" + f" ({interval})" * (point.low is not None)
    return "<br>".join(filter(None, (" · ".join(names), value, point.counts(chart.unit))))


def _category_axis(chart: Chart, sideways: bool) -> Json:
    axis: Json = {"title": {"text": "" if sideways else text(chart.x_title)}, "showgrid": False}
    if chart.categories is None:
        return axis | {"zeroline": False}
    count = len(chart.categories)
    return axis | {
        "tickmode": "array",
        "tickvals": list(range(count)),
        "ticktext": [
            _tick(name, sideways) if count > 1 or name is not None else "All" for name in chart.categories
        ],
        "ticklabeloverflow": "allow",
        "autotickangles": [0, -45],
        "range": [count - 0.5, -0.5] if sideways else [-0.5, count - 0.5],
        "zeroline": False,
    }


def _tick(name: object, sideways: bool) -> str:
    label = text(name, 28)
    return label if sideways else label.replace(" ", "<br>").replace("–", "–<br>")


def _value_axis(chart: Chart, sideways: bool) -> Json:
    unit = _UNIT_NAMES.get(chart.unit)
    title = chart.y_title if unit is None or unit in chart.y_title.lower() else f"{chart.y_title} ({unit})"
    axis: Json = {"title": {"text": text(title)}, "showgrid": True, "zeroline": False}
    if chart.signed:
        return axis | {
            "title": {"text": title.replace("%", "points")},
            "tickformat": "+.0%" if unit == "%" else "+~r",
        }
    marks = [mark.at for mark in chart.marks if mark.axis == ("x" if sideways else "y")]
    values = [*(point.value or 0 for point in chart.points), *marks]
    # One very wide interval must not flatten everything else.
    top = max(
        [*values, *(min(point.high or 0, 2 * max(values)) for point in chart.points if not point.is_thin)],
        default=1,
    )
    if chart.unit == "share":
        return axis | {"tickformat": ".0%", "range": [0, top * 1.08 if chart.kind == "bars" else 1.02]}
    floor = 1 if chart.unit in ("attempts", "rating", "rank") else 0
    return axis | {"range": [floor, floor + max(top - floor, 0.1) * 1.1], "tickformat": ",~r"}


def _line(mark: Mark) -> Json:
    along, across = ("x", "y") if mark.axis == "x" else ("y", "x")
    return {
        "type": "line",
        f"{along}0": mark.at,
        f"{along}1": mark.at,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": "#8a90a0", "width": 1.5, "dash": "dot"},
        "label": {
            "text": text(mark.label),
            "font": {"size": 11},
            "textangle": 0,
            **({"textposition": "end", "xanchor": "right", "yanchor": "bottom"} if mark.axis == "x" else {}),
            **({"textposition": "start", "xanchor": "left", "yanchor": "bottom"} if mark.axis == "y" else {}),
        },
    }

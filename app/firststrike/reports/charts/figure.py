"""Builds a chart's Plotly figure, as plain JSON: importing Plotly's Python classes would take a second.

The figure is dark on white, for a paper or a notebook. A page's script recolors it for the theme.
"""

import html
import math
import re
import textwrap
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import Any

from firststrike.analysis.query.selection import Selection
from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import COLORS, Palette
from firststrike.reports.charts.chart import Chart, Mark, Point
from firststrike.reports.charts.drawing import Drawing
from firststrike.reports.words import wording

Json = dict[str, Any]
Link = Callable[[Selection], str]
_MOST_BANDS = 3
# Past the palette's last color, bars need a pattern to differ from the first.
_PATTERNS = ("", "/", ".")
_MARKERS: dict[str, Json] = {
    "rows": {"size": 10},
    "line": {"size": 6},
    "pairs": {"size": 8, "opacity": 0.7},
}
_HEIGHT = 300
_DAY_MS = 86_400_000
_LONGEST_LABEL, _LETTERS_IN_A_LINE = 36, 22
_LEGEND_LINE = 20
# About as many as a legend has room for across half a page.
_LETTERS_ACROSS = 60
_FONT = "Helvetica, Arial, sans-serif"
_INK, _MUTED, _GRID, _LINE, _CARD = "#1a2130", "#454d5e", "#e6e8ed", "#c9ced8", "#ffffff"
_STYLE = {
    "font": {"family": _FONT, "size": 12, "color": _MUTED},
    "paper_bgcolor": _CARD,
    "plot_bgcolor": _CARD,
    "margin": {"l": 8, "r": 18, "t": 12, "b": 8},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
    "hovermode": "closest",
    "hoverlabel": {
        "bgcolor": _CARD,
        "bordercolor": _LINE,
        "font": {"family": _FONT, "color": _INK},
        "align": "left",
    },
    "bargap": 0.25,
    "barcornerradius": 3,
}
_AXIS_STYLE = {
    "automargin": True,
    "gridcolor": _GRID,
    "linecolor": _LINE,
    "zeroline": False,
    "ticklabelstandoff": 6,
}


def text(value: object, limit: int = 200) -> str:
    """Plotly reads tags in labels, so users' text is escaped."""
    words = " ".join(wording.name(value).split())
    return html.escape(words if len(words) <= limit else words[: limit - 1] + "…", quote=False)


def figure(chart: Chart, slices: Palette, *, link: Link | None = None) -> Json:
    """`link` gives the address that a click on a point opens."""
    drawing = _Traces(chart, slices)
    categories, values = _category_axis(drawing), _value_axis(drawing)
    x_axis, y_axis = (values, categories) if drawing.is_sideways else (categories, values)
    layout = {
        **_STYLE,
        "xaxis": _AXIS_STYLE | x_axis | {"showline": True},
        "yaxis": _AXIS_STYLE | y_axis,
        "showlegend": drawing.has_a_legend,
        "barmode": "overlay" if drawing.has_a_series_each else "group",
        "height": _height(drawing) + (_legend_height(drawing) if drawing.has_a_legend else 0),
        "shapes": [_reference_line(mark) for mark in chart.marks],
    }
    return {"data": drawing.traces(link), "layout": layout}


def _legend_height(drawing: Drawing) -> int:
    """What its lines after the first would take from the plot."""
    widest = max(map(len, drawing.names)) + 6
    across = _LETTERS_ACROSS * (2 if drawing.chart.is_wide else 1)
    return _LEGEND_LINE * (math.ceil(len(drawing.names) / max(across // widest, 1)) - 1)


def _height(drawing: Drawing) -> int:
    plot, series_count = drawing.plot, max(len(drawing.series), 1)
    if not drawing.is_sideways:
        return 360 if plot.kind == "pairs" else _HEIGHT
    each = 42 if drawing.has_a_series_each else max(14 + 9 * series_count, 34)
    return max(170, 90 + each * len(plot.categories or ()))


def _title(words: str) -> Json:
    return {"text": text(words), "standoff": 10, "font": {"size": 12}}


def _category_axis(drawing: Drawing) -> Json:
    axis: Json = {"title": _title("" if drawing.is_sideways else drawing.plot.x_title), "showgrid": False}
    if drawing.plot.categories is None:
        return axis | _whole_days([str(point.x) for point in drawing.plot.points])
    labels = drawing.ticks(limit=_LONGEST_LABEL)
    if drawing.is_sideways:
        labels = ["<br>".join(map(text, textwrap.wrap(label, _LETTERS_IN_A_LINE))) for label in labels]
    else:
        labels = [text(label).replace(" ", "<br>").replace("–", "–<br>") for label in labels]
    return axis | {
        "tickmode": "array",
        "tickvals": list(range(len(labels))),
        "ticktext": labels,
        "ticklabeloverflow": "allow",
        "autotickangles": [0, -45],
        "range": [len(labels) - 0.5, -0.5] if drawing.is_sideways else [-0.5, len(labels) - 0.5],
    }


def _whole_days(places: list[str]) -> Json:
    """Over only a few dates, Plotly would put ticks at hours that no dot stands for."""
    if not places or not all(re.fullmatch(r"\d{4}-\d\d-\d\d", place) for place in places):
        return {}
    days = (date.fromisoformat(max(places)) - date.fromisoformat(min(places))).days
    return {"dtick": _DAY_MS * math.ceil((days + 1) / 7)} if days < 14 else {}


def _value_axis(drawing: Drawing) -> Json:
    plot, floor = drawing.plot, drawing.floor
    ticks = ".0%" if plot.unit == "share" else ",~r"
    axis: Json = {"title": _title(drawing.value_title), "showgrid": True, "tickformat": ticks}
    if floor is None:
        return axis | {"nticks": 7} if plot.is_signed else axis
    marks = [mark.at for mark in drawing.chart.marks if mark.axis == ("x" if drawing.is_sideways else "y")]
    # Every interval is drawn whole.
    top = max([*(max(point.value or 0, point.high or 0) for point in plot.points), *marks], default=1)
    if plot.unit == "share":
        return axis | {"range": [0, top * 1.08 if plot.kind == "bars" else 1.02]}
    # A cost may be a small part of a cent.
    least = 0.1 if plot.unit != "amount" or not top else 0
    return axis | {"range": [floor, floor + max(top - floor, least) * 1.1]}


def _reference_line(mark: Mark) -> Json:
    along, across = ("x", "y") if mark.axis == "x" else ("y", "x")
    position, anchor = ("end", "right") if mark.axis == "x" else ("start", "left")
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
            "textposition": position,
            "xanchor": anchor,
            "yanchor": "top" if mark.axis == "x" else "bottom",
        },
    }


class _Traces(Drawing):
    def traces(self, link: Link | None) -> list[Json]:
        """In the order of drawing."""
        kind = self.plot.kind
        along, across = ("y", "x") if self.is_sideways else ("x", "y")
        traces = [self._joins()] if kind == "pairs" and self.series else []
        for (name, points), shown in zip(self.series.items(), self.names, strict=True):
            if kind == "line":
                traces += [self._band(name, run) for run in self._banded_runs(points)]
            trace = {
                "name": text(shown),
                "legendgroup": str(self.palette.place(name)),
                "hovertext": [self._hover(point) for point in points],
                "hoverinfo": "text",
                "customdata": [
                    link(point.selection) if link and point.selection else None for point in points
                ],
                along: self.places(name),
                across: [point.value for point in points],
            }
            traces.append(trace | (self._bars(name, points) if kind == "bars" else self._dots(name, points)))
        return traces

    def _hover(self, point: Point) -> str:
        names = dict.fromkeys(text(part) for part in (point.name, point.series, point.x) if part is not None)
        written = self.plot.written(point)
        value = f"<b>{written.value}</b>" + ("" if point.low is None else f" ({written.interval})")
        return "<br>".join(filter(None, (" · ".join(names), value, written.counts)))

    def _error_bars(self, name: Value, points: list[Point]) -> Json:
        return {
            "array": [None if point.high is None else point.high - (point.value or 0) for point in points],
            "arrayminus": [None if point.low is None else (point.value or 0) - point.low for point in points],
            "thickness": 2,
            "width": 0,
            "color": self.palette.color(name),
        }

    def _bars(self, name: Value, points: list[Point]) -> Json:
        pattern = _PATTERNS[self.palette.place(name) // len(COLORS) % len(_PATTERNS)]
        intervals = self._error_bars(name, points) | {"thickness": 1, "color": "#7f8590"}
        marker = {"color": self.palette.color(name), "pattern": {"shape": pattern}}
        return {"type": "bar", "marker": marker, "error_y": intervals}

    def _dots(self, name: Value, points: list[Point]) -> Json:
        kind, color, symbol = self.plot.kind, self.palette.color(name), self.palette.symbol(name)
        marker = {"color": color, "symbol": symbol, **_MARKERS[kind]}
        trace: Json = {"type": "scatter", "mode": "markers", "marker": marker, "cliponaxis": False}
        if self.plot.has_intervals:
            marker["symbol"] = [f"{symbol}-open" if point.is_hollow else symbol for point in points]
        if kind == "rows":
            trace["error_x"] = self._error_bars(name, points)
            if self.has_a_series_each:
                figures = [self.plot.written(point).value for point in points]
                trace |= {"mode": "markers+text", "text": figures, "textposition": "top center"}
        elif kind == "line":
            # An interval that no band shows is drawn as a thin line.
            banded = {point.x for run in self._banded_runs(points) for point in run}
            alone = [replace(point, low=None, high=None) if point.x in banded else point for point in points]
            trace |= {"mode": "lines+markers", "line": {"color": color, "width": 2}}
            trace["error_y"] = self._error_bars(name, alone) | {"thickness": 1}
        return trace

    def _joins(self) -> Json:
        """A grey line through each person's dots."""
        # None breaks the line between one person and the next.
        stops = [stop for path in self.paths() for stop in (*path, None)]
        return {
            "type": "scatter",
            "mode": "lines",
            "x": [stop and self.place_of(stop) for stop in stops],
            "y": [stop and stop.value for stop in stops],
            "line": {"color": "rgba(138,144,160,0.45)", "width": 1},
            "showlegend": False,
            "hoverinfo": "skip",
        }

    def _banded_runs(self, points: list[Point]) -> list[list[Point]]:
        """Each run of points with intervals: a band that closed over a gap would claim certainty there."""
        if len(self.series) > _MOST_BANDS:
            return []
        runs = [list(run) for _, run in groupby(points, lambda point: point.low is None)]
        return [run for run in runs if len(run) > 1 and run[0].low is not None]

    def _band(self, name: Value, run: list[Point]) -> Json:
        return {
            "type": "scatter",
            "mode": "none",
            "x": [self.place_of(point) for point in (*run, *reversed(run))],
            "y": [*(point.high for point in run), *(point.low for point in reversed(run))],
            "fill": "toself",
            "fillcolor": self.palette.color(name),
            "opacity": 0.13,
            "legendgroup": str(self.palette.place(name)),
            "showlegend": False,
            "hoverinfo": "skip",
        }

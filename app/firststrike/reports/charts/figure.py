"""Builds a chart's Plotly figure, as plain JSON: importing Plotly's Python classes would take a second.

The figure is dark on white, for a paper or a notebook. A page's script recolors it for the theme.
"""

import math
import textwrap
from collections.abc import Callable

from firststrike.evaluation.selection import Selection
from firststrike.reports.charts import traces
from firststrike.reports.charts.chart import Chart, Mark
from firststrike.reports.charts.names import told_apart
from firststrike.reports.charts.palette import Palette
from firststrike.reports.charts.traces import Json, text

_HEIGHT = 300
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


def figure(chart: Chart, slices: Palette, *, link: Callable[[Selection], str] | None = None) -> Json:
    """`link` gives the address that a click on a point opens."""
    chart = chart.as_drawn()
    palette = Palette([]) if chart.has_own_series else slices
    drawing = traces.Drawing(chart, palette, link)
    is_sideways = chart.kind in ("rows", "strip")
    categories, values = _category_axis(chart, is_sideways), _value_axis(chart, is_sideways)
    x_axis, y_axis = (values, categories) if is_sideways else (categories, values)
    has_a_legend = len(drawing.series) > 1 and not drawing.has_a_series_each
    layout = {
        **_STYLE,
        "xaxis": _AXIS_STYLE | x_axis | {"showline": True},
        "yaxis": _AXIS_STYLE | y_axis,
        "showlegend": has_a_legend,
        "barmode": "overlay" if drawing.has_a_series_each else "group",
        "height": _height(chart, drawing) + (_legend_height(chart, drawing) if has_a_legend else 0),
        "shapes": [_reference_line(mark) for mark in chart.marks],
    }
    return {"data": drawing.traces(), "layout": layout}


def _legend_height(chart: Chart, drawing: traces.Drawing) -> int:
    """What its lines after the first would take from the plot."""
    widest = max(map(len, drawing.names.values())) + 6
    across = _LETTERS_ACROSS * (2 if chart.is_wide else 1)
    return _LEGEND_LINE * (math.ceil(len(drawing.names) / max(across // widest, 1)) - 1)


def _height(chart: Chart, drawing: traces.Drawing) -> int:
    series_count = max(len(drawing.series), 1)
    if chart.kind == "pairs":
        return 360
    if chart.kind == "strip":
        each = max(60, 200 // series_count)
    elif chart.kind == "rows":
        each = 42 if drawing.has_a_series_each else max(14 + 9 * series_count, 34)
    else:
        return _HEIGHT
    return max(170, 90 + each * len(chart.categories or ()))


def _title(words: str) -> Json:
    return {"text": text(words), "standoff": 10, "font": {"size": 12}}


def _category_axis(chart: Chart, is_sideways: bool) -> Json:
    axis: Json = {"title": _title("" if is_sideways else chart.x_title), "showgrid": False}
    if chart.categories is None:
        return axis
    count = len(chart.categories)
    labels = (
        ["All"] if list(chart.categories) == [None] else told_apart(chart.categories, limit=_LONGEST_LABEL)
    )
    if is_sideways:
        labels = ["<br>".join(map(text, textwrap.wrap(label, _LETTERS_IN_A_LINE))) for label in labels]
    else:
        labels = [text(label).replace(" ", "<br>").replace("–", "–<br>") for label in labels]
    return axis | {
        "tickmode": "array",
        "tickvals": list(range(count)),
        "ticktext": labels,
        "ticklabeloverflow": "allow",
        "autotickangles": [0, -45],
        "range": [count - 0.5, -0.5] if is_sideways else [-0.5, count - 0.5],
    }


def _value_axis(chart: Chart, is_sideways: bool) -> Json:
    axis: Json = {"title": _title(chart.value_title), "showgrid": True}
    if chart.is_signed:
        return axis | {"tickformat": ".0%" if chart.unit == "share" else ",~r", "nticks": 4}
    marks = [mark.at for mark in chart.marks if mark.axis == ("x" if is_sideways else "y")]
    top = _top(chart, marks)
    if chart.unit == "share":
        return axis | {"tickformat": ".0%", "range": [0, top * 1.08 if chart.kind == "bars" else 1.02]}
    floor = 1 if chart.unit in ("attempts", "rating", "rank") else 0
    if chart.unit == "number":
        return axis | {"tickformat": ",~r"}
    # A cost may be a small part of a cent.
    least = 0.1 if chart.unit != "amount" or not top else 0
    return axis | {"range": [floor, floor + max(top - floor, least) * 1.1], "tickformat": ",~r"}


def _top(chart: Chart, marks: list[float]) -> float:
    """The highest value that the axis must show. Every interval is drawn whole."""
    return max([*(max(point.value or 0, point.high or 0) for point in chart.points), *marks], default=1)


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

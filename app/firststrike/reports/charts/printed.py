"""Charts as SVG and PDF files, one column wide and in grays, which shapes, dashes and hatching tell apart.

Plotly writes such files only through a browser, which a server may lack and which calls outside. Matplotlib draws them.
"""

import io
import textwrap
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from firststrike.events.dimensions import Value
from firststrike.reports import wording
from firststrike.reports.charts.chart import Chart, Point
from firststrike.reports.charts.names import told_apart
from firststrike.reports.charts.palette import Palette
from firststrike.reports.charts.traces import Drawing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A column of the ACM and ACL templates is between 3.03 and 3.33 inches wide, and IEEE's 3.5.
COLUMN_INCHES = 3.3
_GRAYS = ("0", "0.5", "0.25", "0.65")
_FILLS = ("0.25", "0.75", "1", "0.5")
_MARKERS = "osD^vP*X<>ph"
_DASHES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_HATCHES = ("", "", "////", "", "xxxx", "....", "\\\\\\\\")
_MOST_LINES_WITH_INTERVALS = 3
_LONGEST_LABEL, _LETTERS_IN_A_LINE = 50, 20
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "grid.color": "0.88",
    "grid.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    # A dollar sign in a name is not mathematics.
    "text.parse_math": False,
    # Publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "firststrike",
}
# Matplotlib's style is global.
_ONE_AT_A_TIME = threading.Lock()


class Printed(NamedTuple):
    """One figure. `lacks_letters` says that the PDF's font has no shape for some character of a name."""

    svg: bytes
    pdf: bytes
    lacks_letters: bool


def printed(charts: Sequence[Chart], palette: Palette) -> Printed:
    """The charts as the panels of one figure, from the top down."""
    # Slow to import, and only a paper needs it.
    from matplotlib import style
    from matplotlib.figure import Figure

    panels = [_Panel(chart.as_drawn(), Palette([]) if chart.has_own_series else palette) for chart in charts]
    heights = [panel.inches for panel in panels]
    # Starting from the defaults keeps out whatever a user's matplotlibrc says.
    with (
        _ONE_AT_A_TIME,
        style.context(_STYLE, after_reset=True),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        figure = Figure(figsize=(COLUMN_INCHES, sum(heights)), layout="constrained")
        every_axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for panel, axes in zip(panels, every_axes, strict=True):
            panel.draw(axes)
        svg, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.set_layout_engine("none")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return Printed(svg.getvalue(), pdf.getvalue(), any("Glyph" in str(own.message) for own in caught))


def _label(name: object, *, width: int = _LETTERS_IN_A_LINE) -> str:
    """Wrapped into lines."""
    words = "".join(char if char.isprintable() else " " for char in wording.name(name))
    return "\n".join(textwrap.wrap(words, width))


class _Panel:
    def __init__(self, chart: Chart, palette: Palette) -> None:
        self._chart, self._palette = chart, palette
        drawing = Drawing(chart, palette, None)
        self._series, self._place_of = drawing.series, drawing.place_of
        self._has_a_series_each = drawing.has_a_series_each
        self._is_sideways = chart.kind in ("rows", "strip")
        self._scale = 100 if chart.unit == "share" else 1
        has_a_legend = len(self._series) > 1 and not self._has_a_series_each
        self._legend = [_label(name, width=44) for name in drawing.names.values()] if has_a_legend else []
        self._ticks = list(map(_label, told_apart(chart.categories or (), limit=_LONGEST_LABEL)))
        self._legend_columns = 2 if all(len(name) <= _LETTERS_IN_A_LINE for name in self._legend) else 1

    @property
    def inches(self) -> float:
        """Its height."""
        legend = 0.15 * sum(name.count("\n") + 1 for name in self._legend) / self._legend_columns
        if not self._is_sideways:
            return 2.1 + legend
        lines = max((label.count("\n") + 1 for label in self._ticks), default=1)
        marks = 3 if self._chart.kind == "strip" else 1 if self._has_a_series_each else len(self._series)
        each = 0.1 + max(0.11 * lines, 0.08 * marks)
        return 0.5 + each * len(self._chart.categories or ()) + legend

    def draw(self, axes: "Axes") -> None:
        kind = self._chart.kind
        if kind == "pairs":
            self._joins(axes)
        draw = {"bars": self._bars, "line": self._line, "rows": self._rows}.get(kind, self._dots)
        handles = [draw(axes, name, points) for name, points in self._series.items()]
        self._axes(axes)
        if self._legend:
            axes.figure.legend(handles, self._legend, loc="outside upper center", ncols=self._legend_columns)

    def _values(self, points: Sequence[Point]) -> list[float]:
        return [(point.value or 0) * self._scale for point in points]

    def _errors(self, points: Sequence[Point]) -> list[list[float]]:
        def distance(point: Point, end: float | None) -> float:
            return 0 if end is None else abs(end - (point.value or 0)) * self._scale

        return [[distance(own, own.low) for own in points], [distance(own, own.high) for own in points]]

    def _beside(self, name: Value, points: Sequence[Point], *, step: float) -> list[float]:
        """Their places along the axis of categories, with each series a step from the one before."""
        shift = (list(self._series).index(name) - (len(self._series) - 1) / 2) * step
        return [self._place_of(point) + (0 if self._has_a_series_each else shift) for point in points]

    def _look(self, name: Value) -> dict[str, Any]:
        place = self._palette.place(name)
        gray = "0" if self._has_a_series_each else _GRAYS[place % len(_GRAYS)]
        return {"color": gray, "marker": _MARKERS[place % len(_MARKERS)], "markersize": 3.5, "linewidth": 1}

    def _rows(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        places = self._beside(name, points, step=min(0.28, 0.75 / len(self._series)))
        look: dict[str, Any] = self._look(name) | {"linestyle": "", "clip_on": False}
        drawn = axes.errorbar(self._values(points), places, xerr=self._errors(points), **look)
        thin = [place for place, point in enumerate(points) if point.is_thin]
        axes.plot(self._values(points), places, markevery=thin, markerfacecolor="1", zorder=3, **look)
        return drawn

    def _line(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        is_categorical = self._chart.categories is not None
        places, values = self._beside(name, points, step=0.08 * is_categorical), self._values(points)
        look: dict[str, Any] = self._look(name) | {"clip_on": False}
        firm = [place for place, point in enumerate(points) if not point.is_thin]
        if firm and len(self._series) <= _MOST_LINES_WITH_INTERVALS:
            xs, ys = [places[own] for own in firm], [values[own] for own in firm]
            errors = self._errors([points[own] for own in firm])
            axes.errorbar(xs, ys, yerr=errors, fmt="none", color=look["color"], linewidth=0.6)
        (line,) = axes.plot(
            places, values, linestyle=_DASHES[self._palette.place(name) % len(_DASHES)], **look
        )
        thin = [place for place, point in enumerate(points) if point.is_thin]
        axes.plot(places, values, linestyle="", markevery=thin, markerfacecolor="1", **look)
        return line

    def _bars(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        width, place = 0.8 / len(self._series), self._palette.place(name)
        look: dict[str, Any] = {
            "color": _FILLS[place % len(_FILLS)],
            "hatch": _HATCHES[place % len(_HATCHES)],
        }
        places = self._beside(name, points, step=width)
        look |= {"yerr": self._errors(points), "error_kw": {"linewidth": 0.6, "ecolor": "0.1"}}
        return axes.bar(places, self._values(points), width, edgecolor="0", linewidth=0.4, **look)

    def _dots(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        places, values = [self._place_of(point) for point in points], self._values(points)
        look: dict[str, Any] = self._look(name) | {
            "linestyle": "",
            "markerfacecolor": "none",
            "markeredgewidth": 0.6,
        }
        if self._is_sideways:
            scattered = [place + Drawing.scatter(turn) for turn, place in enumerate(places)]
            return axes.plot(values, scattered, clip_on=False, **look)[0]
        return axes.plot(places, values, clip_on=False, **look)[0]

    def _joins(self, axes: "Axes") -> None:
        paths: dict[str | None, list[Point]] = {}
        for point in (point for points in self._series.values() for point in points):
            paths.setdefault(point.name, []).append(point)
        for path in paths.values():
            path.sort(key=self._place_of)
            axes.plot(list(map(self._place_of, path)), self._values(path), color="0.7", linewidth=0.5)

    def _axes(self, axes: "Axes") -> None:
        chart = self._chart
        along, values = (axes.yaxis, axes.xaxis) if self._is_sideways else (axes.xaxis, axes.yaxis)
        set_range = axes.set_xlim if self._is_sideways else axes.set_ylim
        values.set_label_text(_label(chart.value_title, width=34))
        values.grid(True)
        values.get_major_locator().set_params(nbins=5)  # type: ignore[call-arg]
        values.set_major_formatter("{x:,g}")
        for mark in chart.marks:
            line = axes.axvline if mark.axis == "x" else axes.axhline
            line(mark.at, color="0.4", linestyle=":", linewidth=0.8)
            if mark.axis == "x":
                axes.text(
                    mark.at, 1.01, mark.label, transform=axes.get_xaxis_transform(), ha="center", va="bottom"
                )
            else:
                axes.text(0.02, mark.at, mark.label, transform=axes.get_yaxis_transform(), va="bottom")
        if not chart.is_signed and chart.unit != "number":
            is_whole_scale = chart.unit == "share" and chart.kind != "bars"
            set_range(
                1 if chart.unit in ("attempts", "rating", "rank") else 0, 100 if is_whole_scale else None
            )
        if not self._is_sideways:
            along.set_label_text(_label(chart.x_title, width=44))
        if chart.categories is None:
            return
        labels = ["All"] if list(chart.categories) == [None] else self._ticks
        along.set_ticks(range(len(labels)), labels)
        if self._is_sideways:
            axes.set_ylim(len(labels) - 0.5, -0.5)
        else:
            axes.set_xlim(-0.5, len(labels) - 0.5)
            if max(map(len, labels)) * len(labels) > 44:
                along.set_tick_params(labelrotation=45, labelrotation_mode="xtick")

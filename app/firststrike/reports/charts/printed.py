"""Charts as SVG and PDF files, one column wide and in grays, which shapes, dashes and hatching tell apart.

Plotly writes such files only through a browser, which a server may lack and which calls outside. Matplotlib draws them.
"""

import io
import textwrap
import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import Palette
from firststrike.reports.charts.chart import Chart, Point
from firststrike.reports.charts.drawing import Drawing
from firststrike.reports.document.text_table import one_line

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
_LETTERS_ALONG_AN_AXIS = 40
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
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

    panels = [_Panel(chart, palette) for chart in charts]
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
    return Printed(svg.getvalue(), pdf.getvalue(), any("Glyph" in str(warning.message) for warning in caught))


def _label(name: str, *, width: int = _LETTERS_IN_A_LINE) -> str:
    """Wrapped into lines."""
    return "\n".join(textwrap.wrap(one_line(name), width))


class _Panel(Drawing):
    def __init__(self, chart: Chart, slices: Palette) -> None:
        super().__init__(chart, slices)
        self._scale = 100 if self.plot.unit == "share" else 1
        self._legend = [_label(name, width=44) for name in self.names] if self.has_a_legend else []
        self._ticks = list(map(_label, self.ticks(limit=_LONGEST_LABEL)))
        self._legend_columns = 2 if all(len(name) <= _LETTERS_IN_A_LINE for name in self._legend) else 1

    @property
    def inches(self) -> float:
        """Its height."""
        legend = 0.15 * sum(name.count("\n") + 1 for name in self._legend) / self._legend_columns
        if not self.is_sideways:
            return 2.1 + legend
        lines = max((label.count("\n") + 1 for label in self._ticks), default=1)
        marks = 1 if self.has_a_series_each else len(self.series)
        each = 0.1 + max(0.11 * lines, 0.08 * marks)
        return 0.5 + each * len(self.plot.categories or ()) + legend

    def draw(self, axes: "Axes") -> None:
        kind = self.plot.kind
        for path in self.paths() if kind == "pairs" else ():
            axes.plot(list(map(self.place_of, path)), self._values(path), color="0.7", linewidth=0.5)
        draw = self._bars if kind == "bars" else self._dots
        handles = [draw(axes, name, points) for name, points in self.series.items()]
        self._axes(axes)
        if self._legend:
            axes.figure.legend(handles, self._legend, loc="outside upper center", ncols=self._legend_columns)

    def _values(self, points: Sequence[Point]) -> list[float]:
        return [(point.value or 0) * self._scale for point in points]

    def _errors(self, points: Sequence[Point]) -> list[list[float]]:
        """How far each interval reaches below its value, and above it."""
        below = [0 if point.low is None else (point.value or 0) - point.low for point in points]
        above = [0 if point.high is None else point.high - (point.value or 0) for point in points]
        return [[abs(reach) * self._scale for reach in side] for side in (below, above)]

    def _bars(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        width, place = 0.8 / len(self.series), self.palette.place(name)
        look: dict[str, Any] = {"edgecolor": "0", "linewidth": 0.4}
        look |= {"color": _FILLS[place % len(_FILLS)], "hatch": _HATCHES[place % len(_HATCHES)]}
        look |= {"yerr": self._errors(points), "error_kw": {"linewidth": 0.6, "ecolor": "0.1"}}
        return axes.bar(self.beside(name, step=width), self._values(points), width, **look)

    def _dots(self, axes: "Axes", name: Value, points: Sequence[Point]) -> Any:
        place, is_line = self.palette.place(name), self.plot.kind == "line"
        gray = "0" if self.has_a_series_each else _GRAYS[place % len(_GRAYS)]
        look: dict[str, Any] = {"color": gray, "marker": _MARKERS[place % len(_MARKERS)], "clip_on": False}
        # Without color, the intervals of lines must stand a little apart.
        places = self.beside(name, step=0.08) if is_line and self.plot.categories else self.places(name)
        xs, ys = (self._values(points), places) if self.is_sideways else (places, self._values(points))
        if not self.plot.has_intervals:
            return axes.plot(xs, ys, linestyle="", markerfacecolor="none", markeredgewidth=0.6, **look)[0]
        if not is_line:
            axes.errorbar(xs, ys, xerr=self._errors(points), fmt="none", color=gray, clip_on=False)
        elif len(self.series) <= _MOST_LINES_WITH_INTERVALS:
            axes.errorbar(xs, ys, yerr=self._errors(points), fmt="none", color=gray, linewidth=0.6)
        (line,) = axes.plot(xs, ys, linestyle=_DASHES[place % len(_DASHES)] if is_line else "", **look)
        thin = [turn for turn, point in enumerate(points) if point.is_hollow]
        axes.plot(xs, ys, linestyle="", markevery=thin, markerfacecolor="1", **look)
        return line

    def _axes(self, axes: "Axes") -> None:
        plot = self.plot
        along, values = (axes.yaxis, axes.xaxis) if self.is_sideways else (axes.xaxis, axes.yaxis)
        set_range = axes.set_xlim if self.is_sideways else axes.set_ylim
        values.set_label_text(_label(self.value_title, width=34))
        values.grid(True)
        values.get_major_locator().set_params(nbins=5)  # type: ignore[call-arg]
        values.set_major_formatter("{x:,g}")
        # No chart of the paper has a mark on the other axis.
        for mark in self.chart.marks:
            axes.axvline(mark.at, color="0.4", linestyle=":", linewidth=0.8)
            axes.text(
                mark.at, 1.01, mark.label, transform=axes.get_xaxis_transform(), ha="center", va="bottom"
            )
        if self.floor is not None:
            set_range(self.floor, 100 if plot.unit == "share" and plot.kind != "bars" else None)
        if not self.is_sideways:
            along.set_label_text(_label(plot.x_title, width=44))
        if plot.categories is None:
            return
        labels = self._ticks
        along.set_ticks(range(len(labels)), labels)
        if self.is_sideways:
            axes.set_ylim(len(labels) - 0.5, -0.5)
        else:
            axes.set_xlim(-0.5, len(labels) - 0.5)
            if (max(map(len, labels)) + 1) * len(labels) > _LETTERS_ALONG_AN_AXIS:
                along.set_tick_params(labelrotation=45, labelrotation_mode="xtick")

"""Where a chart's points stand. Plotly and Matplotlib both draw from this."""

from dataclasses import replace
from typing import Any

from firststrike.model.dimensions import Value
from firststrike.reports.charts.canvas import Palette
from firststrike.reports.charts.chart import Chart, Plot, Point
from firststrike.reports.words.wording import told_apart

_LONGEST_IN_A_LEGEND = 40
_UNIT_NAMES = {
    "share": "%",
    "points": "points",
    "ms": "ms",
    "seconds": "s",
    "attempts": "attempts",
    "rating": "rating",
}


class Drawing:
    """A chart's points, sorted into series.

    Attributes:
        has_a_series_each: Every category is a series of its own, so no legend is needed.
        floor: Where the axis of values begins; None if they may be negative.
    """

    def __init__(self, chart: Chart, slices: Palette) -> None:
        self.chart, self.plot = chart, _as_drawn(chart.plot)
        plot = self.plot
        self.palette = Palette([]) if plot.has_own_series else slices
        # Categories stand at numbers, or Plotly would read names such as 007 as numbers and dates.
        self._places = {name: place for place, name in enumerate(plot.categories or ())}
        series: dict[Value, list[Point]] = {}
        for point in plot.points:
            if plot.categories is None or point.x in self._places:
                series.setdefault(point.series, []).append(point)
        self.series = {
            name: sorted(series[name], key=self.place_of) for name in sorted(series, key=self.palette.place)
        }
        self.names = told_apart(list(self.series), limit=_LONGEST_IN_A_LEGEND)
        self.has_a_series_each = all(point.x == point.series for point in plot.points)
        self.has_a_legend = len(series) > 1 and not self.has_a_series_each
        self.is_sideways = plot.kind == "rows"
        self.floor = (
            None
            if plot.is_signed or plot.unit == "number"
            else int(plot.unit in ("attempts", "rating", "rank"))
        )

    @property
    def value_title(self) -> str:
        """The title of the axis of values, with their unit."""
        title, unit = self.plot.y_title, _UNIT_NAMES.get(self.plot.unit)
        is_named = unit is None or unit in title.lower().split()
        return title if is_named else f"{title} ({unit})"

    def ticks(self, *, limit: int) -> list[str]:
        """The categories' names, in at most `limit` characters."""
        categories = list(self.plot.categories or ())
        return ["All"] if categories == [None] else told_apart(categories, limit=limit)

    def place_of(self, point: Point) -> Any:
        """Where it stands along the axis that is not of values."""
        return point.x if self.plot.categories is None else self._places[point.x]

    def places(self, name: Value) -> list[Any]:
        """Where a series' points are drawn along that axis, spread out so as not to hide others."""
        if self.plot.kind == "rows":
            return self.beside(name, step=min(0.26, 0.7 / len(self.series)))
        return [self.place_of(point) for point in self.series[name]]

    def beside(self, name: Value, *, step: float) -> list[float]:
        """The places of a series' points, with each series a step from the one before."""
        turn = 0 if self.has_a_series_each else list(self.series).index(name) - (len(self.series) - 1) / 2
        return [self.place_of(point) + turn * step for point in self.series[name]]

    def paths(self) -> list[list[Point]]:
        """Each person's points, to be joined by a line."""
        paths: dict[str | None, list[Point]] = {}
        for points in self.series.values():
            for point in points:
                paths.setdefault(point.name, []).append(point)
        return [sorted(path, key=self.place_of) for path in paths.values()]


def _as_drawn(plot: Plot) -> Plot:
    """In the unit that its axis names. Many series of bars would be slivers, and become lines."""
    if plot.kind == "bars" and plot.unit == "share" and plot.is_crowded:
        return replace(plot, kind="line")
    if plot.unit == "duration":
        return _in_unit(plot, "seconds", per=1000)
    return _in_unit(plot, "points", per=0.01) if plot.is_signed and plot.unit == "share" else plot


def _in_unit(plot: Plot, unit: str, *, per: float) -> Plot:
    points = []
    for point in plot.points:
        value, low, high = (each and each / per for each in (point.value, point.low, point.high))
        points.append(replace(point, value=value, low=low, high=high))
    return replace(plot, unit=unit, points=points)

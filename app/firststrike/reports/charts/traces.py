"""A chart's points as Plotly traces."""

import html
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

from firststrike.evaluation.selection import Selection
from firststrike.events.dimensions import Value
from firststrike.reports import wording
from firststrike.reports.charts.chart import Chart, Point
from firststrike.reports.charts.names import told_apart
from firststrike.reports.charts.palette import COLORS, Palette

Json = dict[str, Any]
# Stepping by this spreads dots evenly, and in the same way every time.
_GOLDEN_RATIO = 0.6180339887
_MOST_BANDS = 3
LONGEST_IN_A_LEGEND = 40
# Past the palette's last color, bars need a pattern to differ from the first.
_PATTERNS = ("", "/", ".")


def text(value: object, limit: int = 200) -> str:
    """Plotly reads tags in labels, so users' text is escaped."""
    words = " ".join(wording.name(value).split())
    return html.escape(words if len(words) <= limit else words[: limit - 1] + "…", quote=False)


class Drawing:
    """A chart's points, sorted into series.

    Attributes:
        has_a_series_each: Every category is a series of its own, so no legend is needed.
    """

    def __init__(self, chart: Chart, palette: Palette, link: Callable[[Selection], str] | None) -> None:
        self._chart, self._palette, self._link = chart, palette, link
        # Categories stand at numbers, or Plotly would read names such as 007 as numbers and dates.
        self._places = {name: place for place, name in enumerate(chart.categories or ())}
        points = list(chart.points)
        if chart.categories is not None:
            points = [point for point in points if point.x in self._places]
        found: dict[Value, list[Point]] = {}
        for point in points:
            found.setdefault(point.series, []).append(point)
        self.series = {
            name: sorted(found[name], key=self.place_of) for name in sorted(found, key=palette.place)
        }
        self.names = dict(
            zip(self.series, told_apart(list(self.series), limit=LONGEST_IN_A_LEGEND), strict=True)
        )
        self.has_a_series_each = all(point.x == point.series for point in chart.points)

    @staticmethod
    def scatter(turn: int) -> float:
        """How far from its row's middle a strip's dot stands."""
        return (turn * _GOLDEN_RATIO % 1 - 0.5) * 0.6

    def place_of(self, point: Point) -> Any:
        """Where it stands along the axis that is not of values."""
        return point.x if self._chart.categories is None else self._places[point.x]

    def traces(self) -> list[Json]:
        """In the order of drawing."""
        kind = self._chart.kind
        found = [self._joins()] if kind == "pairs" and self.series else []
        draw = {
            "bars": self._bars,
            "rows": self._rows,
            "strip": self._strip,
            "pairs": self._dots,
            "line": self._line,
        }
        for name, points in self.series.items():
            if kind == "line":
                found += [self._band(name, run) for run in self._banded_runs(points)]
            found.append(self._trace(name, points) | draw[kind](name, points))
        return found

    def _trace(self, name: Value, points: list[Point]) -> Json:
        """What every kind has."""
        link = self._link
        return {
            "name": text(self.names[name]),
            "legendgroup": str(self._palette.place(name)),
            "hovertext": [self._hover(point) for point in points],
            "hoverinfo": "text",
            "customdata": [link(point.selection) if link and point.selection else None for point in points],
            "x": [self.place_of(point) for point in points],
            "y": [point.value for point in points],
        }

    def _hover(self, point: Point) -> str:
        names = dict.fromkeys(text(part) for part in (point.name, point.series, point.x) if part is not None)
        written = self._chart.written(point)
        value = (
            f"<b>{written.value}</b>" if point.low is None else f"<b>{written.value}</b> ({written.interval})"
        )
        return "<br>".join(filter(None, (" · ".join(names), value, written.counts)))

    def _scatter(self, name: Value, **marker: Any) -> Json:
        look = {"color": self._palette.color(name), "symbol": self._palette.symbol(name)}
        return {"type": "scatter", "mode": "markers", "marker": look | marker, "cliponaxis": False}

    def _error_bars(self, name: Value, points: list[Point]) -> Json:
        return {
            "array": [None if point.high is None else point.high - (point.value or 0) for point in points],
            "arrayminus": [None if point.low is None else (point.value or 0) - point.low for point in points],
            "thickness": 2,
            "width": 0,
            "color": self._palette.color(name),
        }

    def _bars(self, name: Value, points: list[Point]) -> Json:
        pattern = _PATTERNS[self._palette.place(name) // len(COLORS) % len(_PATTERNS)]
        intervals = self._error_bars(name, points) | {"thickness": 1, "color": "#7f8590"}
        marker = {"color": self._palette.color(name), "pattern": {"shape": pattern}}
        return {"type": "bar", "marker": marker, "error_y": intervals}

    def _symbols(self, name: Value, points: list[Point]) -> list[str]:
        symbol = self._palette.symbol(name)
        return [f"{symbol}-open" if point.is_thin else symbol for point in points]

    def _dots(self, name: Value, _: list[Point]) -> Json:
        return self._scatter(name, size=8, opacity=0.7)

    def _rows(self, name: Value, points: list[Point]) -> Json:
        trace = self._scatter(name, size=10, symbol=self._symbols(name, points))
        shift = 0.0
        if self.has_a_series_each:
            figures = [self._chart.written(point).value for point in points]
            trace |= {"mode": "markers+text", "text": figures, "textposition": "top center"}
        else:
            # The series of one category stand a little apart.
            count = len(self.series)
            shift = (list(self.series).index(name) - (count - 1) / 2) * min(0.26, 0.7 / count)
        return trace | {
            "x": [point.value for point in points],
            "y": [self.place_of(point) + shift for point in points],
            "error_x": self._error_bars(name, points),
        }

    def _strip(self, name: Value, points: list[Point]) -> Json:
        def weight(point: Point) -> int:
            return point.row.size if point.row else 1

        largest = max(map(weight, self._chart.points))
        widest = 16 if len(self._chart.points) < 200 else 6
        sizes = [round(4 + widest * (weight(point) / largest) ** 0.5, 1) for point in points]
        return self._scatter(name, size=sizes, opacity=0.6, line={"width": 0}) | {
            "x": [point.value for point in points],
            "y": [self.place_of(point) + self.scatter(turn) for turn, point in enumerate(points)],
        }

    def _line(self, name: Value, points: list[Point]) -> Json:
        trace = self._scatter(name, size=6, symbol=self._symbols(name, points))
        trace |= {"mode": "lines+markers", "line": {"color": self._palette.color(name), "width": 2}}
        # An interval that no band shows is drawn as a thin line.
        banded = {id(point) for run in self._banded_runs(points) for point in run}
        alone = [replace(point, low=None, high=None) if id(point) in banded else point for point in points]
        return trace | {"error_y": self._error_bars(name, alone) | {"thickness": 1}}

    def _joins(self) -> Json:
        """A grey line through each person's dots."""
        paths: dict[str | None, list[tuple[int, float | None]]] = {}
        for points in self.series.values():
            for point in points:
                paths.setdefault(point.name, []).append((self.place_of(point), point.value))
        gap = (None, None)
        stops = [stop for path in paths.values() for stop in (*sorted(path), gap)]
        return {
            "type": "scatter",
            "mode": "lines",
            "x": [x for x, _ in stops],
            "y": [y for _, y in stops],
            "line": {"color": "rgba(138,144,160,0.45)", "width": 1},
            "showlegend": False,
            "hoverinfo": "skip",
        }

    def _banded_runs(self, points: list[Point]) -> list[list[Point]]:
        """Each run of points with intervals: a band that closed over a gap would claim certainty there."""
        if len(self.series) > _MOST_BANDS:
            return []
        runs = (
            list(run)
            for has_interval, run in groupby(points, lambda own: own.low is not None)
            if has_interval
        )
        return [run for run in runs if len(run) > 1]

    def _band(self, name: Value, run: list[Point]) -> Json:
        return {
            "type": "scatter",
            "mode": "none",
            "x": [self.place_of(point) for point in (*run, *reversed(run))],
            "y": [*(point.high for point in run), *(point.low for point in reversed(run))],
            "fill": "toself",
            "fillcolor": self._palette.tint(name, 0.13),
            "legendgroup": str(self._palette.place(name)),
            "showlegend": False,
            "hoverinfo": "skip",
        }

"""A chart as data. Its figure, its table and its CSV all come from the same points."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import polars as pl

from firststrike.evaluation.curves import Step
from firststrike.evaluation.estimate import Row
from firststrike.evaluation.selection import Selection
from firststrike.events.dimensions import Value
from firststrike.reports import wording
from firststrike.reports.charts.canvas import SERIES

TABLE_ROWS_SHOWN = 100
_MOST_SERIES_OF_BARS = 5
_UNIT_NAMES = {"share": "%", "ms": "ms", "seconds": "s", "attempts": "attempts", "rating": "rating"}


@dataclass(frozen=True, kw_only=True)
class Point:
    """One mark on a chart.

    Attributes:
        name: Whose it is, where each person has a mark.
        row: The figure that it shows, if it shows one.
        selection: The interactions that it was counted over, which are `size` in number.
    """

    series: Value
    x: Any
    value: float | None
    low: float | None = None
    high: float | None = None
    name: str | None = None
    row: Row | None = None
    selection: Selection | None = None
    size: int = 0

    @property
    def is_thin(self) -> bool:
        """It rests on too few people for an interval that tells anything, and so is drawn hollow."""
        return self.row is not None and self.low is None


def point(row: Row, *, x: Any, series: str = SERIES, name: str | None = None) -> Point:
    """A row as a mark, in the series of its value in the dimension `series`."""
    return Point(
        series=row.group.get(series),
        x=x,
        value=row.value,
        low=None if row.is_too_wide else row.low,
        high=None if row.is_too_wide else row.high,
        name=name,
        row=row,
        selection=row.selection,
        size=row.size,
    )


def points(steps: Iterable[Step]) -> list[Point]:
    """A curve's marks, with a series for each slice."""
    return [point(row, x=x) for x, row in steps]


def bars(steps: Iterable[Step]) -> list[Point]:
    """As `points`, without the steps that nothing falls in."""
    return points(step for step in steps if step.row.size)


class Mark(NamedTuple):
    """A reference line."""

    axis: Literal["x", "y"]
    at: Any
    label: str


class TableRow(NamedTuple):
    """A point as a line of its chart's table."""

    names: list[str]
    figures: wording.Figures
    selection: Selection | None
    size: int


@dataclass(kw_only=True)
class Chart:
    """What to draw.

    Attributes:
        kind: "rows" has a dot and an interval for each category, down the side. "strip" has a dot for each
            `Point.name`. "pairs" is the same upright, with each name's dots joined.
        categories: Orders a categorical x, and draws only those. Without it, x is a number or a date.
        has_own_series: Its series are not the slices of the page, whose title and colors they otherwise get.
        is_signed: The values are differences.
        opens, sort: The page that lists a point's selection, and in what order.
    """

    key: str
    title: str
    caption: str
    kind: Literal["bars", "line", "rows", "strip", "pairs"]
    x_title: str
    y_title: str
    unit: str
    points: Sequence[Point]
    categories: Sequence[Any] | None = None
    marks: Sequence[Mark] = ()
    series_title: str = "Condition"
    has_own_series: bool = False
    is_signed: bool = False
    is_wide: bool = False
    opens: str = "interactions"
    sort: str = ""

    def __post_init__(self) -> None:
        self.points = [point for point in self.points if point.value is not None]
        if self.kind in ("bars", "line") and self._series_count > _MOST_SERIES_OF_BARS:
            self.is_wide = True
        hollow = " A hollow dot has no interval: there are too few people to tell."
        if self.kind in ("line", "rows") and any(point.is_thin for point in self.points):
            self.caption = self.caption.removesuffix(hollow) + hollow

    @property
    def _series_count(self) -> int:
        return len({point.series for point in self.points})

    @property
    def value_title(self) -> str:
        """The title of the axis of values, with their unit."""
        unit = "points" if self.is_signed and self.unit == "share" else _UNIT_NAMES.get(self.unit)
        is_named = unit is None or (len(unit) > 1 and unit in self.y_title.lower())
        return self.y_title if is_named else f"{self.y_title} ({unit})"

    def as_drawn(self) -> "Chart":
        """Durations are held in ms, but drawn in seconds. Many series of bars would be slivers, and become lines."""
        if self.kind == "bars" and self.unit == "share" and self._series_count > _MOST_SERIES_OF_BARS:
            return replace(self, kind="line")
        if self.unit != "duration":
            return self

        def scaled(ms: float | None) -> float | None:
            return None if ms is None else ms / 1000

        points = [
            replace(own, value=scaled(own.value), low=scaled(own.low), high=scaled(own.high))
            for own in self.points
        ]
        return replace(self, unit="seconds", points=points)

    def written(self, point: Point) -> wording.Figures:
        """A point's value, interval and counts."""
        if self.is_signed:
            value = wording.signed(point.value, self.unit)
            interval = wording.signed_interval(point.low, point.high, self.unit)
        else:
            value = wording.number(point.value, self.unit)
            interval = wording.interval(point.low, point.high, self.unit)
        if point.row and point.row.is_too_wide:
            interval = wording.TOO_FEW
        return wording.Figures(value, interval, wording.counts(point.row, self.unit) if point.row else "")

    def _names(self) -> dict[str, list[Any]]:
        """The columns that tell the points apart."""
        columns: dict[str, list[Any]] = {}
        if any(point.series is not None for point in self.points):
            columns[self.series_title] = [point.series for point in self.points]
        columns[self.x_title] = [point.x for point in self.points]
        if any(point.name is not None for point in self.points):
            columns["Participant"] = [point.name for point in self.points]
        return columns

    def table(self) -> tuple[list[str], list[TableRow]]:
        """The headings, and the first rows."""
        names = self._names()
        rows = [
            TableRow(
                [wording.name(column[index]) for column in names.values()],
                self.written(point),
                point.selection,
                point.size,
            )
            for index, point in enumerate(self.points[:TABLE_ROWS_SHOWN])
        ]
        return [*names, self.y_title, "95% interval", "Counts"], rows

    def frame(self) -> pl.DataFrame:
        """Every point, unrounded."""
        figures = {
            "value": [point.value for point in self.points],
            "low": [point.row.low if point.row else point.low for point in self.points],
            "high": [point.row.high if point.row else point.high for point in self.points],
            "numerator": [point.row.numerator if point.row else None for point in self.points],
            "denominator": [point.row.denominator if point.row else None for point in self.points],
        }
        names = {}
        for title, column in self._names().items():
            name = title.lower().replace(" ", "_")
            # A key of the metadata may be called anything.
            names[f"{name}_group" if name in figures or name in names else name] = column
        return pl.DataFrame(
            names | figures, schema_overrides=dict.fromkeys(figures, pl.Float64), strict=False
        )


def of_a_variant(own: Point) -> Point:
    """The point of a measure under other terms, such as a threshold. Its rows' page must not state the usual figure."""
    return replace(own, selection=own.selection and replace(own.selection, gives_figure=False))

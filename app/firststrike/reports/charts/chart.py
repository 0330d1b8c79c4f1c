"""A chart as data. Its figure, its table and its CSV all come from the same points."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, NamedTuple

import polars as pl

from firststrike.analysis.measures.estimate import Row
from firststrike.analysis.measures.evidence import BY_CLICKS, Evidence
from firststrike.analysis.query.selection import Selection
from firststrike.model.dimensions import Value
from firststrike.reports.document.results_table import SERIES
from firststrike.reports.words import wording

_MOST_SERIES_OF_BARS = 5
PlotKind = Literal["bars", "line", "rows", "pairs"]


@dataclass(frozen=True, kw_only=True)
class Point:
    """One mark on a chart.

    Attributes:
        name: Whose it is, where each person has a mark.
        row: The figure that it shows, if it shows one.
        selection: The interactions that it was counted over, which are `size` in number.
        is_left_uncorrected: It rests on clicks, beside points that a sample of labels corrects.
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
    is_a_difference: bool = False
    is_left_uncorrected: bool = False

    @property
    def evidence(self) -> Evidence | None:
        """What its right answers rest on."""
        return self.row.evidence if self.row else None

    @property
    def is_hollow(self) -> bool:
        """How a dot is drawn that is less to be trusted than the others."""
        return self.is_thin or self.is_left_uncorrected

    @property
    def is_thin(self) -> bool:
        """It rests on too few people for an interval that tells anything."""
        return (self.row is not None or self.is_a_difference) and self.low is None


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


def of_a_variant(mark: Point) -> Point:
    """The point of a measure under other terms, such as a threshold. Its rows' page must not state the usual figure."""
    return replace(mark, selection=mark.selection and replace(mark.selection, gives_figure=False))


class Mark(NamedTuple):
    """A reference line."""

    axis: Literal["x", "y"]
    at: Any
    label: str


@dataclass
class Plot:
    """What to draw.

    Attributes:
        kind: "rows" has a dot and an interval for each category, down the side. "pairs" has a dot for each
            `Point.name` in each category, with each name's dots joined.
        categories: Orders a categorical x, and draws only those. Without it, x is a number or a date.
        has_own_series: Its series are not the slices of the page, whose title and colors they otherwise get.
        is_signed: The values are differences.
    """

    kind: PlotKind
    points: Sequence[Point]
    x_title: str
    y_title: str
    unit: str
    categories: Sequence[Any] | None = None
    _: KW_ONLY
    series_title: str = "Condition"
    has_own_series: bool = False
    is_signed: bool = False

    def __post_init__(self) -> None:
        self.points = [point for point in self.points if point.value is not None]
        if any(point.evidence == "sample" for point in self.points):
            self.points = [
                replace(each, is_left_uncorrected=each.evidence in BY_CLICKS) for each in self.points
            ]

    @property
    def has_intervals(self) -> bool:
        """Whether its dots are figures with intervals, and not each person's own value."""
        return self.kind in ("line", "rows")

    @property
    def is_crowded(self) -> bool:
        """Whether it has more series of bars or lines than half a page has room for."""
        series = {point.series for point in self.points}
        return self.kind in ("bars", "line") and len(series) > _MOST_SERIES_OF_BARS

    def written(self, point: Point) -> wording.Figures:
        """A point's value, interval and counts."""
        unit = self.unit
        if self.is_signed:
            ends = wording.signed_interval(point.low, point.high, unit)
            return wording.Figures(wording.signed(point.value, unit), ends, "")
        if point.row is None:
            return wording.Figures(wording.number(point.value, unit), wording.NOT_MEASURED, "")
        ends = wording.TOO_FEW if point.row.is_too_wide else wording.interval(point.low, point.high, unit)
        return wording.Figures(wording.number(point.value, unit), ends, wording.counts(point.row, unit))

    def names(self) -> dict[str, list[Any]]:
        """The columns that tell the points apart, by their headings."""
        columns: dict[str, list[Any]] = {}
        if any(point.series is not None for point in self.points):
            columns[self.series_title] = [point.series for point in self.points]
        columns[self.x_title] = [point.x for point in self.points]
        if any(point.name is not None for point in self.points):
            columns["Participant"] = [point.name for point in self.points]
        return columns


@dataclass
class Chart:
    """A plot with its words. A click on a point lists its selection, in the order `sort`."""

    key: str
    title: str
    caption: str
    plot: Plot
    _: KW_ONLY
    marks: Sequence[Mark] = ()
    is_wide: bool = False
    sort: str = ""

    def __post_init__(self) -> None:
        self.is_wide |= self.plot.is_crowded
        if judged_by := wording.judged_by(point.evidence for point in self.plot.points):
            self.caption = f"{self.caption} {judged_by}".strip()
        if self.plot.has_intervals and any(point.is_thin for point in self.plot.points):
            self.caption += " A hollow dot has no interval: the data are too few, or too alike, to tell."
        if any(point.is_left_uncorrected for point in self.plot.points):
            self.caption += (
                " Dots with too few sampled labels are hollow: they go by clicks, and may be too high."
            )

    def frame(self) -> pl.DataFrame:
        """Every point, unrounded. Differences carry the caption, which says what was subtracted from what."""
        points = self.plot.points
        figures = {
            "value": [point.value for point in points],
            "low": [(point.row or point).low for point in points],
            "high": [(point.row or point).high for point in points],
            "numerator": [point.row.numerator if point.row else None for point in points],
            "denominator": [point.row.denominator if point.row else None for point in points],
        }
        evidence = [point.evidence for point in points]
        names: dict[str, list[Any]] = {}
        for title, column in self.plot.names().items():
            name = title.lower().replace(" ", "_")
            # A key of the metadata may be called anything.
            names[f"{name}_group" if name in (*figures, *names, "evidence") else name] = column
        about: dict[str, list[Any]] = {"evidence": evidence} if any(evidence) else {}
        if self.plot.is_signed:
            about["about"] = [self.caption] * len(points)
        types = dict.fromkeys(figures, pl.Float64)
        return pl.DataFrame(names | figures | about, schema_overrides=types, strict=False)

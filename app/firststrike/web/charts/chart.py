"""A chart as data. Its figure, its table and its CSV all come from the same points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import polars as pl

from firststrike.reports import wording

TABLE_ROWS_SHOWN = 100
THIN_BELOW = 4


class Point(NamedTuple):
    series: str | None
    x: Any
    value: float | None
    low: float | None = None
    high: float | None = None
    numerator: float | None = None
    denominator: float | None = None
    link: str | None = None
    clusters: int | None = None
    name: str | None = None

    @property
    def is_thin(self) -> bool:
        """Too few people for an interval that would fit on the chart."""
        return self.clusters is not None and self.clusters < THIN_BELOW

    def counts(self, unit: str) -> str:
        if self.denominator is None:
            return ""
        if unit == "share" and self.numerator is not None:
            return f"{self.numerator:,.10g} of {self.denominator:,.10g}"
        return f"n = {self.denominator:,.10g}"


class Mark(NamedTuple):
    """A reference line."""

    axis: Literal["x", "y"]
    at: Any
    label: str


@dataclass
class Chart:
    """`categories` orders a categorical x, and draws only those; without it x is a number or a date.

    rows: a dot and interval for each category, down the side. strip: a dot for each `Point.name`.
    pairs: the same upright, with each name's dots joined. `signed` values are differences.
    `hint` says what a click does, and is left out of the printed report.
    """

    key: str
    title: str
    caption: str
    kind: Literal["bars", "line", "rows", "strip", "pairs"]
    x_title: str
    y_title: str
    unit: str
    points: Sequence[Point]
    empty: str
    categories: Sequence[Any] | None = None
    marks: Sequence[Mark] = field(default_factory=list)
    series_title: str = "Condition"
    name_title: str = "Participant"
    signed: bool = False
    wide: bool = False
    hint: str = ""

    def __post_init__(self) -> None:
        self.points = [point for point in self.points if point.value is not None]
        if self.kind == "line" and any(point.is_thin for point in self.points):
            self.caption += f" Hollow dots rest on fewer than {THIN_BELOW} people."

    def written(self, point: Point) -> tuple[str, str]:
        """The value and its interval."""
        if self.signed:
            return wording.signed(point.value, self.unit), wording.signed_interval(
                point.low, point.high, self.unit
            )
        return wording.number(point.value, self.unit), wording.interval(point.low, point.high, self.unit)

    @property
    def has_series(self) -> bool:
        return any(point.series is not None for point in self.points)

    def _identity(self) -> dict[str, list[Any]]:
        columns = {self.x_title: [point.x for point in self.points]}
        if self.has_series:
            columns = {self.series_title: [point.series for point in self.points]} | columns
        if any(point.name is not None for point in self.points):
            columns[self.name_title] = [point.name for point in self.points]
        return columns

    def table(self) -> tuple[list[str], list[tuple[list[str], list[str], str | None]]]:
        """Headings, then each row's names, figures and link."""
        identity = self._identity()
        rows = [
            (
                [wording.name(column[index]) for column in identity.values()],
                [
                    *self.written(point),
                    point.counts(self.unit),
                ],
                point.link,
            )
            for index, point in enumerate(self.points[:TABLE_ROWS_SHOWN])
        ]
        return [*identity, self.y_title, "95% interval", "Counts"], rows

    def frame(self) -> pl.DataFrame:
        names = {
            title.lower().replace(" ", "_"): pl.Series(column, strict=False)
            for title, column in self._identity().items()
        }
        figures = {
            name: pl.Series([getattr(point, name) for point in self.points], dtype=pl.Float64, strict=False)
            for name in ("value", "low", "high", "numerator", "denominator")
        }
        return pl.DataFrame(names | figures)

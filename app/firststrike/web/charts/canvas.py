"""What charts and tables are drawn from: a view, its conditions and their colors."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.groups import MAX_GROUPS
from firststrike.evaluation.measures import Measure, Quantile, Ratio
from firststrike.evaluation.selection import Selection
from firststrike.reports.view import View
from firststrike.settings import Settings
from firststrike.web.charts.bins import Bins
from firststrike.web.charts.chart import Chart, Point
from firststrike.web.charts.figure import figure
from firststrike.web.charts.listing import Listing
from firststrike.web.charts.palette import Palette

CONDITIONS_DRAWN = 12


@dataclass
class MeasureTable:
    """Measures down the side, and a column for each group."""

    title: str
    measures: Sequence[Measure]
    columns: list[tuple[str, dict[str, Row], dict[str, Any]]]

    @cached_property
    def notes(self) -> list[str]:
        return list(
            dict.fromkeys(note for _, rows, _ in self.columns for row in rows.values() for note in row.notes)
        )


@dataclass
class Section:
    title: str
    charts: Sequence[Chart] = ()
    table: MeasureTable | None = None
    lead: str = ""
    listings: Sequence[Listing] = ()


@dataclass
class Canvas:
    view: View

    @property
    def selection(self) -> Selection:
        return self.view.selection

    @property
    def settings(self) -> Settings:
        return self.selection.settings

    def link(self, path: str = "", **changes: Any) -> str:
        """A report on paper has no links; a page overrides this."""
        return ""

    def behind(self, group: Mapping[str, Any] | None = None, **drill: Any) -> str:
        """The interactions behind a number."""
        return self.link("interactions", **{**(group or {}), **drill})

    @cached_property
    def palette(self) -> Palette:
        return Palette(self.view.loaded.values("condition")["condition"].to_list())

    @cached_property
    def conditions(self) -> list[str | None]:
        """The selection's conditions in their order of arrival; only the largest, if there are many."""
        return sorted(self.drawn.interactions["condition"].unique().to_list(), key=self.palette.place)

    @cached_property
    def condition_count(self) -> int:
        return self.selection.interactions["condition"].n_unique()

    @cached_property
    def drawn(self) -> Selection:
        """The selection, less the conditions that charts have no room for."""
        return self.selection.largest("condition", CONDITIONS_DRAWN)

    def points(self, rows: Iterable[Row], x: Callable[[Row], Any], link: Callable[[Row], str]) -> list[Point]:
        return [
            Point(
                row.group.get("condition"),
                x(row),
                row.value,
                row.low,
                row.high,
                row.numerator,
                row.denominator,
                link(row),
                row.clusters,
            )
            for row in rows
            if row.value is not None
        ]

    def shares(self, rows: pl.Expr, x: pl.Expr, link: Callable[[dict[str, Any], Any], str]) -> list[Point]:
        """How each condition's `rows` are spread over the values of `x`."""
        counted = (
            self.drawn.interactions.select("condition", keep=rows, x=x)
            .filter("keep")
            .group_by("condition", "x")
            .len()
            .with_columns(total=pl.col("len").sum().over("condition"))
            .sort("condition", "x")
        )
        return [
            Point(name, at, count / total, None, None, count, total, link({"condition": name}, at))
            for name, at, count, total in counted.iter_rows()
        ]

    def by_bin(self, name: str, bins: Bins, measure: Ratio | Quantile) -> list[Point]:
        """A measure for each condition, in each bin of a numeric field."""
        binned = self.drawn.with_columns(bin=bins.place(pl.col(name)))
        rows = estimate(binned, ["condition", "bin"], [measure])
        return self.points(
            (row for row in rows if row.group["bin"] is not None),
            lambda row: bins.labels[row.group["bin"]],
            lambda row: self.behind(
                {"condition": row.group["condition"]},
                measure=row.metric,
                within=bins.within(name, row.group["bin"]),
            ),
        )

    def by_condition_and(self, name: str, measures: Sequence[Ratio | Quantile], most: int) -> list[Row]:
        """The rows for a field's `most` commonest values, without those in which it is absent."""
        rows = estimate(self.drawn.largest(name, most), ["condition", name], measures)
        return [row for row in rows if row.group[name] is not None]

    def hardest(self, name: str, measure: Ratio | Quantile, most: int) -> tuple[list[str], list[Row]]:
        """The values of a field that score lowest, and the rows by condition for all its values."""
        found = self.by_condition_and(name, [measure], MAX_GROUPS // CONDITIONS_DRAWN)
        rows = [row for row in found if row.value is not None]
        sums: dict[str, list[float]] = {}
        for row in rows:
            pair = sums.setdefault(row.group[name], [0, 0])
            pair[:] = pair[0] + (row.numerator or 0), pair[1] + row.denominator
        return sorted(sums, key=lambda value: sums[value][0] / sums[value][1])[:most], rows

    def measure_table(
        self, title: str, measures: Sequence[Ratio | Quantile], selection: Selection | None = None
    ) -> MeasureTable:
        selection = selection or self.selection
        oracle: dict[str, Any] = (
            {} if selection.settings.oracle == self.settings.oracle else {"oracle": selection.settings.oracle}
        )
        columns = [("All", {row.metric: row for row in estimate(selection, (), measures)}, oracle)]
        if self.condition_count > 1:
            rows = estimate(selection.largest("condition", CONDITIONS_DRAWN), ["condition"], measures)
            for name in self.conditions:
                found = {row.metric: row for row in rows if row.group["condition"] == name}
                columns.append((name or "(none)", found, {"condition": name, **oracle}))
        return MeasureTable(title, measures, columns)

    def figure(self, chart: Chart) -> dict[str, Any]:
        return figure(chart, self.palette if chart.series_title == "Condition" else Palette([]))

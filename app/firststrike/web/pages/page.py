"""What every page of a study shares: its view, its links and its frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import fastapi
import polars as pl
from fastapi import Depends, Request, Response

from firststrike.errors import NotFound, quoted
from firststrike.evaluation.cells import MAX_GROUPS
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measures import Measure, Quantile, Ratio
from firststrike.evaluation.selection import Selection
from firststrike.formats.csv_out import csv_chunks
from firststrike.reports.query import FILTER_FIELDS, Query
from firststrike.reports.view import View, open_view
from firststrike.settings import Settings
from firststrike.web.charts.chart import Chart, Point
from firststrike.web.charts.figure import figure
from firststrike.web.charts.listing import Listing
from firststrike.web.charts.palette import Palette
from firststrike.web.rendering import download, public_url, render, root
from firststrike.web.services import NamedStudy, services

CONDITIONS_DRAWN = 12
CHOICES_LISTED = 200


class Tab(NamedTuple):
    path: str
    title: str
    group: str


TABS = (
    Tab("", "Overview", "Results"),
    Tab("accuracy", "Accuracy", "Results"),
    Tab("negotiation", "Negotiation", "Results"),
    Tab("speed", "Speed", "Results"),
    Tab("trees", "Trees", "Results"),
    Tab("diagnose", "Diagnose", "Improve"),
    Tab("label", "Label", "Improve"),
    Tab("agreement", "Agreement", "Improve"),
    Tab("replay", "Replay", "Improve"),
    Tab("interactions", "Interactions", "Data"),
    Tab("health", "Data health", "Data"),
    Tab("import", "Import", "Data"),
    Tab("export", "Export", "Data"),
    Tab("connect", "Connect", "Study"),
    Tab("settings", "Settings", "Study"),
)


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
class Page:
    request: Request
    view: View
    tabs: Sequence[Tab] = field(default=TABS)

    @property
    def selection(self) -> Selection:
        return self.view.selection

    @property
    def settings(self) -> Settings:
        return self.selection.settings

    @property
    def root(self) -> str:
        return root(self.request)

    @cached_property
    def base(self) -> str:
        return f"{root(self.request)}/studies/{self.view.study.slug}"

    @cached_property
    def api(self) -> str:
        return f"{root(self.request)}/api/v1/studies/{self.view.study.slug}"

    @property
    def server_url(self) -> str:
        return public_url(self.request)

    @cached_property
    def _filters(self) -> list[tuple[str, str]]:
        return self.view.query.pairs()

    def link(self, path: str = "", **changes: Any) -> str:
        """A page of this study with the filters kept. A filter changed to None selects its absence."""
        return with_query(f"{self.base}/{path}".rstrip("/"), self._filters, changes)

    def api_link(self, path: str, **changes: Any) -> str:
        return with_query(f"{self.api}/{path}", self._filters, changes)

    def here(self, **changes: Any) -> str:
        return with_query(self.request.url.path, self.request.query_params.multi_items(), changes)

    def here_without(self, name: str, value: str) -> str:
        kept = [pair for pair in self.request.query_params.multi_items() if pair != (name, value)]
        return with_query(self.request.url.path, kept, {"page": ""})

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

    def choices(self, name: str) -> tuple[list[str], int]:
        """The values that a filter offers, chosen ones first, and how many there are in all."""
        known = self.view.loaded.values(name)[name].drop_nulls()
        listed = known.sort().head(CHOICES_LISTED).to_list()
        return list(dict.fromkeys([*getattr(self.view.query, name), *listed])), len(known)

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

    def hardest(self, name: str, measure: Ratio | Quantile, most: int) -> tuple[list[str], list[Row]]:
        """The values of a field that score lowest, and the rows by condition for all its values."""
        named = self.drawn.where(pl.col(name).is_not_null()).largest(name, MAX_GROUPS // CONDITIONS_DRAWN)
        rows = [row for row in estimate(named, ["condition", name], [measure]) if row.value is not None]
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

    def respond(
        self, template: str, tab: str, sections: Sequence[Section] = (), status: int = 200, **context: Any
    ) -> Response:
        """The page or, given ?csv=KEY, the points of that chart."""
        if key := self.request.query_params.get("csv"):
            items: list[Chart | Listing] = [chart for part in sections for chart in part.charts]
            items += [listing for part in sections for listing in part.listings]
            for chart in (item for item in items if item.key == key):
                frame = chart.frame().with_columns(oracle_used=pl.lit(self.view.oracle))
                return download(csv_chunks([frame]), f"{self.view.study.slug}-{chart.key}.csv")
            raise NotFound("no_such_chart", f"This page has no chart {quoted(key)}.")
        current = next(candidate for candidate in TABS if candidate.path == tab)
        return render(
            self.request,
            template,
            status,
            page=self,
            study=self.view.study,
            tab=current,
            sections=sections,
            **context,
        )


def with_query(path: str, pairs: Iterable[tuple[str, str]], changes: Mapping[str, Any]) -> str:
    kept = [
        (name, value)
        for name, value in pairs
        if name not in changes and not (name == "without" and value in changes)
    ]
    for name, value in changes.items():
        if value is None and name in FILTER_FIELDS:
            kept.append(("without", name))
        elif isinstance(value, list):
            kept += [(name, item) for item in value]
        elif value not in (None, ""):
            kept.append((name, value))
    return f"{path}?{urlencode(kept, safe=':')}" if kept else path


def _open_page(request: Request, study: NamedStudy, query: Annotated[Query, fastapi.Query()]) -> Page:
    return Page(request, open_view(services(request).cache, study, query))


StudyPage = Annotated[Page, Depends(_open_page)]

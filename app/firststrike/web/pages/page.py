"""What every page of a study shares: its view, its links and its frame."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import fastapi
from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse

from firststrike.errors import NotFound, quoted
from firststrike.formats.csv_out import csv_chunks
from firststrike.reports.query import FILTER_FIELDS, Query
from firststrike.reports.view import open_view
from firststrike.web import sessions
from firststrike.web.access import Role, caller
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart
from firststrike.web.charts.listing import Listing
from firststrike.web.rendering import download, public_url, render, root
from firststrike.web.services import NamedStudy, services

CHOICES_LISTED = 200


class Tab(NamedTuple):
    path: str
    title: str
    group: str
    role: Role = Role.viewer


TABS = (
    Tab("", "Overview", "Results"),
    Tab("accuracy", "Accuracy", "Results"),
    Tab("negotiation", "Negotiation", "Results"),
    Tab("speed", "Speed", "Results"),
    Tab("trees", "Trees", "Results"),
    Tab("compare", "Compare", "Results"),
    Tab("scale-up", "Scale-up", "Results"),
    Tab("diagnose", "Diagnose", "Improve"),
    Tab("label", "Label", "Improve", Role.labeler),
    Tab("agreement", "Agreement", "Improve"),
    Tab("replay", "Replay", "Improve"),
    Tab("interactions", "Interactions", "Data"),
    Tab("health", "Data health", "Data"),
    Tab("exclusions", "Exclusions", "Data"),
    Tab("import", "Import", "Data", Role.owner),
    Tab("export", "Export", "Data"),
    Tab("connect", "Connect", "Study", Role.owner),
    Tab("settings", "Settings", "Study", Role.owner),
)


@dataclass
class Page(Canvas):
    request: Request

    @property
    def tabs(self) -> list[Tab]:
        return [tab for tab in TABS if caller(self.request).role in (Role.owner, tab.role)]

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

    def choices(self, name: str) -> tuple[list[str], int]:
        """The values that a filter offers, chosen ones first, and how many there are in all."""
        known = self.view.loaded.values(name)[name].drop_nulls()
        listed = known.sort().head(CHOICES_LISTED).to_list()
        return list(dict.fromkeys([*getattr(self.view.query, name), *listed])), len(known)

    def respond(
        self, template: str, tab: str, sections: Sequence[Section] = (), status: int = 200, **context: Any
    ) -> Response:
        """The page or, given ?csv=KEY, the points of that chart."""
        if key := self.request.query_params.get("csv"):
            items: list[Chart | Listing] = [chart for part in sections for chart in part.charts]
            items += [listing for part in sections for listing in part.listings]
            for chart in (item for item in items if item.key == key):
                frame = chart.frame().with_columns(**self.view.provenance)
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
    return Page(open_view(services(request).cache, study, query), request)


StudyPage = Annotated[Page, Depends(_open_page)]


def remembered(route: Callable[..., Response]) -> Callable[..., Response]:
    """For a page that is slow to draw, and that shows nothing but the log, its annotations and the settings."""

    @wraps(route)
    def recall(page: Page, **parameters: Any) -> Response:
        request, study = page.request, page.view.study
        if "csv" in request.query_params:
            return route(page, **parameters)
        key = (str(request.url), repr(study), caller(request).role, sessions.COOKIE in request.cookies)
        return HTMLResponse(page.view.loaded.page(key, lambda: bytes(route(page, **parameters).body)))

    return recall

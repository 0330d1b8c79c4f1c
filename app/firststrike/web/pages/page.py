"""What every page of a study shares: its analysis, its links and its frame."""

import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, ParamSpec, TypeVar
from urllib.parse import urlencode

import fastapi
from fastapi import Depends, Request, Response

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.query import Query, is_parameter, read_query
from firststrike.analysis.query.selection import Selection
from firststrike.changes.applying import Change, apply
from firststrike.errors import BadInput, Conflict, NotFound, Refusal
from firststrike.lazy import cached_property
from firststrike.model.dimensions import is_dimension
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.figure import figure
from firststrike.store.cache import Loaded
from firststrike.store.database import Connection
from firststrike.store.rows import problems, submissions
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import Role, caller
from firststrike.web.http.bodies import TOKEN, form_digest, new_token
from firststrike.web.http.origins import root
from firststrike.web.http.responses import redirect, render
from firststrike.web.pages.navigation import TABS, FilterBar, SideBarEntry, Tab, paths_to_show, side_bar
from firststrike.web.plain_errors import Plain, plain
from firststrike.web.services import NamedStudy, Services, services

P = ParamSpec("P")
Result = TypeVar("Result")
Pairs = list[tuple[str, str]]
PageNumber = Annotated[int, fastapi.Query(alias="page", ge=1, le=10**9)]
# Opens one more menu in the filter bar. No link keeps it.
_PICK = "pick"
# Every link keeps these, as it does the filters.
_VIEW = ("split", "baseline")


@dataclass(frozen=True)
class RefusedForm:
    """Why a form was refused, which part of the page it is in, and what was typed in it. By default, none was."""

    error: Plain | None = None
    part: str = ""
    typed: Mapping[str, str] = field(default_factory=dict)
    status: int = 200


@dataclass
class Page:
    """One request for a page. The study's log is loaded only if the page asks for `analysis`."""

    request: Request
    study: StoredStudy
    _asked: Query
    # Why the URL's dates were left out of `_asked`, if they were.
    date_error: str | None = None
    refused: RefusedForm = field(default_factory=RefusedForm)

    @property
    def server(self) -> Services:
        """The one that took the request."""
        return services(self.request)

    @property
    def role(self) -> Role:
        """The reader's."""
        return caller(self.request).role

    @cached_property
    def loaded(self) -> Loaded:
        """The log in this server's memory."""
        return self.server.cache.load(self.study)

    @cached_property
    def analysis(self) -> Analysis:
        """The study through the URL's filters."""
        return Analysis(self.loaded.log, self._asked)

    @cached_property
    def canvas(self) -> Canvas:
        """What its charts are drawn from."""
        return Canvas(self.analysis, dict(self.choices))

    @property
    def query(self) -> Query:
        """The filters as the page shows them: an anonymous one names people only by their pseudonyms."""
        return self.analysis.query if self._asked.anonymous else self._asked

    @cached_property
    def choices(self) -> Pairs:
        """The URL's parameters that are not filters."""
        return [
            pair
            for pair in self.request.query_params.multi_items()
            if not is_parameter(pair[0]) and pair[0] not in (TOKEN, _PICK)
        ]

    @property
    def pairs(self) -> Pairs:
        """All of the URL's parameters."""
        return [*self.query.pairs(), *self.choices]

    def as_logged(self, dimension: str, typed: str) -> str:
        """Without the space around it, unless some interaction has that too."""
        is_meant = typed == typed.strip() or typed in self.loaded.log.values(dimension).cast(str)
        return typed if is_meant else typed.strip()

    @property
    def may_annotate(self) -> bool:
        """Forms name interactions and people, which an anonymous page can't."""
        return self.role == Role.owner and not self._asked.anonymous

    def side_bar(self, current: Tab) -> list[SideBarEntry]:
        """The pages that this reader may open and that have something to show, and the one that they are on."""
        return side_bar({*self._paths_to_show(current), current.path}, self.role)

    def _paths_to_show(self, current: Tab) -> list[str]:
        """Settings and Connect must work on a study that is too large to load, so they make do with what is held."""
        can_load = current.path not in ("settings", "connect") or not self.study.events
        loaded = self.loaded if can_load else self.server.cache.held(self.study)
        if loaded is None:
            return list(TABS)
        has_only_trials = len(loaded.log.trials) == self.study.events
        if not (can_load or has_only_trials or len(loaded.log.interactions)):
            return list(TABS)
        split = self.canvas.choices.get("split", "") if current.can_split else ""
        return list(loaded.page(("paths", split), partial(paths_to_show, loaded.log, split)))

    @cached_property
    def stamp(self) -> str:
        """Changes whenever a live page may have."""
        # Rejected events and changed settings alter a page too, though not the log.
        cases = self.server.read(problems.totals, self.study).total()
        return f"{self.study.stamp}.{cases}.{zlib.crc32(self.study.settings.model_dump_json().encode())}"

    @cached_property
    def base(self) -> str:
        """The path of the study's pages."""
        return f"{root(self.request)}/studies/{self.study.slug}"

    @cached_property
    def api(self) -> str:
        """The path of its routes in the API."""
        return f"{root(self.request)}/api/v1/studies/{self.study.slug}"

    def link(self, path: str = "", **changes: Any) -> str:
        """A page of this study, with the filters, the split and the baseline kept."""
        return self._link(path, self.query.pairs(), **changes)

    def _link(self, path: str, filters: Pairs, /, **changes: Any) -> str:
        view = [pair for pair in self.choices if pair[0] in _VIEW]
        return _url(f"{self.base}/{path}".rstrip("/"), filters + view, **changes)

    def paper_link(self, name: str, **changes: Any) -> str:
        """One of the paper's files, for the split and the baseline that the reader chose."""
        split = self.canvas.slicing.field.name
        factor = None if split == "condition" else split
        return self.api_link(name, factor=factor, baseline=self.canvas.baseline, **changes)

    def home(self, path: str = "") -> str:
        """A page of this study with no filter. It stays anonymous if this one is."""
        return self._link(path, Query(anonymous=self._asked.anonymous).pairs())

    def api_link(self, path: str, **changes: Any) -> str:
        """A route of the API, with the filters kept."""
        return _url(f"{self.api}/{path}", self.query.pairs(), **changes)

    def behind(self, selection: Selection, **changes: Any) -> str:
        """The page that lists exactly a selection's interactions."""
        return self._link("interactions", selection.pairs(), **changes)

    def here(self, **changes: Any) -> str:
        """This page, with some parameters changed."""
        return _url(self.request.url.path, self.pairs, **changes)

    def here_without(self, name: str, value: str) -> str:
        """This page, without one parameter."""
        return _url(self.request.url.path, (pair for pair in self.pairs if pair != (name, value)), page=None)

    def figure(self, chart: Chart) -> dict[str, Any]:
        """The chart for Plotly, with a link on each point."""
        return figure(chart, self.canvas.palette, link=partial(self.behind, sort=chart.sort))

    @cached_property
    def filter_bar(self) -> FilterBar:
        """What the reader can filter and split by."""
        return FilterBar(self.analysis, picked=self.request.query_params.get(_PICK))

    def respond(self, template: str | list[str], *, tab: str, **context: Any) -> Response:
        """The template in the study's frame. `tab` is the path of the side bar's entry to mark."""
        context |= vars(self.refused)
        return render(self.request, template, page=self, study=self.study, tab=TABS[tab], **context)

    def refusing(self, refusal: Refusal, typed: Mapping[str, str] | None = None, part: str = "") -> "Page":
        """This page, to be drawn again with the reason, and with what was typed in the form."""
        return replace(self, refused=RefusedForm(plain(refusal), part, dict(typed or {}), refusal.status))

    def action(self, path: str) -> str:
        """Where a form is sent: it keeps the filters, and carries a token by which a repeat is known."""
        return self.link(path, **{TOKEN: f"{self.study.id}-{new_token()}"})

    def apply(
        self, content: object, change: Change[P, Result], *arguments: P.args, **options: P.kwargs
    ) -> Result | None:
        """Makes a form's change. If a form with this token and content was taken before, it gives None instead."""
        digest = form_digest(self.request, content)

        def change_once(connection: Connection, locked: StoredStudy) -> Result | None:
            if submissions.is_known(connection, locked, digest):
                return None
            submissions.record(connection, locked, digest)
            return change(connection, locked, *arguments, **options)

        return apply(self.server.database, self.study, change_once)

    def remove(self, change: Change[[int], None], number: int) -> None:
        """Removes a record. No number is used twice, so a repeat finds nothing to remove."""
        with suppress(NotFound):
            apply(self.server.database, self.study, change, number)

    def redirect(self, path: str, notice: str = "Saved.", **changes: Any) -> Response:
        """As `link`, once a form has done its work. The notice says what that was."""
        url = self._link(path, self._asked.pairs(), **changes)
        return redirect(self.request, url.removeprefix(root(self.request)), notice)


def _url(place: str, pairs: Iterable[tuple[str, str]], /, **changes: Any) -> str:
    """`place` is a path, perhaps with an anchor. A change to None or "" removes the parameter."""
    kept = [pair for pair in pairs if pair[0] not in changes]
    kept += [(name, str(value)) for name, value in changes.items() if value not in (None, "")]
    path, mark, anchor = place.partition("#")
    return f"{path}?{urlencode(kept, safe=':')}{mark}{anchor}" if kept else place


def open_page(request: Request, study: NamedStudy) -> Page:
    """Refuses a form that was drawn for another study of the same name."""
    token = request.query_params.get(TOKEN)
    if token and not token.startswith(f"{study.id}-"):
        raise Conflict(
            "old_form", "That page was of an earlier study with this name, so nothing was changed."
        )
    page = Page(request, study, Query())
    query = read_query(
        (name, page.as_logged(name, value) if is_dimension(name) else value)
        for name, value in request.query_params.multi_items()
        if is_parameter(name)
    )
    try:
        query.span(study.settings.timezone)
    except BadInput as refusal:
        return Page(request, study, replace(query, start=None, end=None), date_error=refusal.message)
    return Page(request, study, query)


StudyPage = Annotated[Page, Depends(open_page)]

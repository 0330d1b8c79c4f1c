"""Downloads: results as CSV, the files of a paper, and every export."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response

from firststrike.analysis.measures.evidence import LABELS_ADVISED
from firststrike.reports.document.csv_file import csv_chunks
from firststrike.reports.document.zip_file import zip_chunks
from firststrike.reports.exports.catalog import CSV, EXPORTS, Export
from firststrike.reports.exports.result_files import comparison_csv, report_csv
from firststrike.reports.exports.tidy import to_label
from firststrike.reports.paper.document import Paper
from firststrike.reports.words.comparisons import compare
from firststrike.web.api.openapi import FILTERS, study_router
from firststrike.web.api.parameters import Baseline, By, Factor, Filtered, analysis_of
from firststrike.web.http.access import Role, open_to
from firststrike.web.http.downloads import Download
from firststrike.web.services import NamedStudy, services

router = study_router("Files")
_HTML = "text/html; charset=utf-8"
_ZIP = "application/zip"
_MOST_TO_LABEL = 10_000


def _file(name: str, media_type: str, meaning: str | None = None) -> Callable[..., Any]:
    return router.get(
        f"/{name}",
        name=name.replace(".", "_"),
        summary=name,
        description=meaning,
        response_class=Response,
        responses={200: {"content": {media_type.partition(";")[0]: {"schema": {"type": "string"}}}}},
        openapi_extra=FILTERS,
    )


@_file("report.csv", CSV)
@open_to(Role.viewer)
def get_report_csv(analysis: Filtered, by: By) -> Response:
    """The report's rows."""
    return Download(report_csv(analysis, by=by), analysis.file_name("report.csv"), CSV)


@_file("compare.csv", CSV)
@open_to(Role.viewer)
def get_comparison_csv(
    analysis: Filtered, by: By, factor: Factor = "condition", baseline: Baseline = None
) -> Response:
    """The comparison's rows."""
    comparison = compare(analysis, factor=factor, baseline=baseline, by=by)
    return Download(comparison_csv(comparison), analysis.file_name("compare.csv"), CSV)


@_file("to-label.csv", CSV)
@open_to(Role.viewer, Role.labeler)
def get_inputs_to_label(
    analysis: Filtered,
    n: Annotated[int, Query(ge=1, le=_MOST_TO_LABEL)] = LABELS_ADVISED,
    seed: Annotated[int, Query(ge=0, lt=2**32)] = 1,
) -> Response:
    """Inputs drawn at random, to fill in and give to import-labels. With a filter, they don't count as a sample."""
    return Download(
        csv_chunks([to_label(analysis, size=n, seed=seed)]), analysis.file_name("to-label.csv"), CSV
    )


@_file("report.html", _HTML)
@open_to(Role.viewer)
def get_report_html(
    analysis: Filtered, by: By, factor: Factor = "condition", baseline: Baseline = None
) -> Response:
    """A self-contained report that works offline and prints well."""
    paper = Paper(analysis, factor=factor, baseline=baseline, by=by)
    return Download([paper.html()], analysis.file_name("report.html"), _HTML)


@_file("paper.zip", _ZIP)
@open_to(Role.viewer)
def get_paper(
    analysis: Filtered, by: By, factor: Factor = "condition", baseline: Baseline = None
) -> Response:
    """That report, the results and methods as text and LaTeX, the tables, and the figures as SVG and PDF."""
    files = Paper(analysis, factor=factor, baseline=baseline, by=by).files()
    members = ((name, [content]) for name, content in files.items())
    return Download(zip_chunks(members), analysis.file_name("paper.zip"), _ZIP)


def _add_route(export: Export) -> None:
    @_file(export.name, export.media_type, export.meaning)
    @open_to(Role.viewer)
    def get_export(request: Request, study: NamedStudy) -> Response:
        # As a parameter, it would be held until the download ends.
        analysis = analysis_of(request, services(request).cache.load(study))
        content = export.with_progress(analysis, partial(services(request).running, study.id))
        return Download(content, analysis.file_name(export.name), export.media_type)


for _export in EXPORTS.values():
    if _export.name != "report.csv":
        _add_route(_export)

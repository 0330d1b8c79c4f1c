"""The pages of results: a route for each chapter, the forms of Scale-up and Replay, and Export."""

from functools import partial
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from firststrike.analysis.analysis import Analysis
from firststrike.changes.applying import edit_settings
from firststrike.errors import BadInput, NotFound, quoted
from firststrike.model.annotations import NewCost
from firststrike.model.settings.study import Criterion, Settings, parsed
from firststrike.reports.chapters import scale_up
from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.chapters.chapter import Chapter
from firststrike.reports.charts.chart import Chart
from firststrike.reports.charts.listing import Listing
from firststrike.reports.document.csv_file import csv_chunks
from firststrike.reports.exports.catalog import EXPORTS
from firststrike.reports.exports.result_files import comparison_csv
from firststrike.reports.exports.table import provenance
from firststrike.reports.words.attention import at_ingest
from firststrike.reports.words.typed_numbers import read_value
from firststrike.store.rows import costs, runs
from firststrike.web.http.access import COOKIE, Role, open_to
from firststrike.web.http.bodies import Form, edited, record_number
from firststrike.web.http.downloads import Download
from firststrike.web.http.responses import NOTICE
from firststrike.web.pages.connect import snippets
from firststrike.web.pages.navigation import path_of
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.pages.questionnaire_form import lines

router = APIRouter(prefix="/studies/{study}")
_EVERY_CONDITION = ("", "all", "all of them", "shared", "both")


def _show(page: Page, chapter: Chapter) -> Response:
    """In the template that is named after the chapter or, if there is none, as plain sections."""
    if _is_filtered_to_nothing(page.analysis):
        return page.respond("chapters/filtered_out.html", tab=path_of(chapter), chapter=chapter)
    templates = [f"chapters/{chapter.slug}.html", "chapters/sections.html"]
    content = chapter.content(page.canvas)
    return page.respond(templates, tab=path_of(chapter), chapter=chapter, content=content)


def _is_filtered_to_nothing(analysis: Analysis) -> bool:
    """A chapter would then advise on what to log, as if the data were missing."""
    sample = analysis.sample
    is_any_left = any(map(len, (sample.interactions, sample.skipped, sample.ratings, sample.answers)))
    return bool(analysis.query.filter_pairs()) and not is_any_left


def _serve(page: Page, chapter: Chapter) -> Response:
    request = page.request
    if key := request.query_params.get("csv"):
        return _csv(page, chapter, key)
    if not chapter.is_remembered or NOTICE in request.cookies:
        return _show(page, chapter)
    shown_as = (str(request.url), repr(page.study), page.stamp, page.role, COOKIE in request.cookies)
    return HTMLResponse(page.loaded.page(shown_as, lambda: bytes(_show(page, chapter).body)))


def _csv(page: Page, chapter: Chapter, key: str) -> Response:
    if key == "comparison":
        return Download(comparison_csv(page.canvas.comparison), page.analysis.file_name("compare.csv"))
    content = chapter.content(page.canvas)
    items: list[Chart | Listing] = [*content.charts, *content.listings]
    for item in items:
        if item.key == key:
            frame = item.frame().with_columns(**provenance(page.analysis))
            return Download(csv_chunks([frame]), page.analysis.file_name(f"{item.key}.csv"))
    raise NotFound("no_such_chart", f"This page has no chart {quoted(key)}.")


@router.get("")
@open_to(Role.viewer, Role.labeler)
def first_page(page: StudyPage) -> Response:
    """The first chapter or, until there is an interaction, how to send one. A labeler goes on to their queue."""
    if page.role == Role.labeler:
        return page.redirect("label", notice="")
    # Those instructions show the ingest key.
    if page.loaded.log.interactions.is_empty() and page.role == Role.owner:
        concerns = list(at_ingest(page.loaded.log.archive.case_counts()))
        return page.respond("first_event.html", tab="", curl=snippets(page)["curl"], concerns=concerns)
    return _serve(page, CHAPTERS[0])


def _add_route(chapter: Chapter) -> None:
    @router.get(f"/{chapter.slug}")
    @open_to(Role.viewer)
    def chapter_page(page: StudyPage) -> Response:
        return _serve(page, chapter)


for _chapter in CHAPTERS[1:]:
    _add_route(_chapter)


@router.get("/revision")
@open_to(Role.viewer)
def revision(page: StudyPage) -> dict[str, str]:
    """Live pages poll this, and reload only when it moves."""
    return {"revision": page.stamp}


@router.post("/scale-up")
def change_the_scale_up(page: StudyPage, form: Form) -> Response:
    """Takes any of that page's forms: criteria, situations, the budget and hours worked."""
    given = {name: value.strip() for name, value in edited(form).items()}
    try:
        if given.get("action") == "add-cost":
            return _add_cost(page, given)
        if "remove-cost" in given:
            page.remove(costs.remove, record_number(given["remove-cost"]))
            return page.redirect("scale-up#costs", "Removed.")
        page.apply(form, edit_settings, partial(_new_settings, given, page.analysis))
    except BadInput as refusal:
        return _show(page.refusing(refusal, form), scale_up.CHAPTER)
    return page.redirect("scale-up")


def _new_settings(given: dict[str, str], analysis: Analysis, settings: Settings) -> dict[str, Any]:
    if removed := given.get("remove-criterion"):
        # By its content: its place in the list may have changed since the page was drawn.
        return {"criteria": [kept for kept in settings.criteria if kept.model_dump_json() != removed]}
    if given.get("action") == "add-criterion":
        return {"criteria": list(dict.fromkeys([*settings.criteria, _criterion(given, analysis)]))}
    changes: dict[str, Any] = {}
    if "situations" in given:
        changes["situations"] = lines(given["situations"])
    if "budget_hours" in given:
        changes["budget_hours"] = read_value(given["budget_hours"] or "0", unit="number")
    return changes


def _criterion(given: dict[str, str], analysis: Analysis) -> Criterion:
    if (measure := analysis.measures.get(given.get("measure", ""))) is None or "side" not in given:
        raise BadInput("bad_form", "Choose a measure, and give its target as a number.")
    target = read_value(given.get("target", ""), unit=measure.unit)
    lowest, highest = measure.limits_for(analysis.settings)
    if not lowest <= target <= highest:
        limit = f"below {lowest:g}" if target < lowest else f"above {highest:g}"
        label = measure.label_for(analysis.settings)
        raise BadInput("bad_form", f"{label} is never {limit}, so the target can't be {given['target']}.")
    return parsed(Criterion, {"measure": measure.key, given["side"]: target})


def _add_cost(page: Page, given: dict[str, str]) -> Response:
    """A condition that the study lacks is taken, since work on a parser comes before its first event."""
    entry: dict[str, Any] = {name: value for name, value in given.items() if value and name != "action"}
    for name in entry.keys() & {"hours", "representations"}:
        entry[name] = read_value(entry[name], unit="number")
    design = page.study.settings.design
    known = [*page.loaded.log.values("condition").drop_nulls(), *(design.conditions if design else ())]
    meanings = dict.fromkeys(_EVERY_CONDITION) | {name.casefold(): name for name in known}
    typed = given.get("condition", "")
    condition = typed if typed in known else meanings.get(typed.casefold(), typed)
    page.apply(given, costs.add, parsed(NewCost, entry | {"condition": condition}))
    if condition and condition not in known:
        return page.redirect("scale-up#costs", f"Saved, but no event has the condition “{condition}” yet.")
    return page.redirect("scale-up#costs")


@router.post("/replay/delete")
def delete_run(page: StudyPage, form: Form) -> Response:
    """By its number, since a newer run may have taken its name."""
    page.apply(form, partial(runs.delete, id=record_number(form.get("run", ""))))
    return page.redirect("replay", "The run is deleted.")


@router.get("/export")
@open_to(Role.viewer)
def export_page(page: StudyPage) -> Response:
    """Each as it is, and for sharing."""
    return page.respond("export.html", tab="export", exports=EXPORTS.values())


@router.get("/progress")
@open_to(Role.viewer)
def progress(page: StudyPage) -> list[dict[str, str | float | None]]:
    """The Import and Export pages poll this. A share is None where the total isn't known."""
    return [
        {"title": job.title, "share": min(job.done / job.total, 1) if job.total else None}
        for job in page.server.jobs.copy()
        if job.study == page.study.id
    ]

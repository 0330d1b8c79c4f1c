"""Acceptance criteria, growth and cost."""

from itertools import groupby
from typing import Any

from fastapi import APIRouter, Response

from firststrike.errors import BadInput
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measures import BY_KEY
from firststrike.evaluation.scale_up import hours_spent, scorecard, spending, untested
from firststrike.store import studies
from firststrike.web.access import Role, open_to
from firststrike.web.api import planning
from firststrike.web.bodies import Form
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart
from firststrike.web.pages.page import Page, StudyPage, remembered
from firststrike.web.rendering import redirect

router = APIRouter(prefix="/studies/{study}/scale-up")
_GROWTH = ("top_n_recall", "first_strike", "latency_p50", "parse_p50")
_SIZES_DRAWN, _PLACES_SHOWN = 60, 100


@router.get("")
@open_to(Role.viewer)
@remembered
def scale_up_page(page: StudyPage) -> Response:
    return _respond(page, None, {})


def _respond(page: Page, error: str | None, typed: dict[str, str]) -> Response:
    places = [list(scores) for _, scores in groupby(scorecard(page.selection), lambda score: score.group)]
    if len(places) > _PLACES_SHOWN:
        places[1:] = sorted(
            places[1:], key=lambda scores: all(s.verdict not in ("not_met", "untested") for s in scores)
        )
    *growth, effort = charts(page)
    return page.respond(
        "scale_up.html",
        "scale-up",
        [Section("As the repertoire grows", growth), Section("", [effort])],
        status=422 if error else 200,
        places=places[:_PLACES_SHOWN],
        place_count=len(places),
        untested=untested(page.selection),
        spent=spending(page.view.costs, page.settings.budget_hours),
        measures=BY_KEY,
        error=error,
        typed=typed,
    )


@router.post("")
def change(page: StudyPage, form: Form) -> Response:
    given = {name: value.strip() for name, value in form.items() if value.strip()}
    action, study = given.pop("action", ""), page.view.study
    try:
        if action == "add-cost":
            planning.add_cost(page.request, study, given)
        elif "remove-cost" in given:
            planning.remove_cost(page.request, study, int(given["remove-cost"][:9]))
        else:
            with page.view.database.write() as connection:
                studies.change_settings(connection, study, _changes(page, action, given))
    except (ValueError, KeyError):
        return _respond(page, "Choose a measure, and give its target as a number.", dict(form))
    except BadInput as refusal:
        return _respond(page, refusal.message, dict(form))
    return redirect(
        page.request,
        f"/studies/{study.slug}/scale-up" + "#costs" * any("cost" in key for key in (action, *given)),
    )


def _changes(page: Page, action: str, given: dict[str, str]) -> dict[str, Any]:
    criteria = [criterion.model_dump() for criterion in page.settings.criteria]
    if "remove-criterion" in given:
        return {
            "criteria": [
                found for place, found in enumerate(criteria) if place != int(given["remove-criterion"])
            ]
        }
    if action == "add-criterion":
        target = float(given["target"].removesuffix("%")) / (
            100 if BY_KEY[given["measure"]].unit == "share" else 1
        )
        return {"criteria": [*criteria, {"measure": given["measure"], given["side"]: target}]}
    situations = [line.strip() for line in given.get("situations", "").splitlines() if line.strip()]
    return {"situations": situations, "budget_hours": given.get("budget_hours", 0)}


def charts(page: Canvas) -> list[Chart]:
    rows = page.by_condition_and("repertoire_size", [BY_KEY[key] for key in _GROWTH], _SIZES_DRAWN)
    growth = [
        Chart(
            f"{key}-by-size",
            BY_KEY[key].label_for(page.settings),
            f"{BY_KEY[key].better.capitalize()} is better. A flat line scales.",
            "line",
            "Representations",
            BY_KEY[key].label_for(page.settings),
            BY_KEY[key].unit,
            page.points(
                (row for row in rows if row.metric == key),
                lambda row: row.group["repertoire_size"],
                lambda row: page.behind(row.group, measure=row.metric),
            ),
            f"Log repertoire_size. {BY_KEY[key].basis.needs}",
        )
        for key in _GROWTH
    ]
    return [*growth, _effort(page)]


def _effort(page: Canvas) -> Chart:
    measure, costs = BY_KEY["accuracy" if page.view.oracle == "labels" else "perfect_recall"], page.view.costs
    rows = (
        estimate(
            page.drawn.with_columns(hours=hours_spent(page.drawn, costs)), ["condition", "hours"], [measure]
        )
        if costs
        else []
    )
    return Chart(
        "accuracy-against-hours",
        "Accuracy against hours spent",
        "Each input stands at the hours that had gone into its condition by its day.",
        "line",
        "Hours spent",
        measure.label,
        "share",
        page.points(
            rows,
            lambda row: row.group["hours"],
            lambda row: page.behind({"condition": row.group["condition"]}, measure=row.metric),
        ),
        f"Add the hours below. {measure.basis.needs}",
    )

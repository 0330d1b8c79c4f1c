"""The forms of the Scale-up page: criteria, situations, the budget and hours worked."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from firststrike.errors import BadInput
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.measure import Measure
from firststrike.events.annotations import NewCost
from firststrike.reports.chapters import scale_up
from firststrike.reports.typed_numbers import read_value
from firststrike.settings import Criterion, Settings, parsed
from firststrike.store import costs, studies
from firststrike.store.database import Connection
from firststrike.store.studies import StoredStudy
from firststrike.web.http.bodies import Form, read_number
from firststrike.web.http.forms import edited
from firststrike.web.pages.chapters import show
from firststrike.web.pages.page import StudyPage
from firststrike.web.plain_errors import plain

router = APIRouter(prefix="/studies/{study}/scale-up")


@router.post("")
def change(page: StudyPage, form: Form) -> Response:
    """Takes any of the page's forms."""
    given = {name: value.strip() for name, value in edited(form).items()}
    try:
        page.apply(form, partial(_change, given, page.analysis))
    except BadInput as refusal:
        return show(page, scale_up.CHAPTER, status=422, error=plain(refusal), typed=dict(form))
    is_of_costs = "hours" in given or "remove-cost" in given
    return page.redirect("scale-up#costs" if is_of_costs else "scale-up")


def _change(given: dict[str, str], analysis: Analysis, connection: Connection, study: StoredStudy) -> None:
    if given.get("action") == "add-cost":
        costs.add(connection, study, _cost(given, conditions=analysis.log.values("condition").to_list()))
    elif "remove-cost" in given:
        costs.remove(connection, study, read_number(given["remove-cost"]), missing_ok=True)
    else:
        studies.change_settings(connection, study, _new_settings(study.settings, given, analysis.measures))


def _new_settings(
    settings: Settings, given: dict[str, str], measures: Mapping[str, Measure]
) -> dict[str, Any]:
    if removed := given.get("remove-criterion"):
        # By its content: its place in the list may have changed since the page was drawn.
        return {"criteria": [kept for kept in settings.criteria if kept.model_dump_json() != removed]}
    if given.get("action") == "add-criterion":
        return {"criteria": list(dict.fromkeys([*settings.criteria, _criterion(given, measures)]))}
    changes: dict[str, Any] = {}
    if "situations" in given:
        changes["situations"] = [line.strip() for line in given["situations"].splitlines() if line.strip()]
    if "budget_hours" in given:
        changes["budget_hours"] = given["budget_hours"] or 0
    return changes


def _criterion(given: dict[str, str], measures: Mapping[str, Measure]) -> Criterion:
    if (measure := measures.get(given.get("measure", ""))) is None or "side" not in given:
        raise BadInput("bad_form", "Choose a measure, and give its target as a number.")
    target = read_value(given.get("target", ""), unit=measure.unit)
    return parsed(Criterion, {"measure": measure.key, given["side"]: target})


def _cost(given: dict[str, str], *, conditions: Collection[object]) -> NewCost:
    entry: dict[str, Any] = {name: value for name, value in given.items() if value and name != "action"}
    # Unless a condition really has that name, it means the work that serves them all.
    if (
        entry.get("condition", "").lower() in ("all", "all of them", "shared", "both")
        and entry["condition"] not in conditions
    ):
        del entry["condition"]
    for name in entry.keys() & {"hours", "representations"}:
        entry[name] = read_value(entry[name], unit="number")
    return parsed(NewCost, entry)

"""The labeling queue, and the page on which disagreements are settled."""

import json
from contextlib import ExitStack
from typing import Annotated, Any

import fastapi
import polars as pl
from fastapi import APIRouter, Response

from firststrike.errors import BadInput, Refusal
from firststrike.formats.spreadsheet.options import Options
from firststrike.ingest import labels
from firststrike.reports import labeling
from firststrike.reports.labeling import Queue
from firststrike.web.access import Role, caller, open_to
from firststrike.web.bodies import Form
from firststrike.web.pages.files import Upload, uploaded
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import redirect

router = APIRouter(prefix="/studies/{study}")
_DISAGREEMENTS_SHOWN = 30


def _chosen_queue(request: fastapi.Request, queue: Annotated[Queue, fastapi.Query()]) -> Queue:
    """A labeler's key works under its own name, and always blind."""
    who = caller(request)
    if who.role != Role.labeler:
        return queue
    scope = "all" if queue.scope == "disagreed" else queue.scope
    return queue.model_copy(update={"labeler": who.name, "reveal": False, "scope": scope})


ChosenQueue = Annotated[Queue, fastapi.Depends(_chosen_queue)]


@router.get("/label")
@open_to(Role.labeler)
def label_page(page: StudyPage, queue: ChosenQueue) -> Response:
    return _label(page, queue)


def _label(page: Page, queue: Queue, message: str | None = None, status: int = 200) -> Response:
    return page.respond(
        "label.html", "label", status=status, queue=queue, message=message, failed=status != 200
    )


@router.get("/label/next")
@open_to(Role.labeler)
def next_input(page: StudyPage, queue: ChosenQueue) -> dict[str, Any]:
    return queue.state(page.view)


@router.get("/label/search")
@open_to(Role.labeler)
def search(page: StudyPage, q: str = "") -> list[dict[str, str]]:
    return labeling.search_repertoire(page.view, q)


@router.post("/label")
def upload(page: StudyPage, form: Upload) -> Response:
    try:
        with ExitStack() as stack:
            source = uploaded(form, stack)[0]
            if form.get("holds") == "repertoire":
                message = f"{labels.import_repertoire(page.view, source):,} representations described."
            else:
                reply = labels.import_labels(
                    page.view, source, Options(), str(form.get("labeler", "")) or None
                )
                message = f"{reply['stored']:,} labels stored, {reply['duplicates']:,} already there."
    except Refusal as refusal:
        return _label(page, Queue(), refusal.message, refusal.status)
    return _label(page, Queue(), message)


@router.get("/agreement")
@open_to(Role.viewer)
def agreement_page(page: StudyPage, by: str = "") -> Response:
    unsettled = labeling.disagreements(page.view)
    shown = pl.col("id").is_in(list(unsettled)[:_DISAGREEMENTS_SHOWN])
    rows = page.selection.interactions.select("id", "seq", "text", "situation").filter(shown).to_dicts()
    for row in rows:
        row["sides"] = {}
        for labeler, chosen in unsettled[row["id"]].items():
            row["sides"].setdefault(chosen, []).append(labeler)
    return page.respond(
        "agreement.html", "agreement", report=labeling.agreement_report(page.view), rows=rows, by=by
    )


@router.post("/agreement")
def settle(page: StudyPage, form: Form) -> Response:
    try:
        interaction, oracle = json.loads(form.get("ruling", ""))
    except (ValueError, TypeError):
        raise BadInput("bad_form", "Choose one of the labelers' answers.") from None
    ruling = {"interaction": interaction, "oracle": oracle, "labeler": form.get("by"), "role": "adjudicator"}
    for problem in labels.store_labels(page.view, [ruling])["rejected"]:
        raise BadInput(problem["code"], problem["message"])
    return redirect(page.request, page.link("agreement", by=form["by"]).removeprefix(page.root) + "#settle")

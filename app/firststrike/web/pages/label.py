"""The labeling queue, uploads of labels and of a repertoire, and the settling of disagreements."""

from dataclasses import asdict
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Response

from firststrike.analysis.improve.label_queue import (
    Option,
    Progress,
    Queue,
    progress,
    search_repertoire,
    unused_ids_warning,
)
from firststrike.analysis.improve.labeling import agreement, disputes, labeling, rulings
from firststrike.changes.applying import remove_repertoire, store_repertoire
from firststrike.changes.labels import outcome_of, plan_file, plan_labels, store_labels, withdrawal_of
from firststrike.errors import BadInput, Refusal
from firststrike.importing.options import Options
from firststrike.importing.study_files.repertoire_file import read_repertoire
from firststrike.log.derived.labels_as_oracle import name_in_use
from firststrike.model.annotations import Repertoire
from firststrike.model.settings.texts import Storable
from firststrike.reports.words.advice import labeling_outlook
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.bodies import Form, Upload, json_field, uploaded
from firststrike.web.pages.page import Page, StudyPage

router = APIRouter(prefix="/studies/{study}")
_Text = Annotated[str, Storable]
_DISPUTES_SHOWN = 30
# The form that takes an upload back holds each label, and a form has a size limit.
_MOST_UNDONE = 50_000


def _chosen_queue(page: StudyPage, queue: Annotated[Queue, fastapi.Query()]) -> Queue:
    """Under the name that the labeler already has. A labeler's key works under its own name, and always blind."""
    who = caller(page.request)
    if who.role == Role.labeler:
        scope = "all" if queue.scope == "disagreed" else queue.scope
        queue = queue.model_copy(update={"labeler": who.name, "reveal": False, "scope": scope})
    name = name_in_use(queue.labeler, page.analysis.log.annotations.labels.labelers)
    return queue.model_copy(update={"labeler": name})


_ChosenQueue = Annotated[Queue, fastapi.Depends(_chosen_queue)]


@router.get("/label")
@open_to(Role.labeler)
def label_page(page: StudyPage, queue: _ChosenQueue) -> Response:
    """The queue or, until a labeler is named, the form that sets one up."""
    return _show(page, queue=queue)


def _show(page: Page, *, queue: Queue | None = None, **shown: Any) -> Response:
    """`shown` is what an upload has to show."""
    counts, outlook = labeling(page.analysis), labeling_outlook(page.analysis)
    return page.respond(
        "label.html", tab="label", queue=queue or Queue(), labeling=counts, outlook=outlook, **shown
    )


@router.get("/label/next")
@open_to(Role.labeler)
def next_input(page: StudyPage, queue: _ChosenQueue) -> Progress:
    """For the page's script."""
    return progress(page.analysis, queue)


@router.get("/label/outlook")
@open_to(Role.labeler)
def next_outlook(page: StudyPage) -> str:
    """For the page's script. It is apart from the next input, which must not wait for it."""
    return labeling_outlook(page.analysis)


@router.get("/label/search")
@open_to(Role.labeler)
def search(page: StudyPage, q: str = "") -> list[Option]:
    """For the page's script."""
    return search_repertoire(page.analysis.log, q)


@router.post("/label")
def upload(page: StudyPage, form: Upload) -> Response:
    """A spreadsheet of labels. The page that answers can take it back."""
    log = page.loaded.log
    try:
        with uploaded(form) as (source, *_):
            labeler = str(form.get("labeler", "")) or None
            plan = plan_file(log, source, Options(), labeler=labeler)
            content = (labeler, source.fingerprint)
    except Refusal as refusal:
        return _show(page.refusing(refusal))
    receipt = page.apply(content, store_labels, plan)
    if receipt is None:
        return _show(page, notice="That upload has been taken already.")
    undo = [asdict(label) for label in receipt.new] if len(receipt.new) <= _MOST_UNDONE else None
    return _show(page, notice=outcome_of(receipt, log), undo=undo)


@router.post("/label/undo")
def undo_upload(page: StudyPage, form: Form) -> Response:
    """Puts back what an upload changed, except where its labeler has spoken since."""
    items = json_field(form, "labels", list[Any])
    page.apply(form, store_labels, withdrawal_of(plan_labels(page.loaded.log, items)))
    return page.redirect("label", "The upload is taken back.")


@router.post("/label/repertoire/preview")
def preview_repertoire(page: StudyPage, form: Upload) -> Response:
    """Stores nothing. The page carries the rows to the next step, so that no file is kept here."""
    try:
        with uploaded(form) as (source, *_):
            described, defaults = read_repertoire(source)
    except Refusal as refusal:
        return _show(page.refusing(refusal))
    log = page.analysis.log
    known = log.annotations.descriptions
    return _show(
        page,
        described=described,
        defaults=defaults,
        doubt=unused_ids_warning(log, described),
        replaced=sum(known.get(name, words) != words for name, words in described.items()),
        is_stored=known.keys() >= described.keys(),
    )


@router.post("/label/repertoire")
def change_repertoire(page: StudyPage, form: Form) -> Response:
    """Stores or removes the rows that were previewed, or removes all that were ever uploaded."""
    if "described" not in form and "remove" in form:
        page.apply(form, remove_repertoire)
    else:
        defaults = json_field(form, "defaults", dict[_Text, dict[str, Any]]) if "defaults" in form else {}
        rows = Repertoire(json_field(form, "described", dict[_Text, _Text]), defaults)
        page.apply(form, remove_repertoire if "remove" in form else store_repertoire, rows)
    return page.redirect("label#repertoire", "Removed." if "remove" in form else "Saved.")


@router.get("/agreement")
@open_to(Role.viewer)
def agreement_page(page: StudyPage, by: str = "", rulings_shown: int = _DISPUTES_SHOWN) -> Response:
    """`by` is the adjudicator's name."""
    return page.respond(
        "agreement.html",
        tab="agreement",
        report=agreement(page.analysis),
        disputes=disputes(page.analysis, most=_DISPUTES_SHOWN),
        rulings=rulings(page.analysis),
        rulings_shown=rulings_shown,
        by=by,
    )


@router.post("/agreement")
def settle(page: StudyPage, form: Form) -> Response:
    """Stores one ruling, or takes back those on one interaction."""
    log = page.loaded.log
    if interaction := form.get("take_back"):
        standing = log.annotations.labels.standing.get(interaction, ())
        items = [
            {"interaction": interaction, "labeler": label.labeler, "role": label.role, "status": "withdrawn"}
            for label in standing
            if label.role == "adjudicator"
        ]
    else:
        interaction, oracle, slots = json_field(form, "ruling", tuple[Any, Any, Any])
        ruling = {"interaction": interaction, "oracle": oracle, "oracle_slots": slots}
        items = [ruling | {"labeler": form.get("by"), "role": "adjudicator"}]
    plan = plan_labels(log, items)
    for problem in plan.rejected:
        # An interaction that has been erased is passed over.
        if problem.code != "no_such_interaction":
            raise BadInput(problem.code, problem.message)
    page.apply(form, store_labels, plan)
    return page.redirect("agreement#settle", by=form.get("by"))

"""The labeling queue, and uploads of labels."""

import hashlib
import json
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Response

from firststrike.errors import BadInput, Refusal
from firststrike.evaluation.label_queue import Option, Progress, Queue, progress, search_repertoire
from firststrike.evaluation.labeling import labeling
from firststrike.evaluation.log.verdicts import name_in_use
from firststrike.formats.readers.options import Options
from firststrike.studies import labels
from firststrike.studies.label_plan import plan_labels
from firststrike.web.http.access import Role, caller, open_to
from firststrike.web.http.bodies import Form
from firststrike.web.http.uploads import Upload, uploaded
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.plain_errors import plain

router = APIRouter(prefix="/studies/{study}/label")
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


@router.get("")
@open_to(Role.labeler)
def label_page(page: StudyPage, queue: _ChosenQueue) -> Response:
    """The queue or, until a labeler is named, the form that sets one up."""
    return show(page, queue=queue)


def show(page: Page, *, queue: Queue | None = None, status: int = 200, **shown: Any) -> Response:
    """`shown` is what an upload has to show."""
    return page.respond(
        "label.html",
        tab="label",
        status=status,
        queue=queue or Queue(),
        labeling=labeling(page.analysis),
        failed=status != 200,
        **shown,
    )


@router.get("/next")
@open_to(Role.labeler)
def next_input(page: StudyPage, queue: _ChosenQueue) -> Progress:
    """For the page's script."""
    return progress(page.analysis, queue)


@router.get("/search")
@open_to(Role.labeler)
def search(page: StudyPage, q: str = "") -> list[Option]:
    """For the page's script."""
    return search_repertoire(page.analysis.log, q)


@router.post("")
def upload(page: StudyPage, form: Upload) -> Response:
    """A spreadsheet of labels. The page that answers can take it back."""
    log = page.loaded.log
    try:
        with ExitStack() as stack:
            source = uploaded(form, stack)[0]
            labeler = str(form.get("labeler", "")) or None
            plan = labels.plan_file(log, source, Options(), labeler=labeler)
            content = (labeler, hashlib.sha256(source.path.read_bytes()).hexdigest())
    except Refusal as refusal:
        return show(page, message=plain(refusal).sentence, status=refusal.status)
    receipt = page.apply(content, partial(labels.store_labels, log=log, plan=plan))
    if receipt is None:
        return show(page, message="That upload has been taken already.")
    message = f"{receipt.stored:,} labels stored, {receipt.duplicates:,} already there."
    undo = [asdict(label) for label in receipt.new] if len(receipt.new) <= _MOST_UNDONE else None
    return show(page, message=message, undo=undo)


@router.post("/undo")
def undo_upload(page: StudyPage, form: Form) -> Response:
    """Puts back what an upload changed, except where its labeler has spoken since."""
    try:
        items = list(json.loads(form.get("labels", "")))
    except (ValueError, TypeError):
        raise BadInput(
            "bad_form", "This form is damaged. Use firststrike import-labels --withdraw."
        ) from None
    log = page.loaded.log
    plan = labels.withdrawal_of(plan_labels(log, items), log)
    page.apply(form, partial(labels.store_labels, log=log, plan=plan))
    return page.redirect("label")

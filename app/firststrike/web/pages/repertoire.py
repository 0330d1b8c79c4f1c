"""Uploading a repertoire, which is previewed first, and removing it."""

import json
from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Response

from firststrike.errors import BadInput, Refusal
from firststrike.evaluation.label_queue import unused_ids_warning
from firststrike.formats.readers.repertoire import read_repertoire
from firststrike.settings import parsed
from firststrike.settings.texts import Storable
from firststrike.store import annotations
from firststrike.web.http.bodies import Form
from firststrike.web.http.uploads import Upload, uploaded
from firststrike.web.pages.label import show
from firststrike.web.pages.page import StudyPage
from firststrike.web.plain_errors import plain

router = APIRouter(prefix="/studies/{study}/label/repertoire")
_Text = Annotated[str, Storable]


@router.post("/preview")
def preview(page: StudyPage, form: Upload) -> Response:
    """Stores nothing. The page carries the rows to the next step, so that no file is kept here."""
    try:
        with ExitStack() as stack:
            described = read_repertoire(uploaded(form, stack)[0])
    except Refusal as refusal:
        return show(page, message=plain(refusal).sentence, status=refusal.status)
    log = page.analysis.log
    known = log.annotations.descriptions
    return show(
        page,
        described=described,
        doubt=unused_ids_warning(log, described),
        replaced=sum(known.get(name, words) != words for name, words in described.items()),
        is_stored=known.keys() >= described.keys(),
    )


@router.post("")
def change(page: StudyPage, form: Form) -> Response:
    """Stores or removes the rows that were previewed, or removes all that were ever uploaded."""
    if "described" not in form and "remove" in form:
        page.apply(form, annotations.forget_descriptions)
        return page.redirect("label#repertoire")
    try:
        described = parsed(dict[_Text, _Text], json.loads(form.get("described", "")))
    except ValueError:
        raise BadInput("bad_form", "Upload the repertoire again.") from None
    store = annotations.forget_descriptions if "remove" in form else annotations.describe
    page.apply(form, lambda connection, study: store(connection, study, described))
    return page.redirect("label#repertoire")

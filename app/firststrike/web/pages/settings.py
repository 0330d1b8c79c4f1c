"""A study's settings and keys, erasure and deletion. None of these loads the log, so they work at any size."""

import json
import re
from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter, Request, Response

from firststrike.changes import removal
from firststrike.changes.applying import edit_settings
from firststrike.errors import BadInput, NotFound
from firststrike.model.dimensions import METADATA
from firststrike.model.settings.study import CustomMeasure, Settings, parsed, timezones
from firststrike.reports.words.wording import listing, plural
from firststrike.store.erasure import Erasure
from firststrike.store.rows import keys, studies
from firststrike.store.rows.keys import NewKey
from firststrike.web.http.bodies import Form, edited, new_token, record_number, with_numbers
from firststrike.web.http.responses import redirect
from firststrike.web.pages.page import Page, StudyPage, open_page
from firststrike.web.plain_errors import label_of
from firststrike.web.services import services

router = APIRouter(prefix="/studies/{study}")
_NUMBERS = [name for name, field in Settings.model_fields.items() if field.annotation in (int, float)]
_ERASED = {
    "events": "event",
    "enrollments": "enrollment",
    "labels": "label",
    "tags": "tag",
    "replay_results": "replay result",
    "exclusions": "exclusion",
    "rejected": "rejected event",
    "refused_rows": "saved refused row",
    "files": "leftover file",
}
_LEFTOVERS = "A leftover file is an unfinished export, or the copy of the database from before an upgrade."


@router.get("/settings")
def settings_page(page: StudyPage) -> Response:
    """Every form below is on this page."""
    return _show(page)


def _show(page: Page, **shown: Any) -> Response:
    return page.respond(
        "settings.html",
        tab="settings",
        seed=new_token(),
        values={**page.study.settings.model_dump(), **page.refused.typed},
        help={name: field.description for name, field in Settings.model_fields.items()},
        timezones=timezones(),
        keys=page.server.read(keys.every, page.study, anonymous=page.query.anonymous),
        label_of=label_of,
        **shown,
    )


@router.post("/settings")
def save_settings(page: StudyPage, form: Form) -> Response:
    """If one is refused, the form keeps what was typed."""
    try:
        page.apply(form, studies.change_settings, with_numbers(edited(form), *_NUMBERS))
    except BadInput as refusal:
        return _show(page.refusing(refusal, form))
    return page.redirect("settings")


@router.post("/close")
def close(page: StudyPage, form: Form) -> Response:
    """Closes the study, or opens it again."""
    page.apply(form, studies.change_settings, {"closed": "reopen" not in form})
    return page.redirect("settings#close")


@router.post("/measures")
def change_measures(page: StudyPage, form: Form) -> Response:
    """Adds one of the study's own measures, or removes one."""

    def edit(settings: Settings) -> dict[str, Any]:
        kept = [measure for measure in settings.measures if measure.key != form.get("remove")]
        added = [] if "remove" in form else [_new_measure(form)]
        return {"measures": list(dict.fromkeys([*kept, *added]))}

    try:
        page.apply(form, edit_settings, edit)
    except BadInput as refusal:
        return _show(page.refusing(refusal, form))
    return page.redirect("settings#measures")


def _new_measure(form: Mapping[str, str]) -> CustomMeasure:
    key = form.get("metadata_key", "").strip().removeprefix(METADATA)
    if not key:
        raise BadInput("bad_form", "Give the key under which the metadata holds the measure's values.")
    # The key of a measure is in ASCII, so any other character is written by its number.
    name = re.sub(r"[^A-Za-z0-9_-]", lambda odd: "_" if odd[0].isascii() else f"{ord(odd[0]):x}", key)
    given = {"key": name[-64:], "field": METADATA + key, "label": form.get("label", "").strip() or key}
    return parsed(CustomMeasure, given | {"better": form.get("better", "neither")})


@router.post("/keys")
def change_keys(page: StudyPage, form: Form) -> Response:
    """Rotates the ingest key, or revokes or issues a person's."""
    if "rotate" in form:
        page.apply(form, studies.rotate_ingest_key)
        return page.redirect("settings#ingest", "The ingest key is new. Give it to your apps.")
    if "revoke" in form:
        page.remove(keys.revoke, record_number(form["revoke"]))
        return page.redirect("settings#keys", "Revoked.")
    try:
        new = parsed(NewKey, {name: value for name, value in form.items() if name != "seed"})
    except BadInput as refusal:
        return _show(page.refusing(refusal))
    # The seed is random and is stored nowhere. It stays out of the URL, which a proxy may log.
    seed = form.get("seed") or new_token()
    page.apply(form, keys.issue, new, seed=seed)
    if issued := page.server.read(keys.issued_from, page.study, new, seed=seed):
        return _show(
            page, notice=f"Copy the {new.role} key for {new.name} now: it is not stored.", issued=issued
        )
    return _show(page)


@router.post("/erase")
def erase(page: StudyPage, form: Form) -> Response:
    """The name must be typed twice."""
    participant = form.get("participant", "")
    try:
        if participant != form.get("again"):
            raise BadInput("bad_form", "Nothing was erased: the two names differ.")
        erasure = removal.erase_participant(page.server.cache, page.study, _unquoted(participant))
    except (BadInput, NotFound) as refusal:
        return _show(page.refusing(refusal))
    return page.redirect("settings#erase", _in_words(erasure))


def _in_words(erasure: Erasure) -> str:
    counts = [plural(count, noun) for kind, noun in _ERASED.items() if (count := erasure.erased.get(kind))]
    sentences = [
        f"Erased {listing(counts)}." if counts else "They were erased before, and nothing more was found."
    ]
    if erasure.erased.get("files"):
        sentences.append(_LEFTOVERS)
    if erasure.similar:
        others = plural(len(erasure.similar), "other participant has", "other participants have")
        sentences.append(f"{others} the same name but for letter case or spaces. They were not erased.")
    return " ".join(sentences)


def _unquoted(typed: str) -> str:
    """A name that can't be typed, such as one with a line break, may be written as in JSON: "a\\nb"."""
    try:
        return str(json.loads(typed)) if typed.startswith('"') and "\\" in typed else typed
    except ValueError:
        return typed


@router.post("/delete")
def delete(request: Request, study: str, form: Form) -> Response:
    """The slug must be typed to confirm. A study that has gone already is no error."""
    stored = services(request).read(studies.find, study)
    if stored is None:
        return redirect(request, "/", "The study is deleted.")
    page = open_page(request, stored)
    if form.get("confirm", "").strip() != stored.slug:
        message = f"Nothing was deleted. To delete this study, type its short name, {stored.slug}."
        return _show(page.refusing(BadInput("bad_form", message)))
    notice = f"The study is deleted, with its {plural(stored.events, 'event')}"
    if files := removal.delete_study(page.server.cache, stored):
        notice += (
            f" and {plural(files, 'file')} of refused rows, unfinished exports or copies of the database"
        )
    return redirect(request, "/", f"{notice}.")

"""A study's settings and keys, erasure and deletion. None of these loads the log, so they work at any size."""

import json
import re
from collections.abc import Mapping
from functools import partial

from fastapi import APIRouter, Request, Response

from firststrike.errors import BadInput, NotFound
from firststrike.events.dimensions import METADATA
from firststrike.settings import CustomMeasure, Settings, parsed, timezones
from firststrike.store import keys, studies
from firststrike.store.database import Connection
from firststrike.store.keys import IssuedKey, NewKey
from firststrike.store.studies import StoredStudy
from firststrike.studies import removal
from firststrike.web.http import forms
from firststrike.web.http.bodies import Form, read_number
from firststrike.web.pages.page import Page, StudyPage, open_page
from firststrike.web.plain_errors import Plain, label_of, plain
from firststrike.web.rendering import redirect
from firststrike.web.services import services

router = APIRouter(prefix="/studies/{study}")
_DONE = {
    "saved": "Saved.",
    "revoked": "Revoked.",
    "rotated": "The ingest key is new. Give it to your apps.",
    "erased": "Erased.",
}


@router.get("/settings")
def settings_page(page: StudyPage) -> Response:
    """Every form below is on this page."""
    return _show(page)


def _show(
    page: Page,
    *,
    typed: Mapping[str, str] | None = None,
    error: Plain | None = None,
    part: str = "settings",
    issued: IssuedKey | None = None,
) -> Response:
    with page.database.read() as connection:
        known_keys = keys.every(connection, page.study, anonymous=page.query.anonymous)
    return page.respond(
        "settings.html",
        seed=forms.new_token(),
        tab="settings",
        status=422 if error else 200,
        values={**page.study.settings.model_dump(), **(typed or {})},
        help={name: field.description for name, field in Settings.model_fields.items()},
        timezones=timezones(),
        done=_DONE.get(page.request.query_params.get("done", "")),
        keys=known_keys,
        issued=issued,
        has_token=services(page.request).config.admin_token is not None,
        error=error,
        part=part,
        label_of=label_of,
    )


@router.post("/settings")
def save_settings(page: StudyPage, form: Form) -> Response:
    """If one is refused, the form keeps what was typed."""
    try:
        page.apply(form, partial(studies.change_settings, changes=forms.edited(form)))
    except BadInput as refusal:
        return _show(page, typed=dict(form), error=plain(refusal))
    return page.redirect("settings", done="saved")


@router.post("/measures")
def change_measures(page: StudyPage, form: Form) -> Response:
    """Adds one of the study's own measures, or removes one."""

    def change(connection: Connection, study: StoredStudy) -> None:
        kept = [measure for measure in study.settings.measures if measure.key != form.get("remove")]
        added = [] if "remove" in form else [_new_measure(form)]
        studies.change_settings(connection, study, {"measures": list(dict.fromkeys([*kept, *added]))})

    try:
        page.apply(form, change)
    except BadInput as refusal:
        return _show(page, typed=dict(form), error=plain(refusal), part="measures")
    return page.redirect("settings#measures")


def _new_measure(form: Mapping[str, str]) -> CustomMeasure:
    key = form.get("metadata_key", "").strip().removeprefix(METADATA)
    if not key:
        raise BadInput("bad_form", "Give the key under which the metadata holds the measure's values.")
    # The key of a measure is in ASCII, so any other character is written by its number.
    plain = re.sub(r"[^A-Za-z0-9_-]", lambda found: "_" if found[0].isascii() else f"{ord(found[0]):x}", key)
    given = {"key": plain[-64:], "field": METADATA + key, "label": form.get("label", "").strip() or key}
    return parsed(CustomMeasure, given | {"better": form.get("better", "neither")})


@router.post("/keys")
def change_keys(page: StudyPage, form: Form) -> Response:
    """Rotates the ingest key, or revokes or issues a person's."""
    if "rotate" in form:
        page.apply(form, studies.rotate_ingest_key)
        return page.redirect("settings", done="rotated")
    if "revoke" in form:
        page.apply(form, partial(keys.revoke, number=read_number(form["revoke"]), missing_ok=True))
        return page.redirect("settings", done="revoked")
    try:
        new = parsed(NewKey, {name: value for name, value in form.items() if name != "seed"})
    except BadInput as refusal:
        return _show(page, error=plain(refusal), part="keys")
    # The seed is random and is stored nowhere. It stays out of the URL, which a proxy may log.
    seed = form.get("seed") or forms.new_token()
    page.apply(form, partial(keys.issue, new=new, seed=seed))
    with page.database.read() as connection:
        return _show(page, issued=keys.issued_from(connection, page.study, new, seed=seed))


@router.post("/erase")
def erase(page: StudyPage, form: Form) -> Response:
    """The name must be typed twice."""
    participant = form.get("participant", "")
    if participant != form.get("again"):
        return _show(page, error=Plain("Nothing was erased: the two names differ."), part="erase")
    try:
        removal.erase_participant(services(page.request).cache, page.study, _unquoted(participant))
    except NotFound as refusal:
        return _show(page, error=plain(refusal), part="erase")
    return page.redirect("settings", done="erased")


def _unquoted(typed: str) -> str:
    """A name that can't be typed, such as one with a line break, may be written as in JSON: "a\\nb"."""
    try:
        return str(json.loads(typed)) if typed.startswith('"') and "\\" in typed else typed
    except ValueError:
        return typed


@router.post("/delete")
def delete(request: Request, study: str, form: Form) -> Response:
    """The slug must be typed to confirm. A study that has gone already is no error."""
    with services(request).database.read() as connection:
        found = studies.find(connection, study)
    if found is None:
        return redirect(request, "/")
    page = open_page(request, found)
    if form.get("confirm", "").strip() != page.study.slug:
        error = Plain(f"Nothing was deleted. To delete this study, type its short name, {page.study.slug}.")
        return _show(page, error=error, part="delete")
    removal.delete_study(services(page.request).cache, page.study)
    return redirect(page.request, "/")

"""Listing, creating, setting up and deleting studies."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from firststrike.errors import BadInput, Conflict, NotFound
from firststrike.settings import Settings, timezones
from firststrike.store import studies
from firststrike.web.access import Role, caller, open_to
from firststrike.web.api import keys
from firststrike.web.api.studies import delete_study
from firststrike.web.bodies import Form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import redirect, render
from firststrike.web.services import services

router = APIRouter()
_DONE = {
    "saved": "Saved.",
    "revoked": "Revoked.",
    "rotated": "The ingest key is new. Give it to your apps.",
    "erased": "Erased.",
}


@router.get("/")
@open_to(Role.viewer, Role.labeler)
def studies_page(request: Request) -> Response:
    if study := (who := caller(request)).study:
        return redirect(request, f"/studies/{study.slug}" + "/label" * (who.role == Role.labeler))
    return _studies(request, {}, None)


def _studies(request: Request, typed: dict[str, str], error: str | None) -> Response:
    with services(request).database.read() as connection:
        found = studies.every(connection)
    newest_first = sorted(found, key=lambda study: study.last_arrival or study.created, reverse=True)
    return render(
        request, "studies.html", 422 if error else 200, studies=newest_first, typed=typed, error=error
    )


@router.post("/studies")
def create(request: Request, form: Form) -> Response:
    title = form.get("title", "").strip()
    slug = form.get("slug", "").strip() or re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")[:64]
    try:
        with services(request).database.write() as connection:
            studies.create(connection, slug, {"title": title or None})
    except (BadInput, Conflict) as refusal:
        return _studies(request, dict(form), refusal.message)
    return redirect(request, f"/studies/{slug}")


@router.get("/studies/{study}/settings")
def settings_page(page: StudyPage) -> Response:
    return _settings(page, {}, None)


def _settings(
    page: Page, typed: dict[str, Any], error: str | None, issued: dict[str, Any] | None = None
) -> Response:
    return page.respond(
        "settings.html",
        "settings",
        status=422 if error else 200,
        values=page.view.study.settings.model_dump() | typed,
        help={name: field.description for name, field in Settings.model_fields.items()},
        timezones=timezones(),
        done=next((words for name, words in _DONE.items() if name in page.request.query_params), None),
        keys=keys.list_keys(page.request, page.view.study),
        issued=issued,
        has_token=services(page.request).config.admin_token is not None,
        error=error,
    )


@router.post("/studies/{study}/settings")
def save_settings(page: StudyPage, form: Form) -> Response:
    try:
        with page.view.database.write() as connection:
            studies.change_settings(connection, page.view.study, dict(form))
    except BadInput as refusal:
        return _settings(page, dict(form), refusal.message)
    return redirect(page.request, f"/studies/{page.view.study.slug}/settings?saved")


@router.post("/studies/{study}/keys")
def change_keys(page: StudyPage, form: Form) -> Response:
    request, study = page.request, page.view.study
    if "rotate" in form:
        keys.rotate_ingest_key(request, study)
    elif form.get("revoke", "").isdecimal():
        keys.revoke_key(request, study, int(form["revoke"][:9]))
    else:
        return _settings(page, {}, None, keys.issue_key(request, study, dict(form)))
    return redirect(request, f"/studies/{study.slug}/settings?{'rotated' if 'rotate' in form else 'revoked'}")


@router.post("/studies/{study}/erase")
def erase(page: StudyPage, form: Form) -> Response:
    if form.get("participant", "") != form.get("again"):
        return _settings(page, {}, "Nothing was erased: the two names differ.")
    try:
        keys.erase_participant(page.request, page.view.study, form.get("participant", ""))
    except NotFound as refusal:
        return _settings(page, {}, refusal.message)
    return redirect(page.request, f"/studies/{page.view.study.slug}/settings?erased")


@router.post("/studies/{study}/delete")
def delete(page: StudyPage, form: Form) -> Response:
    study = page.view.study
    if form.get("confirm", "").strip() != study.slug:
        return _settings(page, {}, f"Nothing was deleted. To delete this study, type its slug, {study.slug}.")
    delete_study(page.request, study)
    return redirect(page.request, "/")

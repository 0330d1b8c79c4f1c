"""Listing, creating, setting up and deleting studies."""

import re
from typing import Any

from fastapi import APIRouter, Request, Response

from firststrike.errors import BadInput, Conflict
from firststrike.settings import Settings, timezones
from firststrike.store import studies
from firststrike.web.api.studies import delete_study
from firststrike.web.bodies import Form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import redirect, render
from firststrike.web.services import services

router = APIRouter()


@router.get("/")
def studies_page(request: Request) -> Response:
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


def _settings(page: Page, typed: dict[str, Any], error: str | None) -> Response:
    return page.respond(
        "settings.html",
        "settings",
        status=422 if error else 200,
        values=page.view.study.settings.model_dump() | typed,
        help={name: field.description for name, field in Settings.model_fields.items()},
        timezones=timezones(),
        saved="saved" in page.request.query_params,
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


@router.post("/studies/{study}/delete")
def delete(page: StudyPage, form: Form) -> Response:
    study = page.view.study
    if form.get("confirm", "").strip() != study.slug:
        return _settings(page, {}, f"Nothing was deleted. To delete this study, type its slug, {study.slug}.")
    delete_study(page.request, study)
    return redirect(page.request, "/")

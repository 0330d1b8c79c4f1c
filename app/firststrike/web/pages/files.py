"""Uploading a file, with a preview before anything is stored, and the list of exports."""

import io
import json
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import FormData, UploadFile

from firststrike.errors import BadInput, Refusal, TooLarge
from firststrike.events.tidy import storable
from firststrike.formats.reading import Reading, open_files
from firststrike.formats.sources import Source
from firststrike.formats.spreadsheet.headings import EVENT_FIELDS
from firststrike.formats.spreadsheet.options import Options
from firststrike.ingest.bundle import import_bundle, is_bundle
from firststrike.ingest.refused import RefusedRows
from firststrike.ingest.staging import Tally, open_staging
from firststrike.reports.exports import EXPORTS
from firststrike.web.access import Role, open_to
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.rendering import download

router = APIRouter(prefix="/studies/{study}")
MAX_UPLOAD_BYTES = 512 * 1024**2


async def _read_upload(request: Request) -> Any:
    if not 0 < int(request.headers.get("content-length") or 0) <= MAX_UPLOAD_BYTES:
        raise TooLarge("body_too_large", "An upload is at most 512 MB. Gzip it, or use firststrike import.")
    async with request.form(max_files=20, max_fields=5000) as form:
        yield form


Upload = Annotated[FormData, Depends(_read_upload)]


def uploaded(form: FormData, stack: ExitStack) -> list[Source]:
    """The files on disk until `stack` closes. The browser sends them again to confirm, so none is kept here."""
    folder, sources = Path(stack.enter_context(TemporaryDirectory())), list[Source]()
    for upload in form.getlist("file"):
        if isinstance(upload, UploadFile) and upload.filename:
            sources.append(Source(folder / str(len(sources)), storable(upload.filename)[-200:]))
            with sources[-1].path.open("wb") as copy:
                shutil.copyfileobj(upload.file, copy)
    if not sources:
        raise BadInput("no_file", "Choose a file first.")
    return sources


def _options(form: FormData) -> Options:
    def chosen(name: str, *allowed: str) -> Any:
        return form[name] if form.get(name) in allowed else None

    return Options(
        {name[4:]: str(value) for name, value in form.items() if name.startswith("map:") and value},
        chosen("dates", "day-first", "month-first"),
        chosen("decimal", "point", "comma"),
        str(form.get("sheet", "")).strip() or None,
        str(form.get("blank", "")).split(),
        "empty_is_none" in form,
    )


@dataclass
class _Preview:
    readings: list[Reading] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    error: str | None = None
    stored: int | None = None


@router.get("/import")
def import_page(page: StudyPage) -> Response:
    return _respond(page, FormData(), None)


def _respond(page: Page, form: FormData, preview: _Preview | None) -> Response:
    first = [json.loads(event.body) for event in preview.tally.first] if preview else []
    fields = [*EVENT_FIELDS, "latency_s", "parse_s", "ignore"]
    return page.respond("import.html", "import", form=form, preview=preview, first=first, fields=fields)


@router.post("/import")
def upload(page: StudyPage, form: Upload) -> Response:
    preview, refused, action = _Preview(), io.StringIO(newline=""), form.get("action")
    try:
        with ExitStack() as stack:
            sources = uploaded(form, stack)
            if is_bundle(sources[0]):
                new = import_bundle(
                    page.view.database, page.view.study.slug, sources[0], dry_run=action != "store"
                )
                about = Reading(
                    sources[0].name, "a bundle, whose settings will replace this study's", lambda: iter(())
                )
                return _respond(
                    page, form, _Preview([about], Tally(new), stored=new if action == "store" else None)
                )
            staging = stack.enter_context(open_staging(page.view.database, page.view.study.slug, {}))
            preview.tally = staging.tally
            for reading in open_files(sources, _options(form)):
                preview.readings.append(reading)
                rows = RefusedRows(reading, refused)
                staging.add_file(reading, rows.write if action == "refused" else lambda _: None)
            if action == "refused":
                return download([refused.getvalue().encode()], f"{page.view.study.slug}{rows.suffix}")
            if action == "store":
                staging.check_storable("skip_bad" in form)
                preview.stored = staging.store()
    except Refusal as refusal:
        preview.error = storable(refusal.message)
    return _respond(page, form, preview)


@router.get("/export")
@open_to(Role.viewer)
def export_page(page: StudyPage) -> Response:
    return page.respond("export.html", "export", exports=EXPORTS.values())

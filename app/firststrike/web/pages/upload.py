"""The Import page: files are previewed before anything is stored, and any import can be undone."""

import io
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Response

from firststrike.changes import removal
from firststrike.changes.imports import IntoStudy
from firststrike.errors import BadInput, NotFound, Refusal
from firststrike.importing.advice import Question, Remark
from firststrike.importing.preview import Preview, Refused
from firststrike.importing.reader import Reading
from firststrike.importing.refused import RefusedRows
from firststrike.importing.run import Watcher, run_import
from firststrike.importing.sources.opening import Source
from firststrike.model.events.tidy import storable
from firststrike.reports.words.wording import plural
from firststrike.store.rows import imports, studies
from firststrike.web.http.bodies import Upload, uploaded
from firststrike.web.http.downloads import Download
from firststrike.web.pages import upload_form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.plain_errors import plain
from firststrike.web.services import Number

router = APIRouter(prefix="/studies/{study}/import")
_EVENTS_SHOWN = 8


class _PageWatcher(Watcher):
    def __init__(self, page: Page, sources: Sequence[Source], *, keeps_refused: bool) -> None:
        self._page, self._sources, self._keeps_refused = page, sources, keeps_refused
        self._file = io.StringIO(newline="")
        self._refused: dict[Reading, RefusedRows] = {}

    def progress(self, title: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
        return self._page.server.running(self._page.study.id, title, total)

    def refused(self, reading: Reading, refused: Refused) -> None:
        if self._keeps_refused:
            self._refused.setdefault(reading, RefusedRows(reading, self._file)).write(refused)

    def download(self) -> Response:
        suffix = next((rows.suffix for rows in reversed(self._refused.values())), "")
        return Download([self._file.getvalue().encode()], f"{self._page.study.slug}{suffix}")

    def before_storing(self, preview: Preview) -> None:
        """A form that is sent again must not bring back an import that has been undone since."""
        if not self._page.apply([source.fingerprint for source in self._sources], lambda *_: True):
            raise BadInput(
                "repeated_form",
                "These files were sent from this page before. Reload it to import them again.",
            )


@router.get("")
def import_page(page: StudyPage) -> Response:
    """The empty form, and the imports so far."""
    return _show(page, {}, preview=None)


@router.post("")
def upload(page: StudyPage, form: Upload) -> Response:
    """The form's `action` is to preview the files, to store them, or to download their refused rows."""
    action, skip_bad, said = form.get("action"), "skip_bad" in form, upload_form.said(form)
    sources: list[Source] = []
    try:
        with uploaded(form) as sources:
            watcher = _PageWatcher(page, sources, keeps_refused=action == "refused")
            preview = run_import(
                *upload_form.options(said, sources),
                IntoStudy(page.server.database, page.study.slug, {}),
                watcher,
                skip_bad=skip_bad,
                dry_run=action != "store",
            )
        if action == "refused" and not preview.error:
            return watcher.download()
    except Refusal as refusal:
        preview = Preview(page.study.settings, error=refusal)
    if preview.stored:
        # The side bar goes by what the study holds now.
        page = replace(page, study=page.server.read(studies.get, page.study.slug))
    # Until they may be skipped, refused rows are listed, and need no message.
    error = preview.obstacle(skip_bad=True) if action == "store" and preview.stored is None else preview.error
    return _show(
        page,
        said,
        preview=preview,
        obstacle=_as_remark(error) if error else None,
        skip_bad=skip_bad,
        file_names=[source.name for source in sources],
        # One choice holds for every column of that name.
        columns={
            column.heading: column for reading in preview.readings for column in reading.columns
        }.values(),
        first_events=[json.loads(body) for body in preview.first_events[:_EVENTS_SHOWN]],
    )


def _as_remark(refusal: Refusal) -> Remark:
    return refusal.remark if isinstance(refusal, Question) else Remark(storable(plain(refusal).sentence))


def _show(page: Page, said: Mapping[str, Any], **context: Any) -> Response:
    listed = page.server.read(imports.every, page.study, anonymous=page.query.anonymous)
    menus = upload_form.menus(page.study.settings, said)
    return page.respond("import.html", tab="import", imports=listed[::-1], said=said, menus=menus, **context)


@router.post("/{number}/undo")
def undo(page: StudyPage, number: Number) -> Response:
    """No number is used twice, so a repeat finds nothing to undo."""
    removed = 0
    with suppress(NotFound):
        removed = removal.undo_import(page.server.cache, page.study, number)
    notice = f"The import was undone, and {plural(removed, 'event')} removed."
    return page.redirect(
        "import", f"{notice} Any that another import has too, or that were posted too, stay."
    )

"""The Import page: files are previewed before anything is stored, and any import can be undone."""

import io
import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from fastapi import APIRouter, Response

from firststrike.errors import BadInput, NotFound, Refusal
from firststrike.events.tidy import storable
from firststrike.formats.readers.advice import Question, Remark
from firststrike.formats.readers.bundle_file import is_bundle
from firststrike.formats.readers.checking import CheckedFile, Tally
from firststrike.formats.readers.reader import Reading
from firststrike.formats.readers.records.headings import Column
from firststrike.formats.readers.sources import Source
from firststrike.reports.preview import EVENTS_PREVIEWED, Headline, headline
from firststrike.store import imports
from firststrike.studies import recall, removal
from firststrike.studies.bundles import import_bundle
from firststrike.studies.imports import Staging, open_staging
from firststrike.studies.refused import RefusedRows
from firststrike.web.http.downloads import Download
from firststrike.web.http.uploads import Upload, uploaded
from firststrike.web.pages import upload_form
from firststrike.web.pages.page import Page, StudyPage
from firststrike.web.plain_errors import plain
from firststrike.web.services import Number, services

router = APIRouter(prefix="/studies/{study}/import")
_EVENTS_SHOWN = 8


@dataclass
class _Preview:
    """`said` is what the page's controls show: the user's choices, or else those that were recalled."""

    said: dict[str, Any]
    file_names: Sequence[str] = ()
    readings: list[Reading] = field(default_factory=list)
    checked: Sequence[CheckedFile] = ()
    tally: Tally = field(default_factory=Tally)
    first: Sequence[Any] = ()
    headline: Headline | None = None
    error: Remark | None = None
    stored: int | None = None

    @property
    def columns(self) -> list[Column]:
        """Of all the files. One choice holds for every column of that name."""
        return list(
            {column.heading: column for reading in self.readings for column in reading.columns}.values()
        )

    @property
    def has_trees(self) -> bool:
        """Then the user may say which file is gold."""
        return "gold" in self.said or any(reading.unit == "sentence" for reading in self.readings)


@router.get("")
def import_page(page: StudyPage) -> Response:
    """The empty form, and the imports so far."""
    return _show(page, None)


def _show(page: Page, preview: _Preview | None, *, skip_bad: bool = False) -> Response:
    with page.database.read() as connection:
        listed = imports.every(connection, page.study, anonymous=page.query.anonymous)
    return page.respond(
        "import.html",
        tab="import",
        preview=preview,
        imports=listed[::-1],
        skip_bad=skip_bad,
        menus=upload_form.menus(page.study.settings, preview.said if preview else {}),
    )


@router.post("")
def upload(page: StudyPage, form: Upload) -> Response:
    """The form's `action` is to preview the files, to store them, or to download their refused rows."""
    action, skip_bad = form.get("action"), "skip_bad" in form
    preview = _Preview(upload_form.said(form))
    try:
        with ExitStack() as stack:
            sources = uploaded(form, stack)
            preview.file_names = [source.name for source in sources]
            if is_bundle(sources[0]) and len(sources) == 1:
                _bundle(page, sources[0], preview, store=action == "store")
                return _show(page, preview)
            staging = stack.enter_context(open_staging(page.database, page.study.slug, {}))
            refused = io.StringIO(newline="")
            suffix = _check(page, staging, sources, preview, refused if action == "refused" else None)
            if action == "refused":
                return Download([refused.getvalue().encode()], f"{page.study.slug}{suffix}")
            if action == "store" and (skip_bad or not staging.tally.refused):
                staging.check_storable(skip_bad=skip_bad)
                _refuse_a_repeat(page, sources)
                with services(page.request).jobs.running(
                    page.study.id, "Storing", staging.tally.new
                ) as advance:
                    preview.stored = staging.store(advance)
    except Question as question:
        preview.error = question.remark
    except Refusal as refusal:
        preview.error = Remark(storable(plain(refusal).sentence))
    return _show(page, preview, skip_bad=skip_bad)


def _check(
    page: Page, staging: Staging, sources: Sequence[Source], preview: _Preview, refused: io.StringIO | None
) -> str:
    """Fills in the preview as far as it gets. Returns the suffix for a file of the refused rows."""
    preview.tally, preview.checked = staging.tally, staging.files
    # What is recalled is put in the controls, where it can be changed.
    parses, options = upload_form.options(preview.said, sources)
    options = replace(options, defined=staging.checker.settings.questionnaires)
    preview.readings += recall.open_recalling(parses, options, staging.earlier, recall=not preview.said)
    if len(preview.readings) == 1 and not options.condition_per_file:
        preview.said = recall.said(preview.readings[0].options) | preview.said
    suffix = ""
    for reading in preview.readings:
        rows = RefusedRows(reading, refused or io.StringIO())
        with services(page.request).jobs.running(page.study.id, "Checking", reading.size) as advance:
            on_refused = rows.write if refused else lambda _: None
            checked = staging.checker.add(reading, on_refused=on_refused, on_progress=advance)
        recall.refuse_to_double(checked, staging.earlier)
        suffix = rows.suffix if rows.count else suffix
    if bodies := staging.first_events(EVENTS_PREVIEWED):
        preview.first = [json.loads(body) for body in bodies[:_EVENTS_SHOWN]]
        preview.headline = headline(bodies, staging.checker.settings, of=staging.tally.new)
    return suffix


def _refuse_a_repeat(page: Page, sources: Sequence[Source]) -> None:
    """A form that is sent again must not bring back an import that has been undone since."""
    if not page.apply([source.fingerprint for source in sources], lambda *_: True):
        raise BadInput(
            "repeated_form", "These files were sent from this page before. Reload it to import them again."
        )


def _bundle(page: Page, source: Source, preview: _Preview, *, store: bool) -> None:
    description = "a bundle, whose settings will replace this study's"
    preview.readings.append(Reading(name=source.name, description=description, events=lambda: iter(())))
    if store:
        _refuse_a_repeat(page, [source])
    preview.tally.new = import_bundle(page.database, page.study.slug, source, dry_run=not store)
    preview.stored = preview.tally.new if store else None


@router.post("/{number}/undo")
def undo(page: StudyPage, number: Number) -> Response:
    """No number is used twice, so a repeat finds nothing to undo."""
    with suppress(NotFound):
        removal.undo_import(services(page.request).cache, page.study, number)
    return page.redirect("import", undone=number)

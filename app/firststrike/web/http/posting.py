"""Lets a request post to a study, and waits until its events are on disk."""

from collections.abc import Callable
from contextlib import suppress

from fastapi import Request

from firststrike.changes.ingest import Outdated, note_turned_away
from firststrike.errors import Forbidden, NotFound, Refusal, Unauthorized
from firststrike.model.events.batch import Batch, Receipt
from firststrike.model.settings.study import Settings
from firststrike.store.rows import studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http.access import bearer_key, caller, guard
from firststrike.web.http.limits import ahead_of_pages, in_turn
from firststrike.web.services import services

# Checking a body this small takes less time than handing it to a thread.
_CHECK_INLINE_UP_TO = 16_384
# A request's study and events, and what became of them.
Posted = tuple[StoredStudy, Batch, Receipt]


async def let_in(request: Request) -> StoredStudy:
    """The study as it was last seen, if the caller may post to it."""
    server, slug = services(request), request.path_params["study"]
    study = server.writer.last_seen.get(slug)
    if study and study.ingest_key == (bearer_key(request) or request.query_params.get("key")):
        return study
    try:
        await guard(request)
    except (Unauthorized, Forbidden) as refusal:
        # An app with a stale key loses its data, so Data health must show it. Anyone can cause this, so it is limited.
        with suppress(Refusal):
            server.turned_away.admit("anyone")
            await ahead_of_pages(note_turned_away, server.database, slug, refusal)
        raise
    study = caller(request).study or study or await server.read_ahead(studies.get, slug)
    server.writer.last_seen[slug] = study
    return study


async def record(
    request: Request, study: StoredStudy, check: Callable[[Settings], Batch], size: int
) -> Posted:
    """If the study's key or settings have changed meanwhile, it lets the request in and checks it anew."""
    writer = services(request).writer
    while True:
        batch = check(study.settings) if size <= _CHECK_INLINE_UP_TO else await in_turn(check, study.settings)
        try:
            return study, batch, await writer.store(study, batch)
        except (Outdated, NotFound):
            writer.last_seen.pop(study.slug, None)
            study = await let_in(request)

"""What every route that takes events shares: the key, the limits, and the wait until they are on disk."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from fastapi import Request, Response
from starlette.routing import Route

from firststrike.errors import Forbidden, NotFound, Refusal, TooLarge, Unauthorized, Undecodable
from firststrike.events.batch import Batch, Receipt, check_batch
from firststrike.events.problems import Problem, Unreadable
from firststrike.settings import Settings
from firststrike.store import studies
from firststrike.store.studies import StoredStudy
from firststrike.studies.ingest import Outdated, note_turned_away
from firststrike.web.http.access import Role, caller, guard, open_to
from firststrike.web.http.bodies import read_bytes
from firststrike.web.http.threads import ahead_of_pages, in_turn
from firststrike.web.services import services

# Checking a body this small takes less time than handing it to a thread.
_CHECK_INLINE_UP_TO = 16_384


class Posted(NamedTuple):
    """A request's events, and what became of them."""

    study: StoredStudy
    batch: Batch
    receipt: Receipt


async def take(request: Request, slug: str, check: Callable[[bytes, Settings], Batch]) -> Posted:
    """Returns once the events that `check` finds in the body are on disk."""
    limit = services(request).events
    target = await _target(request, slug)
    limit.check(target.id)
    limit.spend(target.id)
    try:
        body = await read_bytes(request)
        posted = await _record(request, target, partial(check, body), len(body))
    except (TooLarge, Undecodable) as refusal:
        # A beacon's sender never sees the reply, and an exporter's seldom does, so the data-health page must.
        refused = Unreadable("", Problem(refusal.code, None, refusal.message))
        await _record(request, target, partial(check_batch, [refused]), 0)
        raise
    limit.spend(posted.study.id, max(len(posted.batch.sent) - 1, 0))
    return posted


def direct_route(path: str, endpoint: Callable[[Request, str], Awaitable[Response]]) -> Route:
    """To go before every other route: FastAPI's routing and dependencies cost more than storing an event does."""

    @open_to(Role.ingest)
    async def post_directly(request: Request) -> Response:
        try:
            await guard(request)
            return await endpoint(request, request.path_params["study"])
        except (Unauthorized, Forbidden) as refusal:
            await _leave_a_trace(request, refusal)
            raise

    return Route(path, post_directly, methods=["POST"])


async def _leave_a_trace(request: Request, refusal: Refusal) -> None:
    """An app with a stale key loses its data, so Data health must show it. Anyone can cause this, so it is limited."""
    limit = services(request).turned_away
    with suppress(Refusal):
        limit.check("anyone")
        limit.spend("anyone")
        await ahead_of_pages(
            note_turned_away, services(request).database, request.path_params["study"], refusal
        )


async def _target(request: Request, slug: str) -> StoredStudy:
    def find() -> StoredStudy:
        with services(request).database.read() as connection:
            return studies.get(connection, slug)

    last_seen = services(request).writer.last_seen
    last_seen[slug] = caller(request).study or last_seen.get(slug) or await ahead_of_pages(find)
    return last_seen[slug]


async def _record(
    request: Request, target: StoredStudy, check: Callable[[Settings], Batch], size: int
) -> Posted:
    writer = services(request).writer
    while True:
        if size <= _CHECK_INLINE_UP_TO:
            batch = check(target.settings)
        else:
            batch = await in_turn(check, target.settings)
        try:
            return Posted(target, batch, await writer.store(target, batch))
        except (Outdated, NotFound):
            writer.last_seen.pop(target.slug, None)
            await guard(request)
            target = await _target(request, target.slug)

"""Puts the application together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from firststrike import __version__, paths
from firststrike.changes.parsers.pool import NO_PARSERS, Parsers
from firststrike.config import Config
from firststrike.store.database import Database
from firststrike.web import assets
from firststrike.web.api import events, files, labels, openapi, reports, studies
from firststrike.web.api import participants as participants_api
from firststrike.web.hosting import page as take
from firststrike.web.hosting import parses
from firststrike.web.http.access import guard
from firststrike.web.http.limits import PAGE_THREADS
from firststrike.web.http.middleware import Surroundings
from firststrike.web.http.responses import FAILURES, answer_failure
from firststrike.web.pages import (
    chapters,
    connect,
    design,
    health,
    home,
    interactions,
    label,
    participants,
    settings,
    upload,
)
from firststrike.web.services import Services

# Windows takes these from its registry, where a script is sometimes plain text, which browsers won't run.
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_API = (events, participants_api, parses, studies, reports, files, labels, openapi)
_PAGES = (
    assets,
    take,
    home,
    chapters,
    interactions,
    health,
    label,
    participants,
    upload,
    design,
    connect,
    settings,
)


def create_app(config: Config, database: Database, owner_key: str, parsers: Parsers = NO_PARSERS) -> FastAPI:
    """With the demo's parsers, it also serves the playground."""
    services = Services(config, database, owner_key, parsers)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = PAGE_THREADS
        yield
        for pool in parsers.pools.values():
            pool.close()
        services.writer.close()
        database.close()

    app = FastAPI(
        title="firststrike",
        version=__version__,
        description="Post the interactions of a parser study, and read its measures.",
        dependencies=[Depends(guard)],
        exception_handlers=dict.fromkeys(FAILURES, answer_failure),
        lifespan=lifespan,
        # Behind a TLS proxy, that redirect would point at plain HTTP.
        redirect_slashes=False,
        # Served by `openapi` instead: the built-in routes would skip the guard and load scripts from a CDN.
        openapi_url=None,
        # Participants' texts must not leave through a tracer that the environment happens to configure.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.router.routes += [*events.DIRECT_ROUTES, parses.DIRECT_ROUTE, take.DIRECT_ROUTE]
    for api in _API:
        app.include_router(api.router)
    for page in _PAGES:
        app.include_router(page.router, include_in_schema=False)
    if parsers.are_the_demos:
        app.include_router(home.playground, include_in_schema=False)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=paths.STATIC))
    app.add_middleware(Surroundings, prefix=config.root_path.rstrip("/"))
    return app

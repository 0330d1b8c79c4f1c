"""Puts the application together."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from firststrike import __version__, paths
from firststrike.config import Config
from firststrike.store.cache import Cache
from firststrike.store.database import Database
from firststrike.web import assets
from firststrike.web.api import (
    costs,
    enrollments,
    events,
    files,
    imports,
    keys,
    labels,
    meta,
    reports,
    traces,
)
from firststrike.web.api import exclusions as exclusions_api
from firststrike.web.api import participants as participants_api
from firststrike.web.api import studies as studies_api
from firststrike.web.http import failures
from firststrike.web.http.access import guard
from firststrike.web.http.headers import Headers
from firststrike.web.http.limits import Limit
from firststrike.web.http.prefix import Prefix
from firststrike.web.http.threads import limit_page_threads
from firststrike.web.pages import (
    agreement,
    chapters,
    connect,
    design,
    exclusions,
    export,
    health,
    interactions,
    label,
    participants,
    playground,
    repertoire,
    replay,
    scale_up,
    settings,
    sign_in,
    studies,
    upload,
)
from firststrike.web.services import Services
from firststrike.web.writer import Writer

# Windows takes these from its registry, where a script is sometimes plain text, which browsers won't run.
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_TURNED_AWAY_A_MINUTE = 300
_API = (
    events,
    traces,
    enrollments,
    studies_api,
    reports,
    files,
    labels,
    exclusions_api,
    costs,
    imports,
    keys,
    participants_api,
    meta,
)
_PAGES = (
    assets,
    sign_in,
    studies,
    chapters,
    interactions,
    label,
    repertoire,
    agreement,
    scale_up,
    replay,
    participants,
    health,
    exclusions,
    upload,
    export,
    design,
    connect,
    settings,
)


def create_app(config: Config, database: Database, *, demo: bool = False) -> FastAPI:
    """With `demo`, it also serves the playground."""
    services = Services(
        config=config,
        database=database,
        cache=Cache(database, config.cache_mb),
        writer=Writer(database),
        failed_sign_ins=Limit(config.failed_sign_ins_per_minute, "failed sign-ins"),
        wrong_keys=Limit(10 * config.failed_sign_ins_per_minute, "wrong keys"),
        events=Limit(config.events_per_minute, "events"),
        enrollments=Limit(config.enrollments_per_minute, "enrollments"),
        turned_away=Limit(_TURNED_AWAY_A_MINUTE, "traces of refused posts"),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        limit_page_threads()
        yield
        services.writer.close()
        database.close()

    app = FastAPI(
        title="firststrike",
        version=__version__,
        description="Post the interactions of a parser study, and read its measures.",
        dependencies=[Depends(guard)],
        lifespan=lifespan,
        # Behind a TLS proxy, that redirect would point at plain HTTP.
        redirect_slashes=False,
        # Served by `meta` instead: the built-in routes would skip the guard and load scripts from a CDN.
        openapi_url=None,
        # Participants' texts must not leave through a tracer that the environment happens to configure.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    app.state.demo = demo
    app.router.routes += [events.DIRECT_ROUTE, traces.DIRECT_ROUTE]
    for api in _API:
        app.include_router(api.router)
    for page in (*_PAGES, playground) if demo else _PAGES:
        app.include_router(page.router, include_in_schema=False)
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=paths.STATIC))
    app.add_middleware(Headers)
    if prefix := config.root_path.rstrip("/"):
        app.add_middleware(Prefix, prefix=prefix)
    failures.install(app)
    return app

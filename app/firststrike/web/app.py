"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from firststrike import __version__, paths
from firststrike.config import Config
from firststrike.reports.cache import Cache
from firststrike.store.database import Database
from firststrike.web import assets, failures
from firststrike.web.access import guard
from firststrike.web.api import events, keys, meta, oracle, paper, planning, reports, studies
from firststrike.web.headers import Headers
from firststrike.web.limits import Limit
from firststrike.web.pages import (
    compare,
    connect,
    dashboard,
    diagnose,
    exclusions,
    files,
    health,
    interactions,
    label,
    manage,
    playground,
    replay,
    scale_up,
    sign_in,
    trees,
)
from firststrike.web.prefix import Prefix
from firststrike.web.services import Services
from firststrike.web.shortcut import Shortcut
from firststrike.web.writer import Writer

_API = (events, studies, reports, oracle, planning, paper, keys, meta)
_PAGES = (
    assets,
    sign_in,
    manage,
    dashboard,
    interactions,
    health,
    connect,
    trees,
    files,
    diagnose,
    label,
    replay,
    compare,
    scale_up,
    exclusions,
)


def create_app(config: Config, database: Database, *, demo: bool = False) -> FastAPI:
    services = Services(
        config,
        database,
        Cache(database, config.cache_mb),
        Writer(database),
        Limit(config.failed_sign_ins_per_minute, "failed sign-ins"),
        Limit(10 * config.failed_sign_ins_per_minute, "wrong keys"),
        Limit(config.events_per_minute, "events"),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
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
    for api in _API:
        app.include_router(api.router)
    app.state.demo = demo
    for page in (*_PAGES, playground) if demo else _PAGES:
        app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=paths.STATIC))
    app.add_middleware(Shortcut)
    app.add_middleware(Headers)
    if prefix := config.root_path.rstrip("/"):
        app.add_middleware(Prefix, prefix=prefix)
    failures.install(app)
    return app

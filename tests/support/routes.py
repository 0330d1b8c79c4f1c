from contextlib import closing
from functools import cache

from fastapi.routing import iter_route_contexts

from firststrike.config import Config
from firststrike.store.database import Database
from firststrike.web.app import create_app


@cache
def every_route():
    """Of the pages too, which the OpenAPI document leaves out."""
    with closing(Database("sqlite:///never-opened.db")) as database:
        app = create_app(Config(), database, demo=True)
        return [route for route in iter_route_contexts(app.routes) if route.methods]

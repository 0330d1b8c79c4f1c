import re
from contextlib import closing
from functools import cache

from fastapi.routing import iter_route_contexts

from firststrike.changes.parsers.pool import Parsers
from firststrike.config import Config
from firststrike.store.database import Database
from firststrike.web.app import create_app

# Written out by hand: opening a route means adding it here too. api: and page: stand for a study's two prefixes.
PUBLIC = """GET/healthz GET/sign-in POST/sign-in POST/sign-out GET/assets/{release}/{name}
    GET/static/client/firststrike_client.py GET/static/client/firststrike.mjs HEAD/static/client/firststrike.mjs"""
INGEST = "POSTapi:events POSTapi:otlp/v1/traces POSTapi:enrollments POSTapi:completions"
INGEST += " POSTapi:parses GET/take/{study} POST/take/{study}/next"


@cache
def every_route():
    """Of the pages too, which the OpenAPI document leaves out."""
    with closing(Database("sqlite:///never-opened.db")) as database:
        app = create_app(Config(), database, "no key", Parsers(are_the_demos=True))
        return [route for route in iter_route_contexts(app.routes) if route.methods]


def every_request(slug):
    """A name, a method and a path for each route that is not public."""
    assert len(every_route()) > 70
    for route in every_route():
        short = re.sub(r"^(/api/v1)?/studies/\{study\}/?", lambda m: "api:" if m[1] else "page:", route.path)
        path = re.sub(r"\{.*?\}", "1", route.path.replace("{study}", slug))
        for method in route.methods:
            if method + short not in PUBLIC.split():
                yield method + short, method, path

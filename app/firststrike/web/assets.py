"""The clients, and large scripts from the installed packages that ship them, so that no page makes an outside request."""

import gzip
from functools import cache
from importlib.metadata import version

from fastapi import APIRouter, Request, Response

from firststrike import paths
from firststrike.errors import NotFound
from firststrike.web.http.access import Role, open_to

router = APIRouter()
_FILES = {
    "plotly.js": ("plotly", paths.PLOTLY_SCRIPT, "text/javascript"),
    "swagger-ui.js": ("fastapi_offline", "static/swagger-ui-bundle.js", "text/javascript"),
    "swagger-ui.css": ("fastapi_offline", "static/swagger-ui.css", "text/css"),
}
_BROWSER_CLIENT = (paths.STATIC / "client" / "firststrike.mjs").read_bytes()


@cache
def asset_path(name: str) -> str:
    """It holds the version, so that browsers may keep the file for good."""
    return f"/assets/{version(_FILES[name][0])}/{name}"


@cache
def packed(name: str) -> bytes:
    """One of the files, gzipped."""
    package, file, _ = _FILES[name]
    return gzip.compress(paths.in_package(package, file).read_bytes(), 6)


@router.get("/assets/{release}/{name}")
@open_to(Role.anyone)
def asset(request: Request, release: str, name: str) -> Response:
    """Gzipped, if the browser takes that."""
    if name not in _FILES:
        raise NotFound("not_found", "There is no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed(name), 200, headers | {"Content-Encoding": "gzip"}, _FILES[name][2])
    return Response(gzip.decompress(packed(name)), 200, headers, _FILES[name][2])


@router.api_route("/static/client/firststrike.mjs", methods=["GET", "HEAD"])
@open_to(Role.anyone)
async def browser_client() -> Response:
    """Apps log nothing until they have it, so unlike other static files it never waits for a page's thread."""
    return Response(_BROWSER_CLIENT, 200, {"Cache-Control": "max-age=300"}, "text/javascript")


@router.get("/static/client/firststrike_client.py")
@open_to(Role.anyone)
def python_client() -> Response:
    """The client as one file, for an app that would rather not install us."""
    return Response((paths.PACKAGE / "client.py").read_bytes(), media_type="text/x-python")

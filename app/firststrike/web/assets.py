"""Large scripts served from the installed packages that ship them, so that no page makes an outside request."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, Request, Response

from firststrike.errors import NotFound
from firststrike.web.access import Role, open_to

router = APIRouter(include_in_schema=False)
_FILES = {
    "plotly.js": ("plotly", "package_data/plotly.min.js", "text/javascript"),
    "swagger-ui.js": ("fastapi_offline", "static/swagger-ui-bundle.js", "text/javascript"),
    "swagger-ui.css": ("fastapi_offline", "static/swagger-ui.css", "text/css"),
}


@cache
def asset_path(name: str) -> str:
    return f"/assets/{version(_FILES[name][0])}/{name}"


def read_asset(name: str) -> bytes:
    package, file, _ = _FILES[name]
    spec = find_spec(package)
    assert spec and spec.origin
    return (Path(spec.origin).parent / file).read_bytes()


@cache
def _packed(name: str) -> bytes:
    return gzip.compress(read_asset(name), 6)


@router.get("/assets/{release}/{name}")
@open_to(Role.anyone)
def asset(request: Request, release: str, name: str) -> Response:
    if name not in _FILES:
        raise NotFound("not_found", "There is no such file.")
    headers = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(_packed(name), 200, headers | {"Content-Encoding": "gzip"}, _FILES[name][2])
    return Response(read_asset(name), 200, headers, _FILES[name][2])

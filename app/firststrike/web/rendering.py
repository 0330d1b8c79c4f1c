"""Jinja templates and what all of them may use."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse

from firststrike import __version__, paths
from firststrike.reports import wording
from firststrike.web import sessions
from firststrike.web.access import caller
from firststrike.web.assets import asset_path


def local_time(instant: datetime | str | None, timezone: str) -> str:
    if instant is None:
        return wording.NOT_MEASURED
    if isinstance(instant, str):
        instant = datetime.fromisoformat(instant)
    return instant.astimezone(ZoneInfo(timezone)).strftime("%Y-%m-%d %H:%M:%S")


templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(paths.TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(
    number=wording.number,
    name=wording.name,
    plural=wording.plural,
    local_time=local_time,
    pair=lambda value: (value, value),
    thousands=lambda count: f"{count:,}",
)
templates.globals.update(version=__version__, asset_path=asset_path, wording=wording)


def root(request: Request) -> str:
    """The path prefix under which the server is reached; usually empty."""
    return str(request.scope.get("root_path", ""))


def public_url(request: Request) -> str:
    host = request.headers.get("x-forwarded-host") or request.headers.get("host", "localhost")
    return f"{sessions.scheme(request)}://{host}{root(request)}"


def render(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    html = templates.get_template(template).render(
        root=root(request),
        caller=caller(request),
        demo=request.app.state.demo,
        signed_in=sessions.COOKIE in request.cookies,
        **context,
    )
    return HTMLResponse(html.encode(errors="replace"), status)


def redirect(request: Request, path: str) -> Response:
    return RedirectResponse(root(request) + path, 303)


def download(chunks: Iterable[bytes], filename: str, media_type: str = "text/csv; charset=utf-8") -> Response:
    """`filename` is built from slugs and our own words, so it needs no escaping."""
    headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingResponse(chunks, headers=headers, media_type=media_type)

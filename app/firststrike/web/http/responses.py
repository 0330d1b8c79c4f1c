"""Pages and redirects, and the answer to every failure: JSON for programs, and a page for people."""

from typing import Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from firststrike.errors import Invalid, Refusal, TooMany, quoted
from firststrike.model.events.tidy import storable
from firststrike.reports.document.templating import templates
from firststrike.web.assets import asset_path
from firststrike.web.http import otlp
from firststrike.web.http.access import COOKIE, caller
from firststrike.web.http.origins import root
from firststrike.web.plain_errors import plain
from firststrike.web.services import services

# What `answer_failure` is to handle. Only the last is logged.
FAILURES = (Refusal, RequestValidationError, HTTPException, ClientDisconnect, Exception)
_RETRY_AFTER_S = 5
# Carries what a form did to the next page. In the URL it would stay in links, and anyone could write it.
NOTICE = "firststrike_notice"


def render(request: Request, template: str | list[Any], *, status: int = 200, **context: Any) -> Response:
    """A page. Of several templates, the first that exists is used. Its frame shows any `notice` or `error`."""
    frame = {
        "root": root(request),
        "asset_path": asset_path,
        "caller": caller(request),
        "demo": services(request).parsers.are_the_demos,
        "signed_in": COOKIE in request.cookies,
        "notice": unquote(request.cookies.get(NOTICE, "")),
        "error": None,
    }
    html = templates.get_or_select_template(template).render(frame | context)
    response = HTMLResponse(html.encode(errors="replace"), status)
    if NOTICE in request.cookies:
        response.delete_cookie(NOTICE, path=root(request) or "/")
    return response


def redirect(request: Request, path: str, notice: str = "") -> Response:
    """To a path of this server, whose page shows the notice once."""
    response = RedirectResponse(root(request) + path, 303)
    if notice:
        response.set_cookie(NOTICE, quote(notice), max_age=60, path=root(request) or "/", httponly=True)
    return response


async def answer_failure(request: Request, error: Exception) -> Response:
    """It is async, so that it never waits for a page."""
    refusal, status = _as_refusal(request, error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        headers["Retry-After"] = str(error.retry_after if isinstance(error, TooMany) else _RETRY_AFTER_S)

    path, code = request.scope["path"].removeprefix(root(request)), refusal.code
    if path.endswith(otlp.TRACES):
        return otlp.failure(request, storable(refusal.message), status=status, headers=headers)
    if not _is_from_a_person(request, path):
        return JSONResponse({"code": code, "message": storable(refusal.message)}, status, headers)
    if path.startswith("/take/"):
        # A participant has no key to sign in with, and no dashboard to go to.
        is_the_link = status in (401, 403, 404)
        cause = "This link is incomplete or out of date." if is_the_link else storable(refusal.message)
        return render(request, "take.html", status=status, cause=cause)
    here = path + (f"?{request.url.query}" if request.url.query else "")
    if code == "no_key" and request.method == "GET":
        return redirect(request, f"/sign-in?{urlencode({'next': here})}")
    message = storable(plain(refusal).sentence)
    template = "sign_in.html" if code == "no_key" else "error.html"
    response = render(request, template, status=status, code=code, message=message, here=here, path=path)
    response.headers.update(headers)
    return response


def _as_refusal(request: Request, error: Exception) -> tuple[Refusal, int]:
    """With its status."""
    if isinstance(error, Refusal):
        return error, error.status
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        name = first["loc"][1] if len(first["loc"]) > 1 else first["loc"][0]
        given = "" if first["type"] == "missing" else f", not {quoted(first['input'])}"
        return Invalid("bad_parameter", f"{name}: {first['msg']}{given}.", fault=first), Invalid.status
    if isinstance(error, HTTPException):
        code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
        message = f"{error.detail}: {request.method} {quoted(request.scope['path'], 200)}."
        return Refusal(code, message), error.status_code
    if isinstance(error, ClientDisconnect):
        return Refusal("bad_request", "The request was cut short."), 400
    return Refusal("internal_error", "The server failed. Its log has the details."), 500


def _is_from_a_person(request: Request, path: str) -> bool:
    """A link to a download is a route of the API too, but only a browser sends our cookie or says that it navigates."""
    if "text/html" not in request.headers.get("accept", ""):
        return False
    if not path.startswith(("/api/", "/healthz")):
        return True
    is_a_browser = COOKIE in request.cookies or request.headers.get("sec-fetch-mode") == "navigate"
    return is_a_browser and request.method == "GET"

"""Turns every failure into JSON for the API and a page for people."""

from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from firststrike.errors import Invalid, Refusal, TooMany, quoted
from firststrike.events.tidy import storable
from firststrike.web.http import otlp, sessions
from firststrike.web.plain_errors import plain
from firststrike.web.rendering import render, root

RETRY_AFTER_S = 5


def _is_from_a_person(request: Request, path: str) -> bool:
    """A link to a download is a route of the API too, but only a browser sends our cookie or says that it navigates."""
    if "text/html" not in request.headers.get("accept", ""):
        return False
    if not path.startswith(("/api/", "/healthz")):
        return True
    is_a_browser = sessions.COOKIE in request.cookies or request.headers.get("sec-fetch-mode") == "navigate"
    return is_a_browser and request.method == "GET"


def _answer(request: Request, refusal: Refusal, *, status: int, headers: dict[str, str]) -> Response:
    path, code = request.scope["path"].removeprefix(root(request)), refusal.code
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status in (429, 503):
        headers.setdefault("Retry-After", str(RETRY_AFTER_S))
    if path.endswith(otlp.TRACES):
        return otlp.failure(request, storable(refusal.message), status=status, headers=headers)
    if not _is_from_a_person(request, path):
        return JSONResponse({"code": code, "message": storable(refusal.message)}, status, headers)
    here = path + (f"?{request.url.query}" if request.url.query else "")
    if code == "no_key" and request.method == "GET":
        return RedirectResponse(f"{root(request)}/sign-in?{urlencode({'next': here})}", 303)
    message = storable(plain(refusal).sentence)
    response = render(request, "error.html", status=status, code=code, message=message, here=here, path=path)
    response.headers.update(headers)
    return response


async def refused(request: Request, error: Exception) -> Response:
    """The answer to a `Refusal`."""
    assert isinstance(error, Refusal)
    headers = {"Retry-After": str(error.retry_after)} if isinstance(error, TooMany) else {}
    return _answer(request, error, status=error.status, headers=headers)


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    first = error.errors()[0]
    name = first["loc"][1] if len(first["loc"]) > 1 else first["loc"][0]
    given = "" if first["type"] == "missing" else f", not {quoted(first['input'])}"
    refusal = Invalid("bad_parameter", f"{name}: {first['msg']}{given}.", fault=first)
    return _answer(request, refusal, status=refusal.status, headers={})


async def _unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    code = {404: "not_found", 405: "method_not_allowed"}.get(error.status_code, "bad_request")
    message = f"{error.detail}: {request.method} {quoted(request.scope['path'], 200)}."
    return _answer(
        request, Refusal(code, message), status=error.status_code, headers=dict(error.headers or {})
    )


async def _crashed(request: Request, _: Exception) -> Response:
    refusal = Refusal("internal_error", "The server failed. Its log has the details.")
    return _answer(request, refusal, status=500, headers={})


async def _left(request: Request, _: Exception) -> Response:
    return Response(status_code=400)


def install(app: FastAPI) -> None:
    """Makes the app answer every kind of failure in our form. The handlers are async, so none waits for a page."""
    app.add_exception_handler(Refusal, refused)
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(HTTPException, _unrouted)
    app.add_exception_handler(ClientDisconnect, _left)
    app.add_exception_handler(Exception, _crashed)

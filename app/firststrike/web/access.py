"""Who may reach which route. A route is the owner's alone until `open_to` says otherwise."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar, cast

from fastapi import Request
from starlette.concurrency import run_in_threadpool

from firststrike.errors import Forbidden, Unauthorized, quoted
from firststrike.store import studies
from firststrike.store.studies import Study
from firststrike.web import origins, sessions
from firststrike.web.services import services

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])


class Role(StrEnum):
    owner = "owner"
    ingest = "ingest"
    anyone = "anyone"


@dataclass(frozen=True)
class Caller:
    """`study` is the only one that a key other than the owner's reaches."""

    role: Role
    study: Study | None = None


OWNER = Caller(Role.owner)
_OPENED: dict[Callable[..., Any], frozenset[Role]] = {}


def open_to(*roles: Role) -> Callable[[Endpoint], Endpoint]:
    def mark(endpoint: Endpoint) -> Endpoint:
        _OPENED[endpoint] = frozenset(roles)
        return endpoint

    return mark


def caller(request: Request) -> Caller:
    return cast(Caller, request.scope.get("firststrike.caller", Caller(Role.anyone)))


async def guard(request: Request) -> None:
    roles = _OPENED.get(request.scope["endpoint"], frozenset())
    if Role.anyone in roles:
        return
    who = await _identify(request)
    if who.role != Role.owner:
        assert who.study is not None
        if who.role not in roles:
            raise Forbidden("forbidden", "An ingest key can post events to its own study and nothing else.")
        if request.path_params.get("study", who.study.slug) != who.study.slug:
            raise Forbidden(
                "wrong_study", f"This key is not for the study {quoted(request.path_params['study'])}."
            )
    request.scope["firststrike.caller"] = who


def is_admin_token(request: Request, key: str) -> bool:
    token = services(request).config.admin_token
    return token is not None and hmac.compare_digest(key.encode(errors="replace"), token.encode())


async def _identify(request: Request) -> Caller:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    bearer = bearer.strip() if scheme.lower() == "bearer" else ""
    if bearer and is_admin_token(request, bearer):
        return OWNER
    # Only an ingest key may travel in a URL, where logs and histories keep it.
    if key := bearer or request.query_params.get("key"):
        return await run_in_threadpool(_holder_of, request, key)
    token = services(request).config.admin_token
    if token is None:
        if reason := origins.why_not_local(request):
            raise Forbidden(
                "not_local",
                f"This request has no key, and {reason}. To post events, send the study's ingest key. "
                "To use the dashboard from elsewhere, set FIRSTSTRIKE_ADMIN_TOKEN.",
            )
        return OWNER
    if sessions.holder(request, token) is None:
        raise Unauthorized("no_key", "This server needs a key. Send it as Authorization: Bearer KEY.")
    if request.method not in ("GET", "HEAD"):
        refuse_cross_site(request)
    return OWNER


def refuse_cross_site(request: Request) -> None:
    if origins.is_cross_site(request):
        raise Forbidden("cross_site", "This form was sent from another site's page.")


def _holder_of(request: Request, key: str) -> Caller:
    if key.isascii() and key.isprintable():
        with services(request).database.read() as connection:
            if study := studies.with_ingest_key(connection, key):
                return Caller(Role.ingest, study)
    raise Unauthorized("wrong_key", "The key is not known to this server.")

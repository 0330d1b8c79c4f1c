"""Who may reach which route. A route is the owner's alone until `open_to` says otherwise."""

import hashlib
import hmac
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, TypeVar, cast

from fastapi import Request, Response
from itsdangerous import BadSignature, TimestampSigner

from firststrike.config import INGEST_PREFIX, KEY_FILE
from firststrike.demo.seed import is_the_demos
from firststrike.errors import Forbidden, Unauthorized, quoted
from firststrike.store.rows import keys, studies
from firststrike.store.rows.studies import StoredStudy
from firststrike.web.http import origins
from firststrike.web.http.limits import RateLimit
from firststrike.web.services import services

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
# It holds no key: only who signed in and when, signed with the owner's key.
COOKIE = "firststrike_session"
_SESSION_S = 14 * 24 * 3600
# A stranger may read this, so it names no folder.
NO_KEY = (
    f"This needs a key. Sign in, or send it as Authorization: Bearer KEY. The owner's is in {KEY_FILE}, "
    "in the folder where the server was started, unless the server was given an admin token."
)


class Role(StrEnum):
    """What a caller may do. A guest is local and has no key. docs/deployment.md describes each."""

    owner = "owner"
    viewer = "viewer"
    labeler = "labeler"
    ingest = "ingest"
    guest = "guest"
    anyone = "anyone"


@dataclass(frozen=True)
class Caller:
    """`study` is the only one that a key other than the owner's reaches. `holder` goes in the session cookie."""

    role: Role
    study: StoredStudy | None = None
    name: str = ""
    holder: str = "owner"


OWNER = Caller(Role.owner)
_OPENED: dict[Callable[..., Any], frozenset[Role]] = {}
_MAY = {
    Role.ingest: "An ingest key can post events to its own study, enroll people in it, and nothing else.",
    Role.viewer: "A viewer's key can read its own study's results and nothing else.",
    Role.labeler: "A labeler's key can label in its own study and nothing else.",
}


def open_to(*roles: Role) -> Callable[[Endpoint], Endpoint]:
    """Lets these roles reach a route, as well as the owner."""

    def mark(endpoint: Endpoint) -> Endpoint:
        _OPENED[endpoint] = frozenset(roles)
        return endpoint

    return mark


def caller(request: Request) -> Caller:
    """Who `guard` found the request to be from."""
    return cast(Caller, request.scope.get("firststrike.caller", Caller(Role.anyone)))


async def guard(request: Request) -> None:
    """Runs before every route, and refuses a caller who may not reach it."""
    roles = _OPENED.get(request.scope["endpoint"], frozenset())
    if Role.anyone in roles:
        _refuse_cross_site_form(request)
        return
    who = await _identify(request)
    if who.role == Role.guest and roles.isdisjoint((Role.guest, Role.ingest)):
        who = await _guest_in_the_demo(request)
    if who.study:
        if who.role not in roles:
            raise Forbidden("forbidden", _MAY[who.role])
        if request.path_params.get("study", who.study.slug) != who.study.slug:
            raise Forbidden(
                "wrong_study", f"This key is not for the study {quoted(request.path_params['study'])}."
            )
    request.scope["firststrike.caller"] = who


def bearer_key(request: Request) -> str:
    """Empty if there is none."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


async def _identify(request: Request) -> Caller:
    if bearer := bearer_key(request):
        return await holder_of(request, bearer, services(request).wrong_keys)
    if key := request.query_params.get("key"):
        # Only an ingest key may travel in a URL, where logs and histories keep it.
        return await _ingest_key_holder(request, key)
    if who := await _signed_in(request):
        _refuse_cross_site_form(request)
        return who
    if services(request).config.admin_token or not origins.is_local(request):
        raise Unauthorized("no_key", NO_KEY)
    return Caller(Role.guest)


async def _guest_in_the_demo(request: Request) -> Caller:
    """A guest is the owner of the demo's studies, but can't import, or make a key that would outlast an import."""
    study = await services(request).read_ahead(studies.find, request.path_params.get("study", ""))
    is_barred = request.method == "POST" and request.scope["path"].endswith(("/import", "/keys"))
    if is_barred or not (study and is_the_demos(study)):
        raise Unauthorized("no_key", NO_KEY)
    return OWNER


def _refuse_cross_site_form(request: Request) -> None:
    """A cookie must not let another site's page send our forms."""
    if request.method not in ("GET", "HEAD") and origins.is_cross_site(request):
        raise Forbidden("cross_site", "This form was sent from another site's page.")


def _wrong_key() -> Unauthorized:
    return Unauthorized("wrong_key", "The key is not known to this server.")


async def holder_of(request: Request, key: str, failures: RateLimit) -> Caller:
    """Only an admin token might be guessed, so only that is ever held back by `failures`."""
    if key.startswith(INGEST_PREFIX):
        return await _ingest_key_holder(request, key)
    config = services(request).config
    address = origins.address(request, config.behind_proxy)
    if hmac.compare_digest(key.encode(errors="replace"), services(request).owner_key.encode()):
        if config.admin_token:
            failures.check(address)
        return OWNER
    if who := await _named_key_holder(request, keys.digest(key)):
        return who
    failures.admit(address)
    raise _wrong_key()


async def _named_key_holder(request: Request, digest: str) -> Caller | None:
    if holder := await services(request).read_ahead(keys.holder, digest):
        key, study = holder
        return Caller(Role(key.role), study, key.name, digest)
    return None


async def _ingest_key_holder(request: Request, key: str) -> Caller:
    find = partial(studies.where, ingest_key=key)
    if key.isascii() and key.isprintable() and (study := await services(request).read_ahead(find)):
        return Caller(Role.ingest, study)
    raise _wrong_key()


def _signer(request: Request) -> TimestampSigner:
    return TimestampSigner(services(request).owner_key, salt=COOKIE, digest_method=hashlib.sha256)


def start_session(request: Request, response: Response, who: Caller) -> None:
    """Starlette's sessions can't do this: the cookie must be Secure just when the browser is on HTTPS."""
    response.set_cookie(
        COOKIE,
        _signer(request).sign(who.holder).decode(),
        max_age=_SESSION_S,
        path=origins.root(request) or "/",
        secure=origins.scheme(request) == "https",
        httponly=True,
        samesite="lax",
    )


async def _signed_in(request: Request) -> Caller | None:
    """None unless the cookie is ours, has not expired, and is of a key that still stands."""
    try:
        holder = _signer(request).unsign(request.cookies.get(COOKIE, ""), max_age=_SESSION_S).decode()
    except BadSignature:
        return None
    return OWNER if holder == OWNER.holder else await _named_key_holder(request, holder)

"""Trades a key for a cookie."""

import re

from fastapi import APIRouter, Request, Response

from firststrike.errors import Unauthorized
from firststrike.web.http import sessions
from firststrike.web.http.access import Role, holder_of, open_to, refuse_cross_site
from firststrike.web.http.bodies import Form
from firststrike.web.rendering import redirect, render
from firststrike.web.services import services

router = APIRouter()
_OWN_PATH = re.compile(r"/(?![/\\])[ -~]*")


@router.get("/sign-in")
@open_to(Role.anyone)
def sign_in_page(request: Request, next: str = "/") -> Response:
    """A server with no admin token needs no sign-in."""
    if services(request).config.admin_token is None:
        return redirect(request, "/")
    return render(request, "sign_in.html", next=next, error=None)


@router.post("/sign-in")
@open_to(Role.anyone)
async def sign_in(request: Request, form: Form) -> Response:
    """Goes on to `next`, if that is a path of this server."""
    refuse_cross_site(request)
    token, target = services(request).config.admin_token, form.get("next", "/")
    try:
        who = await holder_of(request, form.get("key", "").strip(), services(request).failed_sign_ins)
    except Unauthorized:
        who = None
    if token is None or who is None or who.role == Role.ingest:
        return render(
            request, "sign_in.html", status=401, next=target, error="That key does not sign anyone in here."
        )
    if who.role == Role.labeler and who.study and not target.startswith(f"/studies/{who.study.slug}/label"):
        # Whatever link they followed, their queue is all that they may see.
        target = "/"
    response = redirect(request, target if _OWN_PATH.fullmatch(target) else "/")
    sessions.start(request, response, token, who.holder)
    return response


@router.post("/sign-out")
@open_to(Role.anyone)
def sign_out(request: Request) -> Response:
    """Clears the cookie."""
    refuse_cross_site(request)
    response = redirect(request, "/sign-in")
    sessions.end(request, response)
    return response

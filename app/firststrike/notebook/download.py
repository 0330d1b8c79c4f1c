"""Fetches a whole study from a server, as its bundle."""

import json
import shutil
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from firststrike.client import opener_for
from firststrike.errors import BadInput, Refusal, Unavailable, quoted

_TIMEOUT_S = 300


def download_bundle(url: str, slug: str, *, key: str | None, anonymous: bool, to: Path) -> None:
    """`url` is the server's address, or that of the study's page. Raises `Refusal` with the server's own reason."""
    if urlsplit(url).scheme not in ("http", "https"):
        raise BadInput("bad_parameter", f"url must begin with http:// or https://, not {quoted(url)}.")
    server = url.rstrip("/").removesuffix(f"/studies/{slug}")
    request = urllib.request.Request(f"{server}/api/v1/studies/{slug}/bundle.zip?anonymous={anonymous}")
    if key:
        request.add_header("Authorization", f"Bearer {key.strip()}")
    try:
        with opener_for(url).open(request, timeout=_TIMEOUT_S) as reply, to.open("wb") as file:
            shutil.copyfileobj(reply, file)
    except urllib.error.HTTPError as error:
        raise _refusal(server, error) from None
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise Unavailable("no_server", f"The study can't be fetched from {server}: {cause}.") from None


def _refusal(server: str, error: urllib.error.HTTPError) -> Refusal:
    if 300 <= error.code < 400:
        return Refusal(
            "redirected", f"{server} redirects to {error.headers.get('Location')}. Give that server as url."
        )
    try:
        reply = json.load(error)
        code, message = reply["code"], reply["message"]
    except (ValueError, KeyError, TypeError):
        return Refusal(
            "not_firststrike", f"{server} answered {error.code}, and not as a firststrike server does."
        )
    if code == "no_key":
        message = "This server needs a key. Pass as key a viewer's, its admin token, or what is in its firststrike.key."
    return Refusal(code, message)

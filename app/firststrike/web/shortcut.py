"""Takes posted events straight to their endpoint: routing and dependencies cost more than storing an event."""

import re

from fastapi import Request, Response
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from firststrike.errors import Refusal
from firststrike.web import failures
from firststrike.web.access import guard
from firststrike.web.api.events import post_events
from firststrike.web.api.shapes import PREFIX

_EVENTS = re.compile(f"{PREFIX}/([^/]+)/events")


class Shortcut:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        found = scope.get("method") == "POST" and _EVENTS.fullmatch(scope["path"], len(scope["root_path"]))
        if not found:
            return await self.app(scope, receive, send)
        scope.update(endpoint=post_events, path_params={"study": found[1]})
        request = Request(scope, receive)
        try:
            await guard(request)
            response = await post_events(request, found[1])
        except Refusal as refusal:
            response = failures.refused(request, refusal)
        except ClientDisconnect:
            response = Response(status_code=400)
        return await response(scope, receive, send)

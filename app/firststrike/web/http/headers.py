"""Headers that every response carries, and cross-origin posting of events and enrollments."""

import re

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Plotly sets inline styles, and builds its image downloads as data and blob URLs.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_EVERYWHERE = [
    (b"content-security-policy", CONTENT_SECURITY_POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]
_ANY_ORIGIN = [(b"access-control-allow-origin", b"*"), (b"access-control-expose-headers", b"Retry-After")]
_PREFLIGHT = {
    "access-control-allow-methods": "POST",
    "access-control-allow-headers": "authorization, content-type, content-encoding",
    "access-control-allow-private-network": "true",
    "access-control-max-age": "86400",
}
_FOR_OTHER_SITES = re.compile(
    r"(/api/v1/studies/[^/]+/(events|enrollments|completions|otlp/v1/traces)|/static/client/[^/]+)$"
)


class Headers:
    """Middleware that adds them, and answers preflight requests."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handles one request."""
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        shared = _FOR_OTHER_SITES.search(scope["path"]) is not None

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [*message["headers"], *_EVERYWHERE, *(_ANY_ORIGIN if shared else ())]
                if not any(name == b"cache-control" for name, _ in headers):
                    headers.append(
                        (b"cache-control", b"no-cache" if "/static/" in scope["path"] else b"no-store")
                    )
                message["headers"] = headers
            await send(message)

        app = (
            Response(status_code=204, headers=_PREFLIGHT)
            if shared and scope["method"] == "OPTIONS"
            else self.app
        )
        return await app(scope, receive, send_with_headers)

"""What surrounds every route: the path prefix, the headers of all responses, and requests from other sites."""

import re

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Plotly sets inline styles, and builds its image downloads as data and blob URLs.
_CONTENT_SECURITY_POLICY = (
    b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    b"object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_EVERYWHERE = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]
_FOR_OTHER_SITES = re.compile(
    r"(/api/v1/studies/[^/]+/(events|enrollments|completions|parses|otlp/v1/traces)|/static/client/[^/]+)$"
)


class Surroundings:
    """The app's one middleware."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix
        self._app_for_any_site = CORSMiddleware(
            app,
            allow_origins=["*"],
            # A public page asks first even for the client, if this server is at a private address.
            allow_methods=["GET", "POST"],
            allow_headers=["authorization", "content-encoding"],
            allow_private_network=True,
            expose_headers=["Retry-After"],
            max_age=86_400,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handles one request."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        path = scope["path"]
        # Routes get the same path, whether or not the proxy strips the prefix.
        if f"{path}/".startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix) or "/"
        scope.update(root_path=self._prefix, path=self._prefix + path)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = headers = [*message["headers"], *_EVERYWHERE]
                if b"cache-control" not in dict(headers):
                    headers.append((b"cache-control", b"no-cache" if "/static/" in path else b"no-store"))
            await send(message)

        app = self._app_for_any_site if _FOR_OTHER_SITES.match(path) else self._app
        return await app(scope, receive, send_with_headers)

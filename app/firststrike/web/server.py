"""Starts uvicorn."""

import gc
import socket
import sys

from firststrike.config import Config
from firststrike.errors import BadInput, Unavailable
from firststrike.web.http.origins import is_loopback


def listen(config: Config, host: str, port: int) -> socket.socket:
    """Opens the port first, so that a taken one is named before any slow work."""
    if config.admin_token is None and not is_loopback(host):
        message = (
            f"Serving on {host} would open every study to the network. Set FIRSTSTRIKE_ADMIN_TOKEN first."
        )
        raise BadInput("no_admin_token", message)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0].lower()
        message = f"Can't listen on {host} port {port}: {cause}. Choose another with --host or --port."
        raise Unavailable("cannot_listen", message) from None


def run(config: Config, listener: socket.socket, demo_slug: str | None = None) -> None:
    """Serves until it is told to stop. With `demo_slug`, the playground too."""
    # What is imported lives for good, so collecting garbage among it would only slow the start and every pause.
    gc.disable()
    import uvicorn

    from firststrike.store.migrate import open_database
    from firststrike.web.app import create_app
    from firststrike.web.warming import warm_up_soon

    database = open_database(config.database_url)
    app = create_app(config, database, demo=demo_slug is not None)
    gc.freeze()
    gc.enable()
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"firststrike is at {address} with its data in {database.place}", file=sys.stderr, flush=True)
    if demo_slug:
        print(f"  A simulated study: {address}/studies/{demo_slug}", file=sys.stderr)
        print(f"  Type into the tutor: {address}/playground", file=sys.stderr, flush=True)
    # No access log: a beacon's URL holds a key, and a filter holds participants' names.
    options = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    warm_up_soon()
    uvicorn.Server(options).run([listener])

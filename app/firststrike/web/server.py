"""Starts uvicorn."""

import ctypes
import gc
import os
import platform
import socket
import sys
import threading
from collections.abc import Mapping
from importlib import import_module

from firststrike.config import Config, load_config, read_or_make_key
from firststrike.errors import BadInput, Unavailable
from firststrike.web.http.origins import is_loopback

# By then the server answers, and has taken whatever events were waiting for it.
_WARM_UP_AFTER_S = 2
# The names of glibc's options, from malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_MEGABYTE = 1024**2


def return_memory_promptly() -> None:
    """With a million events and a few readers at once, the server's peak is then 700 MiB instead of 920.

    Call it before Polars is imported, which is when that reads its allocator's options.
    """
    # Not setdefault: a program that uses Polars passes Polars' slower options on to the processes it starts.
    os.environ["_RJEM_MALLOC_CONF"] = "dirty_decay_ms:250,muzzy_decay_ms:0"
    if platform.libc_ver()[0] == "glibc":
        # NumPy's large arrays then get pages of their own, which go when they do.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 3 * _MEGABYTE)
        mallopt(_TRIM_THRESHOLD, 12 * _MEGABYTE)
        # Otherwise each thread gets a heap, whose free space no other thread can use.
        mallopt(_ARENA_MAX, 2)


def _listen(config: Config, host: str, port: int) -> socket.socket:
    """Opens the port first, so that a taken one is named before any slow work."""
    if config.admin_token is None and not is_loopback(host):
        raise BadInput("no_admin_token", f"To serve on {host}, set FIRSTSTRIKE_ADMIN_TOKEN first.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0].lower()
        message = f"Can't listen on {host} port {port}: {cause}. Choose another with --host or --port."
        raise Unavailable("cannot_listen", message) from None


def run(
    host: str,
    port: int,
    parsers: Mapping[str, str],
    *,
    timeout: float,
    workers: int | None,
    demo: bool = False,
) -> None:
    """Serves until it is told to stop. `parsers` are by condition. With `demo`, it adds the demo's studies."""
    return_memory_promptly()
    config = load_config()
    listener = _listen(config, host, port)
    owner_key = config.admin_token or read_or_make_key()
    # What is imported lives for good, so collecting garbage among it would only slow the start and every pause.
    gc.disable()
    import uvicorn

    from firststrike.changes.parsers.pool import Parsers, Pool
    from firststrike.demo.seed import seed
    from firststrike.store.migrate import open_database
    from firststrike.web.app import create_app

    database = open_database(config.database_url)
    pools = {condition: Pool(spec, timeout=timeout, most=workers) for condition, spec in parsers.items()}
    app = create_app(config, database, owner_key, Parsers(pools, are_the_demos=demo))
    gc.freeze()
    gc.enable()
    demo_slug = seed(database).slug if demo else None
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    print(f"firststrike is at {address} with its data in {database.place}", file=sys.stderr, flush=True)
    if not config.admin_token:
        print(f"  Sign in as its owner: {address}/sign-in?key={owner_key}", file=sys.stderr, flush=True)
    if demo_slug:
        print(f"  A simulated study: {address}/studies/{demo_slug}", file=sys.stderr)
        print(f"  Type into the tutor: {address}/playground", file=sys.stderr, flush=True)
    elif pools:
        print(
            f"  The parsers are ready: {', '.join(pools)}. A study's Design page has its link.",
            file=sys.stderr,
        )
    # No access log: a beacon's URL holds a key, and a filter holds participants' names.
    options = uvicorn.Config(
        app,
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    warm_up = threading.Timer(_WARM_UP_AFTER_S, _warm_up)
    warm_up.daemon = True
    warm_up.start()
    uvicorn.Server(options).run([listener])


def _warm_up() -> None:
    """Does the work that would otherwise keep the first reader waiting."""
    from firststrike.reports.document.templating import templates
    from firststrike.web.assets import packed

    packed("plotly.js")
    import_module("scipy.special")
    for name in templates.list_templates():
        templates.get_template(name)

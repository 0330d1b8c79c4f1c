"""A process that holds the user's parser, so that a hang can be ended and a crash costs one input."""

import asyncio
import base64
import importlib
import inspect
import json
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from http.client import InvalidURL
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

import psutil

from firststrike.changes.parsers.results import candidates_in
from firststrike.client import opener_for
from firststrike.errors import BadInput

Parser = Callable[[dict[str, Any]], Any]
_LARGEST_REPLY = 20 * 1024**2
# A fork server has our imports done, so a worker starts at once. Each loads the parser itself, which forking may break.
_PROCESSES: Any = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
_ABOUT_THE_ADDRESS = (401, 403, 404, 405, 407)


class Parsed(NamedTuple):
    """What came of one input. `unreachable` means that the parser's server was never reached."""

    candidates: list[dict[str, Any]]
    parse_ms: float | None
    error: str | None = None
    unreachable: bool = False


def is_url(parser: str) -> bool:
    """Whether the parser is a server, and not a Python function."""
    return parser.startswith(("http://", "https://"))


def shown(parser: str) -> str:
    """A URL's credentials and query may be secret, so they are never stored or printed."""
    if not is_url(parser):
        return parser
    parts = urlsplit(parser)
    # A password with a slash or a question mark in it spills out of the host's place.
    if not re.fullmatch(r"(.*@)?(\[.*\]|[^:]*)(:\d*)?", parts.netloc):
        return f"{parts.scheme}://…"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class _WrongAddress(Exception):
    """What went wrong says nothing about the parser, so it is no miss."""


def _over_http(url: str) -> Parser:
    parts = urlsplit(url)
    headers = {"Content-Type": "application/json"}
    if parts.username is not None:
        credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
        headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    opener = opener_for(address)

    def call(given: dict[str, Any]) -> Any:
        try:
            with opener.open(urllib.request.Request(address, json.dumps(given).encode(), headers)) as reply:
                return json.loads(reply.read(_LARGEST_REPLY))
        except urllib.error.HTTPError as error:
            if error.code < 400:
                target = shown(urljoin(address, error.headers.get("Location", "")))
                raise _WrongAddress(f"it redirects to {target}; give that address") from None
            if error.code in _ABOUT_THE_ADDRESS:
                raise _WrongAddress(f"it answers {error.code} {error.reason}") from None
            raise
        except urllib.error.URLError as error:
            raise _WrongAddress(error.reason) from None
        except InvalidURL:
            raise _WrongAddress("that is not a valid URL") from None

    return call


def _imported(spec: str) -> Parser:
    module, _, name = spec.rpartition(":")
    if not module:
        raise ValueError("name it as module:function or file.py:function, or give an http URL")
    path = Path(module)
    sys.path.insert(0, str(path.parent.absolute() if path.suffix == ".py" else Path.cwd()))
    function: Any = importlib.import_module(path.stem if path.suffix == ".py" else module)
    for part in name.split("."):
        function = getattr(function, part)
    taken = list(inspect.signature(function).parameters.values())[1:]
    names = (
        {p.name for p in taken} if all(p.kind != p.VAR_KEYWORD for p in taken) else {"situation", "history"}
    )

    def call(given: dict[str, Any]) -> Any:
        result = function(given["text"], **{key: given[key] for key in names & {"situation", "history"}})
        return asyncio.run(result) if inspect.iscoroutine(result) else result

    return call


def _end_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _serve(spec: str, pipe: Connection) -> None:
    # A parser that hangs must not outlive a server that is killed.
    threading.Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A service manager signals every process at once. A parse that is under way must not become a crash by that.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.dup2(2, 1)  # What the parser prints must not mix with the results.
    try:
        parser = _over_http(spec) if is_url(spec) else _imported(spec)
    except Exception as error:
        pipe.send(f"{type(error).__name__}: {error}")
        return
    pipe.send(None)
    while True:
        try:
            given = pipe.recv()
        except EOFError:
            return
        started = time.perf_counter()
        try:
            result = parser(given)
            parse_ms = (time.perf_counter() - started) * 1000
            pipe.send(Parsed(candidates_in(result), parse_ms))
        except _WrongAddress as error:
            pipe.send(Parsed([], None, str(error), unreachable=True))
        except Exception as error:
            pipe.send(Parsed([], None, f"{type(error).__name__}: {error}"[:500]))


class Worker:
    """Its process is started when needed, and again after a hang or a crash."""

    def __init__(self, spec: str, timeout: float) -> None:
        self._spec, self._timeout = spec, timeout
        self._process: Any = None

    @property
    def is_running(self) -> bool:
        """False after a hang or a crash."""
        return self._process is not None and bool(self._process.is_alive())

    @property
    def size(self) -> int:
        """The bytes of memory that its process takes."""
        return psutil.Process(self._process.pid).memory_info().rss

    def start(self) -> None:
        """Raises `BadInput` if the parser can't be loaded."""
        _PROCESSES.set_forkserver_preload(["firststrike.cli", __name__])
        self._pipe, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(target=_serve, args=(self._spec, theirs))
        self._process.start()
        theirs.close()
        try:
            fault = self._pipe.recv()
        except EOFError:
            fault = "its process ended"
        if fault:
            raise BadInput("bad_parser", f"The parser {shown(self._spec)} can't be loaded: {fault}.")

    def parse(self, given: dict[str, Any]) -> Parsed:
        """A failure is a result too, with no candidates."""
        if self._process is None:
            self.start()
        try:
            self._pipe.send(given)
            if self._pipe.poll(self._timeout):
                return Parsed(*self._pipe.recv())
            # The wait counts, or a parser would look faster for hanging.
            failure = Parsed([], self._timeout * 1000, f"Timed out after {self._timeout:g} s")
        except (EOFError, OSError):
            failure = Parsed([], None, "The parser's process ended")
        self.stop()
        return failure

    def stop(self) -> None:
        """Ends the process at once."""
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            process.join()

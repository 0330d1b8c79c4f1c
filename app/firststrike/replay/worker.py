"""A process that holds the user's parser, so that a hang can be ended and a crash costs one input."""

import asyncio
import importlib
import inspect
import json
import multiprocessing
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from firststrike.errors import BadInput

Parser = Callable[[dict[str, Any]], Any]
_LARGEST_REPLY = 20 * 1024**2


class Parsed(NamedTuple):
    candidates: list[str]
    parse_ms: float | None
    error: str | None = None
    unreachable: bool = False


def is_url(parser: str) -> bool:
    return parser.startswith(("http://", "https://"))


def _over_http(url: str) -> Parser:
    def call(given: dict[str, Any]) -> Any:
        request = urllib.request.Request(
            url, json.dumps(given).encode(), {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as reply:
            return json.loads(reply.read(_LARGEST_REPLY))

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


def _ids(result: Any) -> list[str]:
    """From what a parser is likely to return: an id, ranked ids, pairs or objects, or {"candidates": ...}."""
    if isinstance(result, Mapping):
        result = result.get("candidates", [result])
    result = result.tolist() if hasattr(result, "tolist") else result
    if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], float):
        result = [result]
    items = (
        []
        if result is None
        else result
        if isinstance(result, Iterable) and not isinstance(result, str)
        else [result]
    )
    ids = []
    for item in items:
        name = (
            item["id"] if isinstance(item, Mapping) else item[0] if isinstance(item, tuple | list) else item
        )
        if not isinstance(name, str) and not hasattr(name, "__index__"):
            raise TypeError(f"a candidate's id must be a string, not {type(name).__name__}")
        ids.append(str(name))
    return ids


def _serve(spec: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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
            pipe.send(Parsed(_ids(parser(given)), (time.perf_counter() - started) * 1000))
        except Exception as error:
            unreachable = is_url(spec) and type(error) is urllib.error.URLError
            pipe.send(Parsed([], None, f"{type(error).__name__}: {error}"[:500], unreachable))


class Worker:
    def __init__(self, spec: str, timeout: float) -> None:
        self._spec, self._timeout = spec, timeout
        self._process: Any = None

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._spec, theirs))
        self._process.start()
        theirs.close()
        try:
            fault = self._pipe.recv()
        except EOFError:
            fault = "its process ended"
        if fault:
            raise BadInput("bad_parser", f"The parser {self._spec} can't be loaded: {fault}.")

    def parse(self, given: dict[str, Any]) -> Parsed:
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
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            process.join()

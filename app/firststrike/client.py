"""Logs an app's interactions to a firststrike server. Standard library only: copy this file if you like.

    client = Client("http://localhost:8000", "pilot", key)
    person = client.bind(participant="p03", condition="indexed")
    with person.parse(text) as attempt:
        attempt.candidates = my_parser(text)
    attempt.accept("describe-bits")

An event is appended to a spool file as it is logged and removed once the server has it, so it outlives a
crash. Every event has an id, which makes sending one twice harmless. Problems go to the "firststrike" logger.
"""

from __future__ import annotations

import atexit
import contextlib
import email.utils
import hashlib
import http.client
import itertools
import json
import logging
import os
import random
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

if sys.platform != "win32":
    import fcntl

__all__ = ["Attempt", "Binding", "Client"]

_logger = logging.getLogger("firststrike")
_BATCH_EVENTS, _BATCH_BYTES = 500, 1_000_000
_LINGER_S, _POLL_S, _LONGEST_BACKOFF_S, _REQUEST_TIMEOUT_S, _EXIT_WAIT_S = 0.05, 2.0, 30.0, 15.0, 2.0


class Client:
    """Safe to share between threads and tasks, and to use after a fork."""

    _sender: threading.Thread | None

    def __init__(
        self,
        url: str,
        study: str,
        key: str | None = None,
        *,
        spool: str | os.PathLike[str] | None = None,
        max_spool_bytes: int = 100_000_000,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"url must begin with http:// or https://, not {url!r}")
        self._endpoint = f"{url.rstrip('/')}/api/v1/studies/{urllib.parse.quote(study, safe='')}/events"
        self._headers = {"Content-Type": "application/x-ndjson"}
        if key:
            self._headers["Authorization"] = f"Bearer {key.strip()}"
        self._opener = urllib.request.build_opener()
        # Not named after the key: what a wrong key left behind must be found with the right one.
        name = hashlib.sha256(self._endpoint.encode()).hexdigest()[:16]
        self._spool = _Spool(Path(spool or _default_spool()) / name, max_spool_bytes)
        self._reset()
        self._start()
        atexit.register(self.close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def log(self, **fields: Any) -> str:
        """Queues one event of any type and returns its id at once. It never raises."""
        if fields.get("id") in (None, ""):
            fields["id"] = f"{self._id_prefix}-{next(self._counter)}"
        if fields.get("time") is None:
            fields["time"] = time.time()
        try:
            self._spool.append(f"{_encode(fields)}\n".encode())
            if self._sender is None:
                self._start()
            if not self._wake.is_set():
                self._wake.set()
        except Exception:
            _logger.exception("firststrike could not log the event %s", fields["id"])
        return str(fields["id"])

    def bind(self, **fields: Any) -> Binding:
        """Fields, such as participant and condition, to put on everything logged through the result."""
        return Binding(self, fields)

    def flush(self, timeout: float = 10.0) -> bool:
        """Waits until the server has all that was logged. After False, the rest is still in the spool."""
        return self._wait(timeout, lambda failure: failure.is_lasting)

    async def aflush(self, timeout: float = 10.0) -> bool:
        import asyncio

        return await asyncio.to_thread(self.flush, timeout)

    def close(self) -> None:
        """Tries briefly to deliver, and stops the sender. Called at exit."""
        if self._sender is not None and not self._wait(_EXIT_WAIT_S, lambda _: True):
            _logger.warning("firststrike has undelivered events. %s", self._spool.fate())
        self._sender = None
        self._wake.set()
        self._hurry.set()
        self._spool.seal()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reset(self) -> None:
        """A forked child shares no lock, id or thread with its parent."""
        self._id_prefix, self._counter = os.urandom(10).hex(), itertools.count(1)
        self._wake, self._hurry, self._progress = threading.Event(), threading.Event(), threading.Condition()
        self._sender = None
        self._asked = self._answered = self._tried = 0
        self._failure: _Undelivered | None = None
        self._spool.reset()

    def _start(self) -> None:
        with self._progress:
            if self._sender is not None:
                return
            self._sender = threading.Thread(target=self._send_forever, name="firststrike", daemon=True)
            # No thread starts while Python shuts down; the spool then keeps the event for the next run.
            with contextlib.suppress(RuntimeError):
                self._sender.start()
        if workers := sys.modules.get("multiprocessing.util"):
            workers.Finalize(self, self.close, exitpriority=0)  # Its children skip atexit.

    def _wait(self, timeout: float, gives_up_at: Callable[[_Undelivered], bool]) -> bool:
        self._start()
        with self._progress:
            ticket = self._asked = self._asked + 1
            self._wake.set()
            self._hurry.set()
            self._progress.wait_for(
                lambda: (
                    self._answered >= ticket
                    or (self._tried >= ticket and self._failure is not None and gives_up_at(self._failure))
                ),
                timeout,
            )
            return self._answered >= ticket

    def _send_forever(self) -> None:
        backoff = 0.0
        while self._sender is threading.current_thread():
            self._wake.clear()
            self._hurry.clear()
            ticket, failure, emptied = self._asked, None, False
            try:
                emptied = self._spool.drain(self._deliver)
            except Exception as error:
                failure = error if isinstance(error, _Undelivered) else _Undelivered(repr(error))
                if self._failure is None or failure.args != self._failure.args:
                    level = logging.ERROR if failure.is_lasting else logging.WARNING
                    _logger.log(
                        level,
                        "firststrike can't post to %s: %s. %s",
                        self._endpoint,
                        failure,
                        self._spool.fate(),
                    )
            with self._progress:
                self._tried, self._failure = ticket, failure
                self._answered = ticket if emptied else self._answered
                self._progress.notify_all()
            if failure:
                backoff = min(max(2 * backoff, 0.25), _LONGEST_BACKOFF_S)
                time.sleep(failure.retry_after)
                self._hurry.wait(backoff * random.uniform(0.5, 1))
            else:
                backoff = 0.0
                self._wake.wait(_POLL_S if emptied else _LINGER_S)
                self._hurry.wait(_LINGER_S)

    def _deliver(self, lines: list[bytes]) -> None:
        status, reply, retry_after = self._post(b"\n".join(lines))
        if status == 413 and len(lines) > 1:
            self._deliver(lines[: len(lines) // 2])
            self._deliver(lines[len(lines) // 2 :])
        elif status == 413:
            _logger.error("firststrike refused an event as too large: %.200r", lines[0])
        elif status in (200, 422) and "stored" in reply:
            for problem in reply["rejected"]:
                _logger.error(
                    "firststrike rejected an event: %s %.500r", problem["message"], lines[problem["index"]]
                )
            for message in {warning["message"] for warning in reply["warnings"]}:
                _logger.warning("firststrike stored an event with a warning: %s", message)
        else:
            cause = f"status {status}, {reply.get('message', 'and not a firststrike reply').rstrip('.')}"
            raise _Undelivered(cause, retry_after, is_lasting=status in (401, 403, 404))

    def _post(self, body: bytes) -> tuple[int, dict[str, Any], float]:
        try:
            try:
                response = self._opener.open(
                    urllib.request.Request(self._endpoint, body, self._headers), timeout=_REQUEST_TIMEOUT_S
                )
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise _Undelivered(str(getattr(error, "reason", error))) from None
        try:
            reply = dict(json.loads(content))
        except (ValueError, TypeError):
            reply = {}
        return response.status, reply, _seconds(response.headers.get("Retry-After", "0"))


class Binding:
    """A client with some fields filled in."""

    def __init__(self, client: Client, fields: dict[str, Any]) -> None:
        self._client, self._fields = client, fields

    def bind(self, **fields: Any) -> Binding:
        return Binding(self._client, {**self._fields, **fields})

    def log(self, **fields: Any) -> str:
        """Logs an interaction."""
        return self._client.log(**{**self._fields, **fields})

    def parse(self, text: str, **fields: Any) -> Attempt:
        """Use in a `with`: the block's duration is the wall time, and its end logs the interaction."""
        return Attempt(self._client, {**self._fields, **fields, "text": text})

    def rate_overall(self, speed_rating: int) -> str:
        """The participant's answer to "on average, was it fast enough?"."""
        who = {name: self._fields.get(name) for name in ("participant", "session", "condition")}
        return self._client.log(type="rating", speed_rating=speed_rating, **who)


class Attempt:
    """One text and its parse. Set `candidates`, best first: ids, (id, score) pairs or dicts.

    `fields` takes any other field of the interaction, such as parse_ms, until the block ends.
    """

    def __init__(self, client: Client, fields: dict[str, Any]) -> None:
        self._client, self.fields = client, fields
        self.id = str(fields.setdefault("id", os.urandom(12).hex()))
        self.candidates: Iterable[Any] | None = fields.pop("candidates", None)

    def __enter__(self) -> Attempt:
        self.fields.setdefault("time", time.time())
        self._started = time.perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.fields.setdefault("latency_ms", round((time.perf_counter() - self._started) * 1000, 3))
        if kind is not None and self.candidates is None:
            # A parser that fails has missed; leaving it out would flatter it.
            self.candidates = []
            self.fields["metadata"] = {**(self.fields.get("metadata") or {}), "error": kind.__name__}
        offered: Any = self.candidates
        if isinstance(offered, Iterable) and not isinstance(offered, (str, dict)):
            self.candidates = list(offered)
            offered = [_candidate(item) for item in self.candidates]
        self._client.log(**self.fields, candidates=offered)

    def accept(self, candidate: Any = None, *, rank: int | None = None) -> None:
        """The participant took this candidate, given as it was offered or by its id."""
        chosen = _candidate(candidate)
        self._feedback(
            outcome="accept",
            accepted=chosen.get("id") if isinstance(chosen, dict) else chosen,
            accepted_rank=rank,
        )

    def reject(self) -> None:
        self._feedback(outcome="reject")

    def give_up(self) -> None:
        self._feedback(outcome="give_up")

    def rate(self, speed_rating: int) -> None:
        self._feedback(speed_rating=speed_rating)

    def _feedback(self, **fields: Any) -> None:
        self._client.log(type="feedback", interaction=self.id, **fields)


class _Undelivered(Exception):
    def __init__(self, cause: str, retry_after: float = 0, *, is_lasting: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.is_lasting = retry_after, is_lasting


class _Spool:
    """A folder of batches that processes share. A file is locked while it is being written or sent."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder.absolute(), max_bytes
        self._file: int | None = None
        self._bytes = self._dropped = 0

    def reset(self) -> None:
        if self._file is not None:
            os.close(self._file)  # The parent's copy keeps the lock.
        self._lock, self._file = threading.RLock(), None
        self._own: set[Path] = set()
        self._in_memory: list[bytes] = []

    def fate(self) -> str:
        if self._in_memory:
            return f"Events are held in memory and lost at exit, since {self._folder} can't be written."
        return f"Events are kept in {self._folder} and sent later, on the next run at the latest."

    def append(self, line: bytes) -> None:
        with self._lock:
            if self._bytes + len(line) > self._max_bytes:
                self._dropped += 1
                if self._dropped % 1000 == 1:
                    _logger.error(
                        "firststrike's spool %s is full; %d dropped so far.", self._folder, self._dropped
                    )
                return
            self._bytes += len(line)
            try:
                self._write(line)
            except OSError:
                self.seal()
                self._in_memory.append(line)

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            path = self._folder / f"{time.time_ns():020}-{os.urandom(4).hex()}.jsonl"
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._file_events = self._file_bytes = 0
            self._own.add(path)
            if sys.platform != "win32":
                fcntl.flock(self._file, fcntl.LOCK_EX)
        if os.write(self._file, line) < len(line):
            raise OSError("the disk is full")
        self._file_events += 1
        self._file_bytes += len(line)
        if self._file_events >= _BATCH_EVENTS or self._file_bytes >= _BATCH_BYTES:
            self.seal()

    def seal(self) -> None:
        with self._lock:
            if self._file is not None:
                _release(self._file)
                self._file = None

    def drain(self, deliver: Callable[[list[bytes]], None]) -> bool:
        """Delivers what no other process holds. True if nothing that this one had logged is left."""
        with self._lock:
            self.seal()
            own, held = set(self._own), len(self._in_memory)
        sizes = dict(self._sizes())
        self._bytes = sum(sizes.values()) + sum(map(len, self._in_memory[:held]))
        for path in sorted(sizes):
            # An empty file may be about to be locked by its writer.
            with _claim(path) if sizes[path] or path in own else contextlib.nullcontext() as content:
                if content is not None:
                    # A line that a crash or a full disk cut short has no line end.
                    if lines := content.split(b"\n")[:-1]:
                        deliver(lines)
                    path.unlink(missing_ok=True)
                    self._bytes -= sizes[path]
        while count := min(held, _BATCH_EVENTS):
            deliver(self._in_memory[:count])
            del self._in_memory[:count]
            held -= count
        left = {path for path in own if path.exists()}
        with self._lock:
            self._own -= own - left
        return not left

    def _sizes(self) -> Iterator[tuple[Path, int]]:
        with contextlib.suppress(OSError):
            for path in self._folder.glob("*.jsonl"):
                with contextlib.suppress(FileNotFoundError):
                    yield path, path.stat().st_size


@contextlib.contextmanager
def _claim(path: Path) -> Iterator[bytes | None]:
    """The file's content, or None if another process holds it or has sent it."""
    file = content = None
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            path.rename(path)  # Fails while its writer has it open.
        else:
            file = os.open(path, os.O_RDWR)
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        content = path.read_bytes()
    try:
        yield content
    finally:
        if file is not None:
            _release(file)


def _release(file: int) -> None:
    with contextlib.suppress(OSError):
        if sys.platform != "win32":
            fcntl.flock(file, fcntl.LOCK_UN)  # Closing isn't enough while a forked child has a copy.
    os.close(file)


def _default_spool() -> Path:
    if chosen := os.environ.get("FIRSTSTRIKE_SPOOL"):
        return Path(chosen)
    state = {"win32": "~/AppData/Local", "darwin": "~/Library/Application Support"}.get(
        sys.platform, "~/.local/state"
    )
    return Path(os.path.expanduser(os.environ.get("XDG_STATE_HOME") or state), "firststrike", "spool")  # noqa: PTH111


def _seconds(retry_after: str) -> float:
    try:
        wait = float(retry_after)
    except ValueError:
        date = email.utils.parsedate_tz(retry_after)
        wait = email.utils.mktime_tz(date) - time.time() if date else 0
    return min(wait, 3600) if wait > 0 else 0


def _candidate(item: Any) -> Any:
    return {"id": item[0], "score": item[1]} if isinstance(item, (tuple, list)) and len(item) == 2 else item


def _plain(value: Any) -> Any:
    """What JSON lacks: NumPy values, times, sets, and anything else as text."""
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    return list(value) if isinstance(value, (set, frozenset)) else str(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain, skipkeys=True).encode

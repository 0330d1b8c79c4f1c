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
import ipaddress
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

__all__ = ["Attempt", "Binding", "Client", "Enrollment", "Step", "StudyError", "Task"]

_logger = logging.getLogger("firststrike")
_BATCH_EVENTS, _BATCH_BYTES = 500, 1_000_000
# No server takes a larger request.
_LARGEST_EVENT_BYTES = 20 * 1024**2
# Halving a batch to find one bad event costs ten failed posts. Many more mean that the server is at fault.
_MOST_FAILED_POSTS = 40
_LINGER_S, _POLL_S, _LONGEST_BACKOFF_S, _REQUEST_TIMEOUT_S, _EXIT_WAIT_S = 0.05, 2.0, 30.0, 15.0, 2.0

# One of these marks an object of a model's library as a reply, or as a part of one.
_OF_A_REPLY = (
    "name",
    "type",
    "role",
    "message",
    "choices",
    "output",
    "candidates",
    "method",
    "finish_reason",
)
# Where the model APIs put a call's name and arguments.
_WRAPPERS = ("function", "functionCall", "function_call")


class Client:
    """Safe to share between threads and tasks, and to use after a fork."""

    _sender: threading.Thread | None
    _dropped: int

    def __init__(
        self,
        url: str,
        study: str,
        key: str | None = None,
        *,
        spool: str | os.PathLike[str] | None = None,
        max_spool_bytes: int = 100_000_000,
    ) -> None:
        if not str(url).startswith(("http://", "https://")):
            raise ValueError(f"url must begin with http:// or https://, not {url!r}")
        self._endpoint = f"{url.rstrip('/')}/api/v1/studies/{urllib.parse.quote(study, safe='')}/events"
        self._headers = {"Content-Type": "application/x-ndjson"}
        if key:
            self._headers["Authorization"] = f"Bearer {key.strip()}"
        self._opener = opener_for(url)
        # Not named after the key: what a wrong key left behind must be found with the right one.
        name = hashlib.sha256(self._endpoint.encode()).hexdigest()[:16]
        key_hash = hashlib.sha256(key.strip().encode()).hexdigest() if key else None
        owner = {"url": url, "study": study, "key": key_hash}
        self._spool = _Spool(Path(spool or _default_spool()) / name, max_spool_bytes, owner)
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
        except Exception as error:
            self._note_dropped(fields["id"], error)
        return str(fields["id"])

    def bind(self, **fields: Any) -> Binding:
        """Fields, such as participant and condition, to put on everything logged through the result."""
        return Binding(self, fields)

    def enroll(self, participant: str | int, *, timeout: float = 30.0, **fields: Any) -> Enrollment:
        """The participant's conditions and tasks, in order. `fields` go on all that they log. Raises `StudyError`."""
        # What was logged before must arrive first, or its tasks would be given again.
        self._wait(min(timeout, _EXIT_WAIT_S), lambda _: True)
        return Enrollment(self, self._ask("enrollments", participant, timeout), fields)

    def flush(self, timeout: float = 10.0) -> bool:
        """Waits until the server has all that was logged.

        False means that some is still in the spool, or that an event was dropped since the last flush.
        """
        delivered = self._wait(timeout, lambda failure: failure.is_lasting)
        dropped, self._dropped = self._dropped, 0
        if dropped:
            _logger.error("firststrike dropped %d events since the last flush.", dropped)
        return delivered and not dropped

    async def aflush(self, timeout: float = 10.0) -> bool:
        """As `flush`, without blocking the event loop."""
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
        self._asked = self._answered = self._tried = self._dropped = 0
        self._failure: _Undelivered | None = None
        self._spool.reset()

    def _note_dropped(self, event: object, cause: object) -> None:
        self._dropped += 1
        # A full spool drops every event, and must not flood the app's log as well.
        if self._dropped <= 10 or self._dropped % 1000 == 0:
            _logger.error(
                "firststrike dropped the event %.200s: %s (%d so far).", event, cause, self._dropped
            )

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
        self._spool.look_for_strays()
        while self._sender is threading.current_thread():
            self._wake.clear()
            self._hurry.clear()
            ticket, failure, emptied = self._asked, None, False
            try:
                emptied = self._spool.drain(self._deliver, is_awaited=ticket > self._tried)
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
            if failure and not isinstance(failure, _Stuck):
                backoff = min(max(2 * backoff, 0.25), _LONGEST_BACKOFF_S)
                time.sleep(failure.retry_after)
                self._hurry.wait(backoff * random.uniform(0.5, 1))
            else:
                backoff = 0.0
                self._wake.wait(_POLL_S if emptied or failure else _LINGER_S)
                self._hurry.wait(_LINGER_S)

    def _deliver(self, lines: list[bytes]) -> list[bytes]:
        """Returns the events that fail although the server is there. Raises `_Undelivered` if it is not."""
        waiting, stuck, failures = [lines], [], 0
        while waiting and failures < _MOST_FAILED_POSTS:
            batch = waiting.pop()
            reply = self._offer(batch)
            if reply.is_ours:
                _log_problems(reply.content, batch)
                continue
            failures += 1
            if len(batch) > 1:
                waiting += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            elif reply.status == 413:
                self._note_dropped(batch[0][:200], "it is too large for the server")
            else:
                stuck += batch
        # Those that were not reached go first next time.
        return [line for batch in reversed(waiting) for line in batch] + stuck

    def _offer(self, lines: list[bytes]) -> _Reply:
        """Raises `_Undelivered` for a failure that has nothing to do with these events."""
        body = b"\n".join(lines)
        if len(body) > (_LARGEST_EVENT_BYTES if len(lines) == 1 else 2 * _BATCH_BYTES):
            return _Reply(413)
        reply = self._post(body)
        if reply.is_ours or reply.status == 413:
            return reply
        # A proxy may cut off what it finds too large. Posting no events tells that from an outage.
        if reply.may_be_about_the_body and self._post(b"[]").is_ours:
            return reply
        if reply.is_a_wrong_address:
            self._spool.write_note(is_wrong=True)
        raise reply.failure()

    def _ask(self, route: str, participant: str | int, timeout: float) -> dict[str, Any]:
        """Keeps trying a server that is down or busy, since these requests are safe to send again."""
        deadline, wait = time.monotonic() + timeout, 0.25
        while True:
            reply = self._post(_encode({"participant": participant}).encode(), route)
            if reply.status == 200 and "participant" in reply.content:
                return reply.content
            wait = max(wait, reply.retry_after)
            if not (reply.status in (0, 429) or reply.status >= 500) or time.monotonic() + wait > deadline:
                raise StudyError(reply.content.get("code", "unreachable"), str(reply.failure()))
            time.sleep(wait)
            wait *= 2

    def _post(self, body: bytes, route: str = "events") -> _Reply:
        url = f"{self._endpoint.rpartition('/')[0]}/{route}"
        try:
            try:
                response = self._opener.open(
                    urllib.request.Request(url, body, self._headers), timeout=_REQUEST_TIMEOUT_S
                )
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            return _Reply(0, {"message": str(getattr(error, "reason", error))})
        try:
            parsed = dict(json.loads(content))
        except (ValueError, TypeError):
            parsed = {}
        if 300 <= response.status < 400:
            target = urllib.parse.urljoin(self._endpoint, response.headers.get("Location", ""))
            parsed = {
                "message": f"it redirects to {target.partition('/api/v1/')[0]}; give the client that address"
            }
        return _Reply(response.status, parsed, _seconds(response.headers.get("Retry-After", "0")))


class Binding:
    """A client with some fields filled in."""

    def __init__(self, client: Client, fields: dict[str, Any]) -> None:
        self._client, self._fields = client, fields

    def bind(self, **fields: Any) -> Binding:
        """A further binding, with these fields added."""
        return Binding(self._client, {**self._fields, **fields})

    def log(self, **fields: Any) -> str:
        """Logs an interaction."""
        return self._client.log(**{**self._fields, **fields})

    def parse(self, text: str, **fields: Any) -> Attempt:
        """Use in a `with`: the block's duration is the wall time, and its end logs the interaction."""
        return Attempt(self._client, {**self._fields, **fields, "text": text})

    def rate_overall(self, speed_rating: int) -> str:
        """The participant's answer to "on average, was it fast enough?"."""
        return self._client.log(type="rating", speed_rating=speed_rating, **self._who())

    def answer(self, questionnaire: str, answers: dict[str, Any]) -> str:
        """The participant's answers to a questionnaire, by item."""
        about = {**self._who(), "metadata": self._fields.get("metadata")}
        return self._client.log(type="answers", questionnaire=questionnaire, answers=answers, **about)

    def _who(self) -> dict[str, Any]:
        return {name: self._fields.get(name) for name in ("participant", "session", "condition")}


class StudyError(Exception):
    """`code` is the server's, such as "study_full" or "no_design", or else "unreachable"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code, self.message = code, message

    def __str__(self) -> str:
        return self.message


class Enrollment(Binding):
    """One participant's `steps`, in order. What is logged through it is of no condition."""

    def __init__(self, client: Client, assigned: dict[str, Any], fields: dict[str, Any]) -> None:
        self.participant: str = assigned["participant"]
        super().__init__(client, {**fields, "participant": self.participant})
        self.steps = [Step(client, self._fields, step, assigned) for step in assigned["steps"]]
        self.answered = _answered(assigned, None)

    def finish(self, timeout: float = 30.0) -> str | None:
        """Says that they have finished, and gives the design's completion link. Raises `StudyError`."""
        self._client.flush(timeout)
        link: str | None = self._client._ask("completions", self.participant, timeout)["completion_url"]
        return link


class Step(Binding):
    """One `condition`, the `tasks` that are still to do in it, and the questionnaires already `answered`."""

    def __init__(
        self, client: Client, fields: dict[str, Any], step: dict[str, Any], assigned: dict[str, Any]
    ) -> None:
        self.condition: str = step["condition"]
        super().__init__(client, {**fields, "condition": self.condition})
        self.tasks = [
            Task(self, task) for task in step["tasks"] if task["id"] not in assigned.get("done", ())
        ]
        self.answered = _answered(assigned, self.condition)


def _answered(assigned: dict[str, Any], condition: str | None) -> list[str]:
    return [each["questionnaire"] for each in assigned.get("answered", ()) if each["condition"] == condition]


class Task:
    """A goal to show the participant."""

    def __init__(self, step: Step, task: dict[str, Any]) -> None:
        self._step = step
        self.id: str = task["id"]
        self.goal: str = task["goal"]
        self.situation: str | None = task.get("situation")
        self.practice: bool = task.get("practice", False)

    def start(self, **fields: Any) -> Binding:
        """Call when the goal is shown. All that is logged through the result has this task, and this start time."""
        return self._step.bind(**{"task": self.id, "started": time.time(), **fields})


class Attempt:
    """One text and its parse. Set `candidates`, best first: ids, (id, score) pairs, dicts or tool calls.

    For a model's reply, set `tool_calls` instead: to the whole reply, or to the list of its calls.
    `fields` takes any other field of the interaction, such as parse_ms, until the block ends.
    """

    def __init__(self, client: Client, fields: dict[str, Any]) -> None:
        self._client, self.fields = client, fields
        self.id = str(fields.setdefault("id", os.urandom(12).hex()))
        self.candidates: Iterable[Any] | None = fields.pop("candidates", None)
        self._logged: list[Any] = []

    @property
    def tool_calls(self) -> Any:
        """What the model's reply called. None is a reply that called nothing."""
        return self.fields.get("tool_calls")

    @tool_calls.setter
    def tool_calls(self, reply: Any) -> None:
        self.fields["tool_calls"] = reply

    def __enter__(self) -> Attempt:
        self.fields.setdefault("time", time.time())
        self._started = time.perf_counter()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.fields.setdefault("latency_ms", round((time.perf_counter() - self._started) * 1000, 3))
        if kind is not None and self.candidates is None and "tool_calls" not in self.fields:
            # A parser that fails has missed; leaving it out would flatter it.
            self.candidates = []
            self.fields.setdefault("parse_error", kind.__name__)
        offered: Any = self.candidates
        if isinstance(offered, Iterable) and not (
            isinstance(offered, (str, dict)) or hasattr(offered, "model_dump")
        ):
            self.candidates = list(offered)
            self._logged = list(self.candidates)
            offered = [_candidate(item) for item in self.candidates]
        self._client.log(**self.fields, candidates=offered)

    def accept(self, candidate: Any = None, *, rank: int | None = None) -> None:
        """The participant took this candidate: as it was offered, by its id, or with slots that they changed."""
        chosen = _candidate(candidate)
        if isinstance(chosen, str) and rank is None:
            # The server keeps no call's own id, so it is sent the call. A reply is the only candidate.
            reply = json.dumps(self.tool_calls, default=_plain, skipkeys=True)
            if any(f'"{key}": {json.dumps(chosen)}' in reply for key in ("id", "call_id")):
                chosen = None
            else:
                chosen = next((item for item in self._logged if _id_of(item) == chosen), chosen)
        if isinstance(chosen, dict) and not _may_be_a_call(chosen, rank):
            name, slots = chosen.get("id"), chosen.get("slots")
            chosen = name if name is None or slots is None else {"id": name, "slots": slots}
        self._feedback(outcome="accept", accepted=chosen, accepted_rank=rank)

    def reject(self) -> None:
        """The participant took none of the candidates."""
        self._feedback(outcome="reject")

    def give_up(self) -> None:
        """The participant stopped trying."""
        self._feedback(outcome="give_up")

    def rate(self, speed_rating: int) -> None:
        """How fast this one felt, from 1 (slowest) to the top of the study's scale."""
        self._feedback(speed_rating=speed_rating)

    def _feedback(self, **fields: Any) -> None:
        self._client.log(type="feedback", interaction=self.id, **fields)


class _Undelivered(Exception):
    def __init__(self, cause: str, retry_after: float = 0, *, is_lasting: bool = False) -> None:
        super().__init__(cause)
        self.retry_after, self.is_lasting = retry_after, is_lasting


class _Stuck(_Undelivered):
    """The server is there, and fails on some events only."""


class _Reply:
    """What came of a post. The status is 0 if no answer did."""

    def __init__(self, status: int, content: dict[str, Any] | None = None, retry_after: float = 0) -> None:
        self.status, self.content, self.retry_after = status, content or {}, retry_after
        self.is_ours = status in (200, 422) and "stored" in self.content
        self.may_be_about_the_body = status in (0, 400, 403, 422, 500, 502, 504)
        self.is_a_wrong_address = 300 <= status < 400 or (status in (404, 405) and "code" not in self.content)

    def failure(self) -> _Undelivered:
        cause = str(self.content.get("message", "and not a firststrike reply")).rstrip(".")
        return _Undelivered(
            f"status {self.status}, {cause}" if self.status else cause,
            self.retry_after,
            is_lasting=self.status in (401, 403, 404) or 300 <= self.status < 400,
        )


def _log_problems(reply: dict[str, Any], lines: list[bytes]) -> None:
    for problem in reply["rejected"]:
        _logger.error("firststrike rejected an event: %s %.500r", problem["message"], lines[problem["index"]])
    for message in {warning["message"] for warning in reply["warnings"]}:
        _logger.warning("firststrike stored an event with a warning: %s", message)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def opener_for(url: str) -> urllib.request.OpenerDirector:
    """It follows no redirect, which would drop a body or pass on a key, and reaches this machine past any proxy."""
    host = urllib.parse.urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
        is_local = address.is_loopback or address.is_unspecified
    except ValueError:
        is_local = f".{host}".rstrip(".").endswith(".localhost")
    return urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))


class _Spool:
    """A folder of batches that processes share. A file is locked while it is being written or sent.

    Beside each folder is a note of its `owner`: the address, the study, a hash of the key, and whether the
    address has proved wrong.
    """

    def __init__(self, folder: Path, max_bytes: int, owner: dict[str, str | None]) -> None:
        self._folder, self._max_bytes, self._owner = folder.absolute(), max_bytes, owner
        self._folders = [self._folder]
        self._file: int | None = None
        self._bytes = 0
        self._is_noted = False
        self._retry_at = 0.0
        # How many events the server failed on, by file; None stands for memory.
        self._stuck: dict[Path | None, int] = {}

    def reset(self) -> None:
        if self._file is not None:
            os.close(self._file)  # The parent's copy keeps the lock.
        self._lock, self._file = threading.RLock(), None
        self._written: set[Path] = set()
        self._in_memory: list[bytes] = []

    def fate(self) -> str:
        if self._in_memory:
            return f"Events are held in memory and lost at exit, since {self._folder} can't be written."
        return f"Events are kept in {self._folder} and sent later, on the next run at the latest."

    def look_for_strays(self) -> None:
        """Finds what was logged to another address. If that proved wrong, and the key is ours, so are they."""
        with contextlib.suppress(OSError):
            for folder in {path.parent for path in self._folder.parent.glob("*/*.jsonl")} - set(
                self._folders
            ):
                owner = _owner_of(folder)
                same_study = owner.get("study", self._owner["study"]) == self._owner["study"]
                same_key = self._owner["key"] and owner.get("key") == self._owner["key"]
                if not (same_study or same_key):
                    continue
                if same_study and same_key and owner.get("is_wrong"):
                    self._folders.insert(0, folder)
                    advice = "That address was wrong, and the key is this one, so they are sent now."
                else:
                    advice = f"If they are this study's, move the files to {self._folder}, or import them."
                address = owner.get("url", "another address or study")
                if not same_study:
                    address += f", study {owner['study']},"
                _logger.warning(
                    "firststrike has undelivered events for %s in %s. %s", address, folder, advice
                )

    def append(self, line: bytes) -> None:
        """Raises `ValueError` for an event that has to be dropped."""
        if len(line) > _LARGEST_EVENT_BYTES:
            raise ValueError(f"it is {len(line):,} bytes, and the server takes at most 20 MB")
        with self._lock:
            if self._bytes + len(line) > self._max_bytes:
                raise ValueError(f"the spool {self._folder} is full")
            self._bytes += len(line)
            try:
                self._write(line)
            except OSError:
                self.seal()
                self._in_memory.append(line)

    def write_note(self, *, is_wrong: bool) -> None:
        self._is_noted = True
        with contextlib.suppress(OSError):
            note = self._folder.with_suffix(".json")
            note.touch(0o600)
            note.write_text(json.dumps({**self._owner, "is_wrong": is_wrong}))

    def _write(self, line: bytes) -> None:
        if self._file is None:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            if not self._is_noted:
                self.write_note(is_wrong=False)
            path = self._folder / f"{time.time_ns():020}-{os.urandom(4).hex()}.jsonl"
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            self._file_events = self._file_bytes = 0
            self._written.add(path)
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

    def drain(self, deliver: Callable[[list[bytes]], list[bytes]], *, is_awaited: bool) -> bool:
        """Delivers what no other process holds. True if nothing that this one had logged is left.

        Events that `deliver` hands back hold up no others. They are tried again now and then, and for a flush.
        """
        with self._lock:
            self.seal()
            written, held = set(self._written), list(self._in_memory)
        sizes = dict(self._sizes())
        self._bytes = sum(sizes.values()) + sum(map(len, held))
        if is_awaited or time.monotonic() > self._retry_at:
            self._stuck, self._retry_at = {}, time.monotonic() + _LONGEST_BACKOFF_S
        for path in sorted(sizes, key=lambda path: path.name):
            # An empty file may be about to be locked by its writer.
            if (sizes[path] or path in written) and not self._stuck.get(path):
                self._stuck[path] = self._drain_file(path, deliver)
        self._stuck[None] = 0
        for start in range(0, len(held), _BATCH_EVENTS):
            batch = held[start : start + _BATCH_EVENTS]
            failed = deliver(batch)
            with self._lock:
                self._in_memory = self._in_memory[len(batch) :] + failed
                self._bytes -= sum(map(len, batch)) - sum(map(len, failed))
            self._stuck[None] += len(failed)
        left = {path for path in written if path.exists()}
        with self._lock:
            self._written -= written - left
        if stuck := sum(self._stuck.values()):
            raise _Stuck(f"the server or a proxy fails on {stuck} of the events", is_lasting=True)
        return not left

    def _drain_file(self, path: Path, deliver: Callable[[list[bytes]], list[bytes]]) -> int:
        with _claim(path) as content:
            if content is None:
                return 0
            # A line that a crash or a full disk cut short has no line end.
            lines = content.split(b"\n")[:-1]
            failed = deliver(lines) if lines else []
            rest = b"".join(line + b"\n" for line in failed)
            if not failed:
                path.unlink(missing_ok=True)
            elif len(failed) < len(lines):
                shorter = path.with_suffix(".rest")
                shorter.touch(0o600)
                shorter.write_bytes(rest)
                shorter.replace(path)
            self._bytes -= len(content) - len(rest)
            return len(failed)

    def _sizes(self) -> Iterator[tuple[Path, int]]:
        for folder in self._folders:
            with contextlib.suppress(OSError):
                for path in folder.glob("*.jsonl"):
                    with contextlib.suppress(FileNotFoundError):
                        yield path, path.stat().st_size


def _owner_of(folder: Path) -> dict[str, Any]:
    """Empty if the folder has no note."""
    try:
        return dict(json.loads(folder.with_suffix(".json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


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
    is_a_pair = isinstance(item, (tuple, list)) and len(item) == 2
    are_calls = is_a_pair and all(isinstance(one, dict) or hasattr(one, "model_dump") for one in item)
    return {"id": item[0], "score": item[1]} if is_a_pair and not are_calls else item


def _may_be_a_call(item: dict[str, Any], rank: int | None) -> bool:
    """Then it is sent whole, for the server to read. Of an app's own object only the id and slots are."""
    if item.get("id") is None:
        # With a rank, a bare name may be only the app's title for it.
        naming = ("name",) if rank is None else ("arguments", "input", "args")
        return bool(item.keys() & {*naming, "calls", *_WRAPPERS})
    marks = f"{item.get('type')} {item['id']}"
    return bool(item.keys() & _WRAPPERS) or any(word in marks for word in ("call", "tool", "function"))


def _id_of(item: Any) -> str | None:
    name = item.get("id") if isinstance(item, dict) else getattr(item, "id", None)
    return name if isinstance(name, str) else None


def _plain(value: Any) -> Any:
    """What JSON lacks: NumPy values, times, the objects of model APIs, sets, and anything else as text."""
    for method in ("tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "model_dump") and any(hasattr(value, key) for key in (*_OF_A_REPLY, *_WRAPPERS)):
        return value.model_dump()
    return list(value) if isinstance(value, (set, frozenset)) else str(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain, skipkeys=True).encode

"""Checks batches in a second process, so that a large file is read on one core and checked on another."""

import gc
import marshal
import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, TypeVar

from firststrike.errors import Unavailable
from firststrike.events.batch import Batch, check_batch
from firststrike.events.check import Event
from firststrike.settings import Settings

# Whatever the caller wants back with a batch.
Tag = TypeVar("Tag")
# Linux allows this much. A message that fits is sent with no wait.
_PIPE_BYTES = 1024**2
# Stands for a chunk that can't be sent, and for the reply to it. Such a chunk is checked here.
_NOT_SENT = b""


def check_here(chunks: Iterable[tuple[Tag, list[Any]]], settings: Settings) -> Iterator[tuple[Tag, Batch]]:
    """Each chunk's events as a batch, for work too small to repay a process."""
    return ((tag, check_batch(sent, settings)) for tag, sent in chunks)


def check_beside(chunks: Iterable[tuple[Tag, list[Any]]], settings: Settings) -> Iterator[tuple[Tag, Batch]]:
    """The same, but each is checked while the one before it is used and the one after it is read."""
    try:
        process = _Process(settings)
    except OSError:
        # The system may be out of processes, or allow only smaller pipes.
        yield from check_here(chunks, settings)
        return
    with closing(process):
        under_way = None
        for tag, sent in chunks:
            request = _packed(sent)
            # The process gets its next chunk before we turn to the reply, so that it never idles.
            reply = process.receive() if under_way else _NOT_SENT
            process.send(request)
            if under_way:
                yield _unpacked(*under_way, reply, settings)
            under_way = tag, sent
        if under_way:
            yield _unpacked(*under_way, process.receive(), settings)


def _packed(sent: list[Any]) -> bytes:
    """Marshal is the quickest way across, but takes only plain values."""
    try:
        return marshal.dumps(sent)
    except ValueError:
        return _NOT_SENT


def _unpacked(tag: Tag, sent: list[Any], reply: bytes, settings: Settings) -> tuple[Tag, Batch]:
    if reply == _NOT_SENT:
        return tag, check_batch(sent, settings)
    rows, warnings, rejected = pickle.loads(reply)
    events = {index: Event._make(row) for index, row in rows.items()}
    return tag, Batch(sent, events, warnings, rejected)


class _Process:
    """Runs `_serve`. If we are killed, it ends because its input does."""

    def __init__(self, settings: Settings) -> None:
        self._process = subprocess.Popen(
            # -P keeps the user's working folder from hiding our modules.
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=_PIPE_BYTES,
        )
        self.send(pickle.dumps(settings))

    def send(self, message: bytes) -> None:
        assert self._process.stdin
        with _unless_stopped():
            _write(self._process.stdin, message)

    def receive(self) -> bytes:
        assert self._process.stdout
        with _unless_stopped():
            return _read(self._process.stdout)

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()


@contextmanager
def _unless_stopped() -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        message = (
            "The process that checks the events was stopped, perhaps for lack of memory. Nothing was stored."
        )
        raise Unavailable("check_stopped", message) from None


def _write(pipe: IO[bytes], message: bytes) -> None:
    # Pickling marks where the message ends.
    pickle.dump(message, pipe)
    pipe.flush()


def _read(pipe: IO[bytes]) -> bytes:
    message: bytes = pickle.load(pipe)
    return message


def _serve() -> None:
    # Events hold no cycles, so reference counts free them.
    gc.set_threshold(100_000)
    settings = pickle.loads(_read(sys.stdin.buffer))
    while True:
        request = _read(sys.stdin.buffer)
        _write(sys.stdout.buffer, _NOT_SENT if request == _NOT_SENT else _reply_to(request, settings))


def _reply_to(request: bytes, settings: Settings) -> bytes:
    batch = check_batch(marshal.loads(request), settings)
    # Plain tuples are quicker to pickle.
    rows = {index: tuple(event) for index, event in batch.events.items()}
    return pickle.dumps((rows, batch.warnings, batch.rejected))


if __name__ == "__main__":
    _serve()

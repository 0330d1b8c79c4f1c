"""The `firststrike` command. Each command imports what it needs, so that none pays for another."""

import gc
import io
import os
import signal
import sys
from importlib import import_module

from firststrike.errors import Refusal

_STOPPED = 130
_ALLOCATIONS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    """Runs one command. A refusal ends it with one line, and status 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII terminal must not end the command.
    # Jupyter names a backend that only its own Python has, and Matplotlib then fails to import. Files need none.
    os.environ.pop("MPLBACKEND", None)
    # A batch of events is thousands of containers that reference counts free anyway.
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    # A thread that has left SQLite would wait 5 ms for Python's lock, and a post needs it some twenty times.
    sys.setswitchinterval(0.0005)
    # The server has its own way of stopping.
    stops = [] if sys.argv[1:2] in (["serve"], ["demo"]) else _heed_stop_signals()
    try:
        _run()
    except BaseException as error:
        # A library that is interrupted may raise an error of its own in the place of KeyboardInterrupt.
        if stops and not (isinstance(error, SystemExit) and not error.code):
            sys.exit(_STOPPED)
        raise
    finally:
        # Python would search every library's objects for garbage before it exits.
        gc.freeze()


def _heed_stop_signals() -> list[int]:
    """Being told to stop cleans up as Ctrl-C does. The list fills with the signals that come."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup ignores it.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), stop)
    return received


def _run() -> None:
    try:
        if sys.argv[1:2] in (["evalb"], ["parseval"]):
            sys.exit(import_module(f"{__name__}.{sys.argv[1]}").run(sys.argv[2:]))
        from firststrike.cli.commands import app

        app(prog_name="firststrike")
    except Refusal as refusal:
        sys.exit(f"firststrike: {refusal.message}")
    except BrokenPipeError:
        # The reader, such as head, has left; keep Python from complaining as it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        sys.exit(f"firststrike: {error.filename or 'input or output'}: {error.strerror or error}.")

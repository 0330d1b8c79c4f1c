"""Copying a SQLite database, and purging what was deleted from its files."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from firststrike.errors import Unavailable
from firststrike.store.database import WAIT_S, Database

_PURGE_WAIT_S = 30


def copy_sqlite(source: Path, target: Path) -> None:
    """One consistent snapshot, while writers go on. The copy gets its name only when it is whole."""
    partial = target.with_name(f"{target.name}.{os.getpid()}.partial")
    try:
        partial.touch(0o600)
        with closing(sqlite3.connect(source, WAIT_S)) as original, closing(sqlite3.connect(partial)) as copy:
            original.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
        partial.replace(target)
    except (sqlite3.Error, OSError) as error:
        raise Unavailable("backup_failed", f"{source} can't be copied to {target}: {error}.") from None
    finally:
        partial.unlink(missing_ok=True)


def purge(database: Database, *, insists: bool = True) -> None:
    """Rewrites the file and empties its log. Zeroing deleted rows would miss the copies left by page splits.

    Unless it `insists`, a long reader may keep old copies in the log for now.
    """
    if not database.is_sqlite:
        return
    with suppress(*() if insists else (Unavailable,)), database.read() as connection:
        connection.exec_driver_sql("VACUUM")
        deadline = time.monotonic() + _PURGE_WAIT_S
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            if time.monotonic() > deadline:
                message = "The records are deleted, but a reader holds old copies in SQLite's log. Try again."
                raise Unavailable("purge_blocked", message)
            time.sleep(0.1)

"""Connections and transactions."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from firststrike.errors import BadInput, Unavailable

Connection = sa.Connection
WAIT_S = 3
# Random ids touch pages all over their index. These keep those pages in memory, and copy them out of the
# write-ahead log less often. Other work goes without, since deleting a study would then hold all of it in memory.
_TO_ADD_EVENTS = ("cache_size=-32000", "temp_store=MEMORY", "wal_autocheckpoint=8000")
_OLDEST_SQLITE = (3, 35)
_VALUES_AT_ONCE = 5000
# Insufficient privilege, and no schema to create in.
_NO_RIGHTS = ("42501", "3F000")
# A pooler refuses these at start-up and shares sessions, so they are set in each transaction. Only a setting that
# would wait for ever, or lose an acknowledged event, is overridden.
_FOR_THIS_TRANSACTION = f"""SELECT
    CASE current_setting('lock_timeout') WHEN '0' THEN set_config('lock_timeout', '{WAIT_S}s', true) END,
    CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""


class Database:
    """A SQLite file or a PostgreSQL database. Nothing connects until it is used."""

    def __init__(self, url: str) -> None:
        self.url = _read_url(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        self._for_events = _sqlite_engine(self.url, *_TO_ADD_EVENTS) if self.is_sqlite else self.engine

    @property
    def file(self) -> Path | None:
        """None for PostgreSQL."""
        return Path(str(self.url.database)) if self.is_sqlite else None

    @property
    def place(self) -> str:
        """Where the data is, without any password."""
        return str(self.file or f"the PostgreSQL database {self.url.database}")

    def read(self) -> AbstractContextManager[sa.Connection]:
        """A connection. A failure that a retry might mend is raised as `Unavailable`."""
        return self._connection(self.engine)

    @contextmanager
    def _connection(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except (sa.exc.IntegrityError, sa.exc.ProgrammingError, sa.exc.DataError) as error:
            if getattr(error.orig, "sqlstate", None) in _NO_RIGHTS:
                raise self._no_rights(error) from None
            raise  # Our own fault, which no retry would mend.
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            raise self._unavailable(error) from None

    @contextmanager
    def write(self, *, adds_events: bool = False) -> Iterator[sa.Connection]:
        """One transaction, on disk when the block ends."""
        with self._connection(self._for_events if adds_events else self.engine) as connection:
            if self.is_sqlite:
                # A transaction that took the lock later could fail at once instead of waiting for it.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def _unavailable(self, error: Exception) -> Unavailable:
        """The driver's error as one line."""
        cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
        return Unavailable(
            "database_unavailable", f"The database is unavailable: {cause.rstrip('.')} ({self.url.database})."
        )

    def _no_rights(self, error: sa.exc.DBAPIError) -> Unavailable:
        role = self.url.username or "ROLE"
        return Unavailable(
            "database_forbidden",
            f"PostgreSQL refused: {str(error.orig).splitlines()[0]}. Have the database's owner run "
            f"GRANT USAGE, CREATE ON SCHEMA public TO {role}, and make {role} the owner of any firststrike tables.",
        )

    def close(self) -> None:
        """Closes the idle connections. A later use opens new ones."""
        self.engine.dispose()
        self._for_events.dispose()


def in_parts(values: Iterable[Any]) -> Iterator[list[Any]]:
    """In order, and no more at a time than one statement can take."""
    ordered = sorted(values)
    return (ordered[start : start + _VALUES_AT_ONCE] for start in range(0, len(ordered), _VALUES_AT_ONCE))


def _read_url(text: str) -> sa.URL:
    examples = "Use sqlite:///path/to/file.db or postgresql://user:password@host/database."
    try:
        url = sa.make_url(text.replace("postgres://", "postgresql://", 1))
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput("bad_database_url", f"FIRSTSTRIKE_DATABASE_URL is not a URL. {examples}") from None
    if url.get_backend_name() == "postgresql":
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:") or url.host:
        raise BadInput("bad_database_url", f"FIRSTSTRIKE_DATABASE_URL names no usable database. {examples}")
    return url.set(drivername="sqlite", database=str(Path(str(url.database)).expanduser().absolute()))


def _sqlite_engine(url: sa.URL, *pragmas: str) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        version = ".".join(map(str, sqlite3.sqlite_version_info))
        message = f"This Python has SQLite {version}, and 3.35 or newer is needed. Use a newer Python, or PostgreSQL."
        raise BadInput("old_sqlite", message)
    engine = sa.create_engine(
        url,
        connect_args={"timeout": WAIT_S, "isolation_level": None},
        max_overflow=-1,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # Secure delete zeroes what is deleted, so that a deleted study leaves the file.
        for pragma in ("synchronous=FULL", "fullfsync=ON", "foreign_keys=ON", "secure_delete=ON", *pragmas):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def use_write_ahead_log(connection: sa.Connection) -> None:
    """The mode stays with the file. SQLite doesn't wait for the lock that the switch needs, so we do."""
    deadline = time.monotonic() + WAIT_S
    while True:
        try:
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            return
        except sa.exc.OperationalError as error:
            busy = getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            if not busy or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # These are only defaults: the URL and libpq's environment variables come first.
    defaults = {"tcp_user_timeout": 10_000}
    if "PGCONNECT_TIMEOUT" not in os.environ:
        defaults["connect_timeout"] = WAIT_S
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    try:
        engine = sa.create_engine(
            url,
            # Behind a pooler, the next transaction may get another connection, without our prepared statements.
            connect_args={**arguments, "client_encoding": "utf8", "prepare_threshold": None},
            # Writers take turns on a study's row, and each must then see what the last one wrote.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_size=10,
            max_overflow=30,
            pool_timeout=WAIT_S,
            hide_parameters=True,
        )
    except ImportError:
        message = "PostgreSQL needs the psycopg driver: install firststrike with its postgres extra."
        raise BadInput("missing_driver", message) from None

    @sa.event.listens_for(engine, "begin")
    def configure(connection: sa.Connection) -> None:
        connection.exec_driver_sql(_FOR_THIS_TRANSACTION)

    return engine

"""Opens a database and brings its schema up to date."""

import os

import sqlalchemy as sa

from firststrike import paths
from firststrike.errors import BadInput
from firststrike.store.database import Database, use_write_ahead_log
from firststrike.store.upkeep import copy_sqlite

_MIGRATION_LOCK = 0x66697273


def known_versions() -> list[str]:
    """Oldest first. Read from the file names, since importing Alembic would slow every start."""
    return sorted(path.name[:4] for path in (paths.MIGRATIONS / "versions").glob("[0-9]*.py"))


def open_database(url: str) -> Database:
    """Creates it if need be. One from a newer release is refused, untouched."""
    database = Database(url)
    if (file := database.file) and not os.access(file.parent, os.W_OK):
        cause = "is not writable" if file.parent.is_dir() else "does not exist"
        raise BadInput("bad_database", f"The database's folder {file.parent} {cause}.")
    if file and not file.exists():
        # It holds participants' words, so other accounts must not read it.
        file.touch(0o600)
    with database.read() as connection:
        version = _version(connection)
        if database.is_sqlite:
            use_write_ahead_log(connection)
    if version != known_versions()[-1]:
        upgrade(database)
    return database


def _version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    version: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if version is not None and version not in known_versions():
        raise BadInput(
            "newer_database",
            f"The database has schema {version}, from a newer release or another program; this release "
            f"knows schemas up to {known_versions()[-1]}. It was left untouched. Upgrade firststrike.",
        )
    return version


def upgrade(database: Database, target: str = "head") -> None:
    """In one transaction. A SQLite file is first copied, beside itself."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(paths.MIGRATIONS).replace("%", "%%"))
    with database.write() as connection:
        if not database.is_sqlite:
            # Two processes may start at once; SQLite's write lock already puts them in turn.
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        version = _version(connection)
        if database.file and version not in (None, known_versions()[-1]):
            # The write lock is ours, so this is the very state that is about to change.
            copy_sqlite(database.file, database.file.with_name(f"{database.file.name}.schema-{version}"))
        config.attributes["connection"] = connection
        command.upgrade(config, target)

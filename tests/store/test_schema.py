from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from firststrike.store.migrate import open_database
from firststrike.store.tables import metadata


def test_migrations_match_the_models(install):
    with closing(open_database(install.database_url)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_sqlite_writes_ahead_and_syncs_in_full(tmp_path):
    with closing(open_database(f"sqlite:///{tmp_path}/a.db")) as database, database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2

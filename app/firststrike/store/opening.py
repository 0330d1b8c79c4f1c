"""Opens a study outside the server: for a command, or a notebook."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from firststrike.errors import NotFound
from firststrike.store.cache import Cache
from firststrike.store.database import Database
from firststrike.store.migrate import open_database
from firststrike.store.rows import studies
from firststrike.store.rows.studies import StoredStudy


def existing_file(url: str) -> Path | None:
    """The SQLite file, which must exist; None for PostgreSQL."""
    file = Database(url).file
    if file and not file.exists():
        raise NotFound(
            "no_database",
            f"There is no database at {file}. Check its path, or set FIRSTSTRIKE_DATABASE_URL.",
        )
    return file


@contextmanager
def stored_study(url: str, slug: str) -> Iterator[tuple[Cache, StoredStudy]]:
    """The study, and a cache through which to load it. A mistyped path leaves no empty database behind."""
    existing_file(url)
    with closing(open_database(url)) as database:
        with database.read() as connection:
            study = studies.get(connection, slug)
        yield Cache(database), study

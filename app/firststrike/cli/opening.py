"""Opens what commands work on: the database, a study, a file."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from firststrike.analysis.query.query import Query
from firststrike.cli import output

if TYPE_CHECKING:
    from firststrike.analysis.analysis import Analysis
    from firststrike.importing.sources.opening import Source
    from firststrike.store.cache import Cache
    from firststrike.store.database import Database
    from firststrike.store.rows.studies import StoredStudy


def database() -> closing["Database"]:
    """The configured one, which is created if it is not there."""
    from firststrike.config import load_config
    from firststrike.store.migrate import open_database

    return closing(open_database(load_config().database_url))


def study(slug: str) -> AbstractContextManager[tuple["Cache", "StoredStudy"]]:
    """A study that exists, in a database that exists."""
    from firststrike.config import load_config
    from firststrike.store.opening import stored_study

    return stored_study(load_config().database_url, slug)


@contextmanager
def analysis(slug: str, query: Query) -> Iterator["Analysis"]:
    """That study through a query."""
    from firststrike.analysis.analysis import Analysis

    with study(slug) as (cache, stored):
        opened = Analysis(cache.load(stored).log, query)
        for doubt in opened.filter_doubts:
            output.say(f"Warning: {doubt}")
        yield opened


def source(path: Path, stack: ExitStack, encoding: str | None = None) -> "Source":
    """A file to read until `stack` closes. "-" is standard input."""
    from firststrike.importing.sources.opening import Source, rereadable

    return Source(rereadable(Path("/dev/stdin") if str(path) == "-" else path, stack), str(path), encoding)

"""Options and plumbing that several commands use."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.errors import NotFound

if TYPE_CHECKING:
    from firststrike.reports.view import View
    from firststrike.store.database import Database


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


class Grouping(StrEnum):
    condition = "condition"
    situation = "situation"
    participant = "participant"
    parser_version = "parser_version"
    day = "day"
    repertoire_size = "repertoire_size"


StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's slug.")]
FormatOption = Annotated[Format, typer.Option("--format")]
By = Annotated[list[Grouping] | None, typer.Option(help="Group by this; repeatable.")]
Names = Annotated[list[str] | None, typer.Option(help="Only this one; repeatable.", metavar="NAME")]
Start = Annotated[str | None, typer.Option("--from", help="From this date or time, inclusive.")]
End = Annotated[str | None, typer.Option("--to", help="Up to this date or time, exclusive.")]
TopN = Annotated[int | None, typer.Option(help="Override the study's top_n.")]
Weight = Annotated[
    str | None, typer.Option(help="pooled, or participant for the mean of each person's own value.")
]
OracleName = Annotated[str | None, typer.Option(help="auto, labels or accepted.")]


def existing_file() -> Path | None:
    """The SQLite file, which must exist; None for PostgreSQL."""
    from firststrike.config import load_config
    from firststrike.store.database import Database

    file = Database(load_config().database_url).file
    if file and not file.exists():
        raise NotFound(
            "no_database", f"There is no database at {file}. Change folder, or set FIRSTSTRIKE_DATABASE_URL."
        )
    return file


def database() -> closing["Database"]:
    from firststrike.config import load_config
    from firststrike.store.migrate import open_database

    return closing(open_database(load_config().database_url))


@contextmanager
def study_view(slug: str, context: typer.Context) -> Iterator["View"]:
    """The study through whichever of the shared filters the command declares."""
    from firststrike.reports.cache import Cache
    from firststrike.reports.query import Query, make_query
    from firststrike.reports.view import open_view
    from firststrike.store import studies

    given = {
        name: list(value) if isinstance(value, tuple) else value for name, value in context.params.items()
    }
    query = make_query(**{name: value for name, value in given.items() if name in Query.model_fields})
    existing_file()
    with database() as opened:
        with opened.read() as connection:
            study = studies.get(connection, slug)
        yield open_view(Cache(opened), study, query)

"""Options and plumbing that several commands use."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from firststrike.errors import NotFound

if TYPE_CHECKING:
    from rich.progress import Progress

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
OracleName = Annotated[str | None, typer.Option(help="auto, labels or accepted.")]


@contextmanager
def database(*, must_exist: bool = False) -> Iterator["Database"]:
    from firststrike.config import load_config
    from firststrike.store.database import Database
    from firststrike.store.migrate import open_database

    url = load_config().database_url
    if must_exist and (file := Database(url).file) and not file.exists():
        message = f"There is no database at {file}. Change folder, or set FIRSTSTRIKE_DATABASE_URL."
        raise NotFound("no_database", message)
    with closing(open_database(url)) as opened:
        yield opened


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
    with database(must_exist=True) as opened:
        with opened.read() as connection:
            study = studies.get(connection, slug)
        yield open_view(Cache(opened), study, query)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "\ufffd" for char in text)


def write_out(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    for chunk in chunks:
        sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()


def print_json(value: Any) -> None:
    import json

    write_out([json.dumps(value, ensure_ascii=False, indent=2).encode(), b"\n"])


def print_table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1
) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(
            printable(heading), justify="left" if index < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200)
    if title:
        console.print(printable(title), style="bold")
    console.print(table)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )

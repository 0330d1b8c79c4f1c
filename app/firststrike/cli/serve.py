"""The commands of running a server: starting it, and backing it up."""

from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import output
from firststrike.errors import BadInput, Conflict, quoted

_TIMEOUT_S = 30
Host = Annotated[str, typer.Option(help="Any address but loopback needs FIRSTSTRIKE_ADMIN_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    parser: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONDITION=PARSER",
            help="Hosts studies with it: file.py:function, module:function or a URL.",
        ),
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.001, max=86_400, help="Seconds for one parse.")
    ] = _TIMEOUT_S,
    concurrency: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="The most processes for a parser. By default, what fits in 2 GB."),
    ] = None,
) -> None:
    """Serve the dashboard, take events, and host studies."""
    from firststrike.web.server import run

    run(host, port, _by_condition(parser or []), timeout=timeout, workers=concurrency)


def _by_condition(given: list[str]) -> dict[str, str]:
    """A URL may hold a secret, so no message repeats a parser."""
    parsers: dict[str, str] = {}
    for condition, _, parser in (each.partition("=") for each in given):
        if not (condition and parser) or "://" in condition:
            raise BadInput(
                "bad_option", "--parser takes CONDITION=PARSER, such as keywords=parsers.py:keywords."
            )
        if parsers.setdefault(condition, parser) != parser:
            raise BadInput("bad_option", f"The condition {quoted(condition)} is given two parsers.")
    return parsers


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard with a simulated study, and a playground to type into."""
    from firststrike.web.server import run

    parsers = {name: f"firststrike.demo.parsers:{name}" for name in ("concepts", "keywords")}
    run(host, port, parsers, timeout=_TIMEOUT_S, workers=2, demo=True)


def backup(
    target: Annotated[Path, typer.Argument(metavar="FILE", help="The copy, or a folder for it.")],
) -> None:
    """Copy the SQLite database consistently, while the server runs. To restore, serve the copy."""
    from firststrike.config import load_config
    from firststrike.model.times import now
    from firststrike.store.opening import existing_file
    from firststrike.store.upkeep import copy_sqlite

    file = existing_file(load_config().database_url)
    if file is None:
        raise BadInput(
            "not_sqlite", "This is for SQLite. For PostgreSQL, run: pg_dump --format=custom --file=FILE URL"
        )
    if target.is_dir():
        target /= f"firststrike-{now()[:19].replace(':', '')}.db"
    if target.exists():
        raise Conflict(
            "file_exists", f"{target} exists, and a backup never replaces a file. Choose another name."
        )
    copy_sqlite(file, target)
    print(output.printable(str(target)))

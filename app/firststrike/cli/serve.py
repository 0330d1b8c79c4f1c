"""The commands of running a server: starting it, and backing it up."""

from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import output
from firststrike.errors import BadInput, Conflict

Host = Annotated[str, typer.Option(help="Any address but loopback needs FIRSTSTRIKE_ADMIN_TOKEN.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")]


def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard and take events."""
    from firststrike.web.server import run

    run(host, port)


def demo(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard with a simulated study, and a playground to type into."""
    from firststrike.web.server import run

    run(host, port, demo=True)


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

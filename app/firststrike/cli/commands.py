"""The list of commands."""

from typing import Annotated

import typer

from firststrike import __version__
from firststrike.cli import annotate, compare, export, import_files, plan, replay, report, serve
from firststrike.cli.options import filters_help

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True, epilog=filters_help())
def options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """A dashboard for user studies of embedded parsers.

    The database is FIRSTSTRIKE_DATABASE_URL, by default the file firststrike.db in the working folder.
    """
    if version or context.invoked_subcommand is None:
        print(__version__ if version else context.get_help())
        raise typer.Exit


app.command("serve")(serve.serve)
app.command("demo")(serve.demo)
app.command("import")(import_files.import_files)
app.command("imports")(import_files.list_imports)
app.command("undo-import")(import_files.undo_import)
app.command("report")(report.report)
app.command("export")(export.export)
app.command("import-labels")(annotate.import_labels)
app.command("import-repertoire")(annotate.import_repertoire)
app.command("replay")(replay.replay)
app.command("compare")(compare.compare)
app.command("plan")(plan.plan)
app.command("paper")(export.paper)
app.command("backup")(serve.backup)
# Listed for --help only: `main` hands these two their raw arguments.
app.command("parseval", help="Score trees with intervals, counting failed parses.")(lambda: None)
app.command("evalb", help="Score trees exactly as the EVALB program does.")(lambda: None)

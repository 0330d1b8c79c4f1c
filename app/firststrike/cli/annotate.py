from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import shared
from firststrike.cli.import_files import Dates, Mappings, Sheet, assignments, source

File = Annotated[Path, typer.Argument(metavar="FILE")]


def import_labels(
    context: typer.Context,
    study: shared.StudyName,
    file: File,
    labeler: Annotated[str | None, typer.Option(help="Who labeled the rows that don't say.")] = None,
    mappings: Mappings = None,
    dates: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Store labels from a spreadsheet, keyed by interaction id or by text and situation."""
    from firststrike.formats.spreadsheet.options import Options
    from firststrike.ingest import labels

    with shared.study_view(study, context) as view, ExitStack() as stack:
        options = Options(assignments(mappings, "--map"), dates, sheet=sheet)
        reply = labels.import_labels(view, source(file, stack), options, labeler)
    print(f"{study}: {reply['stored']:,} labels stored, {reply['duplicates']:,} already there.")


def import_repertoire(context: typer.Context, study: shared.StudyName, file: File) -> None:
    """Store a list of representations for labelers to search: ids, then descriptions."""
    from firststrike.ingest import labels

    with shared.study_view(study, context) as view, ExitStack() as stack:
        print(f"{study}: {labels.import_repertoire(view, source(file, stack)):,} representations described.")

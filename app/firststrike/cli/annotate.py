"""The commands that store labels and a repertoire."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import opening, output
from firststrike.cli.options import (
    Dates,
    DryRun,
    Encoding,
    HeaderRow,
    ListSeparator,
    Mappings,
    NoneWords,
    Sheet,
    StudyName,
    assignments,
)
from firststrike.errors import quoted

_File = Annotated[Path, typer.Argument(metavar="FILE")]
_ROWS_PREVIEWED = 5


def import_labels(
    study: StudyName,
    file: _File,
    *,
    labeler: Annotated[str | None, typer.Option(help="Who labeled the rows that don't say.")] = None,
    mappings: Mappings = None,
    dates: Dates = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    header_row: HeaderRow = None,
    list_separator: ListSeparator = None,
    none: NoneWords = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take the file's labels back instead.")
    ] = False,
) -> None:
    """Store labels from a spreadsheet, keyed by interaction id or by text and situation."""
    from firststrike.changes import labels
    from firststrike.changes.applying import apply
    from firststrike.importing.options import Options

    options = Options(
        mapping=assignments(mappings, "--map"),
        dates=dates,
        sheet=sheet,
        header_row=header_row,
        list_separator=list_separator,
        none=none or (),
    )
    with opening.study(study) as (cache, stored), ExitStack() as stack:
        log = cache.load(stored).log
        plan = labels.plan_file(log, opening.source(file, stack, encoding), options, labeler=labeler)
        if withdraw:
            plan = labels.withdrawal_of(plan)
        receipt = apply(cache.database, stored, labels.store_labels, plan)
    if withdraw:
        print(f"{study}: {receipt.stored:,} labels withdrawn.")
    else:
        print(f"{study}: {labels.outcome_of(receipt, log)}")


def import_repertoire(
    study: StudyName,
    file: _File,
    *,
    encoding: Encoding = None,
    dry_run: DryRun = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take the file's ids out again instead.")] = False,
) -> None:
    """Store a table of ids and descriptions, or tools' definitions with their defaults."""
    from firststrike.analysis.improve.label_queue import unused_ids_warning
    from firststrike.changes.applying import apply, remove_repertoire, store_repertoire
    from firststrike.importing.study_files.repertoire_file import read_repertoire
    from firststrike.reports.words import wording

    with opening.study(study) as (cache, stored), ExitStack() as stack:
        repertoire = read_repertoire(opening.source(file, stack, encoding))
        described, defaults = repertoire.descriptions, sum(map(len, repertoire.defaults.values()))
        for name, description in islice(described.items(), _ROWS_PREVIEWED):
            output.say(f"  The id {quoted(name)} is described as {quoted(description)}.")
        if not remove and (doubt := unused_ids_warning(cache.load(stored).log, described)):
            output.say(f"Warning: {doubt} --remove takes them out again.")
        done = "removed" if remove else "described"
        if dry_run:
            done = f"would be {done}"
        else:
            apply(cache.database, stored, remove_repertoire if remove else store_repertoire, repertoire)
    with_defaults = f", with {wording.plural(defaults, 'default')}" if repertoire.defaults else ""
    print(f"{study}: {len(described):,} representations {done}{with_defaults}.")

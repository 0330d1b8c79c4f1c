"""The commands that import files, list a study's imports, and undo one."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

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
from firststrike.errors import BadInput, quoted

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON, OTLP, Rasa, UBI, TREC or trees; gzip too."),
]

_SETTINGS_IN_JSON = {"criteria", "situations", "measures", "design", "tasks", "questionnaires", "primary"}


def _flag(name: str, meaning: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=meaning, metavar=metavar)


def import_files(
    study: StudyName,
    files: Files,
    *,
    mappings: Mappings = None,
    fill: Annotated[list[str] | None, _flag("--fill", "A field that the file lacks.", "FIELD=VALUE")] = None,
    condition_per_file: Annotated[
        bool, _flag("--condition-per-file", "Each file's name is its condition.")
    ] = False,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    dates: Dates = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")] = None,
    list_separator: ListSeparator = None,
    blank: Annotated[list[str] | None, _flag("--blank", "Read this, such as NA, as empty.", "TEXT")] = None,
    none: NoneWords = None,
    empty_is_none: Annotated[
        bool, _flag("--empty-is-none", "No candidates means that the parser gave none.")
    ] = False,
    rank_by: Annotated[
        Literal["score", "order"] | None,
        typer.Option(help="What ranks a list whose scores are out of order."),
    ] = None,
    row_per_candidate: Annotated[bool, _flag("--row-per-candidate", "The table has a row for each.")] = False,
    questionnaire: Annotated[
        str | None, _flag("--questionnaire", "Each row is one person's answers to this questionnaire.", "KEY")
    ] = None,
    replace: Annotated[
        list[int] | None, _flag("--replace", "The files take this import's place.", "NUMBER")
    ] = None,
    add: Annotated[bool, _flag("--add", "They are more data, though like an earlier file.")] = False,
    settings: Annotated[
        list[str] | None, _flag("--set", "For a new or empty study.", "SETTING=VALUE")
    ] = None,
    qrels: Annotated[Path | None, typer.Option(help="TREC judgments; each FILE is then a run.")] = None,
    gold: Annotated[
        Path | None, typer.Option(help="Gold trees; each FILE is then one parser's trees.")
    ] = None,
    n_best: Annotated[bool, _flag("--n-best", "With --gold: the parses are ranked lists.")] = False,
    skip_bad: Annotated[bool, _flag("--skip-bad", "Store the good rows, and write out the rest.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Store the events in files. Creates the study if it is new; a second import adds nothing."""
    from firststrike.changes.imports import IntoStudy
    from firststrike.cli.import_output import PrintedImport
    from firststrike.importing.options import Options
    from firststrike.importing.run import run_import

    with ExitStack() as stack:
        options = Options(
            mapping=assignments(mappings, "--map"),
            fill=assignments(fill, "--fill"),
            condition_per_file=condition_per_file,
            encoding=encoding,
            sheet=sheet,
            header_row=header_row,
            dates=dates,
            decimal=decimal,
            list_separator=list_separator or None,
            blank=blank or (),
            none=none or (),
            empty_is_none=empty_is_none,
            rank_by=rank_by,
            row_per_candidate=row_per_candidate,
            questionnaire=questionnaire,
            replace=replace or (),
            add=add,
            qrels=opening.source(qrels, stack, encoding) if qrels else None,
            gold=opening.source(gold, stack) if gold else None,
            n_best=n_best,
        )
        database = stack.enter_context(opening.database())
        sources = [opening.source(path, stack) for path in files]
        into = IntoStudy(database, study, _changes(settings))
        with PrintedImport(study) as printed:
            preview = run_import(sources, options, into, printed, skip_bad=skip_bad, dry_run=dry_run)
        printed.finish(preview, skip_bad=skip_bad)


def _changes(given: list[str] | None) -> dict[str, Any]:
    changes: dict[str, Any] = assignments(given, "--set")
    for name in changes.keys() & _SETTINGS_IN_JSON:
        try:
            changes[name] = json.loads(changes[name])
        except ValueError:
            raise BadInput("bad_option", f"--set {name} takes JSON, not {quoted(changes[name])}.") from None
    return changes


def list_imports(study: StudyName) -> None:
    """List a study's imports, with their numbers."""
    from firststrike.reports.words.wording import local_time
    from firststrike.store.rows import imports

    with opening.study(study) as (cache, stored), cache.database.read() as connection:
        listed = imports.every(connection, stored)
    zone = stored.settings.timezone
    rows = [
        (
            str(each.number),
            ", ".join(each.files),
            local_time(each.time, zone),
            each.status,
            f"{each.events:,}",
        )
        for each in listed
    ]
    output.print_table("", ("Import", "Files", "When", "Status", "Events"), rows, text_columns=4)


def undo_import(
    study: StudyName, number: Annotated[int, typer.Argument(metavar="NUMBER", min=1, max=2**31 - 1)]
) -> None:
    """Remove the events that only this import holds."""
    from firststrike.changes import removal
    from firststrike.reports.words.wording import plural

    with opening.study(study) as (cache, stored):
        removed = removal.undo_import(cache, stored, number)
    print(f"{study}: import {number} is undone, and {plural(removed, 'event')} removed.")
    print("Any that another import has too, or that were posted too, stay.")

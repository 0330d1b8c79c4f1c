"""The import command."""

import json
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO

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

if TYPE_CHECKING:
    from firststrike.formats.readers.options import Options
    from firststrike.formats.readers.reader import Reading
    from firststrike.formats.readers.sources import Source
    from firststrike.store.database import Database
    from firststrike.studies.imports import Staging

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
    row_per_candidate: Annotated[bool, _flag("--row-per-candidate", "The table has a row for each.")] = False,
    questionnaire: Annotated[
        str | None, _flag("--questionnaire", "Each row is one person's answers to this questionnaire.", "KEY")
    ] = None,
    equal_rows: Annotated[
        Literal["same", "new"] | None, typer.Option(help="What rows are that equal another file's.")
    ] = None,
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
    from firststrike.formats.readers.bundle_file import is_bundle
    from firststrike.formats.readers.options import Options
    from firststrike.studies.imports import open_staging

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
            row_per_candidate=row_per_candidate,
            questionnaire=questionnaire,
            equal_rows=equal_rows,
            qrels=opening.source(qrels, stack, encoding) if qrels else None,
            gold=opening.source(gold, stack) if gold else None,
            n_best=n_best,
        )
        database = stack.enter_context(opening.database())
        sources = [opening.source(path, stack) for path in files]
        if len(sources) == 1 and is_bundle(sources[0]):
            _import_bundle(database, study, sources[0], dry_run=dry_run)
            return
        staging = stack.enter_context(open_staging(database, study, _changes(settings)))
        refusals = _check(staging, sources, options, stack)
        _warn(staging)
        try:
            staging.check_storable(skip_bad=skip_bad)
        except BadInput:
            _account(staging, stored="good")
            raise
        _show_the_headline(staging)
        tally, done = staging.tally, "would be stored" if dry_run else "stored"
        for name, held in refusals if not dry_run else ():
            output.say(f"The refused are in {_keep(held, name)}.")
        stored = tally.new if dry_run else _store(staging)
        _account(staging, stored=done)
        print(f"{study}: {stored:,} {done}, {tally.duplicates:,} already there, {tally.refused:,} refused.")
        if staging.number:
            output.say(f"To take it back: firststrike undo-import {study} {staging.number}")


def _import_bundle(database: "Database", study: str, source: "Source", *, dry_run: bool) -> None:
    from firststrike.studies.bundles import import_bundle

    try:
        new = import_bundle(database, study, source, dry_run=dry_run)
    except KeyboardInterrupt:
        output.say("The import stopped, and part may be stored. Run the same command again to finish it.")
        raise
    done = "would be stored" if dry_run else "stored"
    print(f"{study}: {new:,} {done} from the bundle, with its settings and annotations.")


def _check(
    staging: "Staging", sources: list["Source"], options: "Options", stack: ExitStack
) -> list[tuple[str, TextIO]]:
    """Returns the refused rows of each file that has any, with a name to keep them under."""
    from firststrike.studies import recall
    from firststrike.studies.refused import RefusedRows

    refusals: list[tuple[str, TextIO]] = []
    options = replace(options, defined=staging.checker.settings.questionnaires)
    for reading in recall.open_recalling(sources, options, staging.earlier):
        held = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))  # noqa: SIM115
        rows, name = RefusedRows(reading, held), Path(reading.name).name
        try:
            with output.progress(f"Checking {name}", reading.size) as advance:
                checked = staging.checker.add(reading, on_refused=rows.write, on_progress=advance)
            recall.refuse_to_double(checked, staging.earlier)
        finally:
            _explain(reading)
        if rows.count:
            refusals.append(((name.split(".")[0] or "import") + rows.suffix, held))
    return refusals


def _explain(reading: "Reading") -> None:
    output.say(f"{reading.name}: {reading.description}.")
    for column in reading.columns:
        if column.heading != column.field:
            output.say(f"  {column.heading} → {column.target} ({column.how})")
    for remark in reading.remarks:
        output.say(f"  {'Warning: ' if remark.is_warning else ''}{remark.in_words()}")


def _warn(staging: "Staging") -> None:
    for refused in staging.tally.examples:
        output.say(f"{refused.sent.place}: {refused.explanation}")
    for message, times in staging.tally.warnings.items():
        output.say(f"Warning ({times:,} ×): {message}")


def _account(staging: "Staging", *, stored: str) -> None:
    for file in staging.files:
        output.say(f"{file.reading.name} has {file.account.in_words(stored=stored)}.")


def _show_the_headline(staging: "Staging") -> None:
    from firststrike.reports.preview import EVENTS_PREVIEWED, headline

    if staging.tally.new:
        found = headline(
            staging.first_events(EVENTS_PREVIEWED), staging.checker.settings, of=staging.tally.new
        )
        output.say(f"New: {found.basis}.")
        for label, value in found.figures.items():
            output.say(f"  {label}: {value}")


def _store(staging: "Staging") -> int:
    try:
        with output.progress("Storing", staging.tally.new) as advance:
            stored = staging.store(advance)
    except BaseException:
        undo = (
            f" Or take it back: firststrike undo-import {staging.slug} {staging.number}"
            if staging.number
            else ""
        )
        output.say(
            f"The import stopped with at least {staging.stored:,} of {staging.tally.new:,} events stored. "
            f"Run the same command again to store the rest; nothing is stored twice.{undo}"
        )
        raise
    if left_out := staging.tally.new - stored:
        output.say(f"{left_out:,} were left out: erased, or stored by another process meanwhile.")
    return stored


def _changes(given: list[str] | None) -> dict[str, Any]:
    changes: dict[str, Any] = assignments(given, "--set")
    for name in changes.keys() & _SETTINGS_IN_JSON:
        try:
            changes[name] = json.loads(changes[name])
        except ValueError:
            raise BadInput("bad_option", f"--set {name} takes JSON, not {quoted(changes[name])}.") from None
    return changes


def _keep(held: TextIO, name: str) -> Path:
    """In the working folder, and never over a file that someone may have been mending."""
    stem, _, suffix = name.partition(".")
    paths = map(Path, chain([name], (f"{stem}-{number}.{suffix}" for number in count(2))))
    path = next(path for path in paths if not path.exists())
    held.seek(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        shutil.copyfileobj(held, file)
    return path

import json
import shutil
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO

import typer

from firststrike.cli import output, shared
from firststrike.errors import BadInput, quoted

if TYPE_CHECKING:
    from firststrike.formats.reading import Reading
    from firststrike.formats.sources import Source

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON, TREC or trees; gzip too.")
]
Mappings = Annotated[
    list[str] | None, typer.Option("--map", metavar="COLUMN=FIELD", help="Or =metadata, or =ignore.")
]
Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 03/04/2026.")]
Sheet = Annotated[str | None, typer.Option(help="The workbook's sheet.")]


def import_files(
    study: shared.StudyName,
    files: Files,
    mappings: Mappings = None,
    dates: Dates = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")] = None,
    sheet: Sheet = None,
    blank: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Read this, such as NA, as empty.")
    ] = None,
    empty_is_none: Annotated[
        bool,
        typer.Option(
            "--empty-is-none", help="An empty candidates cell means that the parser returned nothing."
        ),
    ] = False,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="SETTING=VALUE", help="For a new study.")
    ] = None,
    qrels: Annotated[Path | None, typer.Option(help="TREC judgments; each FILE is then a run.")] = None,
    gold: Annotated[
        Path | None, typer.Option(help="Gold trees; each FILE is then one parser's trees.")
    ] = None,
    n_best: Annotated[
        bool, typer.Option("--n-best", help="With --gold: the parses are ranked lists.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Store the good rows, and write out the rest.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and explain, but store nothing.")] = False,
) -> None:
    """Store the events in files. Creates the study if it is new; a second import adds nothing."""
    from firststrike.formats.reading import open_files
    from firststrike.formats.spreadsheet.options import Options
    from firststrike.ingest.bundle import import_bundle, is_bundle
    from firststrike.ingest.refused import RefusedRows
    from firststrike.ingest.staging import open_staging

    options = Options(assignments(mappings, "--map"), dates, decimal, sheet, blank or (), empty_is_none)
    with ExitStack() as stack:
        database = stack.enter_context(shared.database())
        sources = [source(path, stack) for path in files]
        if len(sources) == 1 and is_bundle(sources[0]):
            new = import_bundle(database, study, sources[0], dry_run=dry_run)
            print(
                f"{study}: {new:,} {'would be ' * dry_run}stored from the bundle, with its settings and annotations."
            )
            return
        staging = stack.enter_context(open_staging(database, study, _changes(settings)))
        partners = {name: source(path, stack) for name, path in (("qrels", qrels), ("gold", gold)) if path}
        refusals = []
        for reading in open_files(sources, options, **partners, n_best=n_best):
            held = stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8", newline=""))
            refusals.append((reading.name, rows := RefusedRows(reading, held), held))
            try:
                with output.progress(f"Checking {Path(reading.name).name}", reading.size) as advance:
                    staging.add_file(reading, rows.write, advance)
            finally:
                _explain(reading)
        tally = staging.tally
        for refused in tally.examples:
            output.say(f"{refused.place}: {refused.explanation}")
        for message, times in tally.warnings.items():
            output.say(f"Warning ({times:,} ×): {message}")
        staging.check_storable(skip_bad)
        stored = f"{tally.new:,} would be stored"
        if not dry_run:
            for name, rows, held in refusals:
                if rows.count:
                    output.say(
                        f"The {rows.count:,} refused are in {_keep(held, Path(name).name, rows.suffix)}."
                    )
            with output.progress("Storing", tally.new) as advance:
                count_stored = staging.store(advance)
            stored = f"{count_stored:,} stored"
            if count_stored < tally.new:
                output.say(
                    f"{tally.new - count_stored:,} were left out: erased, or stored by another process meanwhile."
                )
        print(f"{study}: {stored}, {tally.duplicates:,} already there, {tally.refused:,} refused.")


def assignments(given: list[str] | None, option: str) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise BadInput("bad_option", f"{option} takes NAME=VALUE, not {quoted(text)}.")
    split = str.rpartition if option == "--map" else str.partition
    return {name: value for name, _, value in (split(text, "=") for text in given or ())}


def _changes(given: list[str] | None) -> dict[str, Any]:
    changes: dict[str, Any] = assignments(given, "--set")
    for name in changes.keys() & {"criteria", "situations"}:
        try:
            changes[name] = json.loads(changes[name])
        except ValueError:
            raise BadInput(
                "bad_option", f"--set {name} takes a JSON list, not {quoted(changes[name])}."
            ) from None
    return changes


def source(path: Path, stack: ExitStack) -> "Source":
    from firststrike.formats.sources import Source, rereadable

    return Source(rereadable(Path("/dev/stdin") if str(path) == "-" else path, stack), str(path))


def _explain(reading: "Reading") -> None:
    output.say(f"{reading.name}: {reading.description}.")
    for column in reading.columns():
        if column.heading != column.field:
            output.say(f"  {column.heading} → {column.target} ({column.how})")
    for note in reading.notes:
        output.say(f"  {note}")


def _keep(held: TextIO, name: str, suffix: str) -> Path:
    """In the working folder, and never over a file that someone may have been mending."""
    stem = name.split(".")[0] or "import"
    path = next(path for n in count(1) if not (path := Path(f"{stem}{f'-{n}' * (n > 1)}{suffix}")).exists())
    held.seek(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        shutil.copyfileobj(held, file)
    return path

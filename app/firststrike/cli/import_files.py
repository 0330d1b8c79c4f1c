from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.cli import output, shared
from firststrike.errors import BadInput

if TYPE_CHECKING:
    from rich.progress import Progress

    from firststrike.ingest.staging import Sent


def import_files(
    study: shared.StudyName,
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON or JSON Lines, gzipped or not.")
    ],
    gold: Annotated[
        Path | None, typer.Option(help="Gold trees; each FILE is then one parser's trees.")
    ] = None,
    n_best: Annotated[
        bool, typer.Option("--n-best", help="With --gold: the parses are ranked lists.")
    ] = False,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Store the good events despite bad ones.")
    ] = False,
) -> None:
    """Store the events in files. Creates the study if it is new; a second import adds nothing."""
    from firststrike.ingest.staging import Staging
    from firststrike.settings import check_slug
    from firststrike.store import studies
    from firststrike.store.scratch import open_scratch

    check_slug(study)
    with shared.database() as database, open_scratch() as scratch:
        with database.read() as connection:
            staging = Staging(database, studies.find(connection, study), scratch)
        with output.progress_bar() as progress:
            for path in files:
                staging.add_file(_read_trees(gold, path, n_best) if gold else _read(path, progress))
        tally = staging.tally
        for refused in tally.examples:
            output.say(f"{refused.place}: {refused.problem.message}")
        for message, count in tally.warnings.items():
            output.say(f"Warning on {count:,}: {message}")
        if tally.refused and not skip_bad:
            raise BadInput(
                "bad_rows", f"{tally.refused:,} refused, so nothing was stored. --skip-bad stores the rest."
            )
        if not tally.new + tally.duplicates:
            raise BadInput("no_events", "There are no events to store.")
        with database.write() as connection:
            target = studies.find(connection, study) or studies.create(connection, study, {})
        with output.progress_bar() as progress:
            task = progress.add_task("Storing", total=tally.new)
            stored = staging.store(target, lambda count: progress.advance(task, count))
        print(f"{study}: {stored:,} stored, {tally.duplicates:,} already there, {tally.refused:,} refused.")


def _read_trees(gold: Path, test: Path, n_best: bool) -> Iterator["Sent"]:
    from firststrike.formats.tree_events import tree_events
    from firststrike.formats.tree_files import Treebank
    from firststrike.ingest.staging import Sent

    return map(Sent._make, tree_events(Treebank(gold), Treebank(test, n_best=n_best), test.stem))


def _read(path: Path, progress: "Progress") -> Iterator["Sent"]:
    from firststrike.formats.json_events import read_stream
    from firststrike.formats.sources import Source
    from firststrike.ingest.staging import Sent

    source = Source(path, str(path))
    survey = source.survey()
    task = progress.add_task(f"Checking {path.name}", total=survey.lines)
    with source.open_text(survey.encoding) as stream:
        for line, event in read_stream(stream):
            if line % 1000 == 0:
                progress.update(task, completed=line)
            yield Sent(f"{path}, line {line}", event)

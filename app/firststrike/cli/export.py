"""The commands that write a study's files."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from firststrike.analysis.query.query import Query, read_dimensions
from firststrike.cli import opening, output
from firststrike.cli.options import Baseline, By, Factor, Slices, StudyName, takes_a_query
from firststrike.errors import BadInput, Unavailable, quoted


@takes_a_query()
def export(
    study: StudyName,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Such as interactions.csv; by default, every file."),
    ] = None,
    *,
    target: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file, or the folder for several.")
    ] = None,
    by: By = None,
    query: Query,
) -> None:
    """Write a study's files: one to standard output, or several to the folder STUDY-export."""
    from firststrike.reports.exports.catalog import EXPORTS
    from firststrike.reports.exports.result_files import report_csv

    known = {name.partition(".")[0]: name for name in reversed(EXPORTS)} | {name: name for name in EXPORTS}
    for name in names or ():
        if name not in known:
            raise BadInput(
                "no_such_export", f"{quoted(name)} is not an export. Choose from {', '.join(EXPORTS)}."
            )
    wanted = [known[name] for name in names or EXPORTS]
    groups = read_dimensions(by or ())
    with opening.analysis(study, query) as analysis:
        if "bundle.zip" in wanted:
            _warn_of_the_bundle(query)

        def content(name: str) -> Iterable[bytes]:
            if name == "report.csv":
                return report_csv(analysis, by=groups)
            # A bar would be drawn among the lines.
            if len(wanted) == 1 and target is None and sys.stdout.isatty():
                return EXPORTS[name].content(analysis)
            return EXPORTS[name].with_progress(analysis, output.progress)

        path = target or Path(analysis.file_name("export"))
        if len(wanted) == 1 and target is None:
            output.write_out(content(wanted[0]))
        elif len(wanted) > 1 or path.is_dir():
            path.mkdir(parents=True, exist_ok=True)
            _write(study, [path / name for name in wanted], map(content, wanted))
        else:
            _write(study, [path], map(content, wanted))


@takes_a_query()
def paper(
    study: StudyName,
    *,
    folder: Annotated[Path | None, typer.Option("--output", "-o", help="By default, STUDY-paper.")] = None,
    factor: Factor = "condition",
    baseline: Baseline = None,
    by: Slices = None,
    query: Query,
) -> None:
    """Write a results section with its methods, tables and figures, and an HTML report."""
    from firststrike.reports.exports.bundle import bundle
    from firststrike.reports.paper.document import Paper

    with opening.analysis(study, query) as analysis:
        folder = folder or Path(analysis.file_name("paper"))
        made = Paper(analysis, factor=factor, baseline=baseline, by=by or ())
        files = made.files()
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for warning in made.warnings:
            output.say(f"Warning: {warning}")
        written: dict[Path, Iterable[bytes]] = {folder / name: [content] for name, content in files.items()}
        if query.anonymous:
            _warn_of_the_bundle(query)
            written[folder / "bundle.zip"] = bundle(analysis)
        _write(study, list(written), written.values())


def _write(study: str, paths: Sequence[Path], contents: Iterable[Iterable[bytes]]) -> None:
    """A file or a set that was cut short must not pass for a whole one, so all get their names last."""
    from firststrike.changes.applying import apply
    from firststrike.store import made_files

    regular = [path for path in paths if path.is_file() or not path.exists()]
    partials = {path: path.with_name(path.name + made_files.PARTIAL) for path in regular}
    # A kill would leave them behind. But a locked or read-only database must still give its data.
    with suppress(Unavailable), opening.study(study) as (cache, stored):
        apply(cache.database, stored, made_files.note, partials.values())
    try:
        for path, chunks in zip(paths, contents, strict=True):
            with partials.get(path, path).open("wb") as file:
                file.writelines(chunks)
        for path, partial in partials.items():
            partial.replace(path)
            output.say(f"Wrote {path}")
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)


def _warn_of_the_bundle(query: Query) -> None:
    if query.filter_pairs():
        output.say("Warning: bundle.zip holds the whole study, whatever the filters.")

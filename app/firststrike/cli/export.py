from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import output, shared
from firststrike.cli.shared import By, End, Names, OracleName, Start, StudyName, TopN, Weight
from firststrike.errors import BadInput, quoted


def export(
    context: typer.Context,
    study: StudyName,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Such as interactions.csv; by default, every file."),
    ] = None,
    target: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file, or the folder for several.")
    ] = None,
    anonymous: Annotated[
        bool, typer.Option("--anonymous", help="Drop texts and metadata; rename people.")
    ] = False,
    by: By = None,
    weight: Weight = None,
    condition: Names = None,
    situation: Names = None,
    participant: Names = None,
    session: Names = None,
    start: Start = None,
    end: End = None,
    top_n: TopN = None,
    oracle: OracleName = None,
) -> None:
    """Write a study's files: one to standard output, or several to the folder STUDY-export."""
    from firststrike.reports.exports import EXPORTS, report_csv

    known = {name.partition(".")[0]: name for name in reversed(EXPORTS)} | {name: name for name in EXPORTS}
    for name in names or ():
        if name not in known:
            raise BadInput(
                "no_such_export", f"{quoted(name)} is not an export. Choose from {', '.join(EXPORTS)}."
            )
    wanted = [known[name] for name in names or EXPORTS]
    with shared.study_view(study, context) as view:
        for name in wanted:
            content = (
                report_csv(view, [str(field) for field in by or ()])
                if name == "report.csv"
                else EXPORTS[name].content(view)
            )
            if len(wanted) == 1 and target is None:
                output.write_out(content)
                continue
            path = target or Path(f"{study}-export")
            if len(wanted) > 1 or path.is_dir():
                path.mkdir(parents=True, exist_ok=True)
                path /= name
            output.write_file(path, content)

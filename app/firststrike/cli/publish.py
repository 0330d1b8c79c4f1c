from pathlib import Path
from typing import Annotated

import typer

from firststrike.cli import output, shared
from firststrike.cli.shared import (
    End,
    Format,
    FormatOption,
    Names,
    OracleName,
    Start,
    StudyName,
    TopN,
    Weight,
)
from firststrike.errors import BadInput

Baseline = Annotated[
    str | None, typer.Option(help="The condition to compare against; by default, the first.")
]


def compare(
    context: typer.Context,
    study: StudyName,
    baseline: Baseline = None,
    output_format: FormatOption = Format.table,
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
    """Compare each condition with a baseline."""
    from firststrike.formats.csv_out import csv_chunks
    from firststrike.reports.comparisons import compared
    from firststrike.reports.paper import comparison_table

    with shared.study_view(study, context) as view:
        comparison = compared(view, baseline)
        if not comparison.rows:
            raise BadInput("one_condition", "There is nothing to compare: it takes two conditions.")
        if output_format == Format.json:
            output.print_json(comparison.as_json())
        elif output_format == Format.csv:
            output.write_out(csv_chunks([comparison.frame()], bom=False))
        else:
            output.print_table(*comparison_table(comparison)[1:])
            notes = dict.fromkeys([*view.notes, *(note for row in comparison.measured for note in row.notes)])
            for line in (*map(comparison.sentence, comparison.measured), *(f"* {note}" for note in notes)):
                print(output.printable(line))


def paper(
    context: typer.Context,
    study: StudyName,
    folder: Annotated[Path | None, typer.Option("--output", "-o", help="By default, STUDY-paper.")] = None,
    baseline: Baseline = None,
    weight: Weight = None,
    anonymous: Annotated[bool, typer.Option("--anonymous", help="Name no participant.")] = False,
    condition: Names = None,
    situation: Names = None,
    participant: Names = None,
    session: Names = None,
    start: Start = None,
    end: End = None,
    top_n: TopN = None,
    oracle: OracleName = None,
) -> None:
    """Write an HTML report, its tables as CSV, Markdown and LaTeX, a methods paragraph and the bundle."""
    from firststrike.reports.bundle import bundle
    from firststrike.web.paper import Paper

    with shared.study_view(study, context) as view:
        files, folder = Paper(view, baseline).files(), folder or Path(f"{study}-paper")
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            output.write_file(folder / name, [content])
        output.write_file(folder / "bundle.zip", bundle(view))

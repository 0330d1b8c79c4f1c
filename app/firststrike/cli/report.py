from itertools import groupby
from typing import TYPE_CHECKING

import typer

from firststrike.cli import output, shared
from firststrike.cli.shared import By, End, Format, FormatOption, Names, OracleName, Start, StudyName, TopN

if TYPE_CHECKING:
    from firststrike.reports.view import View


def report(
    context: typer.Context,
    study: StudyName,
    by: By = None,
    output_format: FormatOption = Format.table,
    condition: Names = None,
    situation: Names = None,
    participant: Names = None,
    session: Names = None,
    start: Start = None,
    end: End = None,
    top_n: TopN = None,
    oracle: OracleName = None,
) -> None:
    """Print a study's measures with their 95% intervals."""
    from firststrike.reports.exports import report_csv

    groups = list(dict.fromkeys(str(name) for name in by or ()))
    with shared.study_view(study, context) as view:
        if output_format == Format.json:
            output.print_json(view.report(groups))
        elif output_format == Format.csv:
            output.write_out(report_csv(view, groups, bom=False))
        else:
            _print_tables(view, groups)


def _print_tables(view: "View", by: list[str]) -> None:
    from firststrike.evaluation.estimate import estimate
    from firststrike.evaluation.measures import BY_KEY
    from firststrike.reports import wording

    settings = view.selection.settings
    counts = ", ".join(f"{count:,} {name}" for name, count in view.counts().items())
    print(
        output.printable(
            f"{view.study.title}: {counts}. Oracle: {view.oracle}; {view.labeling()['labeled']:,} labeled."
        )
    )
    for group, found in groupby(estimate(view.selection, by), lambda row: row.group):
        rows = list(found)
        notes: dict[str, list[str]] = {}
        for row in rows:
            for note in row.notes:
                notes.setdefault(note, []).append(row.metric)
        print()
        output.print_table(
            ", ".join(f"{name}: {wording.name(value)}" for name, value in group.items()),
            ("Measure", "Key", "Value", "95% interval", "Counts"),
            [
                (measure.label_for(settings), row.metric, *wording.figures(row, measure))
                for row in rows
                if row.value is not None and (measure := BY_KEY[row.metric])
            ],
            text_columns=2,
        )
        for note, metrics in notes.items():
            print(f"* {note} ({', '.join(metrics)})")

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.cli import output, shared
from firststrike.cli.shared import (
    By,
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

if TYPE_CHECKING:
    from firststrike.reports.view import View


def report(
    context: typer.Context,
    study: StudyName,
    by: By = None,
    output_format: FormatOption = Format.table,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if an acceptance criterion is not met.")
    ] = False,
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
        if check:
            _check(view)


def _check(view: "View") -> None:
    from firststrike.reports.paper import scorecard_table

    rows = scorecard_table(view).rows
    if not rows:
        raise BadInput("no_criteria", "The study has no acceptance criteria. Set them on its Scale-up page.")
    for place, criterion, verdict, value, interval in rows:
        output.say(f"{verdict}: {criterion}; {place}; {value} ({interval})")
    if failures := sum(row[2] == "not met" for row in rows):
        raise BadInput("not_met", f"{failures:,} of {len(rows):,} checks are not met.")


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
    for note in view.notes:
        print(note)
    for group, found in groupby(estimate(view.selection, by), lambda row: row.group):
        rows = list(found)
        notes: dict[str, list[str]] = {}
        for row in rows:
            for note in row.notes:
                notes.setdefault(note, []).append(row.metric)
        print()
        output.print_table(
            wording.group(group) if group else "",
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

"""The report command."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.cli import opening, output
from firststrike.cli.options import By, Format, FormatOption, StudyName, takes_a_query
from firststrike.errors import BadInput
from firststrike.evaluation.query import Query, read_dimensions

if TYPE_CHECKING:
    from firststrike.evaluation.analysis import Analysis
    from firststrike.evaluation.estimate import Row


@takes_a_query()
def report(
    study: StudyName,
    *,
    by: By = None,
    output_format: FormatOption = Format.table,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if an acceptance criterion is not met.")
    ] = False,
    query: Query,
) -> None:
    """Print a study's measures with their 95% intervals."""
    from firststrike.evaluation.report import report
    from firststrike.evaluation.results import as_plain
    from firststrike.reports.exports.result_files import report_csv

    groups = read_dimensions(by or ())
    with opening.analysis(study, query) as analysis:
        if output_format == Format.json:
            output.print_json(as_plain(report(analysis, by=groups)))
        elif output_format == Format.csv:
            output.write_out(report_csv(analysis, by=groups, bom=False))
        else:
            _print_report(analysis, by=groups)
        if check:
            _check(analysis)


def _check(analysis: "Analysis") -> None:
    from firststrike.evaluation.scorecard import scorecard
    from firststrike.reports.paper_tables import score_cells

    scores = scorecard(analysis).rows
    if not scores:
        raise BadInput("no_criteria", "The study has no acceptance criteria. Set them on its Scale-up page.")
    if analysis.query.filter_pairs() and analysis.sample.interactions.is_empty():
        raise BadInput("no_interactions", "The filters leave no interaction, so nothing was checked.")
    for score in scores:
        place, criterion, verdict, value, interval = score_cells(score, analysis)
        output.say(f"{verdict}: {criterion}; {place}; {value} ({interval})")
    if failures := sum(score.verdict == "not_met" for score in scores):
        raise BadInput("not_met", f"{failures:,} of {len(scores):,} checks are not met.")


def _print_report(analysis: "Analysis", *, by: list[str]) -> None:
    from firststrike.evaluation.report import report
    from firststrike.reports import wording

    found = report(analysis, by=by)
    counts = ", ".join(f"{count:,} {name}" for name, count in vars(found.counts).items())
    heading = f"{analysis.log.about.title}: {counts}. Oracle: {analysis.oracle}; {found.labeling.labeled:,} labeled."
    print(output.printable(heading))
    for note in analysis.notes:
        print(note)
    for group, rows in groupby(found.rows, lambda row: row.group):
        print()
        _print_group(analysis, wording.group(group) if group else "", list(rows))


def _print_group(analysis: "Analysis", title: str, rows: list["Row"]) -> None:
    from firststrike.reports import wording

    lines = []
    metrics_by_note: dict[str, list[str]] = {}
    for row in rows:
        measure = analysis.measures[row.metric]
        if row.value is not None:
            lines.append((measure.label_for(analysis.settings), row.metric, *wording.figures(row, measure)))
        if row.per_person is not None:
            low, high, unit = row.per_person_low, row.per_person_high, measure.unit
            figures = wording.number(row.per_person, unit), wording.interval(low, high, unit)
            lines.append(("  per person", "", *figures, "mean of their own values"))
        for note in row.notes:
            if note not in analysis.notes:
                metrics_by_note.setdefault(note.text, []).append(row.metric)
    output.print_table(title, ("Measure", "Key", "Value", "95% interval", "Counts"), lines, text_columns=2)
    for text, metrics in metrics_by_note.items():
        print(f"* {text} ({', '.join(metrics)})")

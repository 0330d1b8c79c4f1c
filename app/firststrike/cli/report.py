"""The report command."""

from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.cli import opening, output
from firststrike.cli.options import By, Format, FormatOption, StudyName, takes_a_query
from firststrike.errors import BadInput
from firststrike.evaluation.query import Query, read_dimensions

if TYPE_CHECKING:
    from firststrike.evaluation.analysis import Analysis


@takes_a_query()
def report(
    study: StudyName,
    *,
    by: By = None,
    output_format: FormatOption = Format.table,
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if an acceptance criterion is not met.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Print every measure that has a value, and not only the headline.")
    ] = False,
    query: Query,
) -> None:
    """Print what a study found. As JSON or CSV, the report always has every measure."""
    from firststrike.cli.printed_report import print_report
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
            print_report(analysis, by=groups, everything=everything)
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

"""The report command."""

from typing import TYPE_CHECKING, Annotated

import typer

from firststrike.analysis.query.query import Query, read_dimensions
from firststrike.cli import opening, output
from firststrike.cli.options import By, Format, StudyName, takes_a_query
from firststrike.errors import BadInput

if TYPE_CHECKING:
    from firststrike.analysis.analysis import Analysis

_UNLOCKS_NAMED = 3


@takes_a_query()
def report(
    study: StudyName,
    *,
    by: By = None,
    output_format: Format = "table",
    check: Annotated[
        bool, typer.Option("--check", help="Exit 1 if an acceptance criterion is not met.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Print every measure that has a value, and not only the headline.")
    ] = False,
    query: Query,
) -> None:
    """Print what a study found. As JSON or CSV, the report always has every measure."""
    from firststrike.analysis.report import report
    from firststrike.analysis.results import as_plain
    from firststrike.reports.exports.result_files import report_csv

    groups = read_dimensions(by or ())
    with opening.analysis(study, query) as analysis:
        if output_format == "json":
            output.print_json(as_plain(report(analysis, by=groups)))
        elif output_format == "csv":
            output.write_out(report_csv(analysis, by=groups, bom=False))
        else:
            _print(analysis, by=groups, everything=everything)
        if check:
            _check(analysis)


def _print(analysis: "Analysis", *, by: list[str], everything: bool) -> None:
    """The finding, what needs attention, and the figures. With nothing in `by`, they are by condition."""
    from firststrike.analysis.attrition import count
    from firststrike.analysis.measures.estimate import estimate
    from firststrike.reports.charts.canvas import Canvas
    from firststrike.reports.document.results_table import ResultsTable
    from firststrike.reports.words import wording
    from firststrike.reports.words.attention import concerns, unlocks
    from firststrike.reports.words.summary import Summary

    canvas = Canvas(analysis)
    summary = Summary(canvas)
    about = f"{analysis.log.about.title}: {wording.sizes(count(analysis.sample))}."
    about += " " + wording.judged_by(summary.table.evidence)
    attention = [concern.text for concern in concerns(analysis.log, summary)]
    output.print_lines([about.strip(), *analysis.notes, "", *summary.sentences])
    output.print_lines([*(release.sentence for release in summary.releases), *summary.interim])
    output.print_lines(attention, bullet="! ")

    measures = list(dict.fromkeys([*summary.measures, *(analysis.measures.values() if everything else ())]))
    if by:
        rows = estimate(analysis.sample, by=by, measures=measures)
        table = ResultsTable.of(measures, rows, analysis.settings).measured()
    else:
        table, by = canvas.table(measures), ["condition"] if canvas.is_split else []
    output.print_tables([table.as_text(by=by)] if table.lines else [])
    output.print_lines(table.footnotes(without=attention), bullet="* ")
    print("" if everything else "\n--all prints every measure.")
    for unlock in unlocks(analysis.log)[: None if everything else _UNLOCKS_NAMED]:
        if unlock.fields:
            print(f"To get {wording.lowered(unlock.gives)}, log {' and '.join(unlock.fields)}.")


def _check(analysis: "Analysis") -> None:
    from firststrike.analysis.improve.scorecard import scorecard
    from firststrike.reports.words.wording import score_cells

    scores = scorecard(analysis).rows
    if not scores:
        raise BadInput("no_criteria", "The study has no acceptance criteria. Set them on its Scale-up page.")
    if analysis.filter_doubts:
        raise BadInput("bad_filter", f"Nothing was checked. {' '.join(analysis.filter_doubts)}")
    if analysis.standing.watch.is_open:
        output.say(
            "The study is open, so these intervals are the wider ones that hold however often you check."
        )
    for score in scores:
        place, criterion, verdict, value, interval = score_cells(score, analysis)
        output.say(f"{verdict}: {criterion}; {place}; {value} ({interval})")
    if failures := sum(score.verdict == "not_met" for score in scores):
        raise BadInput("not_met", f"{failures:,} of {len(scores):,} checks are not met.")

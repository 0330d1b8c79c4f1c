"""The compare command."""

from firststrike.analysis.query.query import Query
from firststrike.cli import opening, output
from firststrike.cli.options import Baseline, Factor, Format, Slices, StudyName, takes_a_query
from firststrike.errors import BadInput


@takes_a_query()
def compare(
    study: StudyName,
    *,
    factor: Factor = "condition",
    baseline: Baseline = None,
    by: Slices = None,
    output_format: Format = "table",
    query: Query,
) -> None:
    """Compare each condition, or each value of another dimension, with a baseline."""
    from firststrike.analysis.results import as_plain
    from firststrike.reports.exports.result_files import comparison_csv
    from firststrike.reports.words import comparisons
    from firststrike.reports.words.summary import leading_measures

    with opening.analysis(study, query) as analysis:
        comparison = comparisons.compare(analysis, factor=factor, baseline=baseline, by=by or ())
    if not comparison.rows:
        raise BadInput("one_condition", f"There is nothing to compare: it takes two values of {factor}.")
    if output_format == "json":
        output.print_json(as_plain(comparison))
    elif output_format == "csv":
        output.write_out(comparison_csv(comparison, bom=False))
    else:
        output.print_tables(comparisons.comparison_tables(comparison))
        leading = [measure.key for measure in leading_measures(analysis)]
        for findings in (comparison.tested or comparison.measured, comparison.order_effects):
            output.print_lines(row.sentence for key in leading for row in findings if row.metric == key)
        notes = [
            note for rows in (comparison.measured, comparison.tested) for row in rows for note in row.notes
        ]
        output.print_lines(dict.fromkeys([*comparison.notes, *notes]), bullet="* ")

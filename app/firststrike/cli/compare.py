"""The compare command."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from firststrike.analysis.query.query import Query
from firststrike.cli import opening, output
from firststrike.cli.options import Baseline, Factor, Format, Slices, StudyName, takes_a_query
from firststrike.errors import BadInput, Refusal

if TYPE_CHECKING:
    from firststrike.analysis.analysis import Analysis
    from firststrike.analysis.compare.pairs import LevelDifference
    from firststrike.reports.words.comparisons import Comparison

_NOTHING_COMPARED = 2


@takes_a_query()
def compare(
    study: StudyName,
    *,
    factor: Factor = "condition",
    baseline: Baseline = None,
    by: Slices = None,
    output_format: Format = "table",
    check: Annotated[
        bool,
        typer.Option(
            "--check", help="Exit 1 if a leading measure is clearly worse, and 2 if nothing was compared."
        ),
    ] = False,
    query: Query,
) -> None:
    """Compare each condition, or each value of another dimension, with a baseline."""
    from firststrike.reports.words import comparisons
    from firststrike.reports.words.summary import leading_measures

    try:
        with opening.analysis(study, query) as analysis:
            comparison = comparisons.compare(analysis, factor=factor, baseline=baseline, by=by or ())
            leading = [measure.key for measure in leading_measures(analysis)]
        if not comparison.rows:
            cause = " ".join(analysis.filter_doubts) or f"It takes two values of {factor}."
            raise BadInput("one_condition", f"There is nothing to compare. {cause}")
    except Refusal as refusal:
        if not check:
            raise
        _unchecked(refusal.message)
    _print(comparison, leading, output_format)
    if check:
        _check(analysis, comparison, leading, is_of_releases=factor == "parser_version" and not baseline)


def _print(comparison: "Comparison", leading: list[str], output_format: str) -> None:
    from firststrike.analysis.results import as_plain
    from firststrike.reports.exports.result_files import comparison_csv
    from firststrike.reports.words.comparisons import comparison_tables, of_measures

    if output_format == "json":
        output.print_json(as_plain(comparison))
    elif output_format == "csv":
        output.write_out(comparison_csv(comparison, bom=False))
    else:
        output.print_tables(comparison_tables(comparison))
        output.print_lines(comparison.findings(leading))
        output.print_lines(effect.sentence for effect in of_measures(comparison.order_effects, leading))
        output.print_lines([*comparison.notes, *_cautions(comparison)], bullet="* ")


def _cautions(comparison: "Comparison") -> list[str]:
    """The table has dozens of measures, so a note that there is no test must say of which."""
    labels = {row.metric: row.label for row in comparison.named}
    untested = defaultdict[str, list[str]](list)
    for key, label in labels.items():
        for note in comparison.cautions([key]):
            if note.code == "no_test":
                untested[note.text].append(label)
    others = [note.text for note in comparison.cautions(labels) if note.code != "no_test"]
    return [
        *others,
        *(f"{text} That goes for: {', '.join(measures)}." for text, measures in untested.items()),
    ]


def _check(
    analysis: "Analysis", comparison: "Comparison", leading: list[str], *, is_of_releases: bool
) -> None:
    """Releases are judged as on Overview: an old version that was worse must not hold back the newest."""
    from firststrike.reports.words.comparisons import of_measures
    from firststrike.reports.words.releases import releases

    rows: Sequence[LevelDifference] = of_measures(comparison.named, leading)
    newest = rows
    if is_of_releases and (found := list(releases(analysis, [analysis.measures[key] for key in leading]))):
        output.say("\n".join(release.sentence for release in found))
        rows = [row for release in found for row in release.rows]
        newest = [row for release in found if release.is_newest for row in release.rows]
    if worse := dict.fromkeys(row.metric for row in rows if row.judgment == "worse"):
        raise BadInput("worse", f"The check failed. Clearly worse than the baseline: {', '.join(worse)}.")
    if analysis.filter_doubts:
        _unchecked(" ".join(analysis.filter_doubts))
    if not any(row.was_compared for row in newest):
        _unchecked("No leading measure has enough data on both sides for a test.")
    output.say("The check passed: no leading measure is clearly worse than the baseline.")
    if any(row.is_worse_only_on_these_tasks for row in rows):
        output.say("One is worse on these very tasks. To fail on that, pass --over participants.")


def _unchecked(cause: str) -> NoReturn:
    output.say(f"firststrike: Nothing was checked. {cause}")
    raise typer.Exit(_NOTHING_COMPARED)

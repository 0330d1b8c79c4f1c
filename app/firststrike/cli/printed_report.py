"""A report for a person at a terminal: the finding, the headline figures, and what needs attention."""

from collections.abc import Sequence
from itertools import groupby

from firststrike.cli import output
from firststrike.evaluation.analysis import Analysis
from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.flow import count
from firststrike.evaluation.groups import MAX_GROUPS
from firststrike.reports import wording
from firststrike.reports.attention import concerns
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.summary import Summary
from firststrike.reports.unlocks import unlocks

_UNLOCKS_NAMED = 3


def print_report(analysis: Analysis, *, by: list[str], everything: bool) -> None:
    """With nothing in `by`, several conditions are each given by themselves."""
    canvas = Canvas(analysis)
    summary = Summary(canvas)
    counts = vars(count(analysis.sample.interactions))
    sizes = ", ".join(wording.plural(number, name.removesuffix("s")) for name, number in counts.items())
    judged = (
        f" Right answers: {wording.ORACLES[analysis.oracle]}."
        if analysis.sample.interactions["judged"].any()
        else ""
    )
    attention = concerns(analysis.log, summary)
    lines = [
        f"{analysis.log.about.title}: {sizes}.{judged}",
        *map(str, analysis.notes),
        "",
        *summary.sentences,
    ]
    print(output.printable("\n".join([*lines, *(f"! {concern.text}" for concern in attention)])))

    measures = list(dict.fromkeys([*summary.measures, *(analysis.measures.values() if everything else ())]))
    groups = by or (["condition"] if 1 < canvas.series_count <= MAX_GROUPS else [])
    said = {concern.text for concern in attention}
    for group, rows in groupby(
        estimate(analysis.sample, by=groups, measures=measures), lambda row: row.group
    ):
        if measured := [row for row in rows if row.value is not None]:
            print()
            _print_group(analysis, wording.group(group) if group else "", measured, said=said)
    print()
    if not everything:
        print("--all prints every measure.")
    for unlock in unlocks(analysis.log)[: None if everything else _UNLOCKS_NAMED]:
        if unlock.fields:
            print(f"To get {wording.lowered(unlock.gives)}, log {' and '.join(unlock.fields)}.")


def _print_group(analysis: Analysis, title: str, rows: Sequence[Row], *, said: set[str]) -> None:
    lines = []
    metrics_by_note: dict[str, list[str]] = {}
    for row in rows:
        measure = analysis.measures[row.metric]
        lines.append((measure.label_for(analysis.settings), row.metric, *wording.figures(row, measure)))
        if row.per_person is not None:
            ends = wording.interval(row.per_person_low, row.per_person_high, measure.unit)
            value = wording.number(row.per_person, measure.unit)
            lines.append(("  per person", "", value, ends, "mean of their own values"))
        for note in row.notes:
            if note.text not in said:
                metrics_by_note.setdefault(note.text, []).append(row.metric)
    output.print_table(title, ("Measure", "Key", "Value", "95% interval", "Counts"), lines, text_columns=2)
    for text, metrics in metrics_by_note.items():
        print(f"* {text} ({', '.join(metrics)})")

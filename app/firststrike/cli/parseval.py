"""The parseval command. It uses argparse: Typer would import Pydantic, which scoring has no use for."""

import argparse
import csv
import sys
from dataclasses import asdict
from pathlib import Path

from firststrike.analysis.measures.of_trees import FOR_FILES, NOT_A_SHARE
from firststrike.cli import output
from firststrike.errors import BadInput
from firststrike.model.formula_guard import guard
from firststrike.parseval import Result, score


def _parser() -> argparse.ArgumentParser:
    description = "Score trees with intervals, counting failed parses. The Collins settings are the default."
    parser = argparse.ArgumentParser("firststrike parseval", description=description, allow_abbrev=False)
    add = parser.add_argument
    add("gold", metavar="GOLD", help="a file or folder of gold trees")
    add("test", metavar="TEST", help="the parser's trees, in the same order")
    add("--against", metavar="OTHER", type=Path, help="a second parser's trees, for a paired test")
    add("--n-best", action="store_true", help="parses are ranked, and a blank line ends each list")
    add("--by", action="append", choices=("label", "length"), default=[], help="add a breakdown; repeatable")
    add("--beta", type=float, default=1, help="the weight of recall in F")
    add("-p", "--parameters", metavar="PRM", help="an EVALB parameter file")
    add("--delete", metavar="LABEL", action="append", default=[], help="also drop this label; repeatable")
    add("--format", choices=("table", "json", "csv"), default="table")
    return parser


def run(arguments: list[str]) -> int:
    """Returns the exit status."""
    options = vars(_parser().parse_args(arguments))
    by, output_format = options.pop("by"), options.pop("format")
    try:
        result = score(**options, by_label="label" in by, by_length="length" in by, on_problem=output.say)
    except ValueError as error:
        raise BadInput("bad_trees", str(error)) from None
    for warning in result.warnings:
        output.say(f"Warning: {warning}")
    if output_format == "json":
        output.print_json(asdict(result))
    elif output_format == "csv":
        _write_csv(result)
    else:
        _print_tables(result, options["against"])
    return 0


def _write_csv(result: Result) -> None:
    headings = ["by", "group", "metric", "value", "low", "high", "numerator", "denominator", "p"]
    writer = csv.DictWriter(sys.stdout, headings)
    writer.writeheader()
    for key, estimate in result.measures.items():
        writer.writerow({"by": "all", "metric": key, **asdict(estimate)})
    for name, measures in result.by_length.items():
        for key, estimate in measures.items():
            writer.writerow({"by": "length", "group": f"{name} words", "metric": key, **asdict(estimate)})
    for label, counts in result.by_label.items():
        for key, value in asdict(counts).items():
            writer.writerow({"by": "label", "group": guard(label), "metric": key, "value": value})
    for key, change in result.against.items():
        figures = {"value": change.difference, "low": change.low, "high": change.high, "p": change.p}
        writer.writerow({"by": "difference", "metric": key, **figures})


def _figures(*values: float | None, scale: int = 100) -> list[str]:
    return ["–" if value is None else f"{value * scale:.2f}" for value in values]


def _measure_cells(key: str, *values: float | None) -> list[str]:
    return [FOR_FILES[key][0], *_figures(*values, scale=1 if key == NOT_A_SHARE else 100)]


def _print_tables(result: Result, against: Path | None) -> None:
    rows = [
        [*_measure_cells(key, e.value, e.low, e.high), f"{e.numerator:,.10g} / {e.denominator:,.10g}"]
        for key, e in result.measures.items()
    ]
    title = f"{result.sentences:,} sentences, {result.failed:,} with no usable parse. Shares are percentages."
    output.print_table(title, ("Measure", "Value", "95% from", "to", "Counts"), rows)
    if result.by_label:
        rows = [
            [
                label or "(none)",
                f"{s.matched:,}",
                f"{s.gold:,}",
                f"{s.test:,}",
                *_figures(s.precision, s.recall, s.f),
            ]
            for label, s in result.by_label.items()
        ]
        output.print_table("By label", ("Label", "Matched", "Gold", "Test", "Precision", "Recall", "F"), rows)
    if result.by_length:
        keys = ("labeled_precision", "labeled_recall", "labeled_f", "exact_match", "coverage")
        rows = [
            [
                name,
                f"{measures['coverage'].denominator:,.0f}",
                *_figures(*(measures[key].value for key in keys)),
            ]
            for name, measures in result.by_length.items()
        ]
        headings = ("Words", "Sentences", "Precision", "Recall", "F", "Exact", "Coverage")
        output.print_table("By length", headings, rows)
    if result.against:
        rows = [
            [*_measure_cells(key, d.difference, d.low, d.high), "–" if d.p is None else f"{d.p:.2g}"]
            for key, d in result.against.items()
        ]
        title = f"Less {against}, paired by sentence"
        output.print_table(title, ("Measure", "Difference", "95% from", "to", "p"), rows)

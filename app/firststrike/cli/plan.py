"""The plan command."""

from contextlib import nullcontext
from typing import Annotated, Any, Literal

import typer

from firststrike.analysis.query.query import Query
from firststrike.cli import opening, output
from firststrike.cli.options import Baseline, Format, takes_a_query
from firststrike.errors import BadInput, quoted
from firststrike.model.numbers import read_number


def _number(typed: str | float) -> float:
    number, unit = read_number(str(typed)) or (None, "")
    if number is None or unit:
        raise typer.BadParameter(f"{quoted(typed)} is not a plain number, such as 0.08.")
    return number


def _a_number(meaning: str) -> Any:
    return typer.Option(parser=_number, metavar="NUMBER", help=meaning)


@takes_a_query()
def plan(
    study: Annotated[str | None, typer.Argument(help="The study's slug. An effect size needs none.")] = None,
    *,
    measure: Annotated[str | None, typer.Option(metavar="KEY", help="Such as first_strike.")] = None,
    difference: Annotated[float | None, _a_number("In the measure's unit: 0.08 for 8 points, or ms.")] = None,
    effect_size: Annotated[float | None, _a_number("With no pilot: Cohen's d, or d_z within.")] = None,
    power: Annotated[float, _a_number("The wanted chance of finding it.")] = 0.8,
    alpha: Annotated[float, _a_number("The p that counts as finding it.")] = 0.05,
    design: Annotated[
        Literal["within", "between"] | None,
        typer.Option(help="By default, the study's own, or else between."),
    ] = None,
    baseline: Baseline = None,
    output_format: Format = "table",
    query: Query,
) -> None:
    """Work out how many people it takes to find a difference, from a pilot or an assumed effect size."""
    import polars as pl

    from firststrike.analysis.analysis import Analysis
    from firststrike.analysis.results import as_plain
    from firststrike.log.in_memory import log_of
    from firststrike.model.settings.study import Settings
    from firststrike.reports.document.csv_file import csv_chunks
    from firststrike.reports.words import planning, wording

    if study is None and effect_size is None:
        raise BadInput("bad_option", "Name the pilot's study, or give --effect-size to plan without one.")
    opened = (
        nullcontext(Analysis(log_of([], Settings()))) if study is None else opening.analysis(study, query)
    )
    with opened as analysis:
        planned = planning.plan(
            analysis,
            measure=measure,
            difference=difference,
            effect_size=effect_size,
            power=power,
            alpha=alpha,
            design=design,
            baseline=baseline,
        )
    if output_format == "json":
        output.print_json(as_plain(planned))
    elif output_format == "csv":
        output.write_out(csv_chunks([pl.DataFrame(planned.curve)], bom=False))
    else:
        rows = [
            (f"{step.participants:,}", wording.number(step.power, "share"))
            for place, step in enumerate(planned.curve)
            if place % 3 == 0 or step.participants == planned.participants
        ]
        output.print_lines([planned.sentence])
        output.print_table("", (planned.unit.capitalize(), "Power"), rows, text_columns=0)
        output.print_lines(planned.notes, bullet="* ")

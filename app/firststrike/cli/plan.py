"""The plan command."""

from typing import Annotated, Literal

import typer

from firststrike.analysis.query.query import Query
from firststrike.cli import opening, output
from firststrike.cli.options import Baseline, Format, StudyName, takes_a_query


@takes_a_query()
def plan(
    study: StudyName,
    *,
    measure: Annotated[str, typer.Option(metavar="KEY", help="Such as first_strike.")],
    difference: Annotated[float, typer.Option(help="In the measure's own unit: 0.08 for 8 points, or ms.")],
    power: Annotated[float, typer.Option(help="The wanted chance of finding it.")] = 0.8,
    alpha: Annotated[float, typer.Option(help="The p that counts as finding it.")] = 0.05,
    design: Annotated[
        Literal["within", "between"] | None, typer.Option(help="By default, the study's own.")
    ] = None,
    baseline: Baseline = None,
    output_format: Format = "table",
    query: Query,
) -> None:
    """Work out from a pilot how many people it takes to find a difference between two conditions."""
    import polars as pl

    from firststrike.analysis.results import as_plain
    from firststrike.reports.document.csv_file import csv_chunks
    from firststrike.reports.words import planning, wording

    with opening.analysis(study, query) as analysis:
        planned = planning.plan(
            analysis,
            measure=measure,
            difference=difference,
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

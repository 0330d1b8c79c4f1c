"""A view's conditions against a baseline, and each result as a sentence."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from firststrike.errors import BadInput, quoted
from firststrike.evaluation.comparison import Comparison, compare, paired_by_input
from firststrike.evaluation.measures import BY_KEY
from firststrike.reports import wording
from firststrike.reports.view import View

ALPHA = 0.05
MAX_CONDITIONS = 200


@dataclass(frozen=True)
class Compared:
    view: View
    baseline: str | None
    paired_by_input: bool
    rows: list[Comparison]

    @property
    def measured(self) -> list[Comparison]:
        return [row for row in self.rows if row.difference is not None]

    def sentence(self, row: Comparison) -> str:
        measure, names = BY_KEY[row.metric], (wording.name(row.condition), wording.name(self.baseline))
        label = measure.label_for(self.view.selection.settings)
        if row.difference is None:
            return f"{label} was not measured in both {names[0]} and {names[1]}."
        change, span, _, p = wording.contrast(row, measure.unit)
        if row.low is None and row.difference == 0:
            return f"{label} came out equal here, but the data don't settle that {' and '.join(names)} never differ."
        if row.p_holm is None or row.low is None:
            return f"{label} differed by {change} between {names[0]} and {names[1]} here, but that can't be tested."
        if row.p_holm >= ALPHA:
            return (
                f"The data don't settle whether {names[0]} and {names[1]} differ in {label[0].lower()}{label[1:]}: "
                f"they fit a difference of anything from {span}."
            )
        direction = "higher" if row.difference > 0 else "lower"
        evidence = f"95% interval {span}; p {p if '<' in p else f'= {p}'}"
        return f"{label} was {change[1:]} {direction} with {names[0]} than with {names[1]} ({evidence})."

    def as_json(self) -> dict[str, Any]:
        view = self.view
        return {
            "baseline": self.baseline,
            "paired_by": "text and situation" if self.paired_by_input else "participant",
            "oracle": view.oracle,
            "weight": view.selection.weight,
            "rows": [
                row._asdict() | {"notes": [*row.notes, *view.notes], "sentence": self.sentence(row)}
                for row in self.rows
            ],
        }

    def frame(self) -> pl.DataFrame:
        kinds = {
            "metric": pl.String,
            "condition": pl.String,
            "design": pl.String,
            "notes": pl.String,
            "clusters": pl.Int64,
        }
        schema = {name: kinds.get(name, pl.Float64) for name in Comparison._fields}
        rows = [(*row[:-1], " ".join([*row.notes, *self.view.notes]) or None) for row in self.rows]
        frame = pl.DataFrame(rows, schema, orient="row")
        return frame.with_columns(
            baseline=pl.lit(self.baseline, pl.String), oracle_used=pl.lit(self.view.oracle)
        )


def conditions(view: View) -> list[str | None]:
    """The selection's conditions, in order of first arrival."""
    present = set(view.selection.interactions["condition"].unique().to_list())
    return [name for name in view.loaded.values("condition")["condition"].to_list() if name in present]


def compared(view: View, baseline: str | None = None) -> Compared:
    """With no baseline given, the first named condition is."""
    names = conditions(view)
    if baseline and baseline not in names:
        raise BadInput(
            "no_such_condition",
            f"The baseline {quoted(baseline)} is not among the conditions {quoted(names, 300)}.",
        )
    if len(names) > MAX_CONDITIONS:
        raise BadInput(
            "too_many_groups",
            f"There are {len(names):,} conditions. Filter them to {MAX_CONDITIONS} or fewer.",
        )
    baseline = baseline or next((name for name in names if name is not None), None)
    paired = paired_by_input(view.selection)
    rows = (
        compare(paired or view.selection, baseline, noun="inputs" if paired else None)
        if len(names) > 1
        else []
    )
    return Compared(view, baseline, paired is not None, rows)

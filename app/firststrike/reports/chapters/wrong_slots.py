"""The lists of Diagnose that go beyond the ids: why answers were wrong, and how each slot does."""

import polars as pl

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.compare.baseline import find_baseline
from firststrike.analysis.compare.verdict import holm_verdicts
from firststrike.analysis.improve import slot_errors
from firststrike.analysis.measures.bases import WHOLE_ANSWERS
from firststrike.analysis.measures.definition import Share
from firststrike.analysis.measures.estimate import estimate
from firststrike.analysis.query.matches import WHY_WRONG, Match
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.slicing import slicing
from firststrike.model.dimensions import Value
from firststrike.reports.charts.listing import ROWS_SHOWN, Heading, Listing
from firststrike.reports.words import wording
from firststrike.reports.words.comparisons import compare_slices


def why_wrong(sample: Sample) -> Listing:
    """The inputs that exact match counts as misses, by their fault."""
    faults = sample.interactions.select(pl.col("fault").filter(WHOLE_ANSWERS.rows)).to_series()
    counts = faults.drop_nulls().value_counts(name="inputs").sort("inputs", "fault", descending=[True, False])
    missed = sample.selection.behind("exact_match", part="miss")
    return Listing(
        key="why-wrong",
        title="Why answers were wrong",
        caption="Among the inputs with a known right answer. Each counts once: for its tools if those are wrong, or "
        "else for a missing argument, an extra one, or a value.",
        rows=counts.with_columns(
            why=pl.col("fault").replace_strict(WHY_WRONG, return_dtype=pl.String),
            share=pl.col("inputs") / len(faults),
        ),
        columns={
            "why": Heading("Why", "text"),
            "inputs": Heading("Inputs", "count"),
            "share": Heading("Of all judged", "share"),
        },
        behind=lambda row: missed.matching(Match("fault", row["fault"])),
        empty="Rank 1 is wholly right for every one.",
        is_wide=True,
    )


def slots_listing(whole: Analysis, condition: Value, sample: Sample) -> Listing:
    """`sample` is of one condition of the `whole`."""
    slots = slot_errors.each_slot(sample.interactions)
    measures = list(map(slot_errors.f_of, slots["slot"].head(ROWS_SHOWN)))
    figures = [
        (row.value, wording.interval(row.low, row.high, "share"))
        for row in estimate(sample, measures=measures)
    ]
    parts = [slots, pl.DataFrame(figures, {"f": pl.Float64, "interval": pl.String}, orient="row")]
    columns = {
        "slot": Heading("Slot", "id"),
        "interactions": Heading("Inputs", "count"),
        "recall": Heading("Recall", "share"),
        "precision": Heading("Precision", "share"),
        "f": Heading("F", "share"),
        "interval": Heading("95% interval", "text"),
    }
    caption = "Most errors first, going by rank 1's values."
    if (rival := _rival(whole, condition)) is not None:
        both = whole.changed(where={**sample.selection.query.where, "condition": [rival, condition]})
        parts.append(_differences(both, rival, measures))
        columns |= {
            "difference": Heading("Difference", "signed share"),
            "difference_interval": Heading("95% interval", "text"),
            "verdict": Heading("Verdict", "text"),
        }
        caption += f" The difference is its F less that of {wording.name(rival)}. Verdicts allow for all these slots."
    return Listing(
        key="slots",
        title="Each slot",
        caption=caption,
        rows=pl.concat(parts, how="horizontal_extend"),
        columns=columns,
        behind=lambda row: sample.selection.behind("slot_f").matching(Match("slot", row["slot"])),
        is_wide=True,
    )


def _rival(whole: Analysis, condition: Value) -> Value:
    """The baseline or, for the baseline itself, the next condition."""
    conditions = slicing(whole.log, "condition")
    ordered = [
        find_baseline(whole.sample, conditions),
        *conditions.present(whole.sample).drop_nulls().head(2),
    ]
    return None if condition is None else next((other for other in ordered if other != condition), None)


def _differences(both: Analysis, rival: Value, measures: list[Share]) -> pl.DataFrame:
    conditions = slicing(both.log, "condition")
    is_comparable = measures and len(conditions.present(both.sample)) == 2
    rows = compare_slices(both, conditions, baseline=str(rival), only=measures).rows if is_comparable else []
    cells = [
        (
            verdict.difference,
            wording.signed_interval(verdict.low, verdict.high, "share"),
            "Not clear" if not verdict.is_clear else "Better" if (verdict.difference or 0) > 0 else "Worse",
        )
        for verdict in holm_verdicts([row.verdict for row in rows])
    ]
    schema = {"difference": pl.Float64, "difference_interval": pl.String, "verdict": pl.String}
    return pl.DataFrame(cells, schema, orient="row")

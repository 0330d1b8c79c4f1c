"""The sections of Diagnose on where the parser does worst, and on its slots."""

import polars as pl

from firststrike.evaluation import slot_errors, worst
from firststrike.evaluation.bases import SLOTTED
from firststrike.evaluation.matches import Match
from firststrike.evaluation.measure import Ratio
from firststrike.evaluation.stats.differences import ALPHA
from firststrike.reports import wording
from firststrike.reports.chapters.chapter import Section, has_any, measure_choice
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.listing import Heading, Listing

_FIRST_CHOICES = ("first_strike", "frame_accuracy", "accuracy", "perfect_recall")
_UNSETTLED_LISTED = 5
_GAPS = pl.Schema(
    {
        **dict.fromkeys(("slice", "verdict"), pl.String()),
        "interactions": pl.Int64(),
        **dict.fromkeys(("value", "rest", "difference", "p_holm"), pl.Float64()),
    }
)


def worst_section(canvas: Canvas) -> list[Section]:
    """None if no measure that is better one way has any rows."""
    known = canvas.analysis.measures
    ordered = dict.fromkeys([*(known[key] for key in _FIRST_CHOICES), *known.values()])
    ratios = [measure for measure in ordered if isinstance(measure, Ratio) and measure.better != "neither"]
    ratios = [measure for measure in ratios if measure.basis.population == "interactions"]
    choice = measure_choice(canvas, "Going by", ratios)
    if choice is None or not isinstance(choice.chosen, Ratio):
        return []
    return [Section(title="Where does it do worst?", choice=choice, listings=[_worst(canvas, choice.chosen)])]


def _worst(canvas: Canvas, measure: Ratio) -> Listing:
    found = worst.worst_slices(canvas.analysis.sample, measure)
    settled = sum((gap.p_holm or 0) < ALPHA for gap in found.gaps)
    gaps = found.gaps[: settled + _UNSETTLED_LISTED]
    rows = [
        (
            f"{gap.field.label}: {gap.slice}",
            "Worse than the rest" if place < settled else "Could be chance",
            *(gap.size, gap.value, gap.rest, gap.difference, gap.p_holm),
        )
        for place, gap in enumerate(gaps)
    ]
    return Listing(
        key="worst-slices",
        title=f"Slices that trail in {wording.lowered(measure.label_for(canvas.settings))}",
        caption=f"A slice is the inputs that share one value, set here against all the others. "
        f"p allows for the {wording.plural(found.tested, 'slice')} that were looked at. "
        "Slices overlap, so two rows may show one weakness.",
        rows=pl.DataFrame(rows, _GAPS, orient="row").with_row_index("place"),
        columns={
            "slice": Heading("Slice", "text"),
            "interactions": Heading("Size", "count"),
            "value": Heading("Here", measure.unit),
            "rest": Heading("The rest", measure.unit),
            "difference": Heading("Difference", f"signed {measure.unit}"),
            "p_holm": Heading("Holm p", "p"),
            "verdict": Heading("Verdict", "text"),
        },
        behind=lambda row: gaps[row["place"]].selection,
        empty=f"No slice trails the rest. A slice takes {worst.FEWEST_CLUSTERS} people, "
        "or as many inputs where no people are logged.",
        is_wide=True,
    )


def slots_section(canvas: Canvas) -> list[Section]:
    """None if no interaction has right slots."""
    if not has_any(SLOTTED)(canvas):
        return []
    sample = canvas.analysis.sample
    pairs, counted = slot_errors.slot_pairs(sample.interactions), sample.selection.behind("slot_f")
    each = Listing(
        key="slots",
        title="Each slot",
        caption="Most errors first. Precision and recall are of rank 1's values.",
        rows=slot_errors.each_slot(pairs),
        columns={
            "slot": Heading("Slot", "id"),
            "interactions": Heading("Inputs", "count"),
            "right": Heading("Right", "count"),
            "recall": Heading("Recall", "share"),
            "offered": Heading("Given", "count"),
            "precision": Heading("Precision", "share"),
        },
        behind=lambda row: counted.matching(Match("slot", row["slot"])),
    )
    wrong = Listing(
        key="wrong-values",
        title="Commonest wrong values",
        caption="What rank 1 gave in place of the right value. (none) marks a slot that was missed, or is extra.",
        rows=slot_errors.wrong_values(pairs),
        columns={
            "slot": Heading("Slot", "id"),
            "right": Heading("Right", "id"),
            "given": Heading("Given", "id"),
            "times": Heading("Times", "count"),
        },
        behind=lambda row: counted.matching(Match("same_slot_error_as", f"{row['example']}:{row['slot']}")),
        empty="Rank 1 has every slot right.",
    )
    return [Section(title="Slots", listings=[each, wrong])]

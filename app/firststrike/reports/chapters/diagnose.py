"""Why does the parser fail, and what should be fixed first?"""

from typing import Any

import polars as pl
from polars import col

from firststrike.analysis.improve import diagnosis, slot_errors, worst
from firststrike.analysis.improve.thresholds import THRESHOLD_MEASURES, at_thresholds
from firststrike.analysis.measures.bases import JUDGED, NEGOTIATIONS, SLOTTED
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.query.matches import CAME_FIRST, MEANT, Match, within
from firststrike.analysis.query.sample import Sample
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_choice
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Plot, of_a_variant, point
from firststrike.reports.charts.listing import ROWS_SHOWN, Heading, Listing
from firststrike.reports.words import wording

_LONGEST_TEXT_IN_A_URL = 300
_FIRST_CHOICES = ("first_strike", "frame_accuracy", "accuracy", "perfect_recall")
_UNSETTLED_LISTED = 5
_TIMES = Heading("Times", "count")
_WASTE = {
    "negotiations": Heading("Negotiations", "count"),
    "extra_attempts": Heading("Extra attempts", "count"),
    "give_ups": Heading("Give-ups", "count"),
}


def _build(canvas: Canvas) -> Content:
    sample = canvas.analysis.sample
    by_labels = canvas.analysis.changed(oracle="labels").sample
    faults = [_rephrasings(canvas), _false_accepts(by_labels), _out_of_scope(by_labels), _tags(sample)]
    sections = [
        _worst_section(canvas),
        Section(
            title="What to fix first",
            listings=[_waste_by_representation(sample), _waste_by_situation(sample)],
        ),
        Section(title="Confusions", listings=[_confusions(sample), _representations(sample)]),
        _slots_section(canvas),
        Section(title="What went wrong", listings=faults),
        Section(
            title="Where to put the fallback",
            lead="This is what you would get if the parser gave no answer when its best score is under a threshold.",
            charts=_thresholds(canvas),
            is_compact=True,
        ),
    ]
    return Content(sections)


def _worst_section(canvas: Canvas) -> Section:
    """Empty if no measure that is better one way has any rows."""
    known = canvas.analysis.measures
    ordered = dict.fromkeys([*(known[key] for key in _FIRST_CHOICES), *known.values()])
    ratios = [measure for measure in ordered if isinstance(measure, Ratio) and measure.better != "neither"]
    ratios = [measure for measure in ratios if measure.basis.population == "interactions"]
    choice = measure_choice(canvas, "Going by", ratios)
    if choice is None or not isinstance(choice.chosen, Ratio):
        return Section()
    return Section(title="Where does it do worst?", choice=choice, listings=[_worst(canvas, choice.chosen)])


def _worst(canvas: Canvas, measure: Ratio) -> Listing:
    slices = worst.worst_slices(canvas.analysis.sample, measure)
    settled = sum(gap.verdict.is_clear for gap in slices.gaps)
    gaps = slices.gaps[: settled + _UNSETTLED_LISTED]
    columns = {
        "slice": Heading("Slice", "text"),
        "interactions": Heading("Size", "count"),
        "value": Heading("Here", measure.unit),
        "rest": Heading("The rest", measure.unit),
        "difference": Heading("Difference", f"signed {measure.unit}"),
        "p_holm": Heading("Holm p", "p"),
        "verdict": Heading("Verdict", "text"),
    }
    rows = []
    for gap in gaps:
        name = f"{gap.field.label}: {gap.slice}"
        verdict = "Worse than the rest" if gap.verdict.is_clear else "Could be chance"
        rows.append((name, gap.size, gap.value, gap.rest, gap.difference, gap.p_holm, verdict))
    return Listing(
        key="worst-slices",
        title=f"Slices that trail in {wording.lowered(measure.label_for(canvas.settings))}",
        caption=f"A slice is the inputs that share one value, set here against all the others. "
        f"p allows for the {wording.plural(slices.tested, 'slice')} that were looked at. "
        "Slices overlap, so two rows may show one weakness.",
        rows=pl.DataFrame(rows, list(columns), orient="row").with_row_index("place"),
        columns=columns,
        behind=lambda row: gaps[row["place"]].selection,
        empty=f"No slice trails the rest. A slice takes {worst.FEWEST_CLUSTERS} people, "
        "or as many inputs where no people are logged.",
        is_wide=True,
    )


def _slots_section(canvas: Canvas) -> Section:
    """Empty if no interaction has right slots."""
    if not has_any(SLOTTED)(canvas):
        return Section()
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
            "times": _TIMES,
        },
        behind=lambda row: counted.matching(Match("same_slot_error_as", f"{row['example']}:{row['slot']}")),
        empty="Rank 1 has every slot right.",
    )
    return Section(title="Slots", listings=[each, wrong])


def _waste_by_representation(sample: Sample) -> Listing:
    counted = sample.selection.behind("first_strike")
    return Listing(
        key="cost-by-representation",
        title="By what people meant",
        caption="The intentions that cost the most extra attempts and give-ups. A give-up counts once it is labeled.",
        rows=diagnosis.wasted_attempts(sample.interactions, name="representation", values=MEANT),
        columns={"representation": Heading("Representation", "id"), **_WASTE},
        behind=lambda row: counted.matching(Match("meant", row["representation"])),
    )


def _waste_by_situation(sample: Sample) -> Listing:
    return Listing(
        key="cost-by-situation",
        title="By situation",
        caption="The situations that cost the most extra attempts and give-ups.",
        rows=diagnosis.wasted_attempts(sample.interactions, name="situation", values=col("situation")),
        columns={"situation": Heading("Situation", "text"), **_WASTE},
        behind=lambda row: sample.selection.behind("first_strike").only("situation", row["situation"]),
    )


def _came_first(name: str | None) -> Match:
    return within("candidate_count", up_to=0) if name is None else Match("top", name)


def _confusions(sample: Sample) -> Listing:
    missed = sample.selection.behind("perfect_recall", part="miss")
    return Listing(
        key="confusions",
        title="Commonest confusions",
        caption="What came first in place of the right representation.",
        rows=diagnosis.confusions(sample.interactions),
        columns={
            "right": Heading("Right", "id"),
            "offered_first": Heading("Came first", "id"),
            "times": _TIMES,
        },
        behind=lambda row: missed.matching(Match("right", row["right"]), _came_first(row["offered_first"])),
    )


def _representations(sample: Sample) -> Listing:
    top_n, counted = sample.settings.top_n, sample.selection.behind("recall")
    return Listing(
        key="representations",
        title="Each representation",
        caption="Most missed first. Recall and precision are at rank 1.",
        rows=diagnosis.representations(sample.interactions, top_n=top_n),
        columns={
            "representation": Heading("Representation", "id"),
            "times_right": Heading("Times right", "count"),
            "recall": Heading("Recall", "share"),
            "top_n_recall": Heading(f"Top {top_n}", "share"),
            "times_first": Heading("Came first", "count"),
            "precision": Heading("Precision", "share"),
        },
        behind=lambda row: counted.matching(Match("right", row["representation"])),
    )


def _rephrasings(canvas: Canvas) -> Listing:
    interactions = canvas.analysis.sample.interactions
    latest = interactions.select(diagnosis.REPHRASED).to_series().arg_true().tail(ROWS_SHOWN).reverse()
    return Listing(
        key="rephrasings",
        title="Rephrasings",
        caption=f"What people typed first, beside what finally worked; the latest {ROWS_SHOWN}. "
        "The CSV has all, as training data.",
        rows=diagnosis.with_endings(canvas.analysis.log, interactions[latest]),
        columns={
            "text": Heading("Typed first", "text"),
            "last_text": Heading("Typed last", "text"),
            **({"finally_accepted": Heading("Accepted", "id")} if interactions["accepted"].count() else {}),
        },
        is_wide=True,
        export="rephrasings.csv",
    )


def _false_accepts(sample: Sample) -> Listing:
    measure = ratio("false_accept")
    counted = sample.selection.behind(measure.key, part="hit")
    return Listing(
        key="false-accept",
        title=measure.label,
        caption="Participants took a wrong representation. Judged by labels.",
        rows=diagnosis.repeated_texts(
            sample.interactions, which=measure.numerator, representation=col("accepted")
        ),
        columns={"text": Heading("Text", "text"), "representation": Heading("Taken", "id"), "times": _TIMES},
        behind=lambda row: counted.matching(_same_text(row), Match("taken", row["representation"])),
    )


def _out_of_scope(sample: Sample) -> Listing:
    measure = ratio("out_of_scope")
    counted = sample.selection.behind(measure.key, part="hit")
    return Listing(
        key="out-of-scope",
        title=measure.label,
        caption="No right representation exists. Judged by labels.",
        rows=diagnosis.repeated_texts(
            sample.interactions, which=measure.numerator, representation=CAME_FIRST
        ),
        columns={
            "text": Heading("Text", "text"),
            "representation": Heading("Came first", "id"),
            "times": _TIMES,
        },
        behind=lambda row: counted.matching(_same_text(row), _came_first(row["representation"])),
    )


def _same_text(row: dict[str, Any]) -> Match:
    if len(row["text"]) <= _LONGEST_TEXT_IN_A_URL:
        return Match("text", row["text"])
    return Match("same_text_as", str(row["example"]))


def _tags(sample: Sample) -> Listing:
    return Listing(
        key="tags",
        title="Failure tags",
        caption="Your own names for why an input failed.",
        rows=diagnosis.tag_counts(sample.interactions),
        columns={"tag": Heading("Tag", "text"), "interactions": Heading("Interactions", "count")},
        behind=lambda row: sample.selection.matching(Match("tag", row["tag"])),
    )


def _thresholds(canvas: Canvas) -> list[Chart]:
    # Only labels tell which inputs are out of scope, and so what a fallback gains.
    if canvas.analysis.log.has_oracle("labels"):
        canvas = canvas.changed(oracle="labels")
    has_scores = canvas.drawn.interactions["top_score"].count() > 0
    levels = at_thresholds(canvas.drawn, by=[canvas.split]) if has_scores else []
    charts = []
    for key in THRESHOLD_MEASURES:
        label, caption = ratio(key).label, f"Judged by {wording.ORACLES[canvas.analysis.oracle]}."
        if key == "coverage":
            caption = "A dot lists its inputs, lowest score first."
        points = [of_a_variant(point(level.rows[key], x=level.threshold)) for level in levels]
        plot = Plot("line", points, "Threshold on the top score", label, "share")
        charts.append(Chart(f"threshold-{key}", label, caption, plot, sort="score"))
    return charts


CHAPTER = Chapter(
    slug="diagnose",
    title="Diagnose",
    lead="Why does the parser miss, and what should be fixed first? Every row leads to its interactions.",
    applies=has_any(NEGOTIATIONS, JUDGED),
    build=_build,
)

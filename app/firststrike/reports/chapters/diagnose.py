"""Why does the parser fail, and what should be fixed first?"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from firststrike.analysis.improve import diagnosis, worst
from firststrike.analysis.improve.fixes import fixes
from firststrike.analysis.improve.thresholds import THRESHOLD_MEASURES, at_thresholds
from firststrike.analysis.measures.bases import JUDGED, NEGOTIATIONS, SLOTTED, WHOLE_ANSWERS
from firststrike.analysis.measures.catalog import ratio
from firststrike.analysis.measures.definition import Ratio
from firststrike.analysis.query.matches import Match, came_first
from firststrike.analysis.query.sample import Sample
from firststrike.analysis.query.slicing import slicing
from firststrike.analysis.stats.anytime import Watch
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_choice
from firststrike.reports.chapters.wrong_slots import slots_listing, why_wrong
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Plot, of_a_variant, point
from firststrike.reports.charts.listing import ROWS_SHOWN, Heading, Listing
from firststrike.reports.words import wording
from firststrike.reports.words.advice import of_fix

_FIRST_CHOICES = ("first_strike", "exact_match", "accuracy", "perfect_recall")
_UNSETTLED_LISTED = 5
_PARSERS_OFFERED = 40
_COUNTED_BY = {
    "labels": "This counts the inputs with a known right answer.",
    "accepted": "This goes by clicks alone: what was finally accepted counts as right.",
    "combined": "This goes by each input's known right answer, or else by clicks. No sample of labels corrects it.",
}


class Diagnose(Content):
    """One condition's parser. `advice` is for each slice of the page's split, by its name, or else under ""."""

    def __init__(self, whole: Canvas) -> None:
        present = slicing(whole.analysis.log, "condition").present(whole.analysis.sample)
        conditions = {wording.name(condition): condition for condition in present.head(_PARSERS_OFFERED)}
        self.parsers, wanted = list(conditions), whole.choices.get("parser", "")
        self.parser = wanted if wanted in conditions else next(iter(conditions), "")
        condition, canvas = conditions.get(self.parser), whole
        if len(conditions) > 1:
            canvas = Canvas(whole.analysis.where("condition", condition), whole.choices)
        self._canvas = canvas
        sample, split = canvas.analysis.sample, canvas.slicing
        self._slices = {"": sample}
        if canvas.is_split:
            self._slices = {
                wording.name(each): sample.only(split.select(sample.selection, each))
                for each in canvas.series
            }
        offered = diagnosis.ever_offered(canvas.analysis.log, condition)
        self.advice = {
            name and wording.level(split.field.name, name): list(map(of_fix, fixes(part, offered=offered)))
            for name, part in self._slices.items()
        }
        self._basis = _COUNTED_BY[canvas.analysis.oracle]
        each_slot = partial(slots_listing, whole.analysis, condition)
        self.sections = [
            Section(listings=[self._for_each_slice(why_wrong)] if has_any(WHOLE_ANSWERS)(canvas) else []),
            self._worst_section(),
            self._folded("Confusions, and each representation", _confusions, _representations),
            self._folded("Slots", *([each_slot] if has_any(SLOTTED)(canvas) else [])),
            replace(self._folded("Rephrasings and failure tags", _rephrasings, _tags), lead=""),
            Section(
                title="Where to put the fallback",
                lead="This is what you would get if the parser gave no answer when its best score is under a threshold.",
                charts=_thresholds(canvas),
                is_compact=True,
                is_folded=True,
            ),
        ]

    def _folded(self, title: str, *builders: Callable[[Sample], Listing]) -> Section:
        return Section(
            title=title, lead=self._basis, listings=list(map(self._for_each_slice, builders)), is_folded=True
        )

    def _for_each_slice(self, build: Callable[[Sample], Listing]) -> Listing:
        """One listing, in which the slices take turns, so that each one's worst is near the top."""
        parts = {name: build(sample) for name, sample in self._slices.items()}
        first = next(iter(parts.values()))
        if "" in parts:
            return first
        named = [
            part.rows.with_row_index("turn").with_columns(split=pl.lit(name)) for name, part in parts.items()
        ]
        behind = {name: part.behind for name, part in parts.items() if part.behind}
        return replace(
            first,
            rows=pl.concat(named, how="vertical_relaxed").sort("turn", maintain_order=True),
            columns={**first.columns, "split": Heading(self._canvas.label, "text")},
            behind=(lambda row: behind[row["split"]](row)) if behind else None,
            is_wide=True,
        )

    def _worst_section(self) -> Section:
        """Empty if no measure that is better one way has any rows."""
        analysis, known = self._canvas.analysis, self._canvas.analysis.measures
        ordered = dict.fromkeys([*(known[key] for key in _FIRST_CHOICES), *known.values()])
        ratios = [each for each in ordered if isinstance(each, Ratio) and each.better != "neither"]
        ratios = [each for each in ratios if each.basis.population == "interactions"]
        choice = measure_choice(self._canvas, "Going by", ratios)
        if choice is None or not isinstance(choice.chosen, Ratio):
            return Section()
        lead = "" if choice.chosen.basis.judgeable is None else self._basis
        listing = self._for_each_slice(partial(_worst, choice.chosen, analysis.standing.watch))
        return Section(title="Where does it do worst?", lead=lead, choice=choice, listings=[listing])


def _worst(measure: Ratio, watch: Watch, sample: Sample) -> Listing:
    slices = worst.worst_slices(sample, measure, watch)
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
    rows, unsettled = [], "Too early to tell" if watch.is_open else "Could be chance"
    for gap in gaps:
        name = f"{gap.field.label}: {gap.slice}"
        verdict = "Worse than the rest" if gap.verdict.is_clear else unsettled
        rows.append((name, gap.size, gap.value, gap.rest, gap.verdict.difference, gap.verdict.p, verdict))
    return Listing(
        key="worst-slices",
        title=f"Slices that trail in {wording.lowered(measure.label_for(sample.settings))}",
        caption="A slice is the inputs that share one value, set here against all the others. "
        "p allows for all the slices that were looked at. "
        "Slices overlap, so two rows may show one weakness.",
        rows=pl.DataFrame(rows, list(columns), orient="row").with_row_index("place"),
        columns=columns,
        behind=lambda row: gaps[row["place"]].selection,
        empty=f"No slice trails the rest. A slice takes {worst.FEWEST_CLUSTERS} people, "
        "or as many inputs where no people are logged.",
        is_wide=True,
    )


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
            "times": Heading("Times", "count"),
        },
        behind=lambda row: missed.matching(Match("right", row["right"]), came_first(row["offered_first"])),
        is_wide=True,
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
        is_wide=True,
    )


def _rephrasings(sample: Sample) -> Listing:
    interactions = sample.interactions
    latest = interactions.select(diagnosis.REPHRASED).to_series().arg_true().tail(ROWS_SHOWN).reverse()
    return Listing(
        key="rephrasings",
        title="Rephrasings",
        caption=f"What people typed first, beside what finally worked; the latest {ROWS_SHOWN}. "
        "The CSV has all, as training data.",
        rows=diagnosis.with_endings(sample.log, interactions[latest]),
        columns={
            "text": Heading("Typed first", "text"),
            "last_text": Heading("Typed last", "text"),
            **({"finally_accepted": Heading("Accepted", "id")} if sample.log.has_any("accepted") else {}),
        },
        is_wide=True,
        export="rephrasings.csv",
    )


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
    has_scores = canvas.drawn.interactions["top_score"].count() > 0
    levels = at_thresholds(canvas.drawn, by=[canvas.split]) if has_scores else []
    charts = []
    for key in THRESHOLD_MEASURES:
        label = ratio(key).label
        caption = "A dot lists its inputs, lowest score first." if key == "coverage" else ""
        points = [of_a_variant(point(level.rows[key], x=level.threshold)) for level in levels]
        plot = Plot("line", points, "Threshold on the top score", label, "share")
        charts.append(Chart(f"threshold-{key}", label, caption, plot, sort="score"))
    return charts


CHAPTER = Chapter(
    slug="diagnose",
    title="Diagnose",
    lead="Why does the parser miss, and what should be fixed first?",
    applies=has_any(NEGOTIATIONS, JUDGED),
    build=Diagnose,
)

"""Why does the parser fail, and what should be fixed first?"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl
from polars import col

from firststrike.evaluation import diagnosis
from firststrike.evaluation.bases import JUDGED, NEGOTIATIONS
from firststrike.evaluation.matches import CAME_FIRST, MEANT, Match, within
from firststrike.evaluation.measures import ratio
from firststrike.evaluation.sample import Sample
from firststrike.evaluation.selection import Selection
from firststrike.evaluation.thresholds import THRESHOLD_MEASURES, at_thresholds
from firststrike.reports import wording
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any
from firststrike.reports.chapters.weak_spots import slots_section, worst_section
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, of_a_variant, point
from firststrike.reports.charts.listing import ROWS_SHOWN, Heading, Listing

_MATRIX_SIZE = 10
_TIMES = Heading("Times", "count")
_WASTE = {
    "negotiations": Heading("Negotiations", "count"),
    "extra_attempts": Heading("Extra attempts", "count"),
    "give_ups": Heading("Give-ups", "count"),
}


class Cell(NamedTuple):
    """How often one id came first in place of another."""

    times: int
    selection: Selection


@dataclass
class Matrix:
    """The corner of the confusion matrix that holds the commonest wrong pairs."""

    rights: list[str]
    firsts: list[str]
    cells: dict[tuple[str, str], Cell]


@dataclass
class Diagnose(Content):
    """The sections, and the matrix that goes with the confusions."""

    matrix: Matrix


_LONGEST_TEXT_IN_A_URL = 300


def _build(canvas: Canvas) -> Diagnose:
    sample = canvas.analysis.sample
    by_labels = canvas.analysis.changed(oracle="labels").sample
    confusions = diagnosis.confusions(sample.interactions)
    faults = [_rephrasings(canvas), _false_accepts(by_labels), _out_of_scope(by_labels), _tags(sample)]
    sections = [
        *worst_section(canvas),
        Section(
            title="What to fix first",
            listings=[_waste_by_representation(sample), _waste_by_situation(sample)],
        ),
        Section(title="Confusions", listings=[_confusions(sample, confusions), _representations(sample)]),
        *slots_section(canvas),
        Section(title="What went wrong", listings=faults),
        Section(
            title="Where to put the fallback",
            lead="This is what you would get if the parser gave no answer when its best score is under a threshold.",
            charts=_thresholds(canvas),
            is_compact=True,
        ),
    ]
    return Diagnose(sections, _matrix(sample, confusions))


def _waste_by_representation(sample: Sample) -> Listing:
    return Listing(
        key="cost-by-representation",
        title="By what people meant",
        caption="The intentions that cost the most extra attempts and give-ups. A give-up counts once it is labeled.",
        rows=diagnosis.wasted_attempts(sample.interactions, name="representation", values=MEANT),
        columns={"representation": Heading("Representation", "id"), **_WASTE},
        behind=lambda row: sample.selection.behind("first_strike").matching(
            Match("meant", row["representation"])
        ),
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


def _confused(sample: Sample, right: str, first: str | None) -> Selection:
    return sample.selection.behind("perfect_recall", part="miss").matching(
        Match("right", right), _came_first(first)
    )


def _confusions(sample: Sample, confusions: pl.DataFrame) -> Listing:
    return Listing(
        key="confusions",
        title="Commonest confusions",
        caption="What came first in place of the right representation.",
        rows=confusions,
        columns={
            "right": Heading("Right", "id"),
            "offered_first": Heading("Came first", "id"),
            "times": _TIMES,
        },
        behind=lambda row: _confused(sample, row["right"], row["offered_first"]),
    )


def _matrix(sample: Sample, confusions: pl.DataFrame) -> Matrix:
    wrong = confusions.drop_nulls()
    rights = wrong["right"].unique(maintain_order=True).head(_MATRIX_SIZE).to_list()
    wrong = wrong.filter(col("right").is_in(rights))
    firsts = wrong["offered_first"].unique(maintain_order=True).head(_MATRIX_SIZE).to_list()
    cells = {
        (right, first): Cell(times, _confused(sample, right, first))
        for right, first, times in wrong.filter(col("offered_first").is_in(firsts)).iter_rows()
    }
    return Matrix(rights, firsts, cells)


def _representations(sample: Sample) -> Listing:
    top_n = sample.settings.top_n

    def behind(row: dict[str, Any]) -> Selection:
        return sample.selection.behind("recall").matching(Match("right", row["representation"]))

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
        behind=behind,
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
    return [
        Chart(
            key=f"threshold-{key}",
            title=ratio(key).label,
            caption="A dot lists its inputs, lowest score first."
            if key == "coverage"
            else f"Judged by {wording.ORACLES[canvas.analysis.oracle]}.",
            kind="line",
            x_title="Threshold on the top score",
            y_title=ratio(key).label,
            unit="share",
            points=[of_a_variant(point(level.rows[key], x=level.threshold)) for level in levels],
            sort="score",
        )
        for key in THRESHOLD_MEASURES
    ]


CHAPTER = Chapter(
    slug="diagnose",
    title="Diagnose",
    lead="Why does the parser miss, and what should be fixed first? Every row leads to its interactions.",
    applies=has_any(NEGOTIATIONS, JUDGED),
    build=_build,
)

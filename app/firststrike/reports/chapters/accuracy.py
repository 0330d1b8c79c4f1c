"""Does the parser offer the right representation?"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from firststrike.evaluation import curves
from firststrike.evaluation.bases import ANSWERABLE, LOGGED, RANKED, SLOTTED
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.log.judging import UsedOracle
from firststrike.evaluation.matches import within
from firststrike.evaluation.measure import Quantile, Ratio
from firststrike.evaluation.measures import family, ratio
from firststrike.reports import wording
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark, bars, point, points

_SITUATIONS_DRAWN = 20
_RANKS_DRAWN = 20
_TITLES: dict[UsedOracle, str] = {"labels": "Judged by labels", "accepted": "Judged by what was accepted"}


def _build(canvas: Canvas) -> Content:
    analysis = canvas.analysis
    charts = [_recall_against_n(canvas), _accepted_ranks(canvas), _by_situation(canvas)]
    sections = [Section(charts=charts), *_measures(canvas)]
    for other in _TITLES:
        if other != analysis.oracle and analysis.log.has_oracle(other):
            sections += [replace(own, is_folded=True) for own in _measures(canvas.changed(oracle=other))]
    return Content(sections)


def _measures(canvas: Canvas) -> list[Section]:
    oracle = canvas.analysis.oracle
    measures = [
        measure for measure in family("accuracy") if oracle == "labels" or not measure.basis.needs_labels
    ]
    sections = [Section(title=_TITLES[oracle], table=measure_table(canvas, measures))]
    if has_any(SLOTTED)(canvas):
        title = f"Slots, {wording.lowered(_TITLES[oracle])}"
        sections.append(
            Section(title=title, charts=[_slots(canvas)], table=measure_table(canvas, family("slots")))
        )
    return sections


def _slots(canvas: Canvas) -> Chart:
    return _side_by_side(
        canvas,
        family("slots"),
        key=f"slots-by-{canvas.analysis.oracle}",
        title="Slots and whole frames",
        caption="A frame is right only if its id and all its slots are.",
    )


def _recall_against_n(canvas: Canvas) -> Chart:
    top_n = canvas.settings.top_n
    longest = canvas.drawn.interactions.select(pl.col("candidates").list.len().max()).item() or 1
    last = min(max(longest, top_n), _RANKS_DRAWN)
    places = sorted({*range(1, last + 1), top_n})
    steps = {n: [within("first_right_rank", up_to=n)] for n in places}
    return Chart(
        key="recall-against-n",
        title="Recall as the list grows",
        caption="How often a right candidate is among the first n. Where it flattens, a longer list adds nothing.",
        kind="line",
        x_title="Candidates shown (n)",
        y_title="Top-n recall",
        unit="share",
        points=points(curves.shares(canvas.drawn, canvas.split, ANSWERABLE, steps)),
        categories=places,
        marks=[Mark("x", places.index(top_n), f"n = {top_n}")],
    )


def _accepted_ranks(canvas: Canvas) -> Chart:
    shown = min(canvas.settings.top_n, _RANKS_DRAWN)
    steps = {str(rank): [within("accepted_rank", over=rank - 1, up_to=rank)] for rank in range(1, shown + 1)}
    steps[f"{shown + 1}+"] = [within("accepted_rank", over=shown)]
    return Chart(
        key="accepted-ranks",
        title="Ranks accepted",
        caption="Where in the list participants found what they took.",
        kind="bars",
        x_title="Rank",
        y_title="Accepts",
        unit="share",
        points=bars(curves.shares(canvas.drawn, canvas.split, RANKED, steps)),
        categories=list(steps),
    )


def _side_by_side(
    canvas: Canvas, measures: Sequence[Ratio | Quantile], *, key: str, title: str, caption: str
) -> Chart:
    labels = {measure.key: measure.label_for(canvas.settings) for measure in measures}
    rows = estimate(canvas.drawn, by=[canvas.split], measures=measures)
    return Chart(
        key=key,
        title=title,
        caption=f"{caption} Lines are 95% intervals.",
        kind="rows",
        x_title="Measure",
        y_title="Value",
        unit="share",
        points=[point(row, x=labels[row.metric]) for row in rows],
        categories=list(labels.values()),
    )


def _by_situation(canvas: Canvas) -> Chart:
    measure = ratio("top_n_recall")
    situations, steps = curves.hardest_first(canvas.drawn, canvas.split, "situation", measure)
    return Chart(
        key="recall-by-situation",
        title="By situation",
        caption=f"The situations in which the right answer is least often offered come first, up to {_SITUATIONS_DRAWN}.",
        kind="rows",
        x_title="Situation",
        y_title=measure.label_for(canvas.settings),
        unit="share",
        points=points(steps),
        categories=situations[:_SITUATIONS_DRAWN],
    )


CHAPTER = Chapter(
    slug="accuracy",
    title="Accuracy",
    lead="Does the parser offer what the participant meant, and how high in the list?",
    entry="Measures",
    applies=has_any(LOGGED, RANKED),
    build=_build,
    paper_heading="Accuracy",
    paper_families=("accuracy", "slots"),
)

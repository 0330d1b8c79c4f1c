"""Does the parser offer the right representation?"""

from dataclasses import replace

import polars as pl

from firststrike.analysis.measures.bases import ANSWERABLE, LOGGED, RANKED, SLOTTED
from firststrike.analysis.measures.catalog import family, ratio
from firststrike.analysis.query.matches import within
from firststrike.log.derived.judging import UsedOracle
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark
from firststrike.reports.words import wording

_SITUATIONS_DRAWN = 20
_RANKS_DRAWN = 20
_TITLES: dict[UsedOracle, str] = {"labels": "Judged by labels", "accepted": "Judged by what was accepted"}


def _build(canvas: Canvas) -> Content:
    analysis = canvas.analysis
    charts = [_recall_against_n(canvas), _accepted_ranks(canvas), _by_situation(canvas)]
    sections = [Section(charts=charts), *_measures(canvas)]
    for other in _TITLES:
        if other != analysis.oracle and analysis.log.has_oracle(other):
            sections += [
                replace(section, is_folded=True) for section in _measures(canvas.changed(oracle=other))
            ]
    return Content(sections)


def _measures(canvas: Canvas) -> list[Section]:
    oracle = canvas.analysis.oracle
    measures = [
        measure for measure in family("accuracy") if oracle == "labels" or not measure.basis.needs_labels
    ]
    sections = [Section(title=_TITLES[oracle], table=measure_table(canvas, measures))]
    if has_any(SLOTTED)(canvas):
        title = f"Slots, {wording.lowered(_TITLES[oracle])}"
        sections.append(Section(title=title, table=measure_table(canvas, family("slots"))))
    return sections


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
        plot=plots.cumulative(canvas, ANSWERABLE, steps, x="Candidates shown (n)", y="Top-n recall"),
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
        plot=plots.distribution(canvas, RANKED, steps, x="Rank", y="Accepts"),
    )


def _by_situation(canvas: Canvas) -> Chart:
    return Chart(
        key="recall-by-situation",
        title="By situation",
        caption=f"The situations in which the right answer is least often offered come first, up to {_SITUATIONS_DRAWN}.",
        plot=plots.hardest_first(canvas, ratio("top_n_recall"), "situation", most=_SITUATIONS_DRAWN),
    )


CHAPTER = Chapter(
    slug="accuracy",
    title="Accuracy",
    lead="Does the parser offer what the participant meant, and how high in the list?",
    entry="Measures",
    applies=has_any(LOGGED, RANKED),
    build=_build,
    paper_heading="Accuracy",
)

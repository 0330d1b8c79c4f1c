"""Does the parser offer the right representation?"""

import polars as pl

from firststrike.analysis.measures import curves
from firststrike.analysis.measures.bases import ANSWERABLE, LOGGED, RANKED
from firststrike.analysis.measures.catalog import family, ratio
from firststrike.analysis.query.matches import within
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark, Plot, point

_SITUATIONS_DRAWN = 20
_RANKS_DRAWN = 20


def _build(canvas: Canvas) -> Content:
    charts = [_recall_against_n(canvas), _accepted_ranks(canvas), _by_situation(canvas)]
    tables = [
        Section(title="Measures", table=measure_table(canvas, family("accuracy"))),
        Section(title="Slots", table=measure_table(canvas, family("slots"))),
    ]
    if canvas.analysis.oracle != "accepted" and canvas.analysis.log.has_any("finally_accepted"):
        clicked = Canvas(canvas.analysis.changed(oracle="accepted"), canvas.choices)
        by_clicks = measure_table(clicked, [*family("accuracy"), *family("slots")])
        tables.append(Section(title="What clicks alone would say", table=by_clicks, is_folded=True))
    return Content([Section(charts=charts), *tables])


def _recall_against_n(canvas: Canvas) -> Chart:
    top_n = canvas.settings.top_n
    longest = canvas.drawn.interactions.select(pl.col("candidates").list.len().max()).item() or 1
    last = min(max(longest, top_n), _RANKS_DRAWN)
    places = sorted({*range(1, last + 1), top_n})
    steps = {n: [within("first_right_rank", up_to=n)] for n in places}
    points = [point(row, x=n) for n, row in curves.shares(canvas.drawn, canvas.split, ANSWERABLE, steps)]
    return Chart(
        key="recall-against-n",
        title="Recall as the list grows",
        caption="How often a right candidate is among the first n. Where it flattens, a longer list adds nothing.",
        plot=Plot("line", points, "Candidates shown (n)", "Top-n recall", "share", places),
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
)

"""How many tries does it take to be understood?"""

from polars import col

from firststrike.analysis.measures.bases import NEGOTIATIONS, RANKED, TASKS, TIMED_TASKS
from firststrike.analysis.measures.catalog import BY_KEY, family, ratio
from firststrike.analysis.measures.definition import Quantile, Ratio
from firststrike.analysis.query.bins import count_bins
from firststrike.analysis.query.matches import EACH_NEGOTIATION, Match, within
from firststrike.reports.chapters.chapter import (
    Chapter,
    Content,
    Section,
    has_any,
    measure_choice,
    measure_table,
)
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart

_LONGEST_DRAWN = 8
_TASKS_DRAWN = 12
_ACCEPTED = (EACH_NEGOTIATION, Match("result", "accepted"))


def _build(canvas: Canvas) -> Content:
    measures = [
        measure for measure in canvas.analysis.measures.values() if measure.basis.population == "interactions"
    ]
    choice = measure_choice(canvas, "Show", measures)
    measure = choice.chosen if choice else BY_KEY["first_strike"]
    return Content(
        [
            Section(charts=[_path_lengths(canvas)]),
            *([_tasks(canvas)] if has_any(TASKS, TIMED_TASKS)(canvas) else []),
            Section(title="Practice", choice=choice, charts=[_learning(canvas, measure)]),
            Section(title="Measures", table=measure_table(canvas, family("negotiation"))),
        ]
    )


def _tasks(canvas: Canvas) -> Section:
    chart = Chart(
        key="tasks",
        title="Task success by task",
        caption=f"The hardest first, up to {_TASKS_DRAWN}. If nobody succeeds at a task, check its right answer.",
        plot=plots.hardest_first(canvas, ratio("task_success"), "task", most=_TASKS_DRAWN),
        is_wide=True,
    )
    return Section(
        title="Tasks",
        lead="Accepted is not the same as right: a task succeeds only if what was accepted is its right answer.",
        charts=[chart],
        table=measure_table(canvas, family("tasks")),
    )


def _path_lengths(canvas: Canvas) -> Chart:
    steps = {str(k): [*_ACCEPTED, within("attempts", over=k - 1, up_to=k)] for k in range(1, _LONGEST_DRAWN)}
    steps[f"{_LONGEST_DRAWN}+"] = [*_ACCEPTED, within("attempts", over=_LONGEST_DRAWN - 1)]
    steps["Gave up"] = [EACH_NEGOTIATION, Match("result", "gave_up")]
    steps["Left open"] = [EACH_NEGOTIATION, Match("result", "unfinished")]
    return Chart(
        key="path-lengths",
        title="Path lengths",
        caption="How many attempts it took to reach an accept. Some negotiations were given up or left open instead.",
        plot=plots.distribution(canvas, NEGOTIATIONS, steps, x="Attempts", y="Negotiations"),
    )


def _learning(canvas: Canvas, measure: Ratio | Quantile) -> Chart:
    bins = count_bins("trial", highest=canvas.drawn.interactions.select(col("trial").max()).item() or 1)
    return Chart(
        key="learning-curve",
        title="Learning curve",
        caption="Over each person's successive negotiations in a condition. Later points hold only those who stayed.",
        plot=plots.by_bin(canvas, measure, bins, x="Negotiation number"),
    )


CHAPTER = Chapter(
    slug="negotiation",
    title="Negotiation",
    lead="How many tries does it take to be understood? A negotiation is one person's run of attempts at one goal.",
    entry="Measures",
    applies=has_any(NEGOTIATIONS, RANKED),
    build=_build,
)

"""Does the parser offer the right representation?"""

from dataclasses import replace

import polars as pl

from firststrike.evaluation.caveats import FLATTERS
from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.log import UsedOracle
from firststrike.evaluation.measures import ANSWERABLE, BY_KEY, RANKED, family, ratio, right_within
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart, Mark

LEAD = "Does the parser offer what the participant meant, and how high in the list?"
SITUATIONS_DRAWN = 20
_RANKS_DRAWN = 20
_ORACLES: dict[UsedOracle, tuple[str, str]] = {
    "labels": ("Judged by labels", "The oracle is the events' oracle field and any labels."),
    "accepted": ("Judged by what was accepted", FLATTERS),
}


def charts(page: Canvas) -> list[Chart]:
    return [_recall_against_n(page), _accepted_ranks(page), _precision(page), _by_situation(page)]


def sections(page: Canvas) -> list[Section]:
    found = [Section("", charts(page), lead=_ORACLES[page.view.oracle][1])]
    others = [oracle for oracle in _ORACLES if oracle != page.view.oracle and page.view.log.has(oracle)]
    for oracle in (page.view.oracle, *others):
        measures = [m for m in family("accuracy") if oracle == "labels" or not m.basis.needs_labels]
        title = _ORACLES[oracle][0]
        found.append(Section(title, table=page.measure_table(title, measures, page.view.select(oracle))))
    return found


def _recall_against_n(page: Canvas) -> Chart:
    top_n = page.settings.top_n
    longest = page.drawn.interactions.select(pl.col("candidates").list.len().max()).item() or 1
    places = sorted({*range(1, min(max(longest, top_n), _RANKS_DRAWN) + 1), top_n})
    measures = [replace(ratio("top_n_recall"), key=str(n), numerator=right_within(n)) for n in places]
    points = page.points(
        estimate(page.drawn, ["condition"], measures),
        lambda row: int(row.metric),
        lambda row: page.behind(row.group, measure="top_n_recall", top_n=row.metric, part="hit"),
    )
    return Chart(
        "recall-against-n",
        "Recall against n",
        "How often a right candidate is among the first n. Where it flattens, a longer list adds nothing.",
        "line",
        "Candidates shown (n)",
        "Top-n recall",
        "share",
        points,
        ANSWERABLE.needs,
        places,
        [Mark("x", places.index(top_n), f"n = {top_n}")],
    )


def _accepted_ranks(page: Canvas) -> Chart:
    shown = min(page.settings.top_n, _RANKS_DRAWN)
    labels = [*map(str, range(1, shown + 1)), f"{shown + 1}+"]
    points = page.shares(
        RANKED.rows,
        pl.col("accepted_rank").clip(upper_bound=shown + 1),
        lambda group, rank: page.behind(
            group, within=f"accepted_rank:{rank - 1}:{rank if rank <= shown else ''}"
        ),
    )
    return Chart(
        "accepted-ranks",
        "Ranks accepted",
        "Where in the list participants found what they took.",
        "bars",
        "Rank",
        "Accepts",
        "share",
        [point._replace(x=labels[point.x - 1]) for point in points],
        RANKED.needs,
        labels,
    )


def _precision(page: Canvas) -> Chart:
    measures = [BY_KEY[key] for key in ("coverage", "recall_at_n", "precision_at_n", "f_score_at_n")]
    points = page.points(
        estimate(page.drawn, ["condition"], measures),
        lambda row: BY_KEY[row.metric].label_for(page.settings),
        lambda row: page.behind(row.group, measure=row.metric),
    )
    return Chart(
        "precision-and-coverage",
        "Coverage, precision and F",
        "A longer list trades precision for recall. Lines are 95% intervals.",
        "rows",
        "Measure",
        "Value",
        "share",
        points,
        BY_KEY["coverage"].basis.needs,
        [measure.label_for(page.settings) for measure in measures],
    )


def _by_situation(page: Canvas) -> Chart:
    measure = BY_KEY["top_n_recall"]
    situations, rows = page.hardest("situation", measure, SITUATIONS_DRAWN)
    return Chart(
        "recall-by-situation",
        "By situation",
        f"The hardest first, up to {SITUATIONS_DRAWN}.",
        "rows",
        "Situation",
        measure.label_for(page.settings),
        "share",
        page.points(
            rows,
            lambda row: row.group["situation"],
            lambda row: page.behind(row.group, measure=row.metric, part="miss"),
        ),
        f"Log situation. {ANSWERABLE.needs}",
        situations,
        hint="A dot leads to its misses.",
    )

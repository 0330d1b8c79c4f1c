"""Acceptance criteria, growth and cost."""

from itertools import groupby

from firststrike.analysis.improve.scorecard import Score, scorecard
from firststrike.analysis.improve.spending import by_hours_spent, spending
from firststrike.analysis.measures import curves
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.estimate import estimate
from firststrike.reports.chapters.chapter import Chapter, Content, Section
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Plot, point

_GROWTH = [BY_KEY[key] for key in ("top_n_recall", "first_strike", "latency_p50", "parse_p50")]
_SIZES_DRAWN = 60
_PLACES_SHOWN = 100


class ScaleUp(Content):
    """`places` has, for each group that is shown, a score for each criterion."""

    def __init__(self, canvas: Canvas) -> None:
        card = scorecard(canvas.analysis)
        places = [list(scores) for _, scores in groupby(card.unpooled, lambda score: score.group)]
        if len(places) > _PLACES_SHOWN:
            places.sort(key=_urgency)
        self.places, self.place_count = places[:_PLACES_SHOWN], len(places)
        self.untested = card.untested
        self.spent = spending(canvas.analysis)
        self.sections = [
            Section(title="As the repertoire grows", charts=_growth(canvas)),
            Section(charts=[_effort(canvas)]),
        ]


def _applies(canvas: Canvas) -> bool:
    analysis = canvas.analysis
    has_sizes = analysis.sample.interactions["repertoire_size"].drop_nulls().n_unique() > 1
    return has_sizes or bool(analysis.settings.criteria or analysis.log.annotations.costs)


def _urgency(scores: list[Score]) -> tuple[bool, bool]:
    """Whole conditions sort first, and then the groups with a failure."""
    is_a_part = bool(scores[0].group.keys() - {"condition"})
    return is_a_part, all(score.verdict not in ("not_met", "untested") for score in scores)


def _growth(canvas: Canvas) -> list[Chart]:
    steps = curves.by_value(canvas.drawn, canvas.split, "repertoire_size", _GROWTH, most=_SIZES_DRAWN)
    return [
        Chart(
            key=f"{measure.key}-by-size",
            title=measure.label_for(canvas.settings),
            caption=f"{measure.better.capitalize()} is better. A flat line scales.",
            plot=plots.line(canvas, measure, steps, x="Representations"),
        )
        for measure in _GROWTH
    ]


def _effort(canvas: Canvas) -> Chart:
    measure = BY_KEY["accuracy" if canvas.analysis.oracle == "labels" else "perfect_recall"]
    rows = []
    # Hours go by real days, which the anonymous form doesn't have.
    if (costs := canvas.analysis.log.annotations.costs) and not canvas.analysis.query.anonymous:
        # Hours are spent on conditions, whatever the page is split by.
        drawn = Canvas(canvas.analysis).drawn
        rows = estimate(drawn, by=["condition", by_hours_spent(drawn, costs)], measures=[measure])
    points = [point(row, x=row.group["hours"], series="condition") for row in rows]
    is_split_otherwise = canvas.slicing.field.name != "condition"
    return Chart(
        key="accuracy-against-hours",
        title="Accuracy against hours spent",
        caption="Each input stands at the hours that had gone into its condition by its day.",
        plot=Plot("line", points, "Hours spent", measure.label, "share", has_own_series=is_split_otherwise),
    )


CHAPTER = Chapter(
    slug="scale-up",
    title="Scale-up",
    lead="Does the parser meet your criteria in every situation, even as it grows? What did it cost to build?",
    entry="Measures",
    applies=_applies,
    build=ScaleUp,
    is_remembered=False,
)

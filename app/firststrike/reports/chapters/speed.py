"""Is the parser quick enough to go unnoticed?"""

from polars import col

from firststrike.analysis.measures.bases import OVERALL, PARSE_TIMED, RATED, TIMED
from firststrike.analysis.measures.catalog import BY_KEY, family
from firststrike.analysis.query.bins import Bins, span_bins
from firststrike.analysis.query.matches import within
from firststrike.reports.chapters.chapter import Chapter, Content, Section, has_any, measure_table
from firststrike.reports.charts import plots
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.charts.chart import Chart, Mark


def _build(canvas: Canvas) -> Content:
    latency, limit = col("latency_ms"), canvas.settings.latency_limit_ms
    lowest, highest = canvas.drawn.interactions.select(low=latency.min(), high=latency.max()).row(0)
    bins = span_bins("latency_ms", lowest=lowest or 0, highest=highest or 0, edge=limit)
    limit_mark = Mark("x", bins.uppers.index(limit) + 0.5, "limit")
    charts = [_spread(canvas, bins, limit_mark), _ratings(canvas), _noticing(canvas, bins, limit_mark)]
    return Content(
        [Section(charts=charts), Section(title="Measures", table=measure_table(canvas, family("speed")))]
    )


def _spread(canvas: Canvas, bins: Bins, limit: Mark) -> Chart:
    steps = {label: [bins.match(place)] for place, label in enumerate(bins.labels)}
    return Chart(
        key="wall-times",
        title="Wall time",
        caption="How the waits are spread. Each step holds those up to its label, and above the label before it.",
        plot=plots.distribution(canvas, TIMED, steps, x="Wall time, up to (ms)", y="Interactions"),
        marks=[limit],
    )


def _ratings(canvas: Canvas) -> Chart:
    settings = canvas.settings
    # Ratings may have been given before the scale was lowered.
    highest = canvas.drawn.interactions.select(col("speed_rating").max()).item() or 0
    scale = range(1, max(settings.speed_scale, highest) + 1)
    steps = {rating: [within("speed_rating", over=rating - 1, up_to=rating)] for rating in scale}
    return Chart(
        key="ratings",
        title="Speed ratings",
        caption=f"“{settings.speed_question}” 1 is slowest; {settings.fast_enough_from} and up is fast enough.",
        plot=plots.distribution(canvas, RATED, steps, x="Rating", y="Rated interactions"),
    )


def _noticing(canvas: Canvas, bins: Bins, limit: Mark) -> Chart:
    return Chart(
        key="fast-enough-against-wall-time",
        title="Where people begin to notice",
        caption="The share rated fast enough at each wall time. The drop marks the wait that people feel.",
        plot=plots.by_bin(canvas, BY_KEY["fast_enough"], bins, x="Wall time, up to (ms)"),
        marks=[limit],
    )


CHAPTER = Chapter(
    slug="speed",
    title="Speed",
    lead="How long do participants wait, and when do they begin to notice?",
    entry="Measures",
    applies=has_any(TIMED, PARSE_TIMED, RATED, OVERALL),
    build=_build,
)

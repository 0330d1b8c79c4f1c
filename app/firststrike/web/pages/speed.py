"""Is the parser quick enough to go unnoticed?"""

from dataclasses import replace

from polars import col

from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measures import BY_KEY, RATED, TIMED, Quantile, family
from firststrike.web.charts.bins import Bins
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart, Mark

LEAD = "How long do participants wait, and when do they begin to notice?"
_PERCENTILES = (10, 25, 50, 75, 90, 95, 99)


def charts(page: Canvas) -> list[Chart]:
    latency = col("latency_ms")
    lowest, highest = page.drawn.interactions.select(low=latency.min(), high=latency.max()).row(0)
    limit = page.settings.latency_limit_ms
    bins = Bins.for_spans(lowest or 0, highest or 0, limit)
    limit_mark = Mark("x", bins.uppers.index(limit) + 0.5, "limit")
    return [
        _spread(page, bins, limit_mark),
        _percentiles(page),
        _ratings(page),
        _noticing(page, bins, limit_mark),
    ]


def sections(page: Canvas) -> list[Section]:
    return [
        Section("", charts(page)),
        Section("Measures", table=page.measure_table("Speed", family("speed"))),
    ]


def _spread(page: Canvas, bins: Bins, limit: Mark) -> Chart:
    points = page.shares(
        TIMED.rows,
        bins.place(col("latency_ms")),
        lambda group, place: page.behind(group, within=bins.within("latency_ms", place)),
    )
    return Chart(
        "wall-times",
        "Wall time",
        "Each bar holds the waits up to its label, and above the label before it.",
        "bars",
        "Wall time, up to (ms)",
        "Interactions",
        "share",
        [point._replace(x=bins.labels[point.x]) for point in points],
        TIMED.needs,
        bins.labels,
        [limit],
    )


def _percentiles(page: Canvas) -> Chart:
    median = BY_KEY["latency_p50"]
    assert isinstance(median, Quantile)
    measures = [replace(median, key=f"p{percent}", share=percent / 100) for percent in _PERCENTILES]
    points = page.points(
        estimate(page.drawn, ["condition"], measures),
        lambda row: row.metric,
        lambda row: page.behind(row.group, within=f"latency_ms:{row.value:.12g}:", sort="slowest"),
    )
    limit = page.settings.latency_limit_ms
    return Chart(
        "percentiles",
        "Percentiles against the limit",
        "The wait that each share of inputs stayed within.",
        "line",
        "Percentile",
        "Wall time",
        "ms",
        points,
        TIMED.needs,
        [measure.key for measure in measures],
        [Mark("y", limit, f"limit, {limit:,g} ms")],
        hint="A dot leads to the waits that were longer.",
    )


def _ratings(page: Canvas) -> Chart:
    settings = page.settings
    points = page.shares(
        RATED.rows,
        col("speed_rating"),
        lambda group, rating: page.behind(group, within=f"speed_rating:{rating - 1}:{rating}"),
    )
    top = max([settings.speed_scale, *(point.x for point in points)])
    return Chart(
        "ratings",
        "Speed ratings",
        f"“{settings.speed_question}” 1 is slowest; {settings.fast_enough_from} and up is fast enough.",
        "bars",
        "Rating",
        "Rated interactions",
        "share",
        points,
        RATED.needs,
        list(range(1, top + 1)),
    )


def _noticing(page: Canvas, bins: Bins, limit: Mark) -> Chart:
    points = page.by_bin("latency_ms", bins, BY_KEY["fast_enough"])
    return Chart(
        "fast-enough-against-wall-time",
        "Where people begin to notice",
        "The share rated fast enough at each wall time. The drop marks the wait that people feel.",
        "line",
        "Wall time, up to (ms)",
        "Fast enough",
        "share",
        points,
        "Log latency_ms and speed_rating for the same interactions.",
        bins.labels,
        [limit],
    )

"""The first screen: is it right, and is it unnoticed?"""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import polars as pl

from firststrike.evaluation.estimate import Row, estimate
from firststrike.evaluation.measures import BY_KEY, Measure, Quantile, Ratio
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart

# Each tile shows the first of its measures that has a value, and its companion beneath.
_TILES = (
    (("first_strike",), "completion"),
    (("path_length",), "attempts_per_success"),
    (("top_n_recall",), "perfect_recall"),
    (("latency_p50",), "latency_p95"),
    (("speed_rating", "overall_speed_rating"), "fast_enough"),
)
_PERIODS = (
    (timedelta(minutes=30), "1m", "minute"),
    (timedelta(hours=5), "10m", "10 minutes"),
    (timedelta(days=2), "1h", "hour"),
    (timedelta(days=60), "1d", "day"),
    (timedelta(days=400), "1w", "week"),
    (timedelta(days=2000), "1mo", "month"),
    (timedelta.max, "1y", "year"),
)


class Tile(NamedTuple):
    measure: Ratio | Quantile
    row: Row
    companion: Measure
    companion_row: Row


def tiles(page: Canvas) -> list[Tile]:
    keys = [key for choices, companion in _TILES for key in (*choices, companion)]
    rows = {row.metric: row for row in estimate(page.selection, (), [BY_KEY[key] for key in keys])}
    chosen = [
        (next((key for key in choices if rows[key].value is not None), choices[0]), companion)
        for choices, companion in _TILES
    ]
    return [Tile(BY_KEY[key], rows[key], BY_KEY[companion], rows[companion]) for key, companion in chosen]


def sections(page: Canvas) -> list[Section]:
    if page.selection.interactions.is_empty():
        return []
    measures = [BY_KEY[choices[0]] for choices, _ in _TILES]
    found = [Section("Over time", _over_time(page, measures))]
    if page.condition_count > 1:
        found.insert(0, Section("By condition", _by_condition(page, measures)))
    return [section for section in found if section.charts]


def _by_condition(page: Canvas, measures: list[Ratio | Quantile]) -> list[Chart]:
    rows = estimate(page.drawn, ["condition"], measures)
    charts = [
        Chart(
            f"{measure.key}-by-condition",
            measure.label_for(page.settings),
            f"{measure.better.capitalize()} is better. Lines are 95% intervals.",
            "rows",
            "Condition",
            measure.label_for(page.settings),
            measure.unit,
            page.points(
                (row for row in rows if row.metric == measure.key),
                lambda row: row.group["condition"],
                lambda row: page.behind(row.group, measure=row.metric),
            ),
            measure.basis.needs,
            page.conditions,
        )
        for measure in measures
    ]
    return [chart for chart in charts if chart.points]


def _over_time(page: Canvas, measures: list[Ratio | Quantile]) -> list[Chart]:
    times = page.drawn.interactions["time"]
    step, period = next((step, name) for span, step, name in _PERIODS if times[-1] - times[0] <= span)
    # Wall-clock periods: a day runs from midnight to midnight in the study's zone.
    wall_clock = page.selection.local_time.dt.replace_time_zone(None)
    rows = estimate(
        page.drawn.with_columns(period=wall_clock.dt.truncate(step)), ["condition", "period"], measures
    )
    starts = pl.Series(list({row.group["period"] for row in rows}))
    ends: dict[datetime, datetime] = dict(zip(starts, starts.dt.offset_by(step), strict=True))

    def link(row: Row) -> str:
        start = row.group["period"]
        span: dict[str, Any] = {"from": start.isoformat(), "to": ends[start].isoformat()}
        return page.behind({"condition": row.group["condition"], **span}, measure=row.metric)

    charts = [
        Chart(
            f"{measure.key}-over-time",
            measure.label_for(page.settings),
            f"By {period}, with 95% intervals.",
            "line",
            f"Time ({page.settings.timezone})",
            measure.label_for(page.settings),
            measure.unit,
            page.points(
                (row for row in rows if row.metric == measure.key),
                lambda row: row.group["period"].strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00"),
                link,
            ),
            measure.basis.needs,
        )
        for measure in measures
    ]
    # A file without times all arrives at once; one period is no trend.
    return [chart for chart in charts if len({point.x for point in chart.points}) > 1]

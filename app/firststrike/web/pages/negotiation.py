"""How many tries does it take to be understood?"""

from dataclasses import replace
from typing import Any

import polars as pl
from polars import col

from firststrike.evaluation.estimate import estimate
from firststrike.evaluation.measures import BY_KEY, COMPLETED, NEGOTIATIONS, family, ratio
from firststrike.web.charts.bins import Bins
from firststrike.web.charts.canvas import Canvas, Section
from firststrike.web.charts.chart import Chart

LEAD = "How many tries does it take to be understood, and for whom?"
PARTICIPANTS_DRAWN = 1500
_LONGEST_DRAWN = 8
_NEEDS_PARTICIPANTS = f"Log participant. {NEGOTIATIONS.needs}"


def charts(page: Canvas) -> list[Chart]:
    return [_path_lengths(page), _accepted_by_attempt(page), _participants(page), _learning(page)]


def sections(page: Canvas) -> list[Section]:
    return [
        Section("", charts(page)),
        Section("Measures", table=page.measure_table("Negotiation", family("negotiation"))),
    ]


def _path_lengths(page: Canvas) -> Chart:
    last = _LONGEST_DRAWN
    labels = [*map(str, range(1, last)), f"{last}+", "Gave up", "Left open"]
    place = (
        pl.when(COMPLETED)
        .then(col("attempts").clip(upper_bound=last))
        .otherwise(last + 1 + (col("result") == "unfinished"))
    )

    def link(group: dict[str, Any], at: int) -> str:
        if at > last:
            return page.behind(
                group, measure="completion", result="gave_up" if at == last + 1 else "unfinished"
            )
        return page.behind(
            group, measure="path_length", within=f"attempts:{at - 1}:{at if at < last else ''}"
        )

    return Chart(
        "path-lengths",
        "Path lengths",
        "Attempts up to an accept, beside the negotiations that never reached one: given up, or left open (unfinished).",
        "bars",
        "Attempts",
        "Negotiations",
        "share",
        [point._replace(x=labels[point.x - 1]) for point in page.shares(NEGOTIATIONS.rows, place, link)],
        NEGOTIATIONS.needs,
        labels,
    )


def _accepted_by_attempt(page: Canvas) -> Chart:
    attempts = list(range(1, _LONGEST_DRAWN + 1))
    measures = [
        replace(ratio("completion"), key=str(k), numerator=COMPLETED & (col("attempts") <= k))
        for k in attempts
    ]
    points = page.points(
        estimate(page.drawn, ["condition"], measures),
        lambda row: int(row.metric),
        lambda row: page.behind(row.group, measure="path_length", within=f"attempts:0:{row.metric}"),
    )
    return Chart(
        "accepted-by-attempt",
        "Accepted by attempt k",
        "It starts at first strike and climbs toward completion.",
        "line",
        "Attempt (k)",
        "Negotiations accepted",
        "share",
        points,
        NEGOTIATIONS.needs,
        attempts,
    )


def _participants(page: Canvas) -> Chart:
    found = page.by_condition_and("participant", [BY_KEY["first_strike"]], PARTICIPANTS_DRAWN)
    rows = [row for row in found if row.value is not None]
    points = page.points(
        rows, lambda row: row.group["condition"], lambda row: page.behind(row.group, measure=row.metric)
    )
    return Chart(
        "participants",
        "Each participant",
        f"A dot a person, up to the {PARTICIPANTS_DRAWN:,} most active; larger dots negotiated more.",
        "strip",
        "Condition",
        "First strike",
        "share",
        [point._replace(name=row.group["participant"]) for point, row in zip(points, rows, strict=True)],
        _NEEDS_PARTICIPANTS,
        page.conditions,
    )


def _learning(page: Canvas) -> Chart:
    bins = Bins.for_counts(page.drawn.interactions.select(col("ordinal").max()).item() or 1)
    points = page.by_bin("ordinal", bins, BY_KEY["first_strike"])
    return Chart(
        "learning-curve",
        "Learning curve",
        "Over each person's successive negotiations in a condition. Later points hold only those who stayed.",
        "line",
        "Negotiation number",
        "First strike",
        "share",
        points,
        _NEEDS_PARTICIPANTS,
        bins.labels,
    )

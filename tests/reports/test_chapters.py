"""What the chapters draw, without a server."""

import gc
import weakref

import pytest

from firststrike.analysis.query.query import is_parameter, read_query
from firststrike.analysis.query.selection import read_selection
from firststrike.reports.browsing.search import search
from firststrike.reports.chapters import compare, negotiation
from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.reports.charts.canvas import SERIES_DRAWN, Canvas
from tests.support.logs import analysis_of, messy_log, said
from tests.support.logs import negotiation as attempts

QUERIES = [
    ({}, "condition"),
    ({"condition": "x", "from": "2026-03-01T12:00"}, "condition"),
    ({"top_n": 1, "oracle": "accepted", "without": "session"}, "period"),
    ({}, "metadata.size"),
]


def listed(analysis, selection):
    """How many interactions the selection's link opens: it goes through a URL, as a click does."""
    pairs = selection.pairs()
    query = read_query(pair for pair in pairs if is_parameter(pair[0]))
    opened = analysis.changed(**vars(query))
    return search(opened.sample, read_selection(query, pairs, opened.measures)).total


@pytest.mark.parametrize(("query", "split"), QUERIES)
@pytest.mark.slow
def test_every_figure_opens_as_many_interactions_as_it_counts(query, split):
    events = [event | {"metadata": {"size": n % 40 or None}} for n, event in enumerate(messy_log(1, 200))]
    analysis = analysis_of(events, query, measures=[{"key": "size", "field": "metadata.size"}])
    canvas = Canvas(analysis, {"split": split})
    charts = [chart for chapter in CHAPTERS for chart in chapter.build(canvas).charts]
    points = [
        (chart.key, point) for chart in charts for point in chart.plot.points if point.row and point.selection
    ]
    assert len(points) > 60
    assert [key for key, point in points if listed(analysis, point.selection) != point.row.size] == []


def test_every_line_of_a_list_opens_as_many_interactions_as_its_first_count():
    analysis = analysis_of(messy_log(1, 200))
    listings = [
        listing
        for chapter in CHAPTERS
        for listing in chapter.build(Canvas(analysis)).listings
        if listing.behind
    ]
    assert len(listings) >= 3
    for listing in listings:
        counted = next(name for name, heading in listing.columns.items() if heading.unit == "count")
        for row in listing.rows.to_dicts():
            assert listed(analysis, listing.behind(row)) == row[counted], listing.key


def test_weighting_by_participant_holds_for_the_whole_negotiation_page():
    # By hand: p is understood at once 3 times in 3, and q 0 times in 1. Pooled that is 3/4; by person, 1/2.
    events = [*attempts(1), *attempts(1), *attempts(1), *attempts(2, "q")]
    content = negotiation.CHAPTER.build(Canvas(analysis_of(events, {"weight": "participant"})))
    plots = {chart.key: chart.plot for chart in content.charts}
    for key in ("path-lengths", "learning-curve"):
        assert plots[key].points[0].value == 0.5
        assert plots[key].written(plots[key].points[0]).counts == "mean of 2 people"


def test_compare_draws_the_only_comparable_condition_however_small():
    busy = [said(condition=f"c{n}") for n in range(SERIES_DRAWN) for _ in range(3)]
    events = [said(condition="base", latency_ms=1), *busy, said(condition="small", latency_ms=2)]
    charts = compare.CHAPTER.build(Canvas(analysis_of(events))).charts
    assert {point.series for point in charts[0].plot.points} == {"small"}


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.slug)
def test_a_chapters_rows_are_freed_without_waiting_for_a_garbage_collection(chapter):
    canvas = Canvas(analysis_of(messy_log(1)), {})
    rows = weakref.ref(canvas.analysis.sample)
    gc.disable()
    try:
        chapter.content(canvas)
        del canvas
        assert rows() is None
    finally:
        gc.enable()

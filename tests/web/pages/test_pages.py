import json
import re

import plotly.graph_objects as go
import pytest

from firststrike.web.pages.navigation import TABS
from tests.support.logs import messy_log, said
from tests.support.pages import page_of
from tests.support.servers import read_csv


@pytest.fixture(scope="module")
def messy(server):
    study = server.new_study()
    study.post(messy_log(1, 300))
    return study


def total(page):
    return int(re.search(r'id="total">([\d,]+)', page)[1].replace(",", ""))


@pytest.mark.parametrize("path", ["", "accuracy", "negotiation", "speed"])
def test_each_chart_is_valid_plotly_and_downloads_as_its_table(messy, path):
    charts = page_of(messy, path)("figure")
    assert len(charts) >= 2
    for chart in charts:
        assert go.Figure(json.loads(chart.script.string)).data
        assert len(read_csv(messy.html(path, csv=chart["id"]).encode())) == len(chart.select("tbody tr"))


@pytest.mark.parametrize(
    "filters", [{}, {"condition": "nobody"}, {"condition": "mute"}, {"oracle": "accepted", "top_n": 50}]
)
@pytest.mark.parametrize("tab", TABS.values(), ids=lambda tab: tab.title)
def test_every_page_answers_under_any_filter(messy, tab, filters):
    assert f"<title>{tab.title}" in messy.html(tab.path, **filters)


def test_the_accuracy_page_names_its_evidence_and_offers_clicks_alone(messy):
    assert all(
        words in messy.html("accuracy")
        for words in ("Judged by clicks and some known right answers", "What clicks alone would say")
    )


def test_search_sort_and_page(study):
    study.post([said(text=f"Ärger (n°{n})", latency_ms=n) for n in range(60)] + [said(text="other", id="x1")])
    assert total(study.html("interactions", q="ärger (")) == 60
    assert total(study.html("interactions", q="x1")) == 1
    assert total(study.html("interactions", q=".*")) == 0
    second = study.html("interactions", q="ärger", sort="slowest", page=2)
    assert re.findall(r"n°(\d+)", second) == [str(n) for n in range(9, -1, -1)]


def test_a_transcript_shows_every_attempt_with_the_accepted_and_right_candidates(study):
    offered = list("abcdefg")
    study.post(
        [
            said(text="first try", candidates=offered),
            said(text="second try", candidates=offered, accepted="g", oracle=["f"]),
        ]
    )
    page = study.html("negotiations/2")
    assert page.index("first try") < page.index("second try")
    assert page.count('<li value="7"') == 2
    assert re.search(r"<code>f</code></span>\s*<span[^>]*>✓ right", page)
    assert re.search(r"<code>g</code></span>\s*<span[^>]*>accepted", page)

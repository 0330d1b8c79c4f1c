"""Every figure opens exactly the rows that it counts."""

import json
import re
from urllib.parse import urlsplit

import pytest

from firststrike.web.pages.navigation import TABS
from tests.support.logs import START, messy_log, negotiation, said
from tests.support.pages import follow, listed, page_of, words
from tests.support.servers import read_csv

DAY = 86_400
GOLD = "(S (A (N a) (N b)) (N c))"


@pytest.fixture(scope="module")
def varied(server):
    """It has something for every page."""
    study = server.new_study(criteria=[{"measure": "first_strike", "at_least": 0.5}])
    parses = [GOLD, "(S (N a) (B (N b) (N c)))", "(S (N a) (N b) (N c))"]
    parsed = [
        said(
            condition="xy"[n % 2],
            time=START + 9000 + n,
            oracle=["a"],
            oracle_slots={"city": "Oslo"},
            oracle_tree=GOLD,
            candidates=[{"id": "a", "tree": parses[n % 3], "slots": {"city": "Os" * n}, "score": n / 10}],
        )
        for n in range(6)
    ]
    study.post([*messy_log(1, 60), *parsed])
    return study


@pytest.mark.parametrize(
    "filters", [{"from": "2026-03-01T09:40"}, {"condition": "x", "top_n": 1, "split": "situation"}]
)
@pytest.mark.slow
def test_every_figure_on_every_page_opens_as_many_rows_as_it_counts(varied, filters):
    pages = {path: page_of(varied, path, **filters) for path in TABS}
    links = {
        (link["href"], int(link["data-rows"]))
        for page in pages.values()
        for link in page("a", {"data-rows": True})
    }
    assert len(links) > 150
    assert {"", "accuracy", "negotiation", "speed", "trees", "diagnose", "scale-up", "health"} <= {
        path for path, page in pages.items() if page.select("a[data-rows]")
    }

    def opened(href):
        return int(re.search(r'id="total">(\d+)', varied.http.get(href).text)[1])

    assert [(href, rows) for href, rows in links if opened(href) != rows] == []


@pytest.mark.parametrize("path", ["", "accuracy", "negotiation", "speed", "trees"])
def test_a_click_in_a_chart_leads_where_its_table_does(varied, path):
    charts = page_of(varied, path)("figure")
    assert charts
    for chart in charts:
        traces = json.loads(chart.script.string)["data"]
        clicked = {link for trace in traces for link in trace.get("customdata", []) if link}
        assert clicked <= {link["href"] for link in chart.select("table a")}, chart["id"]


def test_a_point_over_time_keeps_within_the_dates_that_were_chosen(study):
    # Five a day for 100 days. The filter starts on a Sunday, so its first week has one day: by hand, 5.
    days = (
        said(f"p{n}", time=START + day * DAY + n, outcome="accept") for day in range(100) for n in range(5)
    )
    study.post(list(days))
    page = page_of(study, **{"from": "2026-03-08", "to": "2026-05-22"})
    assert listed(follow(study, page.select_one("#first_strike-over-time table a"))) == 5


def test_a_path_length_opens_its_negotiations_under_a_heading_that_says_so(study):
    study.post([*negotiation(1), *negotiation(3), said(outcome="give_up")])
    opened = follow(study, page_of(study).select_one("#tile-path_length a.value"))
    assert words(opened.h1) == "Behind path length"
    assert words(opened.select_one("#total")) == "2 negotiations"


def test_a_point_of_recall_against_n_leaves_no_hidden_filter_on_other_pages(varied):
    link = page_of(varied, "accuracy").select_one("#recall-against-n table a")
    opened = follow(varied, link)
    assert not any("top_n" in entry["href"] for entry in opened.select(".side a"))


@pytest.mark.parametrize("path", TABS)
def test_every_page_shows_a_filter_that_it_carries_and_can_remove_it(varied, path):
    chips = page_of(varied, path, top_n=1).select("a.chip")
    assert [urlsplit(chip["href"]).query for chip in chips] == [""]


def test_the_form_of_exclusions_keeps_the_filter(varied):
    form = page_of(varied, "exclusions", condition="x").select_one("form.inline-form")
    assert "condition=x" in form["action"]


def test_the_export_of_a_search_holds_what_is_listed(study):
    study.post([said(text=text) for text in ("red", "green", "dark red")])
    button = page_of(study, "interactions", q="red").select_one(".actions a")
    assert sorted(row["text"] for row in read_csv(study.http.get(button["href"]).content)) == [
        "dark red",
        "red",
    ]

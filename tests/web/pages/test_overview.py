"""The overview, the side bar and the list of studies lead with what was found."""

import pytest
from bs4 import BeautifulSoup

from tests.support.logs import messy_log, negotiation, said
from tests.support.pages import figure, page_of, words


def two_conditions():
    """By hand: eight people are understood at once in 1 of 4 or 2 of 4 with old, and 4 of 4 with new."""
    events = []
    for person in range(8):
        for condition, hits in (("old", 1 + person % 2), ("new", 4)):
            outcomes = ["accept"] * hits + ["give_up"] * (4 - hits)
            events += [said(f"p{person}", condition=condition, outcome=outcome) for outcome in outcomes]
    return events


def entries(study):
    return [words(link) for link in page_of(study).select(".side a")]


def test_the_finding_gives_each_condition_and_never_their_blend(study):
    study.post(two_conditions())
    page = page_of(study)
    assert words(page.select_one("#finding")).startswith(
        "First strike was 37.5% with old and 100.0% with new. Clear already: going by 8 participants"
    )
    assert "+62.5" in words(page.select_one("#tile-first_strike .difference"))
    assert "68.8%" not in words(page.main)


def test_the_primary_measure_leads_and_first_strike_keeps_its_place(server):
    study = server.new_study(primary=["completion"])
    study.post(two_conditions())
    assert [tile["id"] for tile in page_of(study).select(".tile")][:2] == [
        "tile-completion",
        "tile-first_strike",
    ]


@pytest.mark.parametrize("primary", [[], ["completion"], ["latency_p50"]])
@pytest.mark.parametrize("rated", ["speed_rating", "overall_speed_rating"])
def test_perceived_speed_stands_beside_wall_time(server, primary, rated):
    study = server.new_study(primary=primary)
    study.post([event | {"latency_ms": 100} for event in two_conditions()])
    rating = {"participant": "p0", "condition": "old", "speed_rating": 4}
    study.post(rating | ({"text": "t"} if rated == "speed_rating" else {"type": "rating"}))
    tiles = [tile["id"].removeprefix("tile-") for tile in page_of(study).select(".tile")]
    assert tiles[tiles.index("latency_p50") + 1] == rated


def test_a_difference_that_allows_for_order_stands_beside_the_plain_one(study):
    # By hand: the medians are 100 and 110 ms. The two orders differ by 10 and 1,010 ms, whose mean is 510.
    people = {"p": ("ab", 110), "q": ("ab", 110), "r": ("ba", 1110)}
    study.post(
        [
            said(name, condition=side, latency_ms=wait if side == "b" else 100)
            for name, (order, wait) in people.items()
            for side in order
            for _ in range(12)
        ]
    )
    tile = words(page_of(study).select_one("#tile-latency_p50"))
    assert "+510 ms" in tile
    assert "Allowing for order. Without that, +10.0 ms." in tile


def test_a_chart_of_a_few_days_has_no_tick_within_a_day(study, tab):
    days = [f"2026-03-0{day}T12:00:00Z" for day in (2, 3, 5)]
    study.post([said(f"p{n}", time=day, latency_ms=100 + n) for day in days for n in range(8)])
    ticks = tab.open(study.url).locator("#latency_p50-over-time .xtick").all_text_contents()
    assert ticks == ["Mar 22026", "Mar 3", "Mar 4", "Mar 5"]


def test_a_log_with_no_outcomes_leads_with_accuracy_and_has_no_empty_tile(hint3):
    page = page_of(hint3)
    assert words(page.select_one("#finding")).startswith("Accuracy ran from")
    assert "Not measured" not in words(page.main)


def test_rejected_events_and_too_few_people_need_attention(study):
    study.post([*negotiation(2), {"text": 1, "outcome": "maybe"}])
    attention = words(page_of(study).select_one("#attention"))
    assert "1 event was rejected" in attention
    assert "only 1 participant" in attention


def test_a_log_that_holds_only_accepts_is_warned_of(study):
    study.post([said(f"p{n}", outcome="accept") for n in range(30)])
    assert "accept" in words(page_of(study).select_one("#attention"))


def test_a_huge_interval_is_said_to_be_from_too_few_people(study):
    study.post([*negotiation(1, "p"), *negotiation(2, "q"), *negotiation(1, "p")])
    assert "Too few people to tell" in words(page_of(study).select_one("#tile-path_length"))


def test_a_pilots_interval_is_drawn_whole(study):
    waits = {"p": [120, 130, 150], "q": [300, 310, 330], "r": [340, 400, 1400]}
    study.post(
        [
            said(name, condition=side, latency_ms=wait)
            for side in "xy"
            for name in waits
            for wait in waits[name]
        ]
    )
    (median,) = (row for row in study.report(condition="x")["rows"] if row["metric"] == "latency_p50")
    drawn = figure(page_of(study), "latency_p50-by-condition")
    assert 2 * median["value"] < median["high"] <= drawn["layout"]["xaxis"]["range"][1]


def test_long_names_that_differ_only_at_the_end_are_told_apart(study):
    names = [f"accounts/example/models/large-instruct-model-with-a-long-name-{end}" for end in "abc"]
    study.post([said(condition=name, outcome="accept") for name in names])
    page = page_of(study, "negotiation")
    assert len({trace["name"] for trace in figure(page, "path-lengths")["data"]}) == 3
    assert (
        len({words(heading) for heading in page.select_one(".measures").select("thead .num:has(.dot)")}) == 3
    )


@pytest.mark.parametrize(
    ("name", "logged"), [("vox", "outcome"), ("hint3", "oracle"), ("hint3", "candidates")]
)
def test_no_page_asks_for_what_was_logged(request, name, logged):
    study = request.getfixturevalue(name)
    assert logged not in [words(code) for code in page_of(study).select("#unlocks code")]
    for path in ("accuracy", "diagnose"):
        assert "Log " not in words(page_of(study, path).main)


def test_one_panel_says_what_else_could_be_logged(study):
    study.post(said(outcome="accept"))
    assert "Wall time Send latency_ms" in words(page_of(study).select_one("#unlocks"))


def test_an_empty_study_has_only_the_pages_that_set_it_up(study):
    assert entries(study) == ["Overview", "Connect", "Design", "Settings", "Data health"]


def test_the_demo_has_a_dozen_entries(demo):
    assert len(entries(demo)) == 12


def test_a_study_with_no_trees_has_no_page_for_them(study):
    study.post(messy_log(1))
    tabs = [words(link) for link in page_of(study, "accuracy").select(".tabs a")]
    assert "Speed" in tabs
    assert "Trees" not in tabs


def test_a_studys_card_gives_its_figures_people_and_problems(install):
    server = install.serve()
    study = server.new_study()
    study.post([*two_conditions(), {"outcome": "maybe"}])
    card = words(BeautifulSoup(server.http.get("/").text, "html.parser").select_one(".studies"))
    assert all(
        part in card
        for part in ("8 participants", "37.5% vs 100.0%", "1 event was rejected", "Last received")
    )


def test_the_scorecard_fails_a_slow_condition_that_pooling_would_hide(server):
    study = server.new_study(criteria=[{"measure": "latency_p50", "at_most": 500}])
    sizes = {"fast": (100, 9), "slow": (2000, 2)}
    study.post(
        [
            said(f"p{person}", condition=name, latency_ms=wait + person + n)
            for name, (wait, count) in sizes.items()
            for person in range(12)
            for n in range(count)
        ]
    )
    rows = page_of(study, "scale-up").select("#scorecard tbody tr")
    assert {words(row.th): words(row.select_one(".badge")) for row in rows} == {
        "fast": "met",
        "slow": "not met",
    }


def test_bracket_errors_are_counted_for_each_parser(study):
    gold, flat = "(S (A (N a) (N b)) (N c))", "(S (N a) (N b) (N c))"
    parsers = ["one", "two", "two"]
    study.post(
        [said(condition=name, oracle_tree=gold, candidates=[{"id": "p", "tree": flat}]) for name in parsers]
    )
    traces = figure(page_of(study, "trees"), "missing-by-label")["data"]
    assert {trace["name"]: trace["y"] for trace in traces} == {"one": [1], "two": [2]}

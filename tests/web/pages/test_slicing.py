"""Splitting, filtering and slots, as a reader meets them in a browser."""

import html
import re

import pytest
from playwright.sync_api import expect

from firststrike.web.pages.navigation import TABS
from tests.support.logs import messy_log, said

MARKUP = '<img src=x onerror=alert(1)>&amp;"'
SPLIT_PAGES = [tab.path for tab in TABS.values() if tab.can_split]


def split_by(tab, name):
    tab.page.locator("summary", has_text="Split by").click()
    tab.page.locator(".split").get_by_role("link", name=name, exact=True).click()
    tab.page.wait_for_url(re.compile("split="))
    return tab.drawn()


@pytest.mark.slow
def test_slurp_is_split_by_scenario_and_stays_so_on_the_next_page(tab, slurp):
    tab.open(slurp.url)
    page = split_by(tab, "scenario")
    expect(page.locator("#exact_match-by-metadata")).to_contain_text("calendar")
    page.get_by_role("link", name="Measures", exact=True).click()
    expect(page.locator("main")).to_contain_text("12 largest of 18 values of scenario")


@pytest.mark.slow
def test_slurps_words_are_split_into_bins(tab, slurp):
    tab.open(f"{slurp.url}/accuracy")
    legend = split_by(tab, "words").locator("#recall-against-n .legendtext").all_text_contents()
    assert legend == ["up to 4", "5 to 6", "7", "8 to 9", "over 9"]


@pytest.mark.slow
def test_any_key_is_two_clicks_from_being_a_filter(tab, slurp):
    page = tab.open(slurp.url)
    page.locator("summary", has_text="More").click()
    page.get_by_role("link", name="scenario", exact=True).first.click()
    page.get_by_label("alarm", exact=True).check()
    page.get_by_role("button", name="Apply").first.click()
    expect(page).to_have_url(re.compile(r"metadata\.scenario=alarm"))
    expect(page.locator(".chip")).to_contain_text("scenario: alarm")


@pytest.fixture(scope="module")
def varied(server):
    study = server.new_study(
        measures=[{"key": "size", "field": "metadata.size", "label": MARKUP, "better": "lower"}]
    )
    slots = {
        "candidates": [{"id": "a", "slots": {MARKUP: MARKUP}}],
        "oracle": ["a"],
        "oracle_slots": {MARKUP: 1},
    }
    study.post(
        [
            event | {"metadata": {"size": n, "request": f"r{n}", MARKUP: [MARKUP, "plain", None][n % 3]}}
            for n, event in enumerate([said(**slots), *messy_log(1)])
        ]
    )
    return study


@pytest.mark.parametrize(
    "name", ["participant", "day", "attempt", "period", "parser_version", "metadata.size", "metadata.request"]
)
def test_every_page_of_results_takes_any_split(varied, name):
    for path in SPLIT_PAGES:
        assert "Split by" in varied.html(path, split=name, by="situation", measure="custom.size")


@pytest.mark.slow
def test_keys_values_and_slots_stay_text(tab, varied):
    split = varied.http.build_request("GET", "/", params={"split": f"metadata.{MARKUP}"}).url.query.decode()
    for path in [*SPLIT_PAGES, "negotiations/1", "exclusions", "settings"]:
        page = tab.open(f"{varied.url}/{path}".rstrip("/") + f"?{split}")
        assert (page.locator("main img").count(), MARKUP in page.text_content("main")) == (0, True), path


@pytest.mark.parametrize(
    ("listing", "count"), [("worst-slices", "Size"), ("slots", "Inputs"), ("why-wrong", "Inputs")]
)
def test_a_row_of_diagnose_opens_the_interactions_that_it_counts(tab, slurp, listing, count):
    table = tab.open(f"{slurp.url}/diagnose?condition=sfid").locator(f"#{listing}")
    place = table.locator("thead th").all_text_contents().index(count)
    for row in table.locator("tbody tr").all()[:8]:
        listed = html.unescape(slurp.http.get(row.locator("a").first.get_attribute("href")).text)
        assert re.search(rf"\b{row.locator('th, td').nth(place).text_content().strip()} interactions", listed)


WRONG = said(
    id="i",
    candidates=[{"id": "alarm", "slots": {"day": "mon", "time": 8, "tone": "bell"}}],
    oracle=["alarm"],
    oracle_slots={"day": "mon", "time": 7, "room": "attic"},
)


def test_a_transcript_shows_a_call_with_its_faults_marked(tab, study):
    study.post(WRONG)
    assert tab.open(f"{study.url}/negotiations/1").inner_text("code.call") == (
        "alarm(day=mon, time=8 wrong, should be 7, tone=bell extra, room=attic missing)"
    )


def test_a_labeler_corrects_the_parsers_slots_by_keyboard(tab, study):
    study.post(WRONG | {"oracle_slots": None})
    page = tab.open(f"{study.url}/label?labeler=x")
    expect(page.locator("#options")).to_contain_text("alarm")
    page.keyboard.press("1")
    expect(page.locator("#slots")).to_have_value("day = mon\ntime = 8\ntone = bell")
    page.keyboard.press("s")
    page.keyboard.press("Control+a")
    page.keyboard.type("time = 8\nnote = a = b")
    page.keyboard.press("Escape")
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        page.keyboard.press("Enter")
    assert study.get("labels").json()[0]["oracle_slots"] == {"time": "8", "note": "a = b"}


@pytest.mark.parametrize("judges_slots", [True, False])
def test_a_labeler_who_only_confirms_the_id_leaves_the_logged_slots_standing(tab, study, judges_slots):
    study.post(WRONG)
    before = study.values()
    page = tab.open(f"{study.url}/label?labeler=x")
    page.get_by_label("Judge the slots too").set_checked(judges_slots)
    page.keyboard.press("1")
    with page.expect_response(lambda reply: reply.request.method == "POST"):
        page.keyboard.press("Enter")
    assert (study.get("labels").json()[0]["oracle_slots"] is not None, study.values()) == (
        judges_slots,
        before,
    )

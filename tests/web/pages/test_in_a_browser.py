import subprocess

import pytest
from playwright.sync_api import expect

from firststrike.web.pages.navigation import TABS
from tests.support.logs import messy_log, said

MARKUP = '<img src=x onerror=alert(1)><b>&amp;</script>"'
LINK = '<a href="//x.test">%{x}</a>'
MARKS = "(plots) => plots.map((plot) => plot.querySelectorAll('.point, .hm').length)"


def visit_every_page(tab, study):
    """Returns how many charts were drawn."""
    drawn = 0
    for path in [*TABS] + ["negotiations/1"] * bool(study.report()["counts"]["interactions"]):
        page = tab.open(f"{study.url}/{path}".rstrip("/"))
        marks = page.locator(".plot").evaluate_all(MARKS)
        assert all(marks), path
        drawn += len(marks)
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), path
        assert page.locator("main img, .plot a, main b:text-is('&')").count() == 0
    return drawn


@pytest.mark.parametrize("name", ["vox", "hint3", "slurp"])
@pytest.mark.slow
def test_every_page_with_real_data(tab, request, name):
    assert visit_every_page(tab, request.getfixturevalue(name)) >= 3


@pytest.mark.slow
def test_every_page_with_no_data(tab, study):
    # Only the plan needs no data.
    assert visit_every_page(tab, study) == 1
    assert "what else you could log" in tab.open(f"{study.url}/speed").inner_text("main")
    assert study.slug in tab.open(study.server.url).inner_text("main")
    expect(tab.open(f"{study.server.url}/docs").locator("main")).to_contain_text("Post events")


@pytest.mark.slow
def test_markup_stays_text_on_every_page_at_phone_width_in_the_dark(tab, server):
    study = server.new_study(title=MARKUP, speed_question=MARKUP)
    names = {"x": MARKUP, "y": LINK, "p": MARKUP, "one": MARKUP}
    events = [
        event
        | {
            key: names.get(event.get(key), event.get(key))
            for key in ("condition", "participant", "situation")
            if key in event
        }
        for event in messy_log(1)
    ]
    hostile = said(
        MARKUP, id=MARKUP, text=MARKUP, candidates=[{"id": MARKUP, "label": MARKUP}], **{MARKUP: MARKUP}
    )
    study.post([hostile | {"accepted_rank": 1}, *events, {"text": MARKUP, "outcome": MARKUP}])
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.page.emulate_media(color_scheme="dark")
    assert visit_every_page(tab, study) >= 15
    assert tab.open(f"{study.url}/negotiations/1").inner_text(".said") == MARKUP
    legend = tab.open(f"{study.url}/speed").locator("#ratings .legendtext").all_text_contents()
    assert LINK in legend
    assert f"{MARKUP[:19]}…{MARKUP[-20:]}" in legend


@pytest.mark.slow
def test_no_page_is_wider_than_a_phone_in_a_very_wide_font(tab, study):
    study.post(
        [event | {"condition": event.get("condition", "") * 60} for event in messy_log(1) if "text" in event]
    )
    tab.page.set_viewport_size({"width": 390, "height": 800})
    for path in TABS:
        page = tab.open(f"{study.url}/{path}".rstrip("/"))
        # Monospace with letters spaced out is wider than any font that a machine may fall back on.
        page.add_style_tag(content=":root { --font: monospace; } * { letter-spacing: 0.05em; }")
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 390, path


@pytest.mark.slow
def test_a_new_study_takes_its_curl_command_and_then_stays_live_until_paused(tab, server):
    tab.skip_waiting()
    page = tab.open(server.url)
    page.get_by_label("Title").fill("Command bar pilot")
    page.keyboard.press("Enter")
    subprocess.run(["bash", "-c", page.inner_text("#curl")], check=True, capture_output=True)
    expect(page.get_by_text("the trial arrived")).to_be_visible(timeout=20_000)
    study = server.study("command-bar-pilot")
    study.post(said(outcome="accept"))
    tile = page.locator("#tile-first_strike .value")
    expect(tile).to_have_text("100.0%", timeout=20_000)
    study.post(said(outcome="give_up"))
    expect(tile).to_have_text("50.0%", timeout=20_000)
    page.get_by_role("button", name="Live").click()
    study.post([said(outcome="give_up")] * 2)
    page.wait_for_timeout(1000)
    expect(tile).to_have_text("50.0%")
    page.get_by_role("button", name="Paused").click()
    expect(tile).to_have_text("25.0%", timeout=20_000)


@pytest.mark.slow
def test_filter_define_download_and_follow_a_bar(tab, study):
    study.post(messy_log(1))
    page = tab.open(f"{study.url}/negotiation")
    page.get_by_label("What First strike means").click()
    expect(page.locator(":popover-open")).to_contain_text("first_strike")
    page.keyboard.press("Escape")
    page.locator("summary:text-is('Condition')").click()
    page.get_by_label("x", exact=True).check()
    page.get_by_label("Filters").get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Negotiation", exact=True).click()
    expect(page).to_have_url(f"{study.url}/negotiation?condition=x")
    with tab.drawn().expect_download() as download:
        page.locator("#path-lengths").get_by_role("button", name="SVG").click()
    assert download.value.path().read_text().startswith("<svg")
    page.locator("#path-lengths .point").first.click(force=True)
    expect(page.locator("main")).to_contain_text("Attempts: 1")


@pytest.mark.slow
def test_settings_and_deletion(tab, study):
    page = tab.open(f"{study.url}/settings")
    page.get_by_label("Speed scale").fill("3")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_role("alert")).to_contain_text("“Fast enough from” (4) is above “Speed scale” (3).")
    page.get_by_label("Fast enough from").fill("2")
    page.get_by_role("button", name="Save settings").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert study.report()["settings"]["speed_scale"] == 3
    for typed, status in (("wrong", 200), (study.slug, 404)):
        page.get_by_label("to confirm").fill(typed)
        with page.expect_navigation():
            page.get_by_role("button", name="Delete study").click()
        study.get("report", status)
    tab.expect_failed_requests()


def test_a_page_of_results_takes_in_a_condition_that_arrives_while_it_is_open(tab, study):
    tab.skip_waiting()
    study.post(said(condition="old", outcome="accept"))
    page = tab.open(f"{study.url}/negotiation?condition=new")
    expect(page.get_by_text("No interaction passes")).to_be_visible()
    study.post([said(condition=name, outcome="accept") for name in ("new", "newer")])
    expect(page.get_by_text("No interaction passes")).to_have_count(0, timeout=20_000)
    expect(page.get_by_label("newer", exact=True)).to_have_count(1)

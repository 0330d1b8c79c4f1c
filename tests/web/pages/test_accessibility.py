"""Every page works with a screen reader, by keyboard and on a phone."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect

from firststrike.web.pages.navigation import TABS
from tests.support.browser import ALL_DRAWN, Tab, sign_in
from tests.support.logs import messy_log

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
# A table's rows are all alike, and axe takes seconds over thousands of them.
SERIOUS = """async (onlyColors) => {
  for (const row of document.querySelectorAll("details:not([open]) tbody tr:nth-child(n + 4)")) row.remove();
  for (const details of document.querySelectorAll("details:not(.menu)")) details.open = true;
  const isWanted = ({ impact, tags }) =>
    ["serious", "critical"].includes(impact) && (!onlyColors || tags.includes("cat.color"));
  const unwanted = axe._audit.rules.filter((rule) => !isWanted(rule));
  const rules = Object.fromEntries(unwanted.map(({ id }) => [id, { enabled: false }]));
  const { violations } = await axe.run({ rules, resultTypes: ["violations"] });
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].failureSummary}`);
}"""


@pytest.fixture(scope="module")
def reader(chromium):
    """One tab for all the pages that are only read, since a new one takes seconds to load Plotly."""
    tab = Tab(chromium)
    yield tab
    tab.context.close()


def violations(tab, url):
    tab.faults.clear()
    tab.page.emulate_media(color_scheme="light")
    page = tab.open(url)
    page.evaluate(AXE)
    light = page.evaluate(SERIOUS, False)
    # The dark theme changes nothing but colors.
    page.emulate_media(color_scheme="dark")
    page.locator("html[data-theme=dark]").wait_for()
    return [*light, *(f"dark {violation}" for violation in page.evaluate(SERIOUS, True)), *tab.faults]


@pytest.mark.parametrize("path", [*TABS, "negotiations/846"])
@pytest.mark.slow
def test_axe_finds_nothing_serious_on_a_page_of_the_demo(reader, demo, path):
    assert violations(reader, f"{demo.url}/{path}".rstrip("/")) == []


@pytest.mark.parametrize("path", ["/", "/playground", "/sign-in"])
def test_axe_finds_nothing_serious_outside_a_study(reader, demo, path):
    assert violations(reader, demo.server.url + path) == []


def test_axe_finds_nothing_serious_in_a_new_study(reader, study):
    assert violations(reader, study.url) == []


def test_axe_would_find_faint_text_and_a_nameless_button(tab, study):
    page = tab.open(study.url)
    page.evaluate("() => { document.querySelector('h1').style.color = '#eee'; }")
    page.evaluate("() => document.body.append(document.createElement('button'))")
    page.evaluate(AXE)
    assert [
        [violation.partition(":")[0] for violation in page.evaluate(SERIOUS, only_colors)]
        for only_colors in (False, True)
    ] == [["button-name", "color-contrast"], ["color-contrast"]]


def tab_to(page, target):
    for _ in range(120):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {target}")


@pytest.mark.slow
def test_the_keyboard_alone_filters_and_opens_what_a_bar_counts(tab, study):
    study.post(messy_log(1))
    page = tab.open(f"{study.url}/negotiation")
    for target, key in (
        (page.locator("summary:text-is('Condition')"), "Enter"),
        (page.get_by_label("x", exact=True), "Space"),
        (page.get_by_label("Filters").get_by_role("button", name="Apply"), "Enter"),
    ):
        tab_to(page, target)
        page.keyboard.press(key)
    page.wait_for_url("**condition=x**")
    for target in (page.locator("#path-lengths summary"), page.locator("#path-lengths table a").first):
        tab_to(tab.drawn(), target)
        page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("Attempts: 1")


@pytest.fixture(scope="module")
def phone(chromium, server):
    study = server.new_study(title="On a phone")
    study.post(messy_log(1))
    context = chromium.new_context(viewport={"width": 390, "height": 700}, is_mobile=True, has_touch=True)
    sign_in(context, server)
    page = context.new_page()
    page.goto(f"{study.url}/negotiation")
    page.wait_for_function(ALL_DRAWN)
    yield page
    context.close()


def test_a_phone_shows_the_studys_name(phone):
    phone.evaluate("() => scrollTo(0, 0)")
    expect(phone.locator(".crumb")).to_be_in_viewport()
    expect(phone.locator(".crumb")).to_have_text("On a phone")


def test_a_swipe_that_starts_in_a_chart_scrolls_the_page(phone):
    plot = phone.locator(".plot").first
    plot.scroll_into_view_if_needed()
    box, before = plot.bounding_box(), phone.evaluate("scrollY")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    touches = phone.context.new_cdp_session(phone)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
        touches.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y - 20 * step}]}
        )
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    phone.wait_for_function(f"() => scrollY > {before + 50}")

"""What holds on every page: how it asks, where its message shows, and what its links carry."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from firststrike.reports.chapters.catalog import CHAPTERS
from firststrike.web.pages.navigation import TABS, path_of
from tests.support.logs import said
from tests.support.pages import listed, page_of, words

EVERY_PAGE = [*TABS, "negotiations/846"]
CUT_OFF = """() => {
  for (const details of document.querySelectorAll("details:not(.menu)")) details.open = true;
  const cut = [...document.querySelectorAll(".scroll")].filter((box) => box.scrollWidth > box.clientWidth + 1);
  return cut.map((box) => box.querySelector("thead").textContent);
}"""


def test_nothing_is_removed_until_the_question_is_answered(tab, server):
    study = server.new_study(tasks=[{"id": "one"}])
    page = tab.open(f"{study.url}/design")
    page.get_by_label("Remove one").click()
    expect(page.get_by_role("dialog")).to_contain_text("Remove the task “one”")
    # Enter, pressed out of habit, cancels.
    page.keyboard.press("Enter")
    page.get_by_label("Remove one").click()
    assert len(study.http.get(study.path).json()["tasks"]) == 1
    page.get_by_role("button", name="Yes, go on").click()
    expect(page.get_by_role("status")).to_have_text("Removed.")
    assert study.http.get(study.path).json()["tasks"] == []


@pytest.mark.parametrize(("again", "role"), [("p", "status"), ("q", "alert")])
def test_a_message_shows_together_with_a_form_that_is_far_down(tab, study, again, role):
    study.post(said("p"))
    page = tab.open(f"{study.url}/settings")
    page.get_by_label("Participant to erase").fill("p")
    page.get_by_label("Their name again").fill(again)
    page.keyboard.press("Enter")
    expect(page.get_by_role(role)).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Participant to erase")).to_be_in_viewport()
    tab.expect_failed_requests()


def test_a_message_shows_once(study):
    saved = study.http.post(f"{study.page}/settings", data={"title": "New"}, follow_redirects=True)
    assert ['id="message"' in html for html in (saved.text, study.html("settings"))] == [True, False]


@pytest.mark.parametrize("path", EVERY_PAGE)
def test_every_link_and_form_keeps_the_split(demo, path):
    page = page_of(demo, path, split="situation", condition="concepts")
    targets = [link["href"] for link in page.select("a[href]:not(.split a)")]
    targets += [form["action"] for form in page.select("form[method=post]")]
    # Some links choose another split.
    ours = [urlsplit(target) for target in targets if target.startswith(demo.page)]
    assert [url.geturl() for url in ours if "split" not in parse_qs(url.query)] == []
    assert all(form.select("[name=split]") for form in page.select("form[method=get]"))
    assert all("condition=concepts" in link["href"] for link in page.select(".side a, .tabs a"))


@pytest.mark.parametrize("path", [path_of(chapter) for chapter in CHAPTERS])
def test_a_filter_that_matches_nothing_does_not_pass_for_missing_data(demo, path):
    last = page_of(demo, path, participant="nobody").select("#results > *")[-1]
    assert words(last).startswith("No interaction passes these filters")


def test_a_filter_that_is_undone_with_back_stays_undone(tab, study):
    study.post([said(name, condition=name) for name in "xy"])
    page = tab.open(f"{study.url}/interactions")
    for menu, name in (("Condition", "condition"), ("Participant", "participant")):
        page.locator(f"summary:text-is('{menu}')").click()
        page.locator(f"[name={name}][value=x]").check()
        page.get_by_role("button", name="Apply").click()
        expect(page).to_have_url(f"{study.url}/interactions?{name}=x")
        page.go_back()


def test_a_filter_offers_the_events_that_have_no_value(tab, study):
    study.post([said(metadata={"os": "mac"}), said(), said()])
    page = tab.open(f"{study.url}/interactions?pick=metadata.os")
    for is_chosen, total in ((True, "2 interactions"), (False, "3 interactions")):
        page.get_by_label("(none)").set_checked(is_chosen)
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("#total")).to_have_text(total)
        if is_chosen:
            page.locator("summary:text-is('os')").click()


def test_a_trailing_space_in_a_filter_counts_only_if_it_was_logged(study):
    study.post([said("p05"), said("p06"), said("p06 "), said("p06 ")])
    assert [listed(page_of(study, "interactions", participant=name)) for name in ("p05 ", "p06 ")] == [1, 2]


def test_a_file_for_sharing_explains_a_filter_that_it_cannot_take(tab, demo):
    page = tab.open(f"{demo.url}/export?metadata.device=phone")
    page.get_by_label("report.csv for sharing").click()
    expect(page.get_by_role("alert")).to_contain_text("It has no 'device'.")
    tab.expect_failed_requests()


@pytest.mark.slow
def test_no_table_of_the_demo_is_cut_off_on_a_laptop(tab, demo):
    tab.page.set_viewport_size({"width": 1280, "height": 720})
    cut = {path: tab.open(f"{demo.url}/{path}".rstrip("/")).evaluate(CUT_OFF) for path in TABS}
    assert {path: tables for path, tables in cut.items() if tables} == {}

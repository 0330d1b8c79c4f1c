"""People take a hosted study in a browser. Expected figures are hand arithmetic."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import Tab
from tests.support.hosting import QUESTIONNAIRES, Participant, host, hosted, link_to
from tests.support.servers import wait_for

ALARM = "Set alarm wake time: 7:00"


@pytest.fixture
def prolific():
    """A stand-in for the return address, and the paths at which people came back."""
    returns = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            returns.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}", returns
        site.shutdown()


@pytest.fixture
def other_tab(chromium):
    tab = Tab(chromium)
    yield tab
    tab.context.close()


def take_it_all(person, *, how, at_each_screen=lambda: None):
    at_each_screen()
    person.begin()
    at_each_screen()
    person.answer(30)
    for _ in range(2):
        for number in (1, 2):
            how(person)
            if number == 1:
                at_each_screen()
                person.answer("4")
        person.answer("5")
    at_each_screen()
    person.answer("The one in part 2")
    person.sees("Thank you")
    at_each_screen()


def at_once(person):
    person.say("wake me")
    person.press(ALARM)


def second_try(person):
    person.say("nothing")
    at_once(person)


def giving_up(person):
    person.say("wake me")
    person.press("Give up")


@pytest.mark.slow
def test_three_people_go_through_to_prolific_and_give_the_figures(server, tab, prolific):
    site, returns = prolific
    study = hosted(
        server, questionnaires=QUESTIONNAIRES, completion_url=f"{site}/done?cc=C1&id={{participant}}"
    )
    for name, how in (("ann", at_once), ("bob", second_try), ("cy", giving_up)):
        person = Participant(tab, link_to(study, f"&PROLIFIC_PID={name}"))
        take_it_all(person, how=how)
        person.page.get_by_role("link", name="Confirm").click()
        person.page.wait_for_url(f"{site}/**")
    assert [path for path in returns if "cc" in path] == [
        f"/done?cc=C1&id={name}" for name in ("ann", "bob", "cy")
    ]
    by_hand = {"first_strike": 4 / 12, "task_success": 8 / 12, "path_length": 12 / 8, "speed_rating": 4}
    assert {key: study.values()[key] for key in by_hand} == pytest.approx(by_hand)
    people = study.get("participants").json()["participants"]
    assert [(each["status"], each["flags"]) for each in people] == [("finished", [])] * 3
    preferred = {
        row["participant"]: row["answer"] for row in study.table("answers.csv") if row["item"] == "best"
    }
    assert preferred == {each["participant"]: each["arm"][1] for each in people}


@pytest.mark.slow
def test_every_screen_is_accessible_fits_a_phone_and_names_no_condition(server, tab):
    study, replies = hosted(server, questionnaires=QUESTIONNAIRES), []
    tab.page.set_viewport_size({"width": 320, "height": 640})
    tab.page.on("response", lambda reply: reply.url.endswith(("/next", "/parses")) and replies.append(reply))

    def check():
        assert Axe().run(tab.page).response["violations"] == []
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= 320

    def how(person):
        person.say("wake me")
        check()
        person.press(ALARM)

    take_it_all(Participant(tab, link_to(study)), how=how, at_each_screen=check)
    sent = "".join([tab.page.content(), *(reply.text() for reply in replies)])
    assert [word for word in ("eager", "wary", "oracle") if word in sent] == []


def test_someone_who_declines_leaves_nothing(server, tab):
    study = hosted(server)
    person = Participant(tab, link_to(study, "&participant=p"))
    person.page.get_by_role("button", name="decline").click()
    person.sees("You have declined")
    assert (
        study.get("participants").json()["participants"],
        person.page.evaluate("localStorage.length"),
    ) == ([], 0)


def test_a_reload_shows_the_same_candidates_and_is_no_miss(server, tab):
    study = hosted(server)
    person = Participant(tab, link_to(study)).begin()
    person.say("wake me")
    person.page.reload()
    expect(person.page.get_by_role("button", name="<b>Play</b>")).to_be_visible()
    person.press(ALARM)
    assert study.values()["first_strike"] == 1


def test_a_second_browser_goes_on_and_the_first_can_change_nothing(server, tab, other_tab):
    study = hosted(server)
    first = Participant(tab, link_to(study)).begin()
    first.say("wake me")
    Participant(other_tab, first.page.url).press(ALARM)
    first.press("Weather")
    first.sees("Part 1 of 2: about that last result")
    assert (study.values()["task_success"], study.report()["counts"]["interactions"]) == (1, 1)


def test_a_double_click_and_a_second_enter_count_once(server, tab):
    study = hosted(server)
    person = Participant(tab, link_to(study)).begin()
    person.say("wake me")
    person.page.keyboard.press("Enter")
    person.page.get_by_role("button", name=ALARM).dblclick(delay=100)
    person.sees("Part 1 of 2: about that last result")
    assert [event["type"] for event in study.events() if "text" in event or "accepted" in event] == [
        "interaction",
        "feedback",
    ]


def test_the_wall_time_is_the_browsers(server, tab):
    study = hosted(server)
    person = Participant(tab, link_to(study)).begin()
    person.page.route("**/parses", lambda route: (person.page.wait_for_timeout(700), route.continue_()))
    person.say("wake me")
    wait_for(lambda: person.page.wait_for_timeout(50) or len(study.events()) == 2)
    assert study.values()["latency_mean"] >= 700


def test_a_reply_that_is_lost_is_not_parsed_again(server, tab):
    study = hosted(server)
    person = Participant(tab, link_to(study)).begin()
    person.page.route("**/parses", lambda route: (route.fetch(), route.abort()), times=1)
    at_once(person)
    tab.expect_failed_requests()
    assert (study.values()["first_strike"], study.report()["counts"]["interactions"]) == (1, 1)


def test_a_pick_waits_out_a_restart(install, tab):
    study = hosted(host(install, "--concurrency=1"))
    person = Participant(tab, link_to(study)).begin()
    person.say("wake me")
    study.server.stop()
    person.page.get_by_role("button", name=ALARM).click()
    expect(person.page.locator("#trouble")).to_contain_text("connection was lost")
    host(install, "--concurrency=1", port=study.server.port)
    person.sees("Part 1 of 2: about that last result")
    tab.expect_failed_requests()
    assert study.values()["first_strike"] == 1


def test_a_half_filled_questionnaire_survives_a_reload(server, tab):
    person = Participant(tab, link_to(hosted(server, questionnaires=QUESTIONNAIRES))).begin()
    person.page.get_by_label("Your age?").fill("41")
    person.page.reload()
    expect(person.page.get_by_label("Your age?")).to_have_value("41")


@pytest.mark.parametrize("query", ["&participant=firststrike-trial", "&PROLIFIC_PID={{%PROLIFIC_PID%}}"])
def test_a_preview_takes_no_place_and_counts_nothing(server, tab, query):
    study = hosted(server, questionnaires=QUESTIONNAIRES, completion_url="https://example.org/pay")
    take_it_all(Participant(tab, link_to(study, query)), how=at_once)
    expect(tab.page.locator("#onward")).to_be_hidden()
    assert (study.get("participants").json()["participants"], study.report()["counts"]["interactions"]) == (
        [],
        0,
    )


def test_a_full_study_says_so(server, tab):
    study = hosted(server, participants=1)
    study.send("enrollments", {"participant": "first"})
    Participant(tab, link_to(study)).press("I agree")
    expect(tab.page.locator("#cause")).to_have_text("Every place in this study is taken.")
    tab.expect_failed_requests()

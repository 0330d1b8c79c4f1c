import pytest
from playwright.sync_api import expect
from pytest import approx

from firststrike.demo.parsers import parser
from firststrike.demo.simulation import DESIGN
from firststrike.demo.tutor import repertoire
from firststrike.web.pages.navigation import TABS
from tests.support.hosting import Participant
from tests.support.logs import said
from tests.support.servers import values

LABELS = {item.goal: item.label for item in repertoire()}


def test_no_goal_has_most_of_the_words_of_its_right_candidate():
    """By the rule that a task must not give its answer away."""
    terms = parser("keywords").terms_of
    for task in DESIGN["tasks"]:
        label = terms(LABELS[task["goal"]])
        assert len(terms(task["goal"]) & label) <= len(label) / 2, task["goal"]


def test_the_parsers_differ_on_synonyms_and_misspellings():
    assert len({item.id for item in repertoire()}) >= 60
    text = "try rebooting the modm"
    assert parser("keywords").parse(text, "no-internet") == []
    assert parser("concepts").parse(text, "no-internet")[0]["id"] == "restart-router"


def test_the_demo_leaves_other_studies_alone_and_doubles_nothing(install):
    install.run("import", "demo", install.write("mine.jsonl", [said()]))
    sizes = []
    for _ in range(2):
        server = install.serve("demo")
        sizes.append({study["slug"]: study["events"] for study in server.http.get("/api/v1/studies").json()})
        server.stop()
    assert sizes[0] == sizes[1]
    assert (sizes[0]["demo"], sizes[0]["playground"], sizes[0]["demo-2"] > 1000) == (1, 0, True)


@pytest.mark.slow
def test_the_simulated_study_fills_every_page_and_is_marked_everywhere(demo):
    for tab in TABS.values():
        page = demo.html(tab.path)
        assert "Simulated</span> No real people took part" in page
        assert "nothing to show here" not in page, tab.title
    report = demo.report(by="condition")
    assert (
        values(report, condition="concepts")["first_strike"]
        > values(report, condition="keywords")["first_strike"]
    )
    assert all("Simulated" in row["notes"] for row in demo.table("report.csv"))
    assert all(event["metadata"]["simulated"] for event in demo.events())
    assert "(simulated)" in demo.http.get("/").text


@pytest.mark.slow
def test_typing_in_the_playground_moves_its_own_dashboard(guest_tab, demo):
    before = demo.report()
    dashboard = guest_tab.context.new_page()
    dashboard.goto(f"{demo.server.url}/studies/playground")
    page = guest_tab.open(f"{demo.server.url}/playground")
    for text, prompt in (("zzz", "didn't understand"), (page.inner_text("#goal"), "Did you mean")):
        page.get_by_label("What you say").fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text(prompt)
    page.locator("#choices button").first.click()
    page.get_by_label("5 (fastest)").check()
    expect(dashboard.locator("#tile-speed_rating .value")).to_contain_text("5.00", timeout=20_000)
    expect(dashboard.locator("#tile-path_length .value")).to_have_text("2.00")
    assert demo.report() == before


def test_the_demo_shows_slots_metadata_and_a_measure_of_its_own(demo):
    by_device = demo.report(by="metadata.device")
    for device in ("phone", "laptop"):
        found = values(by_device, **{"metadata.device": device})
        assert 0 < found["slot_f"] < 1 < found["custom.words"]


def test_the_simulated_study_flags_just_its_dropout_and_its_careless_participant(demo):
    roster = demo.get("participants").json()
    assert {own["participant"]: len(own["flags"]) for own in roster["participants"] if own["flags"]} == {
        "sim-09": 1,
        "sim-17": 3,
    }
    assert [arm["finished"] for arm in roster["arms"]] == [12, 12]


def do_the_task(person, how):
    goal = person.page.inner_text("#goal")
    if how in ("retry", "give up"):
        person.say("zzz")
    if how == "give up":
        person.press("Give up on this task")
    else:
        taken = "Tell them to restart the router" if how == "wrong" else LABELS[goal]
        person.say(taken)
        person.press(taken)


def take_part(tab, url, *, tasks, answers):
    person = Participant(tab, url).begin()
    person.answer(30, "Briefly")
    do_the_task(person, "give up")
    for part, (own, points) in enumerate(zip(tasks, answers, strict=True), 1):
        for number, how in enumerate(own, 1):
            person.sees(f"Part {part} of 2: task {number} of 3")
            do_the_task(person, how)
            if number == 1:
                person.answer("4")
        person.answer(*map(str, points))
    person.answer("The one in part 1")
    expect(person.page.locator("#onward")).to_have_attribute("href", "/playground?cc=TUTOR-1994")


@pytest.mark.slow
def test_two_participants_take_part_and_the_dashboard_has_their_hand_worked_figures(install, guest_tab):
    study = install.serve("demo").study("playground")
    url = f"{study.server.url}/take/playground?key={study.key}"
    first = [("right", "retry", "right"), ("right", "right", "give up")]
    take_part(guest_tab, f"{url}&participant=ann", tasks=first, answers=[(5, 1, 2, 5), (4, 2, 2, 4)])
    second = [("wrong", "wrong", "wrong"), ("retry", "right", "right")]
    take_part(
        guest_tab, f"{url}&PROLIFIC_PID=bob&SESSION_ID=s", tasks=second, answers=[(3, 3, 2, 3), (1, 4, 5, 3)]
    )

    # Of 12 tasks, 9 are accepted at once and 8 end right, 6 of them at once. The 11 accepts take 13 attempts.
    by_hand = {
        "first_strike": 9 / 12,
        "task_success": 8 / 12,
        "first_strike_right": 6 / 12,
        "path_length": 13 / 11,
    }
    figures = study.values()
    assert {key: figures[key] for key in by_hand} == approx(by_hand)
    # The four responses score 100, 75, 50 and 25.
    assert figures["questionnaire.experience"] == 62.5
    # Each condition has six of the tasks, and is accepted at once in four or in five.
    shown = guest_tab.open(study.url).locator("#tile-first_strike .value").all_inner_texts()
    assert sorted(shown) == ["66.7%", "83.3%"]

    page = guest_tab.open(f"{study.url}/participants")
    expect(page.locator("#arms tbody td:nth-child(3)")).to_have_text(["1", "1"])
    expect(page.locator("#people tbody tr").first).to_contain_text("Failed an attention check")
    expect(page.locator("#people tbody td:nth-child(6)")).to_contain_text(["50.0%", "83.3%"])

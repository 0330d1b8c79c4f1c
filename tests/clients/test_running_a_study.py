import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from firststrike.client import Client, StudyError
from firststrike.model.settings.design import TEMPLATES

GUIDE = (Path(__file__).parents[2] / "docs" / "studies.md").read_text()


def in_the_guide(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE, re.S)[1]


@pytest.fixture
def pilot(server):
    return server.new_study(**json.loads(in_the_guide("json")))


@pytest.fixture
def client(pilot, tmp_path):
    with Client(pilot.server.url, pilot.slug, pilot.key, spool=tmp_path) as client:
        yield client


def test_the_guides_python_runs_a_participant(pilot, client):
    def work(condition, goal, person):
        with person.parse(goal) as attempt:
            attempt.candidates = ["weather"]
        attempt.accept("weather")

    names = {"client": client, "work": work}
    exec(in_the_guide("python"), names)
    assert client.flush()
    found = pilot.values()
    # Right for the rain and wrong for the alarm. Both scored items give 4.
    assert (found["task_success"], found["questionnaire.feel"], found["time_on_task_mean"] > 0) == (
        0.5,
        4,
        True,
    )
    assert names["completion_url"].endswith("cc=YOURCODE")


def test_a_refusal_reaches_python_with_its_code(study, tmp_path):
    with (
        Client(study.server.url, study.slug, study.key, spool=tmp_path) as client,
        pytest.raises(StudyError) as raised,
    ):
        client.enroll("p")
    assert raised.value.code == "no_design"


def test_python_waits_out_a_rate_limit(install, tmp_path):
    study = install.serve(FIRSTSTRIKE_ENROLLMENTS_PER_MINUTE="60").new_study(
        design={"kind": "between", "conditions": ["x"]}
    )
    while study.http.post(f"{study.path}/enrollments", json={"participant": "q"}).status_code == 200:
        pass
    with Client(study.server.url, study.slug, study.key, spool=tmp_path) as client:
        assert client.enroll("p").steps[0].condition == "x"


OPEN_THE_CLIENT = """async ([slug, key]) => {
    const { Client } = await import("/static/client/firststrike-study.mjs");
    window.client = new Client(location.origin, slug, key);
    document.body.replaceChildren(window.element = document.createElement("div"));
}"""


def page_with_a_client(tab, study):
    page = tab.open(study.server.url)
    page.evaluate(OPEN_THE_CLIENT, [study.slug, study.key])
    return page


def test_a_refusal_reaches_the_browser_with_its_code(tab, study):
    assert (
        page_with_a_client(tab, study).evaluate("client.enroll('p').catch((error) => error.code)")
        == "no_design"
    )
    tab.expect_failed_requests()


def test_the_widget_works_by_keyboard_and_waits_for_every_item(tab, pilot):
    page = page_with_a_client(tab, pilot)
    page.evaluate("void (window.asked = client.ask(element, 'feel', { participant: 'p' }))")
    expect(page.get_by_role("group", name="It understood me.")).to_be_visible()
    # The first item gets 3. Enter is then too soon, and the browser moves on to the second item.
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter", "Space", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("asked") == {"understood": 3, "effort": 1, "check": 2}
    assert page.evaluate("client.flush()")
    assert pilot.values()["questionnaire.feel"] == (3 + 5) / 2


def test_a_long_scale_is_typed_and_wording_stays_text(tab, server):
    tlx = TEMPLATES["tlx"].model_dump() | {"items": [{"key": "mental", "text": "<b>How hard?</b>"}]}
    page = page_with_a_client(tab, server.new_study(questionnaires=[tlx]))
    page.evaluate("void (window.asked = client.ask(element, 'tlx', { participant: 'p' }))")
    page.get_by_role("group", name="<b>How hard?</b>").get_by_label("From 0 to 100").fill("35")
    page.keyboard.press("Enter")
    assert page.evaluate("asked") == {"mental": 35}


def test_python_gives_someone_who_comes_back_only_what_is_left(client):
    step = client.enroll("p").steps[0]
    with step.tasks[0].start().parse("time") as attempt:
        attempt.candidates = ["clock"]
    attempt.accept("clock")
    step.answer("feel", {"understood": 4})
    again = client.enroll("p").steps[0]
    assert ([task.id for task in again.tasks], again.answered) == ([step.tasks[1].id], ["feel"])


def test_the_browser_client_resumes_in_the_same_way(tab, pilot):
    left = page_with_a_client(tab, pilot).evaluate("""async () => {
        const [step] = (await client.enroll("p")).steps;
        step.tasks[0].start().log({ text: "time", accepted: "clock" });
        step.answer("feel", { understood: 4 });
        const [again, next] = (await client.enroll("p")).steps;
        return [again.tasks.length, await again.ask(element, "feel"), next.answered];
    }""")
    assert left == [1, {}, []]

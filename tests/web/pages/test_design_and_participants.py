import pytest
from playwright.sync_api import expect

from tests.support.logs import said

DESIGN = {"kind": "within", "conditions": ["x", "y"]}


def settings_of(study):
    return study.http.get(study.path).json()


@pytest.mark.slow
def test_a_study_is_designed_on_the_page(tab, study):
    page = tab.open(f"{study.url}/design")
    page.get_by_label("Conditions, one on each line").fill("x\ny")
    page.get_by_label("People wanted").fill("5")
    page.get_by_role("button", name="Save the conditions").click()
    expect(page.get_by_text("It takes a multiple of 2 people")).to_be_visible()
    page.get_by_label("Id", exact=True).fill("alarm")
    page.get_by_role("textbox", name="Goal").fill("Wake at <b>7</b>")
    page.get_by_label("Right answer, or").fill("set|add")
    page.get_by_role("button", name="Add the task").click()
    sheet = {
        "name": "tasks.csv",
        "mimeType": "text/csv",
        "buffer": b"id,goal,practice,notes\nwarm,Try it,yes,\n",
    }
    page.get_by_label("Or a spreadsheet").set_input_files(sheet)
    page.get_by_role("button", name="Add these tasks").click()
    expect(page.get_by_role("status")).to_contain_text("not used: notes")
    page.get_by_role("button", name="Add a questionnaire").click()
    page.get_by_text("10 without wording").click()
    page.get_by_label("Wording of item 2", exact=True).fill("Too complex")
    page.get_by_label("Key of item 11").fill("check")
    page.get_by_label("Expected answer to item 11").fill("2")
    page.get_by_role("button", name="Save the questionnaire").click()
    expect(page.get_by_text("10 without wording")).to_be_visible()

    saved = settings_of(study)
    items = saved["questionnaires"][0]["items"]
    assert (saved["design"]["conditions"], saved["design"]["participants"]) == (["x", "y"], 5)
    assert [(task["goal"], task["oracle"], task["practice"]) for task in saved["tasks"]] == [
        ("Wake at <b>7</b>", ["set", "add"], False),
        ("Try it", None, True),
    ]
    assert (items[1]["text"], items[1]["reversed"], items[10]["expected"]) == ("Too complex", True, 2)


def test_editing_a_tasks_goal_keeps_its_right_answer(tab, server):
    oracles = [["a", "b-c"], [], ["SELECT a || b, 'c'"], ["[x]"], None]
    tasks = [{"id": f"t{n}", "goal": "Old", "oracle": oracle} for n, oracle in enumerate(oracles)]
    study = server.new_study(tasks=[*tasks, {"id": "last"}])
    page = tab.open(f"{study.url}/design")
    for task in tasks:
        with page.expect_navigation():
            page.get_by_label(f"Edit {task['id']}").click()
        page.get_by_role("textbox", name="Goal").fill("New")
        page.get_by_role("button", name="Save the task").click()
        expect(page.get_by_role("status")).to_be_visible()
    assert [(task["goal"], task["oracle"]) for task in settings_of(study)["tasks"]] == [
        *(("New", oracle) for oracle in oracles),
        ("", None),
    ]


def test_a_refused_change_gives_the_reason_and_keeps_what_was_typed(server):
    study = server.new_study(design=DESIGN)
    study.send("enrollments", {"participant": "p"})
    reply = study.http.post(f"{study.page}/design", data={"conditions": "x\r\nzebra"})
    assert reply.status_code == 409
    assert "1 participant is already assigned, and changing the conditions" in reply.text
    assert "zebra</textarea>" in reply.text


def test_the_participants_page_follows_the_study_and_excludes_with_a_reason(tab, server):
    tab.skip_waiting()
    study = server.new_study(design=DESIGN | {"participants": 2})
    page = tab.open(f"{study.url}/participants")
    expect(page.locator("#places")).to_have_text("0 of 2 places taken")
    name = 'a\n"<b>'
    study.send("enrollments", {"participant": name})
    study.post([said(name, accepted="wrong", oracle=["right"])] * 3)
    expect(page.locator("#people")).to_contain_text("3 of 3 accepts were wrong", timeout=20_000)
    page.locator("[popovertarget^=exclude]").click()
    page.get_by_label("Reason").press("Enter")
    expect(page.locator("#places")).to_have_text("0 of 2 places taken")
    (exclusion,) = study.get("exclusions").json()["exclusions"]
    assert (exclusion["participant"], exclusion["reason"]) == (name, "Accepts wrong answers")


def test_the_headline_gains_task_success_only_in_a_study_that_has_it(study):
    study.post(said(task="one", accepted="a"))
    assert "tile-task_success" not in study.html()
    study.send("", {"tasks": [{"id": "one", "oracle": ["a"]}]}, method="PATCH")
    assert "Accepted is not the same as right" in study.html()


@pytest.mark.parametrize(
    "split", ["condition", "situation", "task", "attempt", "answers.understood", "metadata.device"]
)
@pytest.mark.parametrize("path", ["", "compare"])
def test_a_study_with_a_questionnaire_can_be_split_by_anything(demo, path, split):
    assert "wall time" in demo.html(path, split=split)


def test_a_sheet_of_new_wording_keeps_the_right_answers(server):
    study = server.new_study(tasks=[{"id": "one", "goal": "Old", "oracle": ["a"], "practice": True}])
    study.http.post(f"{study.page}/design/task-file", files={"file": ("a.csv", "id,goal\none,New\n")})
    (task,) = settings_of(study)["tasks"]
    assert (task["goal"], task["oracle"], task["practice"]) == ("New", ["a"], True)


def test_saving_one_form_asks_before_it_loses_anothers_edits(tab, study):
    page = tab.open(f"{study.url}/design")
    page.get_by_role("textbox", name="Goal").fill("Typed")
    page.get_by_role("button", name="Add a questionnaire").click()
    expect(page.get_by_role("textbox", name="Goal")).to_have_value("Typed")
    assert tab.faults.pop() == "a dialog opened"


@pytest.mark.parametrize("path", ["design", "participants"])
def test_a_name_that_the_design_lacks_is_pointed_out(server, path):
    study = server.new_study(design=DESIGN, tasks=[{"id": "one"}, {"id": "two"}])
    study.post([said(condition="X", task="one"), said(condition="x", task="One")])
    html = study.html(path)
    assert [f"Events name {noun}" in html for noun in ("conditions", "tasks", "questionnaires")] == [
        True,
        True,
        False,
    ]

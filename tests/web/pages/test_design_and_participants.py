import pytest
from playwright.sync_api import expect

from firststrike.model.settings.design import TEMPLATES
from firststrike.model.settings.study import Settings
from firststrike.reports.words.design_doubts import before_launch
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
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("textbox", name="Goal")).to_have_value("Typed")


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


def test_the_texts_are_saved_with_plain_line_breaks(server):
    study = server.new_study(design=DESIGN)
    study.http.post(f"{study.page}/design", data={"consent": "One\r\n\r\nTwo\r\n", "instructions": "Go"})
    assert settings_of(study)["design"].items() >= {"consent": "One\n\nTwo", "instructions": "Go"}.items()


@pytest.mark.parametrize("shuffle", [True, False])
def test_saving_the_design_changes_only_what_was_edited(tab, server, shuffle):
    texts = {"consent": "\n  I agree\r\n</textarea>\n", "instructions": "Type."}
    study = server.new_study(design=DESIGN | texts | {"shuffle": shuffle})
    before, page = settings_of(study)["design"], tab.open(f"{study.url}/design")
    for label, text, button in (("People wanted", "4", "conditions"), ("Instructions, shown", "Go", "texts")):
        page.get_by_label(label).fill(text)
        with page.expect_navigation():
            page.get_by_role("button", name=f"Save the {button}").click()
    assert settings_of(study)["design"] == before | {"participants": 4, "instructions": "Go"}


def test_shuffling_is_turned_off_on_the_page(tab, server):
    study = server.new_study(design=DESIGN)
    page = tab.open(f"{study.url}/design")
    page.get_by_label("Order of the tasks").select_option(label="As listed")
    with page.expect_navigation():
        page.get_by_role("button", name="Save the conditions").click()
    assert settings_of(study)["design"]["shuffle"] is False


def open_questionnaire(tab, study):
    page = tab.open(f"{study.url}/design")
    page.locator("[id^=questionnaire-] > summary").click()
    return page


def save_questionnaire(page, study):
    with page.expect_navigation():
        page.get_by_role("button", name="Save the questionnaire").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    return settings_of(study)["questionnaires"][0]


def test_editing_a_questionnaire_from_the_api_loses_nothing(tab, server):
    items = [
        {"key": "a, b", "text": "Two\nlines ", "reversed": True},
        {"key": "c"},
        {"key": "check", "expected": 2.5},
        {"key": "pick", "choices": ["Yes, often", " No\nnever", "007"], "expected": "007"},
        {"key": "age", "type": "number"},
        {"key": "why", "type": "text", "expected": True},
        {"key": "best", "choices": "conditions"},
    ]
    scales = {"late": ["c"], "both": ["c", "a, b"]}
    form = {
        "key": "q",
        "when": "end",
        "low": 0,
        "high": 5.5,
        "score": "sum",
        "items": items,
        "scales": scales,
    }
    study = server.new_study(questionnaires=[form])
    before, page = settings_of(study)["questionnaires"][0], open_questionnaire(tab, study)
    page.get_by_label("Title").fill("New")
    assert save_questionnaire(page, study) == before | {"title": "New"}


def test_an_item_is_put_in_several_subscales(tab, server):
    form = {"key": "q", "low": 1, "high": 5, "score": "mean", "items": [{"key": "a"}, {"key": "b"}]}
    study = server.new_study(questionnaires=[form])
    page = open_questionnaire(tab, study)
    page.get_by_label("Subscales of item 1").fill("ease, trust")
    page.get_by_label("Subscales of item 2").fill("trust")
    assert save_questionnaire(page, study)["scales"] == {"ease": ["a"], "trust": ["a", "b"]}


def test_opening_questions_gain_choices_and_need_no_scale(tab, study):
    study.http.post(f"{study.page}/design/questionnaires", data={"template": "opening"})
    page = open_questionnaire(tab, study)
    page.get_by_label("Item 1 is answered with").select_option(label="Choices")
    page.get_by_label("Choices of item 1").fill("Under 30, or so\nOlder\n")
    saved = save_questionnaire(page, study)
    assert (saved["when"], saved["low"], saved["items"][0]["type"]) == ("start", None, None)
    assert saved["items"][0]["choices"] == ["Under 30, or so", "Older"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind-1": "choices", "choices-1": "One"}, "Item 1: Give 2 to 300 choices"),
        ({"kind-1": "choices", "choices-1": "One\r\n" + "o" * 201}, "Item 1: Give 2 to 300 choices"),
        ({"kind-1": "scale"}, "Items on the scale need its lowest point"),
        ({"kind-1": "conditions", "when": "start"}, "can be asked only at the end"),
        ({"low": "1", "high": "5", "score": "sum", "scales-1": "a b"}, "letters, digits, hyphens"),
    ],
)
def test_a_refused_questionnaire_says_why_in_plain_words(server, fields, message):
    study = server.new_study(questionnaires=[{"key": "q", "items": [{"key": "a", "type": "text"}]}])
    reply = study.http.post(f"{study.page}/design/questionnaires", data={"key": "q", "key-1": "a"} | fields)
    assert (reply.status_code, message in reply.text) == (422, True)


def test_a_new_id_adds_a_task_and_keeps_the_one_that_was_edited(server):
    study = server.new_study(tasks=[{"id": "old", "goal": "Old"}])
    study.http.post(f"{study.page}/design/tasks", data={"replaces": "old", "id": "new", "goal": "New"})
    assert [task["goal"] for task in settings_of(study)["tasks"]] == ["Old", "New"]


def test_a_tasks_edit_link_asks_before_it_loses_wording(tab, server):
    page = tab.open(f"{server.new_study(tasks=[{'id': 'one'}]).url}/design")
    page.get_by_role("textbox", name="Goal").fill("Typed")
    page.get_by_label("Edit one").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("textbox", name="Goal")).to_have_value("Typed")


def test_editing_a_task_can_be_canceled(tab, server):
    page = tab.open(f"{server.new_study(tasks=[{'id': 'one'}]).url}/design?edit=one")
    page.get_by_role("textbox", name="Goal").fill("Typed")
    page.get_by_role("link", name="Cancel").click()
    expect(page.get_by_role("button", name="Add the task")).to_be_visible()


def test_a_study_with_its_own_app_is_not_told_what_a_launch_lacks(server):
    html = server.new_study(design=DESIGN, tasks=[{"id": "one"}]).html("design")
    assert ("Before you share it" in html, "/take/" in html) == (False, False)


READY = {"design": DESIGN | {"consent": "I agree."}, "tasks": [{"id": "t", "goal": "Go", "oracle": []}]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"design": None}, "no conditions"),
        ({"design": DESIGN}, "no consent text"),
        ({"tasks": []}, "no tasks"),
        ({"tasks": [{"id": "t", "goal": "Go", "practice": True}]}, "only practice tasks"),
        ({"tasks": [{"id": "t", "oracle": ["a"]}]}, "no goal"),
        ({"tasks": [{"id": "t", "goal": "Go"}]}, "no right answer"),
        ({"questionnaires": [TEMPLATES["sus"]]}, "10 items without wording"),
        (
            {"design": READY["design"] | {"kind": "between"}, "questionnaires": [TEMPLATES["preference"]]},
            "each meets only one",
        ),
    ],
)
def test_each_gap_before_a_launch_is_named(changes, words):
    (gap,) = before_launch(Settings.model_validate({"title": "T"} | READY | changes))
    assert words in gap.sentence


def test_a_place_is_freed_after_asking_and_a_repeat_is_harmless(tab, server):
    study = server.new_study(design=DESIGN)
    study.send("enrollments", {"participant": "p"})
    page = tab.open(f"{study.url}/participants")
    page.get_by_label("Free the place of p").click()
    with page.expect_request("**/free?*") as sent:
        page.get_by_role("button", name="Yes, go on").click()
    expect(page.locator("#people")).to_contain_text("Dropped out")
    assert study.http.post(sent.value.url, data=sent.value.post_data_json).status_code == 303


def test_a_new_scale_for_a_questionnaire_with_scores_is_saved_only_after_asking(tab, server):
    study = server.new_study(
        questionnaires=[{"key": "q", "low": 1, "high": 5, "score": "sum", "items": [{"key": "a"}]}]
    )
    study.post({"type": "answers", "participant": "p", "questionnaire": "q", "answers": {"a": 2}})
    page = open_questionnaire(tab, study)
    page.get_by_label("Highest point").fill("7")
    page.get_by_role("button", name="Save the questionnaire").click()
    expect(page.get_by_role("alert")).to_contain_text("as if given on the new scale")
    page.get_by_label("Save it even if").check()
    page.get_by_role("button", name="Save the questionnaire").click()
    expect(page.get_by_role("status")).to_contain_text("Saved")
    tab.expect_failed_requests()

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.database import every_row
from tests.support.enrolling import DESIGN, FEEL, TASKS, designed, enroll
from tests.support.logs import START, said
from tests.support.servers import wait_for


def finish(study, participant):
    study.post(said(participant, task="one", outcome="give_up"))
    return study.send("completions", {"participant": participant})


def order(reply):
    return tuple(step["condition"] for step in reply["steps"])


def test_the_ingest_key_gets_a_plan_from_any_origin_and_no_right_answer(server):
    study = designed(server, kind="between", conditions=["x"], shuffle=False)
    headers = {"Authorization": f"Bearer {study.key}", "Origin": "https://app.example.org"}
    reply = study.http.post(f"{study.path}/enrollments", json={"participant": 7}, headers=headers)
    tasks = [
        {"id": "warm", "goal": "Warm up", "practice": True},
        {"id": "one", "goal": "One"},
        {"id": "two", "goal": "Two"},
    ]
    assert reply.json() == {"participant": "7", "steps": [{"condition": "x", "tasks": tasks}]}
    assert reply.headers["access-control-allow-origin"] == "*"


def test_the_widget_is_told_nothing_of_an_attention_check(server):
    (questionnaire,) = designed(server).post([])["study"]["questionnaires"]
    assert questionnaire.pop("items") == [{"key": "q1", "text": ""}, {"key": "check", "text": ""}]
    assert questionnaire == {
        "key": "feel",
        "title": "",
        "low": 1,
        "high": 5,
        "low_label": "",
        "high_label": "",
    }


def test_without_a_design_it_is_refused(study):
    assert enroll(study, "p", 409)["code"] == "no_design"


def test_a_participant_gets_the_same_plan_after_a_restart(install):
    server = install.serve()
    study = designed(server, conditions=list("abcde"))
    first = enroll(study, "p")
    server.stop()
    assert enroll(install.serve().study(study.slug), "p") == first


def test_48_at_once_on_two_servers_fill_every_order_equally(install):
    study = designed(install.serve(), conditions=list("abc"), participants=48)
    both = [study, install.serve().study(study.slug)]
    with ThreadPoolExecutor(48) as pool:
        replies = list(pool.map(lambda number: enroll(both[number % 2], f"p{number}"), range(48)))
    assert list(Counter(map(order, replies)).values()) == [8] * 6
    assert enroll(study, "late", 409)["code"] == "study_full"


def test_one_participant_in_many_tabs_takes_one_place(server):
    study = designed(server)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: enroll(study, "p"), range(8)))
    assert (len(set(map(json.dumps, replies))), len(study.get("participants").json()["participants"])) == (
        1,
        1,
    )


def statuses(study):
    return {
        person["participant"]: person["status"] for person in study.get("participants").json()["participants"]
    }


def test_a_dropouts_place_is_refilled_and_a_finishers_is_not(server):
    study = designed(server, participants=2, hold_minutes=0.01)
    enroll(study, "stays")
    finish(study, "stays")
    left = enroll(study, "leaves")
    wait_for(lambda: statuses(study)["leaves"] == "dropped_out")
    assert enroll(study, "next")["steps"] == left["steps"]


def test_an_event_keeps_a_place_whatever_the_participants_clock_says(server):
    study = designed(server, participants=1, hold_minutes=0.01)
    enroll(study, "p")
    wait_for(lambda: statuses(study)["p"] == "dropped_out")
    sent_at = time.time()
    study.post(said("p", task="warm", time="2001-01-01T00:00:00Z"))
    (person,) = study.get("participants").json()["participants"]
    assert person["last_activity"] >= time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(sent_at))


@pytest.mark.parametrize("how", ["exclusion", "erasure", "freeing"])
def test_the_owner_can_give_a_place_to_the_next_person(server, how):
    study = designed(server, participants=2)
    gone, _ = enroll(study, "p"), enroll(study, "q")
    enroll(study, "r", 409)
    if how == "exclusion":
        study.send("exclusions", {"participant": "p", "reason": "pilot"}, 201)
    elif how == "freeing":
        study.send("places/p", None, 204, method="DELETE")
    else:
        study.send("participants/p", None, method="DELETE")
    assert enroll(study, "r")["steps"] == gone["steps"]


def test_an_erasure_leaves_no_enrollment_or_answer_and_lets_none_come_back(install):
    study = designed(install.serve())
    enroll(study, "zelda")
    study.post(
        {
            "type": "answers",
            "participant": "zelda",
            "questionnaire": "feel",
            "answers": {"why": "my own words"},
        }
    )
    study.send("participants/zelda", None, method="DELETE")
    assert enroll(study, "zelda", 409)["code"] == "erased"
    assert [word for word in ("zelda", "own words") if word in repr(every_row(install))] == []


def test_finishing_gives_the_link_with_the_name_in_it(server):
    study = designed(server)
    enroll(study, "a&b")
    link = finish(study, "a&b")["completion_url"]
    assert link == "https://example.org/done?cc=SECRET&id=a%26b"


def test_someone_who_never_enrolled_gets_no_link(server):
    assert designed(server).send("completions", {"participant": "p"}, 404)["code"] == "not_enrolled"


def test_the_trial_participant_takes_no_place_and_gets_no_link(server):
    study = designed(server)
    assert len(enroll(study, "firststrike-trial")["steps"]) == 2
    assert (
        statuses(study),
        study.send("completions", {"participant": "firststrike-trial"})["completion_url"],
    ) == ({}, None)


def test_enrolling_is_rate_limited(install):
    study = designed(install.serve(FIRSTSTRIKE_ENROLLMENTS_PER_MINUTE="2"))
    replies = [study.http.post(f"{study.path}/enrollments", json={"participant": name}) for name in "pqr"]
    assert [(reply.status_code, "retry-after" in reply.headers) for reply in replies] == [
        (200, False),
        (200, False),
        (429, True),
    ]


def test_a_rotated_key_enrolls_nobody(server):
    study = designed(server)
    old = {"Authorization": f"Bearer {study.key}"}
    study.post([], headers=old)
    study.http.post(f"{study.path}/ingest-key").raise_for_status()
    assert (
        study.http.post(f"{study.path}/enrollments", json={"participant": "p"}, headers=old).status_code
        == 401
    )


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"design": DESIGN | {"kind": "between"}}, "within or between"),
        ({"design": {}}, "within or between"),
        ({"design": DESIGN | {"conditions": ["x", "z"]}}, "the conditions"),
        ({"tasks": TASKS[:2]}, "which tasks"),
        ({"tasks": [task | {"practice": False} for task in TASKS]}, "which are practice"),
    ],
)
def test_a_change_that_would_undo_assignments_is_refused_until_the_pilot_is_excluded(server, change, reason):
    study = designed(server)
    enroll(study, "pilot")
    assert reason in study.send("", change, 409, method="PATCH")["message"]
    study.send("exclusions", {"participant": "pilot", "reason": "pilot"}, 201)
    study.send("", change, method="PATCH")


def test_wording_right_answers_and_the_target_can_still_be_mended(server):
    study = designed(server, participants=1)
    enroll(study, "p")
    mended = [task | {"goal": "New", "oracle": ["other"]} for task in TASKS]
    study.send("", {"tasks": mended, "design": DESIGN | {"participants": 2}}, method="PATCH")
    assert enroll(study, "q")["steps"][0]["tasks"][0]["goal"] == "New"


def test_an_exclusion_reaches_answers(server):
    study = designed(server)
    study.post(
        [
            {"type": "answers", "participant": name, "questionnaire": "feel", "answers": {"q1": len(name)}}
            for name in ("p", "qqq")
        ]
    )
    study.send("exclusions", {"participant": "p", "reason": "careless"}, 201)
    assert study.values()["questionnaire.feel"] == 3


def test_importing_a_dropouts_answers_does_not_give_them_their_place_back(server):
    study = designed(server, hold_minutes=0.01)
    enroll(study, "p")
    before = study.get("participants").json()["participants"][0]["last_activity"]
    sheet = server.install.write(f"{study.slug}.csv", "participant,q1\np,4\nq,4\n")
    said = server.install.run("import", study.slug, sheet, "--questionnaire", "feel").stderr
    people = {person["participant"]: person for person in study.get("participants").json()["participants"]}
    assert (people["p"]["last_activity"], "'q' never enrolled" in said) == (before, True)


def test_a_pilot_has_no_plan_or_place_under_a_later_design(server):
    study = designed(server, participants=1)
    enroll(study, "pilot")
    exclusion = study.send("exclusions", {"where": {"participant": ["pilot"]}, "reason": "pilot"}, 201)
    study.send("", {"design": DESIGN | {"conditions": ["m", "n"], "participants": 1}}, method="PATCH")
    study.send(f"exclusions/{exclusion['id']}", None, 204, method="DELETE")
    assert (enroll(study, "pilot", 409)["code"], set(order(enroll(study, "p")))) == (
        "earlier_design",
        {"m", "n"},
    )


def test_right_answers_can_be_added_for_tasks_that_the_app_chose(server):
    study = server.new_study(design=DESIGN)
    enroll(study, "p")
    assert [len(study.send("", {"tasks": TASKS[:count]}, method="PATCH")["tasks"]) for count in (1, 2)] == [
        1,
        2,
    ]


def test_someone_who_logged_nothing_has_not_finished(server):
    study = designed(server)
    enroll(study, "p")
    assert study.send("completions", {"participant": "p"}, 409)["code"] == "nothing_logged"
    assert statuses(study) == {"p": "active"}


@pytest.mark.parametrize("name", ["{{%PROLIFIC_PID%}}", "${e://Field/id}", "%SURVEY_CODE%"])
def test_a_placeholder_in_the_link_takes_no_place(server, name):
    study = designed(server)
    assert (enroll(study, name)["participant"], statuses(study)) == ("firststrike-trial", {})


def test_each_person_has_an_order_of_their_own_after_the_practice(server):
    tasks = [TASKS[0], *({"id": f"t{number}"} for number in range(20))]
    study = server.new_study(design={"kind": "between", "conditions": ["x"]}, tasks=tasks)
    p, q, p_again = ([task["id"] for task in enroll(study, name)["steps"][0]["tasks"]] for name in "pqp")
    assert (p == p_again, p == q, sorted(p) == sorted(q), p[0], q[0]) == (True, False, True, "warm", "warm")


def test_someone_who_comes_back_is_told_what_they_have_done(server):
    study = designed(server)
    enroll(study, "p")
    study.post(
        [
            {"type": "feedback", "interaction": "first", "accepted": "a"},
            said(id="first", task="warm"),
            said(task="one", outcome="reject"),
            {
                "type": "answers",
                "participant": "p",
                "condition": "x",
                "questionnaire": "feel",
                "answers": {"q1": 1},
            },
        ]
    )
    back = enroll(study, "p")
    assert (back["done"], back["answered"]) == (["warm"], [{"questionnaire": "feel", "condition": "x"}])


def test_a_first_whole_answer_stands_in_any_session(server):
    study = designed(server)
    enroll(study, "p")
    response = {"type": "answers", "participant": "p", "condition": "x", "questionnaire": "feel"}
    for session, answers in enumerate(
        ({"check": "purple"}, {"q1": 2, "check": "red"}, {"q1": 5, "check": "purple"})
    ):
        study.post(response | {"session": str(session), "answers": answers})
    (person,) = study.get("participants").json()["participants"]
    assert (study.values()["questionnaire.feel"], [flag["code"] for flag in person["flags"]]) == (
        2,
        ["failed_check"],
    )


def test_someone_who_owes_a_questionnaire_is_active_and_is_flagged_on_finishing(server):
    study = designed(server)
    enroll(study, "p")
    study.post([said(task=task, accepted="a") for task in ("one", "two")])
    assert statuses(study) == {"p": "active"}
    study.send("completions", {"participant": "p"})
    (person,) = study.get("participants").json()["participants"]
    assert [flag["code"] for flag in person["flags"]] == ["skipped_questionnaires"]


@pytest.mark.parametrize(("text", "started", "expected"), [("T ", 9, 1), ("other words", 9, 0), ("t", 0, 0)])
def test_a_text_that_is_entered_again_after_a_reload_is_one_attempt(server, text, started, expected):
    study = designed(server)
    enroll(study, "p")
    both = {"task": "one", "candidates": ["a"]}
    study.post([said(**both, started=START), said(**both, text=text, started=START + started, accepted="a")])
    assert study.values()["first_strike"] == expected


def test_nobody_has_skipped_a_questionnaire_that_was_added_after_they_came(server):
    study = server.new_study(design=DESIGN)
    enroll(study, "p"), finish(study, "p")
    study.send("", {"questionnaires": [FEEL]}, method="PATCH")
    assert study.get("participants").json()["participants"][0]["flags"] == []

"""Expected values are those of the parsers in tests/support/hosting.py."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.hosting import TASKS, host, hosted, link_to
from tests.support.servers import wait_for


def enrolled(server, *names, **options):
    study = hosted(server, kind="between", conditions=["eager"], **options)
    for name in names or "p":
        study.send("enrollments", {"participant": name})
    return study


def parse(study, text="wake me", status=200, **fields):
    return study.send("parses", {"participant": "p", "task": "t0", "text": text, **fields}, status)


def test_each_task_goes_to_the_parser_of_its_condition(server):
    study = hosted(server)
    steps = study.send("enrollments", {"participant": "p"})["steps"]
    first = {
        step["condition"]: parse(study, task=step["tasks"][0]["id"])["candidates"][0]["id"] for step in steps
    }
    assert first == {"eager": "set_alarm", "wary": "x9"}


def test_the_top_n_are_offered_in_plain_words_and_all_are_stored(server):
    study = enrolled(server)
    study.send("", {"top_n": 2}, method="PATCH")
    sheet = server.install.write("words.csv", "id,description\nweather,Tell the weather\n")
    server.install.run("import-repertoire", study.slug, sheet)
    offered = [(each["label"], each["details"]) for each in parse(study)["candidates"]]
    assert offered == [("Set alarm", "wake time: 7:00"), ("Tell the weather", "")]
    assert len(study.events()[0]["candidates"]) == 3


def test_the_parser_is_given_the_situation_and_the_earlier_attempts(server):
    study = enrolled(server)
    parse(study, "one"), parse(study, "two")
    assert parse(study, "echo")["candidates"][0]["id"] == "home one/two"


def test_feedback_gives_the_outcome_and_the_wall_time(server):
    study = enrolled(server)
    study.post(
        {"type": "feedback", "interaction": parse(study)["id"], "accepted_rank": 1, "painted_ms": 1234}
    )
    assert [study.values()[key] for key in ("task_success", "latency_mean")] == [1, 1234]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("raise", "ValueError: no grammar"),
        ("exit", "process ended"),
        ("hang", "Timed out after 3 s"),
        ("huge", "30,000"),
    ],
)
def test_a_failure_is_a_stored_miss_with_its_cause_on_data_health(server, text, cause):
    # Even where offering nothing would be right.
    study = enrolled(server, tasks=[TASKS[0] | {"oracle": []}])
    assert parse(study, text)["candidates"] == []
    assert (cause in study.html("health"), study.values()["accuracy"]) == (True, 0)
    assert len(parse(study)["candidates"]) == 3


def test_a_hang_holds_up_nobody_else(install):
    study = enrolled(host(install, "--timeout=600", "--concurrency=2"), "p", "q")
    with ThreadPoolExecutor(1) as pool:
        hanging = pool.submit(parse, study, "hang")
        wait_for((install.folder / "hanging").exists)
        assert (len(parse(study, participant="q")["candidates"]), hanging.done()) == (3, False)
        workers = psutil.Process(study.server.process.pid).children(recursive=True)
        install.close()
    # Nor does it outlive a server that is killed.
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))


def test_a_request_that_is_sent_again_is_parsed_once(server):
    study = enrolled(server, shuffle=False)
    with ThreadPoolExecutor(4) as pool:
        ids = {reply["id"] for reply in pool.map(lambda _: parse(study, attempt=1), range(4))}
    assert [event["id"] for event in study.events()] == list(ids)


@pytest.mark.parametrize(
    ("fields", "status", "code"),
    [
        ({"participant": "stranger"}, 404, "not_enrolled"),
        ({"task": "other"}, 422, "no_such_task"),
        ({"text": " "}, 422, "bad_input"),
        ({"text": "x" * 2001}, 422, "bad_input"),
        ({"attempt": 2}, 409, "moved_on"),
    ],
)
def test_a_bad_request_is_refused_and_stores_nothing(server, fields, status, code):
    study = enrolled(server)
    assert (parse(study, status=status, **fields)["code"], study.events()) == (code, [])


def test_someone_who_has_finished_can_parse_no_more(server):
    study = enrolled(server)
    parse(study)
    study.send("completions", {"participant": "p"})
    assert parse(study, status=409)["code"] == "finished"


def test_a_rotated_key_parses_nothing(server):
    study = enrolled(server)
    body, old = {"participant": "p", "task": "t0", "text": "t"}, {"Authorization": f"Bearer {study.key}"}
    study.http.post(f"{study.path}/parses", json=body, headers=old).raise_for_status()
    study.http.post(f"{study.path}/ingest-key").raise_for_status()
    assert study.http.post(f"{study.path}/parses", json=body, headers=old).status_code == 401


def test_each_person_has_a_rate_of_their_own(install):
    study = enrolled(host(install, "--concurrency=1", FIRSTSTRIKE_PARSES_PER_MINUTE="2"), "p", "q")
    parse(study), parse(study)
    assert "2 parses a minute" in parse(study, status=429)["message"]
    assert parse(study, participant="q")["candidates"]


def test_a_condition_with_no_parser_is_not_named_to_a_participant(server):
    study = hosted(server, conditions=["eager", "placebo"])
    page = server.client(Accept="text/html").get(link_to(study))
    assert (page.status_code, "not ready" in page.text, "placebo" in page.text) == (409, True, False)


@pytest.mark.parametrize(
    ("option", "cause"), [("parsers.py:f", "CONDITION=PARSER"), ("a=absent.py:f", "No module named 'absent'")]
)
def test_the_server_does_not_start_without_its_parser(install, option, cause):
    assert cause in install.run("serve", "--port=0", "--parser", option, status=1).stderr


def test_waiting_in_vain_for_a_worker_is_no_miss(install):
    study = enrolled(host(install, "--timeout=2", "--concurrency=1"))
    # It can't be loaded again, so no worker follows the one that ends.
    install.write("parsers.py", "raise SystemError")
    parse(study, "exit")
    assert (parse(study, status=503)["code"], len(study.events())) == ("parser_busy", 1)


def test_the_design_page_has_the_link_once_every_condition_has_a_parser(server):
    ready, lacking = hosted(server), hosted(server, conditions=["eager", "third"])
    assert [link_to(study) in study.html("design") for study in (ready, lacking)] == [True, False]


def test_a_second_parser_that_cannot_be_loaded_ends_the_first_too(install):
    install.write("parsers.py", "def f(text): return []")
    options = ("--parser=a=parsers.py:f", "--parser=b=parsers.py:g")
    assert (
        "has no attribute 'g'" in install.run("serve", "--port=0", *options, status=1, PYTHONUTF8="1").stderr
    )


def test_a_questionnaire_of_optional_texts_can_be_left_blank(server):
    study = enrolled(
        server, questionnaires=[{"key": "a", "when": "start", "items": [{"key": "b", "type": "text"}]}]
    )

    def act(**action):
        return study.http.post(f"/take/{study.slug}/next", json={"participant": "p", **action}).json()

    assert act(at=act()["at"], answers={"b": ""})["kind"] == "task"
    assert study.get("participants").json()["participants"][0]["responses"] == 1

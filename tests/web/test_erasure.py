import json

from pytest import approx

from tests.support.logs import messy_log, said

NAME = "Zoë/Secret 7"


def test_erasure_reaches_every_process_the_file_and_late_resends(install):
    study = install.serve().new_study()
    second, others = install.serve().study(study.slug), messy_log(1, 400)
    theirs = [
        said(NAME, id=f"secret-{n}", text=f"Secret text {n} " * 30, candidates=["Secret-id"], odd=1)
        for n in range(200)
    ]
    theirs += [
        {"type": "feedback", "interaction": "secret-1", "accepted": "Secret-choice"},
        {"type": "rating", "participant": NAME, "speed_rating": 3},
        said(NAME, text="Secret and rejected", latency_ms=-1),
        {"type": "feedback", "interaction": "secret-2", "outcome": "Secret"},
    ]
    lines = (
        "\n".join(map(json.dumps, theirs)) + '\n{"participant": "Zoë/Secret 7", "text": "Secret and cut sh'
    )
    study.post(others[:200])
    study.post(lines)
    study.post(others[200:])
    study.send("labels", [{"interaction": "secret-3", "labeler": "x", "oracle": ["Secret-label"]}])
    study.send("tags", {"interaction": "secret-3", "tags": ["Secret-tag"]}, method="PUT")
    study.send("exclusions", {"participant": NAME, "reason": "Secret reason"}, 201)
    install.write("echo.py", "def parse(text): return text")
    install.run("replay", study.slug, "--name", "echo", "--parser", "echo:parse")
    assert NAME in second.html("health")

    counts = study.send(f"participants/{NAME}", None, method="DELETE")["erased"]
    assert (counts["events"], counts["labels"], counts["tags"]) == (202, 1, 1)
    late = [said(NAME, id="unseen"), {"type": "feedback", "interaction": "unseen", "accepted": "Secret"}]
    for resend in (lines, late, late[1:]):
        assert {problem["code"] for problem in second.post(resend, 422)["rejected"]} == {"erased"}
    never_there = study.server.new_study()
    never_there.post(others)
    for view in (study, second):
        assert view.values() == approx(never_there.values())
        assert view.report()["counts"] == never_there.report()["counts"]
        assert "ecret" not in view.html("health") + view.html("interactions") + view.get("events.jsonl").text
    assert not [path.name for path in install.folder.glob("*.db*") if b"ecret" in path.read_bytes()]
    assert study.send(f"participants/{NAME}", None, method="DELETE")["erased"]["events"] == 0
    study.send("participants/typo", None, 404, "DELETE")


def test_the_form_wants_the_name_twice_and_replay_results_go_too(study, tmp_path):
    study.post([said(), said("q")])
    (tmp_path / "echo.py").write_text("def parse(text): return text")
    study.server.install.run("replay", study.slug, "--name", "echo", "--parser", f"{tmp_path}/echo.py:parse")
    assert study.http.post(f"{study.page}/erase", data={"participant": "p", "again": "q"}).status_code == 422
    assert study.http.post(f"{study.page}/erase", data={"participant": "p", "again": "p"}).status_code == 303
    assert study.send("participants/q", None, method="DELETE")["erased"]["replay_results"] == 1
    assert study.events() == []

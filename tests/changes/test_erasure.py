import json
from urllib.parse import quote

import pytest
import sqlalchemy as sa
from pytest import approx

from firststrike.model.events.schema import TRIAL_PARTICIPANT
from firststrike.store import redaction, tables
from tests.support.database import every_row
from tests.support.logs import messy_log, said

NAME = "Zoë/Secret 7"


@pytest.mark.slow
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
    assert NAME in second.html("health/rejected.jsonl")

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
        assert (
            "ecret"
            not in view.html("health")
            + view.html("health/rejected.jsonl")
            + view.html("interactions")
            + view.get("events.jsonl").text
        )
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


@pytest.mark.slow
def test_after_every_feature_has_been_used_the_name_is_in_no_table(install):
    study = install.serve().new_study(design={"kind": "between", "conditions": ["x"]})
    study.send("enrollments", {"participant": "bobby"})
    theirs = said(
        "bobby", id="bobby-1", session="bobby-s2", text="I am Bobby", metadata={"who": "bobby"}, odd=1
    )
    study.post(
        [theirs, said("bobby", latency_ms=-1), {"user": "Bobby"}, said(id="other"), *[said("filler")] * 9000]
    )
    study.post([said("filler")] * 10_000)
    study.post([said("filler")] * 1000)
    study.send(
        "labels", [{"interaction": name, "labeler": "Bobby", "oracle": []} for name in ("bobby-1", "other")]
    )
    study.send("tags", {"interaction": "other", "tags": ["like Bobby's"]}, method="PUT")
    study.send("exclusions", {"session": "bobby-s2", "reason": "because bobby was ill"}, 201)
    study.send("exclusions", {"participant": "p", "to": "2000-01-01", "reason": "sat beside Bobby"}, 201)
    study.send("exclusions", {"where": {"metadata.who": "bobby"}, "reason": "pilot"}, 201)
    study.send("exclusions", {"where": {"participant": ["bobby"]}, "reason": "pilot"}, 201)
    study.send(
        "labels",
        [{"interaction": "bobby-1", "labeler": "y", "oracle": ["a"], "oracle_slots": {"who": "bobby"}}],
    )
    study.send("keys", {"name": "bobby's laptop", "role": "labeler"}, 201)
    study.http.post(
        f"{study.page}/scale-up",
        data={"action": "add-cost", "date": "2026-03-01", "hours": 1, "note": "Fixed bobby's bug"},
    )
    install.run(
        "import-repertoire", study.slug, install.write("ids.csv", "id,description\na,What bobby asked for\n")
    )
    log = install.write("bobby.csv", "text,latency\nhello,1\nhi,slow\n")
    install.run("import", study.slug, log, "--fill", "participant=bobby", "--skip-bad")
    undone = install.write("undone.csv", "id,text\nbobby-9,bye\n")
    install.run("import", study.slug, undone)
    study.send("labels", [{"interaction": "bobby-9", "labeler": "x", "oracle": []}])
    study.send("imports/2", None, 204, "DELETE")
    install.write("fix_for_bobby.py", "def parse(text): raise ValueError('worked for bobby')")
    install.run(
        "replay",
        study.slug,
        "--name",
        "after bobby",
        "--parser",
        "fix_for_bobby:parse",
        "--participant",
        "p",
        "--participant",
        "bobby",
    )
    study.post(said("other", id="first"))
    study.send("participants/other", None, method="DELETE")
    study.report()
    # A new table fails here until its feature is used above.
    assert [name for name, rows in every_row(install).items() if not rows] == []

    study.send("participants/bobby", None, method="DELETE")
    assert [name for name, rows in every_row(install).items() if "bobby" in repr(rows).lower()] == []
    assert [path.name for path in install.folder.glob("*.db*") if b"bobby" in path.read_bytes().lower()] == []
    assert [kept["reason"] for kept in study.get("exclusions").json()["exclusions"]] == [
        "sat beside [erased]"
    ]
    assert len(study.get("labels").json()) == 1


def test_an_exclusion_by_their_name_goes_though_another_text_has_those_letters(study):
    study.post([said("ann", metadata={"tester": "ann"}), said(text="I cannot")])
    study.send("exclusions", {"where": {"metadata.tester": "ann"}, "reason": "pilot"}, 201)
    study.send("participants/ann", None, method="DELETE")
    assert study.get("exclusions").json()["exclusions"] == []


def test_an_exclusion_of_a_session_that_others_share_stays(study):
    study.post([said(name, session="with p1") for name in ("p1", "p10")])
    study.send("exclusions", {"session": "with p1", "reason": "p1 and p10 talked"}, 201)
    study.send("participants/p1", None, method="DELETE")
    reply = study.get("exclusions").json()
    assert (reply["exclusions"][0]["reason"], reply["analyzed"]["interactions"]) == (
        "[erased] and p10 talked",
        0,
    )


@pytest.mark.parametrize("name", ["\n", "a\nb", "bob\n"])
def test_a_name_with_a_line_break_is_erased_and_no_other(study, name):
    study.post([said(name), said("bob")])
    study.send(f"participants/{quote(name)}", None, method="DELETE")
    assert [event["participant"] for event in study.events()] == ["bob"]


def test_the_form_takes_such_a_name_as_json(study):
    study.post(said("\n"))
    study.http.post(f"{study.page}/erase", data=dict.fromkeys(("participant", "again"), json.dumps("\n")))
    assert study.events() == []


def test_a_trial_still_works_after_the_trials_are_erased(study):
    study.post(said(TRIAL_PARTICIPANT))
    study.send(f"participants/{TRIAL_PARTICIPANT}", None, method="DELETE")
    assert study.post(said(TRIAL_PARTICIPANT))["stored"] == 1
    assert "the trial arrived" in study.html()


# Erasure deletes their rows in these tables whole.
DELETED = ("events", "problems", "enrollments")
# These hold hashes, times and our own words, or else ids and names that must go on matching other people's events.
LEFT = """
    studies.slug studies.settings studies.ingest_key studies.created studies.last_arrival studies.origin studies.salt
    problem_counts.kind problem_counts.code labels.interaction labels.oracle labels.status labels.role labels.time
    repertoire.representation tags.interaction runs.created run_results.interaction run_results.candidates
    labels.oracle_slots run_results.slots exclusions.where
    exclusions.participant exclusions.session exclusions.start exclusions.end exclusions.created costs.date
    costs.condition keys.role keys.created keys.digest tombstones.digest submissions.digest segments.format
    imports.time imports.settings_before imports.origin_before import_files.fingerprint import_files.options
    import_files.texts import_files.conditions import_files.account made_files.path import_spans.table_name
    import_spans.arrival import_spans.warnings
"""


def test_every_text_column_is_redacted_or_is_left_on_purpose():
    texts = {
        str(column)
        for table in tables.metadata.tables.values()
        for column in table.columns
        if isinstance(column.type, sa.Text) and table.name not in DELETED
    }
    assert texts - set(map(str, (*redaction.FREE_TEXT, *redaction.NAMES))) == set(LEFT.split())


@pytest.mark.parametrize(
    ("name", "text", "is_found"),
    [
        ("p1", "P1's", True),
        ("p1", "p10 p1b", False),
        ("Ana", "Anaïs", False),
        ("Ян", "январь", False),
        ("田中", "田中さんは", True),
    ],
)
def test_a_name_is_found_only_as_a_word(name, text, is_found):
    assert bool(redaction.mentioning(name).search(text)) == is_found


def test_another_participants_rejected_event_stays(study):
    study.post([said("2026"), said("q", time="2026-03-01", latency_ms=-1)])
    assert study.send("participants/2026", None, method="DELETE")["erased"]["rejected"] == 0


@pytest.mark.slow
def test_a_bundle_comes_back_whole_after_erasures(install):
    study = install.serve().new_study()
    study.post([said(name) for name in ("p1", "p2", "q")])
    study.send("exclusions", {"session": "none", "reason": "p1 " * 333}, 201)
    install.write("echo.py", "def parse(text): return text")
    for name in ("p1", "p2"):
        install.run("replay", study.slug, "--name", f"without {name}", "--parser", "echo:parse")
        study.send(f"participants/{name}", None, method="DELETE")
    install.run("import", "copy", install.write("bundle.zip", study.get("bundle.zip").content))
    assert len(study.server.study("copy").get("replays").json()) == 2


def test_orphan_feedback_goes_if_it_can_be_tied_to_them(study):
    study.post(said("ann", id="rejected", latency_ms=-1), 422)
    feedback = {"type": "feedback", "outcome": "reject"}
    study.post([feedback | {"interaction": name} for name in ("rejected", "another's")])
    study.post(feedback | {"interaction": "lost", "participant": "ann"})
    study.send("participants/ann", None, method="DELETE")
    assert [event["interaction"] for event in study.events()] == ["another's"]


def test_an_old_tab_cannot_store_the_name_in_an_exclusion(study):
    study.post(said("ann"))
    study.send("participants/ann", None, method="DELETE")
    reply = study.http.post(f"{study.page}/exclusions", data={"participant": "ann", "reason": "ill"})
    assert (reply.status_code, study.get("exclusions").json()["exclusions"]) == (422, [])


def test_the_route_cannot_store_the_name_in_an_exclusion(study):
    study.post(said("ann"))
    study.send("participants/ann", None, method="DELETE")
    assert study.send("exclusions", {"participant": "ann", "reason": "ill"}, 422)["code"] == "erased"

"""Imports as records: accounted for and undone. Counts are by hand."""

import json

import pytest

from tests.support.database import every_row
from tests.support.logs import messy_log, said

LOG = "who,said\nann,a\nbo,b\n"
MAPPED = ("--map", "who=participant", "--map", "said=text")


@pytest.mark.parametrize(
    ("name", "content", "account"),
    [
        (
            "log.csv",
            "Pilot\n\nid,text,latency\n1,a,50\n,,\n1,a,50\nid,text,latency\n2,b,slow\n\n",
            "9 rows: 1 title, 2 header, 3 empty, 1 stored, 1 already there, 1 refused",
        ),
        (
            "log.jsonl",
            '{"text": "a"}\n\n{"text"\n',
            "3 records: 1 empty, 1 stored, 0 already there, 1 refused",
        ),
        (
            "long.csv",
            "text,rank,candidate\na,1,x\na,2,y\n",
            "3 rows: 1 header, 2 stored, 0 already there, 0 refused",
        ),
        (
            "run",
            "# ours\n1 Q0 x 1 1 a\n1 Q0 y 2 0 a\n",
            "3 lines: 2 stored, 0 already there, 0 refused, 1 comment",
        ),
    ],
)
def test_every_row_is_accounted_for(load, study, name, content, account):
    assert account in load(name, content, "--skip-bad")
    assert sum(study.get("imports").json()[0]["rows"][0].values()) == content.count("\n")


def test_the_rows_of_someone_erased_are_accounted_for(load, study):
    study.post(said("ann"))
    study.send("participants/ann", None, method="DELETE")
    assert "1 stored, 0 already there, 0 refused, 1 erased" in load("log.csv", LOG, *MAPPED)


def test_a_dry_run_shows_the_headline_figures(load):
    printed = load("log.csv", "user,text,outcome\np,a,yes\nq,b,no\n", "--dry-run")
    assert "2 interactions, 2 participants.\n  First strike: 50.0%" in printed


def test_undoing_takes_back_just_what_was_added(load, study):
    study.post(said(id="before"))
    load("short.csv", "id,text\n1,a\n")
    load("long.csv", "id,text\n1,a\n2,b\n")
    study.post(said(id="after"))
    assert [(found["number"], found["events"]) for found in study.get("imports").json()] == [(1, 1), (2, 1)]
    assert study.report()["counts"]["interactions"] == 4
    assert "1 event removed" in study.server.install.run("undo-import", study.slug, 2).stdout
    assert [event["id"] for event in study.events()] == ["before", "1", "after"]
    assert study.report()["counts"]["interactions"] == 3


def test_an_undo_leaves_what_a_longer_file_holds(load, study):
    load("short.csv", "text\na\nb\n")
    load("long.csv", "text\na\nb\nc\n")
    printed = study.server.install.run("undo-import", study.slug, 1).stdout
    assert "0 events removed.\nAny that another import has too" in printed
    assert [(found["number"], found["events"]) for found in study.get("imports").json()] == [(2, 3)]
    study.send("imports/2", None, 204, "DELETE")
    assert study.events() == []


@pytest.mark.parametrize("is_posted_first", [True, False])
def test_an_undo_leaves_what_was_posted_too(load, study, is_posted_first):
    steps = [lambda: study.post({"id": "1", "text": "a"}), lambda: load("log.csv", "id,text\n1,a\n2,b\n")]
    for step in steps if is_posted_first else reversed(steps):
        step()
    study.send("imports/1", None, 204, "DELETE")
    assert [event["id"] for event in study.events()] == ["1"]


def test_the_same_rows_again_make_no_second_import(load, study):
    load("log.csv", "text\na\nb\n")
    load("log.jsonl", '{"text": "a"}\n{"text": "b"}\n')
    assert len(study.get("imports").json()) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "who,said,wait\nann,a,1\nbo,b,slow\n"),
        ("log.jsonl", '{"who": "ann", "said": "a", "wait": 1}\n{"who": "bo", "said": "b", "wait": "slow"}\n'),
    ],
)
@pytest.mark.parametrize("again", [(), MAPPED])
def test_refused_rows_carry_their_options(install, name, content, again):
    options = (*MAPPED, "--map", "wait=latency_s", "--fill", "condition=c", "--skip-bad")
    install.run("import", "s", install.write(name, content), *options)
    refused = install.folder / name.replace(".", ".refused.")
    refused.write_bytes(refused.read_bytes().replace(b"slow", b"2"))
    install.run("import", "s", refused, *again)
    mended = json.loads(install.run("export", "s", "events.jsonl").stdout.splitlines()[1])
    del mended["id"], mended["time"]
    assert mended == {
        "type": "interaction",
        "participant": "bo",
        "condition": "c",
        "text": "b",
        "latency_ms": 2000,
    }


def test_a_number_is_never_used_again(load, study):
    load("log.csv", LOG, *MAPPED)
    study.send("imports/1", None, 204, "DELETE")
    assert "2 stored" in load("log.csv", LOG, *MAPPED)
    study.send("imports/1", None, 404, "DELETE")


def test_labels_outlast_an_undo_and_count_again_when_their_events_return(load, study):
    load("log.csv", "id,text\ni,a\n")
    study.send("labels", [{"interaction": "i", "labeler": "ann", "oracle": ["x"]}])
    study.send("imports/1", None, 204, "DELETE")
    assert study.get("agreement").json()["labelers"] == {}
    load("log.csv", "id,text\ni,a\n")
    assert study.report()["labeling"]["labeled"] == 1


def test_undoing_a_large_import_leaves_none_of_its_rows(install):
    install.run("import", "s", install.write("log.jsonl", [said(odd=1)] * 21_000))
    install.run("undo-import", "s", 1)
    assert [name for name, rows in every_row(install).items() if rows] == ["studies"]


def test_undoing_a_bundle_takes_back_its_annotations_and_settings(server, load, study):
    original = server.new_study(top_n=2)
    original.post([*messy_log(1), said(id="i")])
    original.send("labels", [{"interaction": "i", "labeler": "ann", "oracle": ["x"]}])
    original.send("exclusions", {"participant": "q", "reason": "pilot"}, 201)
    before = study.report()
    load("bundle.zip", original.get("bundle.zip").content)
    study.send("imports/1", None, 204, "DELETE")
    assert study.report() == before
    load("bundle.zip", original.get("bundle.zip").content)
    assert (study.values(), len(study.get("labels").json())) == (original.values(), 1)


def test_rejected_events_can_be_mended_and_sent_again(study):
    study.post(said(latency_ms=-1), 422)
    assert study.post(study.html("health/rejected.jsonl").replace("-1", "1"))["stored"] == 1


def test_a_rank_that_is_no_number_is_refused_like_any_bad_cell(load):
    assert "'first' is not a number" in load("log.csv", "text,accepted_rank\na,first\n", status=1)


TREES = "(S (NP (N dogs)) (VP (V bark)))\n"


def test_the_same_trees_under_another_name_are_asked_about(install):
    gold = install.write("gold.txt", TREES)
    install.run("import", "s", gold, install.write("a.tst", TREES.replace("VP", "XP")))
    copy = install.write("a (1).tst", TREES.replace("VP", "XP"))
    assert "--replace 1" in install.run("import", "s", gold, copy, status=1).stderr


def test_corrected_judgments_are_asked_about_although_the_run_is_the_same(install):
    run = install.write("run", "1 Q0 x 1 1 a\n1 Q0 y 2 0 a\n")
    install.run("import", "s", run, install.write("qrels", "1 0 x 1\n"))
    asked = install.run("import", "s", run, install.write("qrels", "1 0 y 1\n"), status=1).stderr
    assert "oracle was 'x' and is 'y'" in asked

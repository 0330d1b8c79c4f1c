"""Imports as records: accounted for, recognized and undone. Counts are by hand."""

import pytest

from firststrike.importing.again import content_digest
from tests.support.database import every_row
from tests.support.logs import messy_log, said

LOG = "who,said\nann,a\nbo,b\n"
MAPPED = ("--map", "who=participant", "--map", "said=text")


@pytest.fixture
def load(study):
    """Imports a text under a name, and gives all that the command printed."""

    def load(name, content, *options, status=0):
        install = study.server.install
        (install.folder / study.slug).mkdir(exist_ok=True)
        path = install.write(f"{study.slug}/{name}", content)
        done = install.run("import", study.slug, path, *options, status=status)
        return done.stderr + done.stdout

    return load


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


def test_a_renamed_file_is_read_as_it_was_before(load):
    load("first.csv", LOG, *MAPPED, "--condition-per-file")
    assert "0 stored, 2 already there" in load("copy.csv", LOG)


def test_a_longer_file_with_the_same_columns_is_too(load):
    load("first.csv", LOG, *MAPPED)
    assert "1 stored, 2 already there" in load("later.csv", LOG + "cy,c\n", "--dates", "day-first")


def test_an_edited_copy_is_pointed_out(load):
    load("log.csv", "text\na\nb\n")
    assert "If it is an edited copy" in load("noted.csv", "text,note\na,1\nb,2\n")


def test_a_file_is_not_doubled_by_reading_it_another_way(load):
    load("log.csv", LOG, "--map", "said=text")
    assert "Undo that import first" in load("log.csv", LOG, *MAPPED, status=1)


@pytest.mark.parametrize("field", ["condition", "participant"])
def test_one_file_may_give_several_conditions_or_people(load, field):
    load("log.csv", "text\na\nb\n", "--fill", f"{field}=a")
    assert "2 stored" in load("log.csv", "text\na\nb\n", "--fill", f"{field}=b")


def test_equal_rows_in_another_file_are_asked_about_and_then_count_once_each(load, study):
    load("monday.csv", "text\nhello\na\n")
    assert "--equal-rows new" in load("tuesday.csv", "text\nhello\nb\n", status=1)
    load("tuesday.csv", "text\nhello\nb\n", "--equal-rows", "new")
    load("tuesday.csv", "text\nhello\nb\n")
    assert [event["text"] for event in study.events()] == ["hello", "a", "hello", "b"]


def as_first_released(row):
    return row | {"id": f"{content_digest(row)}-1"}


# Each file, and the row that 21e81cb made of it, from which its id came.
READ_OTHERWISE = [
    ('{"text": "a", "predicted": "x", "confidence": 0.5}', {"candidates": ["x"], "confidence": 0.5}),
    ('{"text": "a", "accepted": ""}', {"accepted": ""}),
    ('"text","session"\n"a",NA\n', {"session": "NA"}),
    ('"text","condition"\n"a",NA\n', {"condition": "NA"}),
    ('text,gold\na,"c(1, 2)"\n', {"oracle": ["c(1, 2)"]}),
    ("text,gold\na,x || y\n", {"oracle": ["x", "y"]}),
    ("text,gold\na,mañana\n".encode("cp1252"), {"oracle": ["mañana"]}),
]


@pytest.mark.parametrize(("content", "row"), READ_OTHERWISE)
def test_a_row_that_the_first_release_read_otherwise_is_already_there(load, study, content, row):
    study.post(as_first_released({"text": "a", **row}))
    assert "0 stored, 1 already there" in load("log", content)


def test_a_row_with_an_unrecorded_events_text_but_another_answer_and_no_time_is_asked_about(load, study):
    study.post(as_first_released({"text": "a", "candidates": ["x"]}))
    assert "--equal-rows new" in load("log", "text,candidates\na,y\n", status=1)
    assert "1 stored, 0 already there" in load("log", "text,candidates\na,y\n", "--equal-rows", "new")


def test_a_row_with_another_time_than_an_unrecorded_events_is_new(load, study):
    study.post(as_first_released({"text": "a", "time": "2026-03-01T09:00:00"}))
    assert "1 stored, 1 already there" in load(
        "log", "text,time,n\na,2026-03-01 09:01,1\na,2026-03-01 09:00,2\n"
    )


def test_rejected_events_can_be_mended_and_sent_again(study):
    study.post(said(latency_ms=-1), 422)
    assert study.post(study.html("health/rejected.jsonl").replace("-1", "1"))["stored"] == 1


def test_a_rank_that_is_no_number_is_refused_like_any_bad_cell(load):
    assert "'first' is not a number" in load("log.csv", "text,accepted_rank\na,first\n", status=1)

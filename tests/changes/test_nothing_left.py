"""An erasure or a deletion reaches every file that we made, and says what it removed. Counts are by hand."""

import re

import pytest

from tests.released.conftest import RECORDED, Release
from tests.support.logs import said

LOG = 'who,text,latency\nann,fine,1\nann,"Secret\nlines",slow\nbo,ask ann,slow\n'


def erase(study, name, status=200):
    return study.send(f"participants/{name}", None, status, "DELETE")


def files_with(install, word):
    return [path.name for path in install.folder.iterdir() if word in path.read_bytes()]


@pytest.fixture
def with_refused_rows(install):
    log = install.write("log.csv", LOG)
    install.run("import", "s", log, "--map", "who=participant", "--skip-bad")
    log.unlink()
    return install.serve().study("s")


def test_their_refused_rows_go_and_those_of_others_stay(install, with_refused_rows):
    assert erase(with_refused_rows, "ann")["erased"]["refused_rows"] == 1
    assert files_with(install, b"Secret") == []
    assert (install.folder / "log.refused.csv").read_text().count("\n") == 2


def test_someone_who_is_only_in_the_refused_rows_can_be_erased(install, with_refused_rows):
    assert erase(with_refused_rows, "bo")["erased"]["refused_rows"] == 1
    assert files_with(install, b"ask ann") == []


def test_a_deleted_study_is_in_no_file_although_another_server_is_running(install, with_refused_rows):
    second = install.serve().study("s")
    second.post(said(text="Secret post"))
    second.report()
    with_refused_rows.send("", None, 204, "DELETE")
    assert files_with(install, b"Secret") == []
    second.get("report", 404)


@pytest.mark.parametrize("deletes_the_study", [True, False])
def test_the_copy_from_before_a_migration_goes(install, deletes_the_study):
    Release(RECORDED[-1]).restore(install)
    study = install.serve().study("recorded")
    study.server.new_study().send("", None, 204, "DELETE")
    assert len(list(install.folder.glob("*.schema-*"))) == install.database_url.startswith("sqlite")
    study.send(*(("", None, 204) if deletes_the_study else ("participants/007", None)), method="DELETE")
    assert list(install.folder.glob("*.schema-*")) == []


def test_events_that_name_only_their_session_go_and_stay_out(study):
    study.post(
        [said("ann", session="s1"), {"text": "theirs", "session": "s1"}, {"text": "b", "session": "s2"}]
    )
    assert erase(study, "ann")["erased"]["events"] == 2
    assert study.post({"text": "late", "session": "s1"}, 422)["rejected"][0]["code"] == "erased"
    study.post(said("bo", text="c", session="s1"))
    assert [event["text"] for event in study.events()] == ["b", "c"]


def test_a_session_that_others_have_too_is_not_theirs(study):
    study.post([said("ann", session="1"), said("bo", session="1"), {"text": "whose", "session": "1"}])
    assert erase(study, "ann")["erased"]["events"] == 1


def test_another_spelling_is_not_reported_as_erased(study):
    study.post([said("P07"), said("P07", latency_ms=-1)])
    assert "Did you mean 'P07'?" in erase(study, "p07", 404)["message"]
    assert "P07" in study.html("health/rejected.jsonl")


def test_the_page_says_what_went_and_who_stays(study):
    study.post([said("p07"), said("p07"), said("p07", latency_ms=-1), said("P07")])
    form = {"participant": "p07", "again": "p07"}
    page = re.sub(r"\s+", " ", study.http.post(f"{study.page}/erase", data=form, follow_redirects=True).text)
    assert "Erased 2 events and 1 rejected event." in page
    assert "1 other participant has the same name" in page


def test_a_restored_bundle_refuses_their_resends(load, study):
    original = study.server.new_study()
    original.post([said("ann", id="1"), said("bo")])
    erase(original, "ann")
    load("bundle.zip", original.get("bundle.zip").content)
    late = [said("ann"), {"type": "feedback", "interaction": "1", "outcome": "reject"}]
    assert [problem["code"] for problem in study.post(late, 422)["rejected"]] == ["erased"] * 2
    assert b"erased.json" not in original.get("bundle.zip", anonymous="true").content


def test_the_page_says_that_a_study_is_deleted(study):
    study.post([said(), said()])
    reply = study.http.post(f"{study.page}/delete", data={"confirm": study.slug}, follow_redirects=True)
    assert "The study is deleted, with its 2 events." in reply.text


def test_a_file_that_is_named_after_them_loses_the_name_but_not_other_peoples_rows(install):
    install.run("import", "s", install.write("ann+bo.csv", LOG), "--map", "who=participant", "--skip-bad")
    erase(install.serve().study("s"), "ann")
    (refused,) = install.folder.glob("*.refused.csv")
    assert ("ann" in refused.name, "ask ann" in refused.read_text()) == (False, True)

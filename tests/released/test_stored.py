"""What a release stored opens whole. Every expected value is that release's own output."""

import hashlib
import json
import re
import shutil

import pytest

from firststrike.client import Client
from tests.released.replies import breaks
from tests.support.servers import values, wait_for

# What each recording's clients were told to log.
ATTEMPT = {"text": "grüß dich", "accepted": "b", "accepted_rank": "2"}
SPOOLED = {
    "21e81cb": ATTEMPT | {"events": 2},
    "ffd9004": ATTEMPT | {"events": 3, "task": "t7", "accepted_slots": '{"hour":"8"}'},
}


@pytest.fixture
def restored(release, install):
    release.restore(install)
    return install


def test_a_resend_is_still_a_duplicate_and_the_erased_stay_out(release, restored):
    # The slots of this one were moved out of its metadata.
    reply = (
        restored.serve().study("recorded").post([event for event in release.sent if event["id"] != "kept"])
    )
    assert (reply["stored"], [problem["code"] for problem in reply["rejected"]]) == (0, ["erased"])


def test_files_without_ids_add_nothing_when_imported_again(release, restored):
    for name, options in release.names.get("imported", {"sheet.csv": []}).items():
        printed = restored.run("import", "recorded", release.folder / name, *options).stdout
        assert re.search(r" 0 stored, [1-9] already there", printed), name


def test_its_keys_still_open_the_study(release, recorded):
    viewer = {"Authorization": f"Bearer {release.names['viewer_key']}"}
    ingest = {"Authorization": f"Bearer {release.replies['']['ingest_key']}"}
    assert recorded.http.get(f"{recorded.path}/report", headers=viewer).status_code == 200
    assert recorded.post([], headers=ingest)["rejected"] == []


def test_pseudonyms_stay_the_same(release, recorded):
    rows = recorded.table("interactions.csv", anonymous="true")
    found = [[row[key] for key in ("id", "participant", "session", "negotiation")] for row in rows]
    assert found == release.names["pseudonyms"]


def test_tags_descriptions_and_rejected_events_are_there(recorded):
    assert '"total">1 interaction' in recorded.html("interactions", tag="typo")
    assert "The last" in recorded.html("label/search", q="last")
    assert "out_of_range" in recorded.html("health")


def test_a_bundle_gives_the_replies_of_the_study_that_it_came_from(release, install):
    install.run("import", "recorded", release.folder / "bundle.zip")
    study = install.serve().study("recorded")
    # The new study has keys, imports and pseudonyms of its own.
    assert release.broken_in(study, but=("", "keys", "imports", "report?anonymous=true")) == []


def test_an_anonymous_bundle_gives_the_same_figures(release, install):
    install.run("import", "shared", release.folder / "anonymous-bundle.zip")
    found, released = values(install.report("shared")), values(release.replies["report"])
    for key in ("coverage", "accuracy", "latency_p50", "overall_speed_rating"):
        assert found[key] == pytest.approx(released[key])


def test_its_tables_import_back_to_the_figures_that_its_database_gives(release, recorded, install):
    settings = release.replies["report"]["settings"]
    kept = [name for name in ("top_n", "f_beta", "measures") if name in settings]
    options = [word for name in kept for word in ("--set", f"{name}={json.dumps(settings[name])}")]
    tables = (release.folder / name for name in ("interactions.csv", "ratings.csv"))
    install.run("import", "back", *tables, *options)
    released = recorded.values()
    # Answers are in neither table.
    released.pop("questionnaire.feel", None)
    assert list(breaks(released, values(install.report("back")))) == []


def assert_the_spooled_events_arrive(release, study):
    expected = SPOOLED[release.folder.name]
    wait_for(lambda: len(study.events()) == expected["events"])
    (row,) = study.table("interactions.csv")
    found = row | {"events": len(study.events())}
    assert {name: found[name] for name in expected} == expected


def test_the_python_client_delivers_the_old_spool(release, study, tmp_path):
    def folder_name(url, slug):
        return hashlib.sha256(f"{url}/api/v1/studies/{slug}/events".encode()).hexdigest()[:16]

    old = release.folder / "spool" / folder_name(release.names["offline_url"], "spooled")
    shutil.copytree(old, tmp_path / folder_name(study.server.url, study.slug))
    with Client(study.server.url, study.slug, study.key, spool=tmp_path):
        assert_the_spooled_events_arrive(release, study)


def test_the_browser_client_delivers_what_the_old_one_left_in_local_storage(release, study, tab):
    items = (release.folder / "local-storage.json").read_text()
    items = items.replace(
        f"{release.names['offline_url']}/api/v1/studies/spooled", study.server.url + study.path
    )
    script = """async ([items, slug, key]) => {
        Object.assign(localStorage, items);
        const { Client } = await import("/static/client/firststrike.mjs");
        new Client(location.origin, slug, key);
    }"""
    tab.open(study.server.url).evaluate(script, [json.loads(items), study.slug, study.key])
    assert_the_spooled_events_arrive(release, study)

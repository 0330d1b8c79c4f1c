"""What is kept for speed must never change a number. Each result is set against one worked out afresh."""

import io
from contextlib import closing

import polars as pl
import pytest
from pytest import approx

from firststrike.store import loading, tables
from firststrike.store.cache import Cache
from firststrike.store.database import Database
from firststrike.store.rows import studies
from firststrike.store.rows.event_log import SEGMENT_SIZE
from tests.support.logs import messy_log, said
from tests.support.servers import wait_for


def run(install, statement):
    with closing(Database(install.database_url)) as database, database.write() as connection:
        result = connection.execute(statement)
        return result.all() if result.returns_rows else None


def saved(install):
    return [pl.read_parquet(io.BytesIO(row.content)) for row in run(install, tables.segments.select())]


@pytest.mark.slow
def test_segments_give_the_logs_own_report_and_are_remade_when_stale_damaged_or_erased(install):
    events = [said("Secret", text="Secret"), *messy_log(1, 2 * SEGMENT_SIZE)[: 2 * SEGMENT_SIZE + 99]]
    install.run("import", "s", install.write("log.jsonl", events[: SEGMENT_SIZE + 50]))
    assert [len(frame) for frame in saved(install)] == [SEGMENT_SIZE]
    study = install.serve().study("s")
    for start in range(SEGMENT_SIZE + 50, len(events), 5000):
        study.post(events[start : start + 5000])
    wait_for(lambda: len(saved(install)) == 2)
    expected = install.report("s", "--by", "condition")
    assert expected["counts"]["interactions"] == sum("type" not in event for event in events)

    other = run(install, tables.segments.select().filter_by(number=1))[0].content
    for spoil in (
        tables.segments.delete(),
        tables.segments.update().values(format="another release", content=other),
        tables.segments.update().values(content=other[:-100]),
    ):
        run(install, spoil)
        assert install.report("s", "--by", "condition") == expected
        assert sorted(frame["seq"][0] for frame in saved(install)) == [1, SEGMENT_SIZE + 1]

    study.send("participants/Secret", None, method="DELETE")
    assert len(saved(install)) == 1
    assert study.report()["counts"]["interactions"] == expected["counts"]["interactions"] - 1
    assert [("Secret" in frame["text"]) for frame in saved(install)] == [False, False]


def test_a_segment_read_before_an_erasure_is_not_saved_after_it(install):
    study = install.serve().new_study()
    study.post(said())
    with closing(Database(install.database_url)) as database:
        with database.read() as connection:
            before = studies.get(connection, study.slug)
        study.send("participants/p", None, method="DELETE")
        assert loading._save(database, before, 0, b"p")
    assert run(install, tables.segments.select()) == []


def test_a_study_read_as_it_grows_out_of_order_ends_as_one_read_at_once(server):
    events = messy_log(3, 200)
    growing, whole = server.new_study(), server.new_study()
    late = [events[start::7] for start in range(7)]
    for part in late:
        growing.post(part)
        growing.report()
    whole.post(events)
    assert growing.values() == approx(whole.values())
    assert growing.report()["counts"] == whole.report()["counts"]


def test_remembered_pages_follow_every_change_that_another_process_makes(install):
    writer = install.serve().new_study(oracle="labels")
    reader = install.serve().study(writer.slug)
    writer.post(messy_log(1, 60))
    changes = [
        lambda: writer.post(said("late", id="new", candidates=["a"], oracle=["a"])),
        lambda: writer.send("labels", [{"interaction": "new", "labeler": "x", "oracle": ["b"]}]),
        lambda: writer.send("exclusions", {"participant": "q", "reason": "pilot"}, 201),
        lambda: writer.send("", {"top_n": 1}, method="PATCH"),
        lambda: writer.send("participants/r", None, method="DELETE"),
    ]
    seen = [reader.html("accuracy")]
    for change in changes:
        change()
        seen.append(reader.html("accuracy"))
        assert seen[-1] == reader.html("accuracy") == writer.html("accuracy")
    assert len(set(seen)) == len(changes) + 1


def test_posts_follow_another_processs_settings_and_a_study_made_anew(install):
    owner = install.serve().new_study(slug="s")
    poster = install.serve().study("s")
    poster.post(said(speed_rating=7), 422)
    owner.send("", {"speed_scale": 7}, method="PATCH")
    assert poster.post(said(speed_rating=7))["stored"] == 1
    old_key = {"Authorization": f"Bearer {poster.key}"}
    poster.post(said(), headers=old_key)
    assert owner.http.delete(owner.path, params={"confirm": "s"}).status_code == 204
    poster.post(said(), 401, headers=old_key)
    poster.post(said(), 404)
    anew = owner.server.new_study(slug="s")
    poster.post(said())
    assert len(anew.events()) == 1


def test_the_cache_drops_the_study_read_longest_ago_once_it_is_over_its_bound(install):
    for slug in "abc":
        install.run("import", slug, install.write("log.jsonl", [said(text="x" * 10_000)] * 20))
    with closing(Database(install.database_url)) as database:
        with database.read() as connection:
            a, b, c = studies.every(connection)
        # Each study's 200 KB of text counts twice, so two fit in a megabyte and three don't.
        cache = Cache(database, 1)
        first = {study.slug: cache.load(study) for study in (a, b, a, c)}
        assert cache.load(a) is first["a"]
        assert cache.load(c) is first["c"]
        assert cache.load(b) is not first["b"]


def test_labels_that_were_read_once_are_not_read_again(install):
    study = install.serve().new_study(oracle="labels")
    study.post([said(id=name) for name in "ab"])
    study.send("labels", [{"interaction": "a", "labeler": "x", "oracle": ["old"]}])
    study.report()
    run(install, tables.labels.update().values(oracle="not JSON, so reading it would fail"))
    study.post(said())
    study.send("labels", [{"interaction": "b", "labeler": "x", "oracle": ["new"]}])
    assert [row["oracle"] for row in study.table("interactions.csv")] == ['["old"]', '["new"]', ""]


def test_a_load_that_an_erasure_overtakes_starts_again(install):
    study = install.serve().new_study()
    study.post([said(), said("q")])
    with closing(Database(install.database_url)) as database:
        with database.read() as connection:
            before = studies.get(connection, study.slug)
        study.send("participants/p", None, method="DELETE")
        log = Cache(database).load(before).log
        assert [event["participant"] for event in log.events([2]).values()] == ["q"]

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from firststrike.store.database import Database
from firststrike.store.migrate import known_versions, open_database, upgrade
from firststrike.store.tables import metadata


def test_migrations_match_the_models(install):
    with closing(open_database(install.database_url)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_sqlite_writes_ahead_and_syncs_in_full(tmp_path):
    with closing(open_database(f"sqlite:///{tmp_path}/a.db")) as database, database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2


def restore(install, version):
    """The stored fixture of a schema version, in whichever database the suite runs on."""
    dump = (Path(__file__).parent / "fixtures" / f"{version}.sql").read_text()
    with closing(Database(install.database_url)) as database:
        if database.file:
            with closing(sqlite3.connect(database.file)) as connection:
                connection.executescript(dump)
            return database.file
        upgrade(database, version)
        with database.write() as connection:
            for table in metadata.sorted_tables:
                for line in dump.splitlines():
                    if line.startswith(f'INSERT INTO "{table.name}" '):
                        connection.exec_driver_sql(line)
    return None


@pytest.mark.parametrize("version", ["0007", "0011"])
def test_a_database_of_each_released_schema_opens_whole_and_is_copied_first(install, version):
    file = restore(install, version)
    study = install.serve().study("old")
    found = study.values()
    assert [
        found[key] for key in ("first_strike", "path_length", "latency_mean", "overall_speed_rating")
    ] == [0.5, 1.5, 200, 4]
    assert (len(study.events()), study.report()["settings"]["top_n"]) == (5, 3)
    assert "out_of_range" in study.html("health")
    assert (
        study.post({"id": "c", "participant": "q", "text": "水", "accepted": "x", "latency_ms": 300})[
            "duplicates"
        ]
        == 1
    )
    assert study.table("participants.csv", anonymous="true")[0]["participant"].startswith("P-")
    assert [len(study.get(route).json()) for route in ("labels", "replays", "keys")] == [1, 1, 1]
    assert [len(study.get(route).json()[route]) for route in ("costs", "exclusions")] == [1, 1]
    people = study.get("participants").json()["participants"]
    assert any(own["status"] == "finished" for own in people) == (version >= "0011")
    if file and version != known_versions()[-1]:
        with closing(sqlite3.connect(f"{file}.schema-{version}")) as copy:
            assert copy.execute("SELECT version_num, count(*) FROM alembic_version, events").fetchone() == (
                version,
                5,
            )


def test_a_database_from_a_newer_release_is_refused_untouched(install):
    file = restore(install, "0007")
    with closing(Database(install.database_url)) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    before = file and file.read_bytes()
    assert "newer release" in install.run("serve", "--port", "0", status=1).stderr
    assert (file and file.read_bytes()) == before


def test_a_withdrawal_under_schema_7_still_takes_back_a_ruling(install):
    restore(install, "0007")
    with closing(Database(install.database_url)) as database, database.write() as connection:
        for day, (status, role) in enumerate((("labeled", "adjudicator"), ("withdrawn", "labeler")), 1):
            connection.exec_driver_sql(
                f"INSERT INTO labels (id, study_id, interaction, labeler, oracle, status, role, time) "
                f"SELECT -{day}, id, 'c', 'judge', '[\"ruled\"]', '{status}', '{role}', "
                f"'2026-03-0{day}T00:00:00.000000Z' FROM studies"
            )
        if not database.file:
            connection.exec_driver_sql("SELECT setval('labels_id_seq', 10)")
    assert "ruled" not in install.serve().study("old").get("interactions.csv").text

from contextlib import closing

from firststrike.model.events.check import Event
from firststrike.store import migrate
from firststrike.store.database import Database
from firststrike.store.rows import event_log, studies

ROWS_READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'events'"


def filled(connection, slug):
    study = studies.lock(connection, studies.create(connection, slug, {}))
    new = [Event(f"i{n}", "interaction", None, None, None, f'{{"id":"i{n}"}}') for n in range(1, 5001)]
    event_log.append(connection, study, new, "2026-01-01T00:00:00Z")
    return study


def test_postgres_does_not_scan_a_study_that_is_newer_than_its_statistics(cluster):
    with closing(Database(cluster.url)) as database:
        migrate.upgrade(database)
        with database.write() as connection:
            filled(connection, "old")
            connection.exec_driver_sql("ANALYZE events")
            study = filled(connection, "new")
            before = connection.exec_driver_sql(ROWS_READ).scalar()
            assert set(event_log.find(connection, study, ["i1", "i4000", "absent"])) == {"i1", "i4000"}
            assert event_log.read_bodies(connection, study, [7, 4321]) == {
                7: '{"id":"i7"}',
                4321: '{"id":"i4321"}',
            }
            assert "".join(event_log.read_lines(connection, study, 4990, 5000)).count("seq") == 10
            assert 14 <= connection.exec_driver_sql(ROWS_READ).scalar() - before < 100

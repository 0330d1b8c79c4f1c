"""PostgreSQL as labs run it, and a SQLite that is too old."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest

from firststrike.errors import BadInput
from firststrike.store.database import Database
from tests.conftest import need
from tests.support.logs import said
from tests.support.postgres import free_port
from tests.support.servers import Install, wait_for


def sql(cluster, *statements):
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


def assert_concurrent_writes_all_succeed(folder, url):
    with closing(Install(folder, url)) as install:
        first = install.serve().new_study()
        studies = [first, install.serve().study(first.slug)]

        def write(n):
            studies[n % 2].post(said(f"p{n}", id=f"i{n}"))
            studies[n % 2].send("labels", [{"interaction": f"i{n}", "labeler": "x", "oracle": []}])

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(write, range(45)))
        first.send("participants/p0", None, method="DELETE")
        assert first.report()["labeling"]["labeled"] == len(first.events()) == 44


@pytest.fixture
def pgbouncer(cluster):
    """The URL of a pooler that gives each transaction whichever connection is free."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    need(program, "PgBouncer is not installed")
    port, settings = free_port(), cluster.folder / "pgbouncer.ini"
    settings.write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={cluster.port} user=tester\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 4\n"
    )
    url = cluster.url.replace(f":{cluster.port}/", f":{port}/")

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    with subprocess.Popen([program, "--quiet", settings], user=cluster.user) as process:
        wait_for(answers)
        yield url
        process.kill()


@pytest.mark.slow
def test_behind_pgbouncer(pgbouncer, tmp_path):
    assert_concurrent_writes_all_succeed(tmp_path, pgbouncer)


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
@pytest.mark.slow
def test_under_another_default_isolation_level(cluster, tmp_path, level):
    sql(cluster, f"ALTER DATABASE postgres SET default_transaction_isolation = '{level}'")
    assert_concurrent_writes_all_succeed(tmp_path, cluster.url)


def test_a_role_with_no_rights_is_told_a_remedy_that_works(cluster, tmp_path):
    sql(cluster, "CREATE ROLE lab LOGIN", "REVOKE ALL ON SCHEMA public FROM PUBLIC")
    install = Install(tmp_path, cluster.url.replace("tester@", "lab@"))
    log = install.write("log.jsonl", [said()])
    (line,) = install.run("import", "s", log, status=1).stderr.splitlines()
    sql(cluster, line[line.index("GRANT") : line.index(", and make")])
    assert "1 stored" in install.run("import", "s", log).stdout


@pytest.mark.slow
def test_a_role_that_may_only_read_and_write_rows_serves_a_migrated_database(cluster, tmp_path):
    Install(tmp_path, cluster.url).run("import", "s", Install(tmp_path).write("log.jsonl", [said()]))
    sql(
        cluster,
        "CREATE ROLE lab LOGIN",
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO lab",
        "GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO lab",
    )
    assert_concurrent_writes_all_succeed(tmp_path, cluster.url.replace("tester@", "lab@"))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-c synchronous_commit=off", ("on", "3s")),
        ("-c synchronous_commit=remote_apply -c lock_timeout=9s", ("remote_apply", "9s")),
    ],
)
def test_only_unsafe_settings_are_overridden(cluster, monkeypatch, options, expected):
    monkeypatch.setenv("PGOPTIONS", options)
    with closing(Database(cluster.url)) as database, database.write() as connection:
        found = connection.exec_driver_sql(
            "SELECT current_setting('synchronous_commit'), current_setting('lock_timeout')"
        )
        assert found.one() == expected


def test_the_urls_own_timeout_is_honored(cluster):
    with closing(Database(f"{cluster.url}?connect_timeout=30")) as database, database.read() as connection:
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "30"


def test_an_old_sqlite_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(BadInput, match=r"SQLite 3\.34\.1, and 3\.35 or newer"):
        Database(f"sqlite:///{tmp_path}/a.db")

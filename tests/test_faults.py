"""What was acknowledged is never lost, and what could not be stored is never acknowledged."""

import gzip
import re
import resource
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from firststrike.client import Client
from firststrike.store.database import Database
from firststrike.store.rows import studies
from tests.conftest import need
from tests.support.logs import messy_log, said
from tests.support.postgres import program
from tests.support.servers import Install, new_database_url, wait_for

BURST = [said(id=str(n), time=1e9 + n, outcome="accept") for n in range(4000)]


@contextmanager
def burst(study):
    """Posts BURST from 8 threads. Once it is under way, gives the growing list of acknowledged ids."""
    acknowledged, done = [], threading.Event()

    def post(start):
        try:
            if not done.is_set():
                acknowledged.extend(study.post(BURST[start : start + 2])["ids"])
        except httpx.TransportError:
            done.set()

    with ThreadPoolExecutor(8) as pool:
        posts = pool.map(post, range(0, len(BURST), 2))
        wait_for(lambda: len(acknowledged) > 200)
        yield acknowledged
        done.set()
        list(posts)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_signal_in_mid_burst(install, how):
    study = install.serve().new_study()
    with burst(study) as acknowledged:
        study.server.stop(how)
    study = install.serve().study(study.slug)
    assert set(acknowledged) <= {event["id"] for event in study.events()}
    assert len(acknowledged) < len(BURST)
    assert study.post(BURST)["rejected"] == []
    assert len(study.events()) == len(BURST)


def check_outage(study, tmp_path, outage):
    study.post(said(id="before"))
    with Client(study.server.url, study.slug, study.key, spool=tmp_path / "spool") as client:
        with outage:
            client.log(id="during", text="x" * 10_000)
            reply = study.http.post(
                f"{study.path}/events", json=said(id="refused", text="x" * 10_000), timeout=15
            )
            assert (reply.status_code, "retry-after" in reply.headers) == (503, True)
            assert not client.flush(0.2)
        assert client.flush(30)
    assert [event["id"] for event in study.events()] == ["before", "during"]


def test_a_locked_database(install, tmp_path):
    study = install.serve().new_study()

    @contextmanager
    def locked():
        with closing(Database(install.database_url)) as database, database.write() as connection:
            studies.lock(connection, studies.get(connection, study.slug))
            yield

    check_outage(study, tmp_path, locked())


@pytest.mark.slow
def test_a_full_disk(install, tmp_path):
    need(hasattr(resource, "prlimit"), "limiting another process's files takes Linux")
    study = install.serve(FIRSTSTRIKE_DATABASE_URL=f"sqlite:///{tmp_path}/full.db").new_study()

    @contextmanager
    def full():
        size, unlimited = (tmp_path / "full.db-wal").stat().st_size, resource.RLIM_INFINITY
        resource.prlimit(study.server.process.pid, resource.RLIMIT_FSIZE, (size, unlimited))
        yield
        resource.prlimit(study.server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    check_outage(study, tmp_path, full())


@pytest.mark.slow
def test_a_stopped_database(install, cluster, tmp_path):
    study = install.serve(FIRSTSTRIKE_DATABASE_URL=cluster.url).new_study()

    @contextmanager
    def stopped():
        cluster.stop()
        yield
        assert study.http.get("/healthz").status_code == 503
        cluster.start()

    check_outage(study, tmp_path, stopped())


@pytest.mark.slow
def test_two_processes_start_at_once_and_give_identical_complete_reports(install):
    first, second = (server.wait() for server in [install.serve(wait=False), install.serve(wait=False)])
    views, events = [first.new_study(slug="s"), second.study("s")], messy_log(1, 300)

    def post(numbered):
        number, event = numbered
        stored = views[number % 2].post(event)["stored"]
        if number % 40 < 2:
            views[number % 2].report()
        return stored

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(post, enumerate(event for event in events for _ in views))) == len(events)
    alone = first.new_study()
    alone.post(events)
    assert views[0].report(by="condition") == views[1].report(by="condition")
    assert views[0].report()["rows"] == alone.report()["rows"]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_during_ingest_restores_to_the_same_report(install, tmp_path, request, kind):
    cluster = request.getfixturevalue("cluster") if kind == "postgres" else None
    live = cluster.url if cluster else f"sqlite:///{tmp_path}/live.db"
    server = install.serve(FIRSTSTRIKE_DATABASE_URL=live)
    quiet, busy = server.new_study(), server.new_study()
    quiet.post(messy_log(1))
    with burst(busy) as acknowledged:
        before = set(acknowledged)
        if cluster:
            subprocess.run(
                [program("pg_dump"), "--format=custom", f"--file={tmp_path}/copy", live], check=True
            )
        else:
            install.run("backup", "copy", FIRSTSTRIKE_DATABASE_URL=live)
    restored = new_database_url(tmp_path, cluster.url) if cluster else f"sqlite:///{tmp_path}/copy"
    if cluster:
        subprocess.run(
            [program("pg_restore"), "--no-owner", f"--dbname={restored}", tmp_path / "copy"], check=True
        )
    copy = install.serve(FIRSTSTRIKE_DATABASE_URL=restored)
    assert copy.study(quiet.slug).report() == quiet.report()
    events = copy.study(busy.slug).events()
    assert events == busy.events()[: len(events)]
    assert before <= {event["id"] for event in events}
    assert ("pg_dump" if cluster else "exists") in install.run(
        "backup", "copy", status=1, FIRSTSTRIKE_DATABASE_URL=live
    ).stderr


@pytest.mark.slow
def test_input_past_each_limit_is_refused_within_a_memory_cap(install):
    need(Path("/proc/self/status").exists(), "reading a process's peak memory takes Linux")
    study = install.serve().new_study()
    for body, status in (
        (gzip.compress(b"0" * 5_000_000) * 100, 413),
        (b"[" + b"{}," * 6_000_000 + b"{}]", 413),
        (b"{}\n" * 6_000_000, 413),
        (b'{"text": "", "metadata": {"a": [' + b"[]," * 6_000_000 + b"[]]}}", 422),
        (b'{"text": "' + b"x" * 19_000_000 + b'"}', 422),
        (b'{"text": "", "candidates": [' + b'"a",' * 500_000 + b'"a"]}', 422),
        (b'{"text": "", "metadata": ' + b"[" * 500_000, 422),
    ):
        study.post(body, status)
    assert (
        study.http.post(f"{study.path}/events", content=(b" " * 1_000_000 for _ in range(200))).status_code
        == 413
    )
    peak_kb = int(
        re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{study.server.process.pid}/status").read_text())[1]
    )
    assert peak_kb < 400_000
    assert study.events() == []


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(install):
    server = install.serve()
    server.new_study(slug="fuzzed").post(messy_log(1, 30))
    install.write("schemathesis.toml", '[parameters]\n"path.study" = "fuzzed"\n')
    options = "--checks not_a_server_error --phases examples,fuzzing --max-examples 15 --seed 1"
    options += " --generation-database none --request-timeout 120"
    command = [Path(sys.executable).with_name("st"), "run", f"{server.url}/openapi.json", *options.split()]
    command += ["--header", f"Authorization: Bearer {server.key}"]
    # Deleting the study would leave nothing but 404s to find.
    command += ["--exclude-name", "DELETE /api/v1/studies/{study}", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=install.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-5000:] + server.log.read_text()[-3000:]
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 300


def test_each_start_up_problem_gets_one_clear_line(tmp_path):
    install = Install(tmp_path, f"sqlite:///{tmp_path}/fine.db")
    install.write("notes.db", "not a database, " * 100)
    (tmp_path / "blocked").mkdir()
    install.write("blocked/psycopg.py", "raise ImportError")
    with socket.create_server(("127.0.0.1", 0)) as taken, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"postgresql://u:hunter2@127.0.0.1:{closed.getsockname()[1]}/d"
        for port, url, more, cause in (
            (taken.getsockname()[1], install.database_url, {}, "already in use"),
            (0, "nonsense", {}, "not a URL"),
            (0, f"sqlite:///{tmp_path}/missing/a.db", {}, "does not exist"),
            (0, f"sqlite:///{tmp_path}/notes.db", {}, "not a database"),
            (0, nobody, {}, "unavailable"),
            (0, nobody, {"PYTHONPATH": str(tmp_path / "blocked")}, "postgres extra"),
            (0, install.database_url, {"FIRSTSTRIKE_CACHE_MB": "lots"}, "FIRSTSTRIKE_CACHE_MB"),
        ):
            errors = install.run(
                "serve", "--port", port, status=1, FIRSTSTRIKE_DATABASE_URL=url, **more
            ).stderr
            assert (cause in errors, errors.count("\n"), "hunter2" in errors) == (True, 1, False), errors

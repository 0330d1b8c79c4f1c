"""A command that is stopped cleans up, and says what it did."""

import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from firststrike.store.database import Database
from firststrike.store.rows import studies
from tests.support.logs import said
from tests.support.servers import COMMAND, values, wait_for


def start(install, *arguments):
    return subprocess.Popen(
        [COMMAND, *arguments],
        cwd=install.folder,
        env=install.environment,
        stderr=subprocess.PIPE,
        text=True,
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )


def stored(install):
    with closing(Database(install.database_url)) as database, database.read() as connection:
        study = studies.get(connection, "s")
    return study.events + len(study.hidden)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_export_leaves_no_file(install, how):
    install.run("import", "s", install.write("log.jsonl", [said(candidates=list(range(200)))] * 2000))
    with start(install, "export", "s", "candidates.csv", "-o", "out.csv") as command:
        wait_for((install.folder / "out.csv.partial").exists)
        command.send_signal(how)
    assert command.returncode == 130
    assert list(install.folder.glob("out*")) == []


def test_an_erasure_removes_what_a_killed_export_left(install):
    install.run("import", "s", install.write("log.jsonl", [said("ann", candidates=list(range(200)))] * 2000))
    with start(install, "export", "s", "candidates.csv", "-o", "out.csv") as command:
        wait_for((install.folder / "out.csv.partial").exists)
        command.kill()
    assert install.serve().study("s").send("participants/ann", None, method="DELETE")["erased"]["files"] == 1
    assert list(install.folder.glob("out*")) == []


@pytest.mark.slow
def test_a_killed_replace_leaves_the_earlier_import_whole(install):
    install.run("import", "s", install.write("log.jsonl", [said(latency_ms=1)] * 30_000))
    install.write("log.jsonl", [said(latency_ms=2)] * 30_000)
    log = Path(f"{Database(install.database_url).file}-wal")
    with start(install, "import", "s", "log.jsonl", "--replace", "1") as command:
        # The transaction has spilled into SQLite's log, long before it commits.
        wait_for(lambda: log.exists() and log.stat().st_size > 1_000_000, 120)
        command.kill()
    report = install.report("s")
    assert (report["counts"]["interactions"], values(report)["latency_p50"]) == (30_000, 1)


@pytest.mark.slow
def test_a_stopped_import_says_that_part_is_stored_and_a_second_one_finishes(install):
    install.run("import", "s", install.write("first.jsonl", [said(id="first", text="first")]))
    install.write("log.jsonl", [said()] * 60_000)
    with start(install, "import", "s", "log.jsonl") as command:
        wait_for(lambda: stored(install) > 1, 120)
        command.send_signal(signal.SIGINT)
        assert "of 60,000 events stored. Run the same command again" in command.stderr.read()
    install.run("import", "s", "log.jsonl")
    assert install.report("s")["counts"]["interactions"] == 60_001


@pytest.mark.slow
def test_a_killed_import_is_listed_and_counts_in_no_figure_until_it_is_finished(install):
    study = install.serve().new_study(slug="s")
    install.write("log.jsonl", [said()] * 60_000)
    with start(install, "import", "s", "log.jsonl") as command:
        wait_for(lambda: stored(install), 120)
        command.kill()
    (cut_short,) = study.get("imports").json()
    assert (cut_short["status"], cut_short["events"]) == ("interrupted", stored(install))
    assert study.report()["counts"]["interactions"] == 0
    install.run("import", "s", "log.jsonl")
    assert study.report()["counts"]["interactions"] == 60_000
    assert [(found["status"], found["events"]) for found in study.get("imports").json()] == [
        ("finished", 60_000)
    ]

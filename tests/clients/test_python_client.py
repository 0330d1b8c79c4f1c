import asyncio
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from firststrike.client import Client


@pytest.fixture
def connect(tmp_path):
    clients = []

    def connect(study, key=None, **options):
        clients.append(
            Client(study.server.url, study.slug, key or study.key, **{"spool": tmp_path / "spool"} | options)
        )
        return clients[-1]

    yield connect
    for client in clients:
        client.close()


def run_app(tmp_path, url, study, body, status=0):
    script = f"import os\nfrom firststrike.client import Client\nclient = Client{url, study.slug, study.key}\n{body}"
    environment = {"HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=12
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def test_the_higher_level_needs_no_rank_or_attempt_number(connect, study):
    client = connect(study)
    person = client.bind(participant="p", condition="c")
    with pytest.raises(ZeroDivisionError), person.parse("crashes"):
        _ = 1 / 0
    with person.parse("works") as attempt:
        time.sleep(0.02)
        attempt.candidates = zip("ab", np.array([0.5, 0.25], np.float32), strict=True)
    attempt.accept(attempt.candidates[1])
    attempt.rate(4)
    person.rate_overall(2)
    assert client.flush()
    found = study.values(condition="c")
    keys = ("path_length", "accepted_rank", "coverage", "speed_rating", "overall_speed_rating")
    assert [found[key] for key in keys] == [2, 2, 0.5, 4, 2]
    assert study.events()[1]["latency_ms"] >= 20


def test_threads_and_asyncio(connect, study):
    client = connect(study)
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: client.log(text=str(n)), range(1500)))
        assert pool.submit(asyncio.run, client.aflush(60)).result()
    assert sorted(event["id"] for event in study.events()) == sorted(set(ids)) == sorted(ids)


def test_a_wrong_key_and_a_rejection_are_logged_and_nothing_else_is_lost(connect, study, caplog, tmp_path):
    wrong = connect(study, "wrong")
    wrong.log(text="kept")
    wrong.log(text="bad", latency_ms=-1)
    assert not wrong.flush()
    wrong.close()
    assert "The key is not known" in caplog.text
    assert connect(study).flush()
    assert [event["text"] for event in study.events()] == ["kept"]
    assert "latency_ms must be" in caplog.text
    assert list(tmp_path.glob("spool/*/*")) == []


def test_the_spool_is_bounded_and_says_so(connect, study, caplog, tmp_path):
    client = connect(study, "wrong", max_spool_bytes=2000)
    client.log(text="first")
    client.flush()
    for _ in range(100):
        client.log(text="x" * 50)
    assert 1500 < sum(path.stat().st_size for path in tmp_path.glob("spool/*/*")) <= 2000
    assert "is full" in caplog.text


def test_an_unwritable_spool_and_an_unloggable_event_do_not_break_the_app(connect, study, tmp_path):
    (tmp_path / "file").touch()
    client, loop = connect(study, spool=tmp_path / "file"), []
    loop.append(loop)
    client.log(text="circular", metadata={"loop": loop})
    client.log(text="fine")
    assert client.flush()
    assert [event["text"] for event in study.events()] == ["fine"]


def test_exit_without_a_flush_delivers(study, tmp_path):
    run_app(tmp_path, study.server.url, study, "for n in range(100): client.log(text=str(n))")
    assert [event["text"] for event in study.events()] == [str(n) for n in range(100)]


def test_with_the_server_down_or_mute_or_the_app_killed_the_next_run_delivers(install, tmp_path):
    study = install.serve().new_study()
    url, hundred = study.server.url, "for n in range(100): client.log(text=str(n))\n"
    study.server.stop()
    assert "next run" in run_app(tmp_path, url, study, hundred)
    with socket.create_server(("127.0.0.1", study.server.port)):
        run_app(tmp_path, url, study, hundred)
    run_app(tmp_path, url, study, hundred + "os.kill(os.getpid(), 9)", -9)
    study = install.serve(port=study.server.port).study(study.slug)
    run_app(tmp_path, url, study, "")
    assert len(study.events()) == 300


@pytest.mark.parametrize("leave", ["raise SystemExit", "os._exit(0)"])
def test_a_forked_child_delivers_once(study, tmp_path, leave):
    body = f"client.log(text='before')\nif not os.fork():\n client.log(text='child')\n {leave}\nos.wait()"
    body += "\nclient.log(text='after')"
    run_app(tmp_path, study.server.url, study, body)
    assert sorted(event["text"] for event in study.events()) == ["after", "before", "child"]


def test_retry_after_is_honored_and_only_our_own_reply_counts_as_delivery(tmp_path):
    ours = json.dumps({"stored": 1, "rejected": [], "warnings": []})
    replies, arrivals = [(429, "1", ""), (200, "0", "<html>a captive portal</html>"), (200, "0", ours)], []

    class Busy(BaseHTTPRequestHandler):
        def do_POST(self):
            arrivals.append((time.monotonic(), self.rfile.read(int(self.headers["Content-Length"]))))
            status, wait, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Busy) as busy:
        threading.Thread(target=busy.serve_forever, daemon=True).start()
        with Client(f"http://127.0.0.1:{busy.server_port}", "s", "k", spool=tmp_path) as client:
            client.log(text="a")
            assert client.flush()
        busy.shutdown()
    assert arrivals[1][0] - arrivals[0][0] >= 1
    assert [body for _, body in arrivals] == [arrivals[0][1]] * 3

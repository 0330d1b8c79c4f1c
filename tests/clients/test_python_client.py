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
import pydantic
import pytest

from firststrike.client import Client
from tests.support.proxy import proxy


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
    assert not client.flush()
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


def texts(study):
    return [event["text"] for event in study.events()]


def test_an_event_that_no_server_takes_is_refused_locally_and_the_rest_arrive(connect, study, caplog):
    client = connect(study)
    client.log(text="x" * 21 * 1024**2)
    for n in range(10):
        client.log(text=str(n))
    assert not client.flush()
    assert texts(study) == list("0123456789")
    assert "at most 20 MB" in caplog.text


def test_such_an_event_in_an_old_spool_holds_up_no_other(connect, study, tmp_path):
    wrong = connect(study, "wrong")
    wrong.log(text="before")
    wrong.close()
    (file,) = tmp_path.glob("spool/*/*.jsonl")
    file.write_text(f'{file.read_text()}{{"text": "{"x" * 21 * 1024**2}"}}\n{{"text": "after"}}\n')
    connect(study).flush()
    assert texts(study) == ["before", "after"]
    assert not file.exists()


def test_an_event_that_a_proxy_cuts_off_is_kept_and_holds_up_no_other(connect, study, tmp_path):
    with (
        proxy(study.server, cuts_off=b"poison") as url,
        Client(url, study.slug, study.key, spool=tmp_path / "spool") as client,
    ):
        for text in ("a", "poison", "b"):
            client.log(text=text)
        assert not client.flush()
        assert texts(study) == ["a", "b"]
    assert [file.read_text().count("poison") for file in tmp_path.glob("spool/*/*")] == [1]


def test_a_redirect_is_named_and_its_spool_is_delivered_once_the_url_is_right(
    connect, study, caplog, tmp_path
):
    with (
        proxy(study.server, redirects=True) as url,
        Client(url, study.slug, study.key, spool=tmp_path / "spool") as client,
    ):
        client.log(text="stranded")
        assert not client.flush()
    assert f"it redirects to {study.server.url};" in caplog.text
    assert connect(study).flush()
    assert texts(study) == ["stranded"]
    assert f"undelivered events for {url}" in caplog.text


def test_a_spool_that_may_be_another_servers_is_named_but_not_sent(connect, study, caplog, tmp_path):
    with (
        proxy(study.server, redirects=True) as url,
        Client(url, study.slug, "another key", spool=tmp_path / "spool") as client,
    ):
        client.log(text="whose?")
    assert connect(study).flush()
    assert texts(study) == []
    assert str(next(tmp_path.glob("spool/*/*")).parent) in caplog.text


def test_the_spool_of_a_server_that_is_only_down_is_not_sent_to_another(connect, study, tmp_path):
    with proxy(study.server) as url:
        pass
    with Client(url, study.slug, study.key, spool=tmp_path / "spool") as client:
        client.log(text="for the other server")
        assert not client.flush(timeout=0.5)
    assert connect(study).flush()
    assert texts(study) == []


def test_a_server_that_fails_on_every_event_is_not_flooded(study, tmp_path, monkeypatch):
    posts = []
    post = Client._post
    monkeypatch.setattr(Client, "_post", lambda self, body: posts.append(body) or post(self, body))
    with (
        proxy(study.server, cuts_off=b"poison") as url,
        Client(url, study.slug, study.key, spool=tmp_path / "spool") as client,
    ):
        for _ in range(400):
            client.log(text="poison")
        assert not client.flush()
        # Halving all the way down would take 799 posts of events.
        assert len([body for body in posts if b"poison" in body]) < 400


def test_loopback_is_reached_past_a_configured_proxy(connect, study, monkeypatch):
    with proxy(study.server, cuts_off=b"") as url:
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        client = connect(study)
        client.log(text="private")
        assert client.flush()


def test_a_flush_after_dropped_events_is_false_once(connect, study):
    client = connect(study, max_spool_bytes=200)
    client.log(text="x" * 300)
    assert [client.flush(), client.flush()] == [False, True]


def test_tool_calls_are_logged_as_a_library_returns_them_and_accepted_by_their_own_id(connect, study):
    class ToolUse(pydantic.BaseModel):
        type: str = "tool_use"
        id: str
        name: str = "set_alarm"
        input: dict

    calls = [ToolUse(id=f"toolu_{hour}", input={"time": hour}) for hour in (7, 8)]
    client = connect(study)
    with client.bind(participant="p").parse("wake me at eight") as attempt:
        attempt.candidates = calls
    attempt.accept("toolu_8")
    assert client.flush()
    found = study.values()
    assert (found["accepted_rank"], found["frame_accuracy"], found["frame_n_best_accuracy"]) == (2, 0, 1)


@pytest.mark.parametrize(
    ("item", "rank"), [({"id": "close", "name": "Close", "args": []}, None), ({"name": "Close"}, 2)]
)
def test_an_apps_own_object_is_accepted_by_its_id_or_rank_whatever_else_it_holds(connect, study, item, rank):
    client = connect(study)
    with client.bind(participant="p").parse("shut") as attempt:
        attempt.candidates = ["open", "close"]
    attempt.accept(item, rank=rank)
    assert (client.flush(), study.values()["accepted_rank"]) == (True, 2)


def test_a_librarys_own_reply_is_logged_as_one_answer(connect, study):
    class Message(pydantic.BaseModel):
        role: str = "assistant"
        content: list = [
            {"type": "text", "text": "Sure."},
            {"type": "tool_use", "name": "f", "input": {"a": 1}},
        ]

    client = connect(study)
    with client.bind(participant="p").parse("go") as attempt:
        attempt.tool_calls = Message()
    assert client.flush()
    assert study.events()[0]["candidates"] == [{"id": "f", "slots": {"a": 1}}]


@pytest.mark.parametrize("choose", [lambda calls: "b2", lambda calls: calls])
def test_a_reply_is_accepted_by_a_calls_id_or_by_its_calls(connect, study, choose):
    calls = [{"id": name, "type": "tool_call", "name": "f", "args": {"a": name}} for name in ("a1", "b2")]
    client = connect(study)
    with client.bind(participant="p").parse("go", oracle_calls=calls) as attempt:
        attempt.tool_calls = calls
    attempt.accept(choose(calls))
    assert client.flush()
    assert study.values()["task_success"] == 1

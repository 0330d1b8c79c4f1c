import json
import runpy
import signal
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pytest import approx
from sklearn.metrics import accuracy_score

from firststrike.changes.parsers.worker import shown
from tests.support.database import every_row
from tests.support.logs import said
from tests.support.servers import COMMAND, wait_for

CLASSIFIER = """
import pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

train = pandas.read_csv({path!r})
model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(train.sentence, train.label)

def parse(text):
    return sorted(zip(model.classes_, model.predict_proba([text])[0]), key=lambda pair: -pair[1])
"""
MOODY = """
import os, time

def parse(text, situation, history):
    print("chatter")
    with open("calls", "a") as calls:
        calls.write(f"{text} {situation} {history}\\n")
    if text == "hang" and not os.path.exists("mended"):
        time.sleep(100)
    if text == "die":
        os._exit(3)
    return 1 / 0 if text == "raise" else "a"
"""


def replay(install, study, *options, **how):
    done = install.run("replay", study, "--name", "next", "--format", "json", *options, **how)
    summary = json.loads(done.stdout)
    return summary["counts"], {row["metric"]: row for row in summary["rows"]}


@pytest.mark.slow
def test_a_replayed_classifier_gets_scikit_learns_own_accuracy(hint3, data, tmp_path, tab):
    script = tmp_path / "classifier.py"
    script.write_text(CLASSIFIER.format(path=str(data / "hint3" / "train.csv")))
    before, events = hint3.report(), hint3.events(condition="bert")
    counts, rows = replay(hint3.server.install, "hint3", "--parser", f"{script}:parse", "--condition", "bert")
    predicted = runpy.run_path(str(script))["model"].predict([event["text"] for event in events])
    assert rows["accuracy"]["value"] == approx(
        accuracy_score([(e["oracle"] or ["-"])[0] for e in events], predicted)
    )
    against = rows["accuracy"]["against_live"]
    assert (against["difference"], against["design"]) == (
        approx((counts["fixed"] - counts["broken"]) / 397),
        "within",
    )
    assert hint3.report() == before
    page = tab.open(f"{hint3.url}/replay")
    assert "can't give path length" in page.inner_text("main")
    assert page.locator("#broken tbody tr").count() == min(50, counts["broken"])


@pytest.mark.slow
def test_failures_are_misses_the_parser_gets_its_context_and_the_gate_holds(install):
    failing = [said(text, text=text, candidates=[], oracle=[]) for text in ("raise", "die", "hang")]
    asked = {"situation": "s", "candidates": ["b"], "oracle": ["a"]}
    install.run(
        "import",
        "s",
        install.write(
            "log", [*failing, said(text="one", **asked), said(text="two", outcome="accept", **asked)]
        ),
    )
    install.write("moody.py", MOODY)
    options = ("--parser", "moody:parse", "--timeout", "2", "--concurrency", "2")
    counts, rows = replay(install, "s", *options, "--fail-under", "accuracy=0.5", status=1)
    assert (counts["failed"], counts["fixed"], counts["broken"], rows["accuracy"]["value"]) == (
        3,
        2,
        3,
        2 / 5,
    )
    assert "two s ['one']" in (install.folder / "calls").read_text()
    install.write("mended", "")
    assert replay(install, "s", *options, "--fail-under", "accuracy=40%")[0]["failed"] == 2
    assert (
        "No module named 'gone'"
        in install.run("replay", "s", "--name", "x", "--parser", "gone:f", status=1).stderr
    )


def test_an_interrupted_run_resumes(install):
    install.run(
        "import", "s", install.write("log", [said(text=text) for text in ("one", "two", "hang", "four")])
    )
    install.write("moody.py", MOODY)
    calls, command = (
        install.write("calls", ""),
        [COMMAND, "replay", "s", "--name", "next", "--parser", "moody:parse"],
    )
    with subprocess.Popen(command, cwd=install.folder, env=install.environment) as first:
        wait_for(lambda: "hang" in calls.read_text())
        first.send_signal(signal.SIGINT)
    install.write("mended", "")
    assert replay(install, "s", "--parser", "moody:parse")[0]["replayed"] == 4
    assert [line.split()[0] for line in calls.read_text().splitlines()] == [
        "one",
        "two",
        "hang",
        "hang",
        "four",
    ]


def test_a_parser_behind_a_url(install):
    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            self.send_response(500 if text == "c" else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"candidates": [{"id": text}]}).encode())

    install.run("import", "s", install.write("log", [said(text=text, oracle=["a"]) for text in "abc"]))
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as parser:
        threading.Thread(target=parser.serve_forever, daemon=True).start()
        counts, rows = replay(install, "s", "--url", f"http://127.0.0.1:{parser.server_port}/?token=secret")
        parser.shutdown()
    assert (counts["failed"], rows["accuracy"]["value"]) == (1, approx(1 / 3))


@pytest.fixture
def one_input(install):
    install.run("import", "s", install.write("log.jsonl", [said(candidates=["open"], oracle=["open"])]))
    return install


@contextmanager
def parser_server(status):
    """Gives its host, and the Authorization headers that it gets."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(self.headers["Authorization"])
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()
            self.wfile.write(b'["open"]')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{running.server_port}", seen
        running.shutdown()


def test_an_id_with_a_whole_number_as_its_score_is_one_candidate(one_input):
    one_input.write("scored.py", "def parse(text): return ('open', 1)")
    replay(one_input, "s", "--parser", "scored:parse")
    assert every_row(one_input)["run_results"][0]["candidates"] == '["open"]'


def test_a_filter_that_matches_nothing_saves_no_run(one_input):
    done = one_input.run("replay", "s", "--name", "n", "--parser", "json:dumps", "--condition", "x", status=1)
    assert "nothing to replay. No event has the condition 'x'" in done.stderr
    assert every_row(one_input)["runs"] == []


def test_a_urls_password_is_sent_as_basic_auth_and_never_stored(one_input):
    with parser_server(200) as (host, seen):
        _, rows = replay(one_input, "s", "--url", f"http://Aladdin:open%20sesame@{host}/parse")
    # The example of RFC 7617.
    assert (seen, rows["accuracy"]["value"]) == (["Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="], 1)
    assert "sesame" not in repr(every_row(one_input))


@pytest.mark.parametrize(("status", "words"), [(307, "/moved; give that address"), (401, "it answers 401")])
def test_a_redirect_or_a_refusal_stops_the_run_and_is_no_miss(one_input, status, words):
    with parser_server(status) as (host, _):
        done = one_input.run("replay", "s", "--name", "n", "--url", f"http://me:sesame@{host}/", status=1)
    assert words in done.stderr
    assert "sesame" not in done.stderr
    assert every_row(one_input)["runs"] == []


@pytest.mark.parametrize(
    ("url", "stored"),
    [
        ("http://h/parse?user=me@lab.org&token=SECRET", "http://h/parse"),
        ("http://me:SECRET@h:8/run/@cf/model", "http://h:8/run/@cf/model"),
        ("http://me:SECRET/x@h/parse", "http://…"),
    ],
)
def test_a_url_is_stored_without_its_secrets(url, stored):
    assert shown(url) == stored


def test_a_replayed_parsers_calls_are_scored_with_their_slots(study, tmp_path):
    study.post(
        [said(text=hour, candidates=["alarm"], oracle=["alarm"], oracle_slots={"time": 7}) for hour in "778"]
    )
    script = tmp_path / "caller.py"
    script.write_text(
        "def parse(text): return {'id': 'c1', 'function': {'name': 'alarm', 'arguments': '{\"time\": %s}' % text}}"
    )
    _, rows = replay(study.server.install, study.slug, "--parser", f"{script}:parse")
    frames = rows["frame_accuracy"]
    assert (rows["accuracy"]["value"], frames["value"], frames["against_live"]["difference"]) == approx(
        (1, 2 / 3, 2 / 3)
    )


def test_a_replayed_parsers_list_of_a_replys_calls_is_one_answer(study, tmp_path):
    calls = [{"id": f"call_{name}", "function": {"name": name, "arguments": "{}"}} for name in "fg"]
    study.post(said(tool_calls=[], oracle_calls=calls))
    (tmp_path / "caller.py").write_text(f"def parse(text): return {calls}")
    _, rows = replay(study.server.install, study.slug, "--parser", f"{tmp_path}/caller.py:parse")
    assert rows["exact_match"]["value"] == 1

"""Records what a release stores and answers, for the tests in this folder to hold later releases to.

Install the release in a checkout of its own, and run this from ours:

    FIRSTSTRIKE_TEST_COMMAND=RELEASE/.venv/bin/firststrike .venv/bin/python -m tests.released.record COMMIT

A recorded folder never changes afterwards. Its study is simulated, by `study.py` as that then was.
"""

import gzip
import json
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.released import surface
from tests.released.replies import as_data
from tests.released.study import IMPORTED, SETTINGS, events, fill
from tests.support.servers import COMMAND, Install

TABLES = [
    "interactions",
    "negotiations",
    "candidates",
    "participants",
    "ratings",
    "answers",
    "rephrasings",
    "labels",
]
REQUESTS = (
    "",
    *("report", "report?oracle=accepted&top_n=1", "report?weight=participant", "report.csv?by=condition"),
    *(f"report?by={name}" for name in ("condition", "participant", "parser_version", "repertoire_size")),
    *("report?by=day&by=situation", "report?condition=x&without=condition&from=2026-03-01T19:00"),
    *("report?participant=p&participant=q&to=2026-03-02", "report?session=s1", "report?situation=two"),
    *("report?parser_version=v1", "report?repertoire_size=20"),
    *("compare", "compare?baseline=y&weight=participant", "compare.csv", "scorecard", "agreement", "labels"),
    *("report?by=task", "report?by=metadata.device", "report?by=answers.check", "report?by=period&trial=1"),
    *("report?over=participants&by=condition", "report?anonymous=true", "compare?by=metadata.device"),
    *("compare?factor=parser_version", "plan?measure=first_strike&difference=0.3"),
    *("participants", "dimensions", "imports"),
    *("thresholds", "thresholds?at=0.35&at=0.6&by=condition", "replays", "costs", "exclusions", "keys"),
    *(f"{name}.csv" for name in (*TABLES, "codebook")),
    *("events.jsonl", "events.jsonl?condition=y", "run.trec", "qrels.trec", "paper.zip", "bundle.zip"),
)


def record_spools(folder, study, offline_url):
    python = f"""
from firststrike.client import Client
with Client({offline_url!r}, "spooled", spool={str(folder / "spool")!r}) as client:
    person = client.bind(participant="p", task="t7")
    with person.parse("grüß dich") as attempt:
        attempt.candidates = [("a", 0.5), {{"name": "b", "arguments": {{"hour": 7}}}}]
    attempt.accept({{"name": "b", "arguments": {{"hour": 8}}}})
    person.answer("feel", {{"effort": 2}})
"""
    subprocess.run([Path(COMMAND).with_name("python"), "-c", python], check=True)
    module = study.server.install.write("client.mjs", study.http.get("/static/client/firststrike.mjs").text)
    script = f"""
import {{ Client }} from {json.dumps(module.as_uri())};
const items = {{}};
const storage = {{ length: 0, setItem: (name, value) => (items[name] = value) }};
const person = new Client("{offline_url}", "spooled", "", {{ storage }}).bind({{ participant: "p" }});
const attempt = person.start("grüß dich", {{ task: "t7" }});
await attempt.shown([["a", 0.5], {{ name: "b", arguments: {{ hour: 7 }} }}]);
attempt.accept({{ name: "b", arguments: {{ hour: 8 }} }});
person.log({{ type: "answers", questionnaire: "feel", answers: {{ effort: 2 }} }});
console.log(JSON.stringify(items, null, 1));
process.exit();
"""
    stored = subprocess.check_output(["node", "--input-type=module", "-e", script])
    (folder / "local-storage.json").write_bytes(stored)


def record(folder, install):
    server = install.serve()
    study = server.new_study(slug="recorded", **SETTINGS)
    folder.mkdir()
    fill(study)
    viewer_key = study.send("keys", {"name": "a viewer", "role": "viewer"}, 201)["key"]
    replies = {
        request: as_data(
            request.partition("?")[0], study.http.get(f"{study.path}/{request}".rstrip("/")).content
        )
        for request in REQUESTS
    }
    shared = study.table("interactions.csv", anonymous="true")
    # Our own port, which never listens, so that the clients keep what they log.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline_url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        record_spools(folder, study, offline_url)
    names = {
        "offline_url": offline_url,
        "viewer_key": viewer_key,
        "pseudonyms": [
            [row[key] for key in ("id", "participant", "session", "negotiation")] for row in shared
        ],
        "imported": {name: options for name, (_, options) in IMPORTED.items()},
        "routes": surface.routes(server),
        "commands": surface.commands(install),
        "python": surface.python_names(),
    }
    install.run("backup", "copy.db")
    packed = {
        "firststrike.db": (install.folder / "copy.db").read_bytes(),
        "replies.json": json.dumps(replies).encode(),
        "names.json": json.dumps(names).encode(),
        "sent.json": json.dumps(events()).encode(),
    }
    for name, content in packed.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
    for name in ("bundle.zip", "interactions.csv", "ratings.csv"):
        (folder / name).write_bytes(study.get(name).content)
    (folder / "anonymous-bundle.zip").write_bytes(study.get("bundle.zip", anonymous="true").content)
    for name in IMPORTED:
        shutil.copy(install.folder / name, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        release = Install(Path(scratch))
        try:
            record(Path(__file__).parent / sys.argv[1], release)
        finally:
            release.close()

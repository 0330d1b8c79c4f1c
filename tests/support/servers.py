"""Runs the real command and the real server on the database that the suite was told to use."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import sqlalchemy as sa

from tests.support.forks import Fork

COMMAND = os.environ.get("FIRSTSTRIKE_TEST_COMMAND", str(Path(sys.executable).with_name("firststrike")))
# Python and the libraries read these as they start.
_READ_AT_THE_START = ("PYTHON", "LC_", "LANG", "POLARS", "COLUMNS")
# By their ports, so that a browser's tab can sign in to the one that it opens.
STARTED = {}


def start(arguments, *, cwd, env, stdout, stderr):
    """The command, with its output added to those files."""
    needs_its_own_start = any(
        name.startswith(_READ_AT_THE_START) for name, _ in env.items() - os.environ.items()
    )
    if not (needs_its_own_start or "FIRSTSTRIKE_TEST_COMMAND" in os.environ or sys.platform != "linux"):
        return Fork(arguments, cwd=cwd, env=env, stdout=stdout, stderr=stderr)
    with stdout.open("ab") as out, stderr.open("ab") as errors:
        return subprocess.Popen([COMMAND, *arguments], cwd=cwd, env=env, stdout=out, stderr=errors)


def new_database_url(folder, postgres=None):
    postgres = postgres or os.environ.get("FIRSTSTRIKE_TEST_POSTGRES")
    if not postgres:
        return f"sqlite:///{folder / f'{uuid.uuid4().hex}.db'}"
    url = sa.make_url(postgres).set(drivername="postgresql+psycopg")
    name = f"firststrike_test_{uuid.uuid4().hex}"
    with sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    return url.set(drivername="postgresql", database=name).render_as_string(hide_password=False)


class Install:
    """A working folder and a database, as one user has them."""

    def __init__(self, folder, database_url=None, **environment):
        self.folder = folder
        self.database_url = database_url or new_database_url(folder)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("FIRSTSTRIKE_")}
        self.environment = inherited | {"FIRSTSTRIKE_DATABASE_URL": self.database_url} | environment
        self.servers = []

    def run(self, *arguments, status=0, text=True, **environment):
        with tempfile.TemporaryDirectory() as folder:
            out, errors, given = Path(folder, "out"), Path(folder, "errors"), [*map(str, arguments)]
            process = start(
                given, cwd=self.folder, env=self.environment | environment, stdout=out, stderr=errors
            )
            code, read = process.wait(300), Path.read_text if text else Path.read_bytes
            done = subprocess.CompletedProcess(given, code, read(out), read(errors))
        assert done.returncode == status, done.stderr
        assert "Traceback" not in str(done.stderr)
        return done

    def report(self, study, *options):
        return json.loads(self.run("report", study, "--format", "json", *options).stdout)

    def write(self, name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(event) + "\n" for event in content)
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def serve(self, command="serve", *options, port=0, wait=True, **environment):
        self.servers.append(Server(self, [command, *options], port, environment))
        return self.servers[-1].wait() if wait else self.servers[-1]

    def close(self):
        for server in self.servers:
            server.stop(signal.SIGKILL)


def shared_server(folder):
    """The body of a fixture for many tests. Its zone is not UTC, on purpose."""
    install = Install(folder, TZ="Asia/Seoul")
    server = install.serve()
    yield server
    install.close()
    assert "Traceback" not in server.log.read_text()


class Server:
    def __init__(self, install, command, port, environment):
        self.install = install
        self.environment = install.environment | environment
        self.log = install.folder / f"server-{uuid.uuid4().hex}.log"
        self.log.touch()
        self.process = start(
            [*command, "--port", str(port)],
            cwd=install.folder,
            env=self.environment,
            stdout=self.log,
            stderr=self.log,
        )

    def wait(self):
        found = wait_for(
            lambda: (
                re.search(r"http://127.0.0.1:(\d+)", self.log.read_text()) or self.process.poll() is not None
            ),
            60,
        )
        assert self.process.poll() is None, self.log.read_text()
        self.url, self.port = found[0], int(found[1])
        self.token = self.environment.get("FIRSTSTRIKE_ADMIN_TOKEN")
        self.key = self.token or (self.install.folder / "firststrike.key").read_text()
        self.http = self.client(Authorization=f"Bearer {self.key}")
        STARTED[self.port] = self
        self.http.get("/healthz").raise_for_status()
        return self

    def client(self, **headers):
        """With no headers, it is someone on this machine who has no key."""
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False, verify=False)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(30)

    def new_study(self, **settings):
        slug = settings.pop("slug", f"s{uuid.uuid4().hex[:10]}")
        created = self.http.post("/api/v1/studies", json={"slug": slug, **settings})
        assert created.status_code == 201, created.text
        return self.study(slug)

    def study(self, slug):
        return StudyApi(self, slug)


class StudyApi:
    def __init__(self, server, slug):
        self.server, self.http, self.slug = server, server.http, slug
        self.path = f"/api/v1/studies/{slug}"
        self.page = f"/studies/{slug}"
        self.url = server.url + self.page
        self.key = self.http.get(self.path).json()["ingest_key"]

    def post(self, body, status=200, **options):
        content = body if isinstance(body, str | bytes) else json.dumps(body)
        reply = self.http.post(f"{self.path}/events", content=content, **options)
        assert reply.status_code == status, reply.text
        return reply.json()

    def send(self, route, body, status=200, method="POST"):
        reply = self.http.request(method, f"{self.path}/{route}".rstrip("/"), content=json.dumps(body))
        assert reply.status_code == status, reply.text
        return reply.json() if reply.content else None

    def get(self, route, status=200, **params):
        reply = self.http.get(f"{self.path}/{route}", params=params)
        assert reply.status_code == status, reply.text
        return reply

    def html(self, path="", **params):
        reply = self.http.get(f"{self.page}/{path}".rstrip("/"), params=params or None)
        assert reply.status_code == 200, reply.text
        return reply.text

    def report(self, **params):
        return self.get("report", **params).json()

    def values(self, **params):
        return values(self.report(**params))

    def events(self, **params):
        return [json.loads(line) for line in self.get("events.jsonl", **params).content.splitlines()]

    def table(self, route, **params):
        return read_csv(self.get(route, **params).content)


def values(report, **group):
    return {row["metric"]: row["value"] for row in report["rows"] if row["group"] == group}


def read_csv(content):
    import csv
    import io

    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result

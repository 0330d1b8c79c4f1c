import mimetypes
import subprocess
import sys
from contextlib import closing

from starlette.testclient import TestClient

from firststrike.config import Config
from firststrike.store.database import Database
from firststrike.web.app import create_app


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(install):
    # As Windows' registry may have it.
    mimetypes.add_type("text/plain", ".js")
    with closing(Database(install.database_url)) as database:
        reply = TestClient(create_app(Config(), database, "key")).get("/static/js/page.js")
    assert reply.headers["content-type"].startswith("text/javascript")


def test_the_allocators_are_told_to_return_memory_before_polars_reads_their_options(tmp_path):
    script = """
import sys
from firststrike.cli import main
from firststrike.web import server
server.return_memory_promptly = lambda: sys.exit(f"Polars is loaded: {'polars' in sys.modules}")
main()"""
    command = [sys.executable, "-c", script, "serve", "--port", "0"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stderr == "Polars is loaded: False\n"

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.postgres import Cluster, program
from tests.support.servers import Install, shared_server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The fixtures whose database is of the kind that the suite runs on.
WITH_A_DATABASE = {"install", "server", "demo", "stored", "recorded"}


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="run on a throwaway PostgreSQL server instead of SQLite"
    )


def pytest_configure(config):
    if config.getoption("--postgres") and not hasattr(config, "workerinput"):
        cluster = Cluster()
        config.add_cleanup(cluster.remove)
        os.environ["FIRSTSTRIKE_TEST_POSTGRES"] = cluster.url


def pytest_collection_modifyitems(config, items):
    """On PostgreSQL, a test that has no database would only repeat itself, as would one about the browser."""
    if config.getoption("--postgres"):
        items[:] = [
            item
            for item in items
            if WITH_A_DATABASE.intersection(item.fixturenames) and "chromium" not in item.fixturenames
        ]


@pytest.fixture
def cluster():
    """A PostgreSQL server that one test may stop."""
    need(program("initdb"), "PostgreSQL is not installed")
    cluster = Cluster()
    yield cluster
    cluster.remove()


def need(present, reason):
    """Skips for want of something outside the project, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    need(
        folder.is_dir(),
        "the reference data sets, which may not be redistributed, are not beside the checkout",
    )
    return folder


@pytest.fixture
def install(tmp_path):
    install = Install(tmp_path)
    yield install
    install.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One server for the tests that only need a study of their own."""
    yield from shared_server(tmp_path_factory.mktemp("server"))


@pytest.fixture
def study(server):
    return server.new_study()


@pytest.fixture(scope="session")
def vox(server, data):
    server.install.run("import", "vox", data / "voxelurn" / "events.jsonl.gz")
    return server.study("vox")


@pytest.fixture(scope="session")
def hint3(server, data):
    server.install.run("import", "hint3", data / "hint3" / "events.jsonl")
    return server.study("hint3")


@pytest.fixture(scope="session")
def slurp(server, data):
    server.install.run("import", "slurp", data / "slurp" / "events.jsonl.gz")
    return server.study("slurp")


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    need(path, "no Chromium on PATH; install it, or name it in CHROMIUM")
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-quic",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    from tests.support.browser import Tab

    tab = Tab(chromium)
    yield tab
    tab.context.close()
    assert tab.faults == []


@pytest.fixture
def guest_tab(tab):
    """A browser that has not signed in."""
    tab.signs_in = False
    return tab


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("demo"))
    yield install.serve("demo").study("demo")
    install.close()

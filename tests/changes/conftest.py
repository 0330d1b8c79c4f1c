import pytest

from tests.support.servers import shared_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A removal rewrites the whole database, so these tests keep away from the one with the reference data sets."""
    yield from shared_server(tmp_path_factory.mktemp("changes"))


@pytest.fixture
def load(study):
    """Imports a text under a name, and gives all that the command printed."""

    def load(name, content, *options, status=0):
        install = study.server.install
        (install.folder / study.slug).mkdir(exist_ok=True)
        path = install.write(f"{study.slug}/{name}", content)
        done = install.run("import", study.slug, path, *options, status=status)
        return done.stderr + done.stdout

    return load

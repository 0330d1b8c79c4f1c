import pytest

from tests.support.hosting import host
from tests.support.servers import Install


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    install = Install(tmp_path_factory.mktemp("hosting"))
    server = host(install, "--timeout=3", "--concurrency=4")
    yield server
    install.close()
    assert "Traceback" not in server.log.read_text()

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from firststrike.store.database import Database
from firststrike.store.migrate import upgrade
from tests.released.corrected import corrected_in
from tests.released.replies import as_data, breaks
from tests.support.servers import Install

# CHANGELOG.md says that these slots leave the metadata of one event of ffd9004.
MOVED = (
    '{"id":"alarm"}],"oracle":["alarm"],"metadata":{"oracle_slots":{"hour":7,"day":1},'
    '"candidates.slots":{"1":{"hour":7}},',
    '{"id":"alarm","slots":{"hour":7}}],"oracle":["alarm"],"oracle_slots":{"hour":7,"day":1},"metadata":{',
)


class Release:
    """What `record.py` kept of one release."""

    def __init__(self, folder):
        self.folder = folder
        self.replies, self.names, self.sent = (
            json.loads(self.unpacked(f"{name}.json")) for name in ("replies", "names", "sent")
        )
        self.replies["events.jsonl"] = [line.replace(*MOVED) for line in self.replies["events.jsonl"]]

    def unpacked(self, name):
        return gzip.decompress((self.folder / f"{name}.gz").read_bytes())

    def broken_by(self, request, content):
        """Where today's reply to a recorded request breaks a promise."""
        now = as_data(request.partition("?")[0], content)
        return list(breaks(self.replies[request], now, request, corrected_in(self.folder.name)))

    def broken_in(self, study, but=()):
        """The same, for every recorded request."""
        found = []
        for request in self.replies.keys() - set(but):
            reply = study.http.get(f"{study.path}/{request}".rstrip("/")).raise_for_status()
            found += self.broken_by(request, reply.content)
        return found

    def restore(self, install):
        """Puts the recorded database in the place of the install's, on whichever kind the suite runs on."""
        with closing(Database(install.database_url)) as database:
            file = database.file or install.folder / "recorded.db"
            file.write_bytes(self.unpacked("firststrike.db"))
            if not database.file:
                _copy_rows(file, database)


def _copy_rows(file, database):
    tables = sa.MetaData()
    with sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool).connect() as source:
        tables.reflect(source)
        upgrade(database, source.scalar(tables.tables["alembic_version"].select()))
        with database.write() as target:
            for table in tables.sorted_tables:
                rows = [dict(row) for row in source.execute(table.select()).mappings()]
                if rows and table.name != "alembic_version":
                    target.execute(table.insert(), rows)
                if [column.name for column in table.primary_key] == ["id"]:
                    sequence = sa.func.pg_get_serial_sequence(table.name, "id")
                    target.execute(sa.select(sa.func.setval(sequence, sa.func.max(table.c.id))))


RECORDED = sorted(path.parent for path in Path(__file__).parent.glob("*/replies.json.gz"))


@pytest.fixture(scope="package", params=RECORDED, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)


@pytest.fixture(scope="package")
def recorded(release, tmp_path_factory):
    """The recorded study, served by today's code. Tests that change it must restore one of their own."""
    install = Install(tmp_path_factory.mktemp("released"))
    release.restore(install)
    yield install.serve().study("recorded")
    install.close()

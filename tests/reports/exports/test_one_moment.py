"""An export is of one moment of the study, or it fails visibly. Its pieces are bounded by bytes."""

import io
import socket
import zipfile
from contextlib import closing

import httpx
import pytest

from firststrike.analysis.analysis import Analysis
from firststrike.changes import removal
from firststrike.changes.ingest import store_batches
from firststrike.errors import Refusal
from firststrike.model.events.batch import check_batch
from firststrike.reports.exports import table
from firststrike.reports.exports.catalog import EXPORTS
from firststrike.store.cache import Cache
from firststrike.store.migrate import open_database
from firststrike.store.rows import studies
from tests.support.logs import analysis_of, said

REMOVALS = {
    "erasure": lambda cache, study: removal.erase_participant(cache, study, "p1"),
    "deletion": removal.delete_study,
}


def whole(name, content):
    """A zip file's members, without the times at which they were written."""
    if not name.endswith(".zip"):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    return {member: archive.read(member) for member in archive.namelist()}


@pytest.mark.parametrize("remove", REMOVALS.values(), ids=REMOVALS)
def test_every_export_is_whole_or_refused_when_data_goes_while_it_is_made(install, remove, monkeypatch):
    monkeypatch.setattr(table, "ROWS_PER_CHUNK", 10)
    with closing(open_database(install.database_url)) as database:
        with database.write() as connection:
            study = studies.create(connection, "s", {})
        events = [said(f"p{n % 2}", candidates=["a"], accepted="a") for n in range(90)]
        store_batches(database, study, [check_batch(events, study.settings)])
        with database.read() as connection:
            study = studies.get(connection, "s")
        cache = Cache(database)
        analysis = Analysis(cache.load(study).log)
        before = {name: whole(name, b"".join(export.content(analysis))) for name, export in EXPORTS.items()}
        begun = {name: export.content(analysis) for name, export in EXPORTS.items()}
        first = {name: next(chunks) for name, chunks in begun.items()}
        remove(cache, study)
        refused = set()
        for name, chunks in begun.items():
            try:
                assert whole(name, first[name] + b"".join(chunks)) == before[name], name
            except Refusal:
                refused.add(name)
    assert refused == {"interactions.csv", "candidates.csv", "events.jsonl", "bundle.zip"}


def test_a_download_that_cannot_be_finished_is_cut_off_and_says_so(study):
    for _ in range(3):
        study.post([said(text="x" * 15_000)] * 1000)
    # A small buffer, so that the server can't run ahead of this reader.
    transport = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)])
    received = bytearray()
    with (
        httpx.Client(transport=transport, headers=study.http.headers) as client,
        client.stream("GET", f"{study.server.url}{study.path}/events.jsonl") as reply,
    ):
        study.http.delete(study.path).raise_for_status()
        with pytest.raises(httpx.RemoteProtocolError):
            for part in reply.iter_bytes():
                received += part
    assert received.splitlines()[-1].startswith(b'"THIS FILE IS INCOMPLETE.')


@pytest.mark.parametrize(
    "event",
    [
        said("p" * 200, condition="c" * 200, situation="s" * 200, candidates=[str(n) for n in range(2000)]),
        said(text="x" * 20_000, candidates=[{"id": "a", "label": "x" * 20_000}] * 5, outcome="accept"),
    ],
    ids=["many rows", "long texts"],
)
@pytest.mark.parametrize("name", ["interactions.csv", "candidates.csv", "events.jsonl"])
def test_no_piece_of_an_export_is_large_whatever_the_shape_of_the_events(event, name):
    sizes = [len(chunk) for chunk in EXPORTS[name].content(analysis_of([event] * 100))]
    assert max(sizes) < 6_000_000

"""A whole study as one zip file. docs/publishing.md gives the format."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from firststrike import __version__
from firststrike.formats.archives import zip_chunks
from firststrike.reports.anonymity import anonymous_event
from firststrike.reports.events import event_lines
from firststrike.reports.query import Query
from firststrike.reports.table import compact_json
from firststrike.reports.view import View
from firststrike.store import annotations, runs

FORMAT = 1
MANIFEST = "firststrike-bundle.json"


def _lines(rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    return (f"{compact_json(row)}\n".encode() for row in rows)


def _members(view: View) -> Iterator[tuple[str, Iterable[bytes]]]:
    def shared(row: dict[str, Any]) -> dict[str, Any]:
        return anonymous_event(row, view.study) if view.query.anonymous else row

    with view.database.read() as connection:
        described, replayed = (
            annotations.descriptions(connection, view.study),
            runs.every(connection, view.study),
        )
    yield "events.jsonl", event_lines(view)
    yield "labels.jsonl", _lines(shared(label._asdict()) for label in view.log.labels)
    yield "exclusions.jsonl", _lines(_unnumbered(row) for row in view.described_exclusions())
    yield "costs.jsonl", _lines(shared(_unnumbered(cost._asdict())) for cost in view.costs)
    yield "repertoire.jsonl", _lines({"id": name, "description": words} for name, words in described.items())
    yield (
        "tags.jsonl",
        _lines(shared({"interaction": name, "tag": tag}) for name, tag in view.tags.iter_rows()),
    )
    yield "runs.jsonl", _lines(_unnumbered(run._asdict()) for run in replayed)
    for number, run in enumerate(replayed, 1):
        with view.database.read() as connection:
            results = runs.results(connection, run)
        yield f"run-{number}.jsonl", _lines(shared(result._asdict()) for result in results)


def _unnumbered(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name != "id"}


def bundle(filtered: View) -> Iterator[bytes]:
    """Always the whole study, whatever the filters."""
    view, checksums = filtered.through(Query(anonymous=filtered.query.anonymous)), dict[str, str]()

    def summed(name: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        checksums[name] = digest.hexdigest()

    def members() -> Iterator[tuple[str, Iterable[bytes]]]:
        yield from ((name, summed(name, chunks)) for name, chunks in _members(view))
        manifest = {
            "format": FORMAT,
            "version": __version__,
            "slug": view.study.slug,
            "simulated": view.study.simulated,
        }
        settings = json.dumps(view.study.settings.model_dump(), indent=1).encode()
        yield "settings.json", summed("settings.json", [settings])
        yield MANIFEST, [json.dumps(manifest | {"sha256": checksums}, indent=1).encode()]

    return zip_chunks(members())

"""The lossless forms: the events as JSON Lines, and a whole study as the zip file that docs/publishing.md describes."""

import hashlib
import json
from collections.abc import Iterable, Iterator

import polars as pl
from pydantic_core import to_json

from firststrike import __version__
from firststrike.analysis.analysis import Analysis
from firststrike.analysis.results import as_plain
from firststrike.reports.document.zip_file import zip_chunks
from firststrike.reports.exports.table import chunks

FORMAT = 2
ERASED = "erased.json"
MANIFEST = "firststrike-bundle.json"
# A row's number belongs to one database.
_NUMBER = {"id"}

Member = tuple[str, Iterable[bytes]]


def event_lines(analysis: Analysis) -> Iterator[bytes]:
    """Excluded events are included: this is the lossless form. Filters keep interactions with their feedback."""
    log, query = analysis.log, analysis.query
    interactions = analysis.filtered(log.interactions)
    parts = [interactions, analysis.filtered(log.ratings), analysis.filtered(log.answers)]
    if query.filter_pairs():
        parts.append(log.feedback.filter(pl.col("interaction_seq").is_in(interactions["seq"].implode())))
    else:
        parts += [log.feedback, log.trials, log.practice]
    for chunk in chunks(pl.concat(part.select("seq", "stored_bytes") for part in parts).sort("seq")):
        bodies = log.archive.bodies(chunk["seq"].to_list())
        yield "".join(f"{body}\n" for body in bodies.values()).encode()


def bundle(analysis: Analysis) -> Iterator[bytes]:
    """Always the whole study, whatever the filters."""
    whole = analysis.changed(where={}, start=None, end=None)
    about = whole.log.about
    checksums: dict[str, str] = {}

    def summed(name: str, content: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in content:
            digest.update(chunk)
            yield chunk
        checksums[name] = digest.hexdigest()

    def members() -> Iterator[Member]:
        for name, content in _contents(whole):
            yield name, summed(name, content)
        manifest = {
            "format": FORMAT,
            "version": __version__,
            "slug": about.slug,
            "simulated": about.simulated,
            "has_posts": whole.log.has_posts,
        }
        yield MANIFEST, [json.dumps(manifest | {"sha256": checksums}, indent=1).encode()]

    return zip_chunks(members())


def _contents(analysis: Analysis) -> Iterator[Member]:
    log, added = analysis.log, analysis.log.annotations
    runs = log.archive.runs()
    yield "events.jsonl", event_lines(analysis)
    yield "labels.jsonl", _lines(added.labels.every)
    yield "exclusions.jsonl", _lines(map(as_plain, added.exclusions), but=_NUMBER)
    yield "enrollments.jsonl", _lines(added.enrollments)
    yield "costs.jsonl", _lines(added.costs, but=_NUMBER)
    yield (
        "repertoire.jsonl",
        _lines({"id": name, "description": words} for name, words in added.descriptions.items()),
    )
    yield "tags.jsonl", _lines(tag._asdict() for tag in added.tags)
    yield "runs.jsonl", _lines((run._asdict() for run in runs), but=_NUMBER)
    for number, run in enumerate(runs, 1):
        yield f"run-{number}.jsonl", _lines(result._asdict() for result in log.archive.results(run))
    if tombstones := log.archive.tombstones():
        yield ERASED, [to_json(tombstones._asdict())]
    yield "settings.json", [json.dumps(log.settings.model_dump(), indent=1).encode()]


def _lines(rows: Iterable[object], *, but: set[str] | None = None) -> Iterator[bytes]:
    return (to_json(row, exclude=but) + b"\n" for row in rows)

"""Makes a study from a bundle. Everything is checked before anything is stored."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from firststrike.errors import BadInput, Conflict
from firststrike.evaluation.labels import Label
from firststrike.formats.json_events import read_stream
from firststrike.formats.reading import Reading, Sent
from firststrike.formats.sources import Source, refuse_oversize
from firststrike.ingest.staging import open_staging
from firststrike.reports.bundle import FORMAT, MANIFEST
from firststrike.settings import Settings
from firststrike.store import annotations, planning, runs, studies
from firststrike.store.database import Connection, Database
from firststrike.store.studies import Study

_RESULTS_AT_ONCE = 5000


def is_bundle(source: Source) -> bool:
    try:
        with zipfile.ZipFile(source.path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


class _Bundle:
    def __init__(self, source: Source, archive: zipfile.ZipFile) -> None:
        refuse_oversize(
            source.name, sum(member.file_size for member in archive.infolist()), source.path.stat().st_size
        )
        self.archive, self.manifest = archive, json.loads(archive.read(MANIFEST))
        if self.manifest["format"] > FORMAT:
            raise BadInput(
                "newer_bundle",
                f"{source.name} is from firststrike {self.manifest['version']}. Upgrade to read it.",
            )
        for name in {*archive.namelist(), *self.manifest["sha256"]} - {MANIFEST}:
            with archive.open(name) as member:
                assert isinstance(member, zipfile.ZipExtFile)
                if hashlib.file_digest(member, "sha256").hexdigest() != self.manifest["sha256"].get(name):
                    raise BadInput(
                        "bad_checksum", f"{name} in {source.name} doesn't match its checksum: it was changed."
                    )
        self.settings = Settings().changed(json.loads(archive.read("settings.json")))
        self.labels = TypeAdapter(list[Label]).validate_python(self._rows("labels.jsonl"))
        self.exclusions = [
            (row.pop("created"), planning.NewExclusion(**row)) for row in self._rows("exclusions.jsonl")
        ]
        self.costs = [planning.NewCost(**row) for row in self._rows("costs.jsonl")]
        self.descriptions = {
            str(row["id"]): str(row["description"]) for row in self._rows("repertoire.jsonl")
        }
        self.tags = [(str(row["interaction"]), str(row["tag"])) for row in self._rows("tags.jsonl")]
        results = TypeAdapter(list[runs.Result])
        self.runs = [
            (
                [str(row[key]) for key in ("name", "parser", "created")],
                results.validate_python(self._rows(f"run-{n}.jsonl")),
            )
            for n, row in enumerate(self._rows("runs.jsonl"), 1)
        ]

    def _rows(self, name: str) -> list[Any]:
        with self.archive.open(name) as member:
            return [json.loads(line) for line in member]

    def events(self) -> Iterator[Sent]:
        with self.archive.open("events.jsonl") as member:
            for line, event in read_stream(io.TextIOWrapper(member, "utf-8", "surrogateescape")):
                yield Sent(f"events.jsonl, line {line}", event)

    def annotate(self, connection: Connection, study: Study) -> None:
        studies.change_settings(connection, study, self.settings.model_dump())
        studies.update(connection, study, origin="simulated" if self.manifest.get("simulated") else None)
        annotations.add_labels(connection, study, self.labels)
        annotations.add_tags(connection, study, self.tags)
        annotations.describe(connection, study, self.descriptions)
        for created, exclusion in self.exclusions:
            planning.exclude(connection, study, exclusion, str(created))
        for cost in self.costs:
            planning.add_cost(connection, study, cost)
        for about, results in self.runs:
            run = runs.start(connection, study, *about)
            for start in range(0, len(results), _RESULTS_AT_ONCE):
                runs.record(connection, study, run, results[start : start + _RESULTS_AT_ONCE])


def import_bundle(database: Database, slug: str, source: Source, *, dry_run: bool = False) -> int:
    """Into a new or empty study, or one in which this same import was cut short. Returns how many events are new."""
    with zipfile.ZipFile(source.path) as archive, open_staging(database, slug, {}) as staging:
        try:
            bundle = _Bundle(source, archive)
        except (KeyError, TypeError, ValueError, AttributeError, zipfile.BadZipFile, zlib.error) as error:
            raise BadInput("bad_bundle", f"{source.name} is damaged: {str(error).splitlines()[0]}.") from None
        # Ratings may have been given before the scale was lowered.
        staging.settings = bundle.settings.changed({"speed_scale": 100})
        staging.add_file(Reading(source.name, "a bundle", bundle.events))
        tally, existing = staging.tally, staging.study
        if existing and (existing.events > tally.duplicates or (existing.annotations and tally.new)):
            raise Conflict(
                "study_exists", f"The study {slug} holds other data. Import a bundle into a new study."
            )
        if tally.refused:
            staging.check_storable(skip_bad=False)
        if dry_run or (existing and existing.annotations):
            return tally.new
        stored = staging.store()
        with database.write() as connection:
            bundle.annotate(connection, studies.get(connection, slug))
        return stored

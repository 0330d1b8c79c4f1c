"""Reads a bundle: a whole study as one zip file. docs/publishing.md gives the format."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from firststrike.errors import BadInput, Refusal
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.sources.json_stream import read_stream
from firststrike.importing.sources.opening import Source, refuse_oversize
from firststrike.log.study_log import Tombstones
from firststrike.model.annotations import Enrollment, Label, NewCost, NewExclusion, Run, RunResult, Tag
from firststrike.model.calls.right_answers import with_names_escaped
from firststrike.model.old_formats import with_slots_in_their_fields, withdrawn_in_both_roles
from firststrike.model.settings.study import Settings
from firststrike.model.settings.texts import check_distinct
from firststrike.reports.exports.bundle import ERASED, FORMAT, MANIFEST

_HIGHEST_SCALE = 100


@dataclass(frozen=True, kw_only=True)
class Bundle:
    """A checked bundle. Its events stay in the file until they are gone through.

    Attributes:
        has_posts: Whether apps had posted to the study that it was made from.
        exclusions: Each with the time when it was made.
    """

    slug: str
    simulated: bool
    has_posts: bool
    settings: Settings
    events: Reading
    labels: list[Label]
    tags: list[Tag]
    exclusions: list[tuple[str, NewExclusion]]
    enrollments: list[Enrollment]
    costs: list[NewCost]
    descriptions: dict[str, str]
    runs: dict[Run, list[RunResult]]
    tombstones: Tombstones | None

    @property
    def settings_to_check_by(self) -> Settings:
        """Its ratings may have been given before its scale was lowered."""
        return self.settings.changed({"speed_scale": _HIGHEST_SCALE})


def is_bundle(source: Source) -> bool:
    """Whether it is a zip file with our manifest."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            return MANIFEST in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def read_bundle(source: Source) -> Bundle:
    """Raises `BadInput` for one that is damaged, changed, or from a newer release."""
    try:
        with zipfile.ZipFile(source.path) as archive:
            return _read(source, archive, _checked_manifest(source, archive))
    except Refusal:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, zipfile.BadZipFile, zlib.error) as error:
        raise BadInput("bad_bundle", f"{source.name} is damaged: {str(error).splitlines()[0]}.") from None


def _checked_manifest(source: Source, archive: zipfile.ZipFile) -> dict[str, Any]:
    unpacked = sum(member.file_size for member in archive.infolist())
    refuse_oversize(source.name, unpacked, source.path.stat().st_size)
    manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    if manifest["format"] > FORMAT:
        raise BadInput(
            "newer_bundle", f"{source.name} is from firststrike {manifest['version']}. Upgrade to read it."
        )
    for name in {*archive.namelist(), *manifest["sha256"]} - {MANIFEST}:
        with archive.open(name) as member:
            assert isinstance(member, zipfile.ZipExtFile)
            checksum = hashlib.file_digest(member, "sha256").hexdigest()
        if checksum != manifest["sha256"].get(name):
            raise BadInput(
                "bad_checksum", f"{name} in {source.name} doesn't match its checksum: it was changed."
            )
    return manifest


def _read(source: Source, archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Bundle:
    def rows(name: str) -> list[Any]:
        with archive.open(f"{name}.jsonl") as member:
            return [json.loads(line) for line in member]

    runs = {}
    for number, row in enumerate(rows("runs"), 1):
        run = Run(number, name=str(row["name"]), parser=str(row["parser"]), created=str(row["created"]))
        runs[run] = TypeAdapter(list[RunResult]).validate_python(rows(f"run-{number}"))
    if manifest["format"] == 1 and not manifest.get("withdrawals_by_role"):
        labels, enrolled = withdrawn_in_both_roles(rows("labels")), []
    else:
        labels, enrolled = rows("labels"), rows("enrollments")
    check_distinct((row["participant"] for row in enrolled), twins="two enrollments are of")
    settings = json.loads(archive.read("settings.json"))
    has_erasures = ERASED in archive.namelist()
    return Bundle(
        slug=str(manifest.get("slug", "study")),
        simulated=bool(manifest.get("simulated")),
        has_posts=bool(manifest.get("has_posts")),
        settings=Settings().changed(settings | {"tasks": list(map(_escaped, settings.get("tasks", ())))}),
        events=Reading(
            name=source.name,
            description="a bundle, whose settings become the study's",
            events=lambda: _events(source, manifest),
            fingerprint=source.fingerprint,
        ),
        labels=TypeAdapter(list[Label]).validate_python(labels),
        tags=[Tag(str(row["interaction"]), str(row["tag"])) for row in rows("tags")],
        exclusions=[(str(row.pop("created")), NewExclusion(**row)) for row in rows("exclusions")],
        enrollments=TypeAdapter(list[Enrollment]).validate_python(enrolled),
        costs=[NewCost(**row) for row in rows("costs")],
        descriptions={str(row["id"]): str(row["description"]) for row in rows("repertoire")},
        runs=runs,
        tombstones=TypeAdapter(Tombstones).validate_json(archive.read(ERASED)) if has_erasures else None,
    )


def _events(source: Source, manifest: dict[str, Any]) -> Iterator[Sent]:
    with zipfile.ZipFile(source.path) as archive, archive.open("events.jsonl") as member:
        for line, event in read_stream(io.TextIOWrapper(member, "utf-8", "surrogateescape")):
            is_old = manifest["format"] == 1 and isinstance(event, dict)
            read = with_slots_in_their_fields(event) if is_old else event
            yield Sent(f"events.jsonl, line {line}", _escaped(read))


def _escaped(holder: Any) -> Any:
    """An event or a task, whose right slots will pass the check."""
    has_slots = isinstance(holder, dict) and "oracle_slots" in holder
    return holder | {"oracle_slots": with_names_escaped(holder["oracle_slots"])} if has_slots else holder

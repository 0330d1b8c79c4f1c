"""A log that no database holds."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from firststrike.log import metadata
from firststrike.log.building import LogBuilder
from firststrike.log.decoding import decode
from firststrike.log.study_log import About, Annotations, Archive, Log
from firststrike.model.annotations import Label
from firststrike.model.settings.study import Settings

_EVENTS_AT_ONCE = 5_000


@dataclass(frozen=True)
class _ListArchive(Archive):
    stored: Sequence[str]
    were_posted: bool

    def posted(self) -> int:
        return len(self.stored) if self.were_posted else 0

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        return {seq: self.stored[seq - 1] for seq in seqs if 0 < seq <= len(self.stored)}


def log_of(
    bodies: Sequence[str],
    settings: Settings,
    *,
    slug: str = "study",
    simulated: bool = False,
    were_posted: bool = False,
    annotations: Annotations | None = None,
    labels_for: Callable[[Log], Sequence[Label]] | None = None,
) -> Log:
    """From the JSON of checked events, in order of arrival. `labels_for` is given the log, and says what to add to it."""
    metadata_parts = []

    def parts() -> Iterator[pl.DataFrame]:
        # At least one, so that a log with no events still has its columns.
        for start in range(0, max(len(bodies), 1), _EVENTS_AT_ONCE):
            numbered = enumerate(bodies[start : start + _EVENTS_AT_ONCE], start + 1)
            events = decode(f'{{"seq":{seq},{body.removeprefix("{")}' for seq, body in numbered)
            metadata_parts.append(events[metadata.COLUMNS])
            yield events

    builder = LogBuilder(settings)
    builder.add(parts(), last_seq=len(bodies))
    about = About(slug=slug, title=settings.title or slug, simulated=simulated, salt=secrets.token_hex(16))
    build = partial(
        builder.log,
        about,
        settings,
        archive=_ListArchive(bodies, were_posted),
        read_metadata=lambda *_: metadata_parts,
    )
    log = build(annotations or Annotations())
    if labels_for is None:
        return log
    return build(replace(log.annotations, labels=log.annotations.labels.extended(labels_for(log))))

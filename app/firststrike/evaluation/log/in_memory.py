"""A log that no database holds."""

import secrets
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from firststrike.evaluation.log import columns
from firststrike.evaluation.log.building import annotate, derive
from firststrike.evaluation.log.metadata import FLAT_COLUMNS, HeldMetadata, Metadata, flattened
from firststrike.evaluation.log.redoing import Redoer
from firststrike.evaluation.log.study_log import About, Annotations, Log
from firststrike.events.annotations import Case, CaseKind, Run, RunResult
from firststrike.settings import Settings

_EVENTS_AT_ONCE = 5_000


@dataclass(frozen=True)
class _ListArchive:
    stored: Sequence[str]
    replayed: Mapping[Run, list[RunResult]]

    def bodies(self, seqs: Sequence[int]) -> dict[int, str]:
        return {seq: self.stored[seq - 1] for seq in seqs if 0 < seq <= len(self.stored)}

    def runs(self) -> list[Run]:
        return list(self.replayed)

    def results(self, run: Run) -> list[RunResult]:
        return self.replayed[run]

    def cases(self, kind: CaseKind) -> list[Case]:
        return []

    def case_counts(self) -> Counter[tuple[CaseKind, str]]:
        return Counter()


def log_of(
    bodies: Sequence[str],
    settings: Settings,
    *,
    slug: str = "study",
    simulated: bool = False,
    annotations: Annotations | None = None,
    replayed: Mapping[Run, list[RunResult]] | None = None,
) -> Log:
    """From the JSON of checked events, in order of arrival."""
    coding = columns.new_coding()
    parts, metadata = [], []
    # At least one part, so that a log with no events still has its columns.
    for start in range(0, max(len(bodies), 1), _EVENTS_AT_ONCE):
        numbered = enumerate(bodies[start : start + _EVENTS_AT_ONCE], start + 1)
        lines = [f'{{"seq":{seq},{body.removeprefix("{")}' for seq, body in numbered]
        decoded = columns.decode(lines)
        parts.append(columns.coded(decoded, coding, settings.slot_match))
        metadata.append(flattened(decoded).select(FLAT_COLUMNS))
    return annotate(
        derive(columns.joined(parts), settings, Redoer()),
        annotations or Annotations(),
        about=About(slug=slug, title=settings.title or slug, simulated=simulated, salt=secrets.token_hex(16)),
        settings=settings,
        archive=_ListArchive(bodies, replayed or {}),
        metadata=Metadata(HeldMetadata(), lambda _after, _columns: metadata, last_seq=len(bodies)),
    )

"""Where an import's events go."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl
from pyroaring import BitMap

from firststrike.importing.preview import Preview
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.batch import Batch
from firststrike.model.events.check import Event
from firststrike.model.settings.study import Settings


class Destination:
    """A new study in memory. `changes.imports` has the one in the database.

    Attributes:
        changes: To the study's settings.
        revision: The `seq` of its last event.
        earlier: The files of its earlier imports.
        enrolled: The names of those who enrolled.
        bodies: The JSON of the events that were stored.
    """

    revision = 0
    earlier: Sequence[ImportedFile] = ()
    enrolled: Collection[str] = ()

    def __init__(self, changes: Mapping[str, Any], settings: Settings | None = None) -> None:
        self.changes = changes
        self.settings = (settings or Settings()).changed(changes)
        self.bodies: list[str] = []

    def distinct(self, columns: Sequence[str], kind: str) -> list[tuple[Any, ...]]:
        """The values that the stored events of one type have in these columns."""
        return []

    def names(self) -> dict[str, list[str]]:
        """The study's participants and conditions. Its respondents add those whom only a survey knows."""
        design, met = self.settings.design, self.distinct(("participant", "condition"), "interaction")
        people = sorted({*self.enrolled, *(participant for participant, _ in met if participant)})
        conditions = design.conditions if design else {condition for _, condition in met if condition}
        logged = set(map(str.casefold, people))
        others = {
            name for (name,) in self.distinct(("participant",), "answers") if name.casefold() not in logged
        }
        return {"participant": people, "condition": sorted(conditions), "respondent": [*people, *others]}

    def posted(self, ids: Collection[str]) -> dict[str, Event]:
        """The stored events among these ids that no import holds."""
        return {}

    def seqs(self, where: pl.Expr) -> BitMap:
        """Those of the stored events whose `seq`, `id`, `time` and `text` meet a condition."""
        return BitMap()

    def events(self, seqs: BitMap) -> Iterable[tuple[int, Event]]:
        """The stored events among these, each with its `seq`."""
        return ()

    def erased_among(self, events: Sequence[Event]) -> set[str]:
        """The ids of those that an erasure keeps out."""
        return set()

    def check_room_for_a_bundle(self, preview: Preview) -> None:
        """Raises `Conflict` if the study holds other data."""

    def store(self, preview: Preview, batches: Iterable[Batch], advance: Callable[[int], None]) -> None:
        """A batch's `sent` has its events' places. Keeps `preview.stored` and `preview.number` up to date."""
        self.bodies += (event.body for batch in batches for event in batch.events.values())
        preview.stored = len(self.bodies)

"""What an import found: the fate of every row, and the figures that its events would give."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from pyroaring import BitMap

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.attrition import count
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.custom import questionnaire_measures
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.query.groups import groups_of
from firststrike.errors import BadInput, Refusal
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.study_files.bundle_file import Bundle
from firststrike.lazy import cached_property
from firststrike.log.in_memory import log_of
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.check import Event
from firststrike.model.settings.study import Settings
from firststrike.model.times import write_time
from firststrike.reports.words import wording

EXAMPLES_KEPT = 20
_CONDITIONS_SHOWN = 6
# The same rows under another of these are more data.
_SET_APART = ("condition", "participant", "session")
_HEADLINE = (
    "first_strike",
    "task_success",
    "path_length",
    "exact_match",
    "perfect_recall",
    "top_n_recall",
    "latency_p50",
)


class Refused(NamedTuple):
    """An event that can't be stored, and why."""

    sent: Sent
    code: str
    explanation: str


@dataclass
class CheckedFile:
    """One file of an import.

    Attributes:
        account: What became of its rows or lines: "title", "header", "empty", "stored" and so on.
        places: Those in the staging of its events that are to be stored.
        holds: Those, and the places of the events that it has but that were there already.
        reordered: Those of `places` that are there already, and are stored anew only to get their turn.
        ids: The ids that it uses, where the study has others for them.
        dated: When the rows with no time that it replaces were imported.
    """

    reading: Reading
    is_a_bundle: bool = False
    account: Counter[str] = field(default_factory=Counter)
    places: BitMap = field(default_factory=BitMap)
    holds: BitMap = field(default_factory=BitMap)
    reordered: BitMap = field(default_factory=BitMap)
    ids: dict[str, str] = field(default_factory=dict)
    dated: datetime | None = None

    @cached_property
    def record(self) -> ImportedFile:
        """What is kept of it, once it is read. Headings and options are hashed, since they may name a person."""
        reading, options = self.reading, self.reading.options
        texts, conditions = (
            [column.heading for column in reading.columns if column.field == name]
            for name in ("text", "condition")
        )
        conditions += (value for name, value in sorted(options.fill.items()) if name in _SET_APART)
        sheet = reading.table.sheet if reading.table else None
        return ImportedFile(
            name=reading.name,
            fingerprint=reading.fingerprint,
            options=_digest(json.dumps(options.said(), sort_keys=True) + reading.companions),
            texts=_digest(ascii([sheet, *texts, *filter(None, [options.questionnaire])])),
            conditions=_digest(ascii(conditions)) if conditions else None,
            is_one_log=not self.is_a_bundle,
        )

    def as_stored(self, event: Event) -> Event:
        """One of its events, under the ids that the study has and at the time of the row that it replaces."""
        if not (self.ids or self.dated):
            return event
        changes = {
            name: self.ids[own] for name in ("id", "interaction") if (own := getattr(event, name)) in self.ids
        }
        dated = {"time": write_time(self.dated)} if self.dated and event.sent_time is None else {}
        body = msgspec.json.decode(event.body, type=dict[str, msgspec.Raw]) | changes | dated
        return event._replace(**changes, body=msgspec.json.encode(body).decode())

    def in_words(self, *, stored: str = "stored") -> str:
        """Such as "5 rows: 1 header, 3 stored, 0 already there, 1 refused"."""
        always = ("stored", "already there", "refused")
        first = [kind for kind in ("title", "header", "empty") if self.account[kind]]
        others = [kind for kind in +self.account if kind not in (*first, *always)]
        parts = (
            f"{self.account[kind]:,} {stored if kind == 'stored' else kind}"
            for kind in (*first, *always, *others)
        )
        return f"{wording.plural(self.account.total(), self.reading.unit)}: {', '.join(parts)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass
class Replacement:
    """What an import takes the place of. Stored events are named by their `seq`.

    Attributes:
        given_up: By an earlier file's id, the events that it will no longer hold.
        removed: The events that go.
        predecessors: By a staged row's place, the event that it succeeds.
        new_ids: By the id of an event, the other id that its successor brings.
    """

    given_up: dict[int, BitMap] = field(default_factory=dict)
    removed: BitMap = field(default_factory=BitMap)
    predecessors: dict[int, int] = field(default_factory=dict)
    new_ids: dict[str, str] = field(default_factory=dict)


class Headline(NamedTuple):
    """`basis` says what the `figures` are of. They are by label, and only those that the events allow."""

    basis: str
    figures: dict[str, str]


@dataclass
class Preview:
    """It fills up as an import goes. `new`, `duplicates`, `refused` and `erased` count events.

    Attributes:
        settings: Those that the study will have.
        readings: The files that were opened. `files` are those that were checked to the end.
        examples, warnings: Only the first few.
        answered: Who has answered which questionnaire. It is loaded with the first response.
        refused_files: Where the refused rows were saved.
        first_events: The JSON of the first new events.
        error: Why the files couldn't be read to the end, or don't belong in the study.
        stored: How many events are stored so far. None until storing begins.
        number: That of the import's record, once something is stored.
    """

    settings: Settings
    bundle: Bundle | None = None
    readings: list[Reading] = field(default_factory=list)
    files: list[CheckedFile] = field(default_factory=list)
    replacement: Replacement = field(default_factory=Replacement)
    new: int = 0
    duplicates: int = 0
    refused: int = 0
    erased: int = 0
    examples: list[Refused] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)
    answered: set[tuple[str | None, ...]] | None = None
    refused_files: list[Path] = field(default_factory=list)
    first_events: list[str] = field(default_factory=list)
    error: Refusal | None = None
    stored: int | None = None
    number: int | None = None

    def warn(self, message: str, code: str, times: int = 1) -> None:
        """Counts a warning by its message or, once there are many, by its code."""
        has_room = len(self.warnings) < EXAMPLES_KEPT or message in self.warnings
        self.warnings[message if has_room else f"Other warnings: {code}."] += times

    def obstacle(self, *, skip_bad: bool) -> Refusal | None:
        """Why nothing can be stored, if that is so. No event of a bundle may be skipped."""
        if self.error:
            return self.error
        good, may_skip = self.new + self.duplicates + self.erased, self.bundle is None
        if self.refused and not (skip_bad and good and may_skip):
            first = self.examples[0]
            message = (
                f"Nothing was stored: {self.refused:,} refused, first {first.sent.place}: {first.explanation}"
            )
            return BadInput(
                "bad_rows", f"{message} --skip-bad stores the rest." if self.new and may_skip else message
            )
        return None if good or self.bundle else BadInput("no_events", "There are no events to store.")

    def headline(self) -> Headline | None:
        """So that a misread file is seen before it is stored. A bundle's events are as they were, and need none."""
        if not self.first_events or self.bundle:
            return None
        analysis = Analysis(log_of(self.first_events, self.settings))
        interactions = analysis.sample.interactions
        counts, responses = count(analysis.sample), len(analysis.sample.answers)
        sizes = {
            "interaction": counts.interactions,
            "participant": counts.participants,
            "condition": interactions["condition"].drop_nulls().n_unique(),
            "response": responses,
        }
        shown = [noun for noun, size in sizes.items() if size or (noun == "interaction" and not responses)]
        basis = ", ".join(wording.plural(sizes[noun], noun) for noun in shown)
        if self.new > len(self.first_events):
            basis += f", in the first {len(self.first_events):,} of {self.new:,} new events"
        # A figure over several parsers is no figure of any.
        by = ["condition"] if sizes["condition"] > 1 else []
        groups = groups_of(analysis.sample, by, ("answers", "interactions"))
        measures = (*map(BY_KEY.__getitem__, _HEADLINE), *questionnaire_measures(self.settings))
        figures = {
            measure.label_for(analysis.settings): _values(Measured(groups, measure, per_person=False))
            for measure in measures
        }
        return Headline(basis, {label: values for label, values in figures.items() if values})


def _values(measured: Measured) -> str:
    """One for each condition. Intervals would take longer than all the rest."""
    parts = []
    for place, group in enumerate(measured.groups.labels):
        if (value := measured.figure(place)) is not None:
            where = f" with {wording.name(group['condition'])}" if group else ""
            evidence = measured.grounds[place].evidence if measured.grounds else None
            parts.append(wording.number(value, measured.measure.unit) + where + wording.going_by(evidence))
    return wording.listing(parts, most=_CONDITIONS_SHOWN)

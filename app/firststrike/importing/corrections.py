"""How a file differs from an earlier one that had some of its rows, and whether it looks like a corrected copy."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import polars as pl
from polars import col
from pyroaring import BitMap

from firststrike.errors import quoted
from firststrike.importing import marks
from firststrike.importing.advice import Answer, Question
from firststrike.importing.marks import EventsAt, among, places_in
from firststrike.importing.preview import CheckedFile
from firststrike.model.annotations import ImportedFile
from firststrike.model.events.check import Event
from firststrike.model.events.fields import OUTCOME_FIELDS, SENT_FIELDS
from firststrike.model.settings.study import Settings
from firststrike.reports.words.wording import plural

POSTED = ImportedFile(name="the events that were posted", is_one_log=False)
FOR_GOOD = "A replace removes the rows that are gone, with their labels, and can't be undone."
_EXAMPLES = 5
_LABELS = {field.name: field.label.lower() for field in SENT_FIELDS}
# Schema 0007 kept no hash of a file, and its release read every other field in ways of its own.
_ALWAYS_READ_ALIKE = {*OUTCOME_FIELDS, "text", "time", "candidates", "oracle", "latency_ms", "speed_rating"}


@dataclass(frozen=True, kw_only=True, eq=False)
class Correction:
    """A file, by its `name`, against an earlier one.

    Attributes:
        paired: The `place` of each row that is or rewords one of the earlier file's, and that of its `twin`.
        replaced: The earlier file's events that go if this one takes its place.
        further: The rows that are stored, with the `added` new ones, if it is more data.
        summary: Which the earlier file is, and how many rows differ.
    """

    name: str
    earlier: ImportedFile
    paired: pl.DataFrame
    replaced: BitMap
    further: BitMap
    added: int
    is_doubtful: bool
    summary: str
    examples: list[str]


def question(doubts: Sequence[Correction], named: Collection[int]) -> Question:
    """`named` are the imports that the user has rightly said to replace."""
    numbers = sorted({*named, *(doubt.earlier.number for doubt in doubts)} - {0})
    text = "Nothing was stored."
    for doubt in doubts[:_EXAMPLES]:
        text += f" {doubt.name} may be a corrected copy of {doubt.summary}."
    further = sum(len(doubt.further) + doubt.added for doubt in doubts)
    adding = (
        f"it is more data, and should add {plural(further, 'more row')}"
        if further
        else "nothing should change"
    )
    answers = [Answer(adding, "add")]
    if all(doubt.earlier.number for doubt in doubts):
        text += f" {FOR_GOOD}"
        imports = " and ".join(map(str, numbers))
        answers.insert(0, Answer(f"it should replace import {imports}", "replace", numbers))
    else:
        text += " Only an earlier import can be replaced, so leave out any rows that should not count twice."
    return Question("corrected_copy", text, *answers, details=doubts[0].examples)


@dataclass(frozen=True)
class Comparer:
    """`rows` and `known` are the marks of the file and of what was there, and `pairs` their twins."""

    file: CheckedFile
    rows: pl.DataFrame
    pairs: pl.DataFrame
    known: pl.DataFrame
    likest_first: Sequence[ImportedFile]
    events_at: EventsAt
    settings: Settings

    def corrections(self) -> list[Correction]:
        """How the file differs from each earlier one that had some of its rows."""
        corrections, unexplained = [], places_in(self.pairs, "twin")
        for earlier in self.likest_first:
            shared = unexplained & earlier.events
            if shared or (len(self.pairs) < len(self.rows) and self._rereads(earlier)):
                corrections.append(self._against(earlier, shared))
                unexplained -= shared
        return corrections

    def _rereads(self, earlier: ImportedFile) -> bool:
        """Another release may have taken a survey's people and times from other columns, under the same options."""
        record, is_a_survey = self.file.record, bool(self.file.reading.options.questionnaire)
        return record.rereads(earlier) or (is_a_survey and record.as_read == earlier.as_read)

    def _against(self, earlier: ImportedFile, shared: BitMap) -> Correction:
        """`shared` are the earlier file's events that this one has, and that no likelier file explains."""
        recognized, old = places_in(self.pairs, "twin"), _events_to_compare(earlier, shared)
        missing = marks.marks_of(self.events_at(old - recognized))
        old_rows = pl.concat([self.known.filter(among("place", old & recognized)), missing])
        reworded = marks.reworded(self.rows, old_rows, self.pairs)
        gone = old - recognized - places_in(reworded, "twin")
        if shared and not earlier.is_one_log:
            gone &= BitMap(range(shared.min(), shared.max()))
        kept = self.pairs.filter(among("twin", shared))
        paired = pl.concat([kept.select("place", "twin"), reworded]).sort("place")
        changed = self._edited(kept.filter(~col("is_equal")), earlier) | places_in(reworded)
        added = self.rows.filter(~among("place", places_in(self.pairs) | changed))
        # A row that is added as a further event needs its own feedback, however like the old row's that is.
        feedback = kept.filter(col("about").is_in(self.rows.filter(among("place", changed))["key"].implode()))

        # A small part of a long file is no copy of it, unless it brings rows of its own.
        size = min(len(old), len(self.rows)) if len(added) else len(old)
        is_mostly_the_same = 2 * len(old & recognized) >= size or self._rereads(earlier)
        is_unchanged = earlier.as_read == self.file.record.as_read and added.is_empty()
        is_a_window = _is_a_window(missing, kept, added)
        lacks_rows = len(gone) > 0 and not is_unchanged and not is_a_window
        if is_a_window and not is_mostly_the_same:
            # It can correct only the stretch that the two share.
            gone.clear()
        # One person may well say the same things on two days, but hardly most of them.
        may_be_another_day = len(added) > 0 and not is_mostly_the_same
        by_chance = places_in(kept.filter(col("is_indistinct") & (~col("has_a_person") | may_be_another_day)))
        against = f"{earlier.name} of import {earlier.number}" if earlier.number else earlier.name
        same = plural(len(paired) - len(changed), "row is", "rows are")
        return Correction(
            name=self.file.reading.name,
            earlier=earlier,
            paired=paired,
            replaced=places_in(paired, "twin") | gone,
            further=changed | by_chance | places_in(feedback),
            added=len(added),
            is_doubtful=bool(changed or (lacks_rows and (is_mostly_the_same or by_chance))),
            summary=f"{against}: {same} the same, {len(changed):,} changed, {len(gone):,} gone and {len(added):,} new",
            examples=self._examples(paired.filter(among("place", changed)), gone),
        )

    def _edited(self, unequal: pl.DataFrame, earlier: ImportedFile) -> BitMap:
        """A release may read a cell better than the one before did, and that is no edit."""
        edited, reading = BitMap(), self.file.reading
        for place, row, twin in marks.with_events(unequal, self.events_at):
            fields = self._differences(twin, row).keys()
            is_unrecorded = earlier.number and not earlier.fingerprint
            edits = fields & _ALWAYS_READ_ALIKE if is_unrecorded else fields
            if edits and earlier.as_read != self.file.record.as_read:
                edited.add(place)
            elif fields and earlier.number not in reading.options.replace:
                text = f"Some rows were read otherwise in import {earlier.number}, and stay as they are."
                reading.say(text, Answer("they should be read anew", "replace", [earlier.number]))
        return edited

    def _differences(self, old: Event, new: Event) -> dict[str, tuple[Any, Any]]:
        """By field, what it was and what it is."""
        before, after = (_cells(event, self.settings) for event in (old, new))
        if marks.own_id(old) and marks.own_id(new):
            before["id"], after["id"] = marks.own_id(old), marks.own_id(new)
        ignored = {*self.file.reading.from_context, *(["time"] if old.sent_time == new.sent_time else [])}
        return {
            name: (before.get(name), after.get(name))
            for name in before | after
            if before.get(name) != after.get(name) and name not in ignored
        }

    def _examples(self, changed: pl.DataFrame, gone: BitMap) -> list[str]:
        lines = []
        for _, row, twin in marks.with_events(changed.head(_EXAMPLES), self.events_at):
            changes = (
                f"{_LABELS.get(name, name)} was {_shown(was)} and is {_shown(now)}"
                for name, (was, now) in islice(self._differences(twin, row).items(), _EXAMPLES)
            )
            lines.append(f"{_named(twin)}: {'; '.join(changes)}.")
        return lines + [
            f"{_named(event)} is gone." for _, event in self.events_at(BitMap(islice(gone, _EXAMPLES)))
        ]


def _events_to_compare(earlier: ImportedFile, shared: BitMap) -> BitMap:
    """Where many logs are held as one, this one's are in its stretch, or just at either end of it."""
    if earlier.is_one_log or not shared:
        return earlier.events
    return earlier.events & BitMap(range(shared.min() - 1, shared.max() + 2)) if earlier.number else shared


def _is_a_window(gone: pl.DataFrame, kept: pl.DataFrame, added: pl.DataFrame) -> bool:
    """Whether the gone rows are all on one side of the kept ones in time, and the added ones on the other."""
    if not all(len(part) and part["is_timed"].all() for part in (gone, kept, added)):
        return False
    return any(
        (first["time"] <= kept["time"].min()).all() and (last["time"] >= kept["time"].max()).all()
        for first, last in ((gone, added), (added, gone))
    )


def _cells(event: Event, settings: Settings) -> dict[str, Any]:
    """Its content as flat as a row."""
    content: dict[str, Any] = {"no_outcome": settings.no_outcome} | marks.content_of(event)
    for holder, prefix in (("metadata", "the column"), ("answers", "the answer to")):
        content |= {f"{prefix} {quoted(key)}": value for key, value in content.pop(holder, {}).items()}
    if offered := content.get("candidates"):
        content["candidates"] = [candidate["id"] for candidate in offered]
        for part in ("score", "label", "tree", "slots"):
            content[f"the candidates' {part}"] = [
                candidate[part] for candidate in offered if part in candidate
            ]
    return content


def _shown(value: Any) -> str:
    if isinstance(value, list):
        value = "|".join(map(str, value))
    return "empty" if value in (None, "") else quoted(value)


def _named(event: Event) -> str:
    text = marks.content_of(event).get("text")
    what = f"The {event.type}" if text is None else quoted(text)
    return f"{what} by {quoted(event.participant)}" if event.participant else what

"""Importing again: settles which staged rows are stored, under which ids, and what they replace."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl
from polars import col
from pyroaring import BitMap

from firststrike.errors import BadInput
from firststrike.importing import marks
from firststrike.importing.corrections import FOR_GOOD, POSTED, Comparer, Correction
from firststrike.importing.destination import Destination
from firststrike.importing.marks import among, places_in
from firststrike.importing.preview import CheckedFile, Preview
from firststrike.model.annotations import ImportedFile, held_by
from firststrike.model.events.check import Event
from firststrike.model.events.schema import MAX_NAME
from firststrike.reports.words.wording import plural
from firststrike.store.staging import Staging


class Recognizer:
    """Takes the files in turn, so that each is held against the study and against the files before it.

    A stored event's place is its `seq`, and staged rows have the places after those.
    """

    def __init__(
        self, preview: Preview, into: Destination, staging: Staging, to_replace: Sequence[int]
    ) -> None:
        self._preview, self._into, self._staging = preview, into, staging
        self._plan, self._to_replace = preview.replacement, to_replace
        self._earlier = list(into.earlier)
        # The marks of the staged rows and of the events that are like them, and the places of those that are there.
        self._marks, self._there = pl.DataFrame(), BitMap()
        self._used_tags: set[str] = set()

    def run(self) -> list[Correction]:
        """Fills in the preview. Returns the corrections about which the user must be asked."""
        files = self._preview.files
        staged = marks.marks_of(self._events(BitMap.union(BitMap(), *(file.places for file in files))))
        imported, options = held_by(self._earlier), {file.record.options for file in files}
        names = {file.record.name for file in files}
        suspects = held_by(file for file in self._earlier if {file.options} != options or file.name in names)
        alike = self._into.seqs(marks.may_be_among(staged, suspects))
        # Two posts with no time may be alike by chance.
        stored = marks.marks_of(self._events(alike)).filter(col("is_timed") | among("place", imported))
        self._marks, self._there = pl.concat([stored, staged]), places_in(stored)
        self._used_tags = set(stored["tag"].drop_nulls())
        self._earlier.append(replace(POSTED, events=alike - imported))
        unsettled, each_has_a_forerunner = [], True
        for file in files:
            comparer = self._recognize(file, staged.filter(among("place", file.places)))
            corrections = comparer.corrections()
            swapped = [each for each in corrections if each.earlier.number in self._to_replace]
            doubtful = [each for each in corrections if each.is_doubtful and each not in swapped]
            self._settle(comparer, swapped, doubtful)
            unsettled += [] if file.reading.options.add else doubtful
            each_has_a_forerunner &= bool(swapped)
        self._plan_the_removal(spares_other_files=each_has_a_forerunner)
        return unsettled

    def _events(self, places: BitMap) -> Iterator[tuple[int, Event]]:
        stored = places & BitMap(range(self._into.revision + 1))
        return chain(self._into.events(stored), self._staging.events(places - stored))

    def _recognize(self, file: CheckedFile, rows: pl.DataFrame) -> Comparer:
        """Where several events would do for a row, that of the likest earlier file is taken."""
        replaced = held_by(each for each in self._earlier if each.number in self._to_replace)
        named = (file.record.name, file.record.conditions)
        namesakes = held_by(each for each in self._earlier if (each.name, each.conditions) == named)
        known = self._marks.filter(marks.may_be_twins(rows, namesakes))
        known = known.filter(among("place", places_in(known) & self._there))
        equal = places_in(known.filter(col("content").is_in(rows["content"].implode())))

        def likeness(earlier: ImportedFile) -> tuple[bool, bool, float]:
            shared = len(equal & earlier.events)
            overlap = shared / max(len(earlier.events) + len(rows) - shared, 1)
            return earlier.number in self._to_replace, earlier.as_read == file.record.as_read, overlap

        likest_first = sorted(self._earlier, key=likeness, reverse=True)
        known = known.sort(among("place", likest_first[0].events), descending=True, maintain_order=True)
        pairs = marks.twins(rows, known, self._earlier, replaced=replaced, namesakes=namesakes)
        return Comparer(file, rows, pairs, known, likest_first, self._events, self._preview.settings)

    def _settle(self, comparer: Comparer, swapped: list[Correction], doubtful: list[Correction]) -> None:
        """A row that replaces another is stored anew, so that the study has the rows in the file's order."""
        file, rows, pairs = comparer.file, comparer.rows, comparer.pairs
        moved = pl.concat([pairs.clear().select("place", "twin"), *(each.paired for each in swapped)])
        if swapped or (not doubtful and _has_rows_put_in(rows, pairs)):
            # With no time, only the order of arrival says which attempt came first.
            is_imported = among("twin", held_by(self._into.earlier))
            others = pairs.filter(
                ~col("is_timed") & col("is_equal") & is_imported & ~among("place", places_in(moved))
            )
            file.reordered = places_in(others)
            moved = pl.concat([moved, others.select("place", "twin")])
        # Several rows may look like rewordings of one event, but only one can have its id.
        has_a_successor = among("twin", BitMap(self._plan.predecessors.values()))
        moved = moved.filter(col("twin").is_first_distinct() & ~has_a_successor)
        file.reordered &= places_in(moved)
        for each in swapped:
            self._plan.given_up.setdefault(each.earlier.id, BitMap()).update(each.replaced)
            file.reading.say(f"It replaces {each.summary}. {FOR_GOOD}", details=each.examples)
        further = BitMap.union(BitMap(), *(each.further for each in doubtful))
        same = pairs.filter(~among("place", further | places_in(moved)))
        file.places -= places_in(same)
        file.holds = file.places | places_in(same, "twin")
        self._earlier.append(replace(file.record, events=file.holds))
        succeeded = places_in(moved, "twin")
        others_hold = held_by(each for each in self._earlier[:-1] if each.number not in self._to_replace)
        leaving = succeeded | (BitMap.union(BitMap(), *(each.replaced for each in swapped)) - others_hold)
        paired = pl.concat([moved, same.filter(~col("is_made")).select("place", "twin")])
        self._settle_the_ids(file, rows, paired, leaving)
        undated = self._marks.filter(among("place", succeeded) & ~col("is_timed"))
        file.dated = undated.select(col("time").min()).item()
        self._plan.predecessors |= dict(moved.iter_rows())
        self._there = (self._there - succeeded) | file.places

    def _settle_the_ids(
        self, file: CheckedFile, rows: pl.DataFrame, paired: pl.DataFrame, leaving: BitMap
    ) -> None:
        """Labels and tags stay with a row: they follow it to its own id if that is free, or it takes its twin's."""
        taken = self._marks.filter(col("id").is_in(rows["id"].implode()), col("place") < rows["place"].min())
        ids = (
            (row.id, twin.id) for _, row, twin in marks.with_events(paired, self._events) if row.id != twin.id
        )
        if (
            leaving
            and not rows["is_made"].any()
            and places_in(taken) <= leaving
            and file.places == file.holds
        ):
            self._plan.new_ids |= {old: own for own, old in ids}
            return
        file.ids = dict(ids)
        # An id stays taken when its row is replaced, since the successor has it.
        unpaired = rows.filter(among("place", file.places - places_in(paired)))
        tag = marks.free_tag(file.record, self._used_tags)
        for _, row in self._events(places_in(unpaired.join(taken, on="id", how="semi"))):
            file.ids[row.id] = row.id[len(tag) - MAX_NAME :] + tag
            self._used_tags.add(tag)

    def _plan_the_removal(self, *, spares_other_files: bool) -> None:
        """If just one of an import's files is corrected, its other files stay."""
        given_up, succeeded = self._plan.given_up, BitMap(self._plan.predecessors.values())
        corrected = {file.number for file in self._earlier if file.id in given_up}
        for file in self._earlier:
            is_spared = spares_other_files and file.number in corrected and not file.events & succeeded
            if file.number in self._to_replace and not is_spared and file.id not in given_up:
                given_up[file.id] = file.events
                if not file.events & succeeded:
                    self._warn_of_removing(file)
        leaving, held = BitMap.union(BitMap(), *given_up.values()), BitMap()
        for file in self._earlier if leaving else ():
            # A shorter version of the replaced file must not keep the rows that were taken out of it.
            is_a_version = file.events <= leaving and 2 * len(file.events & succeeded) >= len(file.events)
            held |= BitMap() if is_a_version else file.events - given_up.get(file.id, BitMap())
        self._plan.removed = succeeded | (leaving - held)

    def _warn_of_removing(self, file: ImportedFile) -> None:
        reading = self._preview.files[0].reading
        if ".refused." in reading.name:
            raise BadInput(
                "bad_option", "Refused rows are only a part of an import, so they can't replace one."
            )
        size = plural(len(file.events), "event")
        text = f"It shares no row with {file.name} of import {file.number}, which has {size}."
        reading.warn(f"{text} Those are all removed, unless another import has them.")


def _has_rows_put_in(rows: pl.DataFrame, pairs: pl.DataFrame) -> bool:
    """Whether a new row with no time comes before one of the same person that is there already."""
    is_there = among("place", places_in(pairs))
    is_put_in = ~is_there & (col("place") < col("place").filter(is_there).max().over("who"))
    return bool(rows.filter(~col("is_timed") & col("has_a_person")).select(is_put_in.any()).item())

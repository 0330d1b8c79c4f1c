"""What an import found: the fate of every row, and the figures that its events would give."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.measures.catalog import BY_KEY
from firststrike.analysis.measures.custom import questionnaire_measures
from firststrike.analysis.measures.in_groups import Measured
from firststrike.analysis.people.attrition import count
from firststrike.analysis.query.groups import groups_of
from firststrike.errors import BadInput, Refusal
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.study_files.bundle_file import Bundle
from firststrike.log.in_memory import log_of
from firststrike.model.settings.study import Settings
from firststrike.reports.words import wording

EXAMPLES_KEPT = 20
_HEADLINE = ("first_strike", "task_success", "path_length", "perfect_recall", "top_n_recall", "latency_p50")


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
        anonymous: Its rows that have neither an id nor a time, by whether they are new. Only content tells such
            a row from another.
        opening: The text, participant and condition of its first events, by which an edited copy is known.
    """

    reading: Reading
    account: Counter[str] = field(default_factory=Counter)
    anonymous: Counter[bool] = field(default_factory=Counter)
    opening: list[str] = field(default_factory=list)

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
        first_events: The JSON of the first new events.
        error: Why the files couldn't be read to the end, or don't belong in the study.
        stored: How many events are stored so far. None until storing begins.
        number: That of the import's record, once something is stored.
    """

    settings: Settings
    bundle: Bundle | None = None
    readings: list[Reading] = field(default_factory=list)
    files: list[CheckedFile] = field(default_factory=list)
    new: int = 0
    duplicates: int = 0
    refused: int = 0
    erased: int = 0
    examples: list[Refused] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)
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
        counts, responses = count(interactions), len(analysis.sample.answers)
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
        groups = groups_of(analysis.sample, (), ("answers", "interactions"))
        figures = {}
        for measure in (*map(BY_KEY.__getitem__, _HEADLINE), *questionnaire_measures(self.settings)):
            # Values alone, since intervals would take longer than all the rest.
            if (value := Measured(groups, measure, per_person=False).figure(0)) is not None:
                figures[measure.label_for(analysis.settings)] = wording.number(value, measure.unit)
        return Headline(basis, figures)

"""Checks the events of files as the server would, and accounts for every row. It stores nothing."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Protocol

from pydantic_core import from_json

from firststrike.errors import quoted, unknown
from firststrike.evaluation.scoring import AnswerRules
from firststrike.events.batch import Batch, Receipt, Staged, identity, sort_out, with_ids
from firststrike.events.check import Event
from firststrike.events.problems import Problem
from firststrike.events.second_core import check_beside, check_here
from firststrike.formats.readers.advice import Answer, Question, Remark, read_as, warning
from firststrike.formats.readers.reader import Reading, Sent
from firststrike.settings import Settings

_EVENTS_PER_BATCH = 1_000
# In rows or lines. A smaller file is checked before another process could start.
_WORTH_A_SECOND_CORE = 30_000
_EXAMPLES_KEPT, _OPENING = 20, 10
_WHO_SAID_WHAT = ("text", "participant", "condition")
_NOT_THE_SAME = Answer("they are other interactions that happen to be equal", "equal_rows", "new")


class Holder(Protocol):
    """Where the new events wait."""

    def start_file(self) -> None:
        """Equal rows are counted within each file."""

    def count_earlier(self, digests: Sequence[str]) -> list[int]:
        """For each digest, how often it came before in this file."""

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        """The events held among these ids."""

    def stage(self, events: Sequence[Staged]) -> None:
        """Holds events, with their warnings."""


class Past:
    """What the study holds already. This one holds nothing.

    Attributes:
        anonymous_rows: The name of each file imported, with how many of its rows had neither an id nor a time.
        fingerprints: Those of the same files.
        enrolled: The names of those who enrolled.
    """

    anonymous_rows: Sequence[tuple[str, int]] = ()
    fingerprints: Collection[str] = ()
    enrolled: Collection[str] = ()

    def find(self, ids: Collection[str]) -> dict[str, Event]:
        """The stored events among these ids."""
        return {}

    def unrecorded(self) -> Counter[int]:
        """How many of its events have each identity, among those with a made id that no import's record holds."""
        return Counter()

    def erased_among(self, events: Sequence[Event]) -> set[str]:
        """The ids of those that an erasure keeps out."""
        return set()


class Refused(NamedTuple):
    """An event that can't be stored, and why."""

    sent: Sent
    code: str
    explanation: str


@dataclass
class Account:
    """What became of each of a file's rows or lines: "title", "header", "empty", "stored" and so on."""

    unit: str
    counts: Counter[str] = field(default_factory=Counter)

    def in_words(self, *, stored: str = "stored") -> str:
        """Such as "5 rows: 1 header, 3 stored, 0 already there, 1 refused"."""
        always = ("stored", "already there", "refused")
        first = [kind for kind in ("title", "header", "empty") if self.counts[kind]]
        others = [kind for kind in +self.counts if kind not in (*first, *always)]
        parts = (
            f"{self.counts[kind]:,} {stored if kind == 'stored' else kind}"
            for kind in (*first, *always, *others)
        )
        total = self.counts.total()
        return f"{total:,} {self.unit}{'' if total == 1 else 's'}: {', '.join(parts)}"


@dataclass
class CheckedFile:
    """One file's share of a `Checker`'s work.

    Attributes:
        anonymous: Its rows that have neither an id nor a time, by whether they are new. Only content tells such
            a row from another.
        opening: The text, participant and condition of its first events, by which an edited copy is known.
    """

    reading: Reading
    account: Account
    anonymous: Counter[bool] = field(default_factory=Counter)
    timed: Counter[bool] = field(default_factory=Counter)
    opening: list[str] = field(default_factory=list)


@dataclass
class Tally:
    """What the files would add, in events. `examples` and `warnings` hold only the first few."""

    new: int = 0
    duplicates: int = 0
    refused: int = 0
    erased: int = 0
    examples: list[Refused] = field(default_factory=list)
    warnings: Counter[str] = field(default_factory=Counter)

    def warn(self, message: str, code: str, times: int = 1) -> None:
        """Counts a warning by its message or, once there are many, by its code."""
        has_room = len(self.warnings) < _EXAMPLES_KEPT or message in self.warnings
        self.warnings[message if has_room else f"Other warnings: {code}."] += times


class Checker:
    """Goes through files in turn, and hands their new events to the holder.

    With `may_set_no_outcome`, the first file whose format depends on that setting sets it in `settings`.
    """

    def __init__(
        self,
        settings: Settings,
        holder: Holder,
        past: Past | None = None,
        *,
        may_set_no_outcome: bool = False,
    ) -> None:
        self.settings, self._holder, self._past = settings, holder, past or Past()
        self._may_set_no_outcome = may_set_no_outcome
        self.tally = Tally()
        self.files: list[CheckedFile] = []
        self._answer_rules = AnswerRules(settings.questionnaires)

    def add(
        self,
        reading: Reading,
        *,
        on_refused: Callable[[Refused], None] = lambda _: None,
        on_progress: Callable[[int], None] = lambda _: None,
    ) -> CheckedFile:
        """Raises `Question` if the file can't be read without one."""
        checked = CheckedFile(reading, Account(reading.unit))
        unrecorded = Counter() if reading.options.equal_rows == "new" else self._past.unrecorded()
        for chunk, batch in self._batches(reading):
            for index in islice(batch.events, _OPENING - len(checked.opening)):
                checked.opening.append(repr([chunk[index].event.get(name) for name in _WHO_SAID_WHAT]))
            ids = {event.id for event in batch.events.values()}
            receipt = sort_out(batch, self._holder.find(ids) | self._past.find(ids))
            if unrecorded:
                _recognize(reading, chunk, batch, receipt, unrecorded)
            self._holder.stage([(batch.events[index], batch.warnings.get(index)) for index in receipt.stored])
            self._count_the_good(checked, chunk, batch, receipt)
            for index, problem in sorted(receipt.rejected.items()):
                on_refused(self._count_refused(checked, chunk[index], problem))
            on_progress(sum(sent.size for sent in chunk))
        checked.account.counts.update(reading.passed_over)
        if checked.timed[True] and checked.timed[False]:
            message = "Unlike its neighbors this has no time, so it is dated now, after them."
            self.tally.warn(message, "no_time", checked.timed[False])
        self._check_the_overlap(checked)
        self._settle_no_outcome(reading)
        self.files.append(checked)
        return checked

    def _settle_no_outcome(self, reading: Reading) -> None:
        needed, current = reading.no_outcome, self.settings.no_outcome
        if needed not in (None, current):
            meaning = f"an interaction with no outcome counts as {needed}ed"
            if self._may_set_no_outcome:
                self.settings = self.settings.changed({"no_outcome": needed})
                reading.say(Remark(f"To suit this format, the study is set so that {meaning}."))
            else:
                text = f"This format needs a study in which {meaning}, and this one is set otherwise."
                reading.say(
                    warning(f"{text} Import it into a study of its own, or first strike will be wrong.")
                )
        self._may_set_no_outcome &= needed is None

    def _chunks(self, reading: Reading) -> Iterator[tuple[list[Sent], list[Any]]]:
        """Some of the file's events at a time, as they were read and with ids."""
        self._holder.start_file()
        is_all_new = reading.options.equal_rows == "new" and reading.source is not None
        suffix = f"-{reading.fingerprint[:8]}" if is_all_new else ""
        remaining = reading.events()
        while chunk := list(islice(remaining, _EVENTS_PER_BATCH)):
            yield chunk, with_ids([sent.event for sent in chunk], self._holder.count_earlier, suffix=suffix)

    def _batches(self, reading: Reading) -> Iterator[tuple[list[Sent], Batch]]:
        check = check_beside if reading.size >= _WORTH_A_SECOND_CORE else check_here
        for chunk, batch in check(self._chunks(reading), self.settings):
            batch.warn([sent.warnings for sent in chunk])
            batch.from_context = reading.from_context
            yield chunk, batch

    def _count_the_good(
        self, checked: CheckedFile, chunk: list[Sent], batch: Batch, receipt: Receipt
    ) -> None:
        new = [batch.events[index] for index in receipt.stored]
        erased = self._past.erased_among(new)
        counts = checked.account.counts
        for fate, indexes in (("already there", receipt.duplicates), ("stored", receipt.stored)):
            counts[fate] += sum(chunk[index].size for index in indexes)
            checked.anonymous[fate == "stored"] += sum(_is_anonymous(chunk[index].event) for index in indexes)
        if erased:
            size = sum(chunk[index].size for index in receipt.stored if batch.events[index].id in erased)
            counts.update({"erased": size, "stored": -size})
        checked.timed.update(event.sent_time is not None for event in new if event.type == "interaction")
        for index, event in zip(receipt.stored, new, strict=True):
            if event.type == "answers":
                self._check_the_response(from_json(event.body))
            for problem in batch.warnings.get(index, ()):
                self.tally.warn(problem.message, problem.code)
        self.tally.new += len(new) - len(erased)
        self.tally.erased += len(erased)
        self.tally.duplicates += len(receipt.duplicates)

    def _check_the_response(self, response: dict[str, Any]) -> None:
        if doubt := self._answer_rules.why_unscored(response):
            self.tally.warn(doubt, "unscored")
        if self._past.enrolled and response["participant"] not in self._past.enrolled:
            message = f"{quoted(response['participant'])} never enrolled, and so is a new person. Is the name mistyped?"
            self.tally.warn(message, "not_enrolled")
        design, condition = self.settings.design, response.get("condition")
        if design and condition not in (None, *design.conditions):
            self.tally.warn(
                unknown(str(condition), "a condition of the design", design.conditions), "other_condition"
            )

    def _count_refused(self, checked: CheckedFile, sent: Sent, problem: Problem) -> Refused:
        refused = Refused(sent, problem.code, checked.reading.explain(problem))
        checked.account.counts["refused"] += sent.size
        self.tally.refused += 1
        if len(self.tally.examples) < _EXAMPLES_KEPT:
            self.tally.examples.append(refused)
        _advise(checked.reading, sent, problem)
        return refused

    def _check_the_overlap(self, checked: CheckedFile) -> None:
        """Equal rows are the same ones if one file holds all of another, as a longer log does. Else it is unclear."""
        reading, shared, new = checked.reading, checked.anonymous[False], checked.anonymous[True]
        in_this_import = [(other.reading.name, other.anonymous.total()) for other in self.files]
        if (
            not shared
            or reading.options.equal_rows
            or not (new or any(other.anonymous[True] for other in self.files))
        ):
            return
        others = [*self._past.anonymous_rows, *in_this_import]
        sizes = [size for _, size in others if size]
        is_known = reading.name in dict(others) or reading.fingerprint in self._past.fingerprints
        is_a_version = is_known or not new or shared in (*sizes, sum(sizes))
        text = (
            f"{shared:,} of the rows equal rows of another file, and have no id or time to tell them apart."
        )
        if sizes and not is_a_version:
            same = Answer("they are the same interactions", "equal_rows", "same")
            raise Question("equal_rows", f"{reading.name}: {text}", same, _NOT_THE_SAME)
        reading.say(warning(f"{text} They count once.", _NOT_THE_SAME))


def _recognize(
    reading: Reading, chunk: list[Sent], batch: Batch, receipt: Receipt, unrecorded: Counter[int]
) -> None:
    """A row without an id that was once read another way has another made id, but the same identity."""
    new = set(receipt.stored)
    for index, event in batch.events.items():
        if chunk[index].event.get("id") in (None, "") and unrecorded[identity(event)]:
            unrecorded[identity(event)] -= 1
            if index in new:
                receipt.stored.remove(index)
                receipt.duplicates.append(index)
                text = "Some rows have the person, time, condition and text of stored events, which stay as they are."
                reading.say(warning(text, _NOT_THE_SAME))


def _is_anonymous(event: dict[str, Any]) -> bool:
    return event.get("id") in (None, "") and event.get("time") is None


def _advise(reading: Reading, sent: Sent, problem: Problem) -> None:
    """Some refusals are more likely a misread column than a bad row."""
    column = next((column for column in reading.columns if column.field == problem.field), None)
    if problem.code == "id_conflict" and reading.table is None:
        text = "Some of its events are in the study already, with other content."
        reading.say(warning(f"{text} If they came from a shorter log, undo that import and repeat this one."))
    if column is None or not isinstance(sent.event, dict):
        return
    if problem.code == "id_conflict":
        answer = read_as(
            "it is no id of single events, and should be plain metadata", column.heading, "metadata"
        )
        reading.say(warning(f"Some rows that differ have the same {quoted(column.heading)}.", answer))
    elif problem.field == "accepted_rank" and sent.event.get("accepted_rank") == 0:
        from_zero = read_as("it counts from 0", column.heading, "accepted_index")
        reading.say(warning(f"{quoted(column.heading)} holds 0, but ranks count from 1.", from_zero))

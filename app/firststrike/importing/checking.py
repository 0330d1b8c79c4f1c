"""Checks the events of one file as the server would, sets the new ones aside, and accounts for every row."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from firststrike.errors import quoted, unknown
from firststrike.importing.advice import read_as, warning
from firststrike.importing.again import Recognizer
from firststrike.importing.destination import Destination
from firststrike.importing.preview import EXAMPLES_KEPT, CheckedFile, Preview, Refused
from firststrike.importing.reader import Reading, Sent
from firststrike.model.events.batch import Batch, Receipt, check_batch, sort_out
from firststrike.model.events.problems import Problem
from firststrike.model.questionnaires import AnswerRules
from firststrike.store.staging import Staging

_EVENTS_AT_ONCE = 1_000


class FileChecker:
    """It fills in `file`, and the counts of the preview."""

    def __init__(self, reading: Reading, into: Destination, preview: Preview, staging: Staging) -> None:
        self.file = CheckedFile(reading)
        self._into, self._preview, self._staging = into, preview, staging
        self._settings = preview.bundle.settings_to_check_by if preview.bundle else preview.settings
        self._answer_rules = AnswerRules(self._settings.questionnaires)
        self._has_time: Counter[bool] = Counter()

    def refusals(self, advance: Callable[[int], None]) -> Iterator[Refused]:
        """Goes through the file. Raises `Question` if it can't be read without one."""
        reading = self.file.reading
        recognizer, remaining = Recognizer(self.file, self._into, self._staging), reading.events()
        while chunk := list(islice(remaining, _EVENTS_AT_ONCE)):
            events, warnings = [sent.event for sent in chunk], [sent.warnings for sent in chunk]
            batch = check_batch(recognizer.with_ids(events), self._settings)
            batch.warn(warnings)
            batch.from_context = reading.from_context
            ids = {event.id for event in batch.events.values()}
            receipt = sort_out(batch, self._staging.find(ids) | self._into.find(ids))
            recognizer.revise(receipt, batch, events)
            self._staging.add(batch, receipt.stored)
            self._count_the_good(chunk, batch, receipt)
            for index, problem in sorted(receipt.rejected.items()):
                yield self._count_refused(chunk[index], problem)
            advance(sum(sent.size for sent in chunk))
        self.file.account.update(reading.passed_over)
        if self._has_time[True] and self._has_time[False]:
            message = "Unlike its neighbors this has no time, so it is dated now, after them."
            self._preview.warn(message, "no_time", self._has_time[False])

    def _count_the_good(self, chunk: list[Sent], batch: Batch, receipt: Receipt) -> None:
        new = [batch.events[index] for index in receipt.stored]
        erased_ids = self._into.erased_among(new)
        erased = (
            [index for index in receipt.stored if batch.events[index].id in erased_ids] if erased_ids else []
        )
        fates = {"already there": receipt.duplicates, "stored": receipt.stored, "erased": erased}
        sizes = {fate: sum(chunk[index].size for index in indexes) for fate, indexes in fates.items()}
        self.file.account.update(sizes | {"stored": sizes["stored"] - sizes["erased"]})
        self._preview.new += len(new) - len(erased)
        self._preview.erased += len(erased)
        self._preview.duplicates += len(receipt.duplicates)
        self._has_time.update([event.sent_time is not None for event in new if event.type == "interaction"])
        for event in new:
            if event.type == "answers":
                self._check_the_response(json.loads(event.body))
        for index in sorted(batch.warnings.keys() & receipt.stored):
            for problem in batch.warnings[index]:
                self._preview.warn(problem.message, problem.code)

    def _check_the_response(self, response: dict[str, Any]) -> None:
        warn, design, condition = self._preview.warn, self._settings.design, response.get("condition")
        if doubt := self._answer_rules.why_unscored(response):
            warn(doubt, "unscored")
        if self._into.enrolled and response["participant"] not in self._into.enrolled:
            message = f"{quoted(response['participant'])} never enrolled, and so is a new person. Is the name mistyped?"
            warn(message, "not_enrolled")
        if design and condition not in (None, *design.conditions):
            warn(unknown(str(condition), "a condition of the design", design.conditions), "other_condition")

    def _count_refused(self, sent: Sent, problem: Problem) -> Refused:
        refused = Refused(sent, problem.code, self.file.reading.explain(problem))
        self.file.account["refused"] += sent.size
        self._preview.refused += 1
        if len(self._preview.examples) < EXAMPLES_KEPT:
            self._preview.examples.append(refused)
        _advise(self.file.reading, sent, problem)
        return refused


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

"""Checks the events of one file as the server would, sets the good ones aside, and accounts for every row."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from firststrike.errors import quoted, unknown
from firststrike.importing.advice import read_as
from firststrike.importing.destination import Destination
from firststrike.importing.marks import content_digest
from firststrike.importing.preview import EXAMPLES_KEPT, CheckedFile, Preview, Refused
from firststrike.importing.reader import Reading, Sent
from firststrike.model.events.batch import check_batch, sort_out
from firststrike.model.events.fields import WHO
from firststrike.model.events.problems import Problem
from firststrike.model.questionnaires import AnswerRules
from firststrike.store.staging import Staging

_EVENTS_AT_ONCE = 1_000
_Asked = tuple[str | None, ...]


class FileChecker:
    """It fills in `file`, and the counts of the preview."""

    def __init__(self, reading: Reading, into: Destination, preview: Preview, staging: Staging) -> None:
        self.file = CheckedFile(reading, is_a_bundle=preview.bundle is not None)
        self._into, self._preview, self._staging = into, preview, staging
        self._settings = preview.bundle.settings_to_check_by if preview.bundle else preview.settings
        self._answer_rules = AnswerRules(self._settings.questionnaires)

    def refusals(self, advance: Callable[[int], None]) -> Iterator[Refused]:
        """Goes through the file. Raises `Question` if it can't be read without one."""
        file, reading, remaining = self.file, self.file.reading, self.file.reading.events()
        self._staging.start_file()
        while chunk := list(islice(remaining, _EVENTS_AT_ONCE)):
            batch = check_batch(self._with_ids([sent.event for sent in chunk]), self._settings)
            batch.warn(sent.warnings for sent in chunk)
            batch.from_context = reading.from_context
            ids = {event.id for event in batch.events.values()}
            posted = self._into.posted(ids)
            receipt = sort_out(batch, self._staging.find(ids) | posted)
            staged = [(batch.events[at], batch.warnings.get(at), chunk[at].size) for at in receipt.stored]
            file.places |= self._staging.add(staged)
            # Until `count` finds them to be new.
            good = [*receipt.stored, *receipt.duplicates]
            file.account["already there"] += sum(chunk[at].size for at in good)
            self._preview.duplicates += len(good)
            for index, problem in sorted(receipt.rejected.items()):
                if not (index in batch.events and batch.events[index].id in posted):
                    _advise(reading, chunk[index], problem)
                yield self._count_refused(chunk[index], problem)
            advance(sum(sent.size for sent in chunk))
        file.holds = file.places.copy()
        file.account.update(reading.passed_over)

    def _with_ids(self, events: list[Any]) -> list[Any]:
        """Gives each event that has no id one from its content, and from how often that came in the file."""
        nameless = [
            at for at, event in enumerate(events) if isinstance(event, dict) and event.get("id") in (None, "")
        ]
        digests = [content_digest(events[at]) for at in nameless]
        for at, digest, count in zip(nameless, digests, self._staging.count(digests), strict=True):
            events[at] = events[at] | {"id": f"{digest}-{count}"}
        return events

    def count(self) -> None:
        """Once it is settled which of its events are to be stored, counts and warns of those."""
        file, preview, has_time = self.file, self._preview, Counter[bool]()
        remaining = self._staging.read(file.places - file.reordered)
        while chunk := [staged for _, staged in islice(remaining, _EVENTS_AT_ONCE)]:
            erased = self._into.erased_among([event for event, _, _ in chunk])
            preview.new += len(chunk) - len(erased)
            preview.erased += len(erased)
            preview.duplicates -= len(chunk)
            for event, warnings, size in chunk:
                file.account["already there"] -= size
                file.account["erased" if event.id in erased else "stored"] += size
                if event.type == "interaction":
                    has_time[event.sent_time is not None] += 1
                elif event.type == "answers":
                    self._check_the_response(json.loads(event.body))
                for problem in warnings or ():
                    preview.warn(problem.message, problem.code)
        if has_time[False] and ".refused." in file.reading.name:
            text = "These rows have no time, so they count as their people's last. To give them their turns,"
            file.reading.warn(f"{text} undo this, mend the first file and import that again.")
        if has_time[True] and has_time[False]:
            message = "Unlike its neighbors this has no time, so it is dated now, after them."
            preview.warn(message, "no_time", has_time[False])

    def _check_the_response(self, response: dict[str, Any]) -> None:
        warn, design, condition = self._preview.warn, self._settings.design, response.get("condition")
        if doubt := self._answer_rules.why_unscored(response):
            warn(doubt, "unscored")
        if not self.file.is_a_bundle:
            self._warn_of_a_second(response)
        if self._into.enrolled and response["participant"] not in self._into.enrolled:
            message = f"{quoted(response['participant'])} never enrolled, and so is a new person. Is the name mistyped?"
            warn(message, "not_enrolled")
        if design and condition not in (None, *design.conditions):
            warn(unknown(str(condition), "a condition of the design", design.conditions), "other_condition")

    def _warn_of_a_second(self, response: dict[str, Any]) -> None:
        preview, name = self._preview, response["participant"]

        def asked(participant: str, session: str | None, condition: str | None, key: str) -> _Asked:
            sitting = None if participant in self._into.enrolled else session
            return participant, sitting, condition, self._answer_rules.key_of(key)

        if preview.answered is None:
            stored = self._into.distinct(("seq", *WHO, "questionnaire"), "answers")
            preview.answered = {asked(*row) for seq, *row in stored if seq not in preview.replacement.removed}
        own = asked(name, response.get("session"), response.get("condition"), response["questionnaire"])
        if own in preview.answered:
            counts = "first whole one" if name in self._into.enrolled else "latest"
            where = f" in {quoted(response['condition'])}" if "condition" in response else ""
            message = (
                f"{quoted(name)} has more than one response to {own[-1]}{where}. Only the {counts} counts."
            )
            preview.warn(message, "answered_again")
        preview.answered.add(own)

    def _count_refused(self, sent: Sent, problem: Problem) -> Refused:
        refused = Refused(sent, problem.code, self.file.reading.explain(problem))
        self.file.account["refused"] += sent.size
        self._preview.refused += 1
        if len(self._preview.examples) < EXAMPLES_KEPT:
            self._preview.examples.append(refused)
        return refused


def _advise(reading: Reading, sent: Sent, problem: Problem) -> None:
    """Some refusals are more likely a misread column than a bad row."""
    column = next((column for column in reading.columns if column.field == problem.field), None)
    if column is None or not isinstance(sent.event, dict):
        return
    if problem.code == "id_conflict":
        answer = read_as(
            "it is no id of single events, and should be plain metadata", column.heading, "metadata"
        )
        reading.warn(f"Some rows that differ have the same {quoted(column.heading)}.", answer)
    elif problem.field == "accepted_rank" and sent.event.get("accepted_rank") == 0:
        from_zero = read_as("it counts from 0", column.heading, "accepted_index")
        reading.warn(f"{quoted(column.heading)} holds 0, but ranks count from 1.", from_zero)

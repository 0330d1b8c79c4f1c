"""Reads a questionnaire's answers from a table with a row for each person, as survey tools export it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question, Remark, warning
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading, Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_table
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import (
    IGNORE,
    METADATA,
    Evidence,
    Vocabulary,
    recognize,
    same_heading,
)
from firststrike.importing.tables.reading import read_table
from firststrike.importing.tables.rows import FOOTERS
from firststrike.importing.tables.table import Table, as_text
from firststrike.model.dimensions import ANSWERS
from firststrike.model.events.problems import Problem, Unreadable
from firststrike.model.questionnaires import AnswerRules

_FIELDS = ("participant", "session", "condition", "time", "date")
_STAND_INS = Vocabulary(
    participant="prolificpid prolificid participantcode participantnumber id",
    time="recordeddate enddate completiontime submittime",
)
# What Qualtrics and Microsoft Forms add of their own. What could identify a person is not stored.
_TOOLS_COLUMNS = Vocabulary(
    metadata="(start|end|recorded)(date|time) status progress durationinseconds finished responseid "
    "distributionchannel userlanguage",
    ignore="ipaddress recipient.* externalreference location(latitude|longitude)",
)
# A code such as 007, or a number that is too long to be a rating, stays text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(,\d{1,2}|\.\d+)?(E[-+]0\d)?")
_BETWEEN_WORDS = r"[\s_.:-]+"
_NUMBERED = re.compile(r"(.{0,200}\D)(\d{1,3})")
_example = partial(Answer, is_an_example=True)
_MAP_IT = _example("a column holds another item", "mapping", ("COLUMN", "answers.ITEM"))
_FILL_IT = _example("each column is named after a condition", "fill", ("condition", "NAME"))


def _read(source: Source, _: Sequence[Source], given: Options) -> Reading:
    told = {name: to.removeprefix(ANSWERS) for name, to in given.mapping.items() if to.startswith(ANSWERS)}
    # The rules of tables know no items, so these pass through them as metadata.
    options = replace(given, mapping={**given.mapping, **dict.fromkeys(told, "metadata")})
    table = replace(open_table(source, options, fields=_FIELDS), is_sparse=True)
    known = _tools_mapping(table, options)
    reading = read_table(table, replace(options, mapping={**known, **options.mapping}), fields=_FIELDS)
    items = _ItemColumns(reading, given, told=told, wordings=_wordings(table))
    for place, column in enumerate(reading.columns):
        if column.heading in known:
            reading.columns[place] = replace(column, how="the survey tool's own", evidence=Evidence.GUESS)
        elif column.heading in items.names:
            field = "answers" if items.names[column.heading] else IGNORE
            reading.columns[place] = replace(column, field=field, how=items.why[column.heading])
    reading.events = partial(_responses, reading, reading.events, items.names, is_typed=table.is_typed)
    return reading


def _tools_mapping(table: Table, options: Options) -> dict[str, str]:
    """What to do with the survey tool's own columns. One may give the participant or the time, if no other does."""
    headings = next((record.headings for record in table.records() if record.kind == "data"), ())
    columns = [recognize(heading, options.mapping, _FIELDS) for heading in headings]
    untold = [column.heading for column in columns if not column.is_told]
    mapping = {heading: target for heading in untold if (target := _TOOLS_COLUMNS.field_of(heading))}
    for field, place in _STAND_INS.places(untold).items():
        if all(column.field != field for column in columns):
            mapping[untold[place]] = field
    return mapping


def _wordings(table: Table) -> Mapping[str, str]:
    """Qualtrics puts each question's wording in a second row of the header."""
    above = takewhile(lambda record: record.kind != "data", table.records())
    rows = [record for record in above if record.kind == "header"]
    return dict(zip(rows[1].headings, map(as_text, rows[1].cells), strict=False)) if len(rows) > 1 else {}


class _ItemColumns:
    """An item goes to the column that the user names, else to the one with its wording, else to the one with its key.

    Attributes:
        names: By heading, the name under which a column's answers are stored; None if it is left out.
        why: By heading, the reason in words.
    """

    def __init__(
        self, reading: Reading, options: Options, *, told: Mapping[str, str], wordings: Mapping[str, str]
    ) -> None:
        self._reading, self._key = reading, options.questionnaire or ""
        self._rules = AnswerRules(options.defined)
        questionnaire = self._rules.questionnaire(self._key)
        self._items = [item.key for item in questionnaire.items] if questionnaire else []
        self.names: dict[str, str | None] = {}
        self.why: dict[str, str] = {}
        free = []
        for column in (column for column in reading.columns if column.field == METADATA):
            if item := next((told[typed] for typed in told if same_heading(typed, column.heading)), None):
                self._take(column.heading, item, "as told")
            elif not column.is_told:
                free.append(column.heading)
        bare = self._of_the_condition(free, options.fill.get("condition", ""))
        self._match(bare, wordings)
        self._look_at_numbered_columns(bare)

    def _take(self, heading: str, item: str, why: str) -> None:
        self.names[heading], self.why[heading] = item, f"item {item}, {why}"

    def _of_the_condition(self, headings: Sequence[str], condition: str) -> dict[str, str]:
        """Each heading to be read, less the condition's name. A row may hold every condition, as in a_q1 and b_q1."""
        name = re.escape(condition)
        # The number at the end of SUS_1 is the item's.
        ending = "" if name.isdecimal() else f"|{_BETWEEN_WORDS}{name}$"
        mark = re.compile(f"^{name}{_BETWEEN_WORDS}{ending}", re.IGNORECASE)
        no_items = (heading for heading in headings if not self._rules.item_of(self._key, heading))
        marked = [heading for heading in no_items if name and mark.search(heading)]
        if not marked:
            return {heading: heading for heading in headings}
        self._reading.say(Remark("Only the columns that are named after the condition are taken."))
        for heading in set(headings) - set(marked):
            self.names[heading], self.why[heading] = None, "not of this condition"
        return {heading: mark.sub("", heading, 1) for heading in marked}

    def _match(self, bare: Mapping[str, str], wordings: Mapping[str, str]) -> None:
        taken = set(self.names.values())
        for heading, name in bare.items():
            item = self._rules.item_worded(self._key, wordings.get(heading, name))
            if item and item.key not in taken:
                self._refuse_a_twin(heading, item.key)
                self._take(heading, item.key, "by its wording")
        taken = set(self.names.values())
        for heading, name in bare.items():
            if heading in self.names:
                continue
            item = self._rules.item_of(self._key, name)
            if item and item.key not in taken:
                self._refuse_a_twin(heading, item.key)
                asked = f"; it asks {quoted(wordings[heading])}" if wordings.get(heading) else ""
                self._take(heading, item.key, f"by its heading{asked}")
            else:
                # Under its own heading, it would be taken for that item when it is read.
                self.names[heading] = f"{name} (another question)" if item else name
                self.why[heading] = "kept, but no item of the questionnaire" if self._items else "an item"

    def _refuse_a_twin(self, heading: str, item: str) -> None:
        if twin := next((other for other, name in self.names.items() if name == item), None):
            text = f"the columns {quoted(twin)} and {quoted(heading)} could both be the item {item}."
            leave_one_out = _example("one of them is something else", "mapping", ("COLUMN", "ignore"))
            raise Question("ambiguous_columns", f"{self._reading.name}: {text}", _FILL_IT, leave_one_out)

    def _look_at_numbered_columns(self, bare: Mapping[str, str]) -> None:
        """A matrix such as Q3_1 to Q3_10 holds the items in order. Q1 to Q11 for ten items may be off by one."""
        items, runs = self._items, defaultdict[str, dict[int, str]](dict)
        for heading, name in bare.items():
            if numbered := _NUMBERED.fullmatch(name):
                runs[numbered[1]][int(numbered[2])] = heading
        whole = [run for run in runs.values() if sorted(run) == list(range(1, len(items) + 1))]
        has_items = any(name in items for name in self.names.values())
        if not has_items and len(whole) == 1 and len(items) > 1:
            for number, heading in whole[0].items():
                self._take(heading, items[number - 1], "by its number")
        elif not has_items and items:
            text = f"No column is headed by an item of {self._key}, such as {items[0]}, or by its wording."
            self._reading.say(warning(text, _FILL_IT, _MAP_IT))
        for run in runs.values():
            matched = [number for number, heading in run.items() if "by its heading" in self.why[heading]]
            if matched and (after := run.get(max(matched) + 1)) and self.names[after] not in items:
                text = (
                    f"{quoted(run[min(matched)])} to {quoted(run[max(matched)])} are taken for the items, and "
                    f"{quoted(after)} for none. If another question came first, every item is off by one."
                )
                self._reading.say(warning(text, _MAP_IT))


def _responses(
    reading: Reading, rows: Callable[[], Iterator[Sent]], names: Mapping[str, str | None], *, is_typed: bool
) -> Iterator[Sent]:
    """Turns each row's event into a response."""
    columns, options = reading.columns, reading.options
    if columns and "participant" not in {*options.fill, *(column.field for column in columns)}:
        headings = ", ".join(quoted(column.heading, 30) for column in columns[:20])
        text = f"{reading.name} has no column for the participant, only {headings}."
        answer = _example("one of them names the participant", "mapping", ("COLUMN", "participant"))
        raise Question("no_participant_column", text, answer)
    kept = {column.heading for column in columns if column.field == METADATA and column.heading not in names}
    for sent in rows():
        if not isinstance(row := sent.event, dict):
            yield sent
            continue
        event = {field: row.pop(field) for field in _FIELDS if field in row}
        cells = row.pop("metadata", {}) | row if isinstance(row.get("metadata", {}), dict) else row
        if metadata := {heading: cells.pop(heading) for heading in list(cells) if heading in kept}:
            event["metadata"] = metadata
        named = (
            (names.get(heading, heading), cell if is_typed else _answer(cell))
            for heading, cell in cells.items()
        )
        answers = {item: answer for item, answer in named if item and answer is not None}
        if not answers:
            reading.passed_over["unanswered"] += 1
        elif str(event.get("participant")).lower().rstrip(":") in FOOTERS:
            message = f"It begins with {quoted(event['participant'])}, so it looks like a summary."
            yield sent._replace(event=Unreadable("", Problem("invalid_value", None, message)))
        else:
            response = {
                "type": "answers",
                "questionnaire": options.questionnaire,
                **event,
                "answers": answers,
            }
            yield sent._replace(event=response)


def _answer(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # "None" may well be an answer.
    if cell.lower() in values.MISSING - {"none"}:
        return None
    if _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)):
        return values.number(cell, lambda _: "point")
    return {"true": True, "false": False}.get(cell.lower(), cell)


# Only the option `questionnaire` chooses it.
READER = Reader(name="answers", recognizes=lambda _: False, read=_read)

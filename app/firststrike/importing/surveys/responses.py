"""Reads a questionnaire's answers from a table with a row for each person, as survey tools export it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import Any

from firststrike.errors import quoted, unknown
from firststrike.importing.advice import Question, read_as
from firststrike.importing.marks import content_digest
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading, Sent
from firststrike.importing.sources.opening import Source
from firststrike.importing.sources.table_file import open_table
from firststrike.importing.surveys import doubts, people, survey_tools
from firststrike.importing.surveys.item_columns import ItemColumns
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import IGNORE, METADATA, Evidence, recognize
from firststrike.importing.tables.reading import read_table
from firststrike.importing.tables.rows import FOOTERS
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.model.dimensions import ANSWERS
from firststrike.model.events.problems import Problem, Unreadable
from firststrike.model.questionnaires import AnswerRules

_FIELDS = ("participant", "session", "condition", "time", "date")
# A code such as 007, or a number that is too long to be a rating, stays text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(,\d{1,2}|\.\d+)?(E[-+]0\d)?")
_RESPELLINGS_NAMED = 20
_WHY = {IGNORE: "personal, or the survey tool's own", "participant": "it says who answered"}


def _read(source: Source, _: Sequence[Source], given: Options) -> Reading:
    told = {name: to.removeprefix(ANSWERS) for name, to in given.mapping.items() if to.startswith(ANSWERS)}
    # The rules of tables know no items, so these pass through them as metadata.
    options = replace(given, mapping={**given.mapping, **dict.fromkeys(told, "metadata")})
    rules, key = AnswerRules(given.defined), given.questionnaire or ""
    table = survey_tools.as_responses(
        replace(open_table(source, options, fields=_FIELDS), is_sparse=True), rules, key
    )
    wordings = survey_tools.wordings(table)
    headings = list(_texts(table))
    worded = {each: item for each in headings if (item := rules.item_worded(key, wordings.get(each, "")))}
    keyed = {each: item for each in headings if (item := rules.item_of(key, survey_tools.bare(each)))}
    # Qualtrics' Q1 is not the item q1 if another column has that item's wording.
    declared = [*worded, *(each for each, item in keyed.items() if item not in worded.values())]
    table = survey_tools.with_rows_left_out(table, [*declared, *told])
    known, question = _mapping(table, options, declared, wordings)
    reading = read_table(table, replace(options, mapping={**known, **options.mapping}), fields=_FIELDS)
    items = ItemColumns(reading, given, told=told, wordings=wordings)
    for place, column in enumerate(reading.columns):
        if column.heading in known:
            how = _WHY.get(column.field, "the survey tool's own")
            reading.columns[place] = replace(column, how=how, evidence=Evidence.GUESS)
        elif column.heading in items.names:
            field = "answers" if items.names[column.heading] else IGNORE
            reading.columns[place] = replace(column, field=field, how=items.why[column.heading])
    rows = reading.events

    def events() -> Iterator[Sent]:
        if question:
            raise question
        responses = list(_responses(reading, rows(), items.names, is_typed=table.is_typed))
        _settle(reading, table, [sent for sent in responses if isinstance(sent.event, dict)], items.names)
        for sent in responses:
            yield sent._replace(records=[_with_nothing_personal(sent.records[0], reading, declared)])

    reading.events = events
    return reading


def _texts(table: Table) -> dict[str, list[str]]:
    """By heading, what the column holds."""
    columns = defaultdict[str, list[str]](list)
    for record in (record for record in table.records() if record.kind == "data"):
        cells = record.by_heading()
        for heading in filter(None, record.headings):
            columns[heading] += filter(None, [as_text(cells.get(heading)).strip()])
    return columns


def _mapping(
    table: Table, options: Options, declared: Sequence[str], wordings: Mapping[str, str]
) -> tuple[dict[str, str], Question | None]:
    """For the columns that are no answers. A question waits until the columns can be shown with it."""
    texts = _texts(table)
    columns = [recognize(heading, options.mapping, _FIELDS) for heading in texts]
    fields = {column.heading: column.field for column in columns if column.is_a_field}
    untold = [column.heading for column in columns if not column.is_told]
    free = {heading: texts[heading] for heading in untold if heading not in declared or heading in fields}
    own = survey_tools.own_columns(list(texts))
    mapping = {heading: own[heading] for heading in free if heading in own and heading not in fields}
    for heading in free:
        field = recognize(survey_tools.bare(heading), {}, _FIELDS).field
        if field in ("condition", "session") and field not in fields.values():
            mapping[heading] = field
    if "time" not in fields.values():
        mapping |= {list(free)[at]: "time" for at in survey_tools.TIMES.places(list(free)).values()}
    others = {
        name: cells
        for name, cells in free.items()
        if mapping.get(name) in (None, "time") and fields.get(name) in (None, "participant")
    }
    mapping |= dict.fromkeys(people.personal_columns(others, wordings), IGNORE)
    if "participant" in {*options.fill, *(column.field for column in columns if column.is_told)}:
        return mapping, None
    try:
        found = people.participant_column(table.name, others, wordings, options.known.get("participant", ()))
    except Question as question:
        return mapping, question
    return mapping | ({found: "participant"} if found and found not in fields else {}), None


def _responses(
    reading: Reading, rows: Iterator[Sent], names: Mapping[str, str | None], *, is_typed: bool
) -> Iterator[Sent]:
    """Turns each row's event into a response."""
    columns, options = reading.columns, reading.options
    kept = {column.heading for column in columns if column.field == METADATA and column.heading not in names}
    for sent in rows:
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


def _settle(reading: Reading, table: Table, good: list[Sent], names: Mapping[str, str | None]) -> None:
    """What only the whole file can tell."""
    options, fields = reading.options, {column.field: column.heading for column in reading.columns}
    rules, key = AnswerRules(options.defined), options.questionnaire or ""
    responses = [sent.event for sent in good]
    if good and "participant" not in {*options.fill, *fields}:
        _name_each_row(reading, good)
    _respell(reading, responses, "condition", options.known.get("condition", ()), _plain_condition)
    _respell(reading, responses, "participant", options.known.get("respondent", ()), str.casefold)
    zone = survey_tools.zone_of(table, fields.get("time", ""))
    for response in responses:
        if zone and "time" in response:
            response["time"] = survey_tools.in_zone(response["time"], zone)
        for name, answer in response["answers"].items():
            if isinstance(answer, str) and not rules.item_of(key, name):
                response["answers"][name] = people.EMAIL.sub("[email]", answer)
    headings = {name: heading for heading, name in names.items() if name}
    if form := rules.questionnaire(key):
        doubts.check_the_scale(reading, responses, form, headings)
    untold = {name: each for name, each in headings.items() if ANSWERS + name not in options.mapping.values()}
    doubts.check_for_a_condition(
        reading, responses, {name: each for name, each in untold.items() if not rules.item_of(key, name)}
    )


def _name_each_row(reading: Reading, rows: Sequence[Sent]) -> None:
    """A name comes from its row's cells, so that a longer export of the survey gives the same names."""
    text = "No column names the participant, so each row counts as a new person, whom no log knows."
    reading.warn(text, read_as("one does", None, "participant"))
    ignored = {column.heading for column in reading.columns if column.field == IGNORE}
    # Rows that are said to be more data are other people, however like the earlier ones.
    batch, seen = reading.fingerprint if reading.options.add else "", Counter[str]()
    for sent in rows:
        pairs = zip(sent.records[0].headings, sent.records[0].cells, strict=False)
        cells = [as_text(cell).strip() for heading, cell in pairs if heading not in ignored]
        digest = content_digest({"cells": cells, "batch": batch})[:10]
        seen[digest] += 1
        sent.event["participant"] = f"anonymous-{digest}-{seen[digest]}"


def _respell(
    reading: Reading,
    responses: Sequence[dict[str, Any]],
    field: str,
    known: Sequence[str],
    plain: Callable[[str], str],
) -> None:
    """A name that people type gets the `known` spelling that is the same when `plain`, or else the file's first."""
    spellings, respelled = defaultdict[str, list[str]](list), {}
    for name in known:
        spellings[plain(name)].append(name)
    for response in (response for response in responses if isinstance(response.get(field), str)):
        fitting = spellings[plain(typed := response[field])]
        if not fitting:
            fitting.append(typed)
            if known and field == "condition":
                reading.warn(unknown(typed, "a condition of the study", known))
        if len(fitting) == 1 and fitting[0] != typed:
            response[field] = respelled[typed] = fitting[0]
    for typed, name in islice(respelled.items(), _RESPELLINGS_NAMED):
        reading.say(f"The {field} {quoted(typed)} is read as {quoted(name)}.")


def _plain_condition(name: str) -> str:
    """People type one in any case, and with a full stop."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)|[\s.,;:]+$", "", name.casefold())


def _with_nothing_personal(record: Record, reading: Reading, declared: Sequence[str]) -> Record:
    """A refused row is saved in a file, which must not keep what the study leaves out."""
    ignored = {column.heading for column in reading.columns if column.field == IGNORE} - {""}
    wanted = {column.heading for column in reading.columns if column.is_told}.union(declared)
    cells = []
    for cell, heading in zip(record.cells, chain(record.headings, repeat("")), strict=False):
        if isinstance(cell, str) and heading not in wanted:
            cell = people.EMAIL.sub("[email]", cell)
        cells.append("" if heading in ignored else cell)
    return record._replace(cells=cells)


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
READER = Reader(recognizes=lambda _: False, read=_read)

"""What survey tools do of their own: columns, rows of the header, rows that are no responses, and jsPsych's trials."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any
from zoneinfo import available_timezones

from firststrike.errors import BadInput, quoted
from firststrike.importing.advice import Remark
from firststrike.importing.tables.headings import IGNORE, Vocabulary, heading_key
from firststrike.importing.tables.lists import as_object
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.model.questionnaires import AnswerRules, agreement_step
from firststrike.model.times import zone

# What could identify a person is not stored.
_OWN = Vocabulary(
    metadata="(start|end|recorded)(date|time) status progress durationinseconds finished responseid "
    "distributionchannel userlanguage lastmodifiedtime assignmentid worktimeinseconds timeelapsed",
    ignore="ipaddress recipient.* externalreference location(latitude|longitude)",
)
# When a response ended. Qualtrics may record it days later.
TIMES = Vocabulary(time="enddate recordeddate completiontime submittime submitdate datesubmitted")
# Mechanical Turk puts this before every column that is not its own.
_OF_THE_REQUESTER = re.compile(r"^(Answer|Input)\.")
_OF_QUALTRICS = {"responseid", "startdate", "enddate", "recordeddate", "distributionchannel", "progress"}
# Why a row is left out, by a pattern for its column and cell. The statuses in words are also Prolific's.
_LEFT_OUT = {
    "previews or tests": "(status|responsetype)=.*(preview|surveytest).*|distributionchannel=(preview|test)",
    "spam": "(status|responsetype)=.*spam",
    "rejected": "(assignment)?status=rejected|rejectiontime=.+",
    "unfinished": "status=(returned|timedout|incomplete|partial)|(submitdate|datesubmitted)=",
}
# These mean something only among Qualtrics' other columns.
_LEFT_OUT_BY_CODE = {
    "previews or tests": "status=(1|2|9|17)",
    "spam": "status=(8|12)",
    "unfinished": "finished=(0|false|falsch|faux|falso|no)",
}


_OF_JSPSYCH = re.compile(
    "rt|stimulus|responses?|trial_(type|index)|plugin_version|time_elapsed|internal_node_id|question_order"
)
Cells = dict[str, Any]


def bare(heading: str) -> str:
    """The heading as the survey's author wrote it."""
    return _OF_THE_REQUESTER.sub("", heading)


def own_columns(headings: Sequence[str]) -> dict[str, str]:
    """For each that is the tool's own, "metadata" or "ignore"."""
    own = {heading: target for heading in headings if (target := _OWN.field_of(heading))}
    if {"hitid", "assignmentstatus"} <= set(map(heading_key, headings)):
        return {heading: IGNORE for heading in headings if heading == bare(heading)} | own
    return own


def with_rows_left_out(table: Table, read_otherwise: Sequence[str]) -> Table:
    """A row that is no real response gets the cause as its kind. The columns `read_otherwise` have no say."""

    def records() -> Iterator[Record]:
        for record in table.records():
            is_sound = record.kind == "data" and not record.fault
            yield record._replace(kind=_kind(record, read_otherwise)) if is_sound else record

    return replace(table, records=records)


def _kind(record: Record, read_otherwise: Sequence[str]) -> str:
    pairs = record.by_heading().items()
    cells = {heading_key(name): as_text(cell)[:50] for name, cell in pairs if name not in read_otherwise}
    facts = [f"{name}={heading_key(cell)}" for name, cell in cells.items()]
    codes = _LEFT_OUT_BY_CODE if _OF_QUALTRICS & cells.keys() else {}
    rules = (*_LEFT_OUT.items(), *codes.items())
    return next((why for why, rule in rules if any(map(re.compile(rule).fullmatch, facts))), "data")


def _below_the_headings(table: Table) -> list[dict[str, str]]:
    above = takewhile(lambda record: record.kind != "data", table.records())
    rows = [record for record in above if record.kind == "header"]
    return [dict(zip(row.headings, map(as_text, row.cells), strict=False)) for row in rows[1:3]]


def wordings(table: Table) -> Mapping[str, str]:
    """Qualtrics puts each question's wording in a second row of the header."""
    return next(iter(_below_the_headings(table)), {})


def zone_of(table: Table, heading: str) -> str | None:
    """Qualtrics names a column's time zone in a third row of the header."""
    cells = "".join(row.get(heading, "") for row in _below_the_headings(table))
    if not (named := re.search(r'"timeZone":\s*"([^"]+)"', cells)):
        return None
    name = "UTC" if named[1] == "Z" else named[1].replace("\\/", "/")
    if name not in available_timezones() - {"localtime"}:
        message = f"{table.name}: the header gives {quoted(heading)} the unknown time zone {quoted(name)}."
        raise BadInput("bad_rows", f"{message} Write one such as Europe/Paris there.")
    return name


def in_zone(time: Any, name: str) -> Any:
    """A time that has no offset gets that of the zone."""
    if not isinstance(time, str) or (moment := datetime.fromisoformat(time)).tzinfo:
        return time
    return moment.replace(tzinfo=zone(name)).isoformat()


def as_responses(table: Table, rules: AnswerRules, key: str) -> Table:
    """Makes a row for each response from jsPsych's row for each trial. Any other table stays as it is."""
    first = next((record.headings for record in table.records() if record.kind == "data"), ())
    if not {"trial_type", "time_elapsed"} <= set(first) and not {"trial_type", "response"} <= set(first):
        return table
    form, records = rules.questionnaire(key), list(table.records())
    low = form.scale.low if form and form.scale else 1
    trials = {
        at: _trial(each, low) for at, each in enumerate(records) if each.kind == "data" and not each.fault
    }

    def fits(answers: Cells) -> bool:
        if "Q1" in answers:
            is_rated = any(answer.isdecimal() or agreement_step(answer) for answer in answers.values())
            return is_rated and form is not None and len(answers) == len(form.items)
        return any(rules.item_of(key, name) for name in answers)

    asked = [at for at, (_, answers) in trials.items() if answers]
    responses: dict[int, Cells] = {}
    latest: Cells = {}
    for at in [at for at in asked if fits(trials[at][1])] or asked:
        about, answers = trials[at]
        # One questionnaire may take several pages.
        if latest and about.items() <= latest.items() and latest.keys().isdisjoint(answers):
            latest |= answers
        else:
            # It tells apart two people who have no names and gave the same answers.
            elapsed = records[at].by_heading().get("time_elapsed")
            latest = responses[at] = about | answers | {"time_elapsed": elapsed}
    headings = tuple(dict.fromkeys(name for cells in responses.values() for name in cells))
    for at in trials:
        cells = [responses[at].get(name) for name in headings] if at in responses else None
        records[at] = Record(records[at].place, headings, cells or (), "data" if cells else "other trials")
    said = Remark(
        f"jsPsych counts questions and Likert labels from 0. Its Q0 is read as Q1, and its 0 as {low:g}."
    )
    return replace(table, records=lambda: iter(records), remarks=[*table.remarks, said])


def _trial(record: Record, low: float) -> tuple[Cells, Cells]:
    """What the experimenter added to it, and its answers."""
    cells = record.by_heading()
    about = {name: cell for name, cell in cells.items() if not _OF_JSPSYCH.fullmatch(name)}
    kind, given = as_text(cells.get("trial_type")), as_object(cells.get("response") or cells.get("responses"))
    answers: Cells = {}
    for name, answer in (given or {}).items() if kind.startswith("survey") else ():
        is_a_label = kind == "survey-likert" and as_text(answer).isdecimal()
        counted = (
            f"Q{int(name[1:]) + 1}" if "Q0" in (given or ()) and re.fullmatch(r"Q\d{1,3}", name) else name
        )
        answers[counted] = as_text(float(answer) + low if is_a_label else answer)
    return about, answers

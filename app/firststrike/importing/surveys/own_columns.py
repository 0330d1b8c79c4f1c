"""What survey tools add of their own: columns, rows of the header, and rows that are no real responses."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import Any
from zoneinfo import available_timezones

from firststrike.errors import BadInput, quoted
from firststrike.importing.tables.headings import IGNORE, Vocabulary, heading_key
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.model.times import zone

# What could identify a person is not stored.
_OWN = Vocabulary(
    metadata="(start|end|recorded)(date|time) status progress durationinseconds finished responseid "
    "distributionchannel userlanguage lastmodifiedtime assignmentid worktimeinseconds timeelapsed",
    ignore="ipaddress recipient.* externalreference location(latitude|longitude)",
)
_TIMES = Vocabulary(time="enddate recordeddate completiontime submittime submitdate datesubmitted")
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


def bare(heading: str) -> str:
    """The heading as the survey's author wrote it."""
    return _OF_THE_REQUESTER.sub("", heading)


def own_columns(headings: Sequence[str]) -> dict[str, str]:
    """For each that is the tool's own, "metadata" or "ignore"."""
    own = {heading: target for heading in headings if (target := _OWN.field_of(heading))}
    if {"hitid", "assignmentstatus"} <= set(map(heading_key, headings)):
        return {heading: IGNORE for heading in headings if heading == bare(heading)} | own
    return own


def time_column(headings: Sequence[str]) -> str | None:
    """The one that says when a response ended. Qualtrics may record it days later."""
    return next((headings[at] for at in _TIMES.places(headings).values()), None)


def with_rows_left_out(table: Table, read_otherwise: Sequence[str]) -> Table:
    """A row that is no real response gets the cause as its kind. The columns `read_otherwise` have no say."""

    def records() -> Iterator[Record]:
        for record in table.records():
            is_sound = record.kind == "data" and not record.fault
            yield record._replace(kind=_kind(record, read_otherwise)) if is_sound else record

    return replace(table, records=records)


def _kind(record: Record, read_otherwise: Sequence[str]) -> str:
    pairs = zip(record.headings, record.cells, strict=False)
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

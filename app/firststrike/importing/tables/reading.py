"""Reads any table as events."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import itemgetter, lt
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question, read_as
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading, Sent
from firststrike.importing.tables import candidate_rows, sense
from firststrike.importing.tables.headings import EVENT_FIELDS, Column, same_heading
from firststrike.importing.tables.layout import Layout
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.rows import RowRules, is_an_interaction
from firststrike.importing.tables.table import Record, Table, as_text
from firststrike.importing.tables.values import OUTCOMES

_COLUMNS_LISTED = 200
_RECORDS_AT_ONCE = 1000


def read_table(table: Table, options: Options, *, fields: Sequence[str] = EVENT_FIELDS) -> Reading:
    """Its columns are among `fields`. Any question is raised only by `events`, so that they can be shown with it."""
    return _TableReading(Lookahead(table, options, fields)).reading


class _TableReading:
    def __init__(self, ahead: Lookahead) -> None:
        self.ahead, self.rules = ahead, RowRules(ahead)
        table = ahead.table
        first_records = ahead.head or [record for record in islice(table.records(), 100) if record.headings]
        self._first_headings = list(dict.fromkeys(record.headings for record in first_records))
        self._columns: dict[tuple[str, int], Column] = {}
        self.reading = Reading(
            name=table.name,
            description=table.description,
            events=self._events,
            unit=table.unit,
            size=table.size,
            remarks=table.remarks,
            table=table,
            options=ahead.options,
        )
        for headings in self._first_headings:
            self._list(ahead.layout(headings))
            # `_check_the_columns` asks it, once there are columns to show with it.
            with suppress(Question):
                self._list(self.rules.layout(headings))

    def _list(self, layout: Layout) -> None:
        for column in layout.columns:
            if column.is_an_echo:
                self.ahead.say(f"{quoted(column.heading)} gives the {column.field} too, since {column.how}.")
                continue
            key = (column.heading, 0 if self.ahead.table.is_typed else column.at)
            if key in self._columns or len(self._columns) < _COLUMNS_LISTED:
                self._columns[key] = column
        self.reading.columns[:] = self._columns.values()

    def _events(self) -> Iterator[Sent]:
        ahead, options, columns = self.ahead, self.ahead.options, self.reading.columns
        self._check_the_columns()
        is_an_export = all(ahead.layout(h).is_exact for h in self._first_headings)
        if not is_an_export:
            ahead.style = sense.list_style(ahead, columns)
            sense.warn_of_odd_columns(ahead, columns)
        rows = self._rows()
        has_ranks = any(column.field == "candidate_rank" for column in columns)
        if options.row_per_candidate or has_ranks:
            rows = candidate_rows.joined(rows, oracle_is_yes_or_no=self._oracle_is_yes_or_no())
            if not has_ranks:
                ahead.say("With no column of ranks, the highest score is first, or else the first row.")
        elif options.rank_by != "order" and not is_an_export:
            rows = map(partial(_ranked, by_score=options.rank_by == "score"), rows)
        yield from rows
        for typed in options.mapping:
            if not any(same_heading(typed, column.heading) for column in columns):
                ahead.warn(f"{quoted(typed)} is mapped, but is not a column here.")
        for column in columns:
            if column.path and not ahead.sample(column):
                ahead.warn(f"The path {quoted(column.heading)} leads to nothing in any record.")

    def _check_the_columns(self) -> None:
        name, columns = self.reading.name, self.reading.columns
        if clashing := [column for column in columns if column.clashes]:
            one, other = [column.heading for column in clashing if column.field == clashing[0].field][:2]
            field = clashing[0].field
            raise Question(
                "ambiguous_columns",
                f"The columns {quoted(one)} and {quoted(other)} could both be {field}.",
                read_as(f"{quoted(one)} is {field}", other, "metadata"),
                read_as(f"{quoted(other)} is {field}", one, "metadata"),
            )
        fields = {column.field for column in columns}
        if columns and self.ahead.fields is EVENT_FIELDS and not fields & {"text", "type"}:
            listed = ", ".join(quoted(column.heading, 30) for column in columns[:20])
            raise Question(
                "no_text_column",
                f"{name} has no column for the text, only {listed}.",
                read_as("one of them is the text", None, "text"),
                Answer("each row answers a questionnaire", "questionnaire", "KEY", is_an_example=True),
            )
        for headings in self._first_headings:
            # This raises any question about what a column holds.
            self.rules.layout(headings)

    def _oracle_is_yes_or_no(self) -> bool:
        sample = [
            sampled for c in self.reading.columns if c.field == "oracle" for sampled in self.ahead.sample(c)
        ]
        offered = {name for sampled in sample for name in self.ahead.ids(sampled.record, "candidates")}
        words = {sampled.text for sampled in sample}
        return all(word.lower() in OUTCOMES for word in words) and not words <= offered

    def _rows(self) -> Iterator[Sent]:
        reading, options = self.reading, self.ahead.options
        fields = {column.field for column in reading.columns}
        unlogged = 0
        for record, event in self._read():
            place = f"{reading.name}, {record.place}"
            is_an_input = isinstance(event, dict) and is_an_interaction(event)
            if is_an_input and "candidates" not in event and "tool_calls" not in event:
                if "candidates" in fields:
                    unlogged += not self.rules.layout(record.headings).is_exact
                # OpenAI gives null for no calls, which a sheet shows as an empty cell.
                if options.empty_is_none if "candidates" in fields else "tool_calls" in fields:
                    event["candidates"] = []
            yield Sent(place, event, 1, [record])
            if "misfit_rank" in record.headings and (feedback := _misfit_feedback(event, record)):
                yield Sent(place, feedback, 0, [record])
        if unlogged and not options.empty_is_none:
            text = f"{unlogged:,} of the rows have no candidates. That is read as not logged, so they are not misses."
            self.ahead.warn(text, Answer("the parser returned nothing", "empty_is_none"))

    def _read(self) -> Iterator[tuple[Record, Any]]:
        """Each record of data with its event. The others are counted, and new columns are listed."""
        records, seen = self.ahead.table.records(), set(self._first_headings)
        while some := list(islice(records, _RECORDS_AT_ONCE)):
            self.reading.passed_over.update(record.kind for record in some if record.kind != "data")
            data = [record for record in some if record.kind == "data"]
            for headings in dict.fromkeys(record.headings for record in data):
                if headings not in seen and len(seen) < _COLUMNS_LISTED:
                    seen.add(headings)
                    self._list(self.rules.layout(headings))
            yield from zip(data, self.rules.events(data), strict=True)


def _ranked(sent: Sent, *, by_score: bool) -> Sent:
    """A list's own order is its ranking, but it may have been saved in another. Raises `Question` if it seems so."""
    items = sent.event.get("candidates") if isinstance(sent.event, dict) else None
    if not (isinstance(items, list) and items and type(items[0]) is dict):
        return sent
    scores: list[Any] = [item.get("score") if type(item) is dict else None for item in items]
    if not {int, float}.issuperset(map(type, scores)) or not any(map(lt, scores, scores[1:])):
        return sent
    if not by_score:
        raise Question(
            "ambiguous_order",
            f"{sent.place}: the candidates are not in the order of their scores, {quoted(scores)}.",
            Answer("the highest score is the best", "rank_by", "score"),
            Answer("the first in the list is the best", "rank_by", "order"),
        )
    sent.event["candidates"] = sorted(items, key=itemgetter("score"), reverse=True)
    return sent


def _misfit_feedback(event: Any, record: Record) -> dict[str, Any] | None:
    """Only feedback can carry a rank that fits no candidate, so that is how our export of one comes back."""
    rank = as_text(record.by_heading().get("misfit_rank"))
    if not isinstance(event, dict) or not rank.isdecimal():
        return None
    return {
        "type": "feedback",
        "interaction": event.get("id"),
        "accepted_rank": int(rank),
        "time": event.get("time"),
        "accepted": event.get("accepted"),
    }

"""Shares out the fields among the columns of a record, going by their headings."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from firststrike.importing.options import Options
from firststrike.importing.tables.headings import (
    EVENT_KEYS,
    IGNORE,
    LISTS,
    METADATA,
    OF_ANSWERS,
    Column,
    recognize,
    same_heading,
)
from firststrike.importing.tables.lists import structured
from firststrike.importing.tables.table import BadValue
from firststrike.lazy import cached_property

REFUSED_BECAUSE = "refused_because"
# What our own exports derive, and so must not be read back.
_DERIVED = frozenset(("day", "first_attempt", "attempt", "negotiation_result", "oracle_used", "right_ids"))
_DERIVED |= {
    "first_right_rank",
    "misfit_rank",
    "counts",
    "exclusions_applied",
    "trial",
    "period",
    "judged_by",
}


@dataclass
class Layout:
    """The columns under one set of headings. A spreadsheet has one layout, and a JSON file one for each set of keys.

    Attributes:
        is_guarded: It is one of our CSV files, which guard text against spreadsheets.
        is_exact: It is our own export, whose values need no interpreting.
    """

    columns: list[Column]
    is_guarded: bool
    is_exact: bool

    @cached_property
    def by_heading(self) -> dict[str, list[Column]]:
        """Several columns may have one heading."""
        columns: dict[str, list[Column]] = {}
        for column in self.columns:
            columns.setdefault(column.heading, []).append(column)
        return columns

    def of(self, *fields: str) -> list[Column]:
        """The columns that are read as these fields."""
        return [column for column in self.columns if column.field in fields]


def is_our_own(headings: Sequence[str]) -> bool:
    """Whether they are those of an export, or of a file of refused rows."""
    return "oracle_used" in headings or REFUSED_BECAUSE in headings


def lay_out(headings: Sequence[str], options: Options, fields: Sequence[str], *, is_typed: bool) -> Layout:
    """One field goes to one column: the one told, else the one named for it, else the only synonym."""
    is_an_export, seen = "oracle_used" in headings, set()
    columns = [recognize(heading, options.mapping, fields) for heading in headings]
    for at, column in enumerate(columns):
        heading, column.at = column.heading, at
        if not column.is_told:
            _ignore_if_derived(column, is_an_export=is_an_export, is_typed=is_typed)
        if not is_typed and (not heading or (heading in seen and column.field == METADATA)):
            # It gets a name of its own, by which it can also be mapped.
            column.heading = f"{heading or 'column'} {at + 1}"
            if column.heading in options.mapping:
                columns[at] = replace(recognize(column.heading, options.mapping, fields), at=at)
        seen.add(heading)
    columns += _columns_within(headings, options, fields)
    is_as_stored = is_typed and {"id", "type", "time"} <= set(headings) <= EVENT_KEYS
    if not is_as_stored:
        _settle_task_and_answers(columns, options)
    for field in {column.field for column in columns if column.is_a_field}:
        rivals = [column for column in columns if column.field == field]
        _number_the_first(rivals)
        _settle(rivals, is_typed=is_typed)
    return Layout(columns, is_guarded=is_our_own(headings), is_exact=is_as_stored or is_an_export)


def _settle_task_and_answers(columns: list[Column], options: Options) -> None:
    """A column headed task also gives the situation, unless another does. One headed answers is seldom ours."""
    claimed = {column.field for column in columns}
    for column in [column for column in columns if not column.is_told]:
        if column.field == "task" and "situation" not in {*claimed, *options.fill}:
            columns.append(
                replace(column, field="situation", how="no other column gives it", is_an_echo=True)
            )
        elif column.field in OF_ANSWERS and "type" not in claimed:
            column.keep_in_metadata("these events are not of the type answers")


def _ignore_if_derived(column: Column, *, is_an_export: bool, is_typed: bool) -> None:
    if column.heading == REFUSED_BECAUSE or (is_an_export and column.heading in _DERIVED):
        column.field, column.how = IGNORE, "derived by an export"
    elif column.at == 0 and column.heading in ("", "Unnamed: 0") and not is_typed:
        column.field, column.how = IGNORE, "row numbers"


def _columns_within(headings: Sequence[str], options: Options, fields: Sequence[str]) -> list[Column]:
    """A column for each dotted path in the mapping that leads into one of the record's cells."""
    columns = []
    for typed in options.mapping:
        if "." not in typed or any(same_heading(typed, heading) for heading in headings):
            continue
        steps = typed.split(".")
        longest_first = product(range(len(steps) - 1, 0, -1), enumerate(headings))
        for length, (at, heading) in longest_first:
            if same_heading(".".join(steps[:length]), heading):
                columns.append(replace(recognize(typed, options.mapping, fields), at=at, path=steps[length:]))
                break
    return columns


def _number_the_first(rivals: list[Column]) -> None:
    """The first place may have no number: guess, guess_2, or as pandas renames repeats, guess, guess.1."""
    bare = [column for column in rivals if not column.number]
    numbered = [column for column in rivals if column.number]
    if len(bare) != 1 or not numbered:
        return
    second = min(numbered, key=lambda column: column.number)
    # A column's `number` is one more than the number in its heading.
    if bare[0].is_told == second.is_told and (second.number == 3 or second.heading == f"{bare[0].heading}.1"):
        bare[0].number, bare[0].evidence, bare[0].how = 1, second.evidence, "the first place"


def _settle(rivals: list[Column], *, is_typed: bool) -> None:
    field = rivals[0].field
    best = max(column.evidence for column in rivals)
    winners = [column for column in rivals if column.evidence == best]
    if field in LISTS and len(winners) > 1 and winners[0].is_told and not any(c.number for c in winners):
        for place, column in enumerate(_in_order(winners), 1):
            column.number, column.how = place + 1, f"as told, place {place}"
    elif winners[0].number:
        winners = [column for column in rivals if column.number]
    if len({column.number for column in winners}) < len(winners):
        if is_typed and not winners[0].is_told:
            # Logs often hold both user and user_id, and can't be edited as a sheet can.
            winners = [next((column for column in winners if column.heading == field), winners[0])]
        else:
            for column in winners:
                column.clashes = True
    for column in rivals:
        if not any(column is winner for winner in winners):
            column.keep_in_metadata(f"{winners[0].heading!r} is {field}")


def _in_order(columns: list[Column]) -> list[Column]:
    """By the numbers in their headings, as in "1st guess", or else as they stand."""
    numbers = [re.findall(r"\d{1,9}", column.heading) for column in columns]
    if not all(numbers):
        return columns
    return [columns[at] for at in sorted(range(len(columns)), key=lambda at: list(map(int, numbers[at])))]


def cell_of(column: Column, cells: Sequence[Any]) -> Any:
    """The column's cell in a record. None if the record is too short, or its path leads nowhere."""
    cell = cells[column.at] if column.at < len(cells) else None
    return _follow(cell, column.path) if column.path else cell


def _follow(value: Any, path: Sequence[str]) -> Any:
    if not path:
        return value
    if isinstance(value, str):
        with suppress(BadValue):
            value = structured(value)
    step, *rest = path
    if isinstance(value, dict):
        return _follow(value.get(step), rest)
    if not isinstance(value, list):
        return None
    if step.isdecimal():
        return _follow(value[int(step)], rest) if int(step) < len(value) else None
    return [_follow(item, path) for item in value]

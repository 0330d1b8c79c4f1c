"""Reads the cells of one column. Text is interpreted; a value that JSON has typed is kept, for the check to judge."""

from collections.abc import Callable, Sequence
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Question, read_as
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import CALLS, LISTS, METADATA, NUMBERS, SLOTS, TIME_SPANS, Column
from firststrike.importing.tables.layout import Layout
from firststrike.importing.tables.lists import as_object, as_written, structured
from firststrike.importing.tables.lookahead import Lookahead
from firststrike.importing.tables.roles import is_talk_with_a_model
from firststrike.importing.tables.sense import refuse_joined_ids
from firststrike.importing.tables.table import BadValue, Faulty, Milliseconds, as_text
from firststrike.model.calls.answers import are_of_one_reply, is_a_list_of_calls
from firststrike.model.calls.replies import is_a_chat, last_words
from firststrike.model.calls.right_answers import with_names_escaped
from firststrike.model.formula_guard import unguard

# Stands for an empty cell. None can't, since JSON's null is kept in the metadata.
ABSENT = object()
# By row, what is wrong with its first bad cell.
Faults = dict[int, tuple[Column, BadValue | Question]]
# In these, NA and its like can only mean empty. Elsewhere NA may be someone's name.
_NEVER_NAMES = NUMBERS | {"time", "date", "started", "outcome", "scores", "metadata", "type", *SLOTS, *CALLS}
_FORMULA_ERRORS = frozenset(("#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"))


class CellRules:
    """The rules for one column of one layout."""

    def __init__(self, column: Column, layout: Layout, ahead: Lookahead) -> None:
        self._column, self._layout, self._ahead = column, layout, ahead
        self._is_typed = ahead.table.is_typed

    def read(self, cells: Sequence[Any], faults: Faults) -> list[Any]:
        """Each cell's value, or `ABSENT`. Those that can't be read are added to `faults`.

        Most columns repeat a few values, so each is read once. Rows then share a list or an object: don't change it.
        """
        # 1, 1.0 and true are equal in Python, but aren't read alike.
        are_of_one_type = set(map(type, cells)) in ({str}, {int})
        distinct = list(dict.fromkeys(cells)) if are_of_one_type else cells
        read = self._read_each(distinct)
        if len(distinct) < len(cells):
            read = list(map(dict(zip(distinct, read, strict=True)).__getitem__, cells))
        if not {BadValue, Question}.isdisjoint(map(type, read)):
            for row, value in enumerate(read):
                if isinstance(value, BadValue | Question):
                    faults.setdefault(row, (self._column, value))
                    read[row] = ABSENT
        return read

    def _read_each(self, cells: Sequence[Any]) -> list[Any]:
        """With the error in the place of each that can't be read."""
        field = self._column.field
        if self._layout.is_guarded:
            cells = [unguard(cell) if type(cell) is str else cell for cell in cells]
        blanks = self._blanks()
        if field == METADATA:
            return [
                ABSENT if isinstance(cell, str) and cell in blanks else self._extra(cell) for cell in cells
            ]
        rule, is_never_a_name = self._rule(), field in _NEVER_NAMES
        errors = () if field == "text" or self._layout.is_exact else _FORMULA_ERRORS
        read = [ABSENT] * len(cells)
        for row, cell in enumerate(cells):
            try:
                if isinstance(cell, str):
                    is_blank = cell in blanks or (is_never_a_name and cell.strip().lower() in values.MISSING)
                    if type(cell) is Faulty and not (cell and is_blank):
                        raise BadValue(cell.cause)
                    if is_blank:
                        continue
                    if cell in errors:
                        raise BadValue(f"{cell} is a formula's error")
                # Python's json writes a missing number as NaN, which alone is unequal to itself.
                elif cell is None or cell != cell:
                    continue
                read[row] = rule(cell)
            except (BadValue, Question) as error:
                read[row] = error
        return read

    def _blanks(self) -> set[str]:
        """The texts that mean an empty cell."""
        field, ahead = self._column.field, self._ahead
        words = () if field == "text" else ahead.options.blank if field == METADATA else ahead.blanks
        # In JSON an empty text is a value, except where it could only stand for none.
        is_an_accept = field == "accepted" and not self._layout.is_exact
        is_no_value = not self._is_typed or is_an_accept or field in LISTS or field in _NEVER_NAMES
        return {*words, ""} if is_no_value else {*words} - {""}

    def _rule(self) -> Callable[[Any], Any]:
        rules: dict[str, Callable[[Any], Any]] = {
            **dict.fromkeys(NUMBERS, self._number),
            **dict.fromkeys(LISTS, self._items),
            **dict.fromkeys(SLOTS, self._slots),
            **dict.fromkeys(CALLS, self._calls),
            # A time is read later, with any date that goes with it.
            **dict.fromkeys(("time", "date", "started"), lambda cell: cell),
            **dict.fromkeys(("type", "status", "role", "sampled", "drawn_from"), _keyword),
            "accepted_index": self._rank_of_index,
            "accepted": lambda cell: self._ahead.style.one(self._name(cell)),
            "outcome": values.outcome,
            "answers": lambda cell: as_object(cell) or cell,
            "metadata": self._metadata,
        }
        return rules.get(self._column.field, self._name)

    def _name(self, cell: Any) -> Any:
        """A name, an id or a text."""
        may_be_a_chat = type(cell) in (list, dict) or (type(cell) is str and cell[:2] in ("[{", '{"', "{'"))
        if may_be_a_chat and not self._layout.is_exact and is_a_chat(chat := as_written(cell)):
            return last_words(chat)
        if type(cell) is not str:
            is_kept = self._is_typed and not isinstance(cell, float) and self._column.field != "text"
            if is_kept or isinstance(cell, dict | list | bool):
                return cell
            cell = as_text(cell)
        if self._is_typed or self._layout.is_exact:
            return cell
        text = _with_plain_line_ends(cell)
        return text if self._column.field == "text" else text.strip() or ABSENT

    def _extra(self, cell: Any) -> Any:
        """A cell that is kept in the metadata. The first cells, by which its column was judged, may have held no chat."""
        if is_talk_with_a_model(cell) and not (self._column.is_told or self._layout.is_exact):
            self._ahead.say(f"{quoted(self._column.heading)} holds chats, which are not stored.")
            return ABSENT
        if self._is_typed:
            return cell
        if cell is None:
            return ABSENT
        return (as_text(cell) if self._layout.is_exact else _with_plain_line_ends(as_text(cell))).strip()

    def _metadata(self, cell: Any) -> Any:
        if self._is_typed and not isinstance(cell, str):
            return cell
        text = as_text(cell).strip()
        written = structured(text) if text.startswith("{") else None
        return written if isinstance(written, dict) else {"metadata": text}

    def _number(self, cell: Any) -> Any:
        scale = self._column.scale
        if isinstance(cell, str):
            span = values.duration(cell) if self._column.field in TIME_SPANS else None
            return values.number(cell, self._ahead.decimal_of, scale) if span is None else span
        if isinstance(cell, float) and not self._is_typed:
            return values.scaled(cell, scale)
        if type(cell) is Milliseconds:
            return float(cell)
        can_scale = scale != 1 and type(cell) in (int, float) and abs(cell) < 1e100
        return cell * scale if can_scale else cell

    def _rank_of_index(self, cell: Any) -> Any:
        index = self._number(cell)
        # Programs write -1 for none.
        if index == -1:
            return ABSENT
        return index + 1 if isinstance(index, int | float) else index

    def _items(self, cell: Any) -> list[Any]:
        column, style = self._column, self._ahead.style
        if column.field == "scores" and not isinstance(cell, str | list):
            return [self._number(cell)]
        is_written = isinstance(cell, str) or (isinstance(cell, float) and not self._is_typed)
        if is_written:
            cell = as_text(cell).strip()
            if cell in self._ahead.options.none and not column.number:
                return []
        is_one_item = column.number > 0 and is_written and cell not in ("", "[]")
        items = [style.one(cell)] if is_one_item else style.items(cell)
        if column.field == "scores":
            return list(map(self._score, items))
        if is_written and not cell.startswith(("[", "(", "{")):
            refuse_joined_ids(self._ahead, items)
        if len(items) > 1 and type(items[0]) is dict and not (column.is_told or self._layout.is_exact):
            self._refuse_several_calls(items)
        return items

    def _refuse_several_calls(self, items: list[Any]) -> None:
        """Our own headings mean alternatives, unless the calls have the ids that one reply gives them."""
        heading, field = self._column.heading, self._column.field
        if not is_a_list_of_calls(items) or items[0].keys() & {"score", "confidence"}:
            return
        if heading != field or (field == "candidates" and are_of_one_reply(items)):
            together = "tool_calls" if field == "candidates" else "oracle_calls"
            raise Question(
                "ambiguous_calls",
                f"Its {len(items)} calls could be one answer, or alternatives.",
                read_as("the calls in a cell are made together", heading, together),
                read_as("each call is an alternative", heading, field),
            )

    def _calls(self, cell: Any) -> Any:
        """A reply or a list of calls, which is left for the check to read, or else the tools' names."""
        if not isinstance(cell, str):
            return cell
        text = cell.strip()
        return structured(text) if text.startswith(("[", "{")) else self._items(text)

    def _slots(self, cell: Any) -> Any:
        """What is no object is left for the check, which keeps it and warns."""
        slots = as_object(cell)
        if self._layout.is_exact and self._column.field == "oracle_slots":
            slots = with_names_escaped(slots)
        return cell if slots is None else slots

    def _score(self, item: Any) -> Any:
        if item is None or isinstance(item, str):
            return item and values.number(item, self._ahead.decimal_of)
        if type(item) not in (int, float) or abs(item) > 1e308:
            raise BadValue(f"{quoted(as_text(item))} is not a number")
        return self._number(float(item))


def _keyword(cell: Any) -> Any:
    return cell if isinstance(cell, dict | list | bool) else as_text(cell).strip().lower()


def _with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

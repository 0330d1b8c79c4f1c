"""Matches a survey's columns to a questionnaire's items."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from firststrike.errors import quoted
from firststrike.importing.advice import Answer, Question
from firststrike.importing.options import Options
from firststrike.importing.reader import Reading
from firststrike.importing.surveys import survey_tools
from firststrike.importing.tables.headings import METADATA, same_heading
from firststrike.model.questionnaires import AnswerRules

_BETWEEN_WORDS = r"[\s_.:-]+"
_NUMBERED = re.compile(r"(.{0,200}\D)(\d{1,3})")
_example = partial(Answer, is_an_example=True)
_MAP_IT = _example("a column holds another item", "mapping", ("COLUMN", "answers.ITEM"))
_FILL_IT = _example("each column is named after a condition", "fill", ("condition", "NAME"))


class ItemColumns:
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
        marked = [heading for heading in no_items if name and mark.search(survey_tools.bare(heading))]
        if not marked:
            return {heading: survey_tools.bare(heading) for heading in headings}
        self._reading.say("Only the columns that are named after the condition are taken.")
        for heading in set(headings) - set(marked):
            self.names[heading], self.why[heading] = None, "not of this condition"
        return {heading: mark.sub("", survey_tools.bare(heading), 1) for heading in marked}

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
            self._reading.warn(text, _FILL_IT, _MAP_IT)
        elif lacking := [item for item in items if item not in self.names.values()]:
            self._reading.warn(f"No column matches these items: {', '.join(lacking)}.", _MAP_IT)
        for run in runs.values():
            matched = [number for number, heading in run.items() if "by its heading" in self.why[heading]]
            if matched and (after := run.get(max(matched) + 1)) and self.names[after] not in items:
                text = (
                    f"{quoted(run[min(matched)])} to {quoted(run[max(matched)])} are taken for the items, and "
                    f"{quoted(after)} for none. If another question came first, every item is off by one."
                )
                self._reading.warn(text, _MAP_IT)

"""Corrects what a heading suggests by what its column holds."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from firststrike.errors import quoted
from firststrike.importing.advice import Question, read_as
from firststrike.importing.tables import values
from firststrike.importing.tables.headings import CALLS, IGNORE, METADATA, SLOTS, Column, heading_key
from firststrike.importing.tables.layout import Layout
from firststrike.importing.tables.lists import ListStyle, as_object, as_objects, as_written
from firststrike.importing.tables.lookahead import Lookahead, Sampled
from firststrike.importing.tables.table import BadValue, as_text
from firststrike.model.calls.answers import is_a_list_of_calls, offered_by
from firststrike.model.calls.replies import is_a_chat, is_a_reply
from firststrike.model.events.fields import EVENT_TYPES, SLOT_FIELDS
from firststrike.model.events.problems import Rejected

_RANK_HEADINGS = ("rank", "position", "candidaterank", "resultrank")
# Whether a layout has these bears on what its other columns are.
_DECIDING = ("text", "candidates", "outcome", "accepted", "candidate_rank", "oracle", "oracle_slots", *CALLS)
_REPLY_HEADINGS = ("output", "response", "reply", "content", "parts", "calls")
_MODELS_WORDS = "assistant|model|ai|tool[_-]?(use|calls?)|function_?call|finish_?reason"
# Under any other heading, an object with a text may be anything, unless it has one of these.
_OF_A_MODEL = re.compile(f"'({_MODELS_WORDS})'", re.IGNORECASE)
_NAMES_A_SPEAKER = re.compile(f"""['"](user|human|{_MODELS_WORDS})['"]""", re.IGNORECASE)
# Beside the calls, these hold what the model said or was told.
_PROSE_HEADINGS = ("actualoutput", "response", "reasoning", "systemprompt")
# The fields that the rows of one interaction's candidates have in common.
SHARED_BY_CANDIDATES = ("participant", "session", "condition", "situation", "parser_version", "text")


class Roles:
    """A JSON file may have thousands of layouts, so what is decided of a column is kept for the next."""

    def __init__(self, ahead: Lookahead) -> None:
        self._ahead = ahead
        self._decided: dict[Hashable, Column] = {}

    def layout(self, headings: tuple[str, ...]) -> Layout:
        """Raises `Question` where the cells could mean several things."""
        ahead = self._ahead
        layout = ahead.new_layout(headings)
        if layout.is_exact:
            return layout
        for column in filter(_is_doubtful, layout.columns):
            key = (column.heading, column.field, *(bool(layout.of(field)) for field in _DECIDING))
            if key not in self._decided:
                _reconsider(ahead, column, layout)
                self._decided[key] = column
            decided = self._decided[key]
            column.field, column.how, column.evidence = decided.field, decided.how, decided.evidence
        if not layout.of("candidates", "tool_calls"):
            chats = [text for text in layout.of("text") if _ends_with_calls(ahead.glance(text.heading))]
            how = "its chats end with the model's calls"
            layout.columns += [replace(chat, field="tool_calls", how=how, is_an_echo=True) for chat in chats]
        return layout


def _ends_with_calls(cells: Sequence[Any]) -> bool:
    try:
        return any(map(offered_by, filter(is_a_chat, cells)))
    except Rejected:
        return False


def _is_doubtful(column: Column) -> bool:
    is_vague = (
        column.field in ("type", "scores", "date", "started", "candidates", METADATA, *SLOTS, *CALLS)
        or heading_key(column.heading) in _RANK_HEADINGS
    )
    return column.field == "accepted" or (is_vague and not column.is_told)


def _reconsider(ahead: Lookahead, column: Column, layout: Layout) -> None:
    if column.field == "accepted":
        _accepted(ahead, column, layout)
    elif column.field == "type":
        kinds = Counter(sampled.text.lower() in EVENT_TYPES for sampled in ahead.sample(column))
        if kinds[False] > kinds[True]:
            column.keep_in_metadata("its values are not event types")
    elif column.field in ("scores", "date"):
        if ahead.table.is_typed and not _fits(ahead, column, layout):
            column.keep_in_metadata(f"its values are not the event's {column.field}")
    elif column.field in SLOTS:
        _slots(ahead, column, layout)
    elif column.field == "started":
        _started(ahead, column, layout)
    elif heading_key(column.heading) not in _RANK_HEADINGS:
        _of_a_model(ahead, column, layout)
    elif layout.of("text"):
        _rank(ahead, column, layout)
        is_unexplained = column.field == "accepted_rank" and not layout.of("outcome", "accepted")
        if is_unexplained and layout.of("oracle") and ahead.sample(column):
            raise Question(
                "ambiguous_rank",
                f"{ahead.table.name}: {quoted(column.heading)} could be the right answer's, or that of an accept.",
                read_as("it is the right answer's rank", column.heading, "metadata"),
                read_as("it is the rank that was accepted", column.heading, "accepted_rank"),
            )


def _of_a_model(ahead: Lookahead, column: Column, layout: Layout) -> None:
    """A chat gives the text, and a reply the calls, whatever their headings. Nothing else of them is kept."""
    cells = ahead.glance(column.heading)
    has_answers = any(other is not column for other in layout.of("candidates", "tool_calls"))
    is_for_answers = column.field != METADATA or heading_key(column.heading) in _REPLY_HEADINGS
    if column.field in CALLS:
        if cells and all(
            as_text(cell).lower() in values.OUTCOMES or as_text(cell).isdecimal() for cell in cells
        ):
            column.keep_in_metadata("its values are not calls")
        elif column.field == "oracle_calls" and layout.of("oracle"):
            column.keep_in_metadata("another column gives the right answers")
    elif column.field == METADATA and any(map(is_a_chat, cells)):
        column.field, column.how = IGNORE if layout.of("text") else "text", "it holds a chat"
    elif any(map(is_a_reply, cells)) and (is_for_answers or _OF_A_MODEL.search(str(cells))):
        if column.field == METADATA or not has_answers:
            column.field, column.how = IGNORE if has_answers else "tool_calls", "it holds a model's replies"
    elif (
        column.field == METADATA
        and is_for_answers
        and not has_answers
        and any(map(is_a_list_of_calls, cells))
    ):
        column.field, column.how = "tool_calls", "it holds calls"
    elif heading_key(column.heading) in _PROSE_HEADINGS and layout.of("tool_calls"):
        column.field, column.how = IGNORE, "a model's prose is not stored"


def is_talk_with_a_model(cell: Any) -> bool:
    """Whether it is a chat, or plainly a model's reply."""
    is_written_out = isinstance(cell, str) and "{" in cell and _NAMES_A_SPEAKER.search(cell)
    if not is_written_out and type(cell) not in (list, dict):
        return False
    held = as_written(cell)
    return is_a_chat(held) or (is_a_reply(held) and _OF_A_MODEL.search(str(held)) is not None)


def _started(ahead: Lookahead, column: Column, layout: Layout) -> None:
    """Files have other things under this heading too, such as yes and no."""
    if ahead.table.is_typed and column.heading == "started":
        return
    for sampled in ahead.sample(column)[:1]:
        is_a_clock = layout.of("date") and (":" in sampled.text[:3] or isinstance(sampled.cell, float))
        try:
            if not is_a_clock and sampled.text.lower() not in values.MISSING:
                ahead.instant(sampled.text)
        except (BadValue, Question) as error:
            column.keep_in_metadata("its values are not plainly times")
            answers = error.remark.answers if isinstance(error, Question) else ()
            text = f"{quoted(column.heading)} holds {quoted(sampled.text)}, so it gives no time on task."
            ahead.warn(text, *answers)


def _slots(ahead: Lookahead, column: Column, layout: Layout) -> None:
    """Corpora also have tags under such headings, and often mean the right slots by "slots" alone."""
    if ahead.table.is_typed and column.heading in SLOT_FIELDS:
        return
    sample = [sampled for sampled in ahead.sample(column) if sampled.text.lower() not in values.MISSING]
    others = [sampled for sampled in sample if as_object(sampled.cell) is None]
    if column.field == "slots":
        others = [sampled for sampled in others if as_objects(sampled.cell) is None]
    if 2 * len(others) > len(sample):
        column.keep_in_metadata("its values are not objects")
        ahead.warn(
            f"{quoted(column.heading)} holds {quoted(others[0].text)}, which is no JSON object, so it gives no slots."
        )
    elif column.field == "slots" and not layout.of("candidates"):
        column.keep_in_metadata("there are no candidates")
    elif heading_key(column.heading) == "slots" and not layout.of("oracle_slots"):
        column.keep_in_metadata("they could be the parser's slots or the right ones")
        if sample:
            answers = (("they are the parser's", "slots"), ("they are the right ones", "oracle_slots"))
            text = f"{quoted(column.heading)} is kept in the metadata, and is not scored."
            ahead.warn(text, *(read_as(meaning, column.heading, field) for meaning, field in answers))


def _accepted(ahead: Lookahead, column: Column, layout: Layout) -> None:
    """It may hold the id that was accepted, whether one was, or its place in the list."""
    sample = [sampled for sampled in ahead.sample(column) if sampled.text.lower() not in values.MISSING]
    numbers_alike = ListStyle(separator=ahead.options.list_separator, drops_decimals=True)
    offered = [ahead.ids(sampled.record, "candidates", style=numbers_alike) for sampled in sample]
    strangers = [
        sampled
        for sampled, ids in zip(sample, offered, strict=True)
        if sampled.text.removesuffix(".0") not in ids
    ]
    yes_or_no = [sampled for sampled in strangers if sampled.text.lower() in values.OUTCOMES]
    is_yes_or_no = len(yes_or_no) > 20 * (len(sample) - len(yes_or_no)) and not layout.of("outcome")
    if column.is_told:
        if is_yes_or_no:
            text = (
                f"{quoted(column.heading)} holds words like {quoted(yes_or_no[0].text)}, but is read as ids."
            )
            ahead.warn(text, read_as("they say yes or no", column.heading, "outcome"))
        return
    could_be_places = sample and len(strangers) == len(sample) and all(map(_is_a_place, sample, offered))
    says_whether = is_yes_or_no and (
        heading_key(column.heading).startswith("accept") or max(map(len, offered)) < 2
    )
    if could_be_places and not says_whether:
        raise Question(
            "ambiguous_value",
            f"{ahead.table.name}, {sample[0].record.place}: {quoted(column.heading)} holds "
            f"{quoted(sample[0].text)}, which is not one of the candidates {quoted(offered[0])}.",
            read_as("it is the place of the one accepted, counted from 0", column.heading, "accepted_index"),
            read_as("it is that place, counted from 1", column.heading, "accepted_rank"),
            read_as("1 means accepted and 0 rejected", column.heading, "outcome"),
        )
    if is_yes_or_no:
        column.field, column.how = "outcome", "its values are yes and no"


def _is_a_place(sampled: Sampled, offered: Sequence[str]) -> bool:
    number = sampled.text.removesuffix(".0")
    is_small = number == "-1" or (number.isdecimal() and len(number) < 5 and int(number) <= len(offered))
    return is_small and bool(offered) and not any(map(str.isdecimal, offered))


def _rank(ahead: Lookahead, column: Column, layout: Layout) -> None:
    """A rank is of what was accepted, unless the table has a row for each candidate."""
    if layout.of("candidate_rank") or not (ahead.options.row_per_candidate or _counts_up(ahead, column)):
        return
    if layout.of("candidates"):
        column.field, column.how = "candidate_rank", "the table has a row for each candidate"
        return
    if column.field == METADATA:
        return
    first = ahead.sample(column)[0]
    others = [other.heading for other in layout.columns if other.field == METADATA]
    raise Question(
        "ambiguous_rank",
        f"{ahead.table.name}: {quoted(column.heading)} counts up from {quoted(first.text)} for each text, so the "
        "table seems to have a row for each result.",
        *(read_as(f"{quoted(other)} names the result", other, "candidates") for other in others[:5]),
        read_as("it is the rank that was accepted", column.heading, "accepted_rank"),
    )


def _counts_up(ahead: Lookahead, column: Column) -> bool:
    """Whether most rows belong to a text whose rows have each of the ranks 1, 2 and so on, equally often."""
    sample = ahead.sample(column)
    ranks: dict[str, Counter[str]] = {}
    key = ""
    for sampled in sample:
        if len(ahead.ids(sampled.record, "candidates")) > 1:
            return False
        # The text may stand on an interaction's first row alone.
        if ahead.cells(sampled.record, "text"):
            key = as_text(ahead.cells(sampled.record, *SHARED_BY_CANDIDATES))
        ranks.setdefault(key, Counter())[sampled.text.removesuffix(".0")] += 1
    in_lists = sum(counts.total() for counts in ranks.values() if _is_whole_list(counts))
    return 2 * in_lists >= len(sample) > 0


def _is_whole_list(ranks: Counter[str]) -> bool:
    start = 0 if "0" in ranks else 1
    is_unbroken = ranks.keys() == set(map(str, range(start, start + len(ranks))))
    return (
        len(ranks) > 1
        and is_unbroken
        and max(ranks.values()) - min(ranks.values()) <= min(ranks.values()) // 2
    )


def _fits(ahead: Lookahead, column: Column, layout: Layout) -> bool:
    """A JSON log may have a key such as score or date that is about something else."""
    try:
        for sampled in ahead.sample(column):
            if column.field == "date":
                values.instant(sampled.text, lambda: values.order_shown(sampled.text))  # noqa: B023
                if not all(":" in as_text(time)[:3] for time in ahead.cells(sampled.record, "time")):
                    return False
                continue
            scores = ahead.style.items(sampled.cell)
            for score in scores:
                values.number(as_text(score), ahead.decimal_of)
            has_own_scores = "score" in as_text(ahead.cells(sampled.record, "candidates"))
            count = len(ahead.ids(sampled.record, "candidates"))
            if has_own_scores or not (column.number or count in (0, len(scores))):
                return False
    except (BadValue, Question):
        return False
    return column.field == "date" or bool(layout.of("candidates"))

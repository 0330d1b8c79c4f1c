"""The ways of picking out interactions beyond a query's filters. Each is a test, its wording and its place in a URL."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import polars as pl
from polars import col

from firststrike.errors import BadInput, quoted
from firststrike.log.derived.outcomes import UNRANKED_ACCEPT
from firststrike.log.derived.slot_columns import pair_lists
from firststrike.log.dimension_values import dimension_numbers
from firststrike.model.calls.matching import Fault
from firststrike.model.dimensions import dimension, is_key
from firststrike.model.slots import AFTER_NAME, BETWEEN_PAIRS

CAME_FIRST = col("candidates").list.first()
_MAY_HAVE_ONE = col("first_right_rank").eq_missing(1) & col("first_frame_rank").ne_missing(1)
_OFFERED, _RIGHT = (
    pair_lists(pl.when(_MAY_HAVE_ONE).then(frames)) for frames in ("given_pairs", "right_pairs")
)
_WRONG_SLOTS = (
    _OFFERED.list.set_symmetric_difference(_RIGHT)
    .list.eval(pl.element().str.split(AFTER_NAME).list.first())
    .list.unique()
)
# The name of the one slot that keeps rank 1 from being wholly right.
ONLY_WRONG_SLOT = pl.when(col("slots_right").is_not_null(), _WRONG_SLOTS.list.len() == 1).then(
    _WRONG_SLOTS.list.first()
)
WHY_WRONG: dict[Fault, str] = {
    "wrong_tool": "Wrong tool",
    "missing_call": "Missing call",
    "extra_call": "Extra call",
    "broken_arguments": "Broken arguments",
    "missing_argument": "Missing argument",
    "extra_argument": "Extra argument",
    "wrong_value": "Wrong value",
    "wrong_order": "Calls in the wrong order",
    "needless_call": "Called when it shouldn't",
}
_FAULTS = {
    **{str(fault): (label, col("fault") == fault) for fault, label in WHY_WRONG.items()},
    "wrong_first": ("Rank 1 is not right", (col("right_count") > 0) & col("first_right_rank").ne_missing(1)),
    "unexplained": ("Led to no accept, and has no right answer", col("judged") & col("right_ids").is_null()),
    "out_of_scope": ("Out of scope", col("right_count") == 0),
}
OUTCOMES = {
    "accept": ("Accepted", col("outcome") == "accept"),
    "reject": ("Rejected", col("outcome") == "reject"),
    "unranked": ("Accepted, rank unknown", UNRANKED_ACCEPT),
    "give_up": ("Gave up", col("outcome") == "give_up"),
    "none": ("None logged", col("lacks_outcome")),
}
RESULTS = {"accepted": "Ended accepted", "gave_up": "Ended giving up", "unfinished": "Unfinished"}
_WHOLE_NUMBERS = {
    "attempts": "Attempts",
    "attempt": "Attempt",
    "trial": "Negotiation number",
    "period": "Period",
    "repertoire_size": "Repertoire size",
    "accepted_rank": "Accepted rank",
    "first_right_rank": "First right rank",
    "speed_rating": "Speed rating",
    "tree_length": "Words",
    "candidate_count": "Candidates",
}
_NUMBERS = _WHOLE_NUMBERS | {"latency_ms": "Wall time (ms)", "top_score": "Top score"}
# What a match comes to: its wording, and its test.
_Meaning = tuple[str, pl.Expr]


@dataclass(frozen=True)
class Match:
    """One test on interactions, by its name in `_KINDS` and its value as a URL holds it."""

    name: str
    value: str

    def test(self) -> pl.Expr:
        """Raises `BadInput` for a value that its kind can't read."""
        try:
            _, test = _KINDS[self.name](self.value)
        except (KeyError, ValueError, OverflowError):
            raise BadInput("bad_parameter", f"{self.name} can't be {quoted(self.value)}.") from None
        return test.fill_null(False)

    @property
    def wording(self) -> str:
        """Such as "Attempts: 2"."""
        return _KINDS[self.name](self.value)[0]


def within(column: str, *, over: float | None = None, up_to: float | None = None) -> Match:
    """A numeric column is above one limit, and at or below the other."""
    limits = ("" if limit is None else repr(limit).removesuffix(".0") for limit in (over, up_to))
    return Match("within", ":".join([column, *limits]))


def came_first(name: str | None) -> Match:
    """This id is at rank 1 or, with None, nothing was offered."""
    return within("candidate_count", up_to=0) if name is None else Match("top", name)


def during(start: datetime, end: datetime) -> Match:
    """The study's wall clock shows `start` or later, but not yet `end`."""
    return Match("during", f"{start.isoformat()}/{end.isoformat()}")


def times_in(frames: str, slot: str) -> pl.Expr:
    """How many values of one slot a column of pairs has."""
    pairs, start = col(frames), slot + AFTER_NAME
    return pairs.str.starts_with(start) + pairs.str.count_matches(BETWEEN_PAIRS + start, literal=True)


def _within(value: str) -> _Meaning:
    column, low, high = value.rsplit(":", 2)
    if not (column in _NUMBERS or is_key(column)):
        raise KeyError(column)
    over, up_to = float(low or -math.inf), float(high or math.inf)
    label = _NUMBERS.get(column) or dimension(column).label
    test = dimension_numbers(column).is_between(over, up_to, closed="right")
    if column in _WHOLE_NUMBERS and up_to - over == 1:
        return f"{label}: {up_to:g}", test
    limits = {"over": over, "up to": up_to}
    sides = (f"{word} {limit:,.6g}" for word, limit in limits.items() if math.isfinite(limit))
    return f"{label}: {', '.join(sides) or 'any'}", test


def _during(value: str) -> _Meaning:
    start, end = (datetime.fromisoformat(text).replace(tzinfo=None) for text in value.split("/"))
    first, last = (f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for time in (start, end))
    return f"From {first}, before {last}", col("wall_clock").is_between(start, end, closed="left")


def _search(words: str) -> _Meaning:
    if len(words) > 1000:
        raise ValueError
    pattern = r"\s+".join(map(pl.escape_regex, words.split()))
    test = col("text").str.contains(f"(?i){pattern}") | col("id").is_in([words, words.strip()])
    return f"Search: {words}", test


def _among(column: str, label: str, value: str) -> _Meaning:
    return f"{label}: {value}", col(column).list.eval(pl.element() == value).list.any()


_KINDS: dict[str, Callable[[str], _Meaning]] = {
    "q": _search,
    "outcome": OUTCOMES.__getitem__,
    "result": lambda result: (RESULTS[result], col("negotiation_result") == result),
    "within": _within,
    "during": _during,
    "each": lambda _: ("First attempts only", col("opens_negotiation")),
    "fault": _FAULTS.__getitem__,
    "only_slot": lambda slot: (f"The only wrong slot: {slot}", ONLY_WRONG_SLOT.is_in([slot])),
    "slot": lambda slot: (f"Slot: {slot}", times_in("given_pairs", slot) + times_in("right_pairs", slot) > 0),
    "top": lambda name: (f"Came first: {name}", CAME_FIRST.is_in([name])),
    "right": partial(_among, "right_ids", "Right"),
    "tag": partial(_among, "tags", "Tag"),
    "missing": partial(_among, "tree_missing", "Missing bracket"),
    "extra": partial(_among, "tree_extra", "Extra bracket"),
}
# A negotiation is counted, and listed, by its first attempt.
EACH_NEGOTIATION = Match("each", "negotiation")
MATCH_NAMES = tuple(_KINDS)
# These come from a form, where blank means "any". For the others, the empty string is an id like any other.
FORM_MATCHES = ("q", "outcome", "result")

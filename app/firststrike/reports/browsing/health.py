"""Is the data arriving as it should? This covers the whole study, whatever the filters."""

import json
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.matches import Match
from firststrike.analysis.query.query import Query
from firststrike.analysis.query.selection import Selection
from firststrike.log.derived.outcomes import UNRANKED_ACCEPT
from firststrike.log.study_log import Log
from firststrike.model.annotations import Case, CaseKind
from firststrike.model.events.span_notes import NO_PARTICIPANT, SPAN_NOTES

KINDS: tuple[CaseKind, ...] = ("rejected", "turned_away", "dropped", "warning")
# Orphans are in the log, so they stay. This total is the `seq` up to which they were dismissed.
ORPHANS_DISMISSED: tuple[CaseKind, str] = ("duplicate", "orphans_dismissed")
_ORPHANS_SHOWN = 25
# For each warning that feedback or a label can correct, the interactions of which it is still true.
_STILL_TRUE = {
    "not_offered": UNRANKED_ACCEPT & col("accepted").is_not_null() & col("candidate_count").is_not_null(),
    "parse_over_latency": col("parse_ms") > col("latency_ms"),
    NO_PARTICIPANT.code: col("participant").is_null(),
}
# A stored event begins with its type and id. Its payload may be cut short.
_INTERACTION_ID = re.compile(r'\{"type":"interaction","id":("(?:[^"\\]|\\.)*")')
_WORDS = {
    "invalid_json": "Not valid JSON",
    "wrong_type": "The wrong kind of value",
    "missing_field": "Something is missing",
    "invalid_value": "A value that isn't allowed",
    "out_of_range": "A number out of range",
    "contradiction": "Two fields disagree",
    "unknown_shape": "A reply of a shape that we don't know",
    "bad_pattern": "A pattern that we don't know",
    "id_conflict": "An id that another event has",
    "erased": "From someone who was erased",
    "unknown_field": "A field that we don't know",
    "replaced_character": "A character was replaced",
    "not_offered": "Accepted, but never offered",
    "parse_over_latency": "Parsing took longer than the wait",
    "parser_failed": "The parser crashed or timed out",
    "bad_slots": "Slots that can't be read",
    "invalid_protobuf": "Not valid protobuf",
    **{code: note.what for code, note in SPAN_NOTES.items()},
    "wrong_key": "A key that this server doesn't know",
    "wrong_study": "Another study's key",
    "forbidden": "A key that may not post events",
    "no_key": "No key",
    "not_local": "No key, from another machine or site",
}


@dataclass(frozen=True, kw_only=True)
class Cause:
    """One thing that is wrong, `count` times. `cases` are those that are still kept, newest first.

    `shared` is what they have in common: a code and, if it is split by field, a field.
    """

    kind: CaseKind
    shared: dict[str, Any]
    count: int
    cases: list[Case]

    @property
    def code(self) -> str:
        """As the reply to a post gives it."""
        return str(self.shared["code"])

    @property
    def key(self) -> str:
        """Names it in a URL."""
        return f"{self.kind}:{self.code}:{self.shared.get('field') or ''}"

    @property
    def advice(self) -> str:
        """What to change, if it is about spans that were left out."""
        return SPAN_NOTES[self.code].advice

    @property
    def words(self) -> str:
        """Its code, for a person."""
        return _WORDS.get(self.code) or self.code.replace("_", " ").capitalize()


@dataclass(frozen=True, kw_only=True)
class Health:
    """What is wrong now. `unranked` and `silent` are the interactions of the two counts before them.

    `stored` counts the events by what they are, and `interactions` are those of them that are in the figures.
    """

    causes: dict[CaseKind, list[Cause]]
    duplicates: int
    interactions: int
    stored: dict[str, int]
    orphans: list[dict[str, Any]]
    orphan_count: int
    unknown_ranks: int
    without_outcome: int
    silence: list[str]
    unranked: Selection
    silent: Selection

    def total(self, kind: CaseKind) -> int:
        """How many cases of this kind still stand."""
        return sum(cause.count for cause in self.causes[kind])

    def cause(self, key: str) -> Cause | None:
        """By its key."""
        return next((cause for causes in self.causes.values() for cause in causes if cause.key == key), None)


def health(analysis: Analysis) -> Health:
    """Of the whole study."""
    log = analysis.log
    counts, counted = log.archive.case_counts(), ~col("excluded")
    orphans, excluded = waiting_feedback(log, counts), int(log.interactions["excluded"].sum())
    has_negotiations = log.has_any("negotiation_result")
    whole_study = Selection(Query(anonymous=analysis.query.anonymous))
    silence = log.interactions.select(col("silence").filter(counted).drop_nulls()).to_series()
    return Health(
        unranked=whole_study.matching(Match("outcome", "unranked")),
        silent=whole_study.matching(Match("outcome", "none")),
        causes={kind: _causes(log, kind, counts) for kind in KINDS},
        duplicates=counts["duplicate", "duplicate"],
        interactions=len(log.interactions) - excluded,
        stored={
            "feedback": len(log.feedback),
            "ratings": len(log.ratings),
            "answers": len(log.answers),
            "excluded": excluded,
            "practice": len(log.practice),
            "trials": len(log.trials),
        },
        orphans=orphans.tail(_ORPHANS_SHOWN).reverse().to_dicts(),
        orphan_count=len(orphans),
        unknown_ranks=log.interactions.select((UNRANKED_ACCEPT & counted).sum()).item(),
        silence=silence.unique().sort().to_list(),
        # A log of parses alone lacks nothing.
        without_outcome=len(silence) if has_negotiations else 0,
    )


def waiting_feedback(log: Log, counts: Counter[tuple[CaseKind, str]]) -> pl.DataFrame:
    """The orphans that have not been dismissed."""
    return log.orphans.filter(col("seq") > counts[ORPHANS_DISMISSED])


def _causes(log: Log, kind: CaseKind, counts: Counter[tuple[CaseKind, str]]) -> list[Cause]:
    """The commonest first. Totals are kept by code, so a code is split by field only if all its cases are kept."""
    causes, cases = [], log.archive.cases(kind)
    totals = {code: total for (its_kind, code), total in counts.items() if its_kind == kind}
    for code, total in totals.items():
        kept = [case for case in cases if case.code == code]
        if len(kept) < total:
            causes.append(Cause(kind=kind, shared={"code": code}, count=total, cases=kept))
            continue
        for field in dict.fromkeys(case.field for case in kept):
            alike = [case for case in kept if case.field == field]
            shared = {"code": code, "field": field}
            causes.append(Cause(kind=kind, shared=shared, count=len(alike), cases=alike))
    standing = (_less_the_corrected(log, cause) for cause in causes)
    return sorted((cause for cause in standing if cause.count), key=lambda cause: (-cause.count, cause.key))


def _less_the_corrected(log: Log, cause: Cause) -> Cause:
    is_of_right_slots = cause.shared == {"code": "bad_slots", "field": "oracle_slots"}
    test = col("oracle_slots").is_null() if is_of_right_slots else _STILL_TRUE.get(cause.code)
    if test is None:
        return cause
    rows = log.interactions.select("id", is_true=test.fill_null(False))
    ids = [
        match and json.loads(match[1])
        for match in (_INTERACTION_ID.match(case.payload) for case in cause.cases)
    ]
    corrected = set(rows.filter(~col("is_true"), col("id").is_in([name for name in ids if name]))["id"])
    cases = [case for case, name in zip(cause.cases, ids, strict=True) if name not in corrected]
    # This tells of those that have no case kept. Trials and practice are in no column, so they may be among them.
    most = int(rows["is_true"].sum()) + len(log.trials) + len(log.practice)
    return replace(cause, count=min(cause.count - len(corrected), most), cases=cases)

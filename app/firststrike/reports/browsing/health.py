"""Is the data arriving as it should? This covers the whole study, whatever the filters."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from polars import col

from firststrike.analysis.analysis import Analysis
from firststrike.analysis.query.matches import Match
from firststrike.analysis.query.query import Query
from firststrike.analysis.query.selection import Selection
from firststrike.log.derived.outcomes import UNRANKED_ACCEPT
from firststrike.model.annotations import Case, CaseKind
from firststrike.model.events.span_notes import SPAN_NOTES, SpanNote

_ORPHANS_SHOWN = 25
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
    """One thing that went wrong, `count` times. `cases` are those that are still kept, newest first."""

    kind: CaseKind
    code: str
    field: str | None
    count: int
    cases: list[Case]

    @property
    def key(self) -> str:
        """Names it in a URL."""
        return f"{self.kind}:{self.code}:{self.field or ''}"

    @property
    def words(self) -> str:
        """Its code, for a person."""
        return _WORDS.get(self.code) or self.code.replace("_", " ").capitalize()


@dataclass(frozen=True, kw_only=True)
class Health:
    """What went wrong at ingest. `unranked` and `silent` are the interactions of the two counts before them."""

    causes: dict[CaseKind, list[Cause]]
    duplicates: int
    dropped_spans: dict[SpanNote, int]
    orphans: list[dict[str, Any]]
    orphan_count: int
    unknown_ranks: int
    without_outcome: int
    silence: list[str]
    unranked: Selection
    silent: Selection

    def total(self, kind: CaseKind) -> int:
        """How many cases of this kind there have ever been."""
        return sum(cause.count for cause in self.causes[kind])

    def cause(self, key: str) -> Cause | None:
        """By its key."""
        return next((cause for causes in self.causes.values() for cause in causes if cause.key == key), None)


def health(analysis: Analysis) -> Health:
    """Of the whole study."""
    log = analysis.log
    counts, counted = log.archive.case_counts(), ~col("excluded")
    kinds: tuple[CaseKind, ...] = ("rejected", "turned_away", "warning")
    has_negotiations = log.has_any("negotiation_result")
    whole_study = Selection(Query(anonymous=analysis.query.anonymous))
    silence = log.interactions.select(col("silence").filter(counted).drop_nulls()).to_series()
    return Health(
        unranked=whole_study.matching(Match("outcome", "unranked")),
        silent=whole_study.matching(Match("outcome", "none")),
        causes={kind: _causes(kind, log.archive.cases(kind), counts) for kind in kinds},
        duplicates=counts["duplicate", "duplicate"],
        dropped_spans={
            note: count for code, note in SPAN_NOTES.items() if (count := counts["dropped", code])
        },
        orphans=log.orphans.tail(_ORPHANS_SHOWN).reverse().to_dicts(),
        orphan_count=len(log.orphans),
        unknown_ranks=log.interactions.select((UNRANKED_ACCEPT & counted).sum()).item(),
        silence=silence.unique().sort().to_list(),
        # A log of parses alone lacks nothing.
        without_outcome=len(silence) if has_negotiations else 0,
    )


def _causes(kind: CaseKind, cases: list[Case], counts: Counter[tuple[CaseKind, str]]) -> list[Cause]:
    """The commonest first. Totals are kept by code, so a code is split by field only if all its cases are kept."""
    causes = []
    totals = {code: total for (its_kind, code), total in counts.items() if its_kind == kind}
    for code, total in totals.items():
        kept = [case for case in cases if case.code == code]
        if len(kept) < total:
            causes.append(Cause(kind=kind, code=code, field=None, count=total, cases=kept))
            continue
        for field in dict.fromkeys(case.field for case in kept):
            alike = [case for case in kept if case.field == field]
            causes.append(Cause(kind=kind, code=code, field=field, count=len(alike), cases=alike))
    return sorted(causes, key=lambda cause: (-cause.count, cause.key))

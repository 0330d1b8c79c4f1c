"""Works out from its heading which field a column holds."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from firststrike.errors import BadInput, quoted
from firststrike.model.events.fields import SENT_FIELDS, SLOT_FIELDS, Kind, names_of
from firststrike.model.events.schema import KEYS

METADATA, IGNORE = "extra", "ignore"
EVENT_KEYS = frozenset().union(*KEYS.values())
OF_ANSWERS = ("questionnaire", "answers")
# Besides the events' fields, a table may have a date apart from its time, scores and slots apart from its candidates,
# and the calls that stand for its candidates and its oracle.
_EVENT_SYNONYMS = {
    **{field.name: field.synonyms for field in SENT_FIELDS},
    "type": ("eventtype",),
    "date": (),
    "scores": ("score", "confidence", "confidences"),
    "slots": ("predictedslots", "candidateslots", "predictedarguments"),
    "tool_calls": (
        "toolcall",
        "toolscalled",
        "functioncalls?",
        "(predicted|actual|model)(tool|function)?calls?",
    ),
    "oracle_calls": ("(expected|reference|gold|groundtruth|right)(tools|(tool|function)?calls?)",),
}
OF_LABELS = {
    "labeler": ("annotator", "coder", "rater", "judge"),
    "status": (),
    "role": (),
    "sampled": (),
    "drawn_from": (),
}
_SYNONYMS = _EVENT_SYNONYMS | OF_LABELS
# No heading is taken for these: a rank that counts from 0, and a candidate's rank in a table with a row for each.
_ONLY_IF_TOLD = ("accepted_index", "candidate_rank")
EVENT_FIELDS = (*_EVENT_SYNONYMS, *_ONLY_IF_TOLD)
LISTS = frozenset(("candidates", "oracle", "scores"))
CALLS = ("tool_calls", "oracle_calls")
SLOTS = ("slots", *SLOT_FIELDS)
TIME_SPANS = names_of(Kind.MILLISECONDS)
NUMBERS = names_of(Kind.MILLISECONDS, Kind.FROM_ONE, Kind.COUNT) | set(_ONLY_IF_TOLD)
_UNKNOWN = "not a known field"
_NUMBERED = {"candidate": "candidates", "prediction": "candidates", "score": "scores", "confidence": "scores"}
_NUMBERED |= {"oracle": "oracle", "gold": "oracle"}
_SUFFIXES = dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1.0)
_SUFFIXES |= dict.fromkeys(("s", "sec", "secs", "seconds"), 1e3)
# In milliseconds. The further units count only in a column that the user maps.
_UNITS = _SUFFIXES | {"second": 1e3, "minutes": 6e4, "mins": 6e4, "min": 6e4}
_UNITS |= {"us": 1e-3, "µs": 1e-3, "microseconds": 1e-3, "ns": 1e-6, "nanos": 1e-6, "nanoseconds": 1e-6}
_UNIT_NAMES = {1e3: "seconds", 6e4: "minutes", 1e-3: "microseconds", 1e-6: "nanoseconds"}


def heading_key(heading: str) -> str:
    """The heading without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", heading.lower())


class Vocabulary:
    """The fields of one kind of table, each with the headings that name it.

    A field's headings are given best first, with spaces between. Each is a pattern for a `heading_key`.
    """

    def __init__(self, **headings: str) -> None:
        self._patterns = {field: patterns.split() for field, patterns in headings.items() if patterns}
        groups = (f"(?P<{field}>{'|'.join(patterns)})" for field, patterns in self._patterns.items())
        self._any = re.compile("|".join(groups))

    def field_of(self, heading: str) -> str | None:
        """The first field that the heading names."""
        match = self._any.fullmatch(heading_key(heading))
        return match.lastgroup if match else None

    def places(self, headings: Sequence[str]) -> dict[str, int]:
        """For each field that has a column, the place of its best. No column serves two fields."""
        free = dict(enumerate(map(heading_key, headings)))
        places = {}
        for field, patterns in self._patterns.items():
            fitting = [at for pattern in patterns for at, key in free.items() if re.fullmatch(pattern, key)]
            if fitting:
                places[field] = fitting[0]
                del free[fitting[0]]
        return places


_BY_NAME = {heading_key(field): field for field in _SYNONYMS}
_BY_SYNONYM = Vocabulary(**{field: " ".join(synonyms) for field, synonyms in _SYNONYMS.items()})


class Evidence(IntEnum):
    """Why a column is taken for a field. Of two columns that claim one field, the stronger evidence wins."""

    GUESS = 0
    NUMBERED = 1
    NAME = 2
    TOLD = 3


@dataclass
class Column:
    """How one column is read.

    Attributes:
        how: The evidence in words, for the user.
        number: Orders the columns that make one list, from 1; 0 for a column by itself.
        scale: Turns a time span's unit into milliseconds.
        at: Its place among a record's cells.
        path: The keys that lead from that cell to the value, if the cell holds JSON.
        clashes: Another column has as good a claim to its field.
        is_an_echo: It reads the cells of another column a second time, as another field.
    """

    heading: str
    field: str
    how: str
    evidence: Evidence = Evidence.GUESS
    number: int = 0
    scale: float = 1
    at: int = 0
    path: Sequence[str] = ()
    clashes: bool = False
    is_an_echo: bool = False

    @property
    def target(self) -> str:
        """The field, as the user would name it."""
        return "metadata" if self.field == METADATA else self.field

    @property
    def is_a_field(self) -> bool:
        """Whether it is neither ignored nor merely kept in the metadata."""
        return self.field not in (METADATA, IGNORE)

    @property
    def is_guessed(self) -> bool:
        """Whether it is taken for a field that neither its heading nor the user names."""
        return self.evidence == Evidence.GUESS and self.is_a_field

    @property
    def is_told(self) -> bool:
        """Whether the user said what it is."""
        return self.evidence == Evidence.TOLD

    def keep_in_metadata(self, why: str) -> None:
        """Gives up its field."""
        self.field, self.how, self.evidence = METADATA, why, Evidence.GUESS


@lru_cache(maxsize=1024)
def _guess(heading: str) -> Column:
    """The result is shared between calls, so copy it before changing it."""
    key = heading_key(heading)
    if key in _BY_NAME:
        return Column(heading, _BY_NAME[key], "by name", Evidence.NAME)
    numbered = re.fullmatch(r"([a-z]+)(\d{1,4})(id|score)?", key)
    if numbered and numbered[1] in _NUMBERED:
        field = "scores" if numbered[3] == "score" else _NUMBERED[numbered[1]]
        place = int(numbered[2])
        return Column(heading, field, f"place {place}", Evidence.NUMBERED, number=place + 1)
    for unit, scale in _SUFFIXES.items():
        if key.endswith(unit) and (span := _BY_SYNONYM.field_of(key.removesuffix(unit))) in TIME_SPANS:
            return Column(heading, span, "a synonym, in seconds" if scale > 1 else "a synonym", scale=scale)
    if synonym := _BY_SYNONYM.field_of(key):
        how = "a synonym, taken as milliseconds" if synonym in TIME_SPANS else "a synonym"
        return Column(heading, synonym, how)
    return Column(heading, METADATA, _UNKNOWN)


def unit_named_by(heading: str) -> float | None:
    """In milliseconds, the unit in a heading such as "Duration (in seconds)" or WorkTimeInSeconds."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|['’]s\b", " ", heading).lower())
    # As a first word, "second" or "min" is no unit.
    return next((_UNITS[word] for word in reversed(words[1:] or words) if word in _UNITS), None)


def same_heading(typed: str, heading: str) -> bool:
    """Whether the user means this heading, in any case or spacing."""
    key = heading_key(typed)
    return typed.strip() == heading or (key != "" and key == heading_key(heading))


def recognize(heading: str, mapping: Mapping[str, str], fields: Sequence[str] = EVENT_FIELDS) -> Column:
    """What one column is, by the user's mapping or else by its heading."""
    for typed in (heading, *mapping):
        if typed in mapping and same_heading(typed, heading):
            return _as_told(heading, mapping[typed], fields)
    guess = _guess(heading)
    return copy(guess) if guess.field in fields else Column(heading, METADATA, _UNKNOWN)


def _as_told(heading: str, target: str, fields: Sequence[str]) -> Column:
    told = Column(heading, METADATA, "as told", Evidence.TOLD)
    if target == IGNORE or target == "metadata" == heading_key(heading):
        return replace(told, field=target)
    if target in ("metadata", METADATA):
        return told
    meant = Column(target, target, "") if target in _ONLY_IF_TOLD else _guess(target)
    if meant.field not in fields:
        message = f"{quoted(target)} is not a field. Choose from {', '.join(fields)} and ignore."
        raise BadInput("bad_mapping", message)
    told = replace(told, field=meant.field, number=meant.number, scale=meant.scale)
    # The heading may still give the place in a list, or the unit.
    guess = _guess(heading)
    if guess.field == meant.field:
        told = replace(told, number=meant.number or guess.number, scale=max(meant.scale, guess.scale))
    if told.field in TIME_SPANS and told.scale == 1:
        told.scale = unit_named_by(heading) or 1
    return told if told.scale == 1 else replace(told, how=f"as told, in {_UNIT_NAMES[told.scale]}")

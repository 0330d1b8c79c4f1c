"""Works out which field each column holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from firststrike.errors import BadInput, quoted

METADATA, IGNORE = "extra", "ignore"
REFUSED_BECAUSE = "refused_because"
_SYNONYMS = {
    "id": "eventid interactionid",
    "type": "eventtype",
    "interaction": "",
    "participant": "participantid user userid username subject subjectid subj pid person respondent worker workerid",
    "session": "sessionid",
    "condition": "cond treatment arm variant system",
    "situation": "scenario context task screen",
    "negotiation": "negotiationid",
    "parser_version": "version modelversion",
    "time": "timestamp ts datetime createdat when",
    "date": "",
    "text": "utterance query input userinput sentence message command question prompt",
    "candidates": "candidate predictions prediction predicted nbest suggestions hypotheses",
    "scores": "score confidence confidences",
    "outcome": "result success feedback",
    "accepted": "acceptedid accept selected chosen choice",
    "accepted_rank": "rank selectedrank chosenrank",
    "latency_ms": "latency walltime responsetime rt duration elapsed",
    "parse_ms": "parsetime parse",
    "speed_rating": "rating speed perceivedspeed",
    "oracle": "gold goldlabel goldintent label truth groundtruth expected",
    "oracle_tree": "goldtree",
    "repertoire_size": "repertoire",
    "metadata": "",
    "labeler": "annotator coder rater judge",
    "status": "",
    "role": "",
}
LABEL_ONLY = frozenset(("labeler", "status", "role"))
EVENT_FIELDS = tuple(name for name in _SYNONYMS if name not in LABEL_ONLY)
_NUMBERED = {"candidate": "candidates", "prediction": "candidates", "score": "scores", "confidence": "scores"}
_NUMBERED |= {"oracle": "oracle", "gold": "oracle"}
_UNITS = {
    "ms": 1.0,
    "msec": 1.0,
    "millis": 1.0,
    "milliseconds": 1.0,
    "s": 1e3,
    "sec": 1e3,
    "secs": 1e3,
    "seconds": 1e3,
}
# What our own exports derive, and so must not be read back.
_DERIVED = frozenset(("day", "first_attempt", "attempt", "negotiation_result", "oracle_used", "right_ids"))
_DERIVED |= {"first_right_rank", "misfit_rank", "counts", "exclusions_applied"}


def heading_key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


_EXACT = {heading_key(name): name for name in _SYNONYMS}
_LOOSE = {word: name for name, words in _SYNONYMS.items() for word in words.split()}


@dataclass
class Column:
    """`number` orders the columns of a list; `scale` turns a time span's unit into milliseconds."""

    heading: str
    field: str
    how: str
    number: int = 0
    scale: float = 1

    @property
    def target(self) -> str:
        return "metadata" if self.field == METADATA else self.field


@lru_cache(maxsize=1024)
def _guess(heading: str) -> tuple[str, str, int, float]:
    key = heading_key(heading)
    if key in _EXACT:
        return _EXACT[key], "by name", 0, 1
    if (numbered := re.fullmatch(r"([a-z]+)(\d{1,4})(id|score)?", key)) and numbered[1] in _NUMBERED:
        field = "scores" if numbered[3] == "score" else _NUMBERED[numbered[1]]
        return field, f"place {int(numbered[2])}", int(numbered[2]) + 1, 1
    for unit, scale in _UNITS.items():
        stem = key.removesuffix(unit)
        if stem != key and _LOOSE.get(stem) in ("latency_ms", "parse_ms"):
            return _LOOSE[stem], "a synonym" + ", in seconds" * (scale > 1), 0, scale
    if key in _LOOSE:
        return _LOOSE[key], "a synonym" + ", taken as milliseconds" * _LOOSE[key].endswith("_ms"), 0, 1
    return METADATA, "not a known field", 0, 1


def recognize(heading: str, mapping: Mapping[str, str], fields: Sequence[str] = EVENT_FIELDS) -> Column:
    for name, target in mapping.items():
        if name.strip() == heading or (heading_key(name) and heading_key(name) == heading_key(heading)):
            if target in ("metadata", METADATA, IGNORE):
                keeps_json = target == "metadata" == heading_key(heading)
                return Column(
                    heading, "metadata" if keeps_json else IGNORE if target == IGNORE else METADATA, "as told"
                )
            field, _, number, scale = _guess(target)
            if field not in fields:
                message = f"{quoted(target)} is not a field. Choose from {', '.join(fields)} and ignore."
                raise BadInput("bad_mapping", message)
            named, _, own_number, own_scale = _guess(heading)
            if named == field:
                number, scale = number or own_number, max(scale, own_scale)
            return Column(heading, field, "as told" + ", in seconds" * (scale > 1), number, scale)
    column = Column(heading, *_guess(heading))
    return column if column.field in fields else Column(heading, METADATA, "not a known field")


def is_our_own(headings: Sequence[str]) -> bool:
    """Our exports guard text against spreadsheets, and hold names exactly."""
    return "oracle_used" in headings or REFUSED_BECAUSE in headings


def plan(
    headings: Sequence[str], mapping: Mapping[str, str], fields: Sequence[str] = EVENT_FIELDS
) -> list[Column]:
    """One field goes to one column: the one told, else the one named for it, else the only synonym."""
    columns = [recognize(heading, mapping, fields) for heading in headings]
    for place, column in enumerate(columns):
        if column.how.startswith("as told"):
            continue
        if column.heading == REFUSED_BECAUSE or ("oracle_used" in headings and column.heading in _DERIVED):
            column.field, column.how = IGNORE, "derived by an export"
        elif place == 0 and column.heading in ("", "Unnamed: 0"):
            column.field, column.how = IGNORE, "row numbers"
    for field in {column.field for column in columns} - {METADATA, IGNORE}:
        _settle_rivals([column for column in columns if column.field == field])
    taken: set[str] = set()
    for place, column in enumerate(columns, 1):
        if not column.heading or (column.heading in taken and column.field == METADATA):
            column.heading = f"{column.heading or 'column'} {place}"
        taken.add(column.heading)
    return columns


def _settle_rivals(rivals: list[Column]) -> None:
    def standing(column: Column) -> int:
        return (
            3
            if column.how.startswith("as told")
            else 2
            if column.how == "by name"
            else 1
            if column.number
            else 0
        )

    best = max(map(standing, rivals))
    winners = [column for column in rivals if standing(column) == best]
    if winners[0].number:
        winners = [column for column in rivals if column.number]
    if len({column.number for column in winners}) < len(winners):
        names = " and ".join(quoted(column.heading) for column in winners[:2])
        message = f"The columns {names} could both be {winners[0].field}. Say which is not, with --map COLUMN=metadata."
        raise BadInput("ambiguous_columns", message)
    for column in rivals:
        if not any(column is winner for winner in winners):
            column.field, column.how = METADATA, f"{quoted(winners[0].heading)} is {winners[0].field}"

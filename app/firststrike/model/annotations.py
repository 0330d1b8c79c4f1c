"""What is kept beside a study's events: labels, exclusions, enrollments, costs, replayed runs, imports and problems."""

import datetime
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator
from pyroaring import BitMap

from firststrike.errors import BadInput
from firststrike.model.dimensions import Value, dimension, read_value
from firststrike.model.events.problems import Rejected
from firststrike.model.events.tidy import storable
from firststrike.model.settings.texts import Name, Storable
from firststrike.model.slots import Slots, as_list, as_offered
from firststrike.model.times import read_time, write_time

_Sentence = Annotated[str, Field(max_length=1000), Storable]
_Instant = Annotated[
    str,
    AfterValidator(lambda text: write_time(datetime.datetime.fromisoformat(text).astimezone(datetime.UTC))),
]
_MOST_VALUES, _LONGEST_VALUE = 2000, 1000
CaseKind = Literal["rejected", "warning", "duplicate", "turned_away", "dropped"]


@dataclass(frozen=True, slots=True)
class Label:
    """One person's word on an interaction. `oracle` is sorted and distinct, so that equal sets are equal."""

    interaction: str
    labeler: str
    oracle: tuple[str, ...]
    status: str
    role: str
    time: str
    oracle_slots: Slots | None = field(default=None, hash=False)
    sampled: bool = False
    # If it is sampled, how many interactions the study had at the draw.
    drawn_from: Annotated[int, Field(ge=1, lt=2**31)] | None = field(default=None, compare=False)


class Repertoire(NamedTuple):
    """What an upload says of some representations. Only tools' definitions have `defaults`."""

    descriptions: dict[str, str]
    defaults: dict[str, Slots]


class Tag(NamedTuple):
    """The experimenter's own name for why an interaction failed."""

    interaction: str
    tag: str


@dataclass(frozen=True, kw_only=True)
class Exclusion:
    """Leaves out the events that match every field that it has. Times are in their stored form."""

    id: int
    participant: str | None
    session: str | None
    start: Annotated[str | None, Field(serialization_alias="from")]
    end: Annotated[str | None, Field(serialization_alias="to")]
    reason: str
    created: str
    # For each dimension, a value or a list of them. None stands for the events that lack it.
    where: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """As it is stored, with `where` as JSON."""
        return cls(**row | {"where": json.loads(row["where"] or "{}")})

    @property
    def people(self) -> list[str]:
        """Those whom it leaves out altogether."""
        if self.session or self.start or self.end or self.where.keys() - {"participant"}:
            return []
        named = as_list(self.where.get("participant", self.participant))
        return [name for name in named if name and self.participant in (None, name)]

    @property
    def allowed(self) -> dict[str, list[Value]]:
        """`where`, with each value in its dimension's own type."""
        return {
            name: [None if value is None else read_value(name, value) for value in as_list(given)]
            for name, given in self.where.items()
        }


def _as_stored(name: str, given: Any) -> str | int | None:
    if given is None:
        return None
    value = read_value(name, given)
    if isinstance(value, int):
        return value
    if not 0 < len(str(value)) <= _LONGEST_VALUE:
        raise ValueError(f"a value of {name} must have 1 to {_LONGEST_VALUE:,} characters")
    return storable(str(value))


class NewExclusion(BaseModel):
    """Leaves out the events that match every field given."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, validate_by_name=True)

    participant: Name | None = None
    session: Name | None = None
    start: str | None = Field(None, alias="from", description="Inclusive.")
    end: str | None = Field(None, alias="to", description="Exclusive.")
    where: dict[Name, Any] | None = Field(
        None,
        max_length=20,
        description="For each dimension, a value or a list of them; null for its absence.",
    )
    reason: _Sentence = Field(min_length=1)

    @field_validator("where")
    @classmethod
    def _holds_dimensions(cls, where: dict[str, Any] | None) -> dict[str, Any]:
        checked = {}
        for name, given in (where or {}).items():
            dimension(name)
            if not 0 < len(as_list(given)) <= _MOST_VALUES:
                raise ValueError(f"{name} takes 1 to {_MOST_VALUES:,} values")
            values = [_as_stored(name, value) for value in as_list(given)]
            checked[name] = values if isinstance(given, list) else values[0]
        return checked

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.participant or self.session or self.start or self.end or self.where):
            raise ValueError(
                "An exclusion needs a participant, a session, a time span, or a value of a dimension"
            )
        return self

    def settled(self, *, timezone: str, created: str) -> Exclusion:
        """The exclusion with its times read in the study's zone. The store gives it its number."""
        try:
            start = write_time(read_time(self.start, timezone, "from")) if self.start else None
            end = write_time(read_time(self.end, timezone, "to")) if self.end else None
        except Rejected as rejection:
            raise BadInput("bad_input", rejection.problem.message) from None
        if start and end and start >= end:
            raise BadInput("bad_input", f"The start ({self.start}) is not before the end ({self.end}).")
        return Exclusion(
            id=0,
            participant=self.participant,
            session=self.session,
            start=start,
            end=end,
            reason=self.reason,
            created=created,
            where=self.where or {},
        )


@dataclass(frozen=True, kw_only=True)
class Assigned:
    """One step of a participant's study: a condition, and the ids of its tasks in order."""

    condition: Name
    tasks: tuple[Name, ...]


@dataclass(frozen=True, kw_only=True)
class Enrollment:
    """What one participant was assigned. Times are the server's, in their stored form.

    Attributes:
        rotation: Which pairing of task sets with conditions they have, from 0.
        seen: When they last enrolled, or an event of theirs arrived.
        seed: Gives their own order of each step's tasks. With none, they have the order in `steps`.
        freed: When the owner gave up waiting for them.
        questionnaires: The keys of those that the study had when they came. They can't skip a later one.
    """

    participant: Name
    steps: tuple[Assigned, ...]
    rotation: Annotated[int, Field(ge=0, lt=2**31)]
    enrolled: _Instant
    seen: _Instant
    finished: _Instant | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    freed: _Instant | None = None
    questionnaires: tuple[Name, ...] = ()

    @property
    def arm(self) -> tuple[str, ...]:
        """Their conditions, in order."""
        return tuple(step.condition for step in self.steps)


@dataclass(frozen=True, kw_only=True)
class Cost:
    """An entry in the development log."""

    id: int
    date: str
    condition: str | None
    hours: float
    representations: int
    note: str


class NewCost(BaseModel):
    """Hours of work on the parser."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    date: datetime.date
    condition: Name | None = Field(None, description="Absent for work that serves every condition.")
    hours: float = Field(ge=0, le=1e6)
    representations: int = Field(0, ge=0, lt=2**31, description="How many were added.")
    note: _Sentence = ""


class Run(NamedTuple):
    """One replay of the logged inputs through another parser."""

    id: int
    name: str
    parser: str
    created: str


class RunResult(NamedTuple):
    """What a replayed parser made of one input.

    `candidates` is a JSON list of ids. `slots` is a JSON list with an object or null for each, if any has slots.
    """

    interaction: str
    candidates: str
    parse_ms: float | None
    error: str | None
    slots: str | None = None

    @property
    def offered_slots(self) -> list[Slots | None] | None:
        """`slots`, read."""
        return (
            list(map(as_offered, json.loads(self.slots), json.loads(self.candidates))) if self.slots else None
        )


class Case(NamedTuple):
    """An event that was rejected or warned about at ingest."""

    kind: CaseKind
    arrival: str
    code: str
    field: str | None
    message: str
    payload: str


@dataclass(frozen=True, kw_only=True)
class ImportedFile:
    """One file of an import.

    Attributes:
        fingerprint, options: Hashes of its content and of how it was to be read.
        texts, conditions: Hashes of where those came from: a sheet, a column, or what was filled in.
        account: What became of its rows or lines.
        events: The `seq` of each event that it holds.
        is_one_log: False if its events came from any number of files, as a bundle's did.
    """

    id: int = 0
    number: int = 0
    name: str
    fingerprint: str = ""
    options: str = ""
    texts: str = ""
    conditions: str | None = None
    account: Mapping[str, int] = field(default_factory=dict)
    events: BitMap = field(default_factory=BitMap)
    is_one_log: bool = True

    @property
    def as_read(self) -> tuple[str, str]:
        """Equal for the same file under the same options."""
        return self.fingerprint, self.options

    def rereads(self, earlier: Self) -> bool:
        """Whether it is that file under other options or another name, with no other texts, condition or person."""
        is_otherwise = (self.options, self.name) != (earlier.options, earlier.name)
        is_the_file = is_otherwise and self.fingerprint == earlier.fingerprint != ""
        return is_the_file and self.texts == earlier.texts and earlier.conditions in (None, self.conditions)


def held_by(files: Iterable[ImportedFile]) -> BitMap:
    """The events that any of them holds."""
    return BitMap.union(BitMap(), *(file.events for file in files))

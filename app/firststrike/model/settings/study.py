"""A study's settings. They shape how events are read and never change a stored event."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from firststrike.errors import BadInput, Invalid, quoted, unknown
from firststrike.model.calls.right_answers import check_patterns
from firststrike.model.events.problems import Rejected
from firststrike.model.settings.design import MAX_TASKS, Design, Questionnaire, Task
from firststrike.model.settings.texts import MeasureKey, Name, Storable, check_distinct
from firststrike.model.slots import SlotMatch

Oracle = Literal["auto", "labels", "accepted"]
Model = TypeVar("Model")
MAX_TOP_N, MAX_TOOLS = 2000, 5000
_ToolName = Annotated[str, Field(max_length=1000), Storable]
# The key of a study's own measure begins with this.
CUSTOM = "custom."
_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@cache
def timezones() -> tuple[str, ...]:
    """Every IANA zone's name."""
    return tuple(sorted(files("tzdata").joinpath("zones").read_text().split()))


def _known_timezone(name: str) -> str:
    if name == "Factory" or name not in timezones():
        raise ValueError(f"{quoted(name)} is not an IANA time zone, such as UTC or Europe/Berlin")
    return name


class Criterion(BaseModel):
    """In the measure's own unit; shares are 0 to 1."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    measure: str
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a criterion needs at_least or at_most")
        return self


class CustomMeasure(BaseModel):
    """The mean of a field that holds a number, or true and false."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    key: MeasureKey
    field: Name = Field(description="Such as metadata.cost_usd.")
    label: Annotated[str, Storable] = Field("", max_length=200, description="By default, its key.")
    better: Literal["higher", "lower", "neither"] = "neither"

    @property
    def metric(self) -> str:
        """Its key among all measures, such as custom.cost."""
        return CUSTOM + self.key


class Settings(BaseModel):
    """docs/model.md describes each."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    title: Annotated[str, Storable] = Field("", max_length=200, description="The name shown on pages.")
    top_n: int = Field(7, ge=1, le=MAX_TOP_N, description="How many candidates a participant is shown.")
    f_beta: float = Field(1, gt=0, le=1000, description="How many times recall outweighs precision in F.")
    timezone: Annotated[str, AfterValidator(_known_timezone)] = Field(
        "UTC", description="Sets where days begin, and reads arriving times that have no offset."
    )
    idle_timeout_s: float = Field(
        1800, gt=0, le=1e9, description="A longer gap between two attempts ends a negotiation."
    )
    latency_limit_ms: float = Field(
        1000,
        gt=0,
        le=1e9,
        description="Charts mark this limit, and the share of waits within it is a measure.",
    )
    speed_scale: int = Field(5, ge=2, le=100, description="The top of the speed rating; 1 is slowest.")
    fast_enough_from: int = Field(4, ge=1, description="The lowest rating that counts as fast enough.")
    speed_question: Annotated[str, Storable] = Field(
        "How fast did that feel?", max_length=500, description="What participants are asked about speed."
    )
    oracle: Oracle = Field(
        "auto",
        description="Where right answers come from: labels, or what was finally accepted. The automatic choice "
        "judges each interaction by the best that it has, and lets a random sample of labels correct the rest.",
    )
    no_outcome: Literal["reject", "accept", "unknown"] = Field(
        "reject",
        description="What an interaction without an outcome is: reject if the app logs every accept, "
        "accept if it acts on rank 1 unless the person objects, unknown if feedback is occasional.",
    )

    criteria: list[Criterion] = Field(
        [], max_length=30, description="What the parser must reach to be acceptable."
    )
    situations: list[Name] = Field(
        [], max_length=2000, description="Those that the app has, so that untested ones show."
    )
    budget_hours: float = Field(0, ge=0, le=1e9, description="The development budget; 0 for none.")
    measures: list[CustomMeasure] = Field([], max_length=20, description="The study's own measures.")
    slot_match: SlotMatch = Field(
        "exact", description="How the values of slots are compared: exactly, or ignoring case and spacing."
    )
    defaults: dict[_ToolName, dict[_ToolName, JsonValue]] = Field(
        {}, max_length=MAX_TOOLS, description="For each tool, what its arguments are when they are left out."
    )
    design: Design | None = Field(None, description="How participants are assigned. {} removes it.")
    tasks: list[Task] = Field([], max_length=MAX_TASKS, description="The goals that participants are given.")
    questionnaires: list[Questionnaire] = Field([], max_length=20, description="How answers are scored.")
    primary: list[Name] = Field(
        [], max_length=10, description="The keys of the measures that the study is about."
    )
    closed: bool = Field(
        False, description="Ends enrollment, and gives the final tests. Late events are still stored."
    )

    @field_validator("primary")
    @classmethod
    def _each_once(cls, keys: list[str]) -> list[str]:
        return list(dict.fromkeys(keys))

    @field_validator("design", mode="before")
    @classmethod
    def _empty_is_none(cls, design: Any) -> Any:
        return None if design == {} else design

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        check_distinct((measure.key for measure in self.measures), twins="two measures have the key")
        check_distinct((task.id for task in self.tasks), twins="two tasks have the id")
        check_distinct(
            (form.key.lower() for form in self.questionnaires), twins="two questionnaires have the key"
        )
        if self.fast_enough_from > self.speed_scale:
            raise ValueError(
                f"fast_enough_from ({self.fast_enough_from}) is above speed_scale ({self.speed_scale})"
            )
        return self

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """These settings with `changes` applied; a null leaves its setting alone."""
        given = {name: value for name, value in changes.items() if value is not None}
        for name, value in given.items():
            if name not in Settings.model_fields:
                raise BadInput("bad_setting", unknown(name, "a setting", Settings.model_fields))
            if isinstance(value, bool) and name != "closed":
                raise BadInput("bad_setting", f"{name} can't be true or false.")
        new = parsed(Settings, self.model_dump() | given, code="bad_setting")
        # Not when settings are loaded, since an earlier release stored any name that begins with $.
        stored = {task.id: task.oracle_slots for task in self.tasks}
        for task in (task for task in new.tasks if task.oracle_slots != stored.get(task.id)):
            try:
                check_patterns(task.oracle_slots)
            except Rejected as rejection:
                raise BadInput("bad_setting", f"In the task {quoted(task.id)}: {rejection}") from None
        return new


class WithRightSlots(Settings):
    """Those of a study that knows right slots. Its measures that judge only the ids are named so."""


def parsed(model: type[Model], given: Any, *, code: str = "bad_input") -> Model:
    """`given` as a checked model or dataclass. Raises `BadInput`."""
    try:
        return TypeAdapter(model).validate_python(given)
    except ValidationError as error:
        raise Invalid(code, describe_invalid(error), fault=error.errors()[0]) from None


def describe_invalid(error: ValidationError) -> str:
    """The first fault, in one line."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    cause = first["msg"].removeprefix("Value error, ")
    sentence = cause if cause.endswith((".", "?")) else f"{cause}."
    return f"{where}: {sentence}" if where else sentence


def is_slug(text: object) -> bool:
    """Whether it can name a study in a URL."""
    return isinstance(text, str) and _SLUG.fullmatch(text) is not None


def check_slug(slug: object) -> str:
    """The slug itself. Raises `BadInput`."""
    if not is_slug(slug):
        raise BadInput(
            "bad_slug",
            f"The short name (slug) {quoted(slug)} must be 1 to 64 letters, digits, hyphens or underscores, "
            "and begin with a letter or digit.",
        )
    return str(slug)

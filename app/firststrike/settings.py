"""A study's settings. They shape how events are read and never change a stored event."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from firststrike.errors import BadInput, quoted

Oracle = Literal["auto", "labels", "accepted"]
Model = TypeVar("Model", bound=BaseModel)
MAX_TOP_N = 2000
_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


@cache
def timezones() -> tuple[str, ...]:
    return tuple(sorted(files("tzdata").joinpath("zones").read_text().split()))


def _known_timezone(name: str) -> str:
    if name == "Factory" or name not in timezones():
        raise ValueError(f"{quoted(name)} is not an IANA time zone, such as UTC or Europe/Berlin")
    return name


def _storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


Storable = AfterValidator(_storable)


Name = Annotated[str, Field(min_length=1, max_length=200), Storable]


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


class Settings(BaseModel):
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
    latency_limit_ms: float = Field(1000, gt=0, le=1e9, description="The longest acceptable wait.")
    speed_scale: int = Field(5, ge=2, le=100, description="The top of the speed rating; 1 is slowest.")
    fast_enough_from: int = Field(4, ge=1, description="The lowest rating that counts as fast enough.")
    speed_question: Annotated[str, Storable] = Field(
        "How fast did that feel?", max_length=500, description="What participants are asked about speed."
    )
    oracle: Oracle = Field(
        "auto",
        description="Where right answers come from: labels, or what was finally accepted. "
        "Auto uses accepted, unless events carry an oracle or no accept has a known id.",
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

    @model_validator(mode="after")
    def _threshold_is_on_the_scale(self) -> Self:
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
                nearest = get_close_matches(name, Settings.model_fields, 1, 0)[0]
                raise BadInput("bad_setting", f"{quoted(name)} is not a setting. Did you mean {nearest}?")
            if isinstance(value, bool):
                raise BadInput("bad_setting", f"{name} can't be true or false.")
        try:
            return Settings.model_validate(self.model_dump() | given)
        except ValidationError as error:
            raise BadInput("bad_setting", describe_invalid(error)) from None


def parsed(model: type[Model], given: Any) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise BadInput("bad_input", describe_invalid(error)) from None


def describe_invalid(error: ValidationError) -> str:
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    cause = first["msg"].removeprefix("Value error, ")
    return f"{where}: {cause}." if where else f"{cause}."


def is_slug(text: object) -> bool:
    return isinstance(text, str) and _SLUG.fullmatch(text) is not None


def check_slug(slug: object) -> str:
    if not is_slug(slug):
        raise BadInput(
            "bad_slug",
            f"The slug {quoted(slug)} must be 1 to 64 letters, digits, hyphens or underscores, "
            "and begin with a letter or digit.",
        )
    return str(slug)

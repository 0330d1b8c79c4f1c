"""How a study is run: its conditions, tasks and questionnaires. docs/studies.md describes them."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator

from firststrike.errors import quoted
from firststrike.model.calls.right_answers import with_oracle_read
from firststrike.model.events.problems import Rejected
from firststrike.model.settings.texts import MeasureKey, Name, Storable, check_distinct

MAX_PARTICIPANTS, MAX_TASKS, MAX_ITEMS = 10_000, 2000, 200
_MAX_SLOTS_CHARACTERS = 16_000
# The key of a questionnaire's score begins with this.
QUESTIONNAIRE = "questionnaire."
_Words = Annotated[str, Field(max_length=2000), Storable]
_Label = Annotated[str, Field(max_length=200), Storable]
_Point = Annotated[float, Field(ge=-1e6, le=1e6)]


class _DesignPart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not None}


class Design(_DesignPart):
    """Who meets which conditions."""

    kind: Literal["within", "between"] = Field(description="Each person meets every condition, or one.")
    conditions: list[Name] = Field(min_length=1, max_length=20)
    participants: int | None = Field(
        None, ge=1, le=MAX_PARTICIPANTS, description="How many places there are."
    )
    hold_minutes: float = Field(60, gt=0, le=1e7, description="How long a silent person keeps their place.")
    completion_url: _Words | None = Field(None, description="Where someone who finishes is sent.")

    @field_validator("conditions")
    @classmethod
    def _are_distinct(cls, conditions: list[str]) -> list[str]:
        check_distinct(conditions, twins="two conditions have the name")
        return conditions

    @field_validator("completion_url")
    @classmethod
    def _is_a_link(cls, url: str | None) -> str | None:
        # Apps send the browser there, so it must not be a script.
        if url and not re.fullmatch(r"(https?://|/)\S+", url):
            raise ValueError(f"{quoted(url)} must be a link that begins with https://, http:// or /")
        return url or None


class Task(_DesignPart):
    """A goal that participants are given, with its right answer."""

    id: Name
    goal: _Words = ""
    oracle: list[_Words] | None = Field(None, max_length=200, description="The right ids.")
    oracle_slots: dict[str, JsonValue] | None = None
    situation: Name | None = None
    practice: bool = False

    @model_validator(mode="before")
    @classmethod
    def _oracle_may_be_one_id_or_call(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if isinstance(given.get("oracle"), str):
            return given | {"oracle": [given["oracle"]]}
        try:
            return with_oracle_read(given)
        except Rejected as rejection:
            raise ValueError(rejection.problem.message) from None

    @model_validator(mode="after")
    def _slots_fit(self) -> Self:
        if self.oracle_slots is not None and self.oracle is None:
            raise ValueError(f"the task {quoted(self.id)} has right slots, but no right answer for them")
        if len(json.dumps(self.oracle_slots, allow_nan=False)) > _MAX_SLOTS_CHARACTERS:
            raise ValueError(f"the slots of {quoted(self.id)} are over {_MAX_SLOTS_CHARACTERS:,} characters")
        return self


class Item(_DesignPart):
    """One question. With `expected` it is an attention check, which is not scored."""

    key: Name
    text: _Words = ""
    reversed: bool = False
    expected: bool | int | float | _Label | None = None


class Questionnaire(_DesignPart):
    """Items on one scale, and how they make a score."""

    key: MeasureKey
    title: _Label = ""
    low: _Point
    high: _Point
    score: Literal["mean", "sum", "percent"]
    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    low_label: _Label = Field("", description="What the low end means, for the widget.")
    high_label: _Label = ""
    better: Literal["higher", "lower", "neither"] = "neither"

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"the scale's low end ({self.low:g}) must be below its high end ({self.high:g})")
        check_distinct((item.key for item in self.items), twins="two items have the key")
        return self

    @property
    def metric(self) -> str:
        """Its score's key among all measures, such as questionnaire.sus."""
        return QUESTIONNAIRE + self.key

    @property
    def scored(self) -> list[Item]:
        """The items that make the score."""
        return [item for item in self.items if item.expected is None]

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest score."""
        if self.score == "percent":
            return 0, 100
        count = len(self.scored) if self.score == "sum" else 1
        return count * self.low, count * self.high


_AGREEMENT = {"low_label": "Strongly disagree", "high_label": "Strongly agree"}
# Only the scoring. The wording is its authors', so the experimenter supplies it.
TEMPLATES = {
    template.key: template
    for template in (
        Questionnaire(
            key="sus",
            title="SUS",
            low=1,
            high=5,
            score="percent",
            items=[Item(key=f"q{number}", reversed=number % 2 == 0) for number in range(1, 11)],
            better="higher",
            **_AGREEMENT,
        ),
        # Without the regression onto SUS.
        Questionnaire(
            key="umux_lite",
            title="UMUX-Lite",
            low=1,
            high=7,
            score="percent",
            items=[Item(key="capabilities"), Item(key="ease")],
            better="higher",
            **_AGREEMENT,
        ),
        # Raw means unweighted.
        Questionnaire(
            key="tlx",
            title="Raw NASA-TLX",
            low=0,
            high=100,
            score="mean",
            items=[
                Item(key=key)
                for key in ("mental", "physical", "temporal", "performance", "effort", "frustration")
            ],
            better="lower",
        ),
    )
}

"""How a study is run: its conditions, tasks and questionnaires. docs/studies.md describes them."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, Self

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
_Page = Annotated[str, Field(max_length=20_000), Storable]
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
    consent: _Page = Field("", description="What the participants' page asks them to agree to.")
    instructions: _Page = Field("", description="What it tells them before the first task.")
    shuffle: bool = Field(True, description="Each person gets a step's tasks in an order of their own.")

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
    """One question. It is on its questionnaire's scale unless it has `choices` or a `type`.

    With `expected` it is an attention check. The choices "conditions" ask which of them the person preferred.
    """

    key: Name
    text: _Words = ""
    reversed: bool = False
    expected: bool | int | float | _Label | None = None
    choices: Literal["conditions"] | Annotated[list[Name], Field(min_length=2, max_length=300)] | None = None
    type: Literal["number", "text"] | None = None

    @field_validator("choices", mode="before")
    @classmethod
    def _offer_a_choice(cls, choices: Any) -> Any:
        if choices != "conditions" and not (isinstance(choices, list) and len(choices) > 1):
            raise ValueError('give a list of two or more choices, or "conditions"')
        return choices

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.choices and self.type:
            raise ValueError(f"the item {quoted(self.key)} can have choices or a type, but not both")
        if self.reversed and not self.is_on_the_scale:
            raise ValueError(f"the item {quoted(self.key)} is not on the scale, so it can't be reversed")
        return self

    @property
    def is_on_the_scale(self) -> bool:
        """Whether it is answered with a point from `low` to `high`."""
        return not (self.choices or self.type)


class Scale(NamedTuple):
    """The points that items are answered with, and how they make a score."""

    low: float
    high: float
    score: Literal["mean", "sum", "percent"]


class Score(NamedTuple):
    """A questionnaire's whole score, or that of one of its `scales`. `metric` is its key among all measures."""

    metric: str
    label: str
    items: list[Item]
    scale: Scale

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest that it can be."""
        if self.scale.score == "percent":
            return 0, 100
        count = len(self.items) if self.scale.score == "sum" else 1
        return count * self.scale.low, count * self.scale.high


class Questionnaire(_DesignPart):
    """Items, when they are asked, and how they are scored. It needs a scale only if some item is on it."""

    key: MeasureKey
    title: _Label = ""
    when: Literal["start", "condition", "end"] = "condition"
    low: _Point | None = None
    high: _Point | None = None
    score: Literal["mean", "sum", "percent"] | None = None
    items: list[Item] = Field(min_length=1, max_length=MAX_ITEMS)
    scales: dict[MeasureKey, list[Name]] = Field({}, max_length=20, description="Items scored apart too.")
    low_label: _Label = Field("", description="What the low end means, for the widget.")
    high_label: _Label = ""
    better: Literal["higher", "lower", "neither"] = "neither"

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        check_distinct((item.key for item in self.items), twins="two items have the key")
        if not self.scale and (item := next((item for item in self.items if item.is_on_the_scale), None)):
            raise ValueError(
                f"the item {quoted(item.key)} has no choices or type, so give low, high and score"
            )
        if self.scale and self.scale.low >= self.scale.high:
            raise ValueError(f"the scale's low end ({self.low:g}) must be below its high end ({self.high:g})")
        scored = {item.key for item in self.scored}
        for name, keys in self.scales.items():
            if not keys or not scored.issuperset(keys):
                stray = f", and {quoted(min(set(keys) - scored))} is not one" if keys else ""
                raise ValueError(f"the subscale {quoted(name)} must list scored items{stray}")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _asks_a_preference_last(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        form = validate(given)
        if form.when == "end" or all(item.choices != "conditions" for item in form.items):
            return form
        if "when" in form.model_fields_set:
            raise ValueError("a preference among the conditions can be asked only at the end")
        return form.model_copy(update={"when": "end"})

    @property
    def scale(self) -> Scale | None:
        """None if it has only choices, numbers and texts."""
        if self.low is None or self.high is None or self.score is None:
            return None
        return Scale(self.low, self.high, self.score)

    def as_asked(self) -> dict[str, Any]:
        """All that a participant's browser may know of it. Nothing gives an attention check away."""
        shown: dict[str, Any] = dict.fromkeys(
            ("key", "title", "low", "high", "low_label", "high_label"), True
        )
        items = {"items": {"__all__": {"key", "text", "choices", "type"}}}
        return self.model_dump(include={**shown, **items}, exclude_none=True)

    @property
    def scored(self) -> list[Item]:
        """The items that make the score."""
        return [item for item in self.items if item.is_on_the_scale and item.expected is None]

    @property
    def scores(self) -> list[Score]:
        """The whole score, then those of its subscales. With no scored item it has none."""
        scale, metric, label = self.scale, QUESTIONNAIRE + self.key, self.title or self.key
        if not (scale and self.scored):
            return []
        scores = [Score(metric, label, self.scored, scale)]
        for name, keys in self.scales.items():
            items = [item for item in self.scored if item.key in keys]
            scores.append(Score(f"{metric}.{name}", f"{label}: {name}", items, scale))
        return scores


_AGREEMENT = {"low_label": "Strongly disagree", "high_label": "Strongly agree"}
# A published scale has only its scoring. The wording is its authors', so the experimenter supplies it.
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
        Questionnaire(
            key="opening",
            title="Opening questions",
            when="start",
            items=[
                Item(key="age", text="How old are you, in years?", type="number"),
                Item(
                    key="use",
                    text="How often do you use a chatbot or a voice assistant?",
                    choices=["Never", "Less than once a week", "Every week", "Every day"],
                ),
            ],
        ),
        Questionnaire(
            key="preference",
            title="Preference",
            when="end",
            items=[
                Item(key="preferred", text="Which did you prefer?", choices="conditions"),
                Item(key="why", text="Why?", type="text"),
            ],
        ),
    )
}

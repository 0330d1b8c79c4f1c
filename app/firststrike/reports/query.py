"""The filters and overrides that every reading route and command shares."""

import re
from datetime import datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from firststrike.errors import BadInput
from firststrike.evaluation.selection import Filters, Weight
from firststrike.events.problems import Rejected
from firststrike.events.times import read_time
from firststrike.settings import MAX_TOP_N, Oracle, describe_invalid

FilterField = Literal["condition", "situation", "participant", "session", "parser_version", "repertoire_size"]
FILTER_FIELDS: tuple[FilterField, ...] = (
    "condition",
    "situation",
    "participant",
    "session",
    "parser_version",
    "repertoire_size",
)
Grouping = Literal["condition", "situation", "participant", "parser_version", "day", "repertoire_size"]
# An unescaped "+" in a URL arrives as a space.
_LOST_PLUS = re.compile(r"(?<=\d)(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")


class Query(BaseModel):
    model_config = ConfigDict(validate_by_name=True, allow_inf_nan=False)
    FILTERS: ClassVar = (*FILTER_FIELDS, "without", "from", "to")

    condition: list[str] = []
    situation: list[str] = []
    participant: list[str] = []
    session: list[str] = []
    parser_version: list[str] = []
    repertoire_size: list[Annotated[int, Field(ge=0, lt=2**31)]] = []
    without: list[FilterField] = Field([], description="Also allow events that lack this field.")
    start: str | None = Field(
        None, alias="from", description="Inclusive; a date or time, in the study's zone."
    )
    end: str | None = Field(None, alias="to", description="Exclusive.")
    top_n: int | None = Field(None, ge=1, le=MAX_TOP_N)
    oracle: Oracle | None = None
    weight: Weight = Field("pooled", description="participant gives the mean of each person's own value.")
    anonymous: bool = Field(
        False, description="For sharing: drop texts and metadata, and rename participants."
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Forms send every field, filled or not."""
        return {
            name: [item for item in value if item != ""] if isinstance(value, list) else value
            for name, value in given.items()
            if value not in ("", None)
        }

    def filters(self, timezone: str) -> Filters:
        values = {name: [*getattr(self, name), *([None] * (name in self.without))] for name in FILTER_FIELDS}
        start, end = _instant(self.start, timezone, "from"), _instant(self.end, timezone, "to")
        if start and end and start > end:
            raise BadInput("bad_filter", f"from ({self.start}) is after to ({self.end}).")
        return Filters({name: allowed for name, allowed in values.items() if allowed}, start, end)

    def pairs(self) -> list[tuple[str, str]]:
        """The shared filters and overrides as they stand in a URL."""
        given = self.model_dump(by_alias=True, exclude_defaults=True, include=set(Query.model_fields))
        return [
            (name, str(item))
            for name, value in given.items()
            for item in (value if isinstance(value, list) else [value])
        ]


def make_query(**given: Any) -> Query:
    try:
        return Query.model_validate(given)
    except ValidationError as error:
        raise BadInput("bad_filter", describe_invalid(error)) from None


def _instant(text: str | None, timezone: str, name: str) -> datetime | None:
    try:
        return None if text is None else read_time(_LOST_PLUS.sub(r"\1+\2", text), timezone, name)
    except Rejected as rejection:
        raise BadInput("bad_filter", rejection.problem.message) from None

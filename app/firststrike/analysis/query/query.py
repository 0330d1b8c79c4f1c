"""The filters and overrides that every reading route, page, command and Python call shares.

Commands import this to list their options, so it must stay free of Polars, which is slow to load.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, Any, Literal

import pydantic

from firststrike.errors import BadInput, Invalid, quoted, unknown
from firststrike.lazy import cached_property
from firststrike.model.dimensions import Value, dimension, is_dimension, is_key, read_value, value_type
from firststrike.model.events.fields import DIMENSIONS
from firststrike.model.events.problems import Rejected
from firststrike.model.settings.study import MAX_TOP_N, Oracle
from firststrike.model.times import read_time

Weight = Literal["pooled", "participant"]
Over = Literal["auto", "participants"]
# An unescaped "+" in a URL arrives as a space.
_LOST_PLUS = re.compile(r"(?<=\d)(:\d\d(?:\.\d+)?) (\d\d(?::?\d\d)?)$")


@dataclass(frozen=True)
class Parameter:
    """One thing that a query can say: a URL's parameter, a command's option, and a keyword in Python."""

    name: str
    type: Any
    meaning: str
    is_repeatable: bool = False

    @cached_property
    def adapter(self) -> pydantic.TypeAdapter[Any]:
        """Checks and documents one value."""
        return pydantic.TypeAdapter(self.type, config=pydantic.ConfigDict(coerce_numbers_to_str=True))

    def read(self, value: object) -> Any:
        """The value in its own type. Raises `BadInput`."""
        try:
            return self.adapter.validate_python(value)
        except pydantic.ValidationError as error:
            message = f"{self.name}: {error.errors()[0]['msg']}, not {quoted(value)}."
            fault = {**error.errors()[0], "loc": (self.name,)}
            raise Invalid("bad_parameter", message, fault=fault) from None


_FILTERS = (
    Parameter(name, value_type(declared), f"Only this {declared.label.lower()}.", is_repeatable=True)
    for name, declared in DIMENSIONS.items()
)
PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        *_FILTERS,
        Parameter("without", str, "Allow the events that lack this dimension.", is_repeatable=True),
        Parameter("from", str, "From this date or time, inclusive; in the study's zone."),
        Parameter("to", str, "Up to this date or time, exclusive."),
        Parameter("top_n", Annotated[int, pydantic.Field(ge=1, le=MAX_TOP_N)], "Override the study's top_n."),
        Parameter("oracle", Oracle, "Override the study's oracle: auto, labels or accepted."),
        Parameter("weight", Weight, "pooled, or participant for the mean of each person's own value."),
        Parameter("over", Over, "auto allows for the tasks too; participants holds the tasks fixed."),
        Parameter("anonymous", bool, "For sharing: hide what was typed, and rename people."),
    )
}


def is_parameter(name: str) -> bool:
    """Whether a query can say it. Any key of the metadata or the answers is a filter."""
    return name in PARAMETERS or is_key(name)


def check_parameter(name: str) -> None:
    """Raises `BadInput` for an unknown name: a typo must not give the wrong figures."""
    if not is_parameter(name):
        raise BadInput(
            "bad_parameter", unknown(name, "a filter", [*PARAMETERS, "metadata.KEY", "answers.ITEM"])
        )


@dataclass(frozen=True, kw_only=True)
class Query:
    """Which part of a study is wanted, and how it is to be counted.

    Attributes:
        where: The values allowed in each dimension.
        start, end: As the user wrote them, since reading them takes the study's time zone.
    """

    where: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    start: str | None = None
    end: str | None = None
    top_n: int | None = None
    oracle: Oracle | None = None
    weight: Weight = "pooled"
    over: Over = "auto"
    anonymous: bool = False

    def only(self, name: str, value: Value) -> "Query":
        """This query, with one value in the place of whatever it allowed in that dimension."""
        return replace(self, where={**self.where, name: [value]})

    def span(self, timezone: str) -> tuple[datetime | None, datetime | None]:
        """The instants of `start` and `end`. Raises `BadInput`."""
        start = _instant(self.start, timezone, "from")
        end = _instant(self.end, timezone, "to")
        if start and end and start > end:
            raise BadInput("bad_filter", f"The from date ({self.start}) is after the to date ({self.end}).")
        return start, end

    def filter_pairs(self) -> list[tuple[str, str]]:
        """The filters, as they stand in a URL."""
        pairs = [
            ("without", name) if value is None else (name, str(value))
            for name, allowed in self.where.items()
            for value in allowed
        ]
        return pairs + [(name, text) for name, text in (("from", self.start), ("to", self.end)) if text]

    def pairs(self) -> list[tuple[str, str]]:
        """The whole query, as it stands in a URL. `read_query` reads it back."""
        overrides = {name: getattr(self, name) for name in ("top_n", "oracle", "weight", "over", "anonymous")}
        changed = [
            (name, str(value).lower()) for name, value in overrides.items() if value != getattr(Query, name)
        ]
        return self.filter_pairs() + changed


def read_query(pairs: Iterable[tuple[str, object]]) -> Query:
    """Raises `BadInput` for a bad value or an unknown name."""
    where: dict[str, list[Value]] = {}
    options: dict[str, Any] = {}
    for name, given in pairs:
        # Forms send every field, filled or not.
        if given == "":
            continue
        check_parameter(name)
        if name == "without":
            where.setdefault(dimension(str(given)).name, []).append(None)
        elif is_dimension(name):
            where.setdefault(name, []).append(read_value(name, given))
        else:
            options[name] = PARAMETERS[name].read(given)
    return Query(where=where, start=options.pop("from", None), end=options.pop("to", None), **options)


def read_dimensions(names: Iterable[str]) -> list[str]:
    """The names to group by, each once. Raises `BadInput` for one that is no dimension."""
    try:
        return list(dict.fromkeys(dimension(name).name for name in names if name != ""))
    except BadInput as refusal:
        raise BadInput(refusal.code, f"Can't group by that: {refusal.message}") from None


def _instant(text: str | None, timezone: str, name: str) -> datetime | None:
    if text is None:
        return None
    try:
        return read_time(_LOST_PLUS.sub(r"\1+\2", text), timezone, name)
    except Rejected:
        message = (
            f"The {name} date {quoted(text)} can't be read. Write it like 2026-03-01 or 2026-03-01T09:30."
        )
        raise BadInput("bad_filter", message) from None

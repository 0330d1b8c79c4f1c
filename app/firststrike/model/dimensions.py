"""What figures can be grouped and filtered by: some fields of an event, any key of its metadata, and any answer."""

import re
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Any

import pydantic
from pydantic_core import to_json

from firststrike.errors import BadInput, Invalid, quoted, unknown
from firststrike.model.events.fields import DIMENSIONS, Field, Kind, Privacy

METADATA, ANSWERS = "metadata.", "answers."
# A value of a dimension. None stands for its absence.
Value = str | int | date | None
_WHOLE_NUMBER = Annotated[int, pydantic.Field(ge=0, lt=2**31)]
_TYPES: dict[Kind, Any] = {
    Kind.NAME: str,
    Kind.COUNT: _WHOLE_NUMBER,
    Kind.FROM_ONE: _WHOLE_NUMBER,
    Kind.DATE: date,
}
_ADAPTERS = {kind: pydantic.TypeAdapter[Any](held_as) for kind, held_as in _TYPES.items()}
# From here on, JSON writes a whole number with an exponent.
_LEAST_WITH_EXPONENT = 1e21


def is_metadata(name: str) -> bool:
    """Whether the name is of the form metadata.KEY."""
    return name.startswith(METADATA) and name != METADATA


def is_answer(name: str) -> bool:
    """Whether the name is of the form answers.ITEM."""
    return name.startswith(ANSWERS) and name != ANSWERS


def is_key(name: str) -> bool:
    """Whether it is of the metadata or the answers. Such a dimension is found in the log, and holds text."""
    return is_metadata(name) or is_answer(name)


def is_dimension(name: str) -> bool:
    """Going by the name alone. Only a log can tell whether any event has that key."""
    return name in DIMENSIONS or is_key(name)


def dimension(name: str) -> Field:
    """The field of that name, or one that stands for a key. Raises `BadInput`."""
    if name in DIMENSIONS:
        return DIMENSIONS[name]
    if is_answer(name):
        return Field(name=name, kind=Kind.NAME, meaning="The participant's answer.", privacy=Privacy.ANSWERS)
    if not is_metadata(name):
        message = unknown(name, "a dimension", DIMENSIONS)
        raise BadInput("bad_parameter", f"{message} Others are written metadata.KEY or answers.ITEM.")
    return Field(name=name, kind=Kind.NAME, meaning="From the metadata.", privacy=Privacy.DROPPED)


def value_type(field: Field) -> Any:
    """What a dimension's values are checked as."""
    return _TYPES[field.kind]


def read_value(name: str, given: object) -> Value:
    """A value of the dimension, in its own type. Raises `BadInput`."""
    if isinstance(given, bool | int | float):
        given = as_text(given)
    try:
        value: Value = _ADAPTERS[dimension(name).kind].validate_python(given)
    except pydantic.ValidationError as error:
        fault = {**error.errors()[0], "loc": (name,)}
        raise Invalid("bad_parameter", f"{name}: {fault['msg']}, not {quoted(given)}.", fault=fault) from None
    return value


def as_text(value: str | bool | float) -> str:
    """In JSON's spelling, so that 7, 7.0 and "7" are one value."""
    if isinstance(value, str) or type(value) is int:
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < _LEAST_WITH_EXPONENT:
        return str(int(value))
    return to_json(value).decode()


def in_jsons_spelling(text: str) -> str:
    """A number or a truth that was typed, as `as_text` writes it. Any other text stays as it is."""
    if text.lower() in ("true", "false"):
        return text.lower()
    return as_text(float(text)) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", text) else text


def metadata_values(metadata: dict[str, Any], prefix: str = METADATA) -> Iterator[tuple[str, str]]:
    """Each dimension in an event's metadata, with its value. A list is none, and an empty text is no value."""
    for key, value in metadata.items():
        if isinstance(value, dict):
            yield from metadata_values(value, f"{prefix}{key}.")
        elif key and isinstance(value, str | int | float) and value != "":
            yield prefix + key, as_text(value)

"""What typed results are made of, and how they become JSON."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import Field, GetPydanticSchema, PlainSerializer, TypeAdapter
from pydantic.json_schema import SkipJsonSchema

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Note:
    """Something that a reader of a figure should know. Logic reads `code`; only people read `text`."""

    code: str
    text: str

    def __str__(self) -> str:
        return self.text


# In JSON a note is its text.
Notes = list[Annotated[Note, PlainSerializer(str, return_type=str)]]
# A part of a result that stays out of its JSON.
Internal = Annotated[
    _T, GetPydanticSchema(lambda _, handler: handler(Any)), SkipJsonSchema(), Field(exclude=True)
]


def as_plain(result: object) -> Any:
    """A result as the dicts, lists and scalars of its JSON."""
    return TypeAdapter(type(result)).dump_python(result, mode="json", by_alias=True)

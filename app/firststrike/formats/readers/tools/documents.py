"""What the readers of other tools' JSON share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from firststrike.errors import quoted
from firststrike.events.batch import as_sent
from firststrike.events.problems import Problem, Unreadable
from firststrike.formats.readers.json_stream import read_stream
from firststrike.formats.readers.reader import Reading, Sent
from firststrike.formats.readers.sources import Source


class Foreign(BaseModel):
    """Another tool's record. Unknown keys and nulls are ignored, and a number may stand for a name."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if isinstance(given, dict) and None in given.values():
            return {key: value for key, value in given.items() if value is not None}
        return given


Shape = TypeVar("Shape", bound=Foreign)


def damaged(record: Any, message: str, *, code: str = "invalid_value") -> Unreadable:
    """Stands in for a record that can't be read, so that it is refused like any bad event."""
    return Unreadable(as_sent(record), Problem(code, None, message))


def parsed_as(shape: type[Shape], record: Any, *, what: str) -> Shape | Unreadable:
    """`what` begins the message, as in "The span is damaged: ..."."""
    if isinstance(record, Unreadable):
        return record
    try:
        return shape.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
    where = ".".join(map(str, fault["loc"])) or "it"
    if fault["type"] == "missing":
        return damaged(record, f"{what} is damaged: it has no {where}.", code="missing_field")
    # These may hold what people typed, or a system prompt, which have no place in a message that is kept.
    value = fault["input"]
    may_be_private = isinstance(value, list | dict) or "attributes" in fault["loc"]
    cause = "has the wrong form" if may_be_private else f"can't be {quoted(value)}"
    return damaged(record, f"{what} is damaged: {where} {cause}.")


def documents(source: Source) -> Iterator[tuple[str, Any]]:
    """Each line of JSON Lines, or item of an array, with its place. A broken one is `Unreadable`."""
    with source.open_text() as stream:
        for line, value in read_stream(stream):
            yield f"{source.name}, line {line}", value


def read_together(
    source: Source,
    alike: Sequence[Source],
    *,
    events: Callable[[Sequence[Source], Reading], Iterator[Sent]],
    description: str,
    unit: str,
    no_outcome: str | None = None,
    from_context: Sequence[str] = (),
) -> Reading | None:
    """The first of the files reads them all, since records that belong together may be in any of them."""
    first, *others = dict.fromkeys(alike)
    if source.path != first.path:
        return None
    company = f", read together with {', '.join(other.name for other in others)}" if others else ""
    reading = Reading(
        name=source.name,
        description=description + company,
        events=lambda: events([source, *others], reading),
        unit=unit,
        no_outcome=no_outcome,
        from_context=from_context,
    )
    return reading

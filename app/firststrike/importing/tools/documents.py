"""What the readers of other tools' logs share."""

import heapq
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from firststrike.errors import quoted
from firststrike.importing.options import Options
from firststrike.importing.reader import Reader, Reading, Sent
from firststrike.importing.sources.json_stream import read_stream
from firststrike.importing.sources.opening import Source
from firststrike.model.events.batch import as_sent
from firststrike.model.events.problems import Problem, Rejected, Unreadable

_ITEMS_IN_MEMORY = 200_000
_ITEMS_A_READ = 1000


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
Item = TypeVar("Item")


def parsed_as(shape: type[Shape], record: Any, *, what: str) -> Shape | Unreadable:
    """`what` begins the message, as in "The span is damaged: ...". A shape's own checks raise `Rejected`."""
    if isinstance(record, Unreadable):
        return record
    try:
        return shape.model_validate(record)
    except Rejected as rejection:
        return Unreadable(as_sent(record), rejection.problem)
    except ValidationError as error:
        fault = error.errors()[0]
    where, value = ".".join(map(str, fault["loc"])) or "it", fault["input"]
    code, cause = "invalid_value", f"{where} has the wrong form"
    if fault["type"] == "missing":
        code, cause = "missing_field", f"it has no {where}"
    # These may hold what people typed, or a system prompt, which have no place in a message that is kept.
    elif not isinstance(value, list | dict) and "attributes" not in fault["loc"]:
        cause = f"{where} can't be {quoted(value)}"
    return Unreadable(as_sent(record), Problem(code, None, f"{what} is damaged: {cause}."))


def documents(*sources: Source) -> Iterator[tuple[str, Any]]:
    """Each line of JSON Lines, or item of an array, with its place. A broken one is `Unreadable`."""
    for source in sources:
        with source.open_text() as stream:
            for line, value in read_stream(stream, ends_at_a_huge_one=True):
                yield f"{source.name}, line {line}", value


@dataclass(kw_only=True, eq=False)
class ToolLog(Reading):
    """The files of one log. It holds the damaged records, which are reported after the events."""

    sources: Sequence[Source]
    damaged: list[Sent] = field(default_factory=list)

    def parsed(self, shape: type[Shape], record: Any, place: str, *, what: str) -> Shape | None:
        """None if the record is damaged."""
        parsed = parsed_as(shape, record, what=what)
        if not isinstance(parsed, Unreadable):
            return parsed
        self.damaged.append(Sent(place, parsed))
        return None


def tool_reader(
    events: Callable[[ToolLog], Iterator[Sent]],
    *,
    recognizes: Callable[[Source], bool],
    description: str,
    unit: str,
    limits: str,
    no_outcome: str | None = None,
    from_context: Sequence[str] = (),
) -> Reader:
    """The first file reads them all, since records that belong together may be in any of them.

    `limits` says what such a log can't tell, and `no_outcome` what its silence means. `Reading` explains the rest.
    """

    def read(source: Source, alike: Sequence[Source], _: Options) -> Reading | None:
        first, *others = dict.fromkeys(alike)
        if source.path != first.path:
            return None

        def all_events() -> Iterator[Sent]:
            log.say(limits)
            for sent in events(log):
                is_silent = no_outcome and not (sent.event.get("type") or sent.event.get("outcome"))
                yield sent._replace(event=sent.event | {"no_outcome": no_outcome}) if is_silent else sent
            yield from log.damaged

        company = f", read together with {', '.join(other.name for other in others)}" if others else ""
        log = ToolLog(
            sources=[source, *others],
            name=source.name,
            description=description + company,
            events=all_events,
            unit=unit,
            from_context=from_context,
        )
        return log

    return Reader(recognizes, read)


def grouped(
    items: Iterable[Item], key: Callable[[Item], str], order: Callable[[Item], Any] = lambda _: 0
) -> Iterator[tuple[str, Iterator[Item]]]:
    """As `groupby` after a stable sort by `key` and then by `order`, for more items than fit in memory."""

    def rank(item: Item) -> tuple[str, Any]:
        return key(item), order(item)

    remaining, parts = iter(items), []
    with ExitStack() as stack:
        while part := sorted(islice(remaining, _ITEMS_IN_MEMORY), key=rank):
            file = stack.enter_context(TemporaryFile())
            for start in range(0, len(part), _ITEMS_A_READ):
                pickle.dump(part[start : start + _ITEMS_A_READ], file)
            part.clear()
            parts.append(_read_back(file))
        yield from groupby(heapq.merge(*parts, key=rank), key)


def _read_back(file: IO[bytes]) -> Iterator[Any]:
    end = file.tell()
    file.seek(0)
    while file.tell() < end:
        yield from pickle.load(file)

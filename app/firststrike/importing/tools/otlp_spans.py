"""Takes the spans out of an OTLP request in its JSON form, within the limits on a request."""

import base64
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, FailFast, Field, SkipValidation, TypeAdapter, ValidateAs
from pydantic.alias_generators import to_camel

from firststrike.errors import TooLarge
from firststrike.importing.sources.json_stream import MOST_VALUES, count_values
from firststrike.importing.tools.documents import Foreign, parsed_as
from firststrike.model.events.batch import as_sent
from firststrike.model.events.problems import Rejected, Unreadable
from firststrike.model.events.schema import MAX_BODY_BYTES, MAX_EVENTS_PER_REQUEST

Attributes = dict[str, Any]
_SCALARS = {
    name: TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validator.validate_python
    for name, kind in (("string", str), ("bool", bool), ("int", int), ("double", float))
}


def too_large(place: str = "") -> TooLarge:
    """The refusal of the request at this place in a file, or of one that was posted."""
    limits = f"A request holds at most {MOST_VALUES:,} values and 20 MB, counting what each span inherits."
    return TooLarge("too_large", f"{place}: {limits}".removeprefix(": "))


def refuse_too_many(request: Any, parts_of: Callable[[Any, str], Any], place: str = "") -> None:
    """A request may hold as many spans as another may hold events. It needs no more resources or scopes."""
    level = [request]
    for name in ("resource_spans", "scope_spans", "spans"):
        lists = [parts_of(holder, name) for holder in level]
        if sum(map(len, lists)) > MAX_EVENTS_PER_REQUEST:
            limit = f"A request holds at most {MAX_EVENTS_PER_REQUEST:,} {name.replace('_', ' ')}."
            raise TooLarge("too_many_events", f"{place}: {limit}".removeprefix(": "))
        level = [part for parts in lists for part in parts]


def spend(shares: dict[str, float], place: str, made: Any) -> None:
    """Counts what is made of a span toward its request's limits, since thousands may inherit one large value."""
    request, text = place.rpartition(", span ")[0], as_sent(made)
    share = max(len(text) / MAX_BODY_BYTES, count_values(text) / MOST_VALUES)
    shares[request] = shares.get(request, 0) + share
    if shares[request] > 1:
        raise too_large(request)


def _id_of(size: int) -> AfterValidator:
    def in_hex(text: str) -> str:
        # OTLP's JSON has hex, but protobuf's own mapping to JSON gives base64.
        raw = bytes.fromhex(text) if len(text) == 2 * size else base64.b64decode(text, validate=True)
        if len(raw) != size:
            raise ValueError
        return raw.hex()

    return AfterValidator(in_hex)


class _Message(Foreign):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


def _plain(value: Any) -> Any:
    """A model for each value would take many times the time and memory."""
    for name, given in value.items():
        kind = None if given is None else name.removesuffix("Value").removesuffix("_value")
        if kind in _SCALARS:
            return _SCALARS[kind](given)
        if kind == "array":
            return list(map(_plain, given.get("values") or ()))
        if kind == "kvlist":
            return _as_dict(list(map(_pair, given.get("values") or ())))
    return None


def _pair(given: Any) -> tuple[str, Any]:
    try:
        return _SCALARS["string"](given.get("key", "")), _plain(given.get("value") or {})
    except (AttributeError, TypeError, RecursionError):
        raise ValueError from None


def _as_dict(pairs: list[tuple[str, Any]]) -> Attributes:
    return {key: value for key, value in pairs if value is not None}


_Pairs = Annotated[list[Annotated[Any, AfterValidator(_pair)]], FailFast()]
_Attributes = Annotated[Attributes, ValidateAs(_Pairs, _as_dict)]


class _Resource(_Message):
    attributes: _Attributes = Field(default_factory=dict)


class Span(_Message):
    """`resource` has the attributes of the program that made it. Times are Unix times in nanoseconds, or 0."""

    trace_id: Annotated[str, _id_of(16)]
    span_id: Annotated[str, _id_of(8)]
    parent_span_id: Annotated[str, _id_of(8)] | Annotated[str, Field(max_length=0)] = ""
    start_time_unix_nano: int = Field(0, ge=0, lt=2**64)
    end_time_unix_nano: int = Field(0, ge=0, lt=2**64)
    attributes: _Attributes = Field(default_factory=dict)
    dropped_attributes_count: int = 0
    status: dict[str, Any] = Field(default_factory=dict)
    resource: SkipValidation[Attributes] = Field(default_factory=dict)

    @property
    def lost_attributes(self) -> bool:
        """Whether it had more than the exporter's limit."""
        return self.dropped_attributes_count > 0


def _listed(holder: Any, name: str) -> list[Any]:
    """A list within a part of a request, under either spelling of its name."""
    parts = holder.get(to_camel(name), holder.get(name)) if isinstance(holder, dict) else False
    if not isinstance(parts, list | None):
        raise Rejected("invalid_value", None, f"The request is damaged: {to_camel(name)} has the wrong form.")
    return parts or []


def request_spans(request: Any, place: str = "") -> Iterator[Span | Unreadable]:
    """Raises `TooLarge`, or `Rejected` if the request itself is damaged. A damaged span costs no other.

    In a file, which has a `place`, its source is a request of its own, so that it can be mended and imported.
    """
    if isinstance(request, Unreadable):
        raise too_large(place) if request.problem.code == "too_large" else Rejected(*request.problem)
    refuse_too_many(request, _listed, place)
    for group in _listed(request, "resource_spans"):
        resource = group.get("resource") or {}
        program = parsed_as(_Resource, resource, what="Its resource")
        for given in (given for scope in _listed(group, "scope_spans") for given in _listed(scope, "spans")):
            name = given.get("spanId") if isinstance(given, dict) else None
            span = parsed_as(Span, given, what=f"The span {str(name)[:32]}" if name else "A span")
            if isinstance(program, Unreadable):
                span = program
            elif isinstance(span, Span):
                span.resource = program.attributes
            if isinstance(span, Unreadable):
                # A rejected post is kept, but a span may hold the history of a conversation.
                alone = {"resource": resource, "scopeSpans": [{"spans": [given]}]}
                span = span._replace(source=as_sent({"resourceSpans": [alone]}) if place else "")
            yield span

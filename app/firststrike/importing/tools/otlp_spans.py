"""Takes the spans out of an OTLP request in its JSON form."""

import base64
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, SkipValidation, ValidateAs
from pydantic.alias_generators import to_camel

from firststrike.importing.tools.documents import Foreign, parsed_as
from firststrike.model.events.batch import as_sent
from firststrike.model.events.problems import Unreadable

Attributes = dict[str, Any]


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


class _Value(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    array_value: "_List | None" = None
    kvlist_value: "_Pairs | None" = None

    def plain(self) -> Any:
        if self.array_value:
            return [item.plain() for item in self.array_value.values]
        if self.kvlist_value:
            return _as_dict(self.kvlist_value.values)
        scalars = (self.string_value, self.bool_value, self.int_value, self.double_value)
        return next((value for value in scalars if value is not None), None)


class _KeyValue(_Message):
    key: str = ""
    value: _Value | None = None


class _List(_Message):
    values: list[_Value] = Field(default_factory=list)


class _Pairs(_Message):
    values: list[_KeyValue] = Field(default_factory=list)


def _as_dict(pairs: list[_KeyValue]) -> Attributes:
    plain = ((pair.key, pair.value.plain()) for pair in pairs if pair.value)
    return {key: value for key, value in plain if value is not None}


_Attributes = Annotated[Attributes, ValidateAs(list[_KeyValue], _as_dict)]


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


class _Scope(_Message):
    # Each is read by itself, so that a damaged one costs no other.
    spans: list[Any] = Field(default_factory=list)


class _ResourceSpans(_Message):
    resource: Any = Field(default_factory=dict)
    scope_spans: list[_Scope] = Field(default_factory=list)


class Request(_Message):
    """What an exporter posts, and what each line of its file holds."""

    resource_spans: list[_ResourceSpans] = Field(default_factory=list)

    def count(self) -> int:
        """How many spans it has."""
        return sum(len(scope.spans) for group in self.resource_spans for scope in group.scope_spans)

    def spans(self, *, keep_sources: bool) -> Iterator[Span | Unreadable]:
        """With `keep_sources`, a damaged one's source is a request of its own, so that it can be mended and imported."""
        for group in self.resource_spans:
            program = parsed_as(_Resource, group.resource, what="Its resource")
            for given in (given for scope in group.scope_spans for given in scope.spans):
                name = given.get("spanId") if isinstance(given, dict) else None
                span = parsed_as(Span, given, what=f"The span {str(name)[:32]}" if name else "A span")
                if isinstance(program, Unreadable):
                    span = program
                elif isinstance(span, Span):
                    span.resource = program.attributes
                if isinstance(span, Unreadable):
                    alone = {"resource": group.resource, "scopeSpans": [{"spans": [given]}]}
                    span = span._replace(source=as_sent({"resourceSpans": [alone]}) if keep_sources else "")
                yield span

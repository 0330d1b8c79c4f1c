"""OTLP over HTTP: requests and replies, in protobuf or JSON. Protobuf is loaded only when a request has it."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from firststrike.errors import Undecodable
from firststrike.importing.reader import Sent
from firststrike.importing.sources.json_stream import MOST_VALUES, count_values, parse_value
from firststrike.importing.tools.otlp_spans import Span, refuse_too_many, request_spans, too_large
from firststrike.importing.tools.otlp_traces import FROM_CONTEXT, Draft, drafts, events_of, late_spans
from firststrike.model.events.batch import Batch, Receipt, check_batch
from firststrike.model.events.problems import Rejected, Unreadable
from firststrike.model.events.span_notes import SPAN_NOTES, SpanNote
from firststrike.model.events.tidy import storable
from firststrike.model.settings.study import Settings

TRACES = "/otlp/v1/traces"
PROTOBUF = "application/x-protobuf"
# google.rpc.Code, by the status that goes with it.
_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 413: 8, 429: 8, 503: 14}
_UNKNOWN = 2
# Protobuf's wire types. A fixed one is given with its size.
_VARINT, _DELIMITED, _FIXED = 0, 2, {1: 8, 5: 4}
_REJECTIONS_NAMED = 3


def is_protobuf(request: Request) -> bool:
    """Anything else is taken for JSON."""
    return "protobuf" in request.headers.get("content-type", "").lower()


def check(body: bytes, settings: Settings, *, as_protobuf: bool) -> Batch:
    """The events that a request's spans come to."""
    spans = _spans(body, as_protobuf)
    sent = [Sent("", span) for span in spans if isinstance(span, Unreadable)]
    traces: dict[str, list[Draft]] = {}
    shares: dict[str, float] = {}
    for draft in drafts((("", span) for span in spans if not isinstance(span, Unreadable)), shares):
        traces.setdefault(draft.trace, []).append(draft)
    dropped: Counter[SpanNote] = Counter()
    for trace in traces.values():
        sent += events_of(trace, dropped, shares)
    batch = check_batch([item.event for item in sent], settings)
    batch.warn(item.warnings for item in sent)
    batch.dropped.update({note.code: count for note, count in dropped.items()})
    batch.from_context = FROM_CONTEXT
    batch.late = [span for trace in traces.values() for span in late_spans(trace)]
    return batch


def _spans(body: bytes, as_protobuf: bool) -> list[Span | Unreadable]:
    # Values are counted before they are parsed, since each then takes up to a hundred times its size.
    room = MOST_VALUES - count_values(body.decode("latin-1"))
    if room < 0:
        raise too_large()
    request = (
        _from_protobuf(body, room)
        if as_protobuf
        else parse_value(body.decode(json.detect_encoding(body), "replace"))
    )
    try:
        return list(request_spans(request))
    except Rejected as rejection:
        raise Undecodable(rejection.problem.code, rejection.problem.message) from None


def _from_protobuf(body: bytes, room: int) -> Any:
    """The request in its JSON form, if it has no more than `room` fields."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        if len(body) > room:
            _room_left(body, 0, len(body), ExportTraceServiceRequest.DESCRIPTOR, room)
        message = ExportTraceServiceRequest.FromString(body)
    except (DecodeError, LookupError, RecursionError):
        raise Undecodable(
            "invalid_protobuf", "The body is not an ExportTraceServiceRequest in protobuf."
        ) from None
    refuse_too_many(message, getattr)
    return MessageToDict(message)


def _room_left(body: bytes, at: int, end: int, message_type: Any, room: int) -> int:
    """Takes a message's fields from `room`, without building it. Protobuf's own parser can't be given a limit."""
    while at < end:
        tag, start = _varint(body, at)
        wire_type = tag & 7
        size, start = (
            _varint(body, start) if wire_type in (_VARINT, _DELIMITED) else (_FIXED[wire_type], start)
        )
        # A long number takes longer to read, and an empty message counts twice, as in JSON.
        room -= (start - at + 1) // 2 + (size == 0)
        if room < 0:
            raise too_large()
        at = start if wire_type == _VARINT else start + size
        if wire_type == _DELIMITED and size and (inner := _inner_types(message_type).get(tag >> 3)):
            room = _room_left(body, start, at, inner, room)
    return room


@cache
def _inner_types(message_type: Any) -> dict[int, Any]:
    return {field.number: field.message_type for field in message_type.fields}


def _varint(body: bytes, at: int) -> tuple[int, int]:
    """The number that begins there, and where it ends. It has seven bits in each byte, the lowest first."""
    number = shift = 0
    while (byte := body[at]) > 127 and shift < 63:
        number, shift, at = number | (byte & 127) << shift, shift + 7, at + 1
    return number | byte << shift, at + 1


def success(request: Request, batch: Batch, receipt: Receipt) -> Response:
    """With anything to say, it is a partial success, which an exporter logs and doesn't send again."""
    causes = list(dict.fromkeys(problem.message for problem in receipt.rejected.values()))[:_REJECTIONS_NAMED]
    causes += [SPAN_NOTES[code].problem.message for code in batch.dropped if SPAN_NOTES[code].advice]
    rejected, message = len(receipt.rejected), storable(" ".join(causes))
    if not is_protobuf(request):
        partial = {"rejectedSpans": str(rejected), "errorMessage": message}
        return JSONResponse({"partialSuccess": partial} if message else {})
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    reply = ExportTraceServiceResponse()
    if message:
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = message
    return Response(reply.SerializeToString(), media_type=PROTOBUF)


def failure(request: Request, message: str, *, status: int, headers: Mapping[str, str]) -> Response:
    """A google.rpc.Status."""
    code = _CODES.get(status, _UNKNOWN)
    if not is_protobuf(request):
        return JSONResponse({"code": code, "message": message}, status, headers)
    from google.rpc.status_pb2 import Status

    return Response(Status(code=code, message=message).SerializeToString(), status, headers, PROTOBUF)

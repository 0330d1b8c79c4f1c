"""OTLP over HTTP: requests and replies, in protobuf or JSON. Protobuf is loaded only when a request has it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from firststrike.errors import TooLarge, Undecodable
from firststrike.importing.reader import Sent
from firststrike.importing.sources.json_stream import parse_value
from firststrike.importing.tools import otlp_spans
from firststrike.importing.tools.documents import parsed_as
from firststrike.importing.tools.otlp_traces import FROM_CONTEXT, Draft, drafts, events_of
from firststrike.model.events.batch import Batch, Receipt, check_batch
from firststrike.model.events.problems import Unreadable
from firststrike.model.events.schema import MAX_EVENTS_PER_REQUEST
from firststrike.model.events.span_notes import SPAN_NOTES, SpanNote
from firststrike.model.events.tidy import storable
from firststrike.model.settings.study import Settings

TRACES = "/otlp/v1/traces"
PROTOBUF = "application/x-protobuf"
# google.rpc.Code, by the status that goes with it.
_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 413: 8, 429: 8, 503: 14}
_UNKNOWN = 2
_MOST_PARTS = 500_000
_REJECTIONS_NAMED = 3


def is_protobuf(request: Request) -> bool:
    """Anything else is taken for JSON."""
    return "protobuf" in request.headers.get("content-type", "").lower()


def check(body: bytes, settings: Settings, *, as_protobuf: bool) -> Batch:
    """The events that a request's spans come to."""
    document = _from_protobuf(body) if as_protobuf else _from_json(body)
    request = parsed_as(otlp_spans.Request, document, what="The request")
    if isinstance(request, Unreadable):
        raise Undecodable(request.problem.code, request.problem.message)
    _refuse_too_many(request.count())
    # Rejected events are kept, but a span may hold the history of a conversation.
    spans = list(request.spans(keep_sources=False))
    sent = [Sent("", span) for span in spans if isinstance(span, Unreadable)]
    traces: dict[str, list[Draft]] = {}
    for draft in drafts(("", span) for span in spans if not isinstance(span, Unreadable)):
        traces.setdefault(draft.trace, []).append(draft)
    dropped: Counter[SpanNote] = Counter()
    for trace in traces.values():
        sent += events_of(trace, dropped)
    batch = check_batch([item.event for item in sent], settings)
    batch.warn(item.warnings for item in sent)
    batch.dropped.update({note.code: count for note, count in dropped.items()})
    batch.from_context = FROM_CONTEXT
    return batch


def _refuse_too_many(spans: int) -> None:
    """A request may hold as many spans as another may hold events."""
    if spans > MAX_EVENTS_PER_REQUEST:
        raise TooLarge("too_many_events", f"A request holds at most {MAX_EVENTS_PER_REQUEST:,} spans.")


def _from_json(body: bytes) -> Any:
    document = parse_value(body.decode(json.detect_encoding(body), "replace"))
    if isinstance(document, Unreadable):
        code, _, message = document.problem
        raise TooLarge(code, message) if code == "too_large" else Undecodable(code, message)
    return document


def _from_protobuf(body: bytes) -> Any:
    """The request in its JSON form."""
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        message = ExportTraceServiceRequest.FromString(body)
    except DecodeError:
        raise Undecodable(
            "invalid_protobuf", "The body is not an ExportTraceServiceRequest in protobuf."
        ) from None
    _refuse_too_many(sum(len(scope.spans) for group in message.resource_spans for scope in group.scope_spans))
    # Each part takes a hundred times its size as Python's objects.
    if len(body) > 2 * _MOST_PARTS and next(islice(_parts(message), _MOST_PARTS, None), None) is not None:
        raise TooLarge("too_large", f"A request holds at most {_MOST_PARTS:,} attributes and values.")
    return MessageToDict(message)


def _parts(message: Any) -> Iterator[Any]:
    """Every message within one."""
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if field.is_repeated else [value]:
                yield part
                yield from _parts(part)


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

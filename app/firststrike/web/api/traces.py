"""Posting OpenTelemetry traces."""

from collections import Counter
from functools import partial

from fastapi import Request, Response

from firststrike.errors import Undecodable
from firststrike.events.batch import Batch, check_batch
from firststrike.events.problems import Unreadable
from firststrike.events.span_notes import SPAN_NOTES, SpanNote
from firststrike.events.tidy import storable
from firststrike.formats.readers.reader import Sent
from firststrike.formats.readers.tools import otlp_spans
from firststrike.formats.readers.tools.documents import parsed_as
from firststrike.formats.readers.tools.otlp_traces import FROM_CONTEXT, Draft, drafts, events_of
from firststrike.settings import Settings
from firststrike.web.api.openapi import study_router
from firststrike.web.api.posting import direct_route, take
from firststrike.web.http import otlp
from firststrike.web.http.access import Role, open_to

router = study_router("Events")
_BODY = {"application/json": {"schema": {"type": "object"}}, otlp.PROTOBUF: {}}
_REJECTIONS_NAMED = 3


@router.post(
    otlp.TRACES,
    summary="Post OpenTelemetry traces",
    responses={200: {"content": _BODY}, "4XX": {"description": "A google.rpc.Status.", "content": _BODY}},
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
@open_to(Role.ingest)
async def post_traces(request: Request, study: str) -> Response:
    """Takes OTLP/HTTP in protobuf or JSON, gzipped or not. Model calls and retrievals become interactions.

    The reply is sent once they are on disk. Sending a span again is harmless.
    """
    _, batch, receipt = await take(request, study, partial(_check, as_protobuf=otlp.is_protobuf(request)))
    causes = list(dict.fromkeys(problem.message for problem in receipt.rejected.values()))[:_REJECTIONS_NAMED]
    causes += [SPAN_NOTES[code].problem.message for code in batch.dropped if SPAN_NOTES[code].advice]
    return otlp.success(request, rejected=len(receipt.rejected), message=storable(" ".join(causes)))


DIRECT_ROUTE = direct_route(router.prefix + otlp.TRACES, post_traces)


def _check(body: bytes, settings: Settings, *, as_protobuf: bool) -> Batch:
    request = parsed_as(otlp_spans.Request, otlp.decode(body, as_protobuf=as_protobuf), what="The request")
    if isinstance(request, Unreadable):
        raise Undecodable(request.problem.code, request.problem.message)
    otlp.refuse_too_many(request.count())
    # Rejected events are kept, but a span may hold the history of a conversation.
    spans = list(request.spans(keep_sources=False))
    sent = [Sent("", span) for span in spans if isinstance(span, Unreadable)]
    traces: dict[str, list[Draft]] = {}
    for draft in drafts(("", span) for span in spans if not isinstance(span, Unreadable)):
        traces.setdefault(draft.trace, []).append(draft)
    dropped: Counter[SpanNote] = Counter()
    for trace in traces.values():
        sent += events_of(trace, dropped)
    batch = check_batch([own.event for own in sent], settings)
    batch.warn(own.warnings for own in sent)
    batch.dropped.update({note.code: count for note, count in dropped.items()})
    batch.from_context = FROM_CONTEXT
    return batch

"""Reads files of OpenTelemetry traces in OTLP's JSON form."""

from collections import Counter
from collections.abc import Iterator

from firststrike.importing.reader import Sent
from firststrike.importing.tools.documents import ToolLog, documents, grouped, tool_reader
from firststrike.importing.tools.otlp_spans import Span, request_spans, spend
from firststrike.importing.tools.otlp_traces import FROM_CONTEXT, drafts, events_of
from firststrike.model.events.batch import as_sent
from firststrike.model.events.problems import Rejected, Unreadable
from firststrike.model.events.span_notes import SpanNote

_SIGNALS = {"resourceSpans", "resource_spans", "resourceLogs", "resourceMetrics"}


def _spans(log: ToolLog, shares: dict[str, float]) -> Iterator[tuple[str, Span]]:
    for place, document in documents(*log.sources):
        try:
            for number, span in enumerate(request_spans(document, place), 1):
                if isinstance(span, Unreadable):
                    spend(shares, f"{place}, span {number}", span)
                    log.damaged.append(Sent(f"{place}, span {number}", span))
                else:
                    yield f"{place}, span {number}", span
            if not document.keys() & _SIGNALS:
                raise Rejected("invalid_value", None, "It has no resourceSpans, so it is no OTLP request.")
            if not (document.get("resourceSpans") or document.get("resource_spans")):
                log.passed_over["of logs or metrics"] += 1
        except Rejected as rejection:
            log.damaged.append(Sent(place, Unreadable(as_sent(document), rejection.problem)))


def _events(log: ToolLog) -> Iterator[Sent]:
    dropped: Counter[SpanNote] = Counter()
    shares: dict[str, float] = {}
    operations = set()
    for _, spans in grouped(drafts(_spans(log, shares), shares), lambda span: span.trace):
        trace = list(spans)
        operations |= {span.operation for span in trace}
        yield from events_of(trace, dropped, shares)
    for note, count in dropped.items():
        log.passed_over["left out"] += count
        log.say(f"{note.what}: {count:,} left out. {note.advice}".strip(), is_warning=bool(note.advice))
    if len(operations - {None}) > 1:
        text = "It has both model calls and retrievals."
        log.say(f"{text} A retrieval that only serves a model call is kept, but is in no figure.")


READER = tool_reader(
    _events,
    recognizes=lambda source: bool(source.keys & _SIGNALS),
    description="OpenTelemetry traces",
    unit="span",
    limits="Traces don't say whether an answer was accepted, or right. So there is no first strike until your app "
    "sends outcomes, and no recall until it does or you label the inputs. Wall time is the span's alone, so people "
    "waited at least that long.",
    from_context=FROM_CONTEXT,
)

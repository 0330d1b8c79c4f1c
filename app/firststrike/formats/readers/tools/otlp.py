"""Reads files of OpenTelemetry traces in OTLP's JSON form."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from firststrike.events.problems import Unreadable
from firststrike.events.span_notes import SpanNote
from firststrike.formats.readers.advice import Remark, warning
from firststrike.formats.readers.disk_sort import sorted_on_disk
from firststrike.formats.readers.options import Options
from firststrike.formats.readers.reader import Head, Reader, Reading, Sent
from firststrike.formats.readers.sources import Source
from firststrike.formats.readers.tools.documents import damaged, documents, parsed_as, read_together
from firststrike.formats.readers.tools.otlp_spans import Request, Span
from firststrike.formats.readers.tools.otlp_traces import FROM_CONTEXT, drafts, events_of

_SIGNALS = {"resourceSpans", "resource_spans", "resourceLogs", "resourceMetrics"}
_LIMITS = Remark(
    "Traces don't say whether an answer was accepted, or right. So there is no first strike until your app sends "
    "outcomes, and no recall until it does or you label the inputs. Wall time is the span's alone, so people "
    "waited at least that long."
)
_TWO_PARSERS = warning(
    "It has both model calls and retrievals, and each is an interaction. Split or filter the figures by operation."
)


def _spans(sources: Sequence[Source], reading: Reading, faults: list[Sent]) -> Iterator[tuple[str, Span]]:
    for place, document in (found for source in sources for found in documents(source)):
        request = parsed_as(Request, document, what="The request")
        if isinstance(request, Unreadable):
            faults.append(Sent(place, request))
        elif not document.keys() & _SIGNALS:
            faults.append(
                Sent(place, damaged(document, "It has no resourceSpans, so it is no OTLP request."))
            )
        elif not request.resource_spans:
            reading.passed_over["of logs or metrics"] += 1
        else:
            for number, span in enumerate(request.spans(keep_sources=True), 1):
                if isinstance(span, Unreadable):
                    faults.append(Sent(f"{place}, span {number}", span))
                else:
                    yield f"{place}, span {number}", span


def _events(sources: Sequence[Source], reading: Reading) -> Iterator[Sent]:
    reading.say(_LIMITS)
    faults: list[Sent] = []
    dropped: Counter[SpanNote] = Counter()
    operations = set()
    with sorted_on_disk(drafts(_spans(sources, reading, faults)), key=attrgetter("trace")) as in_order:
        for _, spans in groupby(in_order, attrgetter("trace")):
            trace = list(spans)
            operations |= {span.fields.get("metadata.operation") for span in trace}
            yield from events_of(trace, dropped)
    yield from faults
    for note, count in dropped.items():
        reading.passed_over["left out"] += count
        reading.say(
            Remark(f"{note.what}: {count:,} left out. {note.advice}".strip(), is_warning=bool(note.advice))
        )
    if len(operations - {None}) > 1:
        reading.say(_TWO_PARSERS)


def _recognizes(head: Head) -> bool:
    return bool(head.keys & _SIGNALS)


def _read(source: Source, alike: Sequence[Source], _: Options) -> Reading | None:
    return read_together(
        source,
        alike,
        events=_events,
        description="OpenTelemetry traces",
        unit="span",
        from_context=FROM_CONTEXT,
    )


READER = Reader(name="otlp", recognizes=_recognizes, read=_read)

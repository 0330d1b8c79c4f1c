"""Turns OpenTelemetry's traces into events, each with what its span's ancestors say of it."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple

from firststrike.importing.reader import Sent
from firststrike.importing.tools.documents import ToolLog, documents, grouped, tool_reader
from firststrike.importing.tools.otlp_conventions import Json, read_span, structured
from firststrike.importing.tools.otlp_spans import Attributes, Span, request_spans, spend
from firststrike.model.events import span_notes
from firststrike.model.events.batch import as_sent
from firststrike.model.events.fields import FIELDS_BY_NAME, OUTCOME_FIELDS, WHO, Kind
from firststrike.model.events.problems import Rejected, Unreadable
from firststrike.model.events.schema import KEYS
from firststrike.model.events.span_notes import LateSpan, SpanNote
from firststrike.model.times import write_time

_OURS = "firststrike."
_TRACELOOP = "traceloop.association.properties"
# The attributes that other tools have for a field, the best first.
_USUAL = {
    "participant": ("user.id", "enduser.id", "gen_ai.user", "llm.user", f"{_TRACELOOP}.user_id"),
    "session": ("session.id", "gen_ai.conversation.id", f"{_TRACELOOP}.session_id"),
}
# These make a span an event of its own, so its children don't take them.
_NOT_HANDED_DOWN = ("id", "type", "text", "candidates", "tool_calls", "time", "interaction")
_VERDICTS = (*OUTCOME_FIELDS, "speed_rating")
# These are about one answer, so of the events under a span only the last takes them.
_OF_ONE_ANSWER = (*_VERDICTS, "accepted_slots", "oracle", "oracle_slots", "oracle_calls")
_MOST_HANDED_DOWN = 100
_ERROR = "metadata.error"
_NUMBERS = (Kind.COUNT, Kind.FROM_ONE, Kind.MILLISECONDS)
_STRUCTURES = (Kind.CANDIDATES, Kind.REPRESENTATIONS, Kind.SLOTS, Kind.ANSWERS, Kind.OBJECT)
# A resend that brings a parent along may gain these.
FROM_CONTEXT = ("participant", "session")
_SIGNALS = {"resourceSpans", "resource_spans", "resourceLogs", "resourceMetrics"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Context(NamedTuple):
    """The fields that a span gives through other tools' attributes, and through ours, which win."""

    usual: Json
    ours: Json

    def under(self, outer: "Context") -> "Context":
        """With what the outer one hands down, wherever this says nothing."""
        nearest = islice(reversed(outer.ours.items()), _MOST_HANDED_DOWN)
        handed = {name: value for name, value in reversed(list(nearest)) if name not in _NOT_HANDED_DOWN}
        return Context(outer.usual | self.usual, handed | self.ours)


class Draft(NamedTuple):
    """All that is kept of a span. It has `fields` only if it is an event."""

    place: str
    trace: str
    id: str
    parent: str
    start: int
    end: int
    context: Context
    resource: Context
    fields: Json
    notes: list[SpanNote]

    @property
    def operation(self) -> Any:
        """A model call, a retrieval, or None for any other span."""
        return self.fields.get("metadata.operation")


def drafts(spans: Iterable[tuple[str, Span]], shares: dict[str, float]) -> Iterator[Draft]:
    """From each span with its place. One that has a text or a type of ours is an event, whatever else it is."""
    attributes, resource = None, Context({}, {})
    for place, span in spans:
        # Spans that stand together share their resource, which may be large.
        if span.resource is not attributes:
            attributes, resource = span.resource, Context({}, {}).under(_context(span.resource))
        fields, notes = read_span(span)
        context = _context(span.attributes)
        if fields or context.ours.keys() & {"text", "type"}:
            notes = notes if fields else []
            fields = {"id": f"{span.trace_id}-{span.span_id}", **_times(span), **fields}
            spend(shares, place, fields)
        ids = span.trace_id, span.span_id, span.parent_span_id
        times = span.start_time_unix_nano, span.end_time_unix_nano
        yield Draft(place, *ids, *times, context, resource, fields, notes)


def _times(span: Span) -> Json:
    start, end = span.start_time_unix_nano, span.end_time_unix_nano
    if not start:
        return {}
    return {"time": _written(start), "latency_ms": (end - start) / 1e6 if end >= start else None}


def _written(nanoseconds: int) -> str:
    return write_time(_EPOCH + timedelta(microseconds=nanoseconds // 1000))


def _context(attributes: Attributes) -> Context:
    usual = {
        field: attributes[name]
        for field, names in _USUAL.items()
        for name in reversed(names)
        if attributes.get(name) not in (None, "")
    }
    ours = {name.removeprefix(_OURS): value for name, value in attributes.items() if name.startswith(_OURS)}
    return Context(usual, {name: _as_field(name, value) for name, value in ours.items()})


def _as_field(name: str, value: Any) -> Any:
    """Attributes can't hold objects, and those from the environment are all text."""
    kind = FIELDS_BY_NAME[name].kind if name in FIELDS_BY_NAME else None
    if kind in _NUMBERS and isinstance(value, str) and value.replace(".", "", 1).isdecimal():
        return float(value)
    if kind not in _STRUCTURES:
        return value
    if (parsed := structured(value)) is None:
        is_one_id = kind in (Kind.CANDIDATES, Kind.REPRESENTATIONS) and not str(value).startswith(("[", "{"))
        return [value] if is_one_id else value
    if kind == Kind.CANDIDATES and isinstance(parsed, list):
        return [structured(item) or item for item in parsed]
    return parsed


class _Above(NamedTuple):
    """What a span's ancestors come to: their context, the nearest event, and which gave each field of an answer."""

    context: Context = Context({}, {})
    event: Draft | None = None
    givers: Mapping[str, str] = MappingProxyType({})
    depth: int = 0


def events_of(trace: Sequence[Draft], dropped: Counter[SpanNote], shares: dict[str, float]) -> Iterator[Sent]:
    """The spans that are no events are counted in `dropped`, by why."""
    by_id = {span.id: span for span in trace}
    known: dict[str, _Above] = {}
    above = {span.id: _above(span, by_id, known) for span in trace if span.fields}
    events = _fold_repeats([span for span in trace if span.fields], above, dropped)
    # The last call that didn't fail, or else the last.
    in_order = sorted(events, key=lambda span: (_ERROR not in span.fields, span.fields.get("time", "")))
    heirs = {gift: span.id for span in in_order for gift in above[span.id].givers.items()}
    made = [(span, _event(span, above[span.id], heirs, shares)) for span in events]
    for span, event in made:
        notes = list(span.notes)
        # A parent that is still to come may bring one.
        is_whole = not span.parent or span.parent in by_id
        if event.get("type") != "feedback" and "participant" not in event and is_whole:
            notes.append(span_notes.NO_PARTICIPANT)
        yield Sent(span.place, event, warnings=[note.problem for note in notes])
    for span in trace:
        if not span.fields:
            is_stray = span.id not in known and span.context.ours.keys() & _VERDICTS
            is_plain = span.notes[0] == span_notes.OTHER_SPAN
            dropped[span_notes.STRAY_OUTCOME if is_stray and is_plain else span.notes[0]] += 1


def late_spans(trace: Sequence[Draft]) -> Iterator[LateSpan]:
    """Those that are no events, but say something of the calls under them, which may have come already."""
    starts = sorted(span.start for span in trace if span.fields)
    for span in (span for span in trace if not span.fields):
        said = span.context.usual | span.context.ours
        # An outcome goes to the last call, and the latest calls are those that came with the span.
        has_an_heir = bisect_right(starts, span.end) > bisect_left(starts, span.start)
        who = {name: said[name] for name in (*WHO, "task") if name in said}
        verdict = {name: said[name] for name in (*_VERDICTS, "oracle") if name in said}
        if who or (verdict and not has_an_heir):
            times = _written(span.start), _written(span.end)
            yield LateSpan(span.trace, span.id, not span.parent, *times, who, {} if has_an_heir else verdict)


def _above(span: Draft, by_id: Mapping[str, Draft], known: dict[str, _Above]) -> _Above:
    """`known` gains what each ancestor hands to its children, so that no chain is climbed twice."""
    chain: dict[str, Draft] = {}
    name = span.parent
    while name in by_id and name not in known and name not in chain and name != span.id:
        chain[name] = by_id[name]
        name = by_id[name].parent
    above = known.get(name, _Above())
    for link in reversed(chain.values()):
        above = known[link.id] = _Above(
            link.context.under(above.context),
            link if link.fields else above.event,
            {**above.givers, **dict.fromkeys(link.context.ours.keys() & _OF_ONE_ANSWER, link.id)},
            above.depth + 1,
        )
    return above


def _text(span: Draft) -> Any:
    return span.context.ours.get("text", span.fields.get("text"))


def _fold_repeats(
    spans: Sequence[Draft], above: Mapping[str, _Above], dropped: Counter[SpanNote]
) -> list[Draft]:
    """A framework and its client may each make a span for one input. Returns the spans less such inner ones.

    The outer one is changed: it takes whatever it lacks from the inner.
    """
    folded: set[str] = set()
    # The deepest first, so that each has taken from its own before it gives. Then the latest, as after a retry.
    for span in sorted(
        spans, key=lambda span: (above[span.id].depth, span.fields.get("time", "")), reverse=True
    ):
        outer = above[span.id].event
        if outer is None or outer.id in folded or not _repeats(span, outer):
            continue
        folded.add(span.id)
        for name, value in span.fields.items():
            if outer.fields.get(name) is None and name != _ERROR:
                outer.fields[name] = value
        for inners, outers in zip(span.context, outer.context, strict=True):
            for name in islice(inners, _MOST_HANDED_DOWN):
                outers.setdefault(name, inners[name])
    if folded:
        dropped[span_notes.NESTED] += len(folded)
    return [span for span in spans if span.id not in folded]


def _repeats(inner: Draft, outer: Draft) -> bool:
    """Two parsers may answer one text, and are then told apart by their operation or their condition."""
    conditions = [
        span.context.ours["condition"] for span in (inner, outer) if "condition" in span.context.ours
    ]
    is_one_parser = outer.operation in (None, inner.operation) and conditions[:1] == conditions[-1:]
    return is_one_parser and _text(inner) is not None and _text(inner) == _text(outer)


def _event(
    span: Draft, above: _Above, heirs: Mapping[tuple[str, str], str], shares: dict[str, float]
) -> Json:
    """`heirs` has, for each field of an answer and the span that gives it, the span that takes it."""
    withheld = [field for field, giver in above.givers.items() if heirs[field, giver] != span.id]
    nearest = Context({}, {}).under(above.context).ours
    handed = {name: value for name, value in nearest.items() if name not in withheld}
    usual, ours = span.context.under(Context(above.context.usual, handed)).under(span.resource)
    spend(shares, span.place, usual | ours)
    # Feedback has no wait, though its span does.
    allowed = KEYS.get(str(ours.get("type", "interaction")), frozenset())
    given = {
        name: value
        for name, value in (span.fields | usual | ours).items()
        if value is not None and (name in allowed or name in span.context.ours or name not in FIELDS_BY_NAME)
    }
    if "tool_calls" in ours and "candidates" not in ours:
        given.pop("candidates", None)
    event = {name: value for name, value in given.items() if not name.startswith("metadata.")}
    keys = {name.removeprefix("metadata."): given[name] for name in given if name not in event}
    if keys and isinstance(event.setdefault("metadata", {}), dict):
        event["metadata"] = event["metadata"] | keys
    return event


def _spans_in_files(log: ToolLog, shares: dict[str, float]) -> Iterator[tuple[str, Span]]:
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


def _events_in_files(log: ToolLog) -> Iterator[Sent]:
    dropped: Counter[SpanNote] = Counter()
    shares: dict[str, float] = {}
    operations = set()
    for _, spans in grouped(drafts(_spans_in_files(log, shares), shares), lambda span: span.trace):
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
    _events_in_files,
    recognizes=lambda source: bool(source.keys & _SIGNALS),
    description="OpenTelemetry traces",
    unit="span",
    limits="Traces don't say whether an answer was accepted, or right. So there is no first strike until your app "
    "sends outcomes, and no recall until it does or you label the inputs. Wall time is the span's alone, so people "
    "waited at least that long.",
    from_context=FROM_CONTEXT,
)

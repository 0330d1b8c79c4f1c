"""Turns the spans of a trace into events, with what their ancestors say of them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from firststrike.events import span_notes
from firststrike.events.fields import FIELDS_BY_NAME, OUTCOME_FIELDS, Kind
from firststrike.events.schema import KEYS
from firststrike.events.span_notes import SpanNote
from firststrike.events.times import write_time
from firststrike.formats.readers.reader import Sent
from firststrike.formats.readers.tools.otlp_conventions import Json, read_span, structured
from firststrike.formats.readers.tools.otlp_spans import Attributes, Span

_OURS = "firststrike."
# The attributes that other tools have for a field, the best first.
_USUAL = {
    "participant": (
        "user.id",
        "enduser.id",
        "gen_ai.user",
        "llm.user",
        "traceloop.association.properties.user_id",
    ),
    "session": ("session.id", "gen_ai.conversation.id", "traceloop.association.properties.session_id"),
}
# These make a span an event of its own, so its children don't take them.
_NOT_HANDED_DOWN = ("id", "type", "text", "candidates", "time", "interaction")
_VERDICTS = (*OUTCOME_FIELDS, "speed_rating")
_NUMBERS = (Kind.COUNT, Kind.FROM_ONE, Kind.MILLISECONDS)
_STRUCTURES = (Kind.CANDIDATES, Kind.REPRESENTATIONS, Kind.SLOTS, Kind.ANSWERS, Kind.OBJECT)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Context(NamedTuple):
    """The fields that a span gives through other tools' attributes, and through ours, which win."""

    usual: Json
    ours: Json

    def under(self, outer: "Context") -> "Context":
        """With what the outer one hands down, wherever this says nothing."""
        handed = {name: value for name, value in outer.ours.items() if name not in _NOT_HANDED_DOWN}
        return Context(outer.usual | self.usual, handed | self.ours)


class Draft(NamedTuple):
    """All that is kept of a span. It has `fields` only if it is an event."""

    place: str
    trace: str
    id: str
    parent: str
    context: Context
    resource: Context
    fields: Json
    notes: list[SpanNote]


def draft(span: Span, place: str) -> Draft:
    """Any span that has a text or a type of ours is an event, whatever else it is."""
    found, context = read_span(span), _context(span.attributes)
    fields, notes = found.fields, found.notes
    if not fields and context.ours.keys() & {"text", "type"}:
        notes = []
    if fields or not notes:
        fields = {"id": f"{span.trace}-{span.id}", **_times(span), **fields}
    return Draft(place, span.trace, span.id, span.parent, context, _context(span.resource), fields, notes)


def _times(span: Span) -> Json:
    if not span.start:
        return {}
    time = write_time(_EPOCH + timedelta(microseconds=span.start // 1000))
    return {"time": time, "latency_ms": (span.end - span.start) / 1e6 if span.end >= span.start else None}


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
    return (
        [structured(item) or item for item in parsed]
        if kind == Kind.CANDIDATES and type(parsed) is list
        else parsed
    )


def events_of(trace: Sequence[Draft], dropped: Counter[SpanNote]) -> Iterator[Sent]:
    """The spans that are no events are counted in `dropped`, by why."""
    by_id = {span.id: span for span in trace}
    contexts: dict[str, Context] = {}
    for span in trace:
        if span.fields:
            event = _event(span, _inherited(span, by_id, contexts))
            is_nameless = event.get("type") != "feedback" and "participant" not in event
            notes = [*span.notes, *([span_notes.NO_PARTICIPANT] if is_nameless else [])]
            yield Sent(span.place, event, warnings=[note.problem for note in notes])
    for span in trace:
        if not span.fields:
            is_stray = span.id not in contexts and span.context.ours.keys() & _VERDICTS
            is_plain = span.notes[0] == span_notes.OTHER_SPAN
            dropped[span_notes.STRAY_OUTCOME if is_stray and is_plain else span.notes[0]] += 1


def _inherited(span: Draft, by_id: Mapping[str, Draft], known: dict[str, Context]) -> Context:
    """Adds the span and its ancestors to `known`, so that no chain is climbed twice."""
    chain: dict[str, Draft] = {}
    name = span.id
    while name in by_id and name not in known and name not in chain:
        chain[name] = by_id[name]
        name = by_id[name].parent
    context = known.get(name, Context({}, {}))
    for link in reversed(chain.values()):
        context = known[link.id] = link.context.under(context)
    return context


def _event(span: Draft, inherited: Context) -> Json:
    usual, ours = inherited.under(span.resource)
    # Feedback has no participant or wait, though its span may.
    allowed = KEYS.get(str(ours.get("type", "interaction")), frozenset())
    own = span.context.ours
    given = {
        name: value
        for name, value in (span.fields | usual | ours).items()
        if value is not None and (name in allowed or name in own or name not in FIELDS_BY_NAME)
    }
    event = {name: value for name, value in given.items() if not name.startswith("metadata.")}
    keys = {name.removeprefix("metadata."): given[name] for name in given if name not in event}
    if keys and isinstance(event.setdefault("metadata", {}), dict):
        event["metadata"] = event["metadata"] | keys
    return event

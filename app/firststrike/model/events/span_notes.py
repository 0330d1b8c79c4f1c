"""Why a span gave no event, or a poor one, and what to change. Imports and Data health both say these."""

from typing import Any, NamedTuple

from firststrike.model.events.problems import Problem


class SpanNote(NamedTuple):
    """With no `advice`, nothing is wrong."""

    code: str
    what: str
    advice: str = ""

    @property
    def problem(self) -> Problem:
        """As a warning about an event."""
        return Problem(self.code, None, f"{self.what}. {self.advice}")


class LateSpan(NamedTuple):
    """A span that says whose the calls under it were, or how the last one ended. Times are in their stored form."""

    trace: str
    id: str
    is_root: bool
    start: str
    end: str
    who: dict[str, Any]
    verdict: dict[str, Any]


OTHER_SPAN = SpanNote("other_span", "Neither a model call nor a retrieval")
FOLLOW_UP = SpanNote("follow_up", "A model call that answers a tool, and not a person")
NO_CONTENT = SpanNote(
    "no_content",
    "A model call or retrieval without its content",
    "In the app, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only, and for the openai-v2 package "
    "also OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental. With Traceloop, set TRACELOOP_TRACE_CONTENT=true. "
    "With OpenInference, unset OPENINFERENCE_HIDE_INPUTS and its like. "
    "For Anthropic's own spans, set ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE=content.",
)
CUT_SHORT = SpanNote(
    "cut_short",
    "Messages or documents that were cut short",
    "In the app, raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
)
LOST_ATTRIBUTES = SpanNote(
    "lost_attributes",
    "A span that lost attributes to the exporter's limit",
    "In the app, set OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT=10000.",
)
STRAY_OUTCOME = SpanNote(
    "stray_outcome",
    "An outcome or a rating on a span with no model call under it",
    "Put it on the call's own span, or send it as feedback.",
)
NO_PARTICIPANT = SpanNote(
    "no_participant",
    "A span with no participant",
    "Set the attribute user.id on the span, or on one around it.",
)
NESTED = SpanNote("nested_span", "A span that repeats the one around it")
HIDDEN_ANSWER = SpanNote(
    "hidden_answer",
    "A span without the parser's answer",
    "In the app, unset OPENINFERENCE_HIDE_OUTPUTS and its like.",
)
SPAN_NOTES = {
    note.code: note
    for note in (
        *(OTHER_SPAN, FOLLOW_UP, NESTED, NO_CONTENT, HIDDEN_ANSWER, CUT_SHORT),
        *(LOST_ATTRIBUTES, STRAY_OUTCOME, NO_PARTICIPANT),
    )
}

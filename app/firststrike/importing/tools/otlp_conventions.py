"""Finds a person's text and the parser's answer in a span, under the GenAI conventions, Traceloop or OpenInference."""

import hashlib
import re
from typing import Any

from pydantic_core import from_json

from firststrike.importing.tools.otlp_spans import Attributes, Span
from firststrike.model.calls.answers import offered_by
from firststrike.model.calls.replies import as_object, is_a_reply
from firststrike.model.events import span_notes
from firststrike.model.events.problems import Rejected
from firststrike.model.events.schema import MAX_LIST
from firststrike.model.events.span_notes import SpanNote

Json = dict[str, Any]
# The fields of an interaction, and notes on them. With no fields, the first note says why the span is none.
_Noted = tuple[Json, list[SpanNote]]
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "completion")
_RETRIEVALS = ("retrieval", "vector_db_retrieve")
_MODEL_NAMES = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
_MESSAGES = ("gen_ai.input.messages", "gen_ai.prompt.", "llm.input_messages.")
_TOOL_RESULTS = ("tool_call_response", "tool_result")
_TEXTS = ("text", "input_text")
_HIDDEN = "__REDACTED__"
_FAILED = (2, "2", "STATUS_CODE_ERROR")
_LONGEST_LABEL = 100
# Where a turn begins in a chat that was joined into one text: by LangChain and its like, or in ChatML.
_TURN = re.compile(
    r"^(system|human|user|ai|assistant):[ \n]?|<\|im_start\|>(\w+)\n|<\|im_end\|>",
    re.IGNORECASE | re.MULTILINE,
)
# In a reply that is a JSON object: the keys that name its answer, and those that hold prose.
_NAMING = ("intent", "label", "category", "action", "route", "tool", "function", "name", "class")
_PROSE = re.compile(r"reason|explanation|rationale|thought|response|reply|answer|message|summary|^text$")


def read_span(span: Span) -> _Noted:
    """Of the messages it keeps only the person's last, and of the reply only its calls."""
    attributes = span.attributes
    kind = str(attributes.get("openinference.span.kind", "")).upper()
    operation = attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type")
    has_only_messages = not kind and not operation and any(name.startswith(_MESSAGES) for name in attributes)
    if kind == "RETRIEVER" or operation in _RETRIEVALS or "gen_ai.retrieval.query.text" in attributes:
        fields, notes = _retrieval(span)
    elif kind == "LLM" or operation in _MODEL_OPERATIONS or has_only_messages:
        fields, notes = _model_call(span)
    else:
        return {}, [span_notes.OTHER_SPAN]
    if fields and span.status.get("code") in _FAILED:
        fields |= {"candidates": None, "metadata.error": attributes.get("error.type", "error")}
    return fields, notes


def structured(value: Any) -> Any:
    """An attribute that is a list or an object, or holds one as JSON. Anything else gives None."""
    if isinstance(value, str):
        try:
            value = from_json(value.encode(errors="replace"))
        except ValueError:
            return None
    return value if isinstance(value, list | dict) else None


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _numbered(attributes: Attributes, prefix: str, inner: str = "") -> list[Attributes]:
    """The list that was flattened into names such as PREFIX.0.INNER.name, in the order of its numbers."""
    items: dict[int, Attributes] = {}
    for name, value in attributes.items():
        if name.startswith(f"{prefix}."):
            number, _, rest = name[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 10:
                items.setdefault(int(number), {})[rest.removeprefix(f"{inner}.")] = value
    return [items[number] for number in sorted(items)]


def _retrieval(span: Span) -> _Noted:
    attributes = span.attributes
    asked, found = (
        as_object(attributes.get(f"traceloop.entity.{side}")) or {} for side in ("input", "output")
    )
    text = attributes.get("gen_ai.retrieval.query.text", attributes.get("input.value", asked.get("query")))
    if text in (None, _HIDDEN):
        return {}, [span_notes.LOST_ATTRIBUTES if span.lost_attributes else span_notes.NO_CONTENT]
    fields: Json = {"text": str(text), "metadata.operation": "retrieval"}
    if "gen_ai.retrieval.documents" in attributes or "documents" in found:
        documents = structured(attributes.get("gen_ai.retrieval.documents", found.get("documents")))
        if not isinstance(documents, list):
            return fields, [span_notes.CUT_SHORT]
    elif span.lost_attributes:
        # Any rank may be among the lost, so the rest would stand too high.
        return fields, [span_notes.LOST_ATTRIBUTES]
    elif not (documents := _numbered(attributes, "retrieval.documents", "document")):
        if attributes.get("output.value") == _HIDDEN:
            return fields, [span_notes.HIDDEN_ANSWER]
        if "openinference.span.kind" not in attributes:
            return fields, []
    # A list that is too long will be rejected, so no memory is spent on it.
    return fields | {
        "candidates": documents if len(documents) > MAX_LIST else list(map(_document, documents))
    }, []


def _document(given: Any) -> Json:
    document = given if isinstance(given, dict) else {"id": given}
    if document.get("id") is not None:
        return {"id": str(document["id"]), "score": document.get("score")}
    # LangChain's documents have no id.
    content = str(document.get("content", document.get("page_content", "")))
    digest = hashlib.blake2b(content.encode(errors="replace"), digest_size=6).hexdigest()
    return {"id": digest, "label": content[:_LONGEST_LABEL], "score": document.get("score")}


def _model_call(span: Span) -> _Noted:
    attributes, notes = span.attributes, []
    # OpenInference also keeps the whole request, which outlives a long history's many attributes.
    request = _request_messages(attributes)
    if span.lost_attributes and not request and "gen_ai.input.messages" not in attributes:
        notes.append(span_notes.LOST_ATTRIBUTES)
    messages = (request if span.lost_attributes else []) or _input_messages(attributes) or request
    said = [message for message in messages if message.get("role") not in ("system", "developer")]
    if not said:
        is_cut_short = structured(attributes.get("gen_ai.input.messages", [])) is None
        return {}, [span_notes.CUT_SHORT] if is_cut_short else notes or [span_notes.NO_CONTENT]
    if len(said) > 1 and _is_a_prefill(said[-1]):
        said.pop()
    parts = _parts(said[-1])
    answers_a_tool = "tool_call_id" in said[-1] or any(part.get("type") in _TOOL_RESULTS for part in parts)
    if said[-1].get("role") not in ("user", "human") or answers_a_tool:
        return {}, notes or [span_notes.FOLLOW_UP]
    given = _texts(parts)
    shown = [text for text in given if text != _HIDDEN]
    if given and not shown:
        return {}, [span_notes.NO_CONTENT]
    reply = _reply(span)
    if reply is None and attributes.get("output.value") == _HIDDEN:
        notes.append(span_notes.HIDDEN_ANSWER)
    if structured(attributes.get("gen_ai.output.messages", [])) is None:
        notes.append(span_notes.CUT_SHORT)
    fields = {
        "text": _last_turn("\n".join(shown)),
        **({} if reply is None else _answer(reply)),
        "parser_version": next(filter(None, map(attributes.get, _MODEL_NAMES)), None),
        "metadata.operation": "model call",
    }
    return fields, notes


def _is_a_prefill(message: Json) -> bool:
    """The first words of the reply, which an app may put in the model's mouth."""
    has_calls = any(key.startswith("tool_calls") and message[key] for key in message)
    is_only_text = not has_calls and all(part.get("type") in _TEXTS for part in _parts(message))
    return message.get("role") == "assistant" and is_only_text


def _texts(parts: list[Json]) -> list[str]:
    texts = (part.get("text", part.get("content")) for part in parts if part.get("type") in _TEXTS)
    return [str(text) for text in texts if text is not None]


def _last_turn(text: str) -> str:
    """The person's last words, if the text is a whole chat that names its speakers."""
    opening, *pieces = _TURN.split(text)
    # After other words, "user:" in lower case is more likely something that the person typed.
    if opening.strip() and all(name and name.islower() for name in pieces[::3]):
        return text
    turns = zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    theirs = [
        words for *speaker, words in turns if "".join(filter(None, speaker)).lower() in ("human", "user")
    ]
    return theirs[-1].strip() if theirs else text


def _input_messages(attributes: Attributes) -> list[Json]:
    return (
        _objects(structured(attributes.get("gen_ai.input.messages")))
        or _numbered(attributes, "llm.input_messages", "message")
        or _numbered(attributes, "gen_ai.prompt")
    )


def _request_messages(attributes: Attributes) -> list[Json]:
    request = structured(attributes.get("input.value"))
    if not isinstance(request, dict):
        return []
    messages = request.get("messages", request.get("input"))
    return [{"role": "user", "content": messages}] if isinstance(messages, str) else _objects(messages)


def _parts(message: Json) -> list[Json]:
    """As a list of objects that each have a `type`."""
    if parts := _objects(message.get("parts")) or _numbered(message, "contents", "message_content"):
        return parts
    content = message.get("content")
    # Traceloop writes a list of parts as JSON in the place of the text.
    parts = _objects(structured(content))
    if parts and all("type" in part for part in parts):
        return parts
    return [{"type": "text", "text": content}]


def _reply(span: Span) -> list[Json] | None:
    """Its parts. None where it was not recorded."""
    attributes = span.attributes
    if replies := _objects(structured(attributes.get("gen_ai.output.messages"))):
        return _objects(replies[0].get("parts"))
    if replies := _numbered(attributes, "gen_ai.completion"):
        return _numbered(replies[0], "tool_calls") or _said(replies[0])
    response = as_object(attributes.get("output.value")) or {}
    choices = _objects(response.get("choices"))
    replies = _numbered(attributes, "llm.output_messages", "message")
    if replies and not (span.lost_attributes and response):
        # Several choices are alternatives. Otherwise the messages are the parts of one reply.
        replies = replies[:1] if choices else replies
        calls = [call for reply in replies for call in _numbered(reply, "tool_calls", "tool_call.function")]
        return calls or _said(replies[-1])
    return [response] if is_a_reply(response) else None


def _said(message: Json) -> list[Json]:
    return [{"type": "text", "text": text} for text in _texts(_parts(message))]


def _answer(reply: list[Json]) -> Json:
    """The event's fields for it. A shape that we don't know is named, and the reply is not kept."""
    try:
        return {"candidates": offered_by(reply) or _structured_answer("".join(_texts(reply)))}
    except Rejected as rejection:
        return {"candidates": None, "metadata.error": rejection.problem.message}


def _structured_answer(text: str) -> list[Json]:
    """A reply that is a JSON object may name its answer, in the place of a call."""
    written = as_object(text.strip().removeprefix("```json").strip("`")) or {}
    rest = {key: value for key, value in written.items() if not _PROSE.search(key)}
    score = rest.pop("confidence", None)
    naming = next((key for key in _NAMING if isinstance(rest.get(key), str)), None)
    if (
        naming is None
        and len(rest) == 1
        and all(isinstance(one, str) and " " not in one for one in rest.values())
    ):
        (naming,) = rest
    # A name of several words is more likely a person's.
    if naming is None or (naming == "name" and " " in rest[naming]):
        return []
    name = rest.pop(naming)
    slots = next((rest[key] for key in ("slots", "arguments", "parameters", "entities") if key in rest), rest)
    return [
        {
            "id": name,
            "score": score if type(score) in (int, float) else None,
            "slots": as_object(slots) or None,
        }
    ]

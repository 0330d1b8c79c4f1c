"""Finds the calls in a model's reply, and the person's words in a chat, by one table of the makers' shapes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import from_json

from firststrike.errors import quoted

Json = dict[str, Any]

# Where a reply keeps its calls. Of each line, the first key that holds anything is followed.
_HOLDERS = (
    (
        "calls",  # Ours.
        "automatic_function_calling_history",  # Gemini, which then has only prose in its candidates.
        "automaticFunctionCallingHistory",
        "steps",  # Vercel.
        "tool_calls",  # OpenAI's chat and LangChain, whose content may repeat them.
        "toolCalls",
        "choices",
        "candidates",
        "message",
        "messages",
        "output",  # OpenAI's Responses.
        "content",  # Anthropic, Gemini, MCP's sampling.
        "parts",  # Gemini, OpenTelemetry.
        "kwargs",  # LangChain, serialized.
        "data",
    ),
    ("invalid_tool_calls",),
)
# A call may have its name and arguments inside one of these.
_WRAPPERS = ("function", "functionCall", "function_call", "custom", "toolUse", "params")
_NAMES = ("name", "toolName")
_ARGUMENTS = ("arguments", "input", "args", "input_parameters", "inputParameters")
_CALL_TYPES = frozenset(
    (
        *("function", "custom", "function_call", "custom_tool_call", "mcp_call", "mcp_approval_request"),
        *("tool_use", "server_tool_use", "mcp_tool_use"),
        *("tool_call", "invalid_tool_call", "server_tool_call", "tool-call"),
    )
)
# OpenAI's own tools have no name but their type, such as web_search_call. Each is given with its arguments.
_BUILT_IN = {
    **dict.fromkeys(("web_search", "computer", "shell", "local_shell"), "action"),
    **{"file_search": "queries", "code_interpreter": "code", "apply_patch": "operation"},
    **dict.fromkeys(("image_generation", "clock", "video_metadata", "video_read"), ""),
}
# The types of what stands beside the calls: prose, reasoning, files, tools' results, and the API's own bookkeeping.
_NO_CALL = re.compile(
    r"(output_)?text|refusal|(redacted_)?thinking|reasoning(_deadline)?|file|image|audio|source|container_upload"
    r"|\w+_(output|result|response)|tool-(result|error|approval-request)|tool_search_call|program|compaction"
    r"|mcp_(list_tools|tool_listing)|additional_tools|configuration_update|current_time_reminder|fallback"
)
# Gemini's parts have no type, but one of these keys.
_GEMINIS_PROSE = frozenset(("text", "thought", "thoughtSignature", "thought_signature"))
_GEMINIS_OTHERS = re.compile(
    r"function_?response|(inline|file)_?data|executable_?code|code_?execution_?result", re.IGNORECASE
)
# A reply that was blocked or cut short may have nothing but one of these.
_ENDINGS = frozenset(("finishReason", "finish_reason", "promptFeedback", "prompt_feedback"))
_MODELS, _PEOPLE = ("assistant", "model", "ai"), ("user", "human")
_SPEAKERS = (*_MODELS, *_PEOPLE, "system", "developer", "tool")
_CALL_ID = re.compile(r"(call|toolu)_\w+")
_GEMINIS_NAME = re.compile(r"[a-z_][\w.:-]*|[A-Z][a-z0-9]+[A-Z_][\w.:-]*")
_DEEPEST = 16


class UnknownShape(ValueError):
    """Part of a reply is neither a call nor anything that is known to stand beside one."""


class Call(NamedTuple):
    """`arguments` are None where none were sent, and may be broken. `others` are the call's remaining keys."""

    name: str
    arguments: Any
    others: Json


def as_object(given: Any) -> Json | None:
    """An object, or one that is written as JSON, even twice over. None for anything else."""
    for _ in range(2):
        if isinstance(given, str):
            try:
                given = from_json(given)
            except (ValueError, TypeError):
                return None
    return given if isinstance(given, dict) else None


def call_of(item: Json) -> Call | None:
    """The item as a call, if it has a name or is of one of OpenAI's own tools."""
    kind = str(item.get("type"))
    if kind.endswith("_call") and (tool := kind.removesuffix("_call")) in _BUILT_IN:
        given = item.get(_BUILT_IN[tool])
        return Call(tool, given if isinstance(given, dict) else {_BUILT_IN[tool] or "input": given}, {})
    wrapper = _wrapper_of(item)
    call = item | item[wrapper] if wrapper else item
    name = next((key for key in _NAMES if isinstance(call.get(key), str)), None)
    if name is None:
        return None
    key = next((key for key in _ARGUMENTS if key in call), None)
    arguments = call.get(key or "")
    if kind in ("custom", "custom_tool_call"):
        # Such a tool takes free text.
        arguments = {"input": arguments}
    elif key is not None and arguments in (None, ""):
        # deepeval's null means that they were not given.
        arguments = None if key in _ARGUMENTS[-2:] else {}
    others = {other: value for other, value in call.items() if other not in (name, key, wrapper)}
    return Call(call[name], arguments, others)


def _wrapper_of(item: Json) -> str | None:
    for key in _WRAPPERS:
        if isinstance(item.get(key), dict) and (key != "params" or item.get("method") == "tools/call"):
            return key
    return None


def is_a_makers_call(item: Json) -> bool:
    """Whether its `id` is only that of the request. An app's own candidate may have a name beside its id too."""
    if str(item.get("type")).endswith("_call") and str(item["type"]).removesuffix("_call") in _BUILT_IN:
        return True
    wrapper = _wrapper_of(item)
    if not any(key in (item[wrapper] if wrapper else item) for key in _ARGUMENTS):
        return wrapper == "params"
    is_marked = wrapper or str(item.get("type")) in _CALL_TYPES or item.keys() & {"call_id", "toolCallId"}
    is_geminis = "args" in item and _GEMINIS_NAME.fullmatch(str(item.get("name")))
    return bool(is_marked or is_geminis or _CALL_ID.fullmatch(str(item.get("id"))))


def _is_no_call(item: Json) -> bool:
    if item.get("type") is not None:
        return _NO_CALL.fullmatch(str(item["type"])) is not None
    keys = {key for key, value in item.items() if value is not None}
    return bool(keys) and (keys <= _GEMINIS_PROSE or any(map(_GEMINIS_OTHERS.fullmatch, keys)))


def _speaker(item: Any) -> Any:
    """None for what is no message."""
    if not isinstance(item, dict):
        return None
    role = str(item.get("role") or item.get("type")).lower()
    has_words = not item.keys().isdisjoint(("content", "parts", "tool_calls", "function_call"))
    return role if role in _SPEAKERS and has_words else None


def is_a_reply(value: Any, depth: int = 0) -> bool:
    """Whether it is plainly more than calls or candidates: a message, or something with prose or a message in it."""
    if isinstance(value, list):
        return depth < _DEEPEST and any(is_a_reply(item, depth + 1) for item in value)
    if not isinstance(value, dict) or "calls" in value:
        return False
    if _speaker(value) in _MODELS or value.keys() & {*_ENDINGS, "tool_calls", "toolCalls"}:
        return True
    # An app's own candidate may have a type such as text, or a key such as content, beside its id or its name.
    is_named = value.keys() & {"id", "name"}
    if value.get("type") in ("reasoning", "mcp_list_tools") or (not is_named and _is_no_call(value)):
        return True
    held = value.keys() & (("choices", "output", "kwargs") if is_named else _HOLDERS[0])
    return depth < _DEEPEST and any(is_a_reply(value[key], depth + 1) for key in held)


def calls_in(reply: Any) -> list[Call]:
    """Those of a whole reply, a message, a list of their parts, or one call. Raises `UnknownShape`."""
    if isinstance(reply, str) and reply.lstrip().startswith(("[", "{")):
        try:
            reply = from_json(reply.encode(errors="replace"))
        except ValueError:
            raise UnknownShape("is text that is not valid JSON") from None
    return list(_calls(reply, 0))


def _calls(value: Any, depth: int) -> Iterator[Call]:
    if depth > _DEEPEST:
        raise UnknownShape("is nested too deeply for a reply")
    if isinstance(value, list):
        for item in _of_the_last_turn(value):
            yield from [Call(item, None, {})] if _is_a_name(item) else _calls(item, depth + 1)
    elif isinstance(value, dict):
        yield from _calls_in_object(value, depth)
    elif value is not None:
        raise UnknownShape(f"holds {quoted(value, 40)}, which is no call")


def _is_a_name(item: Any) -> bool:
    return isinstance(item, str) and len(item.split()) == 1


def _of_the_last_turn(items: list[Any]) -> list[Any]:
    """Of a chat, what follows the person's last words. Of several choices, the first."""
    first = items[0] if items and isinstance(items[0], dict) else {}
    if not _speaker(first) and isinstance(first.get("message") or first.get("content"), dict):
        return items[:1]
    spoke = [place for place, item in enumerate(items) if _words_of(item) is not None]
    return items[spoke[-1] + 1 :] if spoke else items


def _calls_in_object(item: Json, depth: int) -> Iterator[Call]:
    speaker, kind = _speaker(item), item.get("type")
    if (speaker and speaker not in _MODELS) or _is_no_call(item):
        return
    # A message may have a name of its own, and in OpenAI's oldest form a call.
    call = call_of({"function_call": item.get("function_call")} if speaker else item)
    if call and (speaker or kind is None or str(kind) in _CALL_TYPES or not call.others):
        yield call
        return
    held = [next((item[key] for key in keys if item.get(key)), None) for keys in _HOLDERS]
    is_known = speaker or kind in (None, "message", "constructor", *_MODELS)
    if not is_known or item.get("error") or not (speaker or item.keys() & {*_HOLDERS[0], *_ENDINGS}):
        if isinstance(item.get("id"), str) and item.keys() <= {"id", "slots"}:
            yield Call(item["id"], item.get("slots"), {})
            return
        keys = [key for key, value in item.items() if value is not None]
        what = f"the type {quoted(kind, 60)}" if kind else f"the keys {quoted(keys, 120)}"
        raise UnknownShape(f"holds an object with {what}, which is no call or reply that is known")
    for part in held:
        if not (isinstance(part, str) and speaker):
            yield from _calls(part, depth + 1)


def is_a_chat(value: Any) -> bool:
    """Whether it is a list of messages in which a person speaks."""
    return isinstance(value, list) and any(_speaker(item) in _PEOPLE for item in value)


def last_words(chat: list[Any]) -> str:
    """What the person said last."""
    return next((words for item in reversed(chat) if (words := _words_of(item)) is not None), "")


def _words_of(message: Any) -> str | None:
    """None unless it is a person's, and has text. A tool's result may come under their role too."""
    if _speaker(message) not in _PEOPLE:
        return None
    content = message.get("content", message.get("parts"))
    if not isinstance(content, list):
        return content if isinstance(content, str) else None
    parts = [part if isinstance(part, dict) else {"text": part} for part in content]
    if any(part.get("type") in ("tool_result", "tool_call_response") for part in parts):
        return None
    said = (part for part in parts if part.get("type") in (None, "text", "input_text"))
    texts = [text for part in said if isinstance(text := part.get("text", part.get("content")), str)]
    return "\n".join(texts) if texts else None

"""Finds the calls in a model's reply, and the person's words in a chat, by one table of the makers' shapes."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import from_json

from firststrike.errors import quoted
from firststrike.model.events.problems import Rejected
from firststrike.model.slots import as_list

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
_ARGUMENTS = ("arguments", "input", "args", "parameters", "input_parameters", "inputParameters")
_ABOUT_A_CALL = ("output", "metadata", "providerMetadata", "caller", "_meta")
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
_OF_OPENAIS_ASIDES = frozenset(("summary", "encrypted_content", "content", "server_label"))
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
    if tool := _built_in_tool(item):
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


def _built_in_tool(item: Json) -> str | None:
    tool, _, ending = str(item.get("type")).rpartition("_")
    return tool if ending == "call" and tool in _BUILT_IN else None


def _wrapper_of(item: Json) -> str | None:
    for key in _WRAPPERS:
        if isinstance(item.get(key), dict) and (key != "params" or item.get("method") == "tools/call"):
            return key
    return None


def is_a_makers_call(item: Json) -> bool:
    """Whether its `id` is only that of the request. An app's own candidate may have a name beside its id too."""
    if _built_in_tool(item):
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
    is_aside = value.get("type") in ("reasoning", "mcp_list_tools") and value.keys() & _OF_OPENAIS_ASIDES
    if _speaker(value) in _MODELS or is_aside:
        return True
    if value.keys() & {"id", "name"}:
        # An app's own candidate may have a type such as text, or any key, beside its id or its name.
        lists = [value[key] for key in ("choices", "output") if isinstance(value.get(key), list)]
        return is_a_reply([*lists, value.get("kwargs")], depth + 1)
    if value.keys() & {*_ENDINGS, "tool_calls", "toolCalls"} or _is_no_call(value):
        return True
    return is_a_reply([value[key] for key in value.keys() & _HOLDERS[0]], depth + 1)


def without_words(value: Any, depth: int = 0) -> Any:
    """A reply of any shape, less its texts of several words. Arguments stay whole."""
    if depth > _DEEPEST or isinstance(value, str):
        return value if _is_a_name(value) else "..."
    if isinstance(value, list):
        return [without_words(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item if key in (*_ARGUMENTS, "slots") and as_object(item) else without_words(item, depth + 1)
        for key, item in value.items()
    }


def read_calls(reply: Any, field: str) -> list[Call]:
    """Those of a whole reply, a message, a list of their parts, or one call. Raises `Rejected`."""
    try:
        is_json = isinstance(reply, str) and reply.lstrip().startswith(("[", "{"))
        return list(_calls(from_json(reply.encode(errors="replace")) if is_json else reply, 0))
    except ValueError as error:
        cause = error if isinstance(error, UnknownShape) else "is text that is not valid JSON"
        raise Rejected("unknown_shape", field, f"{field} {cause}.") from None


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
        yield _with_its_arguments(call)
        return
    if "delta" in item:
        raise UnknownShape("is a piece of a stream, with a delta. Join the pieces into one reply")
    held = [next((item[key] for key in keys if item.get(key)), None) for keys in _HOLDERS]
    is_known = speaker or kind in (None, "message", "constructor", *_MODELS)
    if not is_known or not (speaker or item.keys() & {*_HOLDERS[0], *_ENDINGS}):
        if isinstance(item.get("id"), str) and item.keys() <= {"id", "slots"}:
            yield Call(item["id"], item.get("slots"), {})
            return
        keys = [key for key, value in item.items() if value is not None]
        what = (
            f"the type {quoted(kind, 60)}" if kind else f"the keys {quoted(keys, 120)}" if keys else "no keys"
        )
        raise UnknownShape(f"holds an object with {what}, which is no call or reply that is known")
    for part in held:
        # In a message, a bare text is prose.
        parts = [each for each in as_list(part) if not isinstance(each, str)] if speaker else part
        yield from _calls(parts, depth + 1)


def _with_its_arguments(call: Call) -> Call:
    """Arguments under a key that we don't know must not pass for none."""
    strays = [key for key, value in call.others.items() if as_object(value) and key not in _ABOUT_A_CALL]
    if call.arguments is not None or not strays:
        return call
    if "slots" in strays:
        return call._replace(arguments=call.others["slots"])
    raise UnknownShape(f"holds a call with {quoted(strays[0], 60)} in the place of its arguments")


def is_a_chat(value: Any) -> bool:
    """Whether it is a list of messages in which a person speaks, or a request with such a list."""
    return any(_speaker(item) in _PEOPLE for item in _messages(value))


def _messages(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("messages") or value.get("contents") or value.get("input")
    return value if isinstance(value, list) else []


def last_words(chat: Any) -> str:
    """What the person said last."""
    return next((words for item in reversed(_messages(chat)) if (words := _words_of(item)) is not None), "")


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

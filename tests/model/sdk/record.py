"""Writes replies.json: one invented reply with two calls, as each maker's own types give it.

uv run --no-project --with openai,anthropic,google-genai,langchain-core,mcp python record.py
"""

import json
from importlib.metadata import version
from pathlib import Path

import anthropic.types
import mcp.types
from google.genai import types as gemini
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

PROSE = "SECRET prose"
CALLS = [("set_alarm", {"time": "7:00"}), ("play", {"songs": ["b", "a"]})]

chat_calls = [
    {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
    for name, given in CALLS
]
message = {"role": "assistant", "content": PROSE, "tool_calls": chat_calls}
chat = ChatCompletion(
    id="c",
    created=1,
    model="m",
    object="chat.completion",
    choices=[{"index": 0, "finish_reason": "tool_calls", "message": message}],
)
said = [{"type": "output_text", "text": PROSE, "annotations": []}]
response = Response(
    id="r",
    created_at=1,
    model="m",
    object="response",
    instructions=PROSE,
    parallel_tool_calls=True,
    tool_choice="auto",
    tools=[{"type": "function", "name": "never_called", "parameters": {}, "strict": True}],
    output=[
        {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": PROSE}]},
        {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": said},
        *({"type": "function_call", "id": "fc", "call_id": "c", **call["function"]} for call in chat_calls),
    ],
)
blocks = [{"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": given} for name, given in CALLS]
claude = anthropic.types.Message(
    id="m",
    model="m",
    role="assistant",
    type="message",
    usage={"input_tokens": 1, "output_tokens": 1},
    content=[
        {"type": "thinking", "thinking": PROSE, "signature": "s"},
        {"type": "text", "text": PROSE},
        *blocks,
    ],
)
parts = [{"function_call": {"id": "a1b2", "name": name, "args": given}} for name, given in CALLS]
prose = {"role": "model", "parts": [{"text": PROSE}]}
google = gemini.GenerateContentResponse(
    candidates=[{"content": {"role": "model", "parts": [{"text": PROSE, "thought": True}, *parts]}}]
)
automatic = gemini.GenerateContentResponse(
    candidates=[{"content": prose}],
    automatic_function_calling_history=[
        {"role": "user", "parts": [{"text": "wake me"}]},
        {"role": "model", "parts": parts},
        {"role": "user", "parts": [{"function_response": {"name": "play", "response": {"result": PROSE}}}]},
    ],
)
chain = AIMessage(PROSE, tool_calls=[{"id": "a1b2", "name": name, "args": given} for name, given in CALLS])
requests = [mcp.types.CallToolRequest(params={"name": name, "arguments": given}) for name, given in CALLS]
sampled = mcp.types.CreateMessageResultWithTools(
    role="assistant", model="m", content=[{"type": "text", "text": PROSE}, *blocks]
)

replies = {
    "openai chat": chat,
    "openai message": chat.choices[0].message,
    "openai calls": chat.choices[0].message.tool_calls,
    "openai response": response,
    "openai output": response.output,
    "anthropic message": claude,
    "anthropic content": claude.content,
    "gemini response": google,
    "gemini over http": google.model_dump(by_alias=True, exclude_none=True),
    "gemini parts": google.parts,
    "gemini calls": google.function_calls,
    "gemini automatic": automatic,
    "langchain message": chain,
    "langchain calls": chain.tool_calls,
    "langchain blocks": chain.content_blocks,
    "langchain serialized": dumpd(chain),
    "mcp requests": requests,
    "mcp sampling": sampled,
}
versions = {name: version(name) for name in ("openai", "anthropic", "google-genai", "langchain-core", "mcp")}
lines = (
    f"{json.dumps(name)}: {json.dumps(reply, default=lambda typed: typed.model_dump())}"
    for name, reply in {"versions": versions, **replies}.items()
)
Path(__file__).with_name("replies.json").write_text("{" + ",\n".join(lines) + "}\n")

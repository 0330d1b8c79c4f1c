"""Writes spans in OTLP's JSON form."""

import json

TRACE = "0af7651916cd43dd8448eb211c80319c"
START_NS = 1_772_357_400 * 10**9


def any_value(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {
        {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]: value
    }


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def span(number, attributes, parent=None, **more):
    """It takes 250 ms."""
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "startTimeUnixNano": str(START_NS + number * 10**9),
        "endTimeUnixNano": START_NS + number * 10**9 + 250 * 10**6,
        "attributes": pairs(attributes),
        **more,
    }


def request(*spans, resource=None):
    return {
        "resourceSpans": [
            {"resource": {"attributes": pairs(resource or {})}, "scopeSpans": [{"spans": spans}]}
        ]
    }


def message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def chat(text="wake me at seven", history=()):
    """The attributes of a model call under the GenAI conventions."""
    call = {"type": "tool_call", "id": "call_1", "name": "set_alarm", "arguments": {"time": "7:00"}}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([*history, message("user", text)]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [call]}]),
    }

import json

import pytest

from firststrike.errors import TooLarge
from tests.support.spans import chat, message, request, span


@pytest.fixture
def events(read):
    return lambda *spans, **more: read(json.dumps(request(*spans, **more)))


def test_the_nearest_ancestor_names_the_participant(events):
    ancestors = [span(1, {"user.id": "far", "session.id": "s"}), span(2, {"user.id": "near"}, parent=1)]
    (event,) = events(span(3, chat(), parent=2), *ancestors)
    assert (event["participant"], event["session"]) == ("near", "s")


def test_spans_that_are_each_others_parents_are_read(events):
    (event,) = events(span(1, chat(), parent=2), span(2, {"user.id": "p"}, parent=1))
    assert event["participant"] == "p"


def test_our_attributes_set_fields_from_the_span_its_parent_and_the_resource(events):
    inner = {"user.id": "usual", "firststrike.oracle": "set_alarm", "firststrike.metadata.cost": 0.5}
    parent = {"firststrike.outcome": "accept", "firststrike.participant": "ours"}
    resource = {"firststrike.condition": "new", "firststrike.repertoire_size": "12"}
    (event,) = events(span(2, chat() | inner, parent=1), span(1, parent), resource=resource)
    assert (
        event.items()
        >= {
            "participant": "ours",
            "outcome": "accept",
            "oracle": ["set_alarm"],
            "condition": "new",
            "repertoire_size": 12,
            "metadata": {"operation": "model call", "cost": 0.5},
        }.items()
    )


def test_any_span_with_a_text_of_ours_is_an_interaction(events):
    (event,) = events(span(1, {"firststrike.text": "open", "firststrike.candidates": ["a", "b"]}))
    assert (event["candidates"], event["latency_ms"]) == ([{"id": "a"}, {"id": "b"}], 250)


def test_a_span_can_be_feedback(events):
    ours = {"firststrike.type": "feedback", "firststrike.interaction": "i", "firststrike.outcome": "reject"}
    (event,) = events(span(1, ours | {"user.id": "p"}))
    assert event.keys() == {"time", "interaction", "outcome", "participant"}


def test_an_outcome_that_reaches_no_interaction_is_warned_of(events, read):
    assert events(span(1, {"firststrike.outcome": "accept"})) == []
    assert "send it as feedback" in read.said()


def test_messages_may_be_structured_and_not_json(events):
    structured = {name: json.loads(value) for name, value in chat().items() if "messages" in name}
    assert events(span(1, structured))[0]["candidates"] == [{"id": "set_alarm", "slots": {"time": "7:00"}}]


@pytest.mark.parametrize(
    "changes",
    [
        {"gen_ai.operation.name": "invoke_agent"},
        {"gen_ai.operation.name": "embeddings"},
        # Anthropic's tool results come under the user's role.
        {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "tool_call_response"}]}])},
        {"gen_ai.input.messages": json.dumps([message("user", "hi"), message("tool", "done")])},
    ],
)
def test_what_is_no_attempt_is_left_out(events, changes):
    assert events(span(1, chat() | changes)) == []


def test_messages_that_were_cut_short_name_the_limit(events, read):
    assert events(span(1, chat() | {"gen_ai.input.messages": '[{"role": "us'})) == []
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in read.said()


def test_a_reply_that_was_not_recorded_is_no_empty_answer(events):
    attributes = {name: value for name, value in chat().items() if "output" not in name}
    assert "candidates" not in events(span(1, attributes))[0]


def test_a_ranking_that_lost_attributes_is_not_taken_for_whole(events):
    attributes = {
        "openinference.span.kind": "RETRIEVER",
        "input.value": "q",
        "retrieval.documents.9.document.id": "d",
    }
    assert "candidates" not in events(span(1, attributes, droppedAttributesCount=27))[0]


def test_a_damaged_span_is_named_and_costs_no_other(events):
    good, bad = events(span(1, chat(), startTimeUnixNano="soon"), span(2, chat("fine")))
    assert good["text"] == "fine"
    assert (
        bad
        == "log, line 1, span 1, None: The span 0000000000000001 is damaged: startTimeUnixNano can't be 'soon'."
    )


def test_an_event_of_ours_that_mentions_a_trace_is_still_ours(read):
    (event,) = read(json.dumps({"text": "t", "metadata": {"resourceSpans": []}}, indent=2))
    assert event["text"] == "t"


def retrieval(**more):
    return {"openinference.span.kind": "RETRIEVER", "input.value": "wake me at seven", **more}


def test_a_call_within_an_equal_call_is_one_interaction(events):
    assert len(events(span(1, chat()), span(2, chat(), parent=1))) == 1


def test_a_span_with_our_text_takes_the_candidates_of_the_call_within_it(events):
    (event,) = events(span(1, {"firststrike.text": "wake me at seven"}), span(2, chat(), parent=1))
    assert event["candidates"][0]["id"] == "set_alarm"


def test_an_ancestors_verdict_goes_only_to_the_last_call_that_did_not_fail(events):
    children = [
        span(2, retrieval(), parent=1),
        span(3, chat(), parent=1),
        span(4, chat(), 1, status={"code": 2}),
    ]
    interactions = events(span(1, {"firststrike.outcome": "accept"}), *children)
    assert [event.get("outcome") for event in interactions] == [None, "accept", None]


def test_hidden_documents_are_not_an_empty_list(events):
    (event,) = events(span(1, retrieval(**{"output.value": "__REDACTED__"})))
    assert "candidates" not in event


def test_a_message_whose_parts_are_all_hidden_is_no_interaction(events):
    parts = [{"type": "text", "content": "__REDACTED__"}] * 2
    assert (
        events(span(1, chat() | {"gen_ai.input.messages": json.dumps([{"role": "user", "parts": parts}])}))
        == []
    )


def test_a_damaged_resource_costs_only_its_own_spans(read):
    both = request(span(1, chat()))
    both["resourceSpans"] += [request(span(2, chat()))["resourceSpans"][0] | {"resource": {"attributes": 7}}]
    good, bad = read(json.dumps(both))
    assert good["text"] == "wake me at seven"
    assert "Its resource is damaged" in bad


def test_two_parsers_under_a_span_with_our_text_stay_two(events):
    calls = [span(n, chat() | {"firststrike.condition": name}, parent=1) for n, name in ((2, "a"), (3, "b"))]
    interactions = events(span(1, {"firststrike.text": "wake me at seven"}), *calls)
    assert sorted(event["condition"] for event in interactions) == ["a", "b"]


def test_a_failed_try_within_a_call_does_not_fail_the_call(events):
    tries = [span(3, chat(), parent=2, status={"code": 2}), span(4, chat(), parent=2)]
    (event,) = events(span(1, {"firststrike.outcome": "accept"}), span(2, chat(), parent=1), *tries)
    assert (event["outcome"], event["metadata"]) == ("accept", {"operation": "model call"})


def test_giving_up_after_a_failed_call_is_kept(events):
    (event,) = events(
        span(1, {"firststrike.outcome": "give_up"}), span(2, chat(), parent=1, status={"code": 2})
    )
    assert event["outcome"] == "give_up"


def test_each_field_of_an_answer_has_its_own_heir(events):
    inner = [span(2, {"firststrike.oracle": "x"}, parent=1), span(3, chat("one"), parent=2)]
    interactions = events(span(1, {"firststrike.outcome": "accept"}), *inner, span(4, chat("two"), parent=1))
    assert [(event.get("oracle"), event.get("outcome")) for event in interactions] == [
        (["x"], None),
        (None, "accept"),
    ]


@pytest.mark.parametrize(
    "document",
    [
        request(span(1, {"gen_ai.input.messages": "[" + "0," * 1_000_000 + "0]"})),
        request(*[{}] * 10_001),
        request(*[{}] * 30, resource={"large": "x" * 1_000_000}),
        request(*(span(n, chat()) for n in range(1, 30)), resource={"firststrike.task": "x" * 1_000_000}),
    ],
    ids=["values", "spans", "damaged", "inherited"],
)
def test_a_request_past_the_limits_refuses_its_file(read, document):
    with pytest.raises(TooLarge, match="line 1"):
        read(json.dumps(document))


def test_a_damaged_request_is_named_and_costs_no_other(read):
    good, *bad = read("\n".join([json.dumps(request(span(1, chat()))), '{"resourceSpans": [7]}', "{}", "{"]))
    assert good["text"] == "wake me at seven"
    assert [fault[:11] for fault in bad] == [f"log, line {n}" for n in (2, 3, 4)]

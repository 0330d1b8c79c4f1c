"""The replies in sdk/ were written by the makers' own libraries."""

import json
from pathlib import Path

import pytest

from firststrike.model.calls.answers import without_prose
from firststrike.model.events.problems import Rejected
from tests.model.test_calls import checked, stored

REPLIES = {
    name: reply
    for path in sorted(Path(__file__).with_name("sdk").glob("*.json"))
    for name, reply in json.loads(path.read_text()).items()
    if name != "versions"
}
BOTH = [{"id": "play+set_alarm", "slots": {"set_alarm": {"time": "7:00"}, "play": {"songs": ["b", "a"]}}}]


@pytest.mark.parametrize("name", REPLIES)
def test_a_reply_is_one_candidate_and_nothing_else_of_it_is_stored(name):
    event = stored(tool_calls=REPLIES[name])
    assert (event["candidates"], event.keys()) == (BOTH, {"type", "id", "time", "text", "candidates"})


@pytest.mark.parametrize("name", ["openai chat", "openai output", "anthropic content", "gemini response"])
def test_a_plain_reply_among_the_candidates_is_one_answer(name):
    assert stored(candidates=REPLIES[name])["candidates"] == BOTH


def test_a_bare_list_of_calls_among_the_candidates_is_a_ranking():
    ranked = stored(candidates=REPLIES["gemini calls"])["candidates"]
    assert [candidate["id"] for candidate in ranked] == ["set_alarm", "play"]


@pytest.mark.parametrize("reply", [None, [], {"role": "assistant", "content": "Hello"}])
def test_a_reply_with_no_call_offers_nothing(reply):
    assert stored(tool_calls=reply)["candidates"] == []


def test_beside_candidates_a_reply_is_metadata_without_its_prose():
    event, _ = checked(candidates=["a"], tool_calls=REPLIES["openai chat"])
    assert json.loads(event.body)["metadata"] == {"tool_calls": BOTH}


@pytest.mark.parametrize(
    ("reply", "named"),
    [([{"type": "teleport", "id": "x", "name": "go"}], "teleport"), ({"verb": "go", "id": "x"}, "verb")],
)
def test_an_unknown_shape_is_refused_by_name(reply, named):
    with pytest.raises(Rejected, match=named) as refusal:
        checked(tool_calls=reply)
    assert refusal.value.problem.code == "unknown_shape"


@pytest.mark.parametrize(
    ("right", "code"),
    [
        ({"$oneof": [1]}, "bad_pattern"),
        ({"$one_of": 1}, "bad_pattern"),
        ({"$one_of": []}, "bad_pattern"),
        ({"$any": True, "b": 1}, "bad_pattern"),
        ({"$any_order": list(range(501))}, "too_many"),
    ],
)
def test_a_bad_pattern_is_refused(right, code):
    with pytest.raises(Rejected) as refusal:
        checked(oracle_calls=[{"name": "f", "arguments": {"a": right}}])
    assert refusal.value.problem.code == code


@pytest.mark.parametrize(
    "more", [{"finish_reason": "stop"}, {"output": {"text": "hi"}}, {"type": "reasoning"}]
)
def test_an_apps_own_candidates_are_no_reply(more):
    event, _ = checked(candidates=[{"id": "a"} | more, {"id": "b"}])
    assert json.loads(event.body)["candidates"] == [{"id": "a"}, {"id": "b"}]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tool_calls": {"choices": [{"delta": {"tool_calls": []}, "finish_reason": None}]}}, "stream"),
        ({"oracle_calls": [{"name": "f", "argument": {"a": 1}}]}, "argument"),
        ({"oracle_calls": {"calls": ["f", "g"], "in_order": True}}, "in_order"),
    ],
)
def test_what_would_be_misread_is_refused(fields, named):
    with pytest.raises(Rejected, match=named):
        checked(**fields)


def test_the_texts_of_a_message_are_no_calls():
    assert stored(tool_calls={"role": "assistant", "content": ["Sure.", "ok"]})["candidates"] == []


def test_an_accept_may_name_a_call_of_the_reply():
    assert stored(tool_calls=REPLIES["openai chat"], accepted="call_play")["accepted"] == "play+set_alarm"


def test_a_reply_that_is_refused_is_kept_with_its_calls_and_without_its_prose():
    kept = json.dumps(without_prose({"tool_calls": {"raw": REPLIES["anthropic message"]}}))
    assert ("SECRET" in kept, '{"time": "7:00"}' in kept) == (False, True)

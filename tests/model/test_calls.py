"""The forms are those of each maker's API reference."""

import json

import pytest

from firststrike.model.events.check import check_event
from firststrike.model.events.problems import Rejected
from firststrike.model.settings.study import Settings

ALARM = {"id": "set_alarm", "slots": {"time": "7:00"}}
FORMS = {
    "ours": ALARM,
    "plain": {"name": "set_alarm", "arguments": {"time": "7:00"}},
    "openai chat": {
        "id": "call_1",
        "type": "function",
        "function": {"name": "set_alarm", "arguments": '{"time": "7:00"}'},
    },
    "openai responses": {
        "type": "function_call",
        "id": "fc_1",
        "call_id": "call_1",
        "name": "set_alarm",
        "arguments": '{"time": "7:00"}',
    },
    "anthropic": {"type": "tool_use", "id": "toolu_1", "name": "set_alarm", "input": {"time": "7:00"}},
    "gemini": {"functionCall": {"name": "set_alarm", "args": {"time": "7:00"}}},
    "langchain": {"name": "set_alarm", "args": {"time": "7:00"}, "id": "call_1", "type": "tool_call"},
}


def checked(**fields):
    return check_event({"id": "i", "text": "wake me"} | fields, Settings(), "2026-03-01T00:00:00.000000Z")


def stored(**fields):
    event, warnings = checked(**fields)
    assert warnings == []
    return json.loads(event.body)


@pytest.mark.parametrize("form", FORMS)
def test_a_call_is_a_candidate_under_its_name(form):
    assert stored(candidates=[FORMS[form]])["candidates"] == [ALARM]


@pytest.mark.parametrize("form", FORMS)
def test_a_call_is_an_oracle_with_its_slots(form):
    event = stored(oracle=[FORMS[form]])
    assert (event["oracle"], event["oracle_slots"]) == (["set_alarm"], {"time": "7:00"})


def test_rasas_confidence_is_the_score():
    assert stored(candidates=[{"name": "greet", "confidence": 0.5}])["candidates"] == [
        {"id": "greet", "score": 0.5}
    ]


@pytest.mark.parametrize("key", ["args", "input", "arguments", "function"])
def test_an_apps_own_candidate_keeps_its_id_beside_a_name(key):
    event, _ = checked(candidates=[{"id": "open", "name": "Open a file", key: {"name": "a"}}])
    assert json.loads(event.body)["candidates"] == [{"id": "open"}]


def test_broken_arguments_are_marked_and_kept_with_a_warning():
    event, warnings = checked(candidates=[{"name": "set_alarm", "arguments": '{"time": "7'}])
    body = json.loads(event.body)
    assert (body["candidates"], [warning.code for warning in warnings]) == (
        [{"id": "set_alarm", "slots": {"$broken": True}}],
        ["bad_slots"],
    )
    assert body["metadata"] == {"candidates.arguments": {"1": '{"time": "7'}}


def test_an_oracle_with_one_broken_call_gives_no_right_slots():
    event, warnings = checked(oracle=[{"calls": [FORMS["plain"], {"name": "play", "arguments": '{"a":'}]}])
    assert ("oracle_slots" in json.loads(event.body), [warning.code for warning in warnings]) == (
        False,
        ["bad_slots"],
    )


def test_several_calls_are_one_candidate_whatever_their_order():
    calls = [{"name": "play", "arguments": {"song": "x"}}, FORMS["anthropic"]]
    expected = [{"id": "play+set_alarm", "slots": {"play": {"song": "x"}, "set_alarm": {"time": "7:00"}}}]
    for order in (calls, calls[::-1]):
        assert stored(candidates=[{"calls": order}])["candidates"] == expected


def test_one_call_and_a_list_of_it_are_the_same():
    assert stored(candidates=[{"calls": [FORMS["plain"]]}])["candidates"] == [ALARM]


PROSE = {"type": "text", "text": "Let me see."}


@pytest.mark.parametrize("nothing", [{"calls": []}, {"calls": None}, {"calls": [PROSE]}, PROSE])
def test_a_model_that_called_nothing_offered_nothing(nothing):
    event = stored(candidates=[nothing], oracle=[nothing])
    assert (event["candidates"], event["oracle"]) == ([], [])


@pytest.mark.parametrize("accepted", ["call_2", {"id": "call_2", "name": "set_alarm", "input": {"time": 8}}])
def test_an_accept_may_name_the_call(accepted):
    calls = [{"id": f"call_{n}", "name": "set_alarm", "input": {"time": n + 6}} for n in (1, 2)]
    event = stored(candidates=calls, accepted=accepted)
    assert (event["accepted"], event["accepted_rank"]) == ("set_alarm", 2)


@pytest.mark.parametrize(
    ("slots", "code"),
    [({"text": "x" * 70_000}, "too_large"), (json.loads('{"a":' * 20 + "1" + "}" * 20), "too_deep")],
)
@pytest.mark.parametrize("field", ["candidates", "oracle"])
def test_slots_past_a_limit_are_refused(field, slots, code):
    with pytest.raises(Rejected) as refusal:
        checked(**{field: [{"id": "a", "slots": slots}]})
    assert refusal.value.problem.code == code

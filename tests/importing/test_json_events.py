import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firststrike.importing.sources.json_stream import read_body, read_stream
from firststrike.model.events.problems import Unreadable

_TEXT = st.text(st.sampled_from('ab "\\[]{},\n\u2028é'), max_size=8)
_EVENTS = st.lists(
    st.fixed_dictionaries({"text": _TEXT, "candidates": st.lists(_TEXT, max_size=2)}), min_size=1
)
LAYOUTS = {
    "lines": lambda events: "\n".join(json.dumps(event, ensure_ascii=False) for event in events),
    "array": json.dumps,
    "indented array": lambda events: json.dumps(events, indent=2),
    "indented objects": lambda events: "\n".join(json.dumps(event, indent=2) for event in events),
}


def read(text):
    return [
        event if not isinstance(event, Unreadable) else event.problem.code
        for event in read_body(text.encode())
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@given(events=_EVENTS)
def test_every_layout_gives_the_same_events(layout, events):
    assert [event for _, event in read_stream(io.StringIO(LAYOUTS[layout](events)))] == events


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strings_and_escapes_may_straddle_the_reads(layout):
    events = [{"text": '\\"],' * (length * 997 % 9000) + "x" * length} for length in range(60)]
    assert [event for _, event in read_stream(io.StringIO(LAYOUTS[layout](events)))] == events


@pytest.mark.parametrize(
    "broken", ['{"text": "cut', '{"text": ', "{", "[INFO] started", "nonsense", '{"a": [1']
)
@pytest.mark.parametrize("place", range(3))
def test_a_broken_line_costs_only_itself(broken, place):
    lines, expected = ['{"n": 1}', '{"n": 2}'], [{"n": 1}, {"n": 2}]
    lines.insert(place, broken)
    expected.insert(place, "invalid_json")
    assert read("\n".join(lines)) == expected


def test_an_element_too_deep_to_parse_costs_only_itself():
    assert read('[{"n": 1}, {"a": ' + "[" * 9000 + "]" * 9000 + '}, {"n": 2}]') == [
        {"n": 1},
        "too_deep",
        {"n": 2},
    ]


@pytest.mark.parametrize("ending", ["", ', {"n'])
def test_an_array_cut_short_keeps_its_whole_events_and_says_so(ending):
    assert read('[{"n": 1}' + ending) == [{"n": 1}, "invalid_json"]


def test_events_carry_the_line_on_which_they_begin():
    assert [line for line, _ in read_stream(io.StringIO('[\n{"a":\n1},\n\n{"a": 2}\n]'))] == [2, 5]
    assert [line for line, _ in read_stream(io.StringIO('{"a": 1}\n\n{"a": 2}\n'))] == [1, 3]


def test_a_body_with_nan_is_one_event_however_its_lines_are_broken():
    (event,) = read_body(b'{"text":"a","candidates":[{"id":"a","score":NaN},\n {"id":"b"}]}')
    assert [candidate["id"] for candidate in event["candidates"]] == ["a", "b"]

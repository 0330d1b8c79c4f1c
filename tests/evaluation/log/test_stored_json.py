"""What is cut out of stored JSON as text must be what Python's parser finds there."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from firststrike.evaluation.log import columns, metadata
from firststrike.evaluation.log.stored_json import json_fields
from firststrike.events.dimensions import metadata_values
from firststrike.events.slots import frame_of
from firststrike.reports.exports.tidy import CANDIDATES
from tests.support.logs import analysis_of, said

WORDS = st.sampled_from(
    ["id", "slots", "metadata", "candidates", "oracle_slots", ',"slots":{', "]}", "\\", '\\"', "é\n"]
)
VALUES = st.recursive(
    WORDS | st.sampled_from([1, 0.5, 10**30, True]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
OBJECTS = st.dictionaries(st.sampled_from(["x", "slots", "metadata", "candidates"]), VALUES, min_size=1)
OFFERS = st.lists(
    st.fixed_dictionaries({"id": WORDS}, optional={"label": WORDS, "slots": OBJECTS}), max_size=3
)
PARTS = {"candidates": OFFERS, "oracle_slots": OBJECTS, "oracle_tree": WORDS, "metadata": OBJECTS}
# Mostly simple objects, and those that are one step from it.
TEXTS = st.text(["a", "B", "1", ".", " ", ",", ":", "}", "$"], max_size=3) | st.sampled_from(
    ['"', "\\", "\x1f", "\x7f", "é", "e\u0301", "\u00a0a", "true"]
)
NUMBERS = st.sampled_from([0, -7, 10**30, 2.0, -0.0, 0.25, -1.5e-5, 1e-7, 1e16, 1e22, True, False, None])
FLAT_OBJECTS = st.lists(st.dictionaries(TEXTS, TEXTS | NUMBERS, max_size=3), min_size=30, max_size=30)


def decoded_under(field, objects):
    events = ({"seq": seq, "type": "interaction", field: own} for seq, own in enumerate(objects))
    return metadata.flattened(columns.decode([to_json(event).decode() for event in events]))


@settings(max_examples=25)
@given(FLAT_OBJECTS)
def test_slots_read_as_text_give_the_frames_of_parsed_slots(objects):
    assert decoded_under("oracle_slots", objects)["oracle_slots"].to_list() == list(map(frame_of, objects))


@settings(max_examples=25)
@given(FLAT_OBJECTS)
def test_metadata_read_as_text_gives_the_values_of_parsed_metadata(objects):
    lists = decoded_under("metadata", objects).select(metadata.NAMES, metadata.VALUES).rows()
    assert [list(zip(*own, strict=True)) for own in lists] == [list(metadata_values(own)) for own in objects]


@settings(max_examples=25)
@given(st.lists(st.fixed_dictionaries({"text": WORDS}, optional=PARTS), min_size=4, max_size=6))
@pytest.mark.slow
def test_each_part_is_cut_out_whole(events):
    analysis = analysis_of(events)
    found = json_fields(analysis.log.archive.bodies(range(1, len(events) + 1)).values())
    for name in PARTS:
        assert [text and json.loads(text) for text in found[name]] == [event.get(name) for event in events]
    frames = [frame_of(event.get("oracle_slots")) for event in events]
    assert analysis.log.interactions["logged_slots"].to_list() == frames
    offers = [offer for event in events if "candidates" in event for offer in event["candidates"] or [{}]]
    (table,) = CANDIDATES.frames(analysis)
    assert [
        (name, slots and json.loads(slots)) for name, slots in table.select("candidate", "slots").rows()
    ] == [(offer.get("id"), offer.get("slots")) for offer in offers]


def test_slots_as_deep_as_the_limit_are_cut_out():
    deep = {"a": 1}
    for _ in range(15):
        deep = {"a": deep}
    offered = [{"id": "x", "slots": deep}]
    log = analysis_of([said(candidates=offered)]).log
    assert json.loads(json_fields(log.archive.bodies([1]).values())["candidates"][0]) == offered

"""What is cut out of stored JSON as text must be what Python's parser finds there."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firststrike.evaluation.log.stored_json import json_fields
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


@settings(max_examples=25)
@given(st.lists(st.fixed_dictionaries({"text": WORDS}, optional=PARTS), min_size=4, max_size=6))
@pytest.mark.slow
def test_each_part_is_cut_out_whole(events):
    analysis = analysis_of(events)
    found = json_fields(analysis.log.archive, range(1, len(events) + 1))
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
    assert json.loads(json_fields(log.archive, [1])["candidates"][0]) == offered

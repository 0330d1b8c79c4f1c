"""Nested parts may hold anything, our own keys included. What is read of them must be what was sent."""

import json

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from firststrike.model.slots import frame_of
from firststrike.reports.exports.tidy import CANDIDATES, INTERACTIONS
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
def test_each_part_is_read_whole(events):
    analysis = analysis_of(events)
    exported = pl.concat(INTERACTIONS.frames(analysis))
    assert exported["oracle_tree"].to_list() == [event.get("oracle_tree") for event in events]
    for name in ("candidates", "oracle_slots", "metadata"):
        assert [text and json.loads(text) for text in exported[name]] == [event.get(name) for event in events]
    frames = [frame_of(event.get("oracle_slots")) for event in events]
    assert analysis.log.interactions["logged_slots"].to_list() == frames
    offers = [offer for event in events if "candidates" in event for offer in event["candidates"] or [{}]]
    (table,) = CANDIDATES.frames(analysis)
    assert [
        (name, slots and json.loads(slots)) for name, slots in table.select("candidate", "slots").rows()
    ] == [(offer.get("id"), offer.get("slots")) for offer in offers]


def test_slots_as_deep_as_the_limit_are_read():
    deep = {"a": 1}
    for _ in range(15):
        deep = {"a": deep}
    offered = [{"id": "x", "slots": deep}]
    (exported,) = INTERACTIONS.frames(analysis_of([said(candidates=offered)]))
    assert json.loads(exported["candidates"].item()) == offered

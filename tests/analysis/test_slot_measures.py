"""Expected values are counted by hand, or by the plain loop in `by_counting`."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from firststrike.analysis.improve import slot_errors
from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Label
from tests.support.logs import analysis_of, rows_of, said, select, values_of

KEYS = ("slot_precision", "slot_recall", "slot_f", "frame_accuracy", "frame_n_best_accuracy")


def parsed(slots, right, name="a", **fields):
    return said(candidates=[{"id": name, "slots": slots}], oracle=["a"], oracle_slots=right, **fields)


def figures(events, **settings):
    found = values_of(events, **settings)
    return [found[key] for key in KEYS]


def test_a_worked_example():
    events = [
        parsed({"time": 7, "day": "mon"}, {"day": "mon", "time": "7"}),
        parsed({"time": 8, "tone": "x"}, {"time": 7}),
        parsed({"time": 7}, {"time": 7, "day": "tue"}, name="b"),
        said(candidates=["b", "a"], oracle=["a"], oracle_slots={}),
        said(candidates=[{"id": "a", "slots": {"x": 1}}], oracle=[], oracle_slots={}),
        said(candidates=[{"id": "a", "slots": {"unjudged": 1}}], oracle=["a"]),
    ]
    # 3 pairs match, of 6 given and 5 right. Of the 4 answerable frames, one is at rank 1 and one at rank 2.
    assert figures(events) == approx([3 / 6, 3 / 5, 6 / 11, 1 / 4, 2 / 4])
    assert values_of(events)["accuracy"] == approx(3 / 6)


@pytest.mark.parametrize(
    ("one", "other", "exact", "loose"),
    [
        ({"a": 7.0}, {"a": " 7 "}, 1, 1),
        ({"a": True}, {"a": "true"}, 1, 1),
        ({"a": "e\u0301"}, {"a": "\u00e9"}, 1, 1),
        ({"a": {"b": 1}}, {"a.b": 1}, 1, 1),
        ({"a": [1, 2]}, {"a": [2, 1]}, 0, 0),
        ({"a": None}, {}, 1, 1),
        ({"a": []}, {}, 0, 0),
        ({"a": "New  York"}, {"a": "new york"}, 0, 1),
        ({"a": [1, 1]}, {"a": 1}, 0, 0),
        ({"A": 1}, {"a": 1}, 0, 0),
        ({"a": "1\x1eb\x1f2"}, {"a": 1, "b": 2}, 0, 0),
    ],
)
def test_which_slots_are_equal(one, other, exact, loose):
    found = [values_of([parsed(one, other)], slot_match=how)["frame_accuracy"] for how in ("exact", "loose")]
    assert found == [exact, loose]


def by_counting(cases):
    def pairs(slots):
        return Counter((name, value) for name, values in slots.items() for value in values)

    matched = sum((pairs(one) & pairs(other)).total() for one, other in cases)
    offered, right = (sum(pairs(case[side]).total() for case in cases) for side in (0, 1))
    frames = sum(one == other for one, other in cases) / len(cases)
    f = 2 * matched / (offered + right) if offered + right else None
    return [matched / offered if offered else None, matched / right if right else None, f, frames, frames]


SLOTS = st.dictionaries(st.sampled_from("xyz"), st.lists(st.integers(0, 2), max_size=3))


@settings(max_examples=25)
@given(st.lists(st.tuples(SLOTS, SLOTS), min_size=1, max_size=8))
@pytest.mark.slow
def test_the_figures_are_those_of_a_plain_count_in_any_order_of_keys(cases):
    def backwards(slots):
        return json.dumps({name: slots[name] for name in reversed(slots)})

    calls = [
        said(candidates=[{"name": "a", "arguments": backwards(one)}], oracle=["a"], oracle_slots=other)
        for one, other in cases
    ]
    assert figures([parsed(*case) for case in cases]) == approx(by_counting(cases))
    assert figures(calls) == approx(by_counting(cases))


TWO_ALARMS = [{"id": "alarm", "slots": {"time": 7}}, {"id": "alarm", "slots": {"time": 8}}]


def test_candidates_with_one_id_and_other_slots_keep_their_own_rank():
    found = values_of([said(candidates=TWO_ALARMS, accepted_rank=2)])
    assert (found["perfect_recall"], found["frame_accuracy"], found["frame_n_best_accuracy"]) == (1, 0, 1)
    assert select([said(candidates=TWO_ALARMS, accepted_rank=2)]).interactions["accepted_rank"].item() == 2


@pytest.mark.parametrize("is_feedback", [False, True])
@pytest.mark.parametrize(("hour", "expected"), [(7, (1, 1, 1)), (8.0, (2, 0, 1)), (9, (1, 0, 0))])
def test_an_accepted_call_is_found_by_its_slots_or_else_corrects_them(is_feedback, hour, expected):
    accept = {"accepted": {"name": "alarm", "arguments": {"time": hour}}}
    events = [said(id="i", candidates=TWO_ALARMS), {"type": "feedback", "interaction": "i"} | accept]
    found = values_of(events if is_feedback else [events[0] | accept])
    assert (found["accepted_rank"], found["frame_accuracy"], found["frame_n_best_accuracy"]) == expected


def test_accepting_a_candidate_without_slots_over_one_with_them_is_a_miss():
    events = [said(candidates=[TWO_ALARMS[0], "stop"], accepted=name) for name in ("alarm", "stop")]
    assert values_of(events)["frame_accuracy"] == 0.5


def test_a_note_counts_the_candidates_that_have_no_slots_logged():
    row = rows_of([said(candidates=["a"], oracle=["a"], oracle_slots={"time": 7})])["slot_f"]
    assert "no_slots_given" in [note.code for note in row.notes]


def test_under_the_accepted_oracle_the_right_slots_are_those_finally_accepted():
    events = [
        said(candidates=TWO_ALARMS[:1], outcome="reject"),
        said(id="last", candidates=TWO_ALARMS[1:]),
        {"type": "feedback", "interaction": "last", "outcome": "accept"},
    ]
    assert figures(events) == approx([0.5] * 5)


def test_a_note_counts_the_interactions_without_right_slots():
    row = rows_of([parsed({}, {}), said(candidates=["a"], oracle=["a"])])["frame_accuracy"]
    assert "no_right_slots" in [note.code for note in row.notes]


@pytest.mark.parametrize(
    ("labels", "frame_accuracy"),
    [
        ([("a", {"time": 8})], 1),
        ([("a", None)], 0),
        ([("b", None)], None),
        ([("a", {"time": 8}), ("a", {"time": 9})], None),
        ([("a", {"time": 8}), ("a", {"time": 9}), ("a", {"time": "8"})], 1),
    ],
)
def test_labelers_slots_replace_the_logged_ones_by_majority(labels, frame_accuracy):
    given = [
        Label("i", f"l{n}", (name,), "labeled", "labeler", "2026-03-01T00:00:00Z", slots)
        for n, (name, slots) in enumerate(labels)
    ]
    annotations = Annotations(labels=Labels().extended(given, last_number=len(given)))
    found = values_of([parsed({"time": 8}, {"time": 7}, id="i")], annotations=annotations)
    assert found["frame_accuracy"] == frame_accuracy


ERRORS = [
    *[parsed({"time": 8, "day": "mon"}, {"time": 7, "day": "mon"})] * 2,
    parsed({"tone": "x"}, {"time": 7}),
]


def test_each_slots_precision_and_recall():
    found = slot_errors.each_slot(analysis_of(ERRORS).sample.interactions)
    assert found.select("slot", "interactions", "precision", "recall").rows() == [
        ("time", 3, 0, 0),
        ("tone", 1, 0, None),
        ("day", 2, 1, 1),
    ]

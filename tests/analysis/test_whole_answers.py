"""Expected values are worked by hand, or by `is_right`, which tries every pairing."""

import json
import random
from itertools import permutations

import pytest

import firststrike
from firststrike.analysis.analysis import Analysis
from firststrike.analysis.improve.labeling import agreement
from firststrike.log.in_memory import log_of
from firststrike.model.settings.study import Settings
from tests.support.logs import analysis_of, said, select, values_in, values_of


def call(name, **arguments):
    return {"name": name, "arguments": arguments}


def answered(calls, right, **more):
    return said(tool_calls=calls, oracle_calls=right, **more)


def faults(events, **settings):
    return select(events, **settings).interactions["fault"].to_list()


THERE, BACK = call("fly", start="Oslo", end="Rome"), call("fly", start="Rome", end="Oslo")
SWAPPED = [call("fly", start="Oslo", end="Oslo"), call("fly", start="Rome", end="Rome")]


@pytest.mark.parametrize(
    ("calls", "right", "fault"),
    [
        ([THERE, BACK], [BACK, THERE], None),
        ([], [], None),
        (SWAPPED, [THERE, BACK], "wrong_value"),
        ([call("route", via=["a", "b"])], [call("route", via=["b", "a"])], "wrong_value"),
        ([THERE, BACK], {"calls": [BACK, THERE], "ordered": True}, "wrong_order"),
        ([call("walk")], [THERE], "wrong_tool"),
        ([THERE], [THERE, BACK], "missing_call"),
        ([], [THERE], "missing_call"),
        ([THERE, THERE], [THERE], "extra_call"),
        ([call("fly", start="Oslo")], [THERE], "missing_argument"),
        ([THERE], [call("fly", start="Oslo")], "extra_argument"),
        ([call("fly", start="Oslo", end=None)], [call("fly", start="Oslo")], None),
        ([THERE], [], "needless_call"),
        ([{"name": "f", "arguments": '{"a'}], [call("f")], "broken_arguments"),
        ([call("f"), {"name": "g", "arguments": '{"a'}], [call("f"), call("g")], "broken_arguments"),
        ([call("f", f={"a": 1})], [call("f", a=1)], "missing_argument"),
        ([call("f", f=1)], [call("f", f={"$one_of": [1, 2]})], None),
        ([call("f", a=[1, 2])], [call("f", a=[2, 1], **{"x.y": {"$optional": 1}})], "wrong_value"),
        # Pairing the first call with the pattern would leave the second without a partner.
        ([call("f", a=1), call("f", a=2)], [call("f", a={"$any": True}), call("f", a=1)], None),
    ],
)
def test_why_an_answer_is_wrong(calls, right, fault):
    event = answered(calls, right)
    assert (faults([event]), values_of([event])["exact_match"]) == ([fault], fault is None)


@pytest.mark.parametrize("query", [{}, {"anonymous": "true"}])
@pytest.mark.parametrize("wrapped", [lambda one: one, lambda one: {"calls": [one]}])
def test_broken_arguments_are_wrong_in_a_ranking_as_in_a_reply(wrapped, query):
    ranking = [wrapped({"name": "f", "arguments": '{"a'}), call("f")]
    judged = select([said(candidates=ranking, oracle=[call("f")])], query=query).interactions
    # By hand: only rank 2 is the call with no arguments.
    assert judged["fault", "first_frame_rank"].row(0) == ("broken_arguments", 2)


@pytest.mark.parametrize("query", [{}, {"anonymous": "true"}])
def test_any_of_several_right_answers_will_do(query):
    right = [{"calls": [THERE, call("rest")]}, call("walk", pace=1)]
    given = [[call("rest"), THERE], [call("walk", pace=1)], [call("walk", pace=2)]]
    assert faults([said(tool_calls=calls, oracle=right) for calls in given], query=query) == [
        None,
        None,
        "wrong_value",
    ]


def test_a_declared_default_is_the_same_as_nothing_on_either_side():
    bare, usual, other = ([call("heat", **given)] for given in ({}, {"unit": "C"}, {"unit": "F"}))
    events = [answered(bare, usual), answered(usual, bare), answered(other, bare)]
    assert faults(events, defaults={"heat": {"unit": "C"}}) == [None, None, "extra_argument"]


def test_a_pattern_counts_as_the_pair_that_met_it():
    right = call("f", a={"$one_of": [1, 2]}, b={"$optional": 3}, c=4)
    found = values_of([answered([call("f", a=2, c=5)], [right])])
    assert (found["slot_precision"], found["slot_recall"]) == (1 / 2, 1 / 2)


def test_exact_match_is_null_where_no_slots_are_known():
    assert values_of([said(candidates=["a"], oracle=["a"])])["exact_match"] is None


def test_task_success_takes_the_patterns_of_a_task():
    tasks = [{"id": "t", "goal": "g", "oracle": ["f"], "oracle_slots": {"a": {"$one_of": [1, 2]}}}]
    events = [said(f"p{a}", task="t", tool_calls=[call("f", a=a)], outcome="accept") for a in (1, 2, 3, 4)]
    assert values_of(events, tasks=tasks)["task_success"] == 2 / 4


def test_a_hundred_calls_are_paired():
    calls = [call("f", a=number) for number in range(100)]
    right = [call("f", a={"$one_of": [number, number + 1]}) for number in range(100)]
    assert faults([answered(calls[::-1], right), answered([calls[0], *calls[:-1]], right)]) == [
        None,
        "wrong_value",
    ]


def test_calls_that_a_release_flattened_keep_their_figures():
    slots = [{"fly": [each["arguments"] for each in calls]} for calls in (SWAPPED, [THERE, BACK])]
    event = {
        "type": "interaction",
        "id": "i",
        "time": "2026-03-01T00:00:00.000000Z",
        "text": "t",
        "oracle": ["fly+fly"],
    }
    event |= {"candidates": [{"id": "fly+fly", "slots": slots[0]}], "oracle_slots": slots[1]}
    assert Analysis(log_of([json.dumps(event)], Settings())).sample.interactions["fault"].to_list() == [None]


def test_a_list_of_one_call_that_a_release_stored_as_right_is_that_call():
    assert faults([said(tool_calls=[call("f", a=1)], oracle=["f"], oracle_slots={"f": {"a": 1}})]) == [None]


@pytest.mark.parametrize(("other", "exact_match"), [({"$one_of": [2, 1]}, 1), (3, None)])
def test_labelers_dispute_slots_only_if_they_mean_different_things(other, exact_match):
    labels = [
        {"interaction": "i", "labeler": name, "oracle_calls": [call("f", a=right)]}
        for name, right in (("x", {"$one_of": [1, 2]}), ("y", other))
    ]
    events = [said(id="i", tool_calls=[call("f", a=1)]), said(oracle=["f"], oracle_slots={})]
    study = firststrike.analyze(events, labels=labels)
    assert values_in(study.report())["exact_match"] == exact_match


@pytest.mark.parametrize(("other", "unsettled"), [([BACK, THERE], 0), (SWAPPED, 1)])
def test_labelers_who_give_the_same_calls_in_another_order_agree(other, unsettled):
    labels = [
        {"interaction": "i", "labeler": name, "oracle_calls": calls}
        for name, calls in (("x", [THERE, BACK]), ("y", other))
    ]
    study = firststrike.analyze([said(id="i", tool_calls=[THERE])], labels=labels)
    assert agreement(study._analysis).unsettled == unsettled


def fits(given, right):
    """The rules of docs/slots-and-trees.md, as plainly as they can be written. No list here has an optional item."""
    match right:
        case {"$one_of": options}:
            return any(fits(given, option) for option in options)
        case {"$optional": value}:
            return given is None or fits(given, value)
        case {"$any": True}:
            return given is not None
        case {"$any_order": items}:
            return isinstance(given, list) and any(fits(list(order), items) for order in permutations(given))
        case dict():
            return isinstance(given, dict) and all(
                fits(given.get(key), right.get(key)) for key in given | right
            )
        case list():
            return isinstance(given, list) and len(given) == len(right) and all(map(fits, given, right))
    return given == right


def is_right(calls, right):
    return fits(calls, right["calls"] if right["ordered"] else {"$any_order": right["calls"]})


def random_case(rng):
    def value(depth):
        kind = rng.choice(["plain", "plain", "list", "object"]) if depth else "plain"
        if kind == "list":
            return [value(depth - 1) for _ in range(rng.randint(0, 3))]
        return arguments(depth - 1) if kind == "object" else rng.randint(1, 2)

    def arguments(depth):
        return {key: value(depth) for key in rng.sample("ab", rng.randint(0, 2))}

    def loosened(given):
        """A right value that is usually met by the given one."""
        if isinstance(given, list):
            items = [loosened(item) for item in given]
            shuffled = rng.sample(items, len(items))
            given = rng.choice([items, shuffled, {"$any_order": shuffled}])
        elif isinstance(given, dict):
            given = loosened_arguments(given)
        return rng.choice([given, given, given, value(1), {"$any": True}, {"$one_of": [value(1), given]}])

    def loosened_arguments(given):
        extra = {rng.choice("ab"): {"$optional": value(0)}} if rng.random() < 0.3 else {}
        return {key: loosened(item) for key, item in given.items()} | extra

    calls = [call(rng.choice("ffg"), **arguments(2)) for _ in range(rng.randint(1, 4))]
    right = [call(each["name"], **loosened_arguments(each["arguments"])) for each in calls]
    return calls, {"calls": rng.sample(right, len(right)), "ordered": rng.random() < 0.2}


CASES = [random_case(random.Random(seed)) for seed in range(2000)]


@pytest.mark.parametrize("query", [{}, {"anonymous": "true"}])
def test_the_matcher_agrees_with_brute_force(query):
    expected = [is_right(*case) for case in CASES]
    assert 500 < sum(expected) < 1500
    found = analysis_of([answered(*case) for case in CASES], query).sample.interactions.sort("seq")["fault"]
    assert [
        case for case, fault, right in zip(CASES, found, expected, strict=True) if right == bool(fault)
    ] == []

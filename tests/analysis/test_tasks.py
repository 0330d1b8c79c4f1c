"""Every expected value is hand arithmetic."""

import pytest

from firststrike.log.derived.labels_as_oracle import Labels
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Label
from tests.support.logs import START, analysis_of, rows_of, said, values_of

TASKS = [
    {"id": "warm", "goal": "Warm up", "oracle": ["a"], "practice": True},
    {"id": "one", "goal": "One", "oracle": ["a"], "situation": "home"},
    {"id": "two", "goal": "Two", "oracle": ["b", "c"]},
    {"id": "alarm", "goal": "Alarm", "oracle": ["set"], "oracle_slots": {"time": "7:00"}},
    {"id": "none", "goal": "Nothing fits", "oracle": []},
]


def tried(task, participant="p", **fields):
    return said(participant, task=task, **{"candidates": ["a", "b"]} | fields)


def test_accepted_is_not_the_same_as_right():
    events = [
        tried("one", accepted="a"),
        tried("two", accepted="a"),
        tried("one", "q", outcome="reject"),
        tried("one", "q", accepted="a"),
        tried("two", "q", outcome="give_up"),
    ]
    found = values_of(events, tasks=TASKS)
    assert (found["first_strike"], found["task_success"], found["first_strike_right"]) == (
        2 / 4,
        2 / 4,
        1 / 4,
    )


@pytest.mark.parametrize("event", [tried("none", accepted="a"), tried("unknown", accepted="a")])
def test_a_negotiation_that_cannot_be_judged_is_left_out(event):
    row = rows_of([tried("two", "q", accepted="b"), event], tasks=TASKS)["task_success"]
    assert (row.numerator, row.denominator, row.has_note("no_right_answer")) == (1, 1, True)


@pytest.mark.parametrize(
    ("slots", "match", "success"),
    [
        ({"time": "7:00"}, "exact", 1),
        ({"time": "7: 00"}, "exact", 0),
        ({"time": "7: 00"}, "loose", 1),
        (None, "exact", 0),
    ],
)
def test_success_takes_the_right_slots(slots, match, success):
    event = tried("alarm", candidates=[{"id": "set", "slots": slots}], accepted="set")
    assert values_of([event], tasks=TASKS, slot_match=match)["task_success"] == success


def test_a_right_answer_may_be_a_tool_call():
    tasks = [{"id": "alarm", "oracle": [{"name": "set", "arguments": {"time": "7:00"}}]}]
    event = tried("alarm", candidates=[{"name": "set", "arguments": '{"time": "7:00"}'}], accepted_rank=1)
    assert values_of([event], tasks=tasks)["frame_accuracy"] == 1


def test_an_events_own_oracle_comes_before_its_tasks():
    event = tried("alarm", accepted="b", oracle=["b"])
    assert values_of([event], tasks=TASKS)["task_success"] == 1


def test_a_label_comes_before_the_tasks_oracle():
    labels = Labels().extended([Label("i", "judge", ("b",), "labeled", "labeler", "2026-03-01")])
    found = values_of(
        [tried("one", id="i", accepted="b")], tasks=TASKS, annotations=Annotations(labels=labels)
    )
    assert found["task_success"] == 1


def test_tasks_with_right_answers_switch_the_automatic_oracle_to_labels():
    events = [tried("two", accepted="a")]
    assert (analysis_of(events).oracle, analysis_of(events, tasks=TASKS).oracle) == ("accepted", "labels")


def test_task_success_goes_by_labels_under_either_oracle():
    assert values_of([tried("two", accepted="a")], tasks=TASKS, oracle="accepted")["task_success"] == 0


def test_a_change_of_task_cuts_a_thread():
    assert rows_of([tried("x", outcome="reject"), tried("y", accepted="a")])["first_strike"].denominator == 2


def test_an_interaction_takes_its_tasks_situation_unless_it_has_one():
    events = [tried("one"), tried("one", situation="work"), tried("one", situation="one"), tried("two")]
    assert analysis_of(events, tasks=TASKS).sample.interactions["situation"].to_list() == [
        "home",
        "work",
        "home",
        None,
    ]


def test_practice_counts_in_no_figure():
    real = [tried("one", accepted="a", latency_ms=10)]
    practice = [
        tried("warm", id="w", latency_ms=900),
        {"type": "feedback", "interaction": "w", "outcome": "give_up"},
    ]
    assert values_of([*practice, *real], tasks=TASKS) == values_of(real, tasks=TASKS)


def test_the_report_says_that_practice_was_left_out():
    (note,) = analysis_of([tried("warm"), tried("warm"), tried("one")], tasks=TASKS).notes
    assert note.text == "Practice tasks are left out: 2 interactions in the whole study."


def test_time_on_task_runs_from_the_first_start_to_the_accept():
    events = [
        # 5 s until the text, and half a second of waiting.
        tried("one", started=START, time=START + 5, latency_ms=500, accepted="a"),
        # The feedback comes 30 s after the first attempt's start. The later rating doesn't move that.
        tried("two", started=START + 10, time=START + 12, outcome="reject"),
        tried("two", id="i", started=START + 15, time=START + 20, latency_ms=500),
        {"type": "feedback", "interaction": "i", "time": START + 40, "accepted": "b"},
        {"type": "feedback", "interaction": "i", "time": START + 50, "speed_rating": 3},
        tried("one", "q", started=START, time=START + 9, accepted="b"),
        tried("two", "q", started=START + 10, time=START + 99, outcome="give_up"),
    ]
    found = values_of(events)
    assert (found["time_on_task_mean"], found["time_on_task_p50"]) == pytest.approx((44_500 / 3, 9000))


@pytest.mark.parametrize("started", [START + 60, 12.5])
def test_a_start_from_another_clock_is_left_out_and_named(started):
    row = rows_of([tried("one", started=started, time=START, accepted="a")])["time_on_task_mean"]
    assert (row.value, row.has_note("odd_start")) == (None, True)


def test_accepted_in_the_top_n_needs_no_candidates():
    events = [*(said(accepted_rank=rank) for rank in (1, 3, 4)), said(outcome="accept")]
    assert values_of(events, top_n=3)["accepted_in_top_n"] == 2 / 3


def test_a_task_that_was_not_assigned_counts_each_time_with_a_note():
    events = [tried("one", accepted="b"), tried("one", accepted="a"), tried("one", "q", accepted="a")]
    (note,) = (
        own for own in rows_of(events, tasks=TASKS)["task_success"].notes if own.code == "repeated_tasks"
    )
    assert note.text.startswith("1 of 3 negotiations")

"""Every expected value is hand arithmetic."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from firststrike.analysis.people.roster import roster
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import Assigned, Enrollment, NewExclusion
from firststrike.model.times import write_time
from tests.support.logs import START, analysis_of, said

NOW = datetime.fromtimestamp(START, UTC) + timedelta(hours=2)
SETTINGS = {
    "design": {"kind": "between", "conditions": ["x", "y"], "participants": 4},
    "tasks": [{"id": f"t{number}", "oracle": ["right"]} for number in range(6)],
    "questionnaires": [
        {
            "key": "feel",
            "low": 1,
            "high": 5,
            "score": "mean",
            "items": [{"key": "q1"}, {"key": "check", "expected": 2}],
        }
    ],
}


def sitting(name, *, seconds=20, wrong=0, check=2, tasks=6, condition="x", has_starts=True):
    who = {"participant": name, "condition": condition}
    events = [
        said(
            **who,
            task=f"t{number}",
            started=START + number * seconds if has_starts else None,
            time=START + (number + 1) * seconds,
            candidates=["wrong", "right"],
            accepted="wrong" if number < wrong else "right",
        )
        for number in range(tasks)
    ]
    return [
        *events,
        {"type": "answers", **who, "questionnaire": "feel", "answers": {"q1": 3, "check": check}},
    ]


def enrollment(name, *, silent_minutes=0, has_finished=False):
    seen = write_time(NOW - timedelta(minutes=silent_minutes))
    steps = (Assigned(condition="x", tasks=tuple(task["id"] for task in SETTINGS["tasks"])),)
    return Enrollment(
        participant=name,
        steps=steps,
        rotation=0,
        enrolled=seen,
        seen=seen,
        finished=seen if has_finished else None,
    )


def people(events, **added):
    log = analysis_of(events, annotations=Annotations(**added), **SETTINGS).log
    return {person.participant: person for person in roster(log, now=NOW).participants}


def flagged(events, **added):
    return {
        name: [flag.code for flag in own.flags] for name, own in people(events, **added).items() if own.flags
    }


def careful(**options):
    rng = random.Random(5)
    return [
        event
        for number in range(8)
        for event in sitting(f"p{number}", seconds=rng.uniform(10, 40), wrong=number % 4, **options)
    ]


def test_a_careless_participant_is_flagged_and_the_careful_are_not():
    events = [*careful(), *sitting("careless", seconds=2, wrong=6, check=1)]
    assert flagged(events) == {"careless": ["failed_check", "too_fast", "wrong_accepts"]}


def test_a_flag_excludes_nobody():
    events = [*careful(), *sitting("careless", seconds=2, wrong=6, check=1)]
    assert analysis_of(events, **SETTINGS).sample.interactions["participant"].n_unique() == 9


def test_speed_is_told_from_the_gaps_where_no_start_is_logged():
    assert flagged([*careful(has_starts=False), *sitting("quick", seconds=2, has_starts=False)]) == {
        "quick": ["too_fast"]
    }


def test_a_quicker_condition_makes_nobody_too_fast():
    quick = (event for name in "abc" for event in sitting(name, seconds=2, condition="y"))
    assert flagged([*careful(), *quick]) == {}


def test_two_wrong_accepts_are_too_few_to_flag():
    assert flagged(sitting("p", tasks=2, wrong=2)) == {}


def test_a_row_has_progress_pace_and_success():
    own = people(sitting("p", tasks=4, wrong=1), enrollments=[enrollment("p")])["p"]
    assert (own.tasks_done, own.tasks, own.pace_ms, own.successes, own.judged) == (4, 6, 20_000, 3, 4)


@pytest.mark.parametrize(
    ("tasks", "standing", "status"),
    [
        (0, {"silent_minutes": 59}, "active"),
        (0, {"silent_minutes": 61}, "dropped_out"),
        (5, {"silent_minutes": 61}, "dropped_out"),
        (6, {"silent_minutes": 61}, "finished"),
        (2, {"silent_minutes": 61, "has_finished": True}, "finished"),
    ],
)
def test_status_follows_from_silence_and_finishing(tasks, standing, status):
    assert people(sitting("p", tasks=tasks), enrollments=[enrollment("p", **standing)])["p"].status == status


@pytest.mark.parametrize(
    ("tasks", "exclusion", "status"),
    [
        (1, {"participant": "p"}, "excluded"),
        (1, {"where": {"participant": ["o", "p"]}}, "excluded"),
        (1, {"where": {"trial": 1}}, "active"),
        (6, {"participant": "p", "where": {"trial": 1}}, "finished"),
        (6, {"where": {"answers.q1": 3}}, "excluded"),
    ],
)
def test_only_an_exclusion_of_the_whole_person_takes_their_place(tasks, exclusion, status):
    made = NewExclusion(**exclusion, reason="r").settled(
        timezone="UTC", created="2026-01-01T00:00:00.000000Z"
    )
    assert (
        people(sitting("p", tasks=tasks), enrollments=[enrollment("p")], exclusions=[made])["p"].status
        == status
    )


def test_rushing_by_giving_up_is_too_fast():
    rushed = [event | {"accepted": None, "outcome": "give_up"} for event in sitting("rusher", seconds=1)[:-1]]
    assert flagged([*careful(), *rushed]) == {"rusher": ["too_fast"]}


def test_finishing_without_the_tasks_is_flagged():
    assert flagged([], enrollments=[enrollment("p", has_finished=True)]) == {"p": ["skipped_tasks"]}


def test_an_accept_with_wrong_slots_is_a_wrong_one():
    event = said(
        candidates=[{"id": "a", "slots": {"x": 1}}], accepted="a", oracle=["a"], oracle_slots={"x": 2}
    )
    assert flagged([event] * 3) == {"p": ["wrong_accepts"]}

"""A finding first says who is missing, if that differs between its sides. Shares are by hand."""

import pytest

from firststrike import analyze
from firststrike.log.study_log import Annotations
from firststrike.model.annotations import NewExclusion
from firststrike.reports.charts.canvas import Canvas
from firststrike.reports.words.summary import Summary
from tests.support.logs import analysis_of, said
from tests.support.pages import page_of, words
from tests.support.studies import group, tries


def opening(events, *excluded):
    made = [
        NewExclusion(participant=name, reason="r").settled(
            timezone="UTC", created="2026-01-01T00:00:00.000000Z"
        )
        for name in excluded
    ]
    return Summary(Canvas(analysis_of(events, annotations=Annotations(exclusions=made)))).sentences[0]


def test_exclusions_from_one_condition_come_first():
    sentence = opening([*group("a", [4, 6]), *group("b", [4, 6])], *(f"b-{n}" for n in range(6)))
    assert sentence.startswith(
        "Exclusions differ by more than chance: 50.0% of inputs with b and 0.0% with a."
    )


def test_one_exclusion_could_be_chance():
    assert opening([*group("a", [4, 6]), *group("b", [4, 6])], "b-0").startswith("First strike was")


def test_enrolled_people_who_did_not_finish_come_first_on_both_pages(server):
    study = server.new_study(design={"kind": "between", "conditions": ["a", "b"]})
    left = 0
    for n in range(24):
        (step,) = study.send("enrollments", {"participant": f"p{n}"})["steps"]
        if step["condition"] == "b" and left < 6:
            left += 1
            continue
        study.post(tries(f"p{n}", 3 + n % 4, condition=step["condition"]))
        study.send("completions", {"participant": f"p{n}"})
    expected = "Dropouts differ by more than chance: 50.0% of people with b and 0.0% with a."
    assert words(page_of(study).select_one("#finding")).startswith(expected)
    assert words(page_of(study, "compare").select_one(".findings")).startswith(expected)


def test_people_who_leave_after_one_condition_of_a_file_are_dropouts():
    orders = ["ab", "ba"] * 10 + ["b"] * 9
    events = [
        e for n, order in enumerate(orders) for name in order for e in tries(f"p{n}", n % 7, condition=name)
    ]
    assert opening(events).startswith(
        "Dropouts differ by more than chance: 31.0% of people with b and 0.0% with a."
    )


@pytest.mark.parametrize("click", [{}, {"accepted": "x"}])
def test_unjudged_inputs_are_said_only_of_the_measures_that_leave_them_out(click):
    events = [
        said(f"{name}{n}", condition=name, candidates=["x"], latency_ms=n, **click)
        | ({"oracle": ["xy"[k % 2]]} if name == "a" or k < 2 + n % 3 else {})
        for name in "ab"
        for n in range(12)
        for k in range(10)
    ]
    sentences = dict(analyze(events).compare().select("metric", "sentence").iter_rows())
    assert sentences["accuracy"].startswith(
        "Unjudged inputs differ by more than chance: 70.0% of inputs with b"
    )
    assert "Unjudged" not in sentences["latency_mean"]
